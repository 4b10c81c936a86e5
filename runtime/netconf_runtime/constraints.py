"""Limits that are put on parameters after each update."""

from netconf import constraints as kind
from netconf_runtime.backend import Array, Backend


def constrain(backend: Backend, weights: Array, constraint: kind.Constraint) -> None:
    xp = backend.xp
    if isinstance(constraint, kind.NonNegativeConstraint):
        xp.maximum(weights, 0, out=weights)
        return
    assert isinstance(constraint, kind.BaseConstraint)
    axes = constraint.dimensions if constraint.dimensions and weights.ndim > 1 else None
    norms = xp.sqrt((weights * weights).sum(axis=axes, keepdims=True))
    match constraint:
        case kind.MaxNormConstraint(max_norm=limit):
            weights *= xp.minimum(norms, limit) / (norms + constraint.epsilon)
        case kind.MinMaxNormConstraint(min=low, max=high, rate=rate):
            weights *= (rate * xp.clip(norms, low, high) + (1 - rate) * norms) / (norms + constraint.epsilon)
        case kind.UnitNormConstraint():
            weights /= xp.where(norms > 0, norms, 1)
