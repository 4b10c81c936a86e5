"""Limits that are put on parameters after each update."""

from typing import Any

from netconf import constraints as kind
from netconf_runtime.backend import Array


def constrain(xp: Any, weights: Array, constraint: kind.Constraint, halted: Array) -> None:
    """Apply a constraint in place, unless the flag `halted` is set."""
    if isinstance(constraint, kind.NonNegativeConstraint):
        xp.maximum(weights, xp.where(halted, -xp.inf, 0).astype(weights.dtype), out=weights)
        return
    assert isinstance(constraint, kind.BaseConstraint)
    axes = constraint.dimensions if constraint.dimensions and weights.ndim > 1 else None
    norms = xp.sqrt((weights * weights).sum(axis=axes, keepdims=True))
    match constraint:
        case kind.MaxNormConstraint(max_norm=limit):
            weights *= xp.where(halted, 1, xp.minimum(norms, limit) / (norms + constraint.epsilon))
        case kind.MinMaxNormConstraint(min=low, max=high, rate=rate):
            wanted = rate * xp.clip(norms, low, high) + (1 - rate) * norms
            weights *= xp.where(halted, 1, wanted / (norms + constraint.epsilon))
        case kind.UnitNormConstraint():
            weights /= xp.where((halted == 0) & (norms > 0), norms, 1)
