"""Runs netconf configurations on NumPy or CuPy."""

from netconf_runtime.engine.divergence import DivergenceError
from netconf_runtime.network import Network

__all__ = ["DivergenceError", "Network"]
