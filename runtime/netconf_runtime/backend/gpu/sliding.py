"""Sliding windows on a GPU. A convolution copies its windows out for cuBLAS, and the rest have kernels of their own."""

import math
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import cupy
import numpy as np

from netconf_runtime.backend.base import Array, Backend, as_rows
from netconf_runtime.backend.gpu.kernels import Grid, kernel
from netconf_runtime.backend.gpu.source import PACK_BYTES, PER_THREAD
from netconf_runtime.backend.sliding import Sliding
from netconf_runtime.backend.windows import Windows

_PATCH_ELEMENTS = 1 << 26  # how much of the windows is copied out at a time


_structs: weakref.WeakKeyDictionary[Windows, dict[int, list[Any]]] = weakref.WeakKeyDictionary()


def _struct(windows: Windows, channels: int) -> list[Any]:
    """The struct `Windows`, with its tables on the device."""
    known = _structs.setdefault(windows, {})
    if channels not in known:
        starts, taps, places = windows.starts, windows.taps, math.prod(windows.places)
        window_at, tap_at = np.full(places, -1), None if windows.overlap else np.zeros(places, int)
        window_at[starts] = np.arange(len(starts))
        if tap_at is not None:
            tap_at[np.add.outer(starts, taps)] = np.arange(len(taps))
        tables = starts, taps, window_at, tap_at, windows.elements(channels)[1]
        arrays = [None if table is None else cupy.asarray(table.astype(np.int32)) for table in tables]
        known[channels] = [*arrays, len(starts), places, len(taps), channels]
    return known[channels]


class CupySliding(Sliding):
    _backend: Backend

    def __init__(self, backend: Backend, launch: Callable[..., None]) -> None:
        super().__init__(backend)
        self._launch = launch

    def _convolve(self, windows: Windows, x: Array, weights: Array, bias: Array | None) -> Array:
        backend, y = self._backend, self._backend.empty((*windows.counts, weights.shape[-1]))
        if weights.ndim == 2:
            self._run("convolve_channels", windows, y, x, weights, bias, y)
            return y
        for part, patches in self._copied(windows, x):
            backend.matmul(patches, as_rows(weights), as_rows(y)[part], bias=bias)
        return y

    def _deconvolve(self, windows: Windows, y: Array, weights: Array) -> Array:
        backend, x = self._backend, self._backend.empty((*windows.places, weights.shape[1]))
        if weights.ndim == 2:
            self._run("deconvolve_channels", windows, x, y, weights, x)
            return x
        rows, matrix, fresh = as_rows(backend.contiguous(y)), as_rows(weights).T, 0
        if windows.counts == windows.places:
            return backend.matmul(rows, matrix, as_rows(x)).reshape(x.shape)
        for part in _parts(windows, x):
            begin, is_last = min(int(windows.starts[part.start]), fresh), part.stop == len(rows)
            end = len(as_rows(x)) if is_last else int(windows.starts[part.stop - 1] + windows.taps[-1]) + 1
            patches = backend.matmul(rows[part], matrix)
            ranges = part.start, len(patches), begin, fresh, end
            self._run("add_patches", windows, as_rows(x)[begin:end], patches, x, *ranges)
            fresh = end
        return x

    def _correlate(self, windows: Windows, x: Array, y: Array, by_channel: bool) -> Array:
        backend, shape = self._backend, (len(windows.taps), x.shape[-1])
        weights, y = backend.empty(shape if by_channel else (*shape, y.shape[-1])), backend.contiguous(y)
        for part, patches in self._copied(windows, x, y if by_channel else None):
            if not by_channel:
                backend.matmul(patches.T, as_rows(y)[part], as_rows(weights), accumulate=part.start > 0)
                continue
            sums = backend.empty(shape) if part.start else weights
            backend.sum_rows(patches, sums.reshape(-1))
            if part.start:
                backend.perform(cupy.add, weights, sums, weights)
        return weights

    def _maximum(self, windows: Windows, x: Array) -> Array:
        y = self._backend.empty((*windows.counts, x.shape[-1]))
        self._run("find_maximum", windows, y, x, y, None)
        return y

    def _maximum_gradient(self, windows: Windows, x: Array, y: Array, dy: Array) -> Array:
        winners, dx = self._backend.empty(y.shape), self._backend.empty(x.shape)  # a float has room for an int
        self._run("find_maximum", windows, winners, x, None, winners)
        self._run("maximum_gradient", windows, dx, winners, dy, dx)
        return dx

    def _copied(self, windows: Windows, x: Array, factors: Array | None = None) -> Iterator[tuple[slice, Array]]:
        """Each part of the windows as [window, tap and channel]."""
        backend, x = self._backend, self._backend.contiguous(x)
        if windows.counts == windows.places and factors is None:
            yield slice(0, None), as_rows(x)
            return
        for part in _parts(windows, x):
            patches = backend.empty((part.stop - part.start, len(windows.taps), x.shape[-1]))
            self._run("gather_patches", windows, patches, x, factors, patches, part.start, len(patches))
            yield part, patches.reshape(len(patches), -1)

    def _run(self, name: str, windows: Windows, written: Array, *arguments: Any) -> None:
        """Launch a kernel for each pack of channels in `written`."""
        backend, channels = self._backend, written.shape[-1]
        operands: list[Any] = [backend.contiguous(each) if backend.holds(each) else each for each in arguments]
        addresses = [each.data.ptr for each in operands if backend.holds(each) and each.ndim > 2]  # not the weights'
        width = math.gcd(PACK_BYTES, channels * written.itemsize, *addresses) // written.itemsize
        function = kernel(f"windows.{name}", backend.dtype, WIDTH=width, OVERLAP=int(windows.overlap))
        grid = Grid.of(written.size // width, PER_THREAD if name == "gather_patches" else 1)
        self._launch(function, grid, _struct(windows, channels // width), *operands, writes=[written])


def _parts(windows: Windows, x: Array) -> Iterator[slice]:
    """Ranges of the windows, which bound the memory that their copies take."""
    count, step = len(windows.starts), max(_PATCH_ELEMENTS // (len(windows.taps) * x.shape[-1]), 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
