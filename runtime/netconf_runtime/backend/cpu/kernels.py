"""The loops around programs: over rows, and over the steps of a recurrence."""

import numpy as np

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.counter import random_bits
from netconf_runtime.backend.cpu.jit import jitted, jitted_sum
from netconf_runtime.backend.cpu.products import multiply_packed, pack
from netconf_runtime.backend.cpu.sweep import sweep
from netconf_runtime.backend.cpu.team import job, run_parts, share
from netconf_runtime.backend.cpu.tiles import TILE_ROWS
from netconf_runtime.formulas.program import Program

Arrays = tuple[Array, ...]
_CACHE_LINE = 16  # elements; threads that write to one line slow each other down
_CHUNK = 1024  # float32 sums this short are accurate enough to be added up in float64

jitted(random_bits)


@job
def _map_part(part: int, parts: int, program: Program, arrays: Arrays, scalars: tuple[float, ...], cut: bool) -> None:
    rows, columns = arrays[0].shape
    if cut:
        sweep(program, arrays, scalars, 0, (0, rows), share(part, parts, columns, _CACHE_LINE))
    else:
        sweep(program, arrays, scalars, 0, share(part, parts, rows, 1), (0, columns))


def map_rows(board: Array, parts: int, program: Program, arrays: Arrays, scalars: tuple[float, ...], cut: bool) -> None:
    """With `cut`, the parts share each row instead of taking whole rows."""
    run_parts(board, _map_part((program, arrays, scalars, cut)), parts)


@job
def _total_part(part: int, parts: int, program: Program, arrays: Arrays) -> None:
    slabs, (_, rows, columns) = len(arrays[-1]), arrays[0].shape
    first, last = share(part, parts, slabs, 1)
    for slab in range(first, last):
        sweep(program, arrays, (), slab, share(slab, slabs, rows, 1), (0, columns))


def total_rows(board: Array, parts: int, program: Program, arrays: Arrays) -> None:
    """For an accumulating program, whose sums have one row for each slab of the inputs' rows."""
    run_parts(board, _total_part((program, arrays)), parts)


@job
def _pack_part(part: int, parts: int, matrix: Array, panels: Array) -> None:
    width = panels.shape[2]
    left, right = share(part, parts, matrix.shape[1], width)
    pack(matrix[:, left:right], panels[left // width :])


def pack_matrix(board: Array, parts: int, matrix: Array, panels: Array) -> None:
    run_parts(board, _pack_part((matrix, panels)), parts)


@job
def _scan_part(
    part: int, parts: int, program: Program, arrays: Arrays, sources: Array, panels: Array, targets: Array
) -> None:
    """Examples do not affect each other, so each thread takes some through all the steps without waiting."""
    steps, examples, units = arrays[0].shape
    top, bottom = share(part, parts, examples, TILE_ROWS if examples > parts * TILE_ROWS else 1)
    no_bias = panels[0, 0, :0]
    for t in range(steps):
        sweep(program, arrays, (), t, (top, bottom), (0, units))
        if t < len(sources):
            target = targets[min(t, len(targets) - 1), top:bottom]
            multiply_packed(sources[t, top:bottom], panels, no_bias, target, np.bool_(True))


def scan(
    board: Array, parts: int, program: Program, arrays: Arrays, sources: Array, panels: Array, targets: Array
) -> None:
    run_parts(board, _scan_part((program, arrays, sources, panels, targets)), parts)


@jitted_sum
def _chunk_norms(chunk: Array) -> tuple[float, float]:
    magnitudes = squares = chunk.dtype.type(0)
    for i in range(len(chunk)):
        magnitudes += abs(chunk[i])
        squares += chunk[i] * chunk[i]
    return magnitudes, squares


def norms(vector: Array, bounds: Array, out: Array) -> None:
    for index in range(len(bounds)):
        stop = bounds[index, 1]
        out[index, 0] = out[index, 1] = 0
        for start in range(bounds[index, 0], stop, _CHUNK):
            magnitudes, squares = _chunk_norms(vector[start : min(start + _CHUNK, stop)])
            out[index, 0] += magnitudes
            out[index, 1] += squares


def uniform(root: int, node: int, positions: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = np.int32(random_bits(np.int64(positions[i]), root, node)) * out.dtype.type(2.0**-23)
