"""`netconf summary`."""

import json
from typing import Annotated

import typer

from netconf import NetconfError
from netconf.checks import TRAINING_ERRORS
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
    """Show a network's layers, shapes, parameters and memory."""
    if mermaid and as_json:
        raise typer.BadParameter("give --mermaid or --json, not both")
    config, problems = check(file, overrides or (), source_choices(define, network))
    errors = [found for found in problems if found.severity == "error" and found.code not in TRAINING_ERRORS]
    # A network whose shapes do not fit is shown all the same, since the table helps to find the fault.
    if config is None or any(not found.code.startswith("N2") for found in errors):
        raise NetconfError(*errors)
    try:
        table = config.summary()
    except NetconfError:
        raise NetconfError(*errors) from None
    typer.echo(json.dumps(table.to_data(), indent=2) if as_json else table.mermaid() if mermaid else str(table))
    report(errors)
    if errors:
        raise typer.Exit(1)
