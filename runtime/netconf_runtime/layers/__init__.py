"""What each layer computes. Importing this package registers all that are built in."""

from netconf_runtime.layers import dense, output, preprocessors, recurrent, wrappers
from netconf_runtime.layers.base import Layer, Pass, Run, Site, Vertex
from netconf_runtime.layers.registry import implements

__all__ = ["Layer", "Pass", "Run", "Site", "Vertex", "implements"]

_BUILT_IN = dense, output, preprocessors, recurrent, wrappers
