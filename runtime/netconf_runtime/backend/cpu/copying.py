"""Copying between arrays whose axes may lie in different orders, where NumPy misses the cache at every element."""

from typing import Any

import numpy as np

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.jit import emitter, shared
from netconf_runtime.backend.cpu.jobs import share
from netconf_runtime.backend.cpu.vectors import INT64, Lanes, Value, View, lesser, loop, whole_and_partial

_RANK = 5
_BAND = 256  # rows; a line of each stays in the first-level cache until its neighbour has been written
_AHEAD = 6  # vectors
_NARROW = 4  # columns, such as a picture's colours, that are quicker to copy value by value


def _copy_rows(lanes: Lanes, source: View, target: View) -> None:
    with loop(lanes.builder, INT64(0), target.shape[0]) as row:
        for column, mask in lanes.across(INT64(0), target.shape[1]):
            address = lanes.advance(source.address(row), column)
            lanes.store(lanes.load(address, mask), lanes.advance(target.address(row), column), mask)
            lanes.prefetch(lanes.advance(address, INT64(_AHEAD * lanes.count)))  # short rows defeat the processor's own


def _copy_columns(lanes: Lanes, source: View, target: View) -> None:
    """By squares that are transposed in the registers."""
    builder, (rows, columns), side = lanes.builder, target.shape, INT64(lanes.count)
    lines = [INT64(line) for line in range(lanes.count)]
    with loop(builder, INT64(0), columns, lanes.count) as column, loop(builder, INT64(0), rows, lanes.count) as row:
        height, width = builder.sub(rows, row), builder.sub(columns, column)
        is_whole = builder.and_(*(builder.icmp_signed(">=", length, side) for length in (height, width)))
        for whole in whole_and_partial(builder, is_whole):

            def mask(line: Value, count: Value, length: Value, whole: bool = whole) -> Value:
                inside = builder.icmp_signed("<", line, count)
                return None if whole else lanes.first(builder.select(inside, length, INT64(0)))

            def within(first: Value, line: Value, count: Value, whole: bool = whole) -> Value:
                """Even a line that is wholly masked takes hundreds of cycles, if its page is not mapped."""
                return builder.add(first, line if whole else lesser(builder, line, builder.sub(count, INT64(1))))

            starts = [lanes.advance(source.address(INT64(0), within(column, line, width)), row) for line in lines]
            vectors = [lanes.load(start, mask(line, width, height)) for line, start in zip(lines, starts, strict=True)]
            for start in starts:
                lanes.prefetch(builder.gep(start, [builder.mul(side, source.strides[1])]))
            for line, vector in zip(lines, lanes.transpose(vectors), strict=True):
                start = lanes.advance(target.address(within(row, line, height)), column)
                lanes.store(vector, start, mask(line, height, width))


@emitter()
def _copy_lines(builder: Any, source: View, target: View) -> None:
    lanes = Lanes(builder, source.bits)
    is_single = builder.icmp_signed("==", target.shape[1], INT64(1))
    has_rows = builder.or_(builder.icmp_signed("==", source.strides[1], INT64(lanes.bits // 8)), is_single)
    with builder.if_else(has_rows) as arms:
        for arm, emit in zip(arms, (_copy_rows, _copy_columns), strict=True):
            with arm:
                emit(lanes, source, target)


@shared(2, 2)
def copy_matrix(source: Array, target: Array) -> None:
    """From contiguous rows or columns to contiguous rows."""
    if target.shape[1] > _NARROW:
        _copy_lines(source, target)
        return
    for column in range(target.shape[1]):
        for row in range(len(target)):
            target[row, column] = source[row, column]


def copy(part: int, parts: int, source: Array, target: Array) -> None:
    """Copy this thread's part of a stack of matrices."""
    first, second, third, rows, _ = target.shape
    bands = (rows + _BAND - 1) // _BAND
    start, stop = share(part, parts, first * second * third * bands, 1)
    for item in range(start, stop):
        matrix, top = item // bands, item % bands * _BAND
        band = matrix // third // second, matrix // third % second, matrix % third, slice(top, top + _BAND)
        copy_matrix(source[band], target[band])


def arranged(target: Array, values: Array | float) -> list[Array] | None:
    """The operands of `copy` that make `target[...] = values`, if there are any."""
    source = values if isinstance(values, np.ndarray) else np.full(target.shape[-1:], values, target.dtype)
    if source.dtype != target.dtype or not target.size:
        return None
    order = sorted(range(target.ndim), key=lambda axis: -abs(target.strides[axis]))
    views = [np.broadcast_to(source, target.shape).transpose(order), target.transpose(order)]
    views = list(np.nditer(views, op_flags=[["readonly"], ["writeonly"]], order="C").itviews)  # joins adjacent axes
    strides = views[0].strides
    if not 0 < len(strides) <= _RANK or views[1].strides[-1] != target.itemsize or target.itemsize not in strides:
        return None
    if strides[-1] != target.itemsize:
        views = [np.moveaxis(view, strides.index(target.itemsize), -2) for view in views]
    return [view[(None,) * (_RANK - view.ndim)] for view in views]
