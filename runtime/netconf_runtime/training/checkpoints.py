"""The listener that writes a run's folder: now and then, at the end, and when the process is told to stop."""

import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from netconf_runtime.archive import RunProgress
from netconf_runtime.network import Network
from netconf_runtime.training import History, Listener
from netconf_runtime.training.run import Run, RunOrigin
from netconf_runtime.training.signals import Interrupted, StopRequest
from netconf_runtime.training.snapshots import Snapshot, Validator

LOG_SECONDS = 1.0  # between additions to the history, since opening it costs a short epoch 2% of its time


class Checkpoints(Listener):
    may_lag = True

    def __init__(
        self,
        run: Run,
        origin: Callable[[], RunOrigin],
        job: Callable[[], dict[str, Any]],
        validator: Validator,
        seconds: float,
        batches: int,
        stop: StopRequest,
        first: Snapshot | None = None,
    ) -> None:
        """`first` is the network before training, if the run must keep that."""
        self._first, self._has_saved_first = first, False
        self.run, self._job, self._validator, self._stop = run, job, validator, stop
        self._origin, self._seconds, self._batches = origin, seconds, batches
        self._is_open, self._logged, self._earlier_history = False, 0, ""
        self._saved_best: Snapshot | None = None
        self._due, self._log_due = float("inf"), 0.0

    def start(self, progress: RunProgress | None, resume: bool) -> None:
        run, validator = self.run, self._validator
        if resume and run.checkpoint.exists():
            if progress is None:
                raise run.refusal("this network is not the run's checkpoint", "train `run.latest(net)` in its place")
            run.require_same(self._job())
            origin, self._earlier_history = run.origin(), run.rewind(progress.epoch)
            self._origin = lambda: origin
            validator.best_score, validator.best_epoch = progress.best_score, progress.best_epoch
            validator.best = self._saved_best = None if progress.best_score is None else run.read_best()
            self._is_open = True
        elif not (resume and run.record.exists()):
            run.require_free()
        if not run.only_if_stopped:
            self._open()
            self._due = time.monotonic() + self._seconds

    def _open(self) -> None:
        if not self._is_open:
            self.run.begin(self._origin(), self._job(), self._earlier_history)
            self._is_open = True

    def batch_done(self, net: Network, history: History) -> None:
        # The last batch waits for validation. A resumed run would score with other kernels if it began there.
        if history.batch < self._batches and (self._stop.signal_number or time.monotonic() >= self._due):
            self.pause(net, history, f"batch {history.batch} of epoch {history.epoch + 1}")

    def epoch_done(self, net: Network, history: History) -> None:
        if self._stop.signal_number or time.monotonic() >= self._due:
            self.pause(net, history, f"epoch {history.epoch}")
        elif self._is_open and time.monotonic() >= self._log_due:
            self._log(history)

    def pause(self, net: Network, history: History, moment: str) -> None:
        self.save(net, history)
        self._due = time.monotonic() + self._seconds
        if self._stop.signal_number:
            message = f"stopped by {signal.Signals(self._stop.signal_number).name} after {moment}"
            remedy = f"{self.run.how_to_resume()} to go on from here"
            raise Interrupted.by(self._stop.signal_number, message, remedy, self.run.checkpoint)

    def _log(self, history: History) -> None:
        self.run.log(history.epochs[self._logged :])
        self._logged, self._log_due = len(history.epochs), time.monotonic() + LOG_SECONDS

    def save(self, net: Network, history: History) -> None:
        self.save_best(net, history)
        validator = self._validator
        figures = history.epoch, history.batch, history.score_sum, history.score_count
        if self._first and not self._has_saved_first:
            self._first.save(net, self.run.start)
            self._has_saved_first = True
        progress = RunProgress(*figures, validator.best_score, validator.best_epoch)
        self.run.save(net, progress, validator.average.params if validator.average else None)

    def save_best(self, net: Network, history: History) -> None:
        """Write the best network. It may be newer than the checkpoint, since a resumed run reaches it again."""
        self._open()
        self._log(history)
        if (best := self._validator.best) and best is not self._saved_best:
            best.save(net, self.run.best)
            self._saved_best = best

    def save_last_as_best(self, net: Network) -> None:
        """Write a best network that was found after the last checkpoint, and keep the one that the checkpoint names."""
        if self._is_open and (best := self._validator.best) and best is not self._saved_best:
            if self._saved_best:
                self.run.set_best_aside()
            best.save(net, self.run.best)

    def move(self, folder: Path, net: Network, history: History) -> None:
        """Writes the whole run into another folder, which is the run's from then on."""
        self.run, self._saved_best = Run(folder), None
        self._is_open, self._logged, self._has_saved_first = False, 0, False
        self.save(net, history)
