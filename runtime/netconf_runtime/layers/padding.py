"""Padding an input for the windows that slide over it."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netconf.layers.window import Window
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.backend.margins import Margins, cropped, padded
from netconf_runtime.backend.windows import Windows
from netconf_runtime.layers.base import Mask, Pass
from netconf_runtime.layers.pieces import unchanged, without_padding
from netconf_runtime.layers.regions import (
    Region,
    extent_axes,
    mask_of,
    numbers_along,
    regions_of,
    with_extent,
)


def pad(backend: Backend, x: Array, margins: Margins) -> Array:
    """Add zeros before and after each axis of time or space."""
    return padded(backend, x, _with_examples(x.ndim - 1, margins))


def crop(backend: Backend, x: Array, margins: Margins) -> Array:
    """The transpose of `pad`."""
    return cropped(backend, x, _with_examples(x.ndim - 1, margins))


def _with_examples(rank: int, margins: Margins) -> Margins:
    return with_extent([(0, 0)] * rank, margins)


class Padding(NamedTuple):
    """The windows that slide over one input. Under a mask, each example must first be put in its place for them."""

    windows: Windows
    mask: Mask = None
    """The mask of the output."""
    place: Callable[[Array, float], Array] = lambda x, fill: x
    """Takes an input and what to fill the rest with."""
    unplace: Callable[[Array], Array] = unchanged
    """The transpose of `place`."""


class Padder:
    """Works out the padding that a window needs, for each shape and mask of the input."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self._geometry = functools.lru_cache(maxsize=4)(self._measure)

    def __call__(self, backend: Backend, places: tuple[int, ...], mask: Mask = None) -> Padding:
        windows = self._geometry(places, mask is not None)
        return Padding(windows) if mask is None else self._by_example(backend, windows, mask)

    def _measure(self, places: tuple[int, ...], is_masked: bool) -> Windows:
        window, extent = self.window, [places[axis] for axis in extent_axes(len(places) + 1)]
        # This raises ShapeError: kernels check no bounds, and a plan may have left the length open.
        window.output(extent)
        margins = _with_examples(len(places), window.pads(extent))
        room = tuple(length + sum(margin) for length, margin in zip(places, margins, strict=True))
        ones = [1] * len(places)
        kernel, stride, dilation = (with_extent(ones, each) for each in (window.kernel, window.stride, window.dilation))
        return Windows(room, kernel, stride, dilation, () if is_masked or not any(map(any, margins)) else margins)

    def _by_example(self, backend: Backend, windows: Windows, mask: Array) -> Padding:
        """Each example is moved so that the windows fall on it as they would if it were alone."""
        window, size = self.window, math.prod(windows.places)
        axes = enumerate(extent_axes(mask.ndim))
        tables = [backend.xp.asarray(_table_by_length(window, i, mask.shape[axis].bit_length())) for i, axis in axes]
        output_mask = backend.empty((*windows.counts, 1))
        rows = backend.derive(_new_rows, backend, windows, mask, tables, output_mask)

        def scatter(x: Array, fill: float) -> Array:
            placed = backend.empty((size + 1, x.shape[-1]))
            backend.assign(placed, fill)
            backend.perform(operator.setitem, placed, rows, x)
            return placed[:size].reshape(*windows.places, -1)

        def gather(placed: Array) -> Array:
            return without_padding(backend, as_rows(placed)[rows % size], backend.asarray(rows < size)[..., None])

        stays = window.pads_itself and max(window.stride) == 1
        return Padding(windows, mask if stays else output_mask, scatter, functools.partial(backend.derive, gather))


def _new_rows(backend: Backend, windows: Windows, mask: Array, tables: Sequence[Array], output_mask: Array) -> Array:
    """The row that each place moves to, or a spare one after the last. It also fills in `output_mask`."""
    xp, outputs = backend.xp, []
    moved = [numbers_along(backend, mask.shape, axis) for axis in range(mask.ndim - 1)]
    for table, (axis, first, length) in zip(tables, regions_of(backend, mask), strict=True):
        before, count = table[length, 0], table[length, 1]
        start = xp.minimum(first // windows.stride[axis], windows.counts[axis] - count)
        moved[axis] = moved[axis] - first + start * windows.stride[axis] + before
        outputs.append(Region(axis, start, count))
    output_mask[...] = mask_of(backend, outputs, windows.counts)
    kept, rows = mask != 0, xp.zeros((), int)
    for numbers, room in zip(moved, windows.places, strict=True):
        kept = kept & (numbers >= 0) & (numbers < room)
        rows = rows * room + numbers
    moved_to: Array = xp.where(kept, rows, math.prod(windows.places))
    return moved_to[..., 0]


@functools.lru_cache(maxsize=256)
def _table_by_length(window: Window, axis: int, bits: int) -> NDArray[np.int64]:
    """For each length below 2 ** bits: the padding before it, and its number of windows, which is at least one."""
    kernel, stride, padding, dilation = ((setting[axis],) for setting in astuple(window)[:-1])
    line = Window(kernel, stride, padding, dilation, window.mode if window.pads_itself else "Truncate")
    least = 1 if line.pads_itself else line.span[0] - 2 * line.padding[0]
    lengths = ([max(length, least)] for length in range(1, 1 << bits))
    return np.array([(0, 0), *((line.pads(length)[0][0], *line.output(length)) for length in lengths)])


def masked_pass(backend: Backend, y: Array, mask: Mask, to_input: Callable[[Array], Array | None]) -> Pass:
    """A pass whose masked places are zero, and take no gradient."""
    return Pass(without_padding(backend, y, mask), mask, lambda dy: to_input(without_padding(backend, dy, mask)))
