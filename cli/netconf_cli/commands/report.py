"""`netconf report`."""

from pathlib import Path
from typing import Annotated

import typer

from netconf_cli.commands.ui import RunFolders, Storage
from netconf_cli.console import remark
from netconf_cli.options import expanded


def report(
    runs: RunFolders,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    storage: Storage = None,
) -> None:
    """Write the pages of `netconf ui` as one HTML file, which opens offline."""
    from netconf_runtime.ui import write_report

    write_report(output, *expanded(runs), storage=storage)
    remark(f"wrote {output}")
