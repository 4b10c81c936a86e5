"""The forward and backward pass of an update, in the flat form that a replay needs."""

from netconf_runtime.backend import Array, Backend
from netconf_runtime.batch import Batch
from netconf_runtime.executor import Executor, Signal, States
from netconf_runtime.layers.base import Run, Target
from netconf_runtime.random import Generator
from netconf_runtime.replay import Arrays, Replayer


class TrainingPass:
    """For one thread at a time."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._names = [step.name for step in executor.plan.steps]
        self._labelled: list[str] = []
        self._replay = Replayer(executor, training=True)
        # Always the same object, since recorded calls read the clock and the generator from it.
        self._run = Run(executor.backend, 0, Generator(0, 0, 0), training=True, updating=True)

    def __call__(
        self, backend: Backend, batch: Batch, states: States, random: Generator, iteration: int, epoch: int
    ) -> tuple[Array, States]:
        """Writes the gradient, and gives the loss and the states for the next window of truncated BPTT."""
        run, self._labelled = self._run, [*batch.targets]
        run.examples, run.random, run.iteration, run.epoch = batch.examples, random, iteration, epoch
        arguments = [array for pair in (*batch.inputs, *batch.targets.values()) for array in pair]
        loss, *following = self._replay(backend, self._compute, [*arguments, *states.values()])
        return loss, dict(zip(self._names, following, strict=True)) if following else {}

    def _compute(self, backend: Backend, arguments: Arrays) -> Arrays:
        plan, run, arrays = self._executor.plan, self._run, iter(arguments)
        inputs = [Signal(next(arrays), next(arrays)) for _ in plan.inputs]
        run.backend, run.targets = backend, {name: Target(next(arrays), next(arrays)) for name in self._labelled}
        loss, following = self._executor.loss(inputs, dict(zip(self._names, arrays, strict=False)), run)
        run.inputs = run.targets = {}
        return [loss, *(following.values() if plan.tbptt else ())]
