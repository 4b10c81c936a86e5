"""Convolutions as matrix products whose left-hand matrix is never written out.

Its element `[i, k]` is `x[rows[i] + columns[k]]`. With the windows' starts as the rows it gives the convolution, and
with them as the columns the gradient of the weights.
"""

from typing import Any

from numba import types

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.channels import clear, first_from
from netconf_runtime.backend.cpu.jit import intrinsic, jitted
from netconf_runtime.backend.cpu.products import BLOCK_DEPTH, BLOCK_PANELS, even, multiply_packed, pack
from netconf_runtime.backend.cpu.team import job, run_parts, share
from netconf_runtime.backend.cpu.tiles import TILE_ROWS, Tile
from netconf_runtime.backend.cpu.vectors import Lanes, Value, View, narrowing

_BLOCK_ROWS = 12 * TILE_ROWS


class _Gathered(View):
    def __init__(self, lanes: Lanes, x: View, rows: View, columns: View) -> None:
        self._lanes, self._x, self._rows, self._columns = lanes, x, rows, columns
        self.shape = [rows.shape[0], columns.shape[0]]

    def address(self, *indices: Value) -> Value:
        row, column = indices
        start = self._lanes.advance(self._x.address(), self._rows.integer(row))
        return self._lanes.advance(start, self._columns.integer(column))


@intrinsic
def _tile(
    typing: Any, x: Any, rows: Any, columns: Any, panels: Any, bias: Any, c: Any, row: Any, panel: Any, accumulate: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        lanes = Lanes(builder, x.dtype.bitwidth)
        views = [View(context, builder, kind, value) for kind, value in zip(signature.args[:6], args, strict=False)]
        Tile(lanes, [_Gathered(lanes, *views[:3]), *views[3:]], *args[6:]).emit()

    return types.none(x, rows, columns, panels, bias, c, types.int64, types.int64, types.boolean), generate


@jitted
def _multiply(x: Array, rows: Array, columns: Array, b: Array, bias: Array, c: Array, panels: Array) -> None:
    width = panels.shape[2]
    depth, breadth = even(len(b), BLOCK_DEPTH, 1), even(b.shape[1], BLOCK_PANELS * width, width)
    for j in range(0, b.shape[1], breadth):
        for k in range(0, len(b), depth):
            pack(b[k : k + depth, j : j + breadth], panels)
            block, block_bias, taps = (
                c[:, j : j + breadth],
                bias[j : j + breadth if k == 0 else j],
                columns[k : k + depth],
            )
            for top in range(0, len(rows), _BLOCK_ROWS):
                for panel in range((block.shape[1] + width - 1) // width):
                    for row in range(top, min(top + _BLOCK_ROWS, len(rows)), TILE_ROWS):
                        _tile(x, rows, taps, panels, block_bias, block, row, panel, k > 0)


@job
def _multiply_part(
    part: int, parts: int, x: Array, rows: Array, columns: Array, b: Array, bias: Array, c: Array, scratch: Array
) -> None:
    height = (len(rows) + TILE_ROWS - 1) // TILE_ROWS * TILE_ROWS
    first, last = share(part, parts, len(c) * height, TILE_ROWS)
    for slab in range(first // height, (last + height - 1) // height):
        top, bottom = max(first - slab * height, 0), last - slab * height
        near, far = share(slab, len(c), len(columns), 1)
        _multiply(x, rows[top:bottom], columns[near:far], b[near:far], bias, c[slab, top:bottom], scratch[part, 1:])


def multiply(
    board: Array, parts: int, x: Array, rows: Array, columns: Array, b: Array, bias: Array, c: Array, scratch: Array
) -> None:
    """Cut the depth into as many slabs as `c` has matrices, and write the product of each."""
    run_parts(board, _multiply_part((x, rows, columns, b, bias, c, scratch)), parts)


@intrinsic
def _add(typing: Any, source: Any, target: Any) -> Any:
    """For two contiguous vectors, as far as the target goes."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        views = [View(context, builder, *pair) for pair in zip(signature.args, args, strict=True)]
        for lanes, position in narrowing(builder, source.dtype.bitwidth, views[1].shape[0]):
            addresses = [lanes.advance(view.address(), position) for view in views]
            lanes.store(builder.fadd(*map(lanes.load, addresses)), addresses[1])

    return types.none(source, target), generate


@job
def _scatter_part(
    part: int, parts: int, x: Array, rows: Array, columns: Array, y: Array, panels: Array, scratch: Array, sizes: Any
) -> None:
    """Each part owns a range of `x`, and works out every window that reaches into it."""
    run, grain = sizes
    low, high = share(part, parts, len(x), grain)
    first, last = first_from(rows, low - columns[-1]), first_from(rows, high)
    _, height, breadth = scratch.shape
    cleared = low
    for left in range(0, len(columns), breadth):
        right = min(left + breadth, len(columns))
        for top in range(first, last, height):
            bottom = min(top + height, last)
            patches = scratch[part, : bottom - top, : right - left]
            multiply_packed(y[top:bottom], panels[left // panels.shape[2] :], x[:0], patches, False)
            cleared = clear(x, cleared, min(rows[bottom - 1] + columns[-1] + 1, high))
            for row in range(top, bottom):
                for column in range(left - left % run, right, run):
                    near, far = max(column, left), min(column + run, right)
                    start = rows[row] + columns[near]
                    inside = max(start, low)
                    _add(patches[row - top, near - left + inside - start :], x[inside : min(start + far - near, high)])
    clear(x, cleared, high)


def scatter(
    board: Array, parts: int, x: Array, rows: Array, columns: Array, y: Array, panels: Array, scratch: Array, sizes: Any
) -> None:
    """Write to `x` the sum of `y @ panels` at the places of the gathered matrix, whose columns come in runs."""
    run_parts(board, _scatter_part((x, rows, columns, y, panels, scratch, sizes)), parts)
