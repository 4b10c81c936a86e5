"""The weights of a bidirectional layer's two directions, whose names begin with `f` and `b`."""

from collections.abc import Mapping

from netconf.layers import Bidirectional, GravesBidirectionalLSTM, GravesLSTM
from netconf_runtime.backend import Array

Weights = Mapping[str, Array]


def direction(weights: Weights, prefix: str) -> Weights:
    return {name[1:]: array for name, array in weights.items() if name[0] == prefix}


def as_bidirectional(layer: GravesBidirectionalLSTM, weights: Weights) -> tuple[Bidirectional, Weights]:
    """The equal Bidirectional, with its weights. The older layer puts the direction last in their names."""
    prefixed = {name[-1].lower() + name[:-1]: array for name, array in weights.items()}
    return Bidirectional(fwd=GravesLSTM(**dict(layer)), mode="ADD"), prefixed
