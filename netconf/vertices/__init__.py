"""The vertices of a graph."""

from netconf.vertices.base import Vertex
from netconf.vertices.joining import ElementWiseVertex, L2Vertex, MergeVertex, StackVertex
from netconf.vertices.sequences import (
    AttentionVertex,
    DuplicateToTimeSeriesVertex,
    LastTimeStepVertex,
    ReverseTimeSeriesVertex,
)
from netconf.vertices.single import (
    L2NormalizeVertex,
    PoolHelperVertex,
    ReshapeVertex,
    ScaleVertex,
    ShiftVertex,
    SubsetVertex,
    UnstackVertex,
)
from netconf.vertices.wrappers import FrozenVertex, LayerVertex, PreprocessorVertex

__all__ = [
    "AttentionVertex",
    "DuplicateToTimeSeriesVertex",
    "ElementWiseVertex",
    "FrozenVertex",
    "L2NormalizeVertex",
    "L2Vertex",
    "LastTimeStepVertex",
    "LayerVertex",
    "MergeVertex",
    "PoolHelperVertex",
    "PreprocessorVertex",
    "ReshapeVertex",
    "ReverseTimeSeriesVertex",
    "ScaleVertex",
    "ShiftVertex",
    "StackVertex",
    "SubsetVertex",
    "UnstackVertex",
    "Vertex",
]
