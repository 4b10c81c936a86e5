"""A network's numbers, and the passes over them: inference, scoring and one update."""

import itertools
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Protocol

from netconf.plan import Plan
from netconf.shapes import Recurrent
from netconf_runtime.backend import Array, Backend, Device
from netconf_runtime.engine.batch import Batch
from netconf_runtime.engine.divergence import diagnose
from netconf_runtime.engine.executor import Executor, States
from netconf_runtime.engine.interrupts import uninterrupted
from netconf_runtime.engine.optimizer import Optimizer, Penalties, initial_state
from netconf_runtime.engine.training_step import TrainingStep
from netconf_runtime.layers.base import Run
from netconf_runtime.layers.random import Generator

Scores = list[float]
"""Those of one batch: the score before each of its updates."""
Observer = Callable[[Backend, Batch, States], Callable[[], None] | None]
"""Called before each update. What it returns is called after that update, if it succeeds."""

_SECONDS_AHEAD, _MOST_AHEAD = 0.1, 256  # how far the host runs ahead of a GPU: listeners and Ctrl-C wait so long


class _Update(NamedTuple):
    """One that has been queued, with all that is needed to take it back."""

    batch: Batch
    states: States
    random: Generator
    iteration: int
    report: Array
    scores: Scores


class Peers(Protocol):
    """Other processes, which train the same network on the other shares of each batch."""

    def whole(self, share: Batch) -> Batch:
        """The share, counted as the whole batch."""

    def add_up(self, share: Batch, loss: Array) -> Array:
        """Makes the gradient that of the whole batch, and gives its loss."""


class Engine:
    """Works on the device and in the inner layout. `Network` is its public face."""

    def __init__(self, plan: Plan, device: Device, iteration: int, epoch: int, values: Array | None = None) -> None:
        """Given `values`, it works on another engine's parameters."""
        self.plan = plan
        self.device = device
        self.iteration = iteration
        self.epoch = epoch
        self.random = Generator.seeded(plan.seed)
        self.values = device.plain.empty((plan.size,)) if values is None else values[: plan.size]
        self.gradient: Array = device.plain.xp.zeros_like(self.values)
        self.executor = Executor(plan, device.plain, self.values, self.gradient)
        self.observers: list[Observer] = []
        self.peers: Peers | None = None
        self._locks: dict[int, threading.RLock] = {}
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
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def set_epoch(self, count: int) -> None:
        for stage in self.executor.stages if count > self.epoch else ():
            stage.node.end_epoch(stage.params)
        self.epoch = count

    def for_inference(self, batch: Batch) -> Backend:
        """The back end that the work so far, and this batch's, are worth."""
        places = max(values.size // values.shape[-1] for values, _ in batch.inputs)
        work = places * self.plan.size - (places - batch.examples) * self._size_per_example
        steps = max(len(x) if x.ndim == 3 else 1 for x, _ in batch.inputs)
        return self.device.for_inference(work, steps * len(self.plan.steps))

    @cached_property
    def _size_per_example(self) -> int:
        """The parameters that an image meets once, and not at each of its places."""
        if any(isinstance(source.type, Recurrent) for source in self.plan.inputs):
            return 0
        return sum(step.size for step in self.plan.steps if not step.output_type.extent)

    def run(self, backend: Backend, batch: Batch, training: bool = False) -> Run:
        """For a pass that changes nothing, the generator included."""
        random = self.random.copy()
        return Run(backend, batch.examples, random, training, False, self.iteration, self.epoch, batch.targets)

    def score(self, backend: Backend, batch: Batch) -> float:
        loss, _ = self.executor.loss(batch.inputs, {}, self.run(backend, batch))
        return self._score(batch, self.iteration, *backend.fetch(loss, self._penalties.measure(backend)))

    def differentiate(self, backend: Backend, batch: Batch) -> Array:
        with self._writing:
            self.executor.loss(batch.inputs, {}, self.run(backend, batch, training=True))
            return self.gradient.copy()

    def train(self, backend: Backend, batch: Batch) -> Scores:
        """One update, or one for each window of truncated BPTT."""
        done: list[Scores] = []
        uninterrupted(self._train, backend, [batch], done)
        return done[0]

    def train_ahead(self, backend: Backend, batches: Iterable[Batch]) -> Iterator[list[Scores]]:
        """Queues as many batches as take a moment, and then reads and gives their scores together.

        Whenever it gives any, nothing is queued. The batches before one that fails are given before it raises.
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
        with self._writing:
            try:
                try:
                    for batch in batches:
                        scores = self._queue(backend, self.peers.whole(batch) if self.peers else batch, queued)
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
        for part in batch.windows(self.plan.tbptt) if self.plan.tbptt else [batch]:
            afterwards = [finish for observe in self.observers if (finish := observe(backend, part, states))]
            random, add_up = self.random.copy(), self.peers.add_up if self.peers else None
            report, following = self._step(backend, part, states, random, (self.iteration, self.epoch), add_up)
            queued.append(_Update(part, states, self.random, self.iteration, report, scores))
            self.iteration, self.random, states = self.iteration + 1, random, following
            if afterwards or add_up or not self._step.can_run_ahead:
                self._settle(backend, queued)
            for finish in afterwards:
                finish()
        return scores

    def _settle(self, backend: Backend, queued: deque[_Update]) -> None:
        """Reads the reports of the queued updates. At the first that failed, it turns the clock back and raises."""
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
        examples = (batch.labelled or batch.examples) if self.plan.mini_batch else 1
        penalties = self._penalties.total(sizes, iteration, self.epoch)
        return float(loss) / examples + (penalties / examples if self.plan.divide_last else penalties)
