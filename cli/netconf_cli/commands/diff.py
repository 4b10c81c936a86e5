"""`netconf diff`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import netconf
from netconf.diagnostics import format_path
from netconf_cli.console import remark
from netconf_cli.loading import source_choices
from netconf_cli.options import AsJson, Defines, Which


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A configuration or a model zip.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="Another, in any form and of any release.")],
    as_json: AsJson = False,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 1 if they differ.")] = False,
    define: Defines = None,
    network: Which = None,
) -> None:
    """Show how two configurations differ in meaning. Weights are not compared."""
    from netconf.diff import differences

    before, after = (netconf.load(path, **vars(source_choices(define, network))) for path in (old, new))
    found = differences(before, after)
    if as_json:
        records = [{"path": format_path(each.path), "old": each.old, "new": each.new} for each in found]
        typer.echo(json.dumps(records, indent=2))
    elif found:
        typer.echo("\n".join(map(str, found)))
    else:
        remark("no differences")
    if found and exit_code:
        raise typer.Exit(1)
