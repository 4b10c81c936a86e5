"""Problems as data: one record serves parsing, checks, upgrades, data files and failed runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "note"]
JsonPath = tuple[str | int, ...]


def format_path(path: JsonPath) -> str:
    """`("confs", 2, "layer")` as `confs[2].layer`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).removeprefix(".")


@dataclass(frozen=True)
class Location:
    """A place in a user's file. Lines and columns count from 1."""

    file: str
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)


@dataclass(frozen=True)
class Diagnostic:
    """One problem: `message` says what is wrong, `notes` why, and `help` what to do about it."""

    code: str
    severity: Severity
    message: str
    path: JsonPath = ()
    notes: tuple[str, ...] = ()
    help: str | None = None
    location: Location | None = None

    def __str__(self) -> str:
        lines = [f"{self.severity}[{self.code}]: {self.message}"]
        if place := f"{self.location or ''}  {format_path(self.path)}".strip():
            lines.append(f"  --> {place}")
        lines += [f"  note: {note}" for note in self.notes]
        if self.help:
            lines.append(f"  help: {self.help}")
        return "\n".join(lines)


class NetconfError(ValueError):
    """Faulty input or a failed run. Its text is ready to show to a user."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


def error(
    code: str,
    message: str,
    *,
    help: str,
    notes: Iterable[str] = (),
    path: JsonPath = (),
    location: Location | None = None,
) -> NetconfError:
    """An exception that holds one error, for `raise error(...)`."""
    return NetconfError(Diagnostic(code, "error", message, path, tuple(notes), help, location))
