"""The listener that writes a run's folder: now and then, at the end, and when the process is told to stop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from netconf.diagnostics import Diagnostic, Location, NetconfError
from netconf.files import StrPath
from netconf.formats import NATIVE
from netconf_runtime.archive import Progress
from netconf_runtime.network import Network
from netconf_runtime.training.listeners import History, Listener
from netconf_runtime.training.run import Run
from netconf_runtime.training.snapshots import Snapshot, Validator

LOG_SECONDS = 1.0  # between additions to the history, since opening it costs a short epoch 2% of its time


class Interrupted(NetconfError):
    """Ctrl-C or SIGTERM ended training, after a checkpoint was written."""

    signal_number = 0

    @classmethod
    def by(cls, signal_number: int, message: str, remedy: str, path: StrPath) -> Self:
        stop = cls(Diagnostic("N702", "error", message, help=remedy, location=Location(str(path))))
        stop.signal_number = signal_number
        return stop


class Checkpoints(Listener):
    may_lag = True

    def __init__(
        self,
        run: Run,
        net: Network,
        job: Callable[[], dict[str, Any]],
        validator: Validator,
        seconds: float,
        batches: int,
        signal_elsewhere: Callable[[], int],
    ) -> None:
        self.run, self._job, self._validator = run, job, validator
        self._first_config, self._seconds, self._batches = net.config, seconds, batches
        self._is_open, self._logged, self._own_signal, self._signal_elsewhere = False, 0, 0, signal_elsewhere
        self._saved_best: Snapshot | None = None
        self._due, self._log_due = float("inf"), 0.0

    def start(self, progress: Progress | None, resume: bool) -> None:
        run, validator = self.run, self._validator
        if resume and run.checkpoint.exists():
            if progress is None:
                raise run.refusal("this network is not the run's checkpoint", "train `run.latest(net)` in its place")
            run.require_same(self._job())
            run.rewind(progress.epoch)
            validator.best_score, validator.best_epoch = progress.best_score, progress.best_epoch
            validator.best = self._saved_best = None if progress.best_score is None else run.read_best()
            self._is_open = True
        elif not (resume and run.record.exists()):
            run.require_free()
        if not run.only_if_stopped:
            self._open()
            self._due = time.monotonic() + self._seconds

    @property
    def signal_number(self) -> int:
        return self._own_signal or self._signal_elsewhere()

    def _open(self) -> None:
        if not self._is_open:
            self.run.begin(self._first_config.to_json(NATIVE), self._job())
            self._is_open = True

    def batch_done(self, net: Network, history: History) -> None:
        # The last batch waits for validation. A resumed run would score with other kernels if it began there.
        if history.batch < self._batches and (self.signal_number or time.monotonic() >= self._due):
            self._pause(net, history, f"batch {history.batch} of epoch {history.epoch + 1}")

    def epoch_done(self, net: Network, history: History) -> None:
        if self.signal_number or time.monotonic() >= self._due:
            self._pause(net, history, f"epoch {history.epoch}")
        elif self._is_open and time.monotonic() >= self._log_due:
            self._log(history)

    def _pause(self, net: Network, history: History, moment: str) -> None:
        self.save(net, history)
        self._due = time.monotonic() + self._seconds
        if self.signal_number:
            message = f"stopped by {signal.Signals(self.signal_number).name} after {moment}"
            remedy = f"repeat the command with `--run {self.run.folder} --resume` to go on from here"
            raise Interrupted.by(self.signal_number, message, remedy, self.run.checkpoint)

    def _log(self, history: History) -> None:
        self.run.log(history.epochs[self._logged :])
        self._logged, self._log_due = len(history.epochs), time.monotonic() + LOG_SECONDS

    def save(self, net: Network, history: History) -> None:
        self.save_best(net, history)
        validator = self._validator
        figures = history.epoch, history.batch, history.score_sum, history.score_count
        self.run.save(net, Progress(*figures, validator.best_score, validator.best_epoch))

    def save_best(self, net: Network, history: History) -> None:
        """It may run ahead of the checkpoint: a resumed run comes to the same network again."""
        self._open()
        self._log(history)
        if (best := self._validator.best) and best is not self._saved_best:
            best.save(net, self.run.best)
            self._saved_best = best

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """The first signal stops training after the batch. A second does what it would have done."""
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

        def restore() -> None:
            for number, handler in before.items():
                signal.signal(number, handler)

        def note(number: int, _: object) -> None:
            self._own_signal = number
            restore()

        before = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            restore()
