"""Arrays that are worked out from the weights alone, such as packed matrices, and kept between predictions."""

import functools
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable

import numpy as np

from netconf_runtime.backend.base import Array, Backend, Call
from netconf_runtime.backend.cpu.memory import aligned
from netconf_runtime.backend.weights import Weights

Fill = Callable[..., None]
"""`fill(backend, out, source, *settings)` writes each value of `out` once, as other threads may be reading it."""


class PreparedWeights:
    """The arrays never move, so recordings can point to them. When the weights change, all are filled again."""

    def __init__(self, weights: Weights, backend: Backend) -> None:
        """Nothing else may use the back end."""
        self._weights, self._backend = weights, backend
        self._arrays: dict[Hashable, Array] = {}
        self._calls: list[Call] = []
        self._is_condensed = True
        self._version: object = None
        self._locks = defaultdict[int, threading.RLock](threading.RLock)  # by process: a fork may find one held

    def holds(self, array: Array) -> bool:
        """Whether it is a view of the weights."""
        return bool(np.may_share_memory(array, self._weights.values))

    def get(self, fill: Fill, shape: tuple[int, ...], source: Array, *settings: Hashable) -> Array:
        key = fill, source.ctypes.data, source.shape, source.strides, *settings
        with self._locks[os.getpid()]:
            if key not in self._arrays:
                if not self._calls:
                    self._version = self._weights.version()
                out = aligned(shape, source.dtype)
                _, calls = self._backend.record(functools.partial(fill, self._backend, out, source, *settings))
                self._arrays[key], self._calls, self._is_condensed = out, [*self._calls, *(calls or ())], False
            return self._arrays[key]

    def refresh(self) -> None:
        if not self._calls:
            return
        with self._locks[os.getpid()]:
            if (version := self._weights.version()) is not self._version:
                if not self._is_condensed:
                    self._calls, self._is_condensed = self._backend.condensed(self._calls), True
                for function, operands in self._calls:
                    function(*operands)
                self._version = version
