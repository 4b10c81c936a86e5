"""How far a run has come, and how long it has left."""

import time
from collections.abc import Callable

from netconf_runtime.engine.divergence import DivergenceError
from netconf_runtime.network import Network
from netconf_runtime.stats.record import Status
from netconf_runtime.training import History, Listener


class RefitListener(Listener):
    """Keeps the status true during a second run, on all examples. Scores and samples stay those of the first."""

    may_lag = True

    def __init__(self, status: Status, store: Callable[[], None], every_seconds: float) -> None:
        self._status, self._store, self._every_seconds = status, store, every_seconds
        self._countdown = Countdown()

    def training_began(self, net: Network, history: History) -> None:
        self._history, self._written = history, time.perf_counter()
        self._status.state = "training"
        self._write()

    def batch_done(self, net: Network, history: History) -> None:
        if time.perf_counter() >= self._written + self._every_seconds:
            self._write()

    def training_ended(self, net: Network, failure: BaseException | None) -> None:
        self._status.state = "finished"
        if failure and not isinstance(failure, DivergenceError):  # after which the first run's model stands
            self._status.stop(failure)
        self._write()

    def _write(self) -> None:
        status, history, now = self._status, self._history, time.perf_counter()
        done, planned = epochs_done(history), history.planned_epochs
        status.refit, status.progress = (history.epoch, planned), done / max(planned, 1)
        status.seconds_left = self._countdown.seconds_left(now, done, planned)
        status.seconds += now - self._written
        status.updated, self._written = time.time(), now
        self._store()


class Countdown:
    """The time left, at the pace since it was first asked."""

    _start: tuple[float, float] | None = None

    def seconds_left(self, now: float, done: float, end: int) -> float | None:
        then, done_then = self._start = self._start or (now, done)
        return (now - then) / (done - done_then) * max(end - done, 0) if done > done_then else None


def epochs_done(history: History) -> float:
    return history.epoch + (history.batch / history.batches if history.batches else 0)
