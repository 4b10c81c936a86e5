"""What `fit` does around training: recording statistics, serving them, and giving advice at the end."""

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netconf.diagnostics import NetconfError
from netconf_cli.console import remark, report
from netconf_cli.options import section

if TYPE_CHECKING:
    from netconf_runtime.stats import StatsListener
    from netconf_runtime.training import Listener
    from netconf_runtime.training.session import Training

_option = section("Watching")
_LAST_LOOK = 2  # seconds, in which the page of a very short run can still be opened

Ui = Annotated[bool, _option("--ui", "Show the run live in a browser.")]
Port = Annotated[int, _option("--port", "The UI's port, or the next free one after it.", min=0, max=65535)]
TensorBoard = Annotated[Path | None, _option("--tensorboard", "Also write logs for TensorBoard.", metavar="FOLDER")]


@contextlib.contextmanager
def watching(training: "Training", ui: bool, port: int, tensorboard: Path | None) -> Iterator[list["Listener"]]:
    """Gives the listeners that record and show the run, and prints their advice when the block ends."""
    from netconf_runtime import DivergenceError
    from netconf_runtime.stats import StatsListener

    folder = training.run.folder if training.run and not training.run.only_if_stopped else None
    stats = StatsListener(folder, resume=training.resume, keeps_best=training.keeps_best)
    listeners: list[Listener] = [stats]
    with contextlib.ExitStack() as stack:
        stack.callback(stats.close)
        stack.callback(_keep_with_the_run, stats, training)
        if tensorboard:
            from netconf_runtime.stats.tensorboard import TensorBoardListener

            board = TensorBoardListener(tensorboard)
            stack.callback(report, board.notes)
            listeners.append(stack.enter_context(contextlib.closing(board)))
        if ui:
            from netconf_runtime.ui import Server

            remark(f"the run is at {stack.enter_context(Server(stats, port=port)).url}")
        try:
            yield listeners
        except DivergenceError as failure:  # when advice and charts are wanted most
            stats.record_failure(failure)
            report(failure.diagnostics)
            _conclude(stats, ui)
            raise typer.Exit(1) from None
        except NetconfError as failure:
            stats.record_failure(failure)
            raise
        if (folder or ui) and training.held_out and training.held_out.outputs:
            stats.evaluate(training.tested, training.held_out, refitted_on=training.refitted_on)
        _conclude(stats, ui)


def _keep_with_the_run(stats: "StatsListener", training: "Training") -> None:
    """Moves the statistics into the run's folder, which a stopped or rescued run did not have at first."""
    if training.run and training.run.record.exists():
        stats.keep_in(training.run.folder)


def _conclude(stats: "StatsListener", ui: bool) -> None:
    report(stats.advice())
    if ui and sys.stdin.isatty() and sys.stderr.isatty():
        wait_for_ctrl_c()
    elif ui:
        time.sleep(_LAST_LOOK)


def wait_for_ctrl_c() -> None:
    with contextlib.suppress(KeyboardInterrupt):
        remark("serving until Ctrl-C")
        while True:
            time.sleep(60)
