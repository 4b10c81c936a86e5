"""The operations on windows, by kernels."""

import functools
import math

import numpy as np

from netconf_runtime.backend.base import Array, as_rows
from netconf_runtime.backend.cpu import channels, convolution, sparse
from netconf_runtime.backend.cpu.launcher import Launcher, pack
from netconf_runtime.backend.cpu.links import Links, links_of
from netconf_runtime.backend.cpu.vectors import VECTOR_BYTES
from netconf_runtime.backend.cpu.winograd import Winograd, choose_tiling
from netconf_runtime.backend.epilogue import Epilogue, adding
from netconf_runtime.backend.sliding import Sliding
from netconf_runtime.backend.windows import Windows

_COST_BY_CHANNEL = 10  # of one tap and channel, in a matrix product's multiplications
_KEPT_WEIGHT, _FRESH_WEIGHT = 12, 48  # fetching one, and preparing one; likewise
_SLAB_WINDOWS = 256  # a sum over more windows is cut into slabs, by its shape alone, so that threads can share it...
_SLAB_ELEMENTS = 1 << 17  # ...as long as the partial sums stay this small
_SPARSE = 0.45  # the share of values that are not zero, below which it pays to skip the others...
_LISTING_COST = 30  # ...but for what it takes to look at each, in multiplications
_LEAST_RUN_BYTES = 3 * VECTOR_BYTES
_PATCH_ROWS = 24
_PANEL_ELEMENTS = 1 << 16  # of the weights, which should stay in the second-level cache while the windows pass


class CompiledSliding(Sliding):
    _backend: Launcher

    def convolve(
        self,
        windows: Windows,
        x: Array,
        weights: Array,
        bias: Array | None = None,
        epilogue: Epilogue = (),
        keeps_zeros: bool = True,
    ) -> Array:
        backend, x, shape = self._backend, self._backend.contiguous(x), (*windows.counts, weights.shape[-1])
        if weights.ndim == 3 and _is_pointwise(windows):
            return backend.affine(as_rows(x), weights[0], bias, epilogue).reshape(shape)
        y = backend.empty(shape)
        if weights.ndim == 2:
            return self._weigh(links_of(windows), x, y, weights, bias, epilogue)
        if tiling := choose_tiling(windows, weights.shape[1:], self._weight_cost(weights), keeps_zeros=keeps_zeros):
            return Winograd(backend, tiling).convolve(x, weights, y, adding(bias) + epilogue)
        x, nothing = self.padded(windows, x), as_rows(y)[:0]
        arrays = nothing, backend.packed(weights), nothing if bias is None else bias[None], as_rows(y)[None]
        self._multiply(x, *windows.elements(x.shape[-1]), arrays, backend.finisher(y, epilogue))
        return y

    def deconvolve(
        self,
        windows: Windows,
        y: Array,
        weights: Array,
        density: float = 1,
        epilogue: Epilogue = (),
        keeps_zeros: bool = False,
    ) -> Array:
        backend, y, shape = self._backend, self._backend.contiguous(y), (*windows.unpadded, weights.shape[1])
        if weights.ndim == 2:
            return self._weigh(links_of(windows, transposed=True), y, backend.empty(shape), weights, None, epilogue)
        if _is_pointwise(windows):
            return backend.affine(as_rows(y), weights[0].T, None, epilogue).reshape(shape)
        share = _share_if_skipping(windows, shape[-1], y.itemsize, density)
        if tiling := choose_tiling(windows, weights.shape[1:], self._weight_cost(weights), share, True, keeps_zeros):
            return Winograd(backend, tiling).convolve(y, weights.swapaxes(1, 2), backend.empty(shape), epilogue, True)
        x = backend.empty((*windows.places, shape[-1]))
        (self._scatter_sparse if share < 1 else self._scatter)(windows, x, as_rows(y), weights)
        return backend.finish(self.cropped(windows, x), epilogue)

    def correlate(self, windows: Windows, x: Array, y: Array, by_channel: bool, density: float = 1) -> Array:
        backend, x, y = self._backend, self._backend.contiguous(x), self._backend.contiguous(y)
        shape = (len(windows.taps), x.shape[-1]) + (() if by_channel else (y.shape[-1],))
        slabs = max(min(math.prod(windows.counts) // _SLAB_WINDOWS, _SLAB_ELEMENTS // math.prod(shape)), 1)
        if by_channel:
            sums = backend.zeros((slabs, *shape))
            backend.launch(channels.correlate, _cost(windows, x), links_of(windows), as_rows(x), as_rows(y), sums)
            return backend.sum_slabs(sums)
        share = _share_if_skipping(windows, x.shape[-1], x.itemsize, density)
        if _is_pointwise(windows) and share == 1:
            slabs = math.gcd(len(as_rows(x)), 1 << slabs.bit_length() - 1)
            a, b = (array.reshape(1, slabs, -1, array.shape[-1]) for array in (y, x))
            if slabs > 1:
                sums = backend.matmul_stacks(a.swapaxes(2, 3), b, backend.empty((1, slabs, *shape[:0:-1])))
                return backend.sum_slabs(sums[0]).T[None]
        if tiling := choose_tiling(windows, shape[1:], _FRESH_WEIGHT, share):
            return Winograd(backend, tiling).correlate(x, y)
        x, y, (starts, taps) = self.padded(windows, x), as_rows(y), windows.elements(x.shape[-1])
        if share < 1:
            target = backend.empty((y.shape[1], *shape[:2]))
            operands = target.ravel(), np.arange(0, target.size, len(taps)), y.T, x.ravel(), starts
            self._multiply_sparse(operands, _runs(windows, x.shape[-1], x.itemsize)[:, [1, 0, 2]], len(taps))
            return target.transpose(1, 2, 0)
        sums = backend.empty((slabs, len(taps), y.shape[1]))
        self._multiply(x, taps, starts, (y, backend.unpacked, y[:0], sums), 0)
        return backend.sum_slabs(sums).reshape(shape)

    def maximum(self, windows: Windows, x: Array) -> Array:
        y = self._backend.empty((*windows.counts, x.shape[-1]))
        self._gather(links_of(windows), (x, y), 0)
        return y

    def maximum_gradient(self, windows: Windows, x: Array, y: Array, dy: Array) -> Array:
        dx = self._backend.empty(x.shape)
        operands = links_of(windows), dx.ravel(), self._as_rows(dx, dy, x, y), x.shape[-2]
        self._backend.launch(channels.route, _cost(windows, x), *operands)
        return dx

    def _weight_cost(self, weights: Array) -> int:
        """The same for every prediction, kept or not, since the tiling decides how its result rounds."""
        return _KEPT_WEIGHT if self._backend.predicts_with(weights) else _FRESH_WEIGHT

    def _multiply(self, x: Array, rows: Array, columns: Array, arrays: tuple[Array, ...], finisher: int) -> None:
        operands = (x.ravel(), rows, columns), arrays, self._backend.scratch(), finisher
        self._backend.launch(convolution.multiply, len(rows) * len(columns) * arrays[-1].shape[-1], *operands)

    def _scatter(self, windows: Windows, x: Array, y: Array, weights: Array) -> None:
        backend, channels = self._backend, x.shape[-1]
        panels = backend.prepared(_pack_transposed, backend.panels_for((y.shape[1], len(weights) * channels)), weights)
        breadth = min(len(panels), max(_PANEL_ELEMENTS // panels[0].size, 1)) * panels.shape[2]
        scratch = backend.empty((backend.threads, _PATCH_ROWS, breadth))
        sizes = windows.adjacent * channels, self._grain(windows) * channels
        operands = x.ravel(), *windows.elements(channels), y, panels, scratch, sizes
        backend.launch(convolution.scatter, len(y) * weights.size, *operands)

    def _scatter_sparse(self, windows: Windows, x: Array, y: Array, weights: Array) -> None:
        source, channels = self._backend.contiguous(weights.transpose(2, 0, 1)), x.shape[-1]
        operands = (
            x.ravel(),
            windows.elements(channels)[0],
            y,
            source.ravel(),
            np.arange(0, source.size, source[0].size),
        )
        self._multiply_sparse(operands, _runs(windows, channels, x.itemsize), self._grain(windows) * channels)

    def _multiply_sparse(self, operands: tuple[Array, ...], runs: Array, grain: int) -> None:
        backend, room = self._backend, self._backend.threads * 2 * sparse.BLOCK**2
        multiplications = int(operands[2].size * runs[:, 2].sum() * _SPARSE)
        scratch = np.empty(room, np.int64), backend.empty((room,))
        backend.launch(sparse.multiply, multiplications, operands, runs, grain, *scratch)

    def _weigh(
        self, links: tuple[Links, Links], x: Array, y: Array, weights: Array, bias: Array | None, epilogue: Epilogue
    ) -> Array:
        bias = np.zeros(y.shape[-1], y.dtype) if bias is None else bias
        self._gather(links, (x, y, weights, bias), self._backend.finisher(y, epilogue))
        return y

    def _gather(self, links: tuple[Links, Links], arrays: tuple[Array, ...], finisher: int) -> None:
        work = len(links[0][1]) * len(links[1][1]) * arrays[0].shape[-1] * _COST_BY_CHANNEL
        self._backend.launch(channels.gather, work, links, self._as_rows(*arrays), finisher, variant=len(arrays))

    def _grain(self, windows: Windows) -> int:
        """The places that threads do not part: whole examples if there are enough, since no window lies across two."""
        return math.prod(windows.places[1:]) if windows.places[0] >= 8 * self._backend.threads else 1

    def _as_rows(self, *arrays: Array) -> tuple[Array, ...]:
        return tuple(as_rows(self._backend.contiguous(array)) for array in arrays)


def _pack_transposed(backend: Launcher, panels: Array, weights: Array) -> None:
    pack(backend, panels, as_rows(backend.contiguous(weights)).T)


def _is_pointwise(windows: Windows) -> bool:
    return windows.counts == windows.places and not windows.margins


def _share_if_skipping(windows: Windows, channels: int, itemsize: int, density: float) -> float:
    """The share of the time that a gradient takes if it skips the zeros of `y`, or 1 if that does not pay."""
    if windows.adjacent * channels * itemsize < _LEAST_RUN_BYTES:
        return 1
    return min((density + _LISTING_COST / (len(windows.taps) * channels)) / _SPARSE, 1)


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
