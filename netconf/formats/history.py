"""What each release of DL4J added, and what it got wrong. Every row was checked against the release itself."""

from collections.abc import Callable
from typing import NamedTuple

from netconf.formats.releases import Release
from netconf.formats.tree import JsonObject

Test = Callable[[JsonObject], bool]

_NEW_CLASSES = {
    Release.V0_6: "BatchNormalization",
    Release.V0_7: "LossLayer L2Vertex StackVertex UnstackVertex",
    Release.V0_8: """VariationalAutoencoder Convolution1DLayer Subsampling1DLayer DropoutLayer
        ZeroPaddingLayer GlobalPoolingLayer CenterLossOutputLayer L2NormalizeVertex ScaleVertex ActivationRationalTanh
        ActivationRReLU ActivationCube ActivationHardSigmoid TensorFlowCnnToFeedForwardPreProcessor""",
    Release.V0_9: """LSTM FrozenLayer ReshapeVertex ShiftVertex PoolHelperVertex AdaMax Nadam LossFMeasure
        LossMixtureDensity ActivationRectifiedTanh ActivationSELU""",
    Release.ALPHA: """Bidirectional LastTimeStep SimpleRnn MaskLayer MaskZeroLayer RnnLossLayer CnnLossLayer
        Yolo2OutputLayer Convolution1D Convolution2D Pooling1D Pooling2D SeparableConvolution2D Deconvolution2D
        Cropping2D ZeroPadding1DLayer Upsampling1D Upsampling2D SpaceToDepthLayer SpaceToBatchLayer
        ElementWiseMultiplicationLayer ReverseTimeSeriesVertex KerasFlattenRnnPreprocessor ReshapePreprocessor
        AlphaDropout GaussianDropout GaussianNoise WeightNoise ActivationSwish LossMultiLabel PolySchedule
        ConstantDistribution LogNormalDistribution OrthogonalDistribution TruncatedNormalDistribution""",
    Release.BETA: """Convolution3D Subsampling3DLayer Upsampling3D ZeroPadding3DLayer Cropping1D Cropping3D
        DepthwiseConvolution2D EmbeddingSequenceLayer OCNNOutputLayer FrozenLayerWithBackprop FrozenVertex
        Cnn3DToFeedForwardPreProcessor FeedForwardToCnn3DPreProcessor PermutePreprocessor SpatialDropout
        ActivationReLU6 AMSGrad""",
    Release.BETA2: """LocallyConnected1D LocallyConnected2D RepeatVector PReLULayer ActivationPReLU
        ActivationThresholdedReLU CycleSchedule""",
    Release.BETA3: "Cnn3DLossLayer",
    Release.BETA4: """SelfAttentionLayer LearnedSelfAttentionLayer RecurrentAttentionLayer AttentionVertex
        PrimaryCapsules CapsuleLayer CapsuleStrengthLayer ActivationGELU LossWasserstein""",
    Release.BETA5: "RampSchedule",
    Release.BETA6: "TimeDistributed ActivationMish LossSparseMCXENT",
    Release.BETA7: "Deconvolution3D",
    Release.M1: "AdaBelief",
}
# The first release that has each class.
SINCE = {name: release for release, names in _NEW_CLASSES.items() for name in names.split()}

# The first release in which a key may have a value.
NEW_WORDS = {
    ("convolutionMode", "Same"): Release.V0_7,
    ("poolingType", "PNORM"): Release.V0_8,
    ("op", "Product"): Release.V0_9,
    ("op", "Average"): Release.ALPHA,
    ("op", "Max"): Release.ALPHA,
    ("cm", "Same"): Release.BETA4,
    ("activation", "GELU"): Release.BETA4,
    **dict.fromkeys((("convolutionMode", "Causal"), ("cm", "Causal"), ("activation", "MISH")), Release.BETA6),
}


def _of(*kinds: str) -> Test:
    return lambda node: node.kind in kinds


def _but(*kinds: str) -> Test:
    return lambda node: node.kind not in kinds


def _pads_average(node: JsonObject) -> bool:
    if node.fields.get("poolingType") != "AVG" or "padding" not in node.fields:
        return False
    return node.fields["convolutionMode"] in ("Same", "Causal") or any(node.fields["padding"])


class NewKey(NamedTuple):
    """A key that releases before `since` lack. They behave as if it had one of `neutral`; with none, any will do."""

    name: str
    since: Release
    neutral: tuple[object, ...] = ()
    applies: Test = _but()


CHANNELS_FIRST = (None, "NCHW", "NCW", "NCDHW")
COUNTS_PADDING = "avgPoolIncludePadInDivisor"
_FORMAT_KEYS = ("format", "cnn2dDataFormat", "cnn2DFormat", "rnnDataFormat", "rnndataFormat", "outputFormat")
_CLIPPING_KEYS = ("gradientNormalization", "gradientNormalizationThreshold")
_OLDEST_CONVOLUTIONS = _of("ConvolutionLayer", "Convolution1DLayer", "SubsamplingLayer", "Subsampling1DLayer")
NEW_KEYS = (
    NewKey("mergeAxis", Release.M1, (1,)),
    NewKey("modified", Release.M1),
    NewKey("format", Release.M1, CHANNELS_FIRST, _of("Yolo2OutputLayer")),
    *(NewKey(key, Release.BETA7, CHANNELS_FIRST) for key in _FORMAT_KEYS),
    NewKey(
        "dataFormat",
        Release.BETA7,
        CHANNELS_FIRST,
        _but("Convolution3D", "Cnn3DLossLayer", "SpaceToDepthLayer", "Subsampling3DLayer", "Upsampling3D"),
    ),
    NewKey("timeDistributedFormat", Release.BETA7),
    *(NewKey(key, Release.BETA7, (None,), _of("ActivationReLU")) for key in ("max", "negativeSlope", "threshold")),
    NewKey("paramWeightInit", Release.BETA6, (None, {})),
    NewKey("scale", Release.BETA6, (None,), lambda node: node.kind.startswith("WeightInit")),
    NewKey("dataFormat", Release.BETA5, CHANNELS_FIRST, _of("Upsampling3D")),
    NewKey("dataType", Release.BETA5, (), _of("AttentionVertex")),
    *(NewKey(key, Release.BETA5) for key in ("helperAllowFallback", "helperCountFail")),
    NewKey(COUNTS_PADDING, Release.BETA4, (True,), _pads_average),
    NewKey(COUNTS_PADDING, Release.BETA5, (False,), _pads_average),  # beta4 pools through MKL-DNN
    NewKey(COUNTS_PADDING, Release.BETA5),
    NewKey("dataFormat", Release.BETA4, CHANNELS_FIRST, _of("Subsampling3DLayer")),
    NewKey("cudnnAllowFallback", Release.BETA4, (), _of("LocalResponseNormalization")),
    NewKey("hasLayerNorm", Release.BETA4, (False,)),
    *(NewKey(key, Release.BETA4) for key in ("paddingR", "paddingBr", "useLogStd", "gainInit")),
    NewKey("cudnnAllowFallback", Release.BETA3, (), _of("BatchNormalization")),
    NewKey("maskingValue", Release.BETA3),
    NewKey("dilation", Release.BETA2, ([1, 1, 1],), _of("Subsampling3DLayer")),
    *(NewKey(key, Release.BETA2, (), _of("Bidirectional")) for key in ("nin", "nout")),
    *(NewKey(key, Release.BETA) for key in ("topologicalOrder", "topologicalOrderStr")),
    *(NewKey(key, Release.BETA2, (), lambda node: not node.owns("iupdater")) for key in _CLIPPING_KEYS),
    NewKey("constraints", Release.ALPHA, (None, [])),
    NewKey("hasBias", Release.ALPHA, (True,)),
    NewKey("dilation", Release.ALPHA, ([1, 1],), _OLDEST_CONVOLUTIONS),
    NewKey("reshapeOrder", Release.ALPHA, ("c",)),
    NewKey("maskShape", Release.ALPHA, (None,)),
    *(NewKey(key, Release.ALPHA) for key in ("cudnnAllowFallback", "clipEps", "weightInitFnRecurrent")),
)


class Fault(NamedTuple):
    """What the releases from `first` to `last` have, but cannot read from a file or compute wrongly."""

    what: str
    applies: Test
    last: Release
    first: Release = Release.V0_5
    # How the predictions go wrong, for those faults that a saved model can have.
    effect: str = ""


def _is_softmax_loss(node: JsonObject) -> bool:
    return node.kind == "RnnLossLayer" and JsonObject(node.fields["activationFn"] or {}).kind == "ActivationSoftmax"


def _is_normalized_dense(node: JsonObject) -> bool:
    return node.kind == "DenseLayer" and node.fields["hasLayerNorm"]


def _is_channels_first_3d(node: JsonObject) -> bool:
    return node.kind == "Convolution3D" and node.fields["dataFormat"] == "NCDHW"


def _pools_volumes(node: JsonObject) -> bool:
    if node.kind != "GlobalPoolingLayer":
        return False
    while node.parent:
        node = node.parent
    return any("3D" in part.kind for part in node.outermost_first())


def _is_double_yolo(node: JsonObject) -> bool:
    return node.kind == "Yolo2OutputLayer" and node.settings.fields.get("dataType") == "DOUBLE"


def _is_same_deconvolution(node: JsonObject) -> bool:
    return node.kind == "Deconvolution2D" and node.fields["convolutionMode"] == "Same"


_LOCAL = _of("LocallyConnected1D", "LocallyConnected2D")
# The last release that fails to read or to run each class. Up to alpha, most fail because DL4J finds them by a
# search of the class path, which Java 9 and later do not allow.
_BROKEN_UNTIL = {
    Release.V0_8: "ZeroPaddingLayer",
    Release.V0_9: "CenterLossOutputLayer PoolHelperVertex",
    Release.ALPHA: """LastTimeStep SeparableConvolution2D Deconvolution2D Upsampling1D ReshapeVertex ShiftVertex
        ActivationSwish LossMixtureDensity LossMultiLabel""",
    Release.BETA2: """LocallyConnected1D LocallyConnected2D
        ReshapePreprocessor PermutePreprocessor KerasFlattenRnnPreprocessor""",
    Release.BETA3: "MaskZeroLayer",
    Release.BETA4: "SpaceToBatchLayer",
}
FAULTS = (
    *(Fault(kind, _of(kind), last) for last, kinds in _BROKEN_UNTIL.items() for kind in kinds.split()),
    Fault("DepthwiseConvolution2D", _of("DepthwiseConvolution2D"), Release.BETA3, Release.BETA3),
    Fault("layer normalization in a DenseLayer", _is_normalized_dense, Release.M2, Release.BETA5),
    Fault("Yolo2OutputLayer in DOUBLE", _is_double_yolo, Release.BETA4, Release.BETA4),
    Fault("LSTM", _of("LSTM"), Release.M1, Release.M1),
    Fault("Convolution3D with the channels first", _is_channels_first_3d, Release.M1_1, Release.M1),
    Fault("global pooling of volumes", _pools_volumes, Release.BETA, Release.BETA),
    Fault(
        "capsule layer",
        _of("PrimaryCapsules", "CapsuleLayer"),
        Release.BETA6,
        effect="1.0.0-beta4 to beta6 gave other outputs for capsule networks",
    ),
    Fault(
        "softmax in an RnnLossLayer",
        _is_softmax_loss,
        Release.BETA2,
        effect="up to 1.0.0-beta2 did not take the softmax of an RnnLossLayer step by step",
    ),
    Fault(
        "SpaceToDepthLayer",
        _of("SpaceToDepthLayer"),
        Release.BETA6,
        effect="up to 1.0.0-beta6 scrambled SpaceToDepth after some layers, such as a convolution",
    ),
    Fault("Deconvolution2D with `convolutionMode` Same", _is_same_deconvolution, Release.BETA2),
    Fault(
        "Deconvolution2D with `convolutionMode` Same",
        _is_same_deconvolution,
        Release.BETA5,
        Release.BETA3,
        "1.0.0-beta3 to beta5 shifted a deconvolution in the mode Same, by a share of the image's size",
    ),
    Fault(
        "bias in a locally connected layer",
        lambda node: _LOCAL(node) and node.fields["hasBias"],
        Release.BETA5,
        effect="up to 1.0.0-beta5 dealt a locally connected layer's biases out along the positions",
    ),
    Fault(
        "dilation",
        lambda node: isinstance(lengths := node.fields.get("dilation"), list) and max(lengths) > 1,
        Release.BETA5,
        Release.BETA4,
        "1.0.0-beta4 and beta5 mishandled dilation where they used MKL-DNN",
    ),
)


def faults_of(node: JsonObject, first: Release, last: Release) -> list[Fault]:
    """The faults that any of the releases from `first` to `last` has in this object of today's format."""
    return [fault for fault in FAULTS if fault.first <= last and first <= fault.last and fault.applies(node)]


def first_to_write(node: JsonObject) -> Release:
    """The oldest release that can have written this object, going by its class and its keys."""
    keys = (key.since for key in NEW_KEYS if key.name in node.fields and key.applies(node))
    words = (since for (key, word), since in NEW_WORDS.items() if node.fields.get(key) == word)
    return max((SINCE.get(node.kind, Release.V0_5), *keys, *words))
