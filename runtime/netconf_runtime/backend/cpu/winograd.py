"""Convolutions of stride 1 with fewer multiplications, by Winograd's transforms, where that pays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from netconf_runtime.backend.base import Array, as_rows
from netconf_runtime.backend.cpu import winograd_kernels as kernels
from netconf_runtime.backend.cpu.launcher import READING, Launcher
from netconf_runtime.backend.cpu.tiles import TILE_ROWS
from netconf_runtime.backend.cpu.vectors import CACHE_LINE_BYTES
from netconf_runtime.backend.epilogue import Epilogue
from netconf_runtime.backend.windows import Windows
from netconf_runtime.formulas.program import Program
from netconf_runtime.formulas.winograd import ROOTS, Transforms, transforms

Pair = tuple[int, int]

# Costs, in the multiplications of a matrix product.
_TRANSFORMING = 14  # one channel of one point
_OPTIMISM = 2  # of the share: what pooling picks is seldom where a ReLU is zero
_LANES = 16  # channels cost as much as the next multiple of this
_LEAST_SAVED = 2e6  # or compiling the transforms would never be repaid

_MOST_POINTS = 36  # more would round too coarsely
_MOST_EXACT_POINTS = 16  # with so many it rounds about as a direct convolution does
_CACHED_BYTES = 3 << 18  # what a core's second-level cache is taken to hold
_FEWEST_TILES, _MOST_TILES = 48, 96  # in a block: the weights are read once for each
_SUMMED_BYTES = 1 << 22  # of the points that make one term of the weights' gradient...
_SUMMED_TILES = 256  # ...unless they are fewer tiles than this


@dataclass(frozen=True)
class Tiling:
    """A convolution's output, cut into tiles. A batch of sequences counts as one image, with a column for each."""

    shape: tuple[int, ...]
    """The examples, rows and columns of the output."""
    before: Pair
    kernel: Pair
    tile: Pair

    @classmethod
    def of(cls, windows: Windows, tile: Pair, transposed: bool) -> Self:
        """A transposed convolution is one with the kernel in reverse, and with other margins."""
        (height, width), (above, before) = windows.kernel[-2:], windows.before[-2:]
        if transposed:
            return cls((1, *windows.unpadded)[-3:], (height - 1 - above, width - 1 - before), (height, width), tile)
        return cls((1, *windows.counts)[-3:], (above, before), (height, width), tile)

    @cached_property
    def patch(self) -> Pair:
        """What a tile reads of the input."""
        return self.tile[0] + self.kernel[0] - 1, self.tile[1] + self.kernel[1] - 1

    @cached_property
    def counts(self) -> Pair:
        return math.ceil(self.shape[1] / self.tile[0]), math.ceil(self.shape[2] / self.tile[1])

    @property
    def tiles(self) -> int:
        return self.shape[0] * math.prod(self.counts)

    @property
    def points(self) -> int:
        return math.prod(self.patch)

    @property
    def transforms(self) -> Transforms:
        return transforms(self.tile, self.kernel)


def choose_tiling(
    windows: Windows,
    channels: Sequence[int],
    weight_cost: int,
    share: float = 1,
    transposed: bool = False,
    keeps_zeros: bool = False,
) -> Tiling | None:
    """The cheapest tiling, if any beats a direct method that does this share of the multiplications.

    `weight_cost` is that of getting one weight ready. Only tiles of two keep zeros: their outputs share no products
    with inputs outside their windows.
    """
    kernel, others = windows.kernel[-2:], windows.kernel[:-2]
    if others not in ((), (1,)) or {*windows.stride, *windows.dilation} != {1} or max(kernel) == 1:
        return None
    wide = [math.ceil(count / _LANES) * _LANES for count in channels]
    uses = min(_OPTIMISM * share, 1) * math.prod(windows.counts) + weight_cost
    costs: dict[Tiling | None, float] = {None: math.prod((channels[0], wide[1], *kernel)) * uses - _LEAST_SAVED}
    for size in (size for size in ROOTS if size > max(kernel)):
        down, across = (1 if taps == 1 else size + 1 - taps for taps in kernel)
        tiling = Tiling.of(windows, (down, across), transposed)
        is_exact = max(down, across) == 2 and tiling.points <= _MOST_EXACT_POINTS
        if is_exact or (tiling.points <= _MOST_POINTS and not keeps_zeros):
            transforming = _TRANSFORMING * sum(wide) * tiling.tiles
            costs[tiling] = tiling.points * (math.prod(wide) * (tiling.tiles + weight_cost) + transforming)
    return min(costs, key=costs.__getitem__)


class Winograd:
    def __init__(self, backend: Launcher, tiling: Tiling) -> None:
        self._backend, self._tiling = backend, tiling

    def convolve(self, x: Array, weights: Array, y: Array, epilogue: Epilogue, flipped: bool = False) -> Array:
        """Write to `y`. Weights are [tap, channel of x, channel of y], with the taps in reverse if `flipped`."""
        backend, tiling, (_, *channels) = self._backend, self._tiling, weights.shape
        shape = tiling.points, *backend.panels_for(channels)
        panels = backend.prepared(_transform_weights, shape, weights, tiling.tile, tiling.kernel, flipped)
        spare = (_CACHED_BYTES - panels.nbytes) // (tiling.points * sum(channels) * x.itemsize)
        room = min(max(spare // TILE_ROWS * TILE_ROWS, _FEWEST_TILES), _MOST_TILES) if spare > 0 else _MOST_TILES
        # With few tiles each thread would read all the weights for little work, so they share the points instead.
        in_blocks = tiling.tiles > backend.threads * room // 2
        inputs, outputs = (self._points(backend.threads * room if in_blocks else tiling.tiles, n) for n in channels)
        inward = self._job(tiling.transforms.input, x, inputs, tiling.patch, tiling.before)
        outward = self._job(tiling.transforms.output, y, outputs, tiling.tile, (0, 0), backend.finisher(y, epilogue))
        work = tiling.tiles * panels.size
        if in_blocks:
            backend.launch(kernels.convolve, work, (inward, outward), inputs, panels, outputs, (tiling.tiles, room))
            return y
        self._transform(inward, 0, inputs)
        backend.launch(kernels.multiply_points, work + panels.size * READING, inputs, panels, outputs)
        self._transform(outward, 0, outputs)
        return y

    def correlate(self, x: Array, y: Array) -> Array:
        """The weights' gradient, as [tap, channel of x, channel of y]. Its terms depend on the shapes alone."""
        backend, tiling, channels = self._backend, self._tiling, (x.shape[-1], y.shape[-1])
        most = max(_SUMMED_BYTES // (tiling.points * sum(channels) * x.itemsize), _SUMMED_TILES)
        step = math.ceil(tiling.tiles / math.ceil(tiling.tiles / most))
        inputs, slopes = (self._points(step, count) for count in channels)
        inward = self._job(tiling.transforms.input, x, inputs, tiling.patch, tiling.before)
        spreading = self._job(tiling.transforms.output_transposed, y, slopes, tiling.tile, (0, 0))
        sums = backend.empty((1, tiling.points, *channels[::-1]))
        for first in range(0, tiling.tiles, step):
            a, b = slopes[: tiling.tiles - first], inputs[: tiling.tiles - first]
            self._transform(spreading, first, a)
            self._transform(inward, first, b)
            backend.multiply_stacks(a.transpose(1, 2, 0)[None], b.swapaxes(0, 1)[None], sums, accumulate=first > 0)
        matrix = backend.asarray(tiling.transforms.kernel.T)
        return backend.matmul(matrix, sums.reshape(tiling.points, -1)).reshape(-1, *channels[::-1]).swapaxes(1, 2)

    def _points(self, tiles: int, channels: int) -> Array:
        """The tiles lie an odd number of cache lines apart, or a product's rows would compete for one set."""
        line, size = CACHE_LINE_BYTES // self._backend.dtype.itemsize, self._tiling.points * channels
        rows = self._backend.empty((tiles, (math.ceil(size / line) | 1) * line))
        return rows[:, :size].reshape(tiles, -1, channels)

    def _job(self, program: Program, image: Array, points: Array, patch: Pair, before: Pair, epilogue: int = 0) -> int:
        backend, grid = self._backend, (self._tiling.counts, self._tiling.tile, before)
        arrays = image.reshape(-1, *image.shape[-3:]), points, np.zeros(image.shape[-1], image.dtype)
        operands = program, arrays, grid, tuple((0,) * length for length in patch), epilogue
        return backend.subroutine(kernels.transform, *operands, variant=(program.text, patch))

    def _transform(self, job: int, first: int, points: Array) -> None:
        self._backend.launch(kernels.transform_all, points.size * _TRANSFORMING, job, first, len(points))


def _transform_weights(backend: Launcher, out: Array, weights: Array, tile: Pair, kernel: Pair, flipped: bool) -> None:
    """Into [point, panel, channel of x, column]. The taps are packed first, since they are fewer."""
    matrix = backend.asarray(transforms(tile, kernel).kernel[:, :: -1 if flipped else 1].copy())
    taps = backend.packed(as_rows(backend.contiguous(weights)))
    count, stacked = len(taps), out.swapaxes(0, 1).reshape(1, len(taps), len(out), -1)
    factors = np.broadcast_to(matrix, (1, count, *matrix.shape)), taps.reshape(1, count, len(weights), -1)
    backend.multiply_stacks(*factors, stacked)
