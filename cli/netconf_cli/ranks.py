"""The option `--mpi`."""

from typing import TYPE_CHECKING, Annotated

import typer

from netconf.diagnostics import error

if TYPE_CHECKING:
    from netconf_runtime.mpi import Ranks

Mpi = Annotated[
    bool | None,
    typer.Option("--mpi/--no-mpi", help="Under `mpiexec`: share each batch among the ranks, or let each train alone."),
]


def ranks_for(wanted: bool | None) -> "Ranks | None":
    from netconf_runtime import mpi

    if wanted is None and (count := mpi.launched_processes()) > 1:
        message = f"{count} processes were started, and each would train and write a model by itself"
        raise error("N740", message, help="pass --mpi to train one model together, or --no-mpi if each has its own")
    return mpi.join() if wanted else None
