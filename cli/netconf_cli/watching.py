"""What `fit` does around training: recording statistics, serving them, and giving advice at the end."""

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from netconf_cli.console import remark, report

if TYPE_CHECKING:
    from netconf_runtime.stats import StatsListener
    from netconf_runtime.training import Listener
    from netconf_runtime.training.session import Training

_PANEL = "Watching"
_LAST_LOOK = 2  # seconds, in which an open page fetches the end of the run

Ui = Annotated[bool, typer.Option("--ui", help="Show the run live in a browser.", rich_help_panel=_PANEL)]
Port = Annotated[
    int, typer.Option(min=0, max=65535, help="The UI's port, or the next free one after it.", rich_help_panel=_PANEL)
]
TensorBoard = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Also write logs for TensorBoard.", rich_help_panel=_PANEL)
]


class Watch(NamedTuple):
    ui: bool
    port: int
    tensorboard: Path | None


@contextlib.contextmanager
def watching(training: "Training", watch: Watch) -> Iterator[list["Listener"]]:
    """Gives the listeners to train with."""
    from netconf_runtime import DivergenceError
    from netconf_runtime.stats import StatsListener

    folder = training.run.folder if training.run and not training.run.only_if_stopped else None
    stats = StatsListener(folder, resume=training.resume, keeps_best=training.keeps_best)
    listeners: list[Listener] = [stats]
    with contextlib.ExitStack() as stack:
        stack.callback(stats.close)
        stack.callback(_keep_with_the_run, stats, training)
        if watch.tensorboard:
            from netconf_runtime.stats.tensorboard import TensorBoardListener

            board = TensorBoardListener(watch.tensorboard)
            stack.callback(report, board.notes)
            listeners.append(stack.enter_context(contextlib.closing(board)))
        if watch.ui:
            from netconf_runtime.ui import Server

            remark(f"the run is at {stack.enter_context(Server(stats, port=watch.port)).url}")
        try:
            yield listeners
        except DivergenceError as failure:  # when advice and charts are wanted most
            report(failure.diagnostics)
            _conclude(stats, watch)
            raise typer.Exit(1) from None
        if (folder or watch.ui) and training.held_out and training.held_out.outputs:
            stats.evaluate(training.net, training.held_out)
        _conclude(stats, watch)


def _keep_with_the_run(stats: "StatsListener", training: "Training") -> None:
    """A run that was stopped or rescued has a folder that it did not begin with."""
    if training.run and training.run.record.exists():
        stats.keep_in(training.run.folder)


def _conclude(stats: "StatsListener", watch: Watch) -> None:
    report(stats.advice())
    if watch.ui and sys.stdin.isatty() and sys.stderr.isatty():
        wait_for_ctrl_c()
    elif watch.ui:
        time.sleep(_LAST_LOOK)


def wait_for_ctrl_c() -> None:
    with contextlib.suppress(KeyboardInterrupt):
        remark("serving until Ctrl-C")
        while True:
            time.sleep(60)
