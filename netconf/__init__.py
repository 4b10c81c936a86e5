"""Deeplearning4j's network configurations: read, check and write them without a JVM."""

from netconf import operations
from netconf.checks import validate
from netconf.diagnostics import Diagnostic, NetconfError
from netconf.formats import load, loads
from netconf.network import ComputationGraphConfiguration, Configuration, MultiLayerConfiguration

Configuration.operations = operations

__all__ = [
    "ComputationGraphConfiguration",
    "Configuration",
    "Diagnostic",
    "MultiLayerConfiguration",
    "NetconfError",
    "load",
    "loads",
    "validate",
]
