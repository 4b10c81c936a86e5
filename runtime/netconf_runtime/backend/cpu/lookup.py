"""Picking rows of a matrix, and the transpose of that."""

from typing import Any

import numpy as np

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.channels import clear
from netconf_runtime.backend.cpu.jit import emitter
from netconf_runtime.backend.cpu.jobs import share
from netconf_runtime.backend.cpu.vectors import CACHE_LINE_BYTES, INT64, Lanes, Range, View, lesser, loop

_AHEAD = 8  # rows


@emitter()
def _copy_rows(builder: Any, matrix: View, indices: View, rows: View, span: Range) -> None:
    lanes = Lanes(builder, matrix.bits)
    with loop(builder, *span) as i:
        coming = lesser(builder, builder.add(i, INT64(_AHEAD)), builder.sub(span[1], INT64(1)))
        source, following = (matrix.address(indices.integer(each)) for each in (i, coming))
        for column, mask in lanes.across(INT64(0), rows.shape[1]):
            lanes.prefetch(lanes.advance(following, column))
            lanes.store(lanes.load(lanes.advance(source, column), mask), lanes.advance(rows.address(i), column), mask)


def by_rows(part: int, parts: int, matrix: Array, indices: Array, rows: Array) -> None:
    _copy_rows(matrix, indices, rows, share(part, parts, len(indices), 1))


@emitter()
def _fetch(builder: Any, vector: View) -> None:
    lanes = Lanes(builder, vector.bits)
    with loop(builder, INT64(0), vector.shape[0], CACHE_LINE_BYTES * 8 // vector.bits) as position:
        lanes.prefetch(vector.address(position))


def by_columns(part: int, parts: int, flat: Array, indices: Array, columns: Array, backward: bool) -> None:
    """For a column-major matrix, as DL4J's tables are, given as a vector. One column at a time stays in the cache."""
    length = len(flat) // len(columns)
    first, stop = share(part, parts, len(columns), 1)
    for j in range(first, stop):
        table, column = flat[j * length : (j + 1) * length], columns[j]
        if backward:
            clear(table, 0, length)
            for i in range(len(indices)):
                table[np.uint64(indices[i])] += column[i]
            continue
        if length * flat.itemsize < 4 * len(indices) * CACHE_LINE_BYTES:  # memory is far quicker to read in order
            _fetch(table)
        for i in range(len(indices)):
            column[i] = table[np.uint64(indices[i])]
