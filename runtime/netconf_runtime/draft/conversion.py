"""What import and export share: telling the user how the two models differ."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from netconf.diagnostics import Diagnostic, Location, NetconfError, Severity, once_each
from netconf.files import StrPath

# What a file of the wrong structure raises, wherever it is looked into.
MALFORMED = LookupError, TypeError, ValueError, AttributeError, ArithmeticError


@contextmanager
def located(path: StrPath) -> Iterator[None]:
    """Gives this file as the place of each error that has none."""
    try:
        yield
    except NetconfError as problem:
        here = Location(os.fspath(path))
        raise NetconfError(*(replace(each, location=each.location or here) for each in problem.diagnostics)) from None


class Conversion:
    def __init__(self) -> None:
        self._notes: dict[Diagnostic, None] = {}

    @property
    def notes(self) -> tuple[Diagnostic, ...]:
        return tuple(once_each(self._notes))

    def remark(self, code: str, severity: Severity, message: str, help: str | None = None) -> None:
        self._notes[Diagnostic(code, severity, message, help=help)] = None

    def trains_differently(self, message: str) -> None:
        self.remark("N810", "warning", f"predictions are the same, but training differs: {message}")
