"""The vertices of a graph."""

from typing import TYPE_CHECKING

from netconf.schema.lazy import lazy_family
from netconf.vertices.base import Vertex

if TYPE_CHECKING:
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
else:
    __getattr__ = lazy_family(Vertex, __name__, ("wrappers", "joining", "single", "sequences"))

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
