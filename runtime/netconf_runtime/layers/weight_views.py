"""Views of DL4J's weights, in the order in which they are computed with."""

from collections.abc import Mapping

from netconf import layers
from netconf_runtime.backend import Array

Weights = Mapping[str, Array]

_WINDOW_FIRST = layers.Convolution1DLayer, layers.DepthwiseConvolution2D, layers.Deconvolution3D


def window_first(layer: layers.Layer, kernel: Array) -> Array:
    """With the axes of the window first, then the channels that it covers, then the others. Keras stores it so."""
    return kernel if isinstance(layer, _WINDOW_FIRST) else kernel.transpose(*range(2, kernel.ndim), 1, 0)


def direction(weights: Weights, prefix: str) -> Weights:
    """A bidirectional layer's weights for the direction `f` or `b`."""
    return {name[1:]: array for name, array in weights.items() if name[0] == prefix}


def as_bidirectional(layer: layers.GravesBidirectionalLSTM, weights: Weights) -> tuple[layers.Bidirectional, Weights]:
    """The equal Bidirectional, with its weights. The older layer puts the direction last in their names."""
    prefixed = {name[-1].lower() + name[:-1]: array for name, array in weights.items()}
    return layers.Bidirectional(fwd=layers.GravesLSTM(**dict(layer)), mode="ADD"), prefixed
