"""What each layer computes. Importing this package registers all that are built in."""

import netconf_runtime.layers.vertices  # noqa: F401
from netconf_runtime.layers import (  # noqa: F401
    attention,
    autoencoders,
    capsules,
    center_loss,
    convolution,
    dense,
    embedding,
    frozen,
    image_output,
    local,
    masking,
    normalization,
    one_class,
    output,
    pooling,
    prelu,
    preprocessors,
    recurrent,
    resizing,
    wrappers,
)
from netconf_runtime.layers.base import Layer, Pass, Run, Site, Vertex
from netconf_runtime.layers.registry import implements

__all__ = ["Layer", "Pass", "Run", "Site", "Vertex", "implements"]
