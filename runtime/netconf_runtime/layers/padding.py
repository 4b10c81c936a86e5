"""Padding an input for the windows that slide over it."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netconf.layers.window import Window
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.backend.windows import Windows
from netconf_runtime.layers.base import Mask, Pass
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.regions import (
    Region,
    extent_axes,
    extent_of,
    mask_of,
    numbers_along,
    regions_of,
    with_extent,
)

Margins = Sequence[Sequence[int]]
"""What is added before and after each axis of time or space. A negative number cuts."""


def _part(margins: Margins, sign: int) -> Margins:
    """The sizes of the margins that have this sign."""
    return [(max(sign * before, 0), max(sign * after, 0)) for before, after in margins]


def pad(backend: Backend, x: Array, margins: Margins, fill: float = 0.0) -> Array:
    if not any(map(any, margins)):
        return x
    if min(map(min, margins)) < 0:
        return pad(backend, crop(backend, x, _part(margins, -1)), _part(margins, 1), fill)
    extent = [length + sum(margin) for length, margin in zip(extent_of(x), margins, strict=True)]
    y = backend.empty((*with_extent(x.shape[:-1], extent), x.shape[-1]))
    inside = y
    for axis, (before, after) in zip(extent_axes(x.ndim), margins, strict=True):
        lines, stop = inside.swapaxes(0, axis), y.shape[axis] - after
        backend.assign(lines[:before], fill)
        backend.assign(lines[stop:], fill)
        inside = lines[before:stop].swapaxes(0, axis)
    backend.assign(inside, x)
    return y


def crop(backend: Backend, x: Array, margins: Margins) -> Array:
    if min(map(min, margins)) < 0:
        return pad(backend, crop(backend, x, _part(margins, 1)), _part(margins, -1))
    inside = [slice(None)] * x.ndim
    for axis, (before, after) in zip(extent_axes(x.ndim), margins, strict=True):
        inside[axis] = slice(before, x.shape[axis] - after)
    return backend.contiguous(x[tuple(inside)])


class Padding(NamedTuple):
    """How to pad one input, and the windows that then slide over it with no regard for edges."""

    windows: Windows
    mask: Mask
    """The mask of the output."""
    pad: Callable[[Array, float], Array]
    """Takes an input and what to fill the rest with."""
    unpad: Callable[[Array], Array]
    """The transpose of `pad`."""


class Padder:
    """Works out the padding that a window needs, for each shape and mask of the input."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self._geometry = functools.lru_cache(maxsize=4)(self._measure)

    def __call__(self, backend: Backend, places: tuple[int, ...], mask: Mask = None) -> Padding:
        windows, margins = self._geometry(places)
        if mask is not None:
            return self._by_example(backend, windows, mask)
        return Padding(
            windows, None, lambda x, fill: pad(backend, x, margins, fill), lambda x: crop(backend, x, margins)
        )

    def _measure(self, places: tuple[int, ...]) -> tuple[Windows, Margins]:
        window, extent = self.window, [places[axis] for axis in extent_axes(len(places) + 1)]
        window.output(
            extent
        )  # raises ShapeError, since kernels check no bounds and a plan may have left the length open
        margins = window.pads(extent)
        padded = with_extent(places, [length + sum(margin) for length, margin in zip(extent, margins, strict=True)])
        settings = (with_extent([1] * len(places), each) for each in (window.kernel, window.stride, window.dilation))
        return Windows(padded, *settings), margins

    def _by_example(self, backend: Backend, windows: Windows, mask: Array) -> Padding:
        """Each example is moved so that the windows fall on it as they would if it were alone."""
        xp, window, size = backend.xp, self.window, math.prod(windows.places)
        moved = [numbers_along(backend, mask.shape, axis) for axis in range(mask.ndim - 1)]
        outputs = []
        for index, (axis, first, length) in enumerate(regions_of(backend, mask)):
            table = xp.asarray(_table_by_length(window, index, mask.shape[axis].bit_length()))
            before, count = table[length, 0], table[length, 1]
            start = xp.minimum(first // windows.stride[axis], windows.counts[axis] - count)
            moved[axis] = moved[axis] - first + start * windows.stride[axis] + before
            outputs.append(Region(axis, start, count))
        kept, rows = mask != 0, xp.zeros((), int)
        for numbers, room in zip(moved, windows.places, strict=True):
            kept = kept & (numbers >= 0) & (numbers < room)
            rows = rows * room + numbers
        rows = xp.where(kept, rows, size)[..., 0]  # what has no place goes to a spare row

        def scatter(x: Array, fill: float) -> Array:
            padded = backend.empty((size + 1, x.shape[-1]))
            padded.fill(fill)
            padded[rows] = x
            return padded[:size].reshape(*windows.places, -1)

        def gather(padded: Array) -> Array:
            return without_padding(backend, as_rows(padded)[rows % size], backend.asarray(kept))

        stays = window.pads_itself and max(window.stride) == 1
        return Padding(windows, mask if stays else mask_of(backend, outputs, windows.counts), scatter, gather)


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
