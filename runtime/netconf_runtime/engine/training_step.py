"""One update from start to end: the forward and backward pass, the check that all is finite, and the optimizer."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from netconf_runtime.backend import Array, Backend
from netconf_runtime.engine.batch import Batch
from netconf_runtime.engine.executor import Executor, States
from netconf_runtime.engine.optimizer import Optimizer, Penalties
from netconf_runtime.engine.replay import Arrays, Replayer, Routine
from netconf_runtime.engine.stages import Signal
from netconf_runtime.layers.base import Run, Target
from netconf_runtime.layers.random import Generator


class TrainingStep:
    """Makes one update with each call, for one thread at a time.

    No part of it waits for the device. A value that is not finite halts it there: that update and all later ones
    change nothing, until the host has read of it and called `resume`.
    """

    def __init__(self, executor: Executor, optimizer: Optimizer, penalties: Penalties) -> None:
        self._executor, self._optimizer, self._penalties = executor, optimizer, penalties
        self._names = [step.name for step in executor.plan.steps]
        self._replay, self._updating = Replayer(executor, training=True), Routine()
        xp = executor.backend.xp
        self._loss, self._halted = xp.zeros((), np.float64), xp.zeros(1, np.float64)
        self._reports: list[Array] = []
        # Always the same object, since recorded calls read the clock and the generator from it.
        self._run = Run(executor.backend, 0, Generator(0, 0, 0), training=True, updating=True)
        self._labelled: list[str] = []
        self._divisor = 1

    @property
    def can_run_ahead(self) -> bool:
        """Whether steps after a halt do no harm. A layer that cannot be replayed may keep what it has seen."""
        return self._executor.backend.is_asynchronous and self._replay.is_allowed

    def __call__(
        self,
        backend: Backend,
        batch: Batch,
        states: States,
        random: Generator,
        clock: tuple[int, int],
        all_reduce: Callable[[Batch, Array], Array] | None = None,
    ) -> tuple[Array, States]:
        """Gives a report, which can be read after `backend.wait()`, and the states for the next window of BPTT.

        The report holds the loss, the penalties' norms and the gradient's. If all are finite, the update was made.
        `all_reduce` comes between the pass and the update, and joins the gradient with those of other processes.
        """
        run, self._labelled, self._divisor = self._run, [*batch.targets], batch.size
        run.examples, run.random, (run.iteration, run.epoch) = batch.examples, random, clock
        arguments = [*(array for pair in (*batch.inputs, *batch.targets.values()) for array in pair), *states.values()]
        checks = [check.holds for check in batch.checks]
        if self.can_run_ahead and not all_reduce:
            all_hold = (
                backend.xp.concatenate([each.ravel() for each in checks], dtype=backend.dtype) if checks else None
            )
            following = self._replay(backend, self._whole, [*arguments, all_hold])
        else:
            loss, *following = self._replay(backend, self._pass, arguments)
            self._loss[...] = all_reduce(batch, loss) if all_reduce else loss
            for holds in checks:
                self._loss[...] = _unless_failed(backend, self._loss, holds)
            self._updating(backend, lambda clone: self._update(clone, self._loss))
        return self._reports.pop(), dict(zip(self._names, following, strict=True)) if following else {}

    def resume(self) -> None:
        self._halted[...] = 0

    def _whole(self, backend: Backend, arguments: Arrays) -> Arrays:
        *arguments, holds = arguments
        loss, *following = self._pass(backend, arguments)
        self._update(backend, loss if holds is None else backend.derive(_unless_failed, backend, loss, holds))
        return following

    def _pass(self, backend: Backend, arguments: Arrays) -> Arrays:
        plan, run, arrays = self._executor.plan, self._run, iter(arguments)
        inputs = [Signal(next(arrays), next(arrays)) for _ in plan.inputs]
        run.backend, run.targets = backend, {name: Target(next(arrays), next(arrays)) for name in self._labelled}
        loss, following = self._executor.loss(inputs, dict(zip(self._names, arrays, strict=False)), run)
        run.inputs = run.targets = {}
        return [loss, *(following.values() if plan.tbptt else ())]

    def _update(self, backend: Backend, loss: Array) -> None:
        optimizer, run = self._optimizer, self._run
        sizes, norms = self._penalties.measure(backend), optimizer.measure(backend)
        settings = backend.numbers(lambda: optimizer.settings(self._divisor, run.iteration, run.epoch))
        settings = settings.reshape(-1, optimizer.setting_count)
        # Magnitudes, since a sum of squares can overflow though clipping can still save that gradient.
        figures = loss.reshape(1), sizes.reshape(-1), norms[:, 0]
        backend.screen(figures, self._halted, settings[:, 0], self._reports)
        optimizer.update(backend, settings, norms)


def _unless_failed(backend: Backend, loss: Array, holds: Array) -> Array:
    """A batch that fails a check gets a loss of NaN. The host looks for the cause afterwards."""
    return cast(Array, backend.xp.where(holds.all(), loss, math.nan))
