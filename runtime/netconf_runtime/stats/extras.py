"""Imports that only an extra provides."""

from collections.abc import Iterator
from contextlib import contextmanager

from netconf.diagnostics import error


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as missing:
        from netconf_runtime.export.targets import installation

        raise error("N721", f"{purpose} needs the package `{missing.name}`", help=installation(extra)) from None
