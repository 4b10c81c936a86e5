"""Imports that only an extra provides."""

from collections.abc import Iterator
from contextlib import contextmanager

from netconf.diagnostics import error


def installation(extra: str) -> str:
    return f'run `pip install ".[{extra}]"` in a clone of netconf'


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as missing:
        raise error("N721", f"{purpose} needs the package `{missing.name}`", help=installation(extra)) from None
