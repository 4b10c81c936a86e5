"""Repeating a computation without the Python that led to it.

The layers' Python takes a fifth of a middling network's time, and nearly all of a small one's. So the back end's calls
are kept, buffers and all, and for the next arrays of the same shapes they are simply made again.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from netconf_runtime.backend import Backend
from netconf_runtime.engine.executor import Executor

Arrays = Sequence[Any]
"""Arrays, with None for an absent mask or state."""
Computation = Callable[[Backend, Arrays], Arrays]

_MOST_RECORDINGS = 8
_MOST_COPIED = 200_000  # values for each layer: copying them into a recording takes as long as that layer's Python
_MOST_HELD = 250_000  # activations, where each recording has buffers of its own


class _Recording:
    def __init__(self, recorder: Backend, computation: Computation, arguments: Arrays) -> None:
        self._arguments = given = [*arguments]

        def compute() -> Arrays:
            own = [None if array is None else recorder.argument(given, index) for index, array in enumerate(given)]
            return computation(recorder, own)

        self.results, self.calls = recorder.record(compute)
        given.clear()

    def repeat(self, arguments: Arrays) -> Arrays:
        self._arguments[:] = arguments
        for function, operands in self.calls or ():
            function(*operands)
        self._arguments.clear()
        return self.results


class Routine:
    """A computation on arrays that never move, such as the parameters. Each call overwrites the results of the last."""

    def __init__(self) -> None:
        self._recordings: dict[Backend, _Recording] = {}

    def __call__(self, backend: Backend, computation: Callable[[Backend], Arrays | None]) -> Arrays:
        if recording := self._recordings.get(backend):
            return recording.repeat(())
        recording = self._recordings[backend] = _Recording(backend.clone(), lambda own, _: computation(own) or (), ())
        return recording.results


class Replayer:
    """Passes through a network, replayed where its layers allow that and it pays."""

    def __init__(self, executor: Executor, training: bool) -> None:
        self.is_allowed, self._training = executor.can_replay(training), training
        self._most_copied = _MOST_COPIED * len(executor.stages)
        plan = executor.plan
        width = sum(step.output_type.features or 1 for step in plan.steps)
        self._most_held = _MOST_HELD * (plan.inputs[0].type.features or 1) // width
        # A thread takes a cache and puts it back, so that there is no lock for an interrupt or a fork to leave held.
        self._idle: list[_RecordingCache] = []

    def __call__(self, backend: Backend, computation: Computation, arguments: Arrays) -> Arrays:
        """The computation is a method, and the first argument is the network's first input."""
        if not self.is_allowed:
            results = computation(backend, arguments)
            if not self._training:
                backend.release()
            return results
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = _RecordingCache(is_thrifty=not self._training)
        try:
            key = backend, computation.__name__, *[None if array is None else array.shape for array in arguments]
            if recording := cache.recordings.get(key):
                results = recording.repeat(arguments)
            else:
                results = cache.run_anew(backend, key, computation, arguments, self._pays(backend, arguments))
            return [None if array is None else array.copy() for array in results]
        finally:
            self._idle.append(cache)

    def _pays(self, backend: Backend, arguments: Arrays) -> bool:
        if backend.is_asynchronous:  # a device copies far faster than the host queues its work
            return True
        is_light = backend.reuses_memory or arguments[0].size <= self._most_held
        return is_light and sum(array.size for array in arguments if array is not None) <= self._most_copied


class _RecordingCache:
    """Recordings that share their memory, and so serve one thread at a time."""

    def __init__(self, is_thrifty: bool) -> None:
        """If it `is_thrifty`, it keeps much memory only for a shape that has come twice in a row."""
        self._is_thrifty = is_thrifty
        self.recordings: dict[Hashable, _Recording | None] = {}
        self._recorders: dict[Backend, Backend] = {}
        self._last_miss: Hashable = None

    def run_anew(
        self, backend: Backend, key: Hashable, computation: Computation, arguments: Arrays, pays: bool
    ) -> Arrays:
        if backend not in self._recorders:
            self._recorders[backend] = backend.clone()
        recorder, is_full = self._recorders[backend], len(self.recordings) == _MOST_RECORDINGS
        is_repeat, self._last_miss = key == self._last_miss, key
        with recorder.shared_memory():  # no pass leaves anything there for the next
            # With ever new shapes, recording would only cost.
            if key in self.recordings or (is_full and not is_repeat) or not pays:
                results = computation(recorder, arguments)
            else:
                if is_full:
                    del self.recordings[next(iter(self.recordings))]
                recording = _Recording(recorder, computation, arguments)
                results, self.recordings[key] = recording.results, None if recording.calls is None else recording
        if self._is_thrifty and not is_repeat and recorder.release():
            self.recordings.clear()
        return results
