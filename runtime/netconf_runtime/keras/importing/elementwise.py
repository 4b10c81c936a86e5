"""Activations and noise."""

from dataclasses import replace
from typing import Any

from netconf import activations, layers
from netconf.activations import Activation
from netconf.shapes import Convolutional, FeedForward, Recurrent
from netconf.vertices import ScaleVertex
from netconf_runtime.keras.correspondence import activations as functions
from netconf_runtime.keras.correspondence.layers import from_keras
from netconf_runtime.keras.importing.draft import Draft, DraftTensor, at_each_step
from netconf_runtime.keras.importing.reshaping import materialized
from netconf_runtime.keras.importing.trained import add_trained, training_fields
from netconf_runtime.keras.model import Call
from netconf_runtime.unsupported import Unsupported

IDENTITY: Activation = activations.Identity()


def is_stretched(draft: Draft, function: Activation) -> bool:
    return isinstance(function, activations.HardSigmoid) and draft.model.version >= (3,)


def activation(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    stored = {"class_name": call.kind, "config": {**call.config, "axis": -1}}
    return activate(draft, call.name, functions.from_keras(stored, draft.model.version), x, call.config.get("axis", -1))


def activate(draft: Draft, name: str, function: Activation, x: DraftTensor, axis: Any = -1) -> DraftTensor:
    if function == IDENTITY:
        return x
    if is_stretched(draft, function):
        shrink = ScaleVertex(scale_factor=1 / functions.HARD_SIGMOID_STRETCH)
        x = draft.add(draft.helper_name(name, "scaled"), shrink, x)
    layer = layers.ActivationLayer(activation=function)
    if not isinstance(function, activations.Softmax):
        return draft.add(name, layer, x)
    x = materialized(draft, x)
    draft.require_features(axis, x)
    if isinstance(x.kind, FeedForward | Recurrent):
        return draft.add(name, at_each_step(layer, x), x)
    # Only a loss layer takes the softmax over the channels of each pixel.
    head = layers.CnnLossLayer if isinstance(x.kind, Convolutional) else layers.Cnn3DLossLayer
    return draft.add(name, head(activation=function), x)


def noise(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    if not call.config.get("rate", call.config.get("stddev")):
        return x
    if call.config.get("noise_shape") and call.kind == "Dropout":
        draft.trains_differently(f"{call.label} drops each value by itself, since DL4J has no `noise_shape`")
    y = draft.add(call.name, layers.DropoutLayer(dropout=from_keras(call.kind, call.config), activation=IDENTITY), x)
    keeps_zeros = call.kind not in ("GaussianNoise", "AlphaDropout")
    return replace(y, marker=0.0) if x.marker == 0 and keeps_zeros else y


def identity(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    if call.kind == "ActivityRegularization":
        draft.trains_differently(f"DL4J has no penalty like {call.label}")
    elif call.kind != "Identity":
        draft.trains_differently(f"{call.label} is left out")
    return x


def prelu(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    x = materialized(draft, x)
    if draft.channels_first and x.kind.extent:
        raise Unsupported("has its channels first", "use channels_last")
    shared = sorted(draft.axis(axis, x.kind) for axis in call.config.get("shared_axes") or ())
    fields = training_fields(draft, call) | {"shared_axes": shared or None}
    return add_trained(draft, call, layers.PReLULayer.model_validate(fields), x)
