"""Matrix products, cut into blocks that fit the caches.

BLAS would repack a recurrent matrix at every time step, and its threads would compete with the team's.
"""

import numpy as np

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.jit import jitted
from netconf_runtime.backend.cpu.team import job, run_parts, share
from netconf_runtime.backend.cpu.tiles import (
    PANEL_VECTORS,
    SINGLE_ROW_PANELS,
    TILE_ROWS,
    dot_columns,
    pack_square,
    tile,
)
from netconf_runtime.backend.cpu.vectors import VECTOR_BYTES

PANEL_BYTES = PANEL_VECTORS * VECTOR_BYTES
BLOCK_DEPTH = 256  # one panel of this depth fits the first-level cache
BLOCK_PANELS = 1024 // PANEL_BYTES  # and this many the second


@jitted
def even(count: int, limit: int, grain: int) -> int:
    """The size that cuts `count` into equal blocks of at most `limit`, in multiples of `grain`."""
    blocks = max((count + limit - 1) // limit, 1)
    return max((count + blocks * grain - 1) // (blocks * grain), 1) * grain


@jitted
def pack(matrix: Array, panels: Array) -> None:
    """Fill `panels`, whose depth is rounded up to whole vectors, in the order of the matrix's memory."""
    lanes = panels.shape[2] // PANEL_VECTORS
    by_rows = matrix.strides[0] > matrix.strides[1]
    rows, columns = matrix.shape
    for outer in range(0, rows if by_rows else columns, lanes):
        for inner in range(0, columns if by_rows else rows, lanes):
            pack_square(matrix, panels, outer if by_rows else inner, inner if by_rows else outer)


@jitted
def multiply_packed(a: Array, panels: Array, bias: Array, c: Array, accumulate: bool | np.bool_) -> None:
    width = panels.shape[2]
    for panel in range(0, (c.shape[1] + width - 1) // width, SINGLE_ROW_PANELS if len(c) == 1 else 1):
        for row in range(0, c.shape[0], TILE_ROWS):
            tile(a, panels, bias, c, row, panel, accumulate)


@jitted
def _multiply_share(
    part: int, parts: int, a: Array, b: Array, bias: Array, c: Array, accumulate: bool, scratch: Array
) -> None:
    panels, spare = scratch[part, 1:], scratch[part, :1]
    width = panels.shape[2]
    top, bottom = 0, c.shape[0]
    left, right = 0, c.shape[1]
    if bottom > right:
        top, bottom = share(part, parts, bottom, TILE_ROWS)
    else:
        left, right = share(part, parts, right, width // PANEL_VECTORS)
    depth, breadth = even(len(b), BLOCK_DEPTH, 1), even(right - left, BLOCK_PANELS * width, width)
    for j in range(left, right, breadth):
        j_stop = min(j + breadth, right)
        for k in range(0, len(b), depth):
            pack(b[k : k + depth, j:j_stop], panels)
            block_bias = bias[j : j_stop if k == 0 else j]
            for i in range(top, bottom, width):
                i_stop = min(i + width, bottom)
                block = a[i:i_stop, k : k + depth]
                if block.strides[0] < block.strides[1]:  # transposed: each step in depth would be a new cache line
                    pack(block.T, spare)
                    block = spare[0, : block.shape[1], : block.shape[0]].T
                multiply_packed(block, panels, block_bias, c[i:i_stop, j:j_stop], accumulate or k > 0)


_multiply_part = job(_multiply_share)


def multiply(
    board: Array, parts: int, a: Array, b: Array, bias: Array, c: Array, accumulate: bool, scratch: Array
) -> None:
    run_parts(board, _multiply_part((a, b, bias, c, accumulate, scratch)), parts)


@job
def _multiply_stacks_part(part: int, parts: int, a: Array, b: Array, no_bias: Array, c: Array, scratch: Array) -> None:
    first, stop = share(part, parts, c.shape[0] * c.shape[1], 1)
    for pair in range(first, stop):
        i, j = divmod(pair, c.shape[1])
        _multiply_share(0, 1, a[i, j], b[i, j], no_bias, c[i, j], False, scratch[part:])


def multiply_stacks(board: Array, parts: int, a: Array, b: Array, no_bias: Array, c: Array, scratch: Array) -> None:
    run_parts(board, _multiply_stacks_part((a, b, no_bias, c, scratch)), parts)


def multiply_thin(a: Array, b: Array, bias: Array, c: Array, accumulate: bool) -> None:
    """For a row or two of `a` and a column-major `b`, where packing would cost more than the product."""
    for row in range(len(a)):
        if not accumulate:
            for column in range(c.shape[1]):
                c[row, column] = 0
        for column in range(len(bias)):
            c[row, column] += bias[column]
        dot_columns(a[row], b, c[row])
