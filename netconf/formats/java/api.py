"""What must be known of DL4J's API beyond the schemas: its constructors, its enums, and when calls came and went.

The names of the builders' methods are in `netconf.schema.builder_names`.
"""

import functools
from typing import Any

from netconf import (
    activations,
    constraints,
    distributions,
    initializers,
    losses,
    noise,
    regularization,
    schedules,
    updaters,
)
from netconf.builder.settings import Settings
from netconf.layers.base import Layer
from netconf.layers.reconstruction import Reconstruction
from netconf.preprocessors import Preprocessor
from netconf.schema import Schema
from netconf.schema.tagged import Tagged
from netconf.shapes import InputType
from netconf.vertices.base import Vertex

SETTINGS = "NeuralNetConfiguration"
# The calls on its builder that begin a chain and a graph.
NETWORKS = ("list", "graphBuilder")

CONF = "org.deeplearning4j.nn.conf."
# The enum that each field takes. A key may begin with a class.
FIELD_ENUMS = {
    **dict.fromkeys(("activation", "gate_activation"), "org.nd4j.linalg.activations.Activation"),
    **dict.fromkeys(("weight_init", "weight_init_recurrent"), "org.deeplearning4j.nn.weights.WeightInit"),
    **dict.fromkeys(("loss", "loss_function"), "org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction"),
    **dict.fromkeys(("training_workspace_mode", "inference_workspace_mode"), CONF + "WorkspaceMode"),
    "rnn_data_format": CONF + "RNNFormat",
    "output_format": CONF + "RNNFormat",
    "cache_mode": CONF + "CacheMode",
    "gradient_normalization": CONF + "GradientNormalization",
    "convolution_mode": CONF + "ConvolutionMode",
    "backprop_type": CONF + "BackpropType",
    "pooling_type": CONF + "layers.PoolingType",
    "op": CONF + "graph.ElementWiseVertex.Op",
    "mode": CONF + "layers.recurrent.Bidirectional.Mode",
    "optimization_algo": "org.deeplearning4j.nn.api.OptimizationAlgorithm",
    "data_type": "org.nd4j.linalg.api.buffer.DataType",
    "schedule_type": "org.nd4j.linalg.schedule.ScheduleType",
    "cudnn_algo_mode": CONF + "layers.ConvolutionLayer.AlgoMode",
    "cudnn_fwd_algo": CONF + "layers.ConvolutionLayer.FwdAlgo",
    "cudnn_bwd_filter_algo": CONF + "layers.ConvolutionLayer.BwdFilterAlgo",
    "cudnn_bwd_data_algo": CONF + "layers.ConvolutionLayer.BwdDataAlgo",
}
# The enum of a format, by the length of its word.
FORMAT_ENUMS = {3: CONF + "RNNFormat", 4: CONF + "CNN2DFormat", 5: CONF + "layers.Convolution3D.DataFormat"}
ENUMS = {name.rpartition(".")[2] for name in (*FIELD_ENUMS.values(), *FORMAT_ENUMS.values())}
ENUMS |= {"Updater", "LearningRatePolicy", "HiddenUnit", "VisibleUnit"}

_WINDOW = "kernel_size stride | kernel_size stride padding"
_POOL = f"pooling_type | {_WINDOW} | pooling_type kernel_size | pooling_type {_WINDOW.replace('| ', '| pooling_type ')}"
_IMAGE = "input_height input_width num_channels"
_CAPSULES = ["capsule_dimensions", "channels", "kernel_size", "stride", "padding", "dilation", "convolution_mode"]
# The fields that the arguments of a class's constructors fill, or of its builder's; `*` takes several numbers.
# A class inherits its entry. One with none takes all its fields in order.
_CONSTRUCTORS = {
    **dict.fromkeys(("Layer", "AttentionVertex", "MergeVertex", "MixtureDensity"), ""),
    **dict.fromkeys(("Scored", "OutputLayer"), "loss"),
    **dict.fromkeys(("Convolution1DLayer",), f"kernel_size | {_WINDOW}"),
    **dict.fromkeys(("BaseConvolution2D",), f"*kernel_size | {_WINDOW}"),
    "Convolution3D": f"*kernel_size | {_WINDOW} | kernel_size stride padding dilation",
    "Subsampling1DLayer": f"kernel_size | {_POOL}",
    "BaseSubsampling": f"*kernel_size | {_POOL}",
    "GlobalPoolingLayer": "pooling_type",
    "BatchNormalization": "lock_gamma_beta | decay minibatch | gamma beta | gamma beta lock_gamma_beta",
    "LocalResponseNormalization": "k alpha beta | k n alpha beta",
    "ActivationLayer": "activation",
    "DropoutLayer": "dropout",
    "AutoEncoder": "corruption_level",
    "BasePadding": "*padding",
    "BaseCropping": "*cropping | data_format *cropping",
    "RepeatVector": "n",
    "BaseUpsampling": "size",
    "Upsampling3D": "size | data_format size",
    "Cnn3DLossLayer": "data_format",
    "SpaceToDepthLayer": "block_size | block_size data_format",
    "SpaceToBatchLayer": "blocks | blocks padding",
    "Bidirectional": "fwd | mode fwd",
    "FrozenLayer": "layer",
    "BaseWrapperLayer": "underlying",
    "TimeDistributed": "underlying | underlying rnn_data_format",
    "MaskZeroLayer": "underlying masking_value",
    "CapsuleLayer": "capsules capsule_dimensions | capsules capsule_dimensions routings",
    "PrimaryCapsules": " | ".join(" ".join(_CAPSULES[:count]) for count in range(2, 8)),
    "Sgd": "learning_rate",
    "AdaGrad": "learning_rate | learning_rate epsilon",
    **dict.fromkeys(
        ("Adam", "AdaMax", "Nadam", "AMSGrad", "AdaBelief"), "learning_rate | learning_rate beta1 beta2 epsilon"
    ),
    "Nesterovs": "learning_rate_schedule | momentum | learning_rate momentum",
    "RmsProp": "learning_rate | learning_rate rms_decay epsilon",
    **dict.fromkeys(("Dropout", "SpatialDropout", "AlphaDropout"), "p"),
    "GaussianDropout": "rate",
    "GaussianNoise": "stddev",
    "DropConnect": "weight_retain_prob | weight_retain_prob apply_to_biases",
    "WeightNoise": "distribution | distribution additive | distribution apply_to_bias additive",
    "MaxNormConstraint": "max_norm *dimensions",
    "UnitNormConstraint": "*dimensions",
    "NonNegativeConstraint": "",
    "MinMaxNormConstraint": "min max *dimensions | min max rate *dimensions",
    **dict.fromkeys(("MCXENT", "SparseMCXENT"), "weights | softmax_clip_eps weights"),
    "NegativeLogLikelihood": "weights",
    "BinaryXENT": "weights | clip_eps | clip_eps weights",
    "TensorFlowCnnToFeedForwardPreProcessor": f"input_height input_width | {_IMAGE}",
    "MapSchedule": "schedule_type | schedule_type values",
    "CycleSchedule": "schedule_type max_learning_rate cycle_length | schedule_type initial_learning_rate "
    "max_learning_rate cycle_length annealing_length annealing_decay",
    "CnnToFeedForwardPreProcessor": f"input_height input_width | {_IMAGE} | {_IMAGE} format",
    "FeedForwardToCnnPreProcessor": f"input_width input_height | {_IMAGE}",
    **dict.fromkeys(("CnnToRnnPreProcessor", "RnnToCnnPreProcessor"), f"{_IMAGE} | {_IMAGE} rnn_data_format"),
    "Cnn3DToFeedForwardPreProcessor": f"input_depth input_height input_width | input_depth {_IMAGE} channels_first",
    "FeedForwardToCnn3DPreProcessor": f"input_depth input_width input_height | input_depth {_IMAGE} channels_first",
    "ComposableInputPreProcessor": "*preprocessors",
    "ReshapePreprocessor": "source_shape target_shape has_mini_batch_dimension | "
    "source_shape target_shape has_mini_batch_dimension format",
    "PermutePreprocessor": "*permutation_indices",
    "ReshapeVertex": "*new_shape | reshape_order new_shape mask_shape",
    "FeedForward": "size | size time_distributed_format",
    "Recurrent": "size | size format | size length | size length format",
    "Convolutional": "height width channels | height width channels format",
    "Convolutional3D": "depth height width channels | format depth height width channels",
}
# Fields that are written in the constructor even at their defaults, since there is none without them, or for clarity.
ALWAYS_GIVEN = {
    **dict.fromkeys(("OutputLayer", "RnnOutputLayer", "LossLayer", "RnnLossLayer"), "loss"),
    **dict.fromkeys(("ZeroPadding1DLayer", "ZeroPaddingLayer", "ZeroPadding3DLayer"), "padding"),
    **dict.fromkeys(("NormalDistribution", "GaussianDistribution", "LogNormalDistribution"), "std"),
    **dict.fromkeys(("Dropout", "SpatialDropout", "AlphaDropout"), "p"),
    "TruncatedNormalDistribution": "std",
    "OrthogonalDistribution": "gain",
    "ElementWiseVertex": "op",
    "GaussianDropout": "rate",
    "GaussianNoise": "stddev",
    "DropConnect": "weight_retain_prob",
    "RepeatVector": "n",
    "Convolution1DLayer": "kernel_size",
    "Cnn3DLossLayer": "data_format",
    "MaskZeroLayer": "masking_value",
    "LastTimeStepVertex": "mask_input",
    "Nesterovs": "learning_rate momentum",
    "LossFunctionWrapper": "activation",
    **dict.fromkeys(("CnnToFeedForwardPreProcessor", "FeedForwardToCnnPreProcessor"), "num_channels"),
}
# Where a builder's default is not that of the class's schema.
BUILDER_DEFAULTS: dict[str, dict[str, Any]] = {
    **{name: {"project_input": False, "n_heads": 0} for name in ("SelfAttentionLayer", "LearnedSelfAttentionLayer")},
    "RecurrentAttentionLayer": {"n_heads": 0},
    "AttentionVertex": {"project_input": False, "name": None},
}
# Layers whose methods take one number, though they store two.
FOR_SEQUENCES = ("Convolution1DLayer", "Subsampling1DLayer")

# The parameters that each call constrains, by role or name.
CONSTRAINING = {
    "constrainWeights": "weight",
    "constrainBias": "bias",
    "constrainAllParameters": "all",
    "constrainRecurrent": "RW",
    "constrainInputWeights": "W",
    "constrainPointWise": "pW",
    "constrainBeta": "beta",
    "constrainGamma": "gamma",
}
# The builders of these classes drop the constraints that they are given.
DROP_CONSTRAINTS = (
    "SimpleRnn",
    "VariationalAutoencoder",
    "ElementWiseMultiplicationLayer",
    "OCNNOutputLayer",
    "SameDiffLayer",
)
# Calls up to 0.9, by their keys in that release's JSON. Those for a layer can be made for the whole network too.
OLD_LAYER_CALLS = {
    **{name: name for name in ("learningRate", "biasLearningRate", "learningRateSchedule", "momentum", "epsilon")},
    **{name: name for name in ("rho", "rmsDecay", "adamMeanDecay", "adamVarDecay", "preTrainIterations")},
    "momentumAfter": "momentumSchedule",
    "learningRateDecayPolicy": "learningRatePolicy",
}
OLD_NETWORK_CALLS = {
    **{name: name for name in ("useDropConnect", "lrPolicyDecayRate", "lrPolicySteps", "lrPolicyPower")},
    "iterations": "numIterations",
    "regularization": "useRegularization",
    "leakyreluAlpha": "leakyreluAlpha",
    "learningRateScoreBasedDecayRate": "lrScoreBasedDecay",
}


@functools.cache
def constructors(schema: type[Schema]) -> list[list[str]]:
    stated = next((_CONSTRUCTORS[base.__name__] for base in schema.__mro__ if base.__name__ in _CONSTRUCTORS), None)
    return [
        [],
        *(each.split() for each in (stated or " ".join(schema.__pydantic_fields__) * (stated is None)).split("|")),
    ]


def is_among(part: object, names: tuple[str, ...]) -> bool:
    """Whether one of these classes is the object's, or a base of it."""
    return any(base.__name__ in names for base in type(part).__mro__)


def simple_name(member: type[Tagged]) -> str:
    return member.java_class.replace("$", ".").rpartition(".")[2]


@functools.cache
def classes() -> dict[str, Any]:
    """DL4J's classes, and those that a plugin adds, by their simple Java names."""
    families = (
        *(Layer, Vertex, Preprocessor, Reconstruction, InputType, activations.Activation, constraints.Constraint),
        *(distributions.Distribution, initializers.Initializer, losses.Loss, noise.InputNoise, noise.ParameterNoise),
        *(regularization.Regularization, schedules.Schedule, updaters.Updater),
    )
    members = (member for family in families for member in family.members.values())
    found: dict[str, Any] = {
        simple_name(member): member for member in members if not member.java_class.startswith("netconf.")
    }
    # These have no builder of their own, and inherit one that makes their base class.
    found |= {name: found[name].__base__ for name in ("Convolution1D", "Convolution2D", "Pooling1D", "Pooling2D")}
    return found | {SETTINGS: Settings}
