"""`netconf ui`."""

from pathlib import Path
from typing import Annotated

import typer

from netconf_cli.options import expanded
from netconf_cli.watching import Port, wait_for_ctrl_c

RunFolders = Annotated[
    list[Path],
    typer.Argument(metavar="RUN...", help="Folders that `fit --run` or `tune --study` wrote, or folders of those."),
]
Storage = Annotated[
    str | None, typer.Option(metavar="URL", envvar="NETCONF_STORAGE", help="The database that `tune --storage` used.")
]


def ui(runs: RunFolders, port: Port = 9000, storage: Storage = None) -> None:
    """Show runs and studies in a browser, while they train or afterwards. Several are overlaid."""
    from netconf_runtime.ui import Server

    with Server(*expanded(runs), port=port, storage=storage) as server:
        typer.echo(server.url)
        wait_for_ctrl_c()
