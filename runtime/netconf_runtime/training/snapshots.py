"""Listeners that hold on to a network as it was: at its best on validation data, and before it diverged."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from netconf.formats import NATIVE
from netconf_runtime.archive import Archive, write_archive
from netconf_runtime.data import DataSet
from netconf_runtime.data.storage import Array
from netconf_runtime.layers.parameters import unfrozen
from netconf_runtime.network import Network
from netconf_runtime.training import History, Listener, StopTraining

RESCORE_EVERY = 10  # epochs, where the best network is chosen on the training data

Cost = Callable[[Network, DataSet, float], float]
"""Ranks networks in place of their score. It is given the network, the data and the score. Less is better."""


def unfrozen_params(net: Network) -> Array:
    """A copy of the weights that training may change. A frozen base is never copied."""
    return net.params[unfrozen(net.plan)].copy()


def set_unfrozen(net: Network, part: Array) -> None:
    params = net.params
    params[unfrozen(net.plan)] = part
    net.params = params  # on a GPU, they were a copy


def with_frozen(net: Network, part: Array) -> Array:
    """A whole vector of weights, from the network's frozen ones and these."""
    params, place = net.params, unfrozen(net.plan)
    return part if part.size == params.size else np.concatenate([params[: place.start], part, params[place.stop :]])


@dataclass(frozen=True)
class Snapshot:
    params: Array  # the unfrozen ones
    updater_state: Array
    iteration: int
    epoch: int

    @classmethod
    def of(cls, net: Network) -> Self:
        return cls(unfrozen_params(net), net.updater_state.copy(), net.iteration, net.epoch)

    def restore(self, net: Network) -> None:
        set_unfrozen(net, self.params)
        net.updater_state, net.iteration, net.epoch = self.updater_state, self.iteration, self.epoch

    def save(self, net: Network, path: Path) -> None:
        config = net.config.replace(iteration_count=self.iteration, epoch_count=self.epoch)
        metadata = replace(net.metadata, progress=None, random_state=None)
        params = with_frozen(net, self.params)
        write_archive(path, Archive(config, params, self.updater_state, net.normalizer, metadata), NATIVE)


@dataclass
class Average(Listener):
    """The mean of the weights after each epoch, in which epoch t counts about t^3 times.

    It takes out the noise of the last updates, as a falling learning rate does, but need not know when training ends.
    """

    params: Array | None = None  # the unfrozen ones

    def epoch_done(self, net: Network, history: History) -> None:
        mean = unfrozen_params(net)
        if self.params is not None:
            mean -= self.params
            mean *= 4 / (history.epoch + 3)
            mean += self.params
        self.params = mean

    @contextmanager
    def applied(self, net: Network) -> Iterator[None]:
        """The network has the mean as its weights meanwhile."""
        own = unfrozen_params(net)
        set_unfrozen(net, own if self.params is None else self.params)
        try:
            yield
        finally:
            set_unfrozen(net, own)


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
