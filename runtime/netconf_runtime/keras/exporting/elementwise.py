"""Activations and noise."""

from netconf import activations
from netconf.activations import Activation
from netconf.noise import InputNoise, KeepingDropout
from netconf_runtime.keras.correspondence import activations as functions
from netconf_runtime.keras.correspondence.layers import PAIRS, keras_name
from netconf_runtime.keras.exporting.sketch import KerasLayer, Sketch
from netconf_runtime.unsupported import Unsupported

_GELU_SLOPE = 1.702


def own_activation(function: Activation) -> str:
    """The `activation` of a layer: the function if Keras has a name for it, and else none."""
    return (not isinstance(function, activations.HardSigmoid) and functions.keras_name(function)) or "linear"


def further_activation(sketch: Sketch, function: Activation, x: KerasLayer) -> KerasLayer:
    """Adds a layer for the activation, unless the layer before could apply it by `own_activation`."""
    return activate(sketch, function, x) if own_activation(function) == "linear" else x


def activate(sketch: Sketch, function: Activation, x: KerasLayer) -> KerasLayer:
    match function:
        case activations.Identity():
            return x
        case activations.HardSigmoid():
            x = rescale(sketch, x, functions.HARD_SIGMOID_STRETCH)
        case activations.GELU(precise=False):
            y = activate(sketch, activations.Swish(), rescale(sketch, x, _GELU_SLOPE))
            return rescale(sketch, y, 1 / _GELU_SLOPE)
        case activations.Cube():
            return sketch.add("Multiply", [x, x, x])
        case activations.RectifiedTanh():
            return activate(sketch, activations.ReLU(), activate(sketch, activations.TanH(), x))
        case activations.RReLU(lower=lower, upper=upper):  # DL4J predicts with the mean slope as a floor
            floor = (lower + upper) / 2
            return rescale(sketch, activate(sketch, activations.ReLU(), rescale(sketch, x, 1, -floor)), 1, floor)
    layer = functions.keras_layer(function)
    if layer is None or any(value < 0 for value in layer[1].values() if isinstance(value, float)):
        raise Unsupported(f"uses the activation {function.short_name()} in a form that Keras lacks")
    return sketch.add(layer[0], x, **layer[1])


def rescale(sketch: Sketch, x: KerasLayer, scale: object, offset: object = 0.0) -> KerasLayer:
    return sketch.add("Rescaling", x, scale=scale, offset=offset)


def add_noise(sketch: Sketch, noise: InputNoise | None, x: KerasLayer, rank: int) -> KerasLayer:
    if noise is None:
        return x
    if (kind := keras_name(noise, rank)) is None or (x.in_steps and kind.startswith("Spatial")):
        sketch.trains_differently(f"the {type(noise).__name__} of `{sketch.owner}` is left out")
        return x
    value = noise.value_at(*sketch.time)
    if isinstance(noise, KeepingDropout) and not 0 < value < 1:
        return x
    (setting,) = PAIRS[kind].settings
    return sketch.add(kind, x, **{setting.key: setting.to_key(value)})
