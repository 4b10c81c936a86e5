"""The kernels of Winograd's convolution.

Images are [example, row, column, channel], and points are [tile, point, channel].
"""

from typing import Any

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.finishing import finish
from netconf_runtime.backend.cpu.jit import emitter, jitted
from netconf_runtime.backend.cpu.jobs import invoke, share
from netconf_runtime.backend.cpu.products import even, multiply_packed
from netconf_runtime.backend.cpu.sweep import RowEmitter
from netconf_runtime.backend.cpu.tiles import TILE_ROWS
from netconf_runtime.backend.cpu.vectors import INT64, Lanes, Range, Value, View
from netconf_runtime.formulas.program import Program


@emitter()
def _run(builder: Any, program: Program, image: View, points: View, zeros: View, corner: Range, patch: Any) -> None:
    """A patch may reach beyond the image. There it reads zeros, and what it writes goes to a point that was read."""
    lanes, is_inward = Lanes(builder, image.bits), len(program.outputs) >= len(program.inputs)
    outside = (zeros if is_inward else points).address()
    rows, columns = (
        [builder.add(start, INT64(i)) for i in range(len(axis))] for start, axis in zip(corner, patch, strict=True)
    )

    def pixel(*place: Value) -> Value:
        inside = (builder.icmp_unsigned("<", index, length) for index, length in zip(place, image.shape, strict=False))
        return builder.select(builder.and_(*inside), image.address(*place), outside)

    pixels = [pixel(row, column) for row in rows for column in columns]
    own: list[Value] = [points.address(INT64(point)) for point in range(len(program.levels) - len(pixels))]
    RowEmitter(program, lanes, pixels + own if is_inward else own + pixels, [], [INT64(0), image.shape[2]]).emit()


def transform(tile: int, slot: int, program: Program, arrays: Any, grid: Any, patch: Any, epilogue: int) -> None:
    """Between one tile of an image and one slot of the points. `patch` has an item for each row and for each column."""
    image, points, zeros = arrays
    (down, across), (height, width), (above, before) = grid
    example, top, left = tile // across // down, tile // across % down * height - above, tile % across * width - before
    _run(program, image[example], points[slot], zeros, (top, left), patch)
    for row in range(top, min(top + height, image.shape[1]) if epilogue else top):
        finish(epilogue, image[example, row, left : left + width])


@jitted
def _transform_tiles(job: int, first: int, stop: int, slot: int) -> None:
    for tile in range(first, stop):
        invoke(job, tile, slot + tile - first)


def transform_all(part: int, parts: int, job: int, first: int, count: int) -> None:
    """Run a job of `transform` on so many tiles from `first` on, with the slots from zero on."""
    start, stop = share(part, parts, count, 1)
    _transform_tiles(job, first + start, first + stop, start)


@jitted
def _multiply(part: int, parts: int, inputs: Array, panels: Array, outputs: Array) -> None:
    count, width = len(panels[0]), panels.shape[3]
    first, stop = share(part, parts, len(panels) * count, 1)
    for point in range(first // count, (stop + count - 1) // count):
        left, right = max(first - point * count, 0), min(stop - point * count, count)
        block = outputs[:, point, left * width : right * width]
        multiply_packed(inputs[:, point], panels[point, left:], block[:0], block, 1)


def multiply_points(part: int, parts: int, inputs: Array, panels: Array, outputs: Array) -> None:
    """`panels` has a packed matrix for each point. Each part reads only its share of them."""
    _multiply(part, parts, inputs, panels, outputs)


def convolve(part: int, parts: int, jobs: Any, inputs: Array, panels: Array, outputs: Array, sizes: Any) -> None:
    """Take one block of tiles after another through all three steps, so that the points stay in the cache."""
    tiles, room = sizes
    start, stop = share(part, parts, tiles, 1)
    step, slot = even(stop - start, room, TILE_ROWS), part * room
    for first in range(start, stop, step):
        count = min(step, stop - first)
        _transform_tiles(jobs[0], first, first + count, slot)
        _multiply(0, 1, inputs[slot : slot + count], panels, outputs[slot : slot + count])
        _transform_tiles(jobs[1], first, first + count, slot)
