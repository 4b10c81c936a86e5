"""`netconf summary`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from netconf import Configuration, NetconfError
from netconf.checks import TRAINING_ERRORS
from netconf.formats import is_model
from netconf.summary import Summary
from netconf.validation import check
from netconf_cli.console import report
from netconf_cli.loading import source_choices
from netconf_cli.options import AsJson, ConfigurationFile, Defines, Overrides, Which


def summary(
    file: ConfigurationFile,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid diagram.")] = False,
    as_json: AsJson = False,
    overrides: Overrides = None,
    define: Defines = None,
    network: Which = None,
) -> None:
    """Show a network's layers, shapes and memory, and its columns, classes, scaling and training settings."""
    if mermaid and as_json:
        raise typer.BadParameter("give --mermaid or --json, not both")
    config, problems = check(file, overrides or (), source_choices(define, network))
    errors = [found for found in problems if found.severity == "error" and found.code not in TRAINING_ERRORS]
    # A network whose shapes do not fit is shown all the same, since the table helps to find the fault.
    if config is None or any(not found.code.startswith("N2") for found in errors):
        raise NetconfError(*errors)
    try:
        table = _of_model(file, config) if is_model(file) and not mermaid else config.summary()
    except NetconfError:
        raise NetconfError(*errors) from None
    typer.echo(json.dumps(table.to_data(), indent=2) if as_json else table.mermaid() if mermaid else str(table))
    report(errors)
    if errors:
        raise typer.Exit(1)


def _of_model(file: Path, config: Configuration) -> Summary:
    """A zip whose other entries cannot be read still shows its layers."""
    from netconf_runtime.archive import read_archive
    from netconf_runtime.archive.summary import summarize

    try:
        stored = read_archive(file)
    except NetconfError as problem:
        report([replace(found, severity="warning") for found in problem.diagnostics])
        return Summary.of(config)
    return summarize(config, stored.metadata, stored.normalizer)
