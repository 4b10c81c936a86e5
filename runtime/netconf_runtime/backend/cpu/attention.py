"""Attention in tiles: the scores of a block of queries are made, weighted and used while they are in the cache.

The backward pass makes them again, so memory grows only in step with the length.
"""

import math

import numpy as np

from netconf_runtime.backend.attention import IGNORED, Attended, by_head
from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.copying import copy_matrix
from netconf_runtime.backend.cpu.jit import jitted
from netconf_runtime.backend.cpu.jobs import Kernel, share
from netconf_runtime.backend.cpu.launcher import Launcher
from netconf_runtime.backend.cpu.products import multiply_packed, pack
from netconf_runtime.backend.cpu.sweep import sweep
from netconf_runtime.backend.cpu.vectors import CACHE_LINE_BYTES
from netconf_runtime.formulas.activations import as_shares, odds_of
from netconf_runtime.formulas.derivatives import gradients
from netconf_runtime.formulas.expression import Level, is_zero, where, with_slope
from netconf_runtime.formulas.program import Formula, Program, Recorder

Arrays = tuple[Array, ...]

_ROWS = 32  # queries in a block
_LEAST_ITEMS = 16  # that the backward pass is cut into, for as many threads
_WEIGHTING = 40  # the work of one score's softmax, in the units of `launcher`


def _weights_and_slopes() -> Program:
    """Turns the odds into weights, and the gradient of the weights into that of the scores."""
    recorder = Recorder()
    (odds, d_weights), scale = recorder.arrays(2), recorder.scalar()
    scores = Recorder().array()  # never read, since an exponential is its own slope
    weights = as_shares(with_slope(odds, scores * scale, odds))
    return recorder.program([weights, *gradients([weights], [d_weights], [scores])])


# Softmax in its two halves. As one program it would take each exponential twice: for the sum, and for the result.
_LEVELS = Level.ELEMENT, Level.ELEMENT, Level.SCALAR
_ODDS = Formula(lambda z, _, scale: odds_of(z * scale), *_LEVELS).forward
_MASKED_ODDS = Formula(lambda z, mask, scale: odds_of(where(is_zero(mask), IGNORED, z) * scale), *_LEVELS).forward
_WEIGHTS = Formula(as_shares).forward
_WEIGHTS_AND_SLOPES = _weights_and_slopes()


def attend(backend: Launcher, heads: int, queries: Array, keys: Array, values: Array, mask: Array | None) -> Attended:
    q, k, v = (by_head(backend.with_rows(x), heads) for x in (queries, keys, values))
    (examples, _, length, size), (steps, value_size) = q.shape, v.shape[2:]
    present = np.ones((1, steps), backend.dtype) if mask is None else backend.contiguous(mask[..., 0].T)
    inputs = q, k, v, np.broadcast_to(present, (examples, steps))
    odds, scale, pairs = _ODDS if mask is None else _MASKED_ODDS, np.array([size**-0.5]), examples * heads
    work = pairs * length * steps * (size + value_size + _WEIGHTING)
    line = CACHE_LINE_BYTES // backend.dtype.itemsize
    pitch = (math.ceil(steps / line) | 1) * line  # rows a power of two apart would compete for the same sets of a cache

    def room(items: int, *shapes: tuple[int, ...]) -> Arrays:
        return tuple(backend.empty((min(items, backend.threads), *shape)) for shape in shapes)

    def launch(kernel: Kernel, work: int, following: Program, arrays: Arrays, own: Arrays) -> None:
        backend.launch(kernel, work, odds, following, scale, arrays, own, variant=odds.text, most=len(own[0]))

    def backward(dy: Array) -> list[Array]:
        # Every query adds to the gradient of every key, so threads that share a head each need a slab of sums.
        slabs = min(math.ceil(_LEAST_ITEMS / pairs), math.ceil(length / _ROWS))
        d_queries, sums = backend.empty(queries.shape), [backend.empty((slabs, *x.shape)) for x in (keys, values)]
        arrays = *inputs, *(by_head(x, heads) for x in (backend.with_rows(dy), d_queries, *sums))
        packed = (size, steps), (value_size, steps), (steps, size), (_ROWS, max(size, value_size))
        blocks = *[(min(length, _ROWS), pitch)] * 2, (steps, size), (steps, value_size)
        own = room(pairs * slabs, *map(backend.panels_for, packed), *blocks)
        launch(_backward, work * 5 // 2, _WEIGHTS_AND_SLOPES, arrays, own)
        return [d_queries, *map(backend.sum_slabs, sums)]

    mean, packed = backend.empty((length, examples, values.shape[2])), ((size, steps), (steps, value_size))
    own = room(pairs * math.ceil(length / _ROWS), *map(backend.panels_for, packed), (_ROWS, pitch))
    launch(_forward, work, _WEIGHTS, (*inputs, by_head(mean, heads)), own)
    return mean, backward


@jitted
def _product(a: Array, panels: Array, c: Array, accumulate: bool) -> None:
    multiply_packed(a, panels, c[: len(c) * accumulate], c, 1)


def _forward(
    part: int, parts: int, odds: Program, weights: Program, scale: Array, arrays: Arrays, room: Arrays
) -> None:
    """`room` holds, for each part: the panels of the keys' columns and of the values' rows, and a block of scores."""
    queries, keys, values, mask, mean = arrays
    key_columns, value_rows = room[0][part], room[1][part]
    (examples, heads, length, _), steps = queries.shape, keys.shape[2]
    blocks = (length + _ROWS - 1) // _ROWS
    first, stop = share(part, parts, examples * heads * blocks, 1)
    for item in range(first, stop):
        example, top = item // blocks // heads, item % blocks * _ROWS
        head = item // blocks % heads
        if item == first or not top:
            pack(keys[example, head].T, key_columns)
            pack(values[example, head], value_rows)
        q = queries[example, head, top : top + _ROWS]
        block = room[2][part, : len(q), :steps]
        _product(q, key_columns, block, False)
        sweep(odds, (block, mask[example : example + 1], block), scale, 0, (0, len(q)), (0, steps))
        sweep(weights, (block, block), None, 0, (0, len(q)), (0, steps))
        _product(block, value_rows, mean[example, head, top : top + _ROWS], False)


def _backward(
    part: int, parts: int, odds: Program, slopes: Program, scale: Array, arrays: Arrays, room: Arrays
) -> None:
    """`room` holds, for each part: four sets of panels, a block of scores and one of their gradient, and two sums."""
    queries, keys, values, mask, d_mean, d_queries, d_keys, d_values = arrays
    key_columns, value_columns, key_rows, panels = room[0][part], room[1][part], room[2][part], room[3][part]
    key_sums, value_sums = room[6][part], room[7][part]
    (examples, heads, length, _), steps, slabs = queries.shape, keys.shape[2], len(d_keys)
    first, stop = share(part, parts, examples * heads * slabs, 1)
    for item in range(first, stop):
        example, head, slab = item // slabs // heads, item // slabs % heads, item % slabs
        if item == first or not slab:
            pack(keys[example, head].T, key_columns)
            pack(values[example, head].T, value_columns)
            pack(keys[example, head], key_rows)
        start, end = share(slab, slabs, length, 1)
        for top in range(start, end, _ROWS):
            rows = slice(top, min(top + _ROWS, end))
            q, dy = queries[example, head, rows], d_mean[example, head, rows]
            block, d_block = room[4][part, : len(q), :steps], room[5][part, : len(q), :steps]
            _product(q, key_columns, block, False)
            sweep(odds, (block, mask[example : example + 1], block), scale, 0, (0, len(q)), (0, steps))
            _product(dy, value_columns, d_block, False)
            sweep(slopes, (block, d_block, block, d_block), scale, 0, (0, len(q)), (0, steps))
            _product(d_block, key_rows, d_queries[example, head, rows], False)
            pack(q, panels)
            _product(d_block.T, panels, key_sums, top > start)
            pack(dy, panels)
            _product(block.T, panels, value_sums, top > start)
        copy_matrix(key_sums, d_keys[slab, example, head])
        copy_matrix(value_sums, d_values[slab, example, head])
