"""Deeplearning4j's network configurations: read, check and write them without a JVM."""

from netconf.diagnostics import Diagnostic, NetconfError

__all__ = ["Diagnostic", "NetconfError"]
