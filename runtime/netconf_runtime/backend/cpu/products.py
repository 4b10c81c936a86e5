"""Matrix products, cut into blocks that fit the caches.

BLAS would repack a recurrent matrix at every time step, and its threads would compete with the thread pool's.
"""

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.copying import copy_matrix
from netconf_runtime.backend.cpu.finishing import finish
from netconf_runtime.backend.cpu.jit import jitted, shared
from netconf_runtime.backend.cpu.jobs import share
from netconf_runtime.backend.cpu.skipping import is_sparse, multiply_by_sparse, multiply_sparse_rows
from netconf_runtime.backend.cpu.tiles import PANEL_BYTES, SINGLE_ROW_PANELS, TILE_ROWS, dot_columns, strip
from netconf_runtime.backend.cpu.vectors import VECTOR_BYTES

BLOCK_DEPTH = 256
BLOCK_PANELS = 1536 // PANEL_BYTES  # so many panels of that depth fit the second-level cache
BLOCK_ROWS = 48
_READING, _PACKING = 8, 24  # one value of a factor, in the multiplications that take as long


@jitted
def even(count: int, limit: int, grain: int) -> int:
    """The size that cuts `count` into equal blocks of at most `limit`, in multiples of `grain`."""
    blocks = max((count + limit - 1) // limit, 1)
    return max((count + blocks * grain - 1) // (blocks * grain), 1) * grain


@jitted
def pack(matrix: Array, panels: Array) -> None:
    """The last panel keeps what it held past the matrix's edge: no result is taken from there."""
    width = panels.shape[2]
    for left in range(0, matrix.shape[1], width):
        columns = matrix[:, left : left + width]
        copy_matrix(columns, panels[left // width, : len(columns), : columns.shape[1]])


def pack_matrix(part: int, parts: int, matrix: Array, panels: Array) -> None:
    width = panels.shape[2]
    left, right = share(part, parts, matrix.shape[1], width)
    pack(matrix[:, left:right], panels[left // width :])


@shared(2, 3, 2, 2, 0)
def multiply_packed(a: Array, panels: Array, base: Array, c: Array, direction: int) -> None:
    """`direction` is 1 to take the panels from left to right, or -1."""
    step = SINGLE_ROW_PANELS if len(c) == 1 else 1
    last = (c.shape[1] - 1) // (panels.shape[2] * step) * step
    for done in range(0, last + 1, step):
        panel = done if direction > 0 else last - done
        strip((a, panels, base, c), panel, panel + direction if done < last else panel)


@jitted
def _largest(count: int, parts: int, grain: int) -> int:
    """The longest of the ranges that `share` gives. The last has the most grains, but may lack part of one."""
    start, others = share(parts - 1, parts, count, grain)[0], max(parts - 1, 1)
    return max(count - start, (start // grain + others - 1) // others * grain)


@jitted
def patch_of(part: int, parts: int, rows: int, columns: int, packed: Array) -> tuple[int, int, int, int]:
    """One part's top, bottom, left and right of a result, in the grid of parts whose largest takes least time."""
    grain, loading = (packed.shape[2], _READING) if len(packed) else (VECTOR_BYTES // packed.itemsize, _PACKING)
    best, least = 1, -1
    for across in range(1, parts + 1):
        if parts % across:
            continue
        height, width = _largest(rows, parts // across, TILE_ROWS), _largest(columns, across, grain)
        cost = (height + loading) * (width + _READING)
        if least < 0 or cost < least:
            best, least = across, cost
    return share(part // best, parts // best, rows, TILE_ROWS) + share(part % best, best, columns, grain)


@shared(2, 2, 3, 2, 2, 3, 0)
def _multiply(a: Array, b: Array, packed: Array, base: Array, c: Array, scratch: Array, epilogue: int) -> None:
    spare, width = scratch[0], scratch.shape[2]
    depth, breadth = even(len(b), BLOCK_DEPTH, 1), even(c.shape[1], BLOCK_PANELS * width, width)
    height = min(BLOCK_ROWS, width)
    for j in range(0, c.shape[1], breadth):
        for k in range(0, len(b), depth):
            panels = packed[j // width :, k:] if len(packed) else scratch[1:]
            if not len(packed):
                pack(b[k : k + depth, j : j + breadth], panels)
            for i in range(0, len(c), height):
                window = slice(i, i + height), slice(j, j + breadth)
                block, start, result = a[i : i + height, k : k + depth], (c if k else base)[window], c[window]
                done = multiply_sparse_rows(block, panels, start, result, spare)
                if block.strides[0] < block.strides[1]:  # transposed: each step in depth would be a new cache line
                    copy_matrix(block.T, spare[: block.shape[1], : len(block)])
                    block = spare[: block.shape[1], : len(block)].T
                multiply_packed(block[done:], panels, start[done:], result[done:], 1)
                finish(epilogue if k + depth >= len(b) else 0, result)


def multiply(part: int, parts: int, arrays: tuple[Array, ...], packed: Array, scratch: Array, epilogue: int) -> None:
    """For `(a, b, base, c)`. `packed` holds the panels of `b`, or none."""
    a, b, base, c = arrays
    top, bottom, left, right = patch_of(part, parts, len(c), c.shape[1], packed)
    window, own = (slice(top, bottom), slice(left, right)), packed[left // packed.shape[2] :]
    if not (len(base) or len(packed) or epilogue) and is_sparse(b):
        multiply_by_sparse(a[top:bottom], b[:, left:right], c[window], scratch[part])
    elif top < bottom:
        _multiply(a[top:bottom], b[:, left:right], own, base[window], c[window], scratch[part], epilogue)


def multiply_stacks(part: int, parts: int, a: Array, b: Array, c: Array, accumulate: bool, scratch: Array) -> None:
    """Where whole products would not divide evenly, each is cut into patches."""
    count, unpacked = c.shape[0] * c.shape[1], scratch[part, :0]
    patches = (2 * parts + count - 1) // count if count % parts else 1
    first, stop = share(part, parts, count * patches, 1)
    for item in range(first, stop):
        i, j = divmod(item // patches, c.shape[1])
        top, bottom, left, right = patch_of(item % patches, patches, c.shape[2], c.shape[3], unpacked)
        block = c[i, j, top:bottom, left:right]
        base = block[: len(block) if accumulate else 0]
        _multiply(a[i, j, top:bottom], b[i, j, :, left:right], unpacked, base, block, scratch[part], 0)


def multiply_thin(part: int, parts: int, arrays: tuple[Array, ...], epilogue: int) -> None:
    """For a few rows of `a` and a column-major `b`, where packing would cost more than the product."""
    c = arrays[3]
    left, right = share(part, parts, c.shape[1], VECTOR_BYTES // c.itemsize)
    dot_columns(arrays, left, right)
    finish(epilogue, c[:, left:right])
