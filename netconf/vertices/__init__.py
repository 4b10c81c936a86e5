"""The vertices of a graph."""

from netconf.vertices.base import Vertex

__all__ = ["Vertex"]
