"""Repeating a pass without the Python that led to it.

On a small network, the layers' Python costs more than their arithmetic. So the back end's calls in one pass are kept,
buffers and all, and for the next batch of that shape they are simply made again.
"""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from netconf_runtime.backend import Array, Backend
from netconf_runtime.executor import Executor, Signal, States
from netconf_runtime.layers.base import Run, Target

Arrays = Sequence[Any]
"""Arrays, with None for an absent mask or state."""
Computation = Callable[[Backend, Arrays], Arrays]

# Past these sizes Python's share of the time is small, and buffers should not be held.
_MOST_PARAMETERS = 2_000_000
_MOST_ACTIVATIONS = 250_000
_MOST_RECORDINGS = 8


def _copies(arrays: Arrays) -> Arrays:
    return [None if array is None else array.copy() for array in arrays]


class _Recording:
    def __init__(self, backend: Backend, computation: Computation, arguments: Arrays) -> None:
        self._arguments = _copies(arguments)
        self.results, self._calls = backend.record(lambda recorder: computation(recorder, self._arguments))

    def repeat(self, arguments: Arrays) -> None:
        for own, given in zip(self._arguments, arguments, strict=True):
            if own is not None:
                own[...] = given
        for function, operands in self._calls:
            function(*operands)


class Replayer:
    """An executor's passes, replayed where its layers allow that and it pays."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        plan = executor.plan
        self._names = [step.name for step in plan.steps]
        self._width = sum(step.output_type.features or 1 for step in plan.steps)
        self._allowed = {
            training: plan.size <= _MOST_PARAMETERS
            and all(stage.node.can_replay(training) for stage in executor.stages)
            for training in (False, True)
        }
        self._recordings: dict[Hashable, _Recording] = {}
        self._last_miss: Hashable = None
        self._lock = threading.Lock()

    def outputs(self, inputs: Sequence[Signal], states: States, run: Run) -> tuple[list[Array], States]:
        return self._pass(self._executor.outputs, inputs, states, run)

    def loss(self, inputs: Sequence[Signal], states: States, run: Run) -> tuple[Array, States]:
        def in_a_list(inputs: Sequence[Signal], states: States, run: Run) -> tuple[list[Array], States]:
            loss, following = self._executor.loss(inputs, states, run)
            return [loss], following

        (loss,), following = self._pass(in_a_list, inputs, states, run)
        return loss, following

    def _pass(
        self,
        execute: Callable[[Sequence[Signal], States, Run], tuple[list[Array], States]],
        inputs: Sequence[Signal],
        states: States,
        run: Run,
    ) -> tuple[list[Array], States]:
        x = inputs[0].values
        pays = self._allowed[run.training] and x.size // x.shape[-1] * self._width <= _MOST_ACTIVATIONS
        if not (pays and self._lock.acquire(blocking=False)):  # another thread may be using the buffers
            return execute(inputs, states, run)
        names, count = self._names, len(self._names)

        def computation(backend: Backend, arrays: Arrays) -> Arrays:
            pairs = zip(arrays[count::2], arrays[count + 1 :: 2], strict=True)
            targets = {name: Target(*next(pairs)) for name in run.targets}
            own_states, own_run = dict(zip(names, arrays, strict=False)), replace(run, backend=backend, targets=targets)
            results, following = execute([Signal(*pair) for pair in pairs], own_states, own_run)
            return [*map(following.get, names), *results]

        try:
            arguments = [
                *map(states.get, names),
                *[array for pair in (*run.targets.values(), *inputs) for array in pair],
            ]
            results = self._results(run, computation, arguments)
        finally:
            self._lock.release()
        return [*results[count:]], dict(zip(names, results, strict=False))

    def _results(self, run: Run, computation: Computation, arguments: Arrays) -> Arrays:
        key = run.backend, run.training, run.streaming, *[None if array is None else array.shape for array in arguments]
        if recording := self._recordings.get(key):
            recording.repeat(arguments)
        else:
            is_repeat, self._last_miss = key == self._last_miss, key
            if len(self._recordings) == _MOST_RECORDINGS:
                if not is_repeat:  # with ever new shapes, recording would only cost
                    return computation(run.backend, arguments)
                del self._recordings[next(iter(self._recordings))]
            recording = self._recordings[key] = _Recording(run.backend, computation, arguments)
        return _copies(recording.results)
