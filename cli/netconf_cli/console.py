"""What the commands print besides their results: problems and remarks, on standard error."""

from collections.abc import Iterable

import typer

from netconf.diagnostics import Diagnostic

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def report(diagnostics: Iterable[Diagnostic]) -> None:
    """Prints each problem, in colour on a terminal."""
    for diagnostic in diagnostics:
        label, rest = str(diagnostic).split(":", 1)
        typer.echo(f"{typer.style(label, fg=_COLOURS[diagnostic.severity], bold=True)}:{rest}\n", err=True)


def remark(text: str) -> None:
    typer.echo(text, err=True)
