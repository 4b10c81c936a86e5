"""The one record of a problem, for parsing, checks, upgrades, data files and failed runs, and its exception."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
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
    # The text around the place, and under it a line that points at it.
    excerpt: tuple[str, ...] = field(default=(), compare=False, repr=False)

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
        if self.location:
            lines += [f"    | {line}" for line in self.location.excerpt]
        lines += [f"  note: {note}" for note in self.notes]
        if self.help:
            lines.append(f"  help: {self.help}")
        return "\n".join(lines)

    def to_data(self) -> dict[str, object]:
        """Flat JSON data, for programs."""
        return {
            "code": self.code,
            "severity": self.severity,
            "message": self.message,
            **{key: getattr(self.location, key, None) for key in ("file", "line", "column")},
            "path": format_path(self.path),
            "notes": list(self.notes),
            "help": self.help,
        }


class NetconfError(ValueError):
    """Faulty input or a failed run. Its text is ready to show to a user."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class UsageError(NetconfError):
    """Options that do not go together, whatever the files hold. The command exits with 2."""

    @classmethod
    def of(cls, code: str, message: str, *, help: str) -> "UsageError":
        return cls(Diagnostic(code, "error", message, help=help))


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


def raise_errors(diagnostics: Iterable[Diagnostic]) -> None:
    """Raise NetconfError with the diagnostics that are errors, if there are any."""
    if errors := [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]:
        raise NetconfError(*errors)


def once_each(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Merge equal diagnostics, which arise because DL4J copies a network-wide setting into every layer."""
    repeats: dict[tuple[str, str], list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        repeats.setdefault((diagnostic.code, diagnostic.message), []).append(diagnostic)
    return [
        replace(first, notes=(*first.notes, f"the same is true in {len(others) + 1} places")) if others else first
        for first, *others in repeats.values()
    ]
