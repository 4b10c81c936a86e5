"""Runs netconf configurations on NumPy or CuPy."""

from typing import TYPE_CHECKING, Any

from netconf_runtime.engine.divergence import DivergenceError
from netconf_runtime.network import Network

if TYPE_CHECKING:
    from netconf_runtime.model import Model

__all__ = ["DivergenceError", "Model", "Network"]


def __getattr__(name: str) -> Any:
    """`Model` brings the readers with it, which a program that uses only `Network` need not wait for."""
    if name != "Model":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from netconf_runtime.model import Model

    return Model
