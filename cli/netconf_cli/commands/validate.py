"""`netconf validate`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from netconf import Diagnostic
from netconf.formats import changes, locate
from netconf.validation import check_all
from netconf_cli.console import report
from netconf_cli.data_options import DataRequest, takes_data
from netconf_cli.loading import source_choices
from netconf_cli.options import AsJson, Defines, Overrides, Which, expanded


@takes_data
def validate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Configurations, model zips or folders.")],
    data: DataRequest,
    as_json: AsJson = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    list_changes: Annotated[bool, typer.Option("--changes", help="List how an older release's file is read.")] = False,
    overrides: Overrides = None,
    define: Defines = None,
    network: Which = None,
) -> None:
    """Report every problem in configurations. Each comes with its place and remedy. --data checks data too."""
    everything: list[Diagnostic] = []
    choices = source_choices(define, network, data)
    for file, (config, found) in (
        each for path in expanded(files) for each in check_all(path, overrides or (), choices)
    ):
        if config is not None and data.source and not any(each.severity == "error" for each in found):
            from netconf_runtime.data import check_data

            found += check_data(config, data.source, data.labels, **data.options)
        if config is not None and list_changes:
            found += locate(config, (change for change in changes(config) if change.severity == "note"))
        everything += found
        if not as_json:
            report(found)
            typer.echo(f"{file}: {_verdict(found)}")
    if as_json:
        typer.echo(json.dumps([found.to_data() for found in everything], indent=2))
    if any(found.severity == "error" or (strict and found.severity == "warning") for found in everything):
        raise typer.Exit(1)


def _verdict(diagnostics: list[Diagnostic]) -> str:
    counts = Counter(found.severity for found in diagnostics)
    tally = [f"{counts[kind]} {kind}{'s' * (counts[kind] > 1)}" for kind in ("error", "warning") if counts[kind]]
    return ", ".join(tally) or "ok"
