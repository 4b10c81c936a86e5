"""The gradients of a convolution when most of `y` is zero, as it is behind max pooling.

Both are `target[rows[i] + run] += y[i, j] * source[columns[j] + run]`, where a run is a stretch of adjacent taps and
channels. For the input, `i` is a window and the source is the weights. For the weights it is the other way round.
"""

from typing import Any

import numpy as np
from numba.core import cgutils

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.channels import clear, first_from
from netconf_runtime.backend.cpu.jit import emitter, jitted
from netconf_runtime.backend.cpu.jobs import share
from netconf_runtime.backend.cpu.vectors import INT64, Lanes, View, cases, loop

BLOCK = 64  # rows and columns of `y` whose runs of the source fit the first-level cache
RUN_VECTORS = 13  # sums that stay in registers


@emitter()
def _combine(builder: Any, target: View, source: View, offsets: View, values: View) -> None:
    """`target += values[j] * source[offsets[j]:]` for all `j`, on a target of 1 to `RUN_VECTORS` vectors.

    The last vector may overlap the one before. Both then work out the same numbers for the lanes that they share.
    """
    lanes = Lanes(builder, target.bits)
    last = builder.sub(target.shape[0], INT64(lanes.count))
    whole_vectors = builder.sdiv(builder.sub(target.shape[0], INT64(1)), INT64(lanes.count))
    for before in cases(builder, whole_vectors, range(RUN_VECTORS)):
        positions = [*(INT64(vector * lanes.count) for vector in range(before)), last]
        sums = [cgutils.alloca_once_value(builder, lanes.constant(0)) for _ in positions]
        with loop(builder, INT64(0), values.shape[0]) as j:
            row, factor = lanes.advance(source.address(), offsets.integer(j)), lanes.load_splat(values.address(j))
            for position, total in zip(positions, sums, strict=True):
                vector = lanes.load(lanes.advance(row, position))
                builder.store(lanes.math("fmuladd", factor, vector, builder.load(total)), total)
        addresses = [lanes.advance(target.address(), position) for position in positions]
        last_before = lanes.load(addresses[-1])
        for address, total in zip(addresses, sums, strict=True):
            held = last_before if total is sums[-1] else lanes.load(address)
            lanes.store(builder.fadd(held, builder.load(total)), address)


@jitted
def _compress(y: Array, columns: Array, ends: Array, offsets: Array, values: Array) -> None:
    """List what is not zero, row after row. There is no branch, since none could be predicted."""
    count = np.uint64(0)
    ends[0] = 0
    for i in range(len(y)):
        for j in range(len(columns)):
            value = y[i, j]
            offsets[count], values[count] = columns[j], value
            count += np.uint64(value != 0)
        ends[i + 1] = count


def multiply(part: int, parts: int, operands: Any, runs: Array, grain: int, integers: Array, floats: Array) -> None:
    """Each of `runs` has its offset in the target, its offset in the source, and its length."""
    target, rows, y, source, columns = operands
    low, high = share(part, parts, len(target), grain)
    first, last = first_from(rows, low + 1 - runs[-1, 0] - runs[-1, 2]), first_from(rows, high)
    lists, numbers = integers[part * len(integers) // parts :], floats[part * len(floats) // parts :]
    ends, offsets, values = lists[: BLOCK + 1], lists[BLOCK + 1 :], numbers[: BLOCK * BLOCK]
    clear(target, low, high)
    for j in range(0, len(columns), BLOCK):
        for block in range(first - first % BLOCK, last, BLOCK):  # the same blocks for any parts, for the same sums
            top, bottom = max(block, first), min(block + BLOCK, last)
            _compress(y[top:bottom, j : j + BLOCK], columns[j : j + BLOCK], ends, offsets, values)
            for run in range(len(runs)):
                shifted, length = source[runs[run, 1] :], runs[run, 2]
                for i in range(bottom - top):
                    near, far, start = ends[i], ends[i + 1], rows[top + i] + runs[run, 0]
                    if near == far:
                        continue
                    if low <= start <= high - length:
                        _combine(target[start : start + length], shifted, offsets[near:far], values[near:far])
                        continue
                    spare = numbers[len(values) : len(values) + length]
                    clear(spare, 0, length)
                    _combine(spare, shifted, offsets[near:far], values[near:far])
                    for place in range(max(start, low), min(start + length, high)):
                        target[place] += spare[place - start]
