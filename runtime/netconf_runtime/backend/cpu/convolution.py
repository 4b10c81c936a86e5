"""Convolutions as matrix products whose left-hand matrix is never written out.

Its element `[i, k]` is `x[rows[i] + columns[k]]`. With the windows' starts as the rows it gives the convolution, and
with them as the columns the gradient of the weights.
"""

from typing import Any

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.channels import clear, first_from
from netconf_runtime.backend.cpu.finishing import finish
from netconf_runtime.backend.cpu.jit import emitter
from netconf_runtime.backend.cpu.jobs import share
from netconf_runtime.backend.cpu.products import (
    BLOCK_DEPTH,
    BLOCK_PANELS,
    BLOCK_ROWS,
    even,
    multiply_packed,
    pack,
    patch_of,
)
from netconf_runtime.backend.cpu.tiles import TILE_ROWS, Strip
from netconf_runtime.backend.cpu.vectors import Lanes, Value, View, narrowing


class _Gathered(View):
    def __init__(self, lanes: Lanes, x: View, rows: View, columns: View) -> None:
        self._lanes, self._x, self._rows, self._columns = lanes, x, rows, columns
        self.shape = [rows.shape[0], columns.shape[0]]

    def address(self, *indices: Value) -> Value:
        row, column = indices
        start = self._lanes.advance(self._x.address(), self._rows.integer(row))
        return self._lanes.advance(start, self._columns.integer(column))


@emitter()
def _strip(builder: Any, arrays: list[View], panel: Value, following: Value) -> None:
    lanes = Lanes(builder, arrays[0].bits)
    Strip(lanes, [_Gathered(lanes, *arrays[:3]), *arrays[3:]], panel, following).emit()


def multiply(part: int, parts: int, gathered: Any, arrays: Any, scratch: Array, epilogue: int) -> None:
    """Cut the depth into as many slabs as `c` has matrices, and write the product of each."""
    (x, rows, columns), (b, packed, bias, c), width = gathered, arrays, scratch.shape[3]
    height = even(len(rows), len(rows), TILE_ROWS)
    first, last, left, right = patch_of(part, parts, len(c) * height, c.shape[2], packed)
    breadth = even(right - left, BLOCK_PANELS * width, width)
    for slab in range(first // height, (last + height - 1) // height):
        top, bottom = max(first - slab * height, 0), min(last - slab * height, len(rows))
        near, far = share(slab, len(c), len(columns), 1)
        depth = even(far - near, BLOCK_DEPTH, 1)
        for j in range(left, right, breadth):
            for k in range(near, far, depth):
                deep, wide = slice(k, min(k + depth, far)), slice(j, min(j + breadth, right))
                panels = packed[j // width :, deep] if len(packed) else scratch[part, 1:]
                if not len(packed):
                    pack(b[deep, wide], panels)
                for i in range(top, bottom, BLOCK_ROWS):
                    high = slice(i, min(i + BLOCK_ROWS, bottom))
                    block = c[slab, high, wide]
                    base, count = bias[:, wide] if k == near else block, (block.shape[1] + width - 1) // width
                    for panel in range(count):
                        _strip((x, rows[high], columns[deep], panels, base, block), panel, min(panel + 1, count - 1))
                    finish(epilogue if deep.stop == far else 0, block)


@emitter()
def _add(builder: Any, source: View, target: View) -> None:
    """Add one contiguous vector to another, as far as the target goes."""
    for lanes, position in narrowing(builder, source.bits, target.shape[0]):
        addresses = [lanes.advance(view.address(), position) for view in (source, target)]
        lanes.store(builder.fadd(*map(lanes.load, addresses)), addresses[1])


def scatter(
    part: int, parts: int, x: Array, rows: Array, columns: Array, y: Array, panels: Array, scratch: Array, sizes: Any
) -> None:
    """Write to `x` the sum of `y @ panels` at the places of the gathered matrix, whose columns come in runs.

    Each part owns a range of `x`, and works out every window that reaches into it.
    """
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
            multiply_packed(y[top:bottom], panels[left // panels.shape[2] :], patches[:0], patches, 1)
            cleared = clear(x, cleared, min(rows[bottom - 1] + columns[-1] + 1, high))
            for row in range(top, bottom):
                for column in range(left - left % run, right, run):
                    near, far = max(column, left), min(column + run, right)
                    start = rows[row] + columns[near]
                    inside = max(start, low)
                    _add(patches[row - top, near - left + inside - start :], x[inside : min(start + far - near, high)])
    clear(x, cleared, high)
