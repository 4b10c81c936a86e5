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

# A limit, since a custom layer that slices its weights by the length of a sequence would never stop adding arrays.
_MOST_COPIES, _SPARE_BYTES = 8, 1 << 25


class PreparedWeights:
    """The arrays never move, so recordings can point to them. When the weights have changed, all are filled again."""

    def __init__(self, weights: Weights, backend: Backend) -> None:
        """Nothing else may use the back end."""
        self._weights, self._backend = weights, backend
        self._arrays: dict[Hashable, Array] = {}
        self._room = _MOST_COPIES * weights.values.nbytes + _SPARE_BYTES
        self._calls: list[Call] = []
        self._is_condensed = True
        self._filled_from = self._last_seen = weights.version()
        self._locks = defaultdict[int, threading.RLock](threading.RLock)  # by process: a fork may find one held

    def holds(self, array: Array) -> bool:
        """Whether it is a view of the weights."""
        return bool(np.may_share_memory(array, self._weights.values))

    def has_room_for(self, array: Array) -> bool:
        return self._room > 0 and self.holds(array)

    def get(self, fill: Fill, shape: tuple[int, ...], source: Array, *settings: Hashable) -> Array:
        key = fill, source.ctypes.data, source.shape, source.strides, *settings
        with self._locks[os.getpid()]:
            if key not in self._arrays:
                out = aligned(shape, source.dtype)
                self._room -= out.nbytes
                _, calls = self._backend.record(functools.partial(fill, self._backend, out, source, *settings))
                self._arrays[key], self._calls, self._is_condensed = out, [*self._calls, *(calls or ())], False
            return self._arrays[key]

    def refresh(self) -> bool:
        """Whether the arrays may be used. Filling them would not pay for weights that change before every pass."""
        version = self._weights.version()
        is_steady, self._last_seen = version is self._last_seen, version
        if is_steady and version is not self._filled_from:
            self._fill_again(version)
        return is_steady

    def _fill_again(self, version: object) -> None:
        with self._locks[os.getpid()]:
            if version is not self._filled_from:
                if not self._is_condensed:
                    self._calls, self._is_condensed = self._backend.condensed(self._calls), True
                for function, operands in self._calls:
                    function(*operands)
                self._filled_from = version
