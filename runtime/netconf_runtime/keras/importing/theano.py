"""Where Keras computed otherwise under Theano: it flipped its kernels, and placed "same" padding in its own way."""

from dataclasses import replace

import numpy as np

from netconf import layers
from netconf.layers.wrappers import innermost
from netconf_runtime.draft.graph import Params
from netconf_runtime.keras.correspondence.layers import from_keras
from netconf_runtime.keras.correspondence.weights import keras_weights
from netconf_runtime.keras.importing.draft import KerasDraft, KerasTensor
from netconf_runtime.keras.model import Call
from netconf_runtime.unsupported import Unsupported

_MISPLACED = (
    'has "same" padding, which Theano places otherwise than DL4J',
    "load the model in a Keras that runs on TensorFlow, train it further there, and save it again",
)


def flip_kernel(layer: object, params: Params) -> None:
    """Keras itself flipped the kernels of depthwise and separable layers back, so those stay."""
    assert isinstance(layer, layers.Layer)
    if not isinstance(innermost(layer), layers.DepthwiseConvolution2D | layers.SeparableConvolution2D):
        weight = keras_weights(layer, params)["kernel"]
        weight.write(np.flip(weight.read(), tuple(range(len(weight.shape) - 2))))


def padded_apart(draft: KerasDraft, call: Call, x: KerasTensor) -> tuple[Call, KerasTensor]:
    """Theano puts half a window of zeros before the input, as DL4J does only for odd windows in single steps."""
    config = call.config
    if config.get("padding") != "same":
        return call, x
    spans = (np.ravel(config["kernel_size"]) - 1) * config.get("dilation_rate", 1) + 1
    if np.all(spans % 2) and np.max(config["strides"]) == 1:
        return call, x
    # For an even window, Keras's separable layer gave a row and a column more than it stated.
    is_odd = call.kind.startswith("Separable") and not np.all(spans % 2)
    if is_odd or call.kind.endswith("Transpose") or draft.model.version < (1, 1):
        raise Unsupported(*_MISPLACED)
    margins = from_keras(f"ZeroPadding{len(spans)}D", {"padding": np.stack([spans // 2, (spans - 1) // 2], 1)})
    x = draft.add(draft.helper_name(call.name, "padded"), margins, x)
    return replace(call, config={**config, "padding": "valid"}), x


def require_usual_pooling(call: Call) -> None:
    """Theano's "same" padding is DL4J's only for windows of 1 or 3, in single steps."""
    if call.config.get("padding") == "same":
        axes = zip(np.ravel(call.config["pool_size"]), np.ravel(call.config["strides"]), strict=True)
        if any(axis not in ((1, 1), (3, 1)) for axis in axes):
            raise Unsupported(*_MISPLACED)
