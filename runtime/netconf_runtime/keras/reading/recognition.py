"""Telling Keras's own layers from operations and custom layers of the same name.

A .keras file states each class's module. An .h5 file states none, so there the settings must tell.
"""

import re

from netconf_runtime.keras.model import MODELS, Config, is_standard

_WINDOW = "strides padding data_format"
_CONVOLUTION = f"kernel_size {_WINDOW} dilation_rate activation use_bias filters groups rank"
_CELL = (
    "units activation use_bias dropout recurrent_dropout return_sequences return_state go_backwards stateful unroll "
    "implementation time_major zero_output_for_mask num_constants"
)
# By the class's name without its rank: the settings that Keras 2.0 to 3.16 write. The first is never left out.
_SETTINGS = {
    "Dense": "units activation use_bias",
    "EinsumDense": "equation output_shape bias_axes activation",
    "Embedding": "input_dim output_dim mask_zero input_length",
    "Conv": _CONVOLUTION,
    "ConvTranspose": f"{_CONVOLUTION} output_padding",
    **dict.fromkeys(["DepthwiseConv", "SeparableConv"], f"{_CONVOLUTION} depth_multiplier"),
    **dict.fromkeys(["MaxPooling", "AveragePooling"], f"pool_size {_WINDOW}"),
    **dict.fromkeys(["GlobalMaxPooling", "GlobalAveragePooling"], "name keepdims data_format"),
    "ZeroPadding": "padding data_format",
    "Cropping": "cropping data_format",
    "UpSampling": "size interpolation data_format",
    "RepeatVector": "n",
    "LSTM": f"{_CELL} recurrent_activation unit_forget_bias",
    "GRU": f"{_CELL} recurrent_activation reset_after",
    "SimpleRNN": _CELL,
    "MultiHeadAttention": "num_heads key_dim value_dim dropout use_bias output_shape attention_axes query_shape "
    "key_shape value_shape use_gate sliding_window",
    "Attention": "use_scale score_mode dropout causal",
    "Dot": "axes normalize",
    "Permute": "dims",
    "Resizing": "height width interpolation crop_to_aspect_ratio pad_to_aspect_ratio fill_mode fill_value antialias "
    "data_format",
    "CenterCrop": "height width data_format",
    "Bidirectional": "layer backward_layer merge_mode num_constants",
    "TimeDistributed": "layer",
    "Masking": "mask_value",
    "Activation": "activation",
    "ReLU": "name max_value negative_slope threshold",
    "LeakyReLU": "name alpha negative_slope",
    "ELU": "alpha",
    "ThresholdedReLU": "theta",
    "PReLU": "name shared_axes",
    **dict.fromkeys(["Softmax", "Concatenate"], "axis"),
    **dict.fromkeys(["Dropout", "SpatialDropout", "AlphaDropout", "GaussianDropout"], "rate noise_shape data_format"),
    "GaussianNoise": "stddev",
    **dict.fromkeys(["Identity", "Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum"], "name"),
    "ActivityRegularization": "name l1 l2",
    "BatchNormalization": "axis momentum epsilon center scale renorm renorm_clipping renorm_momentum synchronized "
    "virtual_batch_size",
    "LayerNormalization": "axis epsilon center scale rms_scaling",
    "Normalization": "axis mean variance invert",
    "Rescaling": "scale offset",
    "Flatten": "name data_format",
    "Reshape": "target_shape",
}
_COMMON = "name", "trainable", "dtype", "autocast", "dynamic", "seed", "batch_input_shape", "batch_shape"
_FOR_TRAINING = "_initializer", "_regularizer", "_constraint"
# What Keras 2 wraps TensorFlow's operations in.
_OPERATION_LAYERS = "TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer"
_CUDNN = {"activation": "tanh", "recurrent_activation": "sigmoid"}


def canonical(layer: Config) -> tuple[str, Config]:
    """The class and the settings, in one spelling where Keras has several."""
    kind, config = layer["class_name"], layer["config"] if isinstance(layer["config"], dict) else {}
    if kind in ("CuDNNLSTM", "CuDNNGRU"):
        return kind.removeprefix("CuDNN"), {**config, **_CUDNN, **({"reset_after": True} if "GRU" in kind else {})}
    if kind == "RNN" and is_standard(cell := config["cell"]) and cell["class_name"].endswith("Cell"):
        return cell["class_name"].removesuffix("Cell"), {
            key: value for key, value in (cell["config"] | config).items() if key != "cell"
        }
    return kind, config


def is_operation(layer: Config) -> bool:
    """Keras 3 records `keras.ops.f(x)` as it does a layer's call, but in an .h5 file only a layer has `trainable`."""
    if layer["class_name"] in MODELS or not is_standard(layer):
        return False
    if layer["class_name"] in _OPERATION_LAYERS:
        return True
    if "module" in layer:
        return not {"ops", "activations"}.isdisjoint(layer["module"].split("."))
    return "trainable" not in layer["config"] and any(isinstance(call, dict) for call in layer.get("inbound_nodes", ()))


def custom_fault(layer: Config) -> str | None:
    """Why the layer is not the one of Keras's whose name it has."""
    if not is_standard(layer):
        return "is a custom layer, whose code the file does not hold"
    kind, config = canonical(layer)
    family = re.sub("[123]D", "", kind)
    if "module" in layer or family not in _SETTINGS:
        return None
    known = _SETTINGS[family].split()
    given = (key for key, value in config.items() if value is not None and not key.endswith(_FOR_TRAINING))
    if stray := next((key for key in given if key not in (*known, *_COMMON)), None):
        return f"has the setting `{stray}`, so it is a custom layer of that name, or one that netconf does not know"
    if known[0] not in (*config, *_COMMON):
        return f"lacks the setting `{known[0]}`, so it is a custom layer of that name"
    return None
