"""Layers that normalize or rescale."""

from typing import Any

import numpy as np

from netconf import layers
from netconf.initializers import Constant
from netconf_runtime.draft.axes import along, at_each_place, by_channel
from netconf_runtime.draft.graph import IDENTITY, at_each_step
from netconf_runtime.draft.linear import linear_map, scaled_features, standardized
from netconf_runtime.keras.correspondence.layers import from_keras
from netconf_runtime.keras.importing.draft import KerasDraft, KerasTensor
from netconf_runtime.keras.importing.trained import add_trained, training_fields
from netconf_runtime.keras.model import Call
from netconf_runtime.unsupported import Unsupported

_LEAST_DEVIATION = 1e-7  # of Keras's Normalization


def batch_normalization(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    config = call.config
    if config.get("renorm"):
        raise Unsupported("uses batch renormalization")
    if draft.model.version < (1, 1):
        raise Unsupported("is from Keras 1.0, whose releases stored different statistics")
    layer = from_keras(call.kind, config, use_log_std=False, activation=IDENTITY, **training_fields(draft, call))

    def add(y: KerasTensor) -> KerasTensor:
        return add_trained(draft, call, at_each_step(layer, y), y, _absent(call))

    return along(draft, x, draft.axis(config.get("axis", -1), x), lambda y: by_channel(draft, y, add))


def _absent(call: Call) -> list[str]:
    return [name for name, key in {"gamma": "scale", "beta": "center"}.items() if not call.config.get(key, True)]


def rescaling(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    scale, offset = (_numbers(call.config[key]) for key in ("scale", "offset"))
    return _linear_map(draft, call.name, x, scale, offset)


def normalization(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    config = call.config
    if config.get("axis") and draft.axis(config["axis"], x) != 1:
        raise Unsupported(f"works along axis {config['axis']}, and DL4J only along that of the features or channels")
    if config.get("mean") is not None:
        mean, variance = _numbers(config["mean"]), _numbers(config["variance"])
    elif draft.weights:
        shape = (x.kind.features or 1,) if config.get("axis") else ()
        mean, variance, _ = draft.weights.read(call, {"mean": shape, "variance": shape, "count": ()})
    else:
        raise Unsupported("has statistics that the JSON does not hold", "import the .keras file")
    deviation = np.maximum(np.sqrt(variance), _LEAST_DEVIATION)
    if config.get("invert"):
        return _linear_map(draft, call.name, x, deviation, mean)
    return _linear_map(draft, call.name, x, 1 / deviation, -mean / deviation)


def _numbers(stored: Any) -> Any:
    return np.array(stored["config"]["value"] if isinstance(stored, dict) else stored, float).ravel()


def _linear_map(draft: KerasDraft, name: str, x: KerasTensor, scale: Any, shift: Any) -> KerasTensor:
    if any(np.size(value) not in (1, x.kind.features) for value in (scale, shift)):
        raise Unsupported("scales by something other than one number for each feature")
    if len(x.kind.extent) > 2 and np.size(scale) == np.size(shift) == 1:
        return linear_map(draft, name, x, scale, shift)
    return scaled_features(draft, name, x, np.ravel(scale), np.ravel(shift))


def layer_normalization(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    if call.config.get("rms_scaling"):
        raise Unsupported("normalizes by the root mean square")
    scaling = layers.ElementWiseMultiplicationLayer(activation=IDENTITY, weight_init=Constant(value=1))

    def add(y: KerasTensor) -> KerasTensor:
        y = standardized(draft, call.name, y, call.config["epsilon"])
        return add_trained(draft, call, at_each_step(scaling, y), y, _absent(call))

    return along(draft, x, draft.axis(call.config.get("axis", -1), x), lambda y: at_each_place(draft, y, add))
