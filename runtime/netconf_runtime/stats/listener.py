"""The listener that records a run."""

import platform
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psutil

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.files import StrPath
from netconf_runtime.backend import Backend
from netconf_runtime.data import DataSet
from netconf_runtime.engine.batch import Batch
from netconf_runtime.engine.executor import States
from netconf_runtime.network import Network
from netconf_runtime.stats import summaries
from netconf_runtime.stats.advice import advise
from netconf_runtime.stats.description import RunDescription
from netconf_runtime.stats.progress import Countdown, RefitListener, epochs_done
from netconf_runtime.stats.record import Record, Status, read
from netconf_runtime.stats.sampling import LayerSampler, Sample
from netconf_runtime.stats.storage import FILE_NAME, StatsDatabase, add_scores, get_fact, put_fact, rewind
from netconf_runtime.training import History, Listener

WRITE_SECONDS = 1.0
IMPORTANCE_SHARE = 0.1  # of the training time, which measuring the columns' importance may take


class StatsListener(Listener):
    """Records every score of one network, and samples of its layers, in `folder` or else in memory.

    `every` fixes the iterations between samples. `resume` goes on with the folder's records, from the network's
    iteration. `keeps_best` says that the model of the best epoch is kept, so that overfitting after it is harmless;
    a `Training` says so by itself. In a notebook it shows itself, and follows the training.
    """

    may_lag = True

    def __init__(
        self, folder: StrPath | None = None, *, every: int | None = None, resume: bool = False, keeps_best: bool = False
    ) -> None:
        self.storage = StatsDatabase(None if folder is None else Path(folder, FILE_NAME))
        self.on_write: list[Callable[[], None]] = []
        self._every, self._resume, self._keeps_best = every, resume, keeps_best
        self._net: Network | None = None
        self._failure: Diagnostic | None = None
        self._scores: list[float] = []
        self._samples: list[Sample] = []
        self._epochs: list[tuple[int, int, float, float | None]] = []
        self._examples = 0
        self._written = self._paced = 0.0
        self._due = 0.0  # the first update is written alone, since its time is mostly the compiler's
        self._process = psutil.Process()

    def read(self) -> Record | None:
        """The statistics recorded so far, or None until training has begun."""
        return read(self.storage) if self._net else None

    def advice(self) -> list[Diagnostic]:
        if self._failure:
            return [replace(self._failure, severity="warning")]
        record = self.read()
        return advise(record) if record else []

    def evaluate(self, net: Network, data: DataSet, *, refitted_on: int = 0, spare_seconds: float = 1.0) -> None:
        """Records how the network does on labelled data, for the page of evaluation.

        `refitted_on` is that of the `Training` whose `tested` network this is. The columns' importance may take a
        tenth of the training time, or `spare_seconds` if that is more.
        """
        origin = {"epoch": net.epoch - self._first_epoch, "refitted_on": refitted_on} if self._net else {}
        seconds = max(IMPORTANCE_SHARE * self._status.seconds if self._net else 0, spare_seconds)
        found = [each | origin for each in summaries.evaluations(net, data, seconds)]
        with self._tolerating_failure(), self.storage.transaction() as db:
            put_fact(db, "evaluations", found)
        self._announce()

    def record_failure(self, failure: BaseException) -> None:
        """Marks the run as stopped by this. It replaces what the training loop told, which a caller may know better."""
        if self._net:
            self._status.stop(failure)
            self._write_status()

    def keep_in(self, folder: StrPath) -> None:
        """Copies the records into a run's folder that has none, from which a resumed run goes on with them."""
        if self._net and not (path := Path(folder, FILE_NAME)).exists():
            with self._tolerating_failure():
                self.storage.copy_to(path)

    def close(self) -> None:
        """Optional: all is stored whenever training ends. This folds SQLite's log into the one file."""
        self.storage.close()

    def _ipython_display_(self) -> None:
        from netconf_runtime.stats.dashboard import Dashboard
        from netconf_runtime.stats.dashboard.notebook import NotebookView

        self.on_write.append(NotebookView(Dashboard([self])).note_change)

    def training_began(self, net: Network, history: History) -> None:
        if self._net not in (None, net):
            raise self.storage.refusal("this listener records another network", "give each its own StatsListener")
        if self._net is None or net.iteration != self._status.iteration:
            self._begin(net)
        status, self._history = self._status, history
        status.state, status.cause, status.failure = "training", "", None
        status.settings, status.process = history.settings, (platform.node(), self._process.pid)
        status.keeps_best = self._keeps_best or history.settings.get("keep") == "best"
        self._earlier_epochs = self._epoch - history.epoch
        is_planned = history.planned_epochs and not history.settings.get("open_ended")
        status.planned_epochs = self._earlier_epochs + history.planned_epochs if is_planned else None
        status.refit, self._countdown = None, Countdown()
        self._sampler.attach()
        net.engine.observers.append(self._count_examples)
        self._written = time.perf_counter()

    def _begin(self, net: Network) -> None:
        now = time.time()
        with self.storage.transaction() as db:
            stored = get_fact(db, "description")
            if stored and not (self._resume or self._net):
                remedy = "name a new folder, or pass `resume=True` with the network's checkpoint"
                raise self.storage.refusal("the folder holds the statistics of a run already", remedy)
            description = RunDescription.model_validate_json(stored) if stored else None
            # A run without a checkpoint begins again, perhaps with another network.
            if description is None or net.iteration <= description.first_iteration:
                description = RunDescription.of(net)
                put_fact(db, "description", description)
            self._first_epoch = description.first_epoch
            self._epoch = net.epoch - self._first_epoch
            rewind(db, net.iteration, self._epoch)
            self._status = Status(began=now, updated=now, iteration=net.iteration, epoch=self._epoch)
            if former := get_fact(db, "status"):
                before = Status.model_validate_json(former)
                self._status.began, self._status.batch_size = before.began, before.batch_size
            if pace := db.execute("SELECT seconds, examples FROM pace ORDER BY number DESC LIMIT 1").fetchone():
                self._status.seconds, self._status.examples = pace
            put_fact(db, "status", self._status)
        labelled = {layer.name for layer in description.layers if layer.wants_label_scaling}
        self._net, self._sampler = net, LayerSampler(net, self._samples.append, self._every, labelled)
        self._sampler.rewind(description.first_iteration)

    def _count_examples(self, backend: Backend, batch: Batch, states: States) -> None:
        if not states:  # later windows of truncated BPTT have some
            self._examples += batch.size
            if batch.size > (self._status.batch_size or 0):
                self._status.batch_size = batch.size

    def iteration_done(self, net: Network, iteration: int, score: float) -> None:
        self._scores.append(score)
        if time.perf_counter() >= self._due:
            self._write()

    def epoch_done(self, net: Network, history: History) -> None:
        if (number := net.epoch - self._first_epoch) > self._epoch:  # a single step counts as no epoch
            self._epoch, last = number, history.epochs[-1]
            self._epochs.append((number, net.iteration, last.score, last.validation_score))

    def training_ended(self, net: Network, failure: BaseException | None) -> None:
        self._sampler.detach()
        net.engine.observers.remove(self._count_examples)
        self._status.state = "finished"
        if failure:
            self._status.stop(failure)
        self._write()

    def for_refit(self) -> Sequence[Listener]:
        return [RefitListener(self._status, self._write_status, WRITE_SECONDS)]

    def _measure_progress(self, now: float) -> None:
        status, history = self._status, self._history
        if history.score_count or history.epochs:
            status.score = history.score_sum / history.score_count if history.score_count else history.epochs[-1].score
        done, until = self._earlier_epochs + epochs_done(history), history.patient_until
        status.patient_until = until and self._earlier_epochs + until
        status.progress = min(done / status.planned_epochs, 1) if status.planned_epochs else None
        end = status.planned_epochs or (until and self._earlier_epochs + min(until, history.planned_epochs))
        status.seconds_left = self._countdown.seconds_left(now, done, end) if end else None

    def _write_status(self) -> None:
        with self._tolerating_failure(), self.storage.transaction() as db:
            put_fact(db, "status", self._status)
        self._announce()

    def _write(self) -> None:
        status, now = self._status, time.perf_counter()
        first, status.iteration = status.iteration, status.iteration + len(self._scores)
        status.seconds += now - self._written
        status.examples += self._examples
        status.updated, status.epoch = time.time(), self._epoch
        self._measure_progress(now)
        with self._tolerating_failure(), self.storage.transaction() as db:
            add_scores(db, first, self._scores)
            self._write_samples(db)
            db.executemany("REPLACE INTO epochs VALUES (?, ?, ?, ?)", self._epochs)
            # A loop of single steps comes here after each.
            if len(self._scores) > 1 or (self._scores and now - self._paced >= WRITE_SECONDS):
                pace = status.iteration, status.seconds, status.examples, self._process.memory_info().rss
                db.execute("INSERT INTO pace VALUES (NULL, ?, ?, ?, ?)", pace)
                self._paced = now
            put_fact(db, "status", status)
        for pending in (self._scores, self._samples, self._epochs):
            pending.clear()
        self._examples, self._written, self._due = 0, now, now + WRITE_SECONDS
        self._announce()

    def _write_samples(self, db: sqlite3.Connection) -> None:
        rows = [(sample.iteration, sample.arrays.tobytes(), sample.signals.tobytes()) for sample in self._samples]
        db.executemany("INSERT INTO samples VALUES (NULL, ?, ?, ?)", rows)
        if self._samples:
            drawn = self._sampler.by_parameter(self._samples[-1].drawn)
            put_fact(db, "histograms", [list(map(summaries.histogram, pair)) for pair in drawn])

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        """Let training go on if the records cannot be written, as on a full disk. `advice` then tells of it."""
        try:
            yield
        except NetconfError as problem:
            self._failure = problem.diagnostics[0]

    def _announce(self) -> None:
        for tell in self.on_write:
            tell()
