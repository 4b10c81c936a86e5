"""How training is going, on standard error: a bar on a terminal, and a line now and then in a log."""

import time
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from netconf_cli.console import remark
from netconf_runtime.engine.learner import Learner
from netconf_runtime.engine.listeners import BaseListener, History

BAR_SECONDS = 0.25
LOG_SECONDS = 10


class Display(BaseListener[Learner]):
    may_lag = True

    def __init__(self, epochs: int | None, batches: int, title: str = "") -> None:
        """Without `epochs`, the end is not known."""
        self._epochs, self._batches, self._title = epochs, batches, title

    def training_began(self, net: Learner, history: History) -> None:
        # The first batch also pays for compiling, so timing starts after it.
        self._first: tuple[float, int] | None = None
        self._due, self._bar = 0.0, None
        if (console := Console(stderr=True)).is_terminal:
            columns = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[figures]}")
            self._bar = Progress(*columns, console=console, auto_refresh=False, transient=True)
            self._task = self._bar.add_task("starting", total=self._epochs and self._epochs * self._batches, figures="")
            self._bar.start()

    def training_ended(self, net: Learner, failure: BaseException | None) -> None:
        if self._bar:
            self._bar.stop()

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
        if self._epochs and done > done_then:
            left = (now - started) / (done - done_then) * (self._epochs * self._batches - done)
            figures += f"  {timedelta(seconds=round(left))} left"
        epoch = f"{self._title}epoch {history.epoch + 1}" + f"/{self._epochs}" * bool(self._epochs)
        if self._bar:
            self._bar.update(self._task, description=epoch, completed=done, figures=figures, refresh=True)
        else:
            remark(f"{epoch}  batch {history.batch}" + f"/{self._batches}" * (not self._title) + f"  {figures}")
