"""The loops around programs, norms and random draws."""

import numpy as np

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.counter import random_bits
from netconf_runtime.backend.cpu.jit import jitted, jitted_sum
from netconf_runtime.backend.cpu.jobs import share
from netconf_runtime.backend.cpu.sweep import sweep
from netconf_runtime.backend.cpu.vectors import CACHE_LINE_BYTES
from netconf_runtime.formulas.program import Program

Arrays = tuple[Array, ...]
_CHUNK = 1024  # float32 sums this short are accurate enough to be added up in float64

jitted(random_bits)


def map_rows(part: int, parts: int, program: Program, arrays: Arrays, scalars: Array, cut: bool) -> None:
    """With `cut`, the parts share each row instead of taking whole rows."""
    rows, columns = arrays[0].shape
    line = CACHE_LINE_BYTES // arrays[0].itemsize  # threads that write to one line slow each other down
    down = (0, rows) if cut else share(part, parts, rows, 1)
    across = share(part, parts, columns, line) if cut else (0, columns)
    sweep(program, arrays, scalars, 0, down, across)


def total_rows(part: int, parts: int, program: Program, arrays: Arrays) -> None:
    """For an accumulating program, whose sums have one row for each slab of the inputs' rows."""
    slabs, (_, rows, columns) = len(arrays[-1]), arrays[0].shape
    first, last = share(part, parts, slabs, 1)
    for slab in range(first, last):
        sweep(program, arrays, None, slab, share(slab, slabs, rows, 1), (0, columns))


@jitted_sum
def _chunk_norms(chunk: Array) -> tuple[float, float]:
    magnitudes = squares = chunk.dtype.type(0)
    for i in range(len(chunk)):
        magnitudes += abs(chunk[i])
        squares += chunk[i] * chunk[i]
    return magnitudes, squares


def norms(part: int, parts: int, vector: Array, bounds: Array, out: Array) -> None:
    """`out` is [slab, range, 2], for slabs of the whole vector."""
    first, last = share(part, parts, len(out), 1)
    for slab in range(first, last):
        low, high = share(slab, len(out), len(vector), _CHUNK)
        for index in range(len(bounds)):
            stop = min(bounds[index, 1], high)
            magnitudes = squares = 0.0
            for start in range(max(bounds[index, 0], low), stop, _CHUNK):
                sums = _chunk_norms(vector[start : min(start + _CHUNK, stop)])
                magnitudes, squares = magnitudes + sums[0], squares + sums[1]
            out[slab, index, 0], out[slab, index, 1] = magnitudes, squares


def uniform(part: int, parts: int, key: Array, positions: Array, out: Array) -> None:
    first, last = share(part, parts, len(out), _CHUNK)
    positions, out = positions[first:last], out[first:last]
    root, node = np.int64(key[0]), np.int64(key[1])
    for i in range(len(out)):
        out[i] = np.int32(random_bits(np.int64(positions[i]), root, node)) * out.dtype.type(2.0**-23)
