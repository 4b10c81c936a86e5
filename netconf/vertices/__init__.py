"""The vertices of a graph."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from netconf.schema.lazy import lazy_family
from netconf.vertices.base import Vertex as Vertex

if TYPE_CHECKING:
    from netconf.vertices.joining import *
    from netconf.vertices.sequences import *
    from netconf.vertices.single import *
    from netconf.vertices.wrappers import *
else:
    __getattr__ = lazy_family(Vertex, __name__, ("wrappers", "joining", "single", "sequences"))
