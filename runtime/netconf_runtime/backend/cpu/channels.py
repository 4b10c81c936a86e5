"""Work on windows that keeps each channel to itself, with the channels in the lanes of a vector.

Arrays are [place, channel], and have no margins. Two `Links`, for rows and for columns, list what each item reads.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import cgutils

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.finishing import finish
from netconf_runtime.backend.cpu.jit import emitter, jitted
from netconf_runtime.backend.cpu.jobs import share
from netconf_runtime.backend.cpu.links import Links
from netconf_runtime.backend.cpu.vectors import INT64, Lanes, Range, Value, View, loop, narrowing

Arrays = tuple[Array, ...]


class _Item:
    """Emits code for one vector of channels in one item."""

    def __init__(
        self, lanes: Lanes, channel: Value, number: Value, links: list[list[View]], spans: list[Range]
    ) -> None:
        self.lanes, self.builder, self.number = lanes, lanes.builder, number
        self._channel, self._links, self._spans = channel, links, spans

    def load(self, array: View, row: Value) -> Value:
        return self.lanes.load(self.lanes.advance(array.address(row), self._channel))

    def store(self, value: Value, array: View, row: Value) -> None:
        self.lanes.store(value, self.lanes.advance(array.address(row), self._channel))

    @contextmanager
    def taps(self) -> Iterator[tuple[Value, Value]]:
        """A loop over each tap's number and the place that it reads."""
        with self._along(0) as outer, self._along(1) as inner:
            yield self.builder.add(outer[0], inner[0]), self.builder.add(outer[1], inner[1])

    @contextmanager
    def _along(self, axis: int) -> Iterator[tuple[Value, Value]]:
        _, taps, places = self._links[axis]
        with loop(self.builder, *self._spans[axis]) as link:
            yield taps.integer(link), places.integer(link)


def _for_items(emit: Callable[..., None]) -> Callable[..., None]:
    """Make `emit(item, *operands)` into `run(links, row, range of columns, *operands)`."""

    @emitter()
    def run(builder: Any, links: list[list[View]], row: Value, columns: Range, first: View, *others: Any) -> None:
        def span(ends: View, item: Value) -> Range:
            return [ends.integer(item), ends.integer(builder.add(item, INT64(1)))]

        down, before = span(links[0][0], row), builder.mul(row, builder.sub(links[1][0].shape[0], INT64(1)))
        with loop(builder, *columns) as column:
            geometry = builder.add(before, column), links, [down, span(links[1][0], column)]
            for lanes, channel in narrowing(builder, first.bits, first.shape[1]):
                emit(_Item(lanes, channel, *geometry), first, *others)

    return run


@_for_items
def _weigh(item: _Item, x: View, y: View, weights: View, bias: View) -> None:
    builder = item.builder
    total = cgutils.alloca_once_value(builder, item.load(bias, INT64(0)))
    with item.taps() as (tap, place):
        factors = item.load(x, place), item.load(weights, tap)
        builder.store(item.lanes.math("fmuladd", *factors, builder.load(total)), total)
    item.store(builder.load(total), y, item.number)


@_for_items
def _correlate(item: _Item, x: View, y: View, weights: View) -> None:
    value = item.load(y, item.number)
    with item.taps() as (tap, place):
        item.store(item.lanes.math("fmuladd", value, item.load(x, place), item.load(weights, tap)), weights, tap)


@_for_items
def _peak(item: _Item, x: View, y: View) -> None:
    builder = item.builder
    peak = cgutils.alloca_once_value(builder, item.lanes.constant(-math.inf))
    with item.taps() as (_, place):
        value, before = item.load(x, place), builder.load(peak)
        wins = builder.or_(builder.fcmp_ordered(">", value, before), builder.fcmp_unordered("!=", value, value))
        builder.store(builder.select(wins, value, before), peak)
    item.store(builder.load(peak), y, item.number)


@_for_items
def _route(item: _Item, dx: View, dy: View, x: View, y: View, owned: Range) -> None:
    builder, zero, peak, (low, high) = item.builder, item.lanes.constant(0), item.load(y, item.number), owned
    pending = cgutils.alloca_once_value(builder, item.load(dy, item.number))
    with item.taps() as (_, place):
        hit, slope = builder.fcmp_ordered("==", item.load(x, place), peak), builder.load(pending)
        builder.store(builder.select(hit, zero, slope), pending)
        with builder.if_then(builder.icmp_unsigned("<", builder.sub(place, low), builder.sub(high, low)), likely=True):
            item.store(builder.fadd(item.load(dx, place), builder.select(hit, slope, zero)), dx, place)


@jitted
def first_from(ascending: Array, least: int) -> int:
    """The index of the first number that is at least `least`."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < least else (low, middle)
    return low


@jitted
def clear(vector: Array, start: int, stop: int) -> int:
    """Zero a range, if it is not empty, and give the later of its ends."""
    part = vector[start:stop]
    for i in range(len(part)):
        part[i] = 0
    return max(start, stop)


def gather(part: int, parts: int, links: tuple[Links, Links], arrays: Arrays, epilogue: int) -> None:
    """The maximum for `(x, y)`, and the weighted sum for `(x, y, weights, bias)`."""
    y, width = arrays[1], len(links[1][0]) - 1
    first, stop = share(part, parts, len(y), 1)
    for row in range(first // width, (stop + width - 1) // width):
        left, right = max(first - row * width, 0), min(stop - row * width, width)
        if len(arrays) == 2:
            _peak(links, row, (left, right), *arrays)
        else:
            _weigh(links, row, (left, right), *arrays)
        finish(epilogue, y[row * width + left : row * width + right])


def route(part: int, parts: int, links: tuple[Links, Links], flat: Array, arrays: Arrays, length: int) -> None:
    """The gradient of the maximum, for `(dx, dy, x, y)`. `flat` is `dx` as a vector, in rows of `length` places.

    Each part adds only to its own places, and clears them just ahead, so that they are still in the cache.
    """
    (ends, _, reached), (places, channels) = links[0], arrays[0].shape
    low, high = share(part, parts, places, length)
    cleared = low * channels
    for row in range(len(ends) - 1):
        first, last = ends[row], ends[row + 1] - 1
        if first <= last and reached[first] < high and reached[last] >= low:
            cleared = clear(flat, cleared, min(reached[last] + length, high) * channels)
            _route(links, row, (0, len(links[1][0]) - 1), *arrays, (low, high))
    clear(flat, cleared, high * channels)


def correlate(part: int, parts: int, links: tuple[Links, Links], x: Array, y: Array, sums: Array) -> None:
    """Add to each of `sums` the weights' gradient from one slab of the rows."""
    first, last = share(part, parts, len(sums), 1)
    for slab in range(first, last):
        top, bottom = share(slab, len(sums), len(links[0][0]) - 1, 1)
        for row in range(top, bottom):
            _correlate(links, row, (0, len(links[1][0]) - 1), x, y, sums[slab])
