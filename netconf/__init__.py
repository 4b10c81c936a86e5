"""Deeplearning4j's network configurations: read, check and write them without a JVM."""

from netconf.checks import validate
from netconf.diagnostics import Diagnostic, NetconfError
from netconf.network import Configuration, MultiLayerConfiguration

__all__ = ["Configuration", "Diagnostic", "MultiLayerConfiguration", "NetconfError", "validate"]
