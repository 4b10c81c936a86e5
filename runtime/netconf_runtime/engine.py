"""A network's numbers, and the passes over them: inference, scoring and one update."""

import math
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Protocol

from netconf.plan import Plan
from netconf.shapes import Recurrent
from netconf_runtime.backend import Array, Backend, Device
from netconf_runtime.batch import Batch
from netconf_runtime.divergence import diagnose
from netconf_runtime.executor import Executor, States
from netconf_runtime.layers.base import Run
from netconf_runtime.optimizer import Optimizer, Penalties, initial_state
from netconf_runtime.random import Generator
from netconf_runtime.replay import Arrays, Routine
from netconf_runtime.training_pass import TrainingPass

Observer = Callable[[Backend, Batch, States], Callable[[], None] | None]
"""Called before each update. What it returns is called after that update, if it succeeds."""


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
        self._writing = threading.RLock()  # held while the one gradient vector is in use
        self._learn = TrainingPass(self.executor)
        self._measuring = Routine()
        self._penalties = Penalties([param for param in plan.params if param.trained], self.values)

    @cached_property
    def updater_state(self) -> Array:
        return initial_state(self.plan, self.device.plain)

    @cached_property
    def _optimizer(self) -> Optimizer:
        return Optimizer(self.plan, self.values, self.gradient, self.updater_state)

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
        return self._score(batch, *backend.fetch(loss, self._penalties.measure(backend)))

    def differentiate(self, backend: Backend, batch: Batch) -> Array:
        with self._writing:
            self.executor.loss(batch.inputs, {}, self.run(backend, batch, training=True))
            return self.gradient.copy()

    def train(self, backend: Backend, batch: Batch) -> list[float]:
        """One update, or one for each window of truncated BPTT. Gives the scores before each."""
        scores = []
        states: States = {}
        batch = self.peers.whole(batch) if self.peers else batch
        with self._writing:
            for part in batch.windows(self.plan.tbptt) if self.plan.tbptt else [batch]:
                afterwards = [observe(backend, part, states) for observe in self.observers]
                random = self.random.copy()  # only an update that succeeds moves the network's own
                loss, following = self._learn(backend, part, states, random, self.iteration, self.epoch)
                loss = self.peers.add_up(part, loss) if self.peers else loss
                scores.append(self._update(backend, part, states, loss))
                self.iteration, self.random = self.iteration + 1, random
                for finish in filter(None, afterwards):
                    finish()
                states = following
        return scores

    def _measure(self, backend: Backend) -> Arrays:
        return self._penalties.measure(backend), self._optimizer.measure(backend)

    def _update(self, backend: Backend, batch: Batch, states: States, loss: Array) -> float:
        """Apply the gradient that the pass has left, unless something is not finite."""
        measures = self._measuring(backend, self._measure)
        loss, sizes, norms, *checked = backend.fetch(loss, *measures, *[check.holds for check in batch.checks])
        batch.verify(checked)
        score, squares = self._score(batch, loss, sizes), norms[:, 1].tolist()
        # A sum of squares can overflow though every value is finite, and clipping can still save that gradient.
        if not (math.isfinite(score) and (math.isfinite(sum(squares)) or backend.xp.isfinite(self.gradient).all())):
            raise diagnose(self.executor, batch, states, self.run(backend, batch, training=True))
        self._optimizer.update(backend, squares, batch.labelled or batch.examples, self.iteration, self.epoch)
        return score

    def _score(self, batch: Batch, loss: Array, sizes: Array) -> float:
        examples = (batch.labelled or batch.examples) if self.plan.mini_batch else 1
        penalties = self._penalties.total(sizes, self.iteration, self.epoch)
        return float(loss) / examples + (penalties / examples if self.plan.divide_last else penalties)
