"""Penalties and constraints on weights."""

from collections.abc import Iterable
from typing import Any

from netconf import constraints
from netconf.constraints import Constraint
from netconf.regularization import L1Regularization, L2Regularization, Regularization
from netconf_runtime.keras.correspondence.training import tidy
from netconf_runtime.keras.model import Config, named, serialized

# How the settings of each array begin in Keras, and the parameter that it is.
ARRAYS = {
    **dict.fromkeys(("kernel", "embeddings", "depthwise", "alpha"), "W"),
    "recurrent": "RW",
    "pointwise": "pW",
    "bias": "b",
    "gamma": "gamma",
    "beta": "beta",
}
# Keras's penalty is l2 w², and DL4J's half of that.
_PENALTIES = {"l1": (L1Regularization, 1), "l2": (L2Regularization, 2)}
_CONSTRAINTS: dict[str, tuple[type[constraints.BaseConstraint], dict[str, str]]] = {
    "MaxNorm": (constraints.MaxNormConstraint, {"max_value": "max_norm"}),
    "MinMaxNorm": (constraints.MinMaxNormConstraint, {"min_value": "min", "max_value": "max", "rate": "rate"}),
    "UnitNorm": (constraints.UnitNormConstraint, {}),
    "NonNeg": (constraints.NonNegativeConstraint, {}),
}


def penalties_from_keras(regularizer: Any) -> tuple[Regularization, ...] | None:
    """None for a regularizer that DL4J lacks."""
    if regularizer is None:
        return ()
    name, config = named(regularizer)
    if name not in ("L1", "L2", "L1L2"):
        return None
    return tuple(
        kind.model_validate({"coefficient": tidy(config[key]) * factor})
        for key, (kind, factor) in _PENALTIES.items()
        if config.get(key)
    )


def keras_regularizer(penalties: Iterable[Regularization], iteration: int, epoch: int) -> Config | None:
    config = {
        key: penalty.value_at(iteration, epoch) / factor
        for penalty in penalties
        for key, (kind, factor) in _PENALTIES.items()
        if isinstance(penalty, kind)
    }
    return serialized("keras.regularizers", "L1L2", config) if config else None


def _carries_over(constraint: str, layer: str, array: str) -> bool:
    """The axes of a matrix or a vector are the same in both libraries, and those of other arrays are not."""
    return constraint == "NonNeg" or array == "bias" or not ("Conv" in layer or layer == "PReLU")


def constraint_from_keras(stored: Any, layer: str, array: str) -> Constraint | None:
    name, config = named(stored)
    if name not in _CONSTRAINTS or not _carries_over(name, layer, array):
        return None
    kind, fields = _CONSTRAINTS[name]
    axes = config.get("axis", [])
    dimensions = tuple(axis % 2 for axis in (axes if isinstance(axes, list) else [axes]))
    return kind(**{field: config[key] for key, field in fields.items()}, params=(ARRAYS[array],), dimensions=dimensions)


def keras_constraint(constraint: Constraint, layer: str, array: str, rank: int) -> Config | None:
    for name, (kind, fields) in _CONSTRAINTS.items():
        if isinstance(constraint, kind) and _carries_over(name, layer, array):
            config = {key: getattr(constraint, field) for key, field in fields.items()}
            axes = list(constraint.dimensions if constraint.dimensions and rank > 1 else range(rank))
            return serialized("keras.constraints", name, config if name == "NonNeg" else config | {"axis": axes})
    return None
