"""The names that the methods of DL4J's builders give to fields. Java source and the short form both use them."""

import functools

from netconf.schema.base import Schema, to_camel

# Where it is not the field's name in camelCase; the first is the one to write. A key may begin with a class.
# An empty entry marks a field that no method sets.
_NAMES = {
    "loss": "lossFunction",
    "dropout": "dropOut",
    "n_out": "nOut units",
    "tbptt": "tBPTTLength",
    "tbptt_fwd_length": "tBPTTForwardLength",
    "tbptt_back_length": "tBPTTBackwardLength",
    "gate_activation": "gateActivationFunction",
    "pzx_activation": "pzxActivationFn pzxActivationFunction",
    "rnn_data_format": "dataFormat",
    "output_format": "outputDataFormat",
    "input": "setInputType",
    "Convolution1DLayer.data_format": "rnnDataFormat",
    "CnnLossLayer.data_format": "format",
    "cudnn_allow_fallback": "cudnnAllowFallback helperAllowFallback",
    "cudnn_fwd_algo": "cudnnFwdMode",
    "cudnn_bwd_filter_algo": "cudnnBwdFilterMode",
    "cudnn_bwd_data_algo": "cudnnBwdDataMode",
    "block_size": "blocks",
    "RepeatVector.n": "repetitionFactor",
    "bounding_boxes": "boundingBoxPriors",
    "output_distribution": "reconstructionDistribution",
    "hidden_size": "hiddenLayerSize",
    "fwd": "rnnLayer",
    "masking_value": "maskValue",
    "use_relu": "useReLU",
    "leak": "useLeakyReLU",
    "input_size": "setInputSize",
    "mixtures": "gaussians",
    "PrimaryCapsules.channels": "channels nOut",
    "momentum_schedule": "momentumISchedule",
    **dict.fromkeys(("time_distributed_format", "cnn2d_data_format", "constraints", "param_weight_init"), ""),
    **dict.fromkeys(("feature_dim", "output_size", "padding_after", "time_steps", "input_channels"), ""),
    **dict.fromkeys(("iteration_count", "epoch_count", "last_epoch_since_r_updated", "update_order", "bwd"), ""),
    **dict.fromkeys(("SameDiffParams.gradient_normalization", "SameDiffParams.gradient_normalization_threshold"), ""),
    **dict.fromkeys(("BasePadding.padding", "BaseCropping.cropping", "Subsampling1DLayer.dilation"), ""),
    **dict.fromkeys(("BaseLossLayer.n_in", "BaseLossLayer.n_out", "OCNNOutputLayer.n_out"), ""),
    **dict.fromkeys(
        (
            "Convolution3D.mode",
            "AttentionVertex.data_type",
            "Yolo2OutputLayer.data_format",
            "Cnn3DLossLayer.data_format",
        ),
        "",
    ),
}


@functools.cache
def builder_names(schema: type[Schema]) -> dict[str, list[str]]:
    """The methods that set each field or keyword."""

    def names(field: str) -> str:
        keys = (*(f"{base.__name__}.{field}" for base in schema.__mro__), field)
        return next((_NAMES[key] for key in keys if key in _NAMES), to_camel(field.rstrip("_")))

    return {field: names(field).split() for field in (*schema.__pydantic_fields__, *schema.keywords)}
