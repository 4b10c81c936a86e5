"""A run as it is read back, thinned so that a long one costs no more than a short one."""

import json
import math
import platform
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import psutil
from pydantic import BaseModel

from netconf.diagnostics import Location, NetconfError, error
from netconf.files import StrPath
from netconf_runtime.backend import Array
from netconf_runtime.stats.description import LayerFacts, RunDescription
from netconf_runtime.stats.sampling import ARRAY_FIGURES, SIGNAL_FIGURES
from netconf_runtime.stats.storage import FILE_NAME, SCORE, StatsDatabase, get_fact

MOST_POINTS = 1200
MOST_SAMPLES = 400
_OPENING = 10
_QUIET_SECONDS = 3  # a run that wrote more lately is alive, even if its process is hidden in a container


class Status(BaseModel):
    """Where a run stands. A killed one says "training" for ever, but its `updated` grows old."""

    state: Literal["training", "finished", "stopped"] = "training"
    cause: str = ""  # of stopping
    failure: dict[str, Any] | None = None  # the whole diagnostic, if the cause has one
    began: float
    updated: float
    iteration: int
    epoch: int = 0
    seconds: float = 0  # spent in training
    examples: int = 0
    keeps_best: bool = False
    # Early runs did not record the rest.
    batch_size: int | None = None  # the largest so far
    score: float | None = None  # the mean of the present epoch, as `fit` prints it
    planned_epochs: int | None = None  # None too if training goes on for as long as it gains
    patient_until: int | None = None  # the epoch after which it ends, unless it gains
    refit: tuple[int, int] | None = None  # the epochs done and planned of a second run, on all examples
    progress: float | None = None  # the share of the planned epochs that is done
    seconds_left: float | None = None  # until the planned epochs are done, or else until `patient_until`
    settings: dict[str, Any] = {}
    process: tuple[str, int] | None = None  # the host's name and the ID

    def stop(self, failure: BaseException) -> None:
        self.state, self.cause, self.failure = "stopped", f"training stopped with {type(failure).__name__}", None
        if isinstance(failure, NetconfError):
            self.cause, self.failure = failure.diagnostics[0].message, failure.diagnostics[0].to_data()

    @property
    def was_killed(self) -> bool:
        """Whether it says "training" though its process is gone. Only its own machine can tell."""
        if self.state != "training" or not self.process or time.time() - self.updated < _QUIET_SECONDS:
            return False
        return self.process[0] == platform.node() and not psutil.pid_exists(self.process[1])


class Scores(NamedTuple):
    """Each point stands for the iterations from its own to the next."""

    iteration: Array
    mean: Array
    median: Array  # in a very long run, of the means of the stored rows
    low: Array
    high: Array


@dataclass(frozen=True)
class Record:
    description: RunDescription
    status: Status
    scores: Scores
    opening: Array  # the first few scores, singly
    sampled: Array  # the iteration of each sample
    arrays: Array  # ARRAY_FIGURES by sample and parameter
    signals: Array  # SIGNAL_FIGURES by sample and layer
    epochs: Array  # rows of number, iteration, score and validation score; the best and the last are among them
    pace: Array  # rows of iteration, seconds, examples and bytes of memory
    histograms: list[Any]
    evaluations: list[Any]

    def ratio(self, layer: LayerFacts) -> Array:
        """By sample: the mean magnitude of the update to the layer's weights, over that of the weights."""
        with np.errstate(all="ignore"):
            return self._mean(layer, "change") / self._mean(layer, "magnitude")

    def spread(self, layer: LayerFacts, figure: Literal["gradient", "update"]) -> Array:
        """By sample: the root mean square over the layer's weights."""
        return np.sqrt(self._mean(layer, figure, power=2))

    def _mean(self, layer: LayerFacts, figure: str, power: int = 1) -> Array:
        values = self.arrays[figure][:, [array.column for array in layer.weights]].astype(np.float64)
        sizes = [array.size for array in layer.weights]
        return np.asarray((values**power * sizes).sum(axis=1) / sum(sizes))


def locate(run: StrPath) -> Path:
    """The statistics of a run, given by its folder or by that file itself."""
    path = Path(run) if Path(run).is_file() else Path(run, FILE_NAME)
    if not path.is_file():
        problem = f"the folder has no {FILE_NAME}" if Path(run).is_dir() else "there is no such folder"
        remedy = "give the folder of a run, as in `netconf fit --run FOLDER`"
        raise error("N720", problem, help=remedy, location=Location(str(run)))
    return path


def read_run(run: StrPath) -> Record | None:
    """The records in a run's folder, or None until its training has begun."""
    with closing(StatsDatabase(locate(run), read_only=True)) as storage:
        return read(storage)


def read(storage: StatsDatabase) -> Record | None:
    with storage.transaction() as db:
        try:
            return _record(db)
        except NetconfError:
            raise
        except (ValueError, TypeError) as problem:
            raise storage.damaged(problem) from None


def _record(db: sqlite3.Connection) -> Record | None:
    if not db.execute("SELECT 1 FROM sqlite_master").fetchone() or not (stored := get_fact(db, "description")):
        return None
    description = RunDescription.model_validate_json(stored)
    samples = _thinned(db, "samples", "iteration, arrays, signals", MOST_SAMPLES)
    array_count = sum(len(layer.arrays) for layer in description.layers)
    best = "SELECT number FROM (SELECT number, min(validation) FROM epochs)"
    epochs = _thinned(db, "epochs", "number, iteration, score, validation", MOST_POINTS, also=best)
    pace = _thinned(db, "pace", "iteration, seconds, examples, memory", MOST_SAMPLES)
    first_row = db.execute("SELECT scores FROM scores ORDER BY iteration LIMIT 1").fetchone()
    return Record(
        description=description,
        status=Status.model_validate_json(get_fact(db, "status") or ""),
        scores=_scores(db),
        opening=np.frombuffer(first_row[0] if first_row else b"", SCORE)[:_OPENING],
        sampled=np.array([row[0] for row in samples], np.int64),
        arrays=_stacked([row[1] for row in samples], ARRAY_FIGURES, array_count),
        signals=_stacked([row[2] for row in samples], SIGNAL_FIGURES, len(description.layers)),
        epochs=np.array(epochs, np.float64).reshape(-1, 4),
        pace=np.array(pace, np.float64).reshape(-1, 4),
        histograms=json.loads(get_fact(db, "histograms") or "[]"),
        evaluations=json.loads(get_fact(db, "evaluations") or "[]"),
    )


def _thinned(db: sqlite3.Connection, table: str, columns: str, most: int, also: str = "0") -> list[Any]:
    """Evenly spaced rows, with the first, the last, and the one that the query `also` numbers."""
    first, last = (db.execute(f"SELECT {end}(number) FROM {table}").fetchone()[0] or 0 for end in ("min", "max"))
    numbers = [*range(first, last, math.ceil((last - first + 1) / most)), last]
    wanted = f"number IN ({','.join(map(str, numbers))}, ({also}))"
    return db.execute(f"SELECT {columns} FROM {table} WHERE {wanted} ORDER BY number").fetchall()


def _stacked(blobs: list[bytes], figures: np.dtype[np.void], width: int) -> Array:
    return np.frombuffer(b"".join(blobs), figures).reshape(len(blobs), width)


def _scores(db: sqlite3.Connection) -> Scores:
    rows = db.execute("SELECT iteration, count, mean, low, high FROM scores ORDER BY iteration").fetchall()
    if not rows:
        return Scores(*np.empty((5, 0)))
    if len(rows) > MOST_POINTS / 2:
        iteration, count, mean, low, high = np.array(rows, np.float64).T
    else:
        blobs = db.execute("SELECT scores FROM scores ORDER BY iteration")
        mean = low = high = np.frombuffer(b"".join(blob for (blob,) in blobs), SCORE).astype(np.float64)
        iteration = np.concatenate([np.arange(first, first + count) for first, count, *_ in rows])
        count = np.ones(len(mean))
    span = math.ceil(len(mean) / MOST_POINTS)
    starts = np.arange(0, len(mean), span)
    ordered = np.sort(np.r_[mean, np.full(-len(mean) % span, np.nan)].reshape(-1, span))  # the filling goes last
    medians = ordered[np.arange(len(starts)), (np.minimum(len(mean) - starts, span) - 1) // 2]
    means = np.add.reduceat(mean * count, starts) / np.add.reduceat(count, starts)
    extremes = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
    return Scores(iteration[starts], means, medians, *extremes)
