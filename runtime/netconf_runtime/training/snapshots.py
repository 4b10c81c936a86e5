"""Listeners that hold on to a network as it was: at its best on validation data, and before it diverged."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from netconf.formats import NATIVE
from netconf_runtime.archive import Archive, write_archive
from netconf_runtime.data import DataSet
from netconf_runtime.data.storage import Array
from netconf_runtime.network import Network
from netconf_runtime.training import History, Listener, StopTraining

Cost = Callable[[Network, DataSet, float], float]
"""Ranks networks in place of their score. It is given the network, the data and the score. Less is better."""


@dataclass(frozen=True)
class Snapshot:
    params: Array
    updater_state: Array
    iteration: int
    epoch: int

    @classmethod
    def of(cls, net: Network) -> Self:
        return cls(net.params.copy(), net.updater_state.copy(), net.iteration, net.epoch)

    def restore(self, net: Network) -> None:
        net.params, net.updater_state = self.params, self.updater_state
        net.iteration, net.epoch = self.iteration, self.epoch

    def save(self, net: Network, path: Path) -> None:
        config = net.config.replace(iteration_count=self.iteration, epoch_count=self.epoch)
        metadata = replace(net.metadata, progress=None, random_state=None)
        write_archive(path, Archive(config, self.params, self.updater_state, net.normalizer, metadata), NATIVE)


@dataclass
class Average(Listener):
    """The mean of the weights after each epoch, in which epoch t counts about t^3 times.

    It takes out the noise of the last updates, as a falling learning rate does, but need not know when training ends.
    """

    params: Array | None = None

    def epoch_done(self, net: Network, history: History) -> None:
        former = net.params if self.params is None else self.params
        self.params = former + (net.params - former) * (4 / (history.epoch + 3))

    @contextmanager
    def applied(self, net: Network) -> Iterator[None]:
        """The network has the mean as its weights meanwhile."""
        own = net.params.copy()
        net.params = own if self.params is None else self.params
        try:
            yield
        finally:
            net.params = own


@dataclass
class Validator(Listener):
    """Keeps the best network. It scores validation data after each epoch, or training data `every` so many."""

    data: DataSet | None
    score: Callable[[Network, DataSet], float]
    every: int | None = None
    cost: Cost | None = None
    average: Average | None = None  # which is judged and kept in place of the latest weights
    least_gain: Callable[[float], float] = lambda best: 0.0  # by which the best score must be beaten
    best: Snapshot | None = None
    best_score: float | None = None
    best_epoch: int = 0

    def epoch_done(self, net: Network, history: History) -> None:
        if self.data is not None and history.epoch % (self.every or 1) == 0:
            self._judge(net, self.data, history)

    def judge_last(self, net: Network, history: History) -> None:
        """Score the last epoch if it was skipped. Call it after the last checkpoint, so that resuming ignores it."""
        if self.data is not None and history.epoch % (self.every or 1):
            self._judge(net, self.data, history)

    def _judge(self, net: Network, data: DataSet, history: History) -> None:
        with self.average.applied(net) if self.average else nullcontext():
            score = self.score(net, data)
            if not self.every:
                history.epochs[-1].validation_score = score
            if self.cost:
                score = self.cost(net, data, score)
            if score < (math.inf if self.best_score is None else self.best_score - self.least_gain(self.best_score)):
                self.best, self.best_score, self.best_epoch = Snapshot.of(net), score, history.epoch


@dataclass
class EarlyStopping(Listener):
    validator: Validator
    patience: int | None

    def is_due(self, history: History) -> bool:
        return self.patience is not None and history.epoch - self.validator.best_epoch >= self.patience

    def training_began(self, net: Network, history: History) -> None:
        self._foretell(history)

    def _foretell(self, history: History) -> None:
        history.patient_until = None if self.patience is None else self.validator.best_epoch + self.patience

    def epoch_done(self, net: Network, history: History) -> None:
        self._foretell(history)
        if self.is_due(history):
            raise StopTraining


class LastGood(Listener):
    """A recent network that is known to give a finite score. The one that diverged has finite but useless weights."""

    may_lag = True
    COST = 0.01  # the share of the time that copying may take

    def __init__(self, net: Network) -> None:
        self.good = Snapshot.of(net)
        self._unproven: Snapshot | None = None
        self._due = 0.0

    def batch_done(self, net: Network, history: History) -> None:
        if self._unproven:
            self.good, self._unproven = self._unproven, None
        if (now := time.perf_counter()) >= self._due:
            self._unproven = Snapshot.of(net)
            self._due = now + (time.perf_counter() - now) / self.COST
