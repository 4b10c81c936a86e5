"""A network's numbers, and the passes over them: inference, scoring and one update."""

import itertools
import math
import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from netconf.plan import Plan
from netconf.shapes import Recurrent
from netconf_runtime.backend import Array, Backend, Device, Weights
from netconf_runtime.engine.batch import Batch, Intake
from netconf_runtime.engine.divergence import diagnose
from netconf_runtime.engine.executor import Executor, States
from netconf_runtime.engine.interrupts import uninterrupted
from netconf_runtime.engine.optimizer import Optimizer, Penalties, initial_state
from netconf_runtime.engine.training_step import TrainingStep
from netconf_runtime.layers.base import Run
from netconf_runtime.layers.random import Generator

Scores = list[float]
"""The score before each update of one batch."""
Observer = Callable[[Backend, Batch, States], Callable[[], None] | None]
"""Called before each update. What it returns is called after that update, if it succeeds."""

_SECONDS_AHEAD, _MOST_AHEAD = 0.1, 256  # how far the host runs ahead of a GPU: listeners and Ctrl-C wait so long


class _Update(NamedTuple):
    """A queued update, with all that is needed to take it back."""

    batch: Batch
    states: States
    random: Generator
    iteration: int
    report: Array
    scores: Scores


class Peers(Protocol):
    """Other processes, which train the same network on the other shares of each batch."""

    def as_whole(self, share: Batch) -> Batch:
        """Give this rank's share the size of the whole batch, by which the loss and the gradient are divided."""

    def all_reduce(self, share: Batch, loss: Array) -> Array:
        """Sum the gradient over all ranks in place, and give the sum of their losses."""


class Engine:
    """Holds a network's vectors, counts and generator, and runs passes over them on the device, in the inner layout.

    `Network` is its face for users. Statistics watch it through `observers`, and MPI joins it through `peers`.
    """

    def __init__(self, plan: Plan, device: Device, intake: Intake, weights: Weights | None = None) -> None:
        """Given `weights`, it works on another engine's parameters."""
        self.plan, self.device, self.intake = plan, device, intake
        self.iteration = self.epoch = 0
        self.random = Generator.seeded(plan.seed)
        self.weights = weights or Weights(device.plain.empty((plan.size,)))
        self.values = self.weights.values[: plan.size]
        self.gradient: Array = device.plain.xp.zeros(plan.size, self.values.dtype)
        self.executor = Executor(plan, device.plain, self.values, self.gradient)
        self.observers: list[Observer] = []
        self.peers: Peers | None = None
        self._locks = defaultdict[int, threading.RLock](threading.RLock)
        self._penalties = Penalties([param for param in plan.params if param.trained], self.values)

    @cached_property
    def updater_state(self) -> Array:
        return initial_state(self.plan, self.device.plain)

    @cached_property
    def _step(self) -> TrainingStep:
        optimizer = Optimizer(self.plan, self.device.plain, self.values, self.gradient, self.updater_state)
        return TrainingStep(self.executor, optimizer, self._penalties)

    @property
    def _writing(self) -> threading.RLock:
        """Held while the one gradient vector is in use. A forked child has its own, as the holder is not with it."""
        return self._locks[os.getpid()]

    def set_epoch(self, count: int) -> None:
        if count > self.epoch:
            for stage in self.executor.stages:
                stage.node.end_epoch(stage.params)
            self.weights.mark_changed()
        self.epoch = count

    def prepare(self, x: Any, feature_mask: Any, y: Any = None, label_mask: Any = None) -> tuple[Backend, Batch]:
        """Check a caller's arrays for a pass that makes no update, and choose the back end for it."""
        batch = self.intake(self.device.current, x, feature_mask, y, label_mask)
        return self.backend_for(batch), batch

    def backend_for(self, batch: Batch) -> Backend:
        """Estimate the cost of a pass over this batch, from which the device chooses NumPy or compiled kernels."""
        places = max(values.size // values.shape[-1] for values, _ in batch.inputs)
        work = places * self.plan.size - (places - batch.examples) * self._size_per_example
        steps = max(len(x) if x.ndim == 3 else 1 for x, _ in batch.inputs)
        return self.device.for_inference(work, steps * len(self.plan.steps))

    @cached_property
    def _size_per_example(self) -> int:
        """The number of parameters that are used once for each image, and not once for each pixel."""
        if any(isinstance(source.type, Recurrent) for source in self.plan.inputs):
            return 0
        return sum(step.size for step in self.plan.steps if not step.output_type.extent)

    def run(self, backend: Backend, batch: Batch, training: bool = False) -> Run:
        """The context of a pass that changes nothing, not even the generator."""
        random = self.random.copy()
        return Run(backend, batch.examples, random, training, False, self.iteration, self.epoch, batch.targets)

    def loss(self, backend: Backend, batch: Batch, training: bool = False) -> Array:
        """The loss summed over the batch, without penalties. With `training`, this also writes `gradient`."""
        return self.executor.loss(batch.inputs, {}, self.run(backend, batch, training))[0]

    def score(self, backend: Backend, batch: Batch) -> float:
        loss, norms = backend.fetch(self.loss(backend, batch), self._penalties.measure(backend))
        backend.release(x for x, _ in batch.inputs)
        return self._score(batch, self.iteration, loss, norms)

    def differentiate(self, backend: Backend, batch: Batch) -> Array:
        with self._writing:
            self.loss(backend, batch, training=True)
            backend.release(x for x, _ in batch.inputs)
            return self.gradient.copy()

    def train(self, backend: Backend, batch: Batch) -> Scores:
        """One update, or one for each window of truncated BPTT."""
        done: list[Scores] = []
        uninterrupted(self._train, backend, [batch], done)
        return done[0]

    def train_ahead(self, backend: Backend, batches: Iterable[Batch]) -> Iterator[list[Scores]]:
        """Queues about a tenth of a second of batches at a time, and yields their scores together.

        Nothing is queued while it yields. If a batch fails, the scores before it are yielded before it raises.
        """
        remaining, count = iter(batches), 1
        while count:
            done: list[Scores] = []
            start = time.perf_counter()
            try:
                uninterrupted(self._train, backend, itertools.islice(remaining, count), done)
            finally:
                count = min(math.ceil(len(done) * _SECONDS_AHEAD / (time.perf_counter() - start)), _MOST_AHEAD)
                if done:
                    yield done

    def _train(self, backend: Backend, batches: Iterable[Batch], done: list[Scores]) -> None:
        """Adds to `done` the scores of each batch whose updates all succeed."""
        queued: deque[_Update] = deque()
        ends: list[tuple[int, Scores]] = []
        with self._writing, np.errstate(all="ignore"):  # overflow is reported as divergence
            try:
                try:
                    for batch in batches:
                        scores = self._queue(backend, self.peers.as_whole(batch) if self.peers else batch, queued)
                        ends.append((self.iteration, scores))
                finally:
                    self._settle(backend, queued)
            except BaseException:
                self._step.resume()
                raise
            finally:
                done += [scores for end, scores in ends if end <= self.iteration]

    def _queue(self, backend: Backend, batch: Batch, queued: deque[_Update]) -> Scores:
        """The scores are filled in as the updates are settled."""
        scores: Scores = []
        states: States = {}
        for part in batch.windows(self.plan.tbptt):
            afterwards = [finish for observe in self.observers if (finish := observe(backend, part, states))]
            random, all_reduce = self.random.copy(), self.peers.all_reduce if self.peers else None
            report, following = self._step(backend, part, states, random, (self.iteration, self.epoch), all_reduce)
            self.weights.mark_changed()
            queued.append(_Update(part, states, self.random, self.iteration, report, scores))
            self.iteration, self.random, states = self.iteration + 1, random, following
            if afterwards or all_reduce or not self._step.can_run_ahead:
                self._settle(backend, queued)
            for finish in afterwards:
                finish()
        return scores

    def _settle(self, backend: Backend, queued: deque[_Update]) -> None:
        """Reads the reports of the queued updates. At the first that failed, it restores the counts and raises."""
        if queued:
            backend.wait()
        while queued:
            batch, states, random, iteration, report, scores = queued.popleft()
            if all(map(math.isfinite, report.tolist())):
                scores.append(self._score(batch, iteration, report[0], report[1 : 1 + 2 * len(self._penalties)]))
                continue
            self.iteration, self.random, is_overwritten = iteration, random, bool(queued)
            queued.clear()
            batch.verify()
            if is_overwritten:  # the gradient, by later passes
                self.executor.loss(batch.inputs, states, self.run(backend, batch, training=True))
            raise diagnose(self.executor, batch, states, self.run(backend, batch, training=True))

    def _score(self, batch: Batch, iteration: int, loss: Array, sizes: Array) -> float:
        examples = batch.size if self.plan.mini_batch else 1
        penalties = self._penalties.total(sizes, iteration, self.epoch)
        return float(loss) / examples + (penalties / examples if self.plan.divide_last else penalties)
