"""Vertices that hold a layer, a preprocessor or another vertex. A plan has the layer or preprocessor itself."""

from netconf.layers.configuration import LayerConfiguration
from netconf.preprocessors import Preprocessor
from netconf.schema import setting
from netconf.vertices.base import Vertex


class LayerVertex(Vertex):
    """A layer, perhaps behind a preprocessor."""

    layer_conf: LayerConfiguration = setting(..., "The layer, with the network's settings.")
    preprocessor: Preprocessor | None = setting(None, "Reshapes the layer's input.", "preProcessor")
    output_vertex: bool = setting(False, "Not used: `networkOutputs` decides.")


class PreprocessorVertex(Vertex, nicknames=("preprocessor",)):
    """A preprocessor alone."""

    preprocessor: Preprocessor = setting(..., "The preprocessor.", "preProcessor")


class FrozenVertex(Vertex, nicknames=("frozen_vertex",)):
    """A vertex that is not trained. A plan has the inner vertex, with its parameters frozen."""

    underlying: Vertex = setting(..., "The wrapped vertex.")
