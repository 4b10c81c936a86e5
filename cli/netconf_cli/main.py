"""The `netconf` command: gathers the subcommands, and turns problems into messages and exit codes."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from netconf.diagnostics import NetconfError, UsageError
from netconf.diagnostics.options import use_flags
from netconf_cli.console import report
from netconf_cli.help_pages import Command
from netconf_cli.plugins import load_plugin
from netconf_cli.ranks import ranks_for
from netconf_cli.streams import guard_streams

# In the order of `netconf --help`. Each names a module of netconf_cli.commands and the function in it, and gives the
# arguments of the example in its help.
COMMANDS = {
    "init": "--data train.csv --label species -o net.yaml",
    "validate": "net.yaml --data train.csv --label species",
    "summary": "net.yaml",
    "fit": "net.yaml --data train.csv --label species --epochs 50 -o m.zip",
    "tune": "net.yaml --data train.csv --label -1 --try lr=1e-4..0.1 -o m.zip",
    "predict": "m.zip --data new.csv -o predicted.csv",
    "evaluate": "m.zip --data test.csv",
    "generate": "m.zip --prime 'The ' --temperature 0.7",
    "serve": "m.zip --port 8000",
    "ui": "runs/first runs/second",
    "report": "runs/first runs/second -o report.html",
    "export": "m.zip -o m.onnx",
    "import_": "m.onnx -o m.zip",
    "datavec": "m.zip -o process.json",
    "diff": "old.zip new.zip --data test.csv --exit-code",
    "schema": "> netconf.schema.json",
    "explain": "N201",
    "info": "",
}

app = typer.Typer(
    name="netconf",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="`netconf COMMAND --help` gives a command's options and an example.",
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
        list[str] | None, typer.Option(metavar="FILE|MODULE", help="Code that registers custom layers.")
    ] = None,
) -> None:
    """Validate, train and export Deeplearning4j networks without a JVM."""
    for name in plugin or ():
        with _reporting():
            if "--mpi" in sys.argv and (ranks := ranks_for(True)):
                ranks.call(load_plugin, name)
            else:
                load_plugin(name)


@contextmanager
def _reporting() -> Iterator[None]:
    """Words messages for the command, and turns an error into its text and an exit code."""
    previous = use_flags(True)
    try:
        yield
    except NetconfError as problem:
        report(problem.diagnostics)
        signal_number = getattr(problem, "signal_number", 0)  # of `Interrupted`, whose module is slow to import
        sys.exit(128 + signal_number if signal_number else 2 if isinstance(problem, UsageError) else 1)
    finally:
        use_flags(previous)


def _register(name: str, example: str) -> None:
    command = getattr(importlib.import_module(f"netconf_cli.commands.{name}"), name)
    first_sentence = (command.__doc__ or "").partition(". ")[0].removesuffix(".")
    app.command(name.rstrip("_"), cls=Command, short_help=first_sentence, epilog=example)(_reporting()(command))


for _name, _example in COMMANDS.items():
    _register(_name, _example)


def main() -> None:
    guard_streams()
    with _reporting():
        if "--mpi" in sys.argv:  # only rank 0 goes on, so that even a mistake in the arguments is told once
            ranks_for(True)
        app(windows_expand_args=False)  # Typer would expand even a quoted pattern, which is the data reader's to expand
