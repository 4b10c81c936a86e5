"""Work on windows that keeps each channel to itself, with the channels in the lanes of a vector.

Arrays are [place, channel]. A thread that adds to places owns a range of them, and leaves out the others.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import cgutils

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.jit import emitter, jitted
from netconf_runtime.backend.cpu.jobs import share
from netconf_runtime.backend.cpu.vectors import INT64, Lanes, Range, Value, View, loop, narrowing

Arrays = tuple[Array, ...]
_CLEARED_AHEAD = 1024  # elements


class _Window:
    """Emits code for one vector of channels in one window."""

    def __init__(self, lanes: Lanes, channel: Value, number: Value, start: Value, taps: View, owned: Range) -> None:
        self.lanes, self.builder, self.number = lanes, lanes.builder, number
        self._channel, self._start, self._taps, self._owned = channel, start, taps, owned

    def load(self, array: View, row: Value) -> Value:
        return self.lanes.load(self.lanes.advance(array.address(row), self._channel))

    def store(self, value: Value, array: View, row: Value) -> None:
        self.lanes.store(value, self.lanes.advance(array.address(row), self._channel))

    def add(self, a: Value, b: Value, array: View, row: Value) -> None:
        self.store(self.lanes.math("fmuladd", a, b, self.load(array, row)), array, row)

    @contextmanager
    def taps(self) -> Iterator[tuple[Value, Value]]:
        """A loop over each tap's number and place."""
        with loop(self.builder, INT64(0), self._taps.shape[0]) as tap:
            yield tap, self.builder.add(self._start, self._taps.integer(tap))

    def if_owned(self, place: Value) -> Any:
        builder, (low, high) = self.builder, self._owned
        return builder.if_then(builder.icmp_unsigned("<", builder.sub(place, low), builder.sub(high, low)), likely=True)


def _for_windows(emit: Callable[..., None]) -> Callable[..., None]:
    """Make `emit(window, *arrays)` into `run(arrays, starts, taps, range of windows, range of owned places)`."""

    @emitter()
    def run(builder: Any, arrays: list[View], starts: View, taps: View, numbers: Range, owned: Range) -> None:
        with loop(builder, *numbers) as number:
            geometry = number, starts.integer(number), taps, owned
            for lanes, channel in narrowing(builder, arrays[0].bits, arrays[0].shape[1]):
                emit(_Window(lanes, channel, *geometry), *arrays)

    return run


@_for_windows
def _weigh(window: _Window, x: View, y: View, weights: View, bias: View) -> None:
    builder = window.builder
    total = cgutils.alloca_once_value(builder, window.load(bias, INT64(0)))
    with window.taps() as (tap, place):
        factors = window.load(x, place), window.load(weights, tap)
        builder.store(window.lanes.math("fmuladd", *factors, builder.load(total)), total)
    window.store(builder.load(total), y, window.number)


@_for_windows
def _spread(window: _Window, x: View, y: View, weights: View) -> None:
    value = window.load(y, window.number)
    with window.taps() as (tap, place), window.if_owned(place):
        window.add(value, window.load(weights, tap), x, place)


@_for_windows
def _correlate(window: _Window, x: View, y: View, weights: View) -> None:
    value = window.load(y, window.number)
    with window.taps() as (tap, place):
        window.add(value, window.load(x, place), weights, tap)


@_for_windows
def _peak(window: _Window, x: View, y: View) -> None:
    builder = window.builder
    peak = cgutils.alloca_once_value(builder, window.lanes.constant(-math.inf))
    with window.taps() as (_, place):
        value, before = window.load(x, place), builder.load(peak)
        wins = builder.or_(builder.fcmp_ordered(">", value, before), builder.fcmp_unordered("!=", value, value))
        builder.store(builder.select(wins, value, before), peak)
    window.store(builder.load(peak), y, window.number)


@_for_windows
def _route(window: _Window, dx: View, dy: View, x: View, y: View) -> None:
    builder, zero, peak = window.builder, window.lanes.constant(0), window.load(y, window.number)
    pending = cgutils.alloca_once_value(builder, window.load(dy, window.number))
    with window.taps() as (_, place):
        hit, slope = builder.fcmp_ordered("==", window.load(x, place), peak), builder.load(pending)
        builder.store(builder.select(hit, zero, slope), pending)
        with window.if_owned(place):
            window.store(builder.fadd(window.load(dx, place), builder.select(hit, slope, zero)), dx, place)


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


def gather(part: int, parts: int, arrays: Arrays, starts: Array, taps: Array) -> None:
    """The maximum for `(x, y)`, and the weighted sum for `(x, y, weights, bias)`."""
    numbers = share(part, parts, len(starts), 1)
    if len(arrays) == 2:
        _peak(arrays, starts, taps, numbers, numbers)
    else:
        _weigh(arrays, starts, taps, numbers, numbers)


def scatter(part: int, parts: int, flat: Array, arrays: Arrays, starts: Array, taps: Array, grain: int) -> None:
    """The transposes of `gather`, for `(x, y, weights)` and `(dx, dy, x, y)`. `flat` is the first as a vector.

    It is cleared a little ahead of the windows, so that it is still in the cache for them.
    """
    places, channels = arrays[0].shape
    low, high = share(part, parts, places, grain)
    last, step, cleared = first_from(starts, high), _CLEARED_AHEAD // channels + 1, low * channels
    for first in range(first_from(starts, low - taps[-1]), last, step):
        stop = min(first + step, last)
        cleared = clear(flat, cleared, min(starts[stop - 1] + taps[-1] + 1, high) * channels)
        if len(arrays) == 3:
            _spread(arrays, starts, taps, (first, stop), (low, high))
        else:
            _route(arrays, starts, taps, (first, stop), (low, high))
    clear(flat, cleared, high * channels)


def correlate(part: int, parts: int, x: Array, y: Array, sums: Array, starts: Array, taps: Array) -> None:
    """Add to each of `sums` the weights' gradient from one slab of the windows."""
    first, last = share(part, parts, len(sums), 1)
    for slab in range(first, last):
        numbers = share(slab, len(sums), len(starts), 1)
        _correlate((x, y, sums[slab]), starts, taps, numbers, numbers)
