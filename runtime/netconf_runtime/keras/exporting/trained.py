"""What layers with weights share."""

from typing import Any

from netconf import layers
from netconf_runtime.backend import Array
from netconf_runtime.draft.graph import Params
from netconf_runtime.keras.correspondence.penalties import ARRAYS, keras_constraint, keras_regularizer
from netconf_runtime.keras.correspondence.weights import keras_weights
from netconf_runtime.keras.exporting.sketch import Sketch

# How the settings of a layer's arrays begin, where that is not with "kernel" and "bias".
_PREFIXES = {
    "Embedding": ("embeddings",),
    "DepthwiseConv2D": ("depthwise", "bias"),
    "SeparableConv2D": ("depthwise", "pointwise", "bias"),
    "PReLU": ("alpha",),
    "BatchNormalization": ("gamma", "beta"),
    **dict.fromkeys(("LSTM", "GRU", "SimpleRNN"), ("kernel", "recurrent", "bias")),
}


def arrays_of(layer: layers.Layer, params: Params) -> dict[str, Array]:
    return {name: weight.read() for name, weight in keras_weights(layer, params).items()}


def training_settings(sketch: Sketch, kind: str, layer: layers.Layer) -> dict[str, Any]:
    """The regularizers and constraints of the Keras layer of this kind, and whether it is trained."""
    if not any(param.trained for param in sketch.plan.step(sketch.owner).params):
        return {"trainable": False}
    if "weight_noise" in layer.applied_noise and getattr(layer, "weight_noise", None):
        sketch.trains_differently(f"Keras has no noise on weights, as `{sketch.owner}` has")
    specs, settings = {spec.name: spec for spec in layer.params()}, {}
    for prefix in _PREFIXES.get(kind, ("kernel", "bias")):
        if (spec := specs.get(ARRAYS[prefix])) is None:
            continue
        settings[f"{prefix}_regularizer"] = keras_regularizer(spec.regularization, *sketch.time)
        limits = [keras_constraint(each, kind, prefix, len(spec.shape)) for each in spec.constraints]
        settings[f"{prefix}_constraint"] = next(iter(limits), None)
        if len(limits) > 1 or None in limits:
            sketch.trains_differently(f"a constraint of `{sketch.owner}` is left out")
    return {key: value for key, value in settings.items() if value}
