"""Whole networks: a chain of layers, or a graph."""

from netconf.network.base import Configuration
from netconf.network.chain import MultiLayerConfiguration
from netconf.network.graph import ComputationGraphConfiguration
from netconf.network.links import Link, Node

__all__ = ["ComputationGraphConfiguration", "Configuration", "Link", "MultiLayerConfiguration", "Node"]
