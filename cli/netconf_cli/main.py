"""The `netconf` command: gathers the subcommands, and turns problems into messages and exit codes."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from netconf.diagnostics import NetconfError
from netconf_cli.console import report
from netconf_cli.plugins import load_plugin
from netconf_cli.ranks import ranks_for

# In the order of `netconf --help`. Each names a module of netconf_cli.commands and the function in it.
COMMANDS: list[str] = [
    "init",
    "validate",
    "summary",
    "fit",
    "tune",
    "predict",
    "evaluate",
    "generate",
    "ui",
    "report",
    "export",
    "import_",
    "diff",
    "schema",
    "explain",
    "info",
]

app = typer.Typer(
    name="netconf",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"netconf {version('netconf-dl4j')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
    plugin: Annotated[
        list[str] | None, typer.Option(metavar="FILE|MODULE", help="Python code that registers custom layers.")
    ] = None,
) -> None:
    """Validate, train and export Deeplearning4j networks without a JVM."""
    for name in plugin or ():
        _reporting(_load_everywhere)(name=name)


def _load_everywhere(name: str) -> None:
    if _is_over_mpi() and (ranks := ranks_for(True)):
        ranks.call(load_plugin, name)
    else:
        load_plugin(name)


def _is_over_mpi() -> bool:
    return "--mpi" in sys.argv


def _reporting(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: object) -> None:
        try:
            command(**arguments)
        except NetconfError as problem:
            report(problem.diagnostics)
            raise typer.Exit(1) from None

    return run


for _name in COMMANDS:
    _module = importlib.import_module(f"netconf_cli.commands.{_name}")
    app.command(_name.rstrip("_"))(_reporting(getattr(_module, _name)))


def main() -> None:
    if _is_over_mpi():  # only rank 0 goes on, so that even a mistake in the arguments is told once
        try:
            ranks_for(True)
        except NetconfError as problem:
            report(problem.diagnostics)
            sys.exit(1)
    app()
