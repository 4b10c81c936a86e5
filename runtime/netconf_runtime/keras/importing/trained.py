"""What layers with weights share: how those start and are trained, and their values in the file."""

import math
from collections.abc import Collection
from typing import Any

from netconf import distributions, initializers, layers
from netconf.constraints import Constraint
from netconf.initializers import Initializer
from netconf_runtime.draft.graph import Params, frozen
from netconf_runtime.keras.correspondence.penalties import ARRAYS, constraint_from_keras, penalties_from_keras
from netconf_runtime.keras.correspondence.weights import keras_weights
from netconf_runtime.keras.importing.draft import KerasDraft, KerasTensor
from netconf_runtime.keras.model import Call, named

_INITIALIZERS: dict[str, type[Initializer]] = {
    "GlorotUniform": initializers.XavierUniform,
    "GlorotNormal": initializers.Xavier,
    "HeNormal": initializers.Relu,
    "HeUniform": initializers.ReluUniform,
    "LecunNormal": initializers.Normal,
    "Identity": initializers.Identity,
}
_LAWS: dict[str, tuple[type[distributions.Distribution], dict[str, str]]] = {
    "RandomNormal": (distributions.NormalDistribution, {"mean": "mean", "stddev": "std"}),
    "TruncatedNormal": (distributions.TruncatedNormalDistribution, {"mean": "mean", "stddev": "std"}),
    "RandomUniform": (distributions.UniformDistribution, {"minval": "lower", "maxval": "upper"}),
    "Orthogonal": (distributions.OrthogonalDistribution, {"gain": "gain"}),
    "OrthogonalInitializer": (distributions.OrthogonalDistribution, {"gain": "gain"}),
}


def training_fields(draft: KerasDraft, call: Call) -> dict[str, Any]:
    """The initializers, penalties and constraints of a layer."""
    config, fields = call.config, dict[str, Any]()
    arrays = [array for array in ARRAYS if f"{array}_regularizer" in config]
    weights = [array for array in arrays if ARRAYS[array].endswith("W")]
    if call.kind in ("DepthwiseConv2D", "SeparableConv2D"):  # Keras 2 lists settings for a kernel that these lack
        weights = [array for array in weights if array != "kernel"]
    for array in weights:
        field = "weight_init_recurrent" if array == "recurrent" else "weight_init"
        if array in (weights[0], "recurrent") and (initializer := _initializer(config.get(f"{array}_initializer"))):
            fields[field] = initializer
    penalties = {array: penalties_from_keras(config[f"{array}_regularizer"]) for array in arrays}
    for array, field in [*((first, "regularization") for first in weights[:1]), ("bias", "regularization_bias")]:
        if penalties.get(array):
            fields[field] = penalties[array]
    if any(penalties[array] != penalties[weights[0]] for array in weights):
        draft.trains_differently(f"DL4J gives all weights of {call.label} the penalty of its {weights[0]}")
    if None in penalties.values() or penalties.get("gamma") or penalties.get("beta"):
        draft.trains_differently(f"DL4J lacks a regularizer of {call.label}")
    if config.get("activity_regularizer"):
        draft.trains_differently(f"DL4J has no penalty on the output of {call.label}")
    limits = [limit for array in arrays if (limit := _constraint(draft, call, array))]
    return fields | {"constraints": limits} if limits else fields


def _initializer(stored: Any) -> Initializer | None:
    """None leaves DL4J's default, which matters only for a file without weights."""
    name, config = named(stored or "")
    if name in _INITIALIZERS:
        return _INITIALIZERS[name]()
    if name in _LAWS:
        law, fields = _LAWS[name]
        return initializers.Distribution(distribution=law(**{field: config[key] for key, field in fields.items()}))
    value = {"Zeros": 0.0, "Ones": 1.0, "Constant": config.get("value")}.get(name)
    return initializers.Constant(value=value) if isinstance(value, int | float) and math.isfinite(value) else None


def _constraint(draft: KerasDraft, call: Call, array: str) -> Constraint | None:
    if (stored := call.config.get(f"{array}_constraint")) is None:
        return None
    if (constraint := constraint_from_keras(stored, call.kind, array)) is None:
        draft.trains_differently(f"the constraint on the {array} of {call.label} is left out")
    return constraint


def add_trained(
    draft: KerasDraft,
    call: Call,
    layer: layers.Layer,
    x: KerasTensor,
    absent: Collection[str] = (),
    lifted: bool = False,
) -> KerasTensor:
    """Adds the layer with the file's weights. Those that Keras's layer lacks are `absent`, and change nothing.

    A convolution over sequences is `lifted` if the layer is one for images with a single column.
    """
    y = draft.add(call.name, layer if call.config.get("trainable", True) else frozen(layer), x)
    node = draft.entries[y.name].node
    assert isinstance(node, layers.Layer)

    def load(params: Params) -> None:
        wanted = keras_weights(node, params)
        for name in [name for name in wanted if name.rpartition("/")[2] in absent]:
            for piece in wanted.pop(name).pieces:
                piece[...] = name == "gamma"
        if draft.weights:
            shapes = {name: weight.shape for name, weight in wanted.items()}
            shapes = {name: shape[:1] + shape[2:] for name, shape in shapes.items()} if lifted else shapes
            for weight, array in zip(wanted.values(), draft.weights.read(call, shapes), strict=True):
                weight.write(array.reshape(weight.shape))

    draft.fillings[y.name].append(load)
    if absent and call.config.get("trainable", True):
        draft.trains_differently(f"{call.label} has no {' or '.join(absent)}, but in DL4J it learns one")
    return y
