"""Activations and noise."""

from dataclasses import replace
from typing import Any

from netconf import activations, layers
from netconf.activations import Activation
from netconf.vertices import ScaleVertex
from netconf_runtime.draft.functions import activated, gelu, hard_swish, log_softmax, softmax
from netconf_runtime.draft.graph import IDENTITY
from netconf_runtime.keras.correspondence import activations as functions
from netconf_runtime.keras.correspondence.layers import from_keras
from netconf_runtime.keras.importing.draft import KerasDraft, KerasTensor
from netconf_runtime.keras.importing.trained import add_trained, training_fields
from netconf_runtime.keras.model import Call
from netconf_runtime.unsupported import Unsupported

# Those that take several layers.
_COMPOSED = "gelu", "hard_silu", "hard_swish", "log_softmax"


def is_stretched(draft: KerasDraft, function: Activation) -> bool:
    return isinstance(function, activations.HardSigmoid) and draft.model.version >= (3,)


def own_activation(draft: KerasDraft, stored: Any) -> Activation | None:
    """The function, if one layer of DL4J's can apply it."""
    if functions.name_of(stored, draft.model.version)[0] in _COMPOSED:
        return None
    function = functions.from_keras(stored, draft.model.version)
    return None if is_stretched(draft, function) else function


def activation(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    stored = {"class_name": call.kind, "config": {**call.config, "axis": -1}}
    return activate(draft, call, call.name, stored, x, call.config.get("axis", -1))


def activate(draft: KerasDraft, call: Call, name: str, stored: Any, x: KerasTensor, axis: Any = -1) -> KerasTensor:
    match functions.name_of(stored, draft.model.version)[0]:
        case "gelu":
            return gelu(draft, name, x)
        case "hard_silu" | "hard_swish":
            return hard_swish(draft, name, x)
        case "log_softmax":
            return log_softmax(draft, name, x, draft.axis(axis, x))
    function = functions.from_keras(stored, draft.model.version)
    if isinstance(function, activations.Softmax):
        return softmax(draft, name, x, draft.axis(axis, x), draft.is_last(call))
    if is_stretched(draft, function):
        shrink = ScaleVertex(scale_factor=1 / functions.HARD_SIGMOID_STRETCH)
        x = draft.add(draft.helper_name(name, "scaled"), shrink, x)
    return activated(draft, name, function, x)


def noise(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    if not call.config.get("rate", call.config.get("stddev")):
        return x
    if call.config.get("noise_shape") and call.kind == "Dropout":
        draft.trains_differently(f"{call.label} drops each value by itself, since DL4J has no `noise_shape`")
    y = draft.add(call.name, layers.DropoutLayer(dropout=from_keras(call.kind, call.config), activation=IDENTITY), x)
    keeps_zeros = call.kind not in ("GaussianNoise", "AlphaDropout")
    return replace(y, marker=0.0) if x.marker == 0 and keeps_zeros else y


def identity(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    if call.kind == "ActivityRegularization":
        draft.trains_differently(f"DL4J has no penalty like {call.label}")
    elif call.kind != "Identity":
        draft.trains_differently(f"{call.label} is left out")
    return x


def prelu(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    if draft.channels_first and x.kind.extent:
        raise Unsupported("has its channels first", "use channels_last")
    shared = sorted(draft.axis(axis, x) for axis in call.config.get("shared_axes") or ())
    fields = training_fields(draft, call) | {"shared_axes": shared or None}
    return add_trained(draft, call, layers.PReLULayer.model_validate(fields), x)
