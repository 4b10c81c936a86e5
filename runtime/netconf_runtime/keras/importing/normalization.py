"""Layers that normalize or rescale."""

import math
from typing import Any

import numpy as np

from netconf import layers
from netconf.initializers import Constant
from netconf_runtime.keras.correspondence.layers import from_keras
from netconf_runtime.keras.correspondence.weights import Params
from netconf_runtime.keras.importing.draft import Draft, DraftTensor, at_each_step, frozen, setting_to
from netconf_runtime.keras.importing.elementwise import IDENTITY
from netconf_runtime.keras.importing.reshaping import materialized
from netconf_runtime.keras.importing.trained import add_trained, training_fields
from netconf_runtime.keras.model import Call
from netconf_runtime.unsupported import Unsupported

_LEAST_DEVIATION = 1e-7  # of Keras's Normalization


def batch_normalization(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    x, config = materialized(draft, x), call.config
    draft.require_features(config.get("axis", -1), x)
    if config.get("renorm"):
        raise Unsupported("uses batch renormalization")
    layer = from_keras(call.kind, config, use_log_std=False, activation=IDENTITY, **training_fields(draft, call))
    # Given a whole sequence, DL4J's layer takes the examples for the channels.
    return add_trained(draft, call, at_each_step(layer, x), x, _absent(call))


def _absent(call: Call) -> list[str]:
    return [name for name, key in {"gamma": "scale", "beta": "center"}.items() if not call.config.get(key, True)]


def rescaling(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    scale, offset = (_numbers(call.config[key]) for key in ("scale", "offset"))
    return _linear_map(draft, call, materialized(draft, x), 0, scale, offset)


def normalization(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    x, config = materialized(draft, x), call.config
    if config.get("axis"):
        draft.require_features(config["axis"], x)
    if config.get("mean") is not None:
        mean, variance = _numbers(config["mean"]), _numbers(config["variance"])
    elif draft.weights:
        shape = (x.kind.features or 1,) if config.get("axis") else ()
        mean, variance, _ = draft.weights.read(call, {"mean": shape, "variance": shape, "count": ()})
    else:
        raise Unsupported("has statistics that the JSON does not hold", "import the .keras file")
    deviation = np.maximum(np.sqrt(variance), _LEAST_DEVIATION)
    if config.get("invert"):
        return _linear_map(draft, call, x, 0, deviation, mean)
    return _linear_map(draft, call, x, mean, 1 / deviation, 0)


def _numbers(stored: Any) -> Any:
    return np.array(stored["config"]["value"] if isinstance(stored, dict) else stored, float).ravel()


def _linear_map(draft: Draft, call: Call, x: DraftTensor, origin: Any, scale: Any, shift: Any) -> DraftTensor:
    """(x - origin) * scale + shift, as a frozen batch normalization that divides by 1."""
    layer = layers.BatchNormalization(use_log_std=False, activation=IDENTITY)
    values = {"mean": origin, "gamma": scale, "beta": shift, "var": 1 - layer.eps}
    if any(np.size(value) not in (1, x.kind.features) for value in values.values()):
        raise Unsupported("scales by something other than one number for each feature")
    return draft.add(call.name, frozen(at_each_step(layer, x)), x, fill=setting_to(**values))


def layer_normalization(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    """DL4J's has no epsilon, so two constant features are added whose share of the variance is just that."""
    x, config = materialized(draft, x), call.config
    draft.require_features(config.get("axis", -1), x)
    if len(x.kind.extent) > 1 or config.get("rms_scaling"):
        raise Unsupported("normalizes images, or by the root mean square")
    size = x.kind.features or 1
    spare = math.sqrt(size * config["epsilon"] / 2)

    def centre(params: Params) -> None:
        params["W"][...] = np.eye(size, size + 2) - np.r_[np.full(size, 1 / size), 0, 0]
        params["b"][...] = np.r_[np.zeros(size), spare, -spare]

    def copy(params: Params) -> None:
        params["W"][...] = np.eye(*params["W"].shape)
        if "g" in params:
            params["g"][...] = math.sqrt(size / (size + 2))

    stages = {
        "centred": (layers.DenseLayer(n_out=size + 2), centre),
        "standardized": (layers.DenseLayer(n_out=size + 2, has_bias=False, has_layer_norm=True), copy),
        "cut": (layers.DenseLayer(n_out=size, has_bias=False), copy),
    }
    for purpose, (dense, fill) in stages.items():
        layer = frozen(at_each_step(dense.replace(activation=IDENTITY), x))
        x = draft.add(draft.helper_name(call.name, purpose), layer, x, fill=fill)
    scaling = layers.ElementWiseMultiplicationLayer(activation=IDENTITY, weight_init=Constant(value=1))
    return add_trained(draft, call, at_each_step(scaling, x), x, _absent(call))
