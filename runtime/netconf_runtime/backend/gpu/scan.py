"""Fitting a recurrence into the kernel of `cuda/scan.cuh`.

The units are cut into slices. A block holds the matrix's columns for one slice in its registers, and takes a few
examples through all the steps. Within it, each thread holds some of those columns for a part of the depth.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cupy

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.gpu.kernels import Grid, strides_of
from netconf_runtime.backend.gpu.source import PACK_BYTES, WARP

_MOST_THREADS, _MOST_EXAMPLES = 256, 16
_REGISTERS = 200  # for a thread's weights and inputs, of the 255 that it can have

# Times are in the cycles of a multiprocessor, which starts an instruction for four warps in each.
# They are estimates, and bear on speed alone.
_CELL_TIME, _MAIL_TIME, _LIBRARY_TIME = 600, 1500, 11_000
_MAIL_BYTES, _LIBRARY_MULTIPLICATIONS = 24, 80  # in a cycle


class Sizes(NamedTuple):
    """The constants of the kernel."""

    UNITS: int
    GATES: int
    """The blocks of UNITS columns in the matrix."""
    DEPTH: int
    SLICE: int
    SLICES: int
    EXAMPLES: int
    """Those that a block takes at a time."""
    THREADS: int
    COLUMNS: int
    """Those that a thread holds."""
    SPLITS: int
    """The threads that share a column."""
    REACH: int
    """The rows that a thread holds."""
    SHARE_STRIDE: int
    """Chosen so that the threads of a warp read their shares from different banks."""


class Wiring(NamedTuple):
    """Which operands are the same memory. The kernel passes those on in registers. -1 stands for none."""

    carried_from: tuple[int, ...]
    """For each input, the output of the step before that it is."""
    is_constant: tuple[int, ...]
    target_block: tuple[int, ...]
    """For each input, the block of the product that is added to it."""
    source_block: tuple[int, ...]
    """For each output, the block of the matrix's rows that it is multiplied by."""


def wiring_of(inputs: Sequence[Array], outputs: Sequence[Array], sources: Array, targets: Array) -> Wiring | None:
    """None unless the product leads from the cell's outputs to its inputs."""
    units = inputs[0].shape[-1]

    def place(x: Any, step: int = 0, column: int = 0) -> tuple[int, int, int]:
        by_step, by_example, _ = strides_of(x)
        # With two steps, `sources` and `targets` have only one, and so no stride to compare.
        return x.data.ptr + (step * by_step + column) * x.itemsize, by_example, by_step * (len(sources) > 1)

    def blocks(x: Array) -> list[tuple[int, int, int]]:
        return [place(x, column=start) for start in range(0, x.shape[-1], units)]

    def positions(places: list[tuple[int, int, int]], among: list[tuple[int, int, int]]) -> tuple[int, ...]:
        return tuple(among.index(each) if each in among else -1 for each in places)

    read, written = [place(x, step=1) for x in inputs], [place(y) for y in outputs]
    if not (set(blocks(targets)) <= set(read) and set(blocks(sources)) <= set(written)):
        return None
    constants = tuple(int(len(x) == 1) for x in inputs)
    return Wiring(
        positions(read, written), constants, positions(read, blocks(targets)), positions(written, blocks(sources))
    )


@functools.lru_cache(maxsize=256)
def arrangement(
    units: int, shape: tuple[int, int], examples: int, inputs: int, itemsize: int
) -> tuple[Sizes, Grid] | None:
    """The quickest for a matrix of this shape, or None if a cuBLAS product for each step should be quicker still."""
    device = cupy.cuda.Device().attributes
    processors, (depth, columns) = device["MultiProcessorCount"], shape
    best, least = None, _LIBRARY_TIME + examples * depth * columns / (processors * _LIBRARY_MULTIPLICATIONS)
    most_slices = min(processors, units) if device["CooperativeLaunch"] else 1
    for width in sorted({_divided(units, slices) for slices in range(1, most_slices + 1)}):
        tiles = _tiles(depth, columns // units * width, _REGISTERS * 4 // itemsize - inputs, itemsize)
        if (tile := min(tiles, default=None)) is None:
            continue
        slices, (time, own, splits, reach, groups) = _divided(units, width), tile
        for taken in range(1, min(_MOST_EXAMPLES, _MOST_THREADS // width, examples) + 1):
            threads = _divided(max(groups * splits, taken * width), WARP) * WARP
            stride = threads + (groups - threads) % WARP
            shared_bytes = taken * (splits * reach + own * stride) * itemsize
            teams = min(processors // slices, _divided(examples, taken))
            mail = (slices > 1) * (_MAIL_TIME + taken * depth * itemsize / _MAIL_BYTES)
            total = _divided(examples, teams * taken) * (_CELL_TIME + taken * time + mail)
            if total < least and shared_bytes <= device["MaxSharedMemoryPerBlockOptin"]:
                sizes = Sizes(units, columns // units, depth, width, slices, taken, threads, own, splits, reach, stride)
                best, least = (sizes, Grid(teams * slices, threads, shared_bytes)), total
    return best


def _tiles(depth: int, columns: int, most_weights: int, itemsize: int) -> Iterator[tuple[int, int, int, int, int]]:
    """The ways for a block's threads to hold a matrix, each with its time for one example first."""
    packed = PACK_BYTES // itemsize
    for own in range(1, 9):
        groups = _divided(columns, own)
        for splits in range(1, _MOST_THREADS // groups + 1):
            reach, warps = _divided(depth, splits * packed) * packed, _divided(groups * splits, WARP)
            if own * reach <= most_weights:
                multiplying, reading = reach * max(own * _divided(warps, 4), 4), 4 * warps * (reach // packed + own)
                yield max(multiplying, reading) + 2 * splits, own, splits, reach, groups


def _divided(total: int, by: int) -> int:
    return -(-total // by)
