"""Convolutions as matrix products whose left-hand matrix is never written out.

Its element `[i, k]` is `x[rows[i] + columns[k]]`. With the windows' starts as the rows it gives the convolution, and
with them as the columns the gradient of the weights.
"""

from collections.abc import Callable
from typing import Any

from numba import types

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.channels import clear, first_from
from netconf_runtime.backend.cpu.jit import intrinsic, jitted
from netconf_runtime.backend.cpu.products import BLOCK_DEPTH, BLOCK_PANELS, even, multiply_packed, pack
from netconf_runtime.backend.cpu.team import job, run_parts, share
from netconf_runtime.backend.cpu.tiles import PANEL_VECTORS, TILE_ROWS, Tile
from netconf_runtime.backend.cpu.vectors import Lanes, Value, View, narrowing, views_of

_TALL_ROWS = 2 * TILE_ROWS
_BLOCK_ROWS = 6 * _TALL_ROWS


class _Gathered(View):
    def __init__(self, lanes: Lanes, x: View, rows: View, columns: View) -> None:
        self._lanes, self._x, self._rows, self._columns = lanes, x, rows, columns
        self.shape = [rows.shape[0], columns.shape[0]]

    def address(self, *indices: Value) -> Value:
        row, column = indices
        start = self._lanes.advance(self._x.address(), self._rows.integer(row))
        return self._lanes.advance(start, self._columns.integer(column))


def _tiling(emit: Callable[[Tile], None]) -> Callable[..., None]:
    @intrinsic
    def tile(typing: Any, arrays: Any, row: Any, panel: Any, accumulate: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
            lanes, views = Lanes(builder, arrays[0].dtype.bitwidth), views_of(context, builder, arrays, args[0])
            emit(Tile(lanes, [_Gathered(lanes, *views[:3]), *views[3:]], *args[1:]))

        return types.none(arrays, types.int64, types.int64, types.boolean), generate

    return tile


_tile = _tiling(Tile.emit)
# A last panel of one vector has too few sums in an ordinary tile to keep the processor busy.
_tall_tile = _tiling(lambda tile: tile.emit_exactly(_TALL_ROWS, 1))


@jitted
def _multiply_block(x: Array, rows: Array, columns: Array, panels: Array, bias: Array, c: Array, adds: bool) -> None:
    arrays, width = (x, rows, columns, panels, bias, c), panels.shape[2]
    for top in range(0, len(rows), _BLOCK_ROWS):
        bottom = min(top + _BLOCK_ROWS, len(rows))
        for panel in range((c.shape[1] + width - 1) // width):
            tall = (bottom - top) // _TALL_ROWS * _TALL_ROWS
            middle = top + tall if c.shape[1] - panel * width <= width // PANEL_VECTORS else top
            for row in range(top, middle, _TALL_ROWS):
                _tall_tile(arrays, row, panel, adds)
            for row in range(middle, bottom, TILE_ROWS):
                _tile(arrays, row, panel, adds)


@jitted
def _multiply(x: Array, rows: Array, columns: Array, b: Array, bias: Array, c: Array, panels: Array) -> None:
    width = panels.shape[2]
    depth, breadth = even(len(b), BLOCK_DEPTH, 1), even(b.shape[1], BLOCK_PANELS * width, width)
    for j in range(0, b.shape[1], breadth):
        for k in range(0, len(b), depth):
            pack(b[k : k + depth, j : j + breadth], panels)
            block_bias = bias[j : j + breadth if k == 0 else j]
            _multiply_block(x, rows, columns[k : k + depth], panels, block_bias, c[:, j : j + breadth], k > 0)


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
        views = [View(context, builder, source, args[0]), View(context, builder, target, args[1])]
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
