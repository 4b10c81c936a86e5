"""The operations on windows, by kernels."""

import functools
import math

import numpy as np

from netconf_runtime.backend.base import Array, as_rows
from netconf_runtime.backend.cpu import channels, convolution, sparse
from netconf_runtime.backend.cpu.launcher import Launcher
from netconf_runtime.backend.cpu.vectors import VECTOR_BYTES
from netconf_runtime.backend.windows import Sliding, Windows

_COST_BY_CHANNEL = 10  # of one tap and channel, in a matrix product's multiplications
_SLAB_WINDOWS = 256  # a sum over more windows is cut into slabs, by its shape alone, so that threads can share it...
_SLAB_ELEMENTS = 1 << 17  # ...as long as the partial sums stay this small
_SPARSE = 0.45  # the share of values that are not zero, below which it pays to skip the others...
_LISTING_COST = 30  # ...but for what it takes to look at each, in multiplications
_LEAST_RUN_BYTES = 3 * VECTOR_BYTES
_PATCH_ROWS = 24
_PANEL_ELEMENTS = 1 << 16  # of the weights, which should stay in the second-level cache while the windows pass


class CompiledSliding(Sliding):
    _backend: Launcher

    def convolve(self, windows: Windows, x: Array, weights: Array, bias: Array | None = None) -> Array:
        backend, x = self._backend, self._backend.contiguous(x)
        y = backend.empty((*windows.counts, weights.shape[-1]))
        weights, bias = backend.contiguous(weights), backend.zeros(y.shape[-1:]) if bias is None else bias
        if weights.ndim == 2:
            self._gather(windows, x, y, weights, bias[None])
        else:
            rows, columns = windows.elements(x.shape[-1])
            self._multiply(x, rows, columns, as_rows(weights), bias[None], as_rows(y)[None])
        return y

    def deconvolve(self, windows: Windows, y: Array, weights: Array, density: float = 1) -> Array:
        backend, y = self._backend, as_rows(self._backend.contiguous(y))
        x, weights = backend.empty((*windows.places, weights.shape[1])), backend.contiguous(weights)
        if weights.ndim == 2:
            return self._scatter(windows, x, y, weights)
        if _skipping_pays(windows, x, density):
            starts, _ = windows.elements(x.shape[-1])
            source = backend.contiguous(as_rows(weights).T)
            operands = x.ravel(), starts, y, source.ravel(), np.arange(0, source.size, source.shape[1])
            self._multiply_sparse(operands, _runs(windows, x.shape[-1], x.itemsize), _grain(windows) * x.shape[-1])
            return x
        panels = backend.packed(as_rows(weights).T)
        breadth = min(len(panels), max(_PANEL_ELEMENTS // panels[0].size, 1)) * panels.shape[2]
        scratch = backend.empty((backend.threads, _PATCH_ROWS, breadth))
        sizes = windows.adjacent * x.shape[-1], _grain(windows) * x.shape[-1]
        places = windows.elements(x.shape[-1])
        backend.launch(convolution.scatter, len(y) * weights.size, x.ravel(), *places, y, panels, scratch, sizes)
        return x

    def correlate(self, windows: Windows, x: Array, y: Array, by_channel: bool, density: float = 1) -> Array:
        backend, x, y = self._backend, self._backend.contiguous(x), as_rows(self._backend.contiguous(y))
        shape = (len(windows.taps), x.shape[-1]) + (() if by_channel else (y.shape[-1],))
        if not by_channel and _skipping_pays(windows, x, density):
            starts, taps = windows.elements(x.shape[-1])
            target = backend.empty((y.shape[1], *shape[:2]))
            operands = target.ravel(), np.arange(0, target.size, len(taps)), y.T, x.ravel(), starts
            self._multiply_sparse(operands, _runs(windows, x.shape[-1], x.itemsize)[:, [1, 0, 2]], len(taps))
            return target.transpose(1, 2, 0)
        slabs = max(min(len(y) // _SLAB_WINDOWS, _SLAB_ELEMENTS // math.prod(shape)), 1)
        if by_channel:
            sums = backend.zeros((slabs, *shape))
            backend.launch(channels.correlate, _cost(windows, x), as_rows(x), y, sums, windows.starts, windows.taps)
        else:
            sums = backend.empty((slabs, shape[0] * shape[1], shape[2]))
            rows, columns = windows.elements(x.shape[-1])
            self._multiply(x, columns, rows, y, y[:0], sums)
        if slabs == 1:
            return sums.reshape(shape)
        weights = backend.empty(shape)
        backend.perform(np.add.reduce, sums.reshape(slabs, *shape), 0, None, weights)
        return weights

    def maximum(self, windows: Windows, x: Array) -> Array:
        return self._gather(windows, x, self._backend.empty((*windows.counts, x.shape[-1])))

    def maximum_gradient(self, windows: Windows, x: Array, y: Array, dy: Array) -> Array:
        return self._scatter(windows, self._backend.empty(x.shape), dy, x, y)

    def _multiply(self, x: Array, rows: Array, columns: Array, b: Array, bias: Array, c: Array) -> None:
        operands = x.ravel(), rows, columns, b, bias, c, self._backend.scratch()
        self._backend.launch(convolution.multiply, len(rows) * b.size, *operands)

    def _multiply_sparse(self, operands: tuple[Array, ...], runs: Array, grain: int) -> None:
        backend, room = self._backend, self._backend.threads * 2 * sparse.BLOCK**2
        multiplications = int(operands[2].size * runs[:, 2].sum() * _SPARSE)
        scratch = np.empty(room, np.int64), backend.empty((room,))
        backend.launch(sparse.multiply, multiplications, operands, runs, grain, *scratch)

    def _gather(self, windows: Windows, x: Array, y: Array, *others: Array) -> Array:
        arrays = tuple(as_rows(self._backend.contiguous(array)) for array in (x, y, *others))
        operands = arrays, windows.starts, windows.taps
        self._backend.launch(channels.gather, _cost(windows, x), *operands, variant=len(arrays))
        return y

    def _scatter(self, windows: Windows, x: Array, *others: Array) -> Array:
        arrays = tuple(as_rows(self._backend.contiguous(array)) for array in (x, *others))
        operands = x.ravel(), arrays, windows.starts, windows.taps, _grain(windows)
        self._backend.launch(channels.scatter, _cost(windows, x), *operands, variant=len(arrays))
        return x


def _skipping_pays(windows: Windows, x: Array, density: float) -> bool:
    has_long_runs = windows.adjacent * x.shape[-1] * x.itemsize >= _LEAST_RUN_BYTES
    return bool(has_long_runs and density < _SPARSE - _LISTING_COST / (len(windows.taps) * x.shape[-1]))


@functools.lru_cache(maxsize=16)
def _runs(windows: Windows, channels: int, itemsize: int) -> Array:
    """Stretches of a window that lie side by side: their offsets in `x` and in the window, and their lengths."""
    _, taps = windows.elements(channels)
    length, lanes = windows.adjacent * channels, VECTOR_BYTES // itemsize
    vectors = math.ceil(length / lanes)
    pieces = math.ceil(vectors / sparse.RUN_VECTORS)
    cuts = np.add.outer(np.arange(0, len(taps), length), np.arange(pieces) * vectors // pieces * lanes).ravel()
    return np.stack([taps[cuts], cuts, np.diff(cuts, append=len(taps))], axis=1)


def _cost(windows: Windows, x: Array) -> int:
    return math.prod((*windows.counts, *windows.kernel, x.shape[-1], _COST_BY_CHANNEL))


def _grain(windows: Windows) -> int:
    """The places that threads do not part: whole examples if there are enough, since no window lies across two."""
    return math.prod(windows.places[1:]) if windows.places[0] >= 16 else 1
