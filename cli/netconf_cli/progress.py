"""How training is going, on standard error: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from netconf_cli.console import remark, report
from netconf_runtime.engine.learner import Learner
from netconf_runtime.engine.listeners import BaseListener, History
from netconf_runtime.training.signals import Interrupted

BAR_SECONDS = 0.25
LOG_SECONDS = 10


class Display(BaseListener[Learner]):
    may_lag = True

    def __init__(self, epochs: int, batches: int, bar: Progress | None) -> None:
        self._epochs, self._batches, self._bar = epochs, batches, bar
        self._task = bar.add_task("starting", total=epochs * batches, figures="") if bar else None
        # The first batch also pays for compiling, so timing starts after it.
        self._first: tuple[float, int] | None = None
        self._due = 0.0

    def batch_done(self, net: Learner, history: History) -> None:
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + (BAR_SECONDS if self._bar else LOG_SECONDS)
        history.scores.clear()  # nothing here reads them, and a long run has hundreds of millions
        done = history.epoch * self._batches + history.batch
        started, done_then = self._first = self._first or (now, done)
        figures = f"score {history.score_sum / history.score_count:.5g}"
        if history.epochs and history.epochs[-1].validation_score is not None:
            figures += f"  validation {history.epochs[-1].validation_score:.5g}"
        if done > done_then:
            left = (now - started) / (done - done_then) * (self._epochs * self._batches - done)
            figures += f"  {timedelta(seconds=round(left))} left"
        epoch = f"epoch {history.epoch + 1}/{self._epochs}"
        if self._bar and self._task is not None:
            self._bar.update(self._task, description=epoch, completed=done, figures=figures, refresh=True)
        else:
            remark(f"{epoch}  batch {history.batch}/{self._batches}  {figures}")


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    try:
        yield
    except Interrupted as stop:
        report(stop.diagnostics)
        raise typer.Exit(128 + stop.signal_number) from None


@contextmanager
def showing_progress(epochs: int, batches: int) -> Iterator[Display]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield Display(epochs, batches, None)
        return
    columns = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[figures]}")
    with Progress(*columns, console=console, auto_refresh=False, transient=True) as bar:
        yield Display(epochs, batches, bar)
