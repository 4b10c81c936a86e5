"""Products with a factor that is nearly all zeros, such as one-hot vectors or bags of words."""

from typing import Any

from numba import types
from numba.core import cgutils

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.jit import emitter, jitted
from netconf_runtime.backend.cpu.tiles import PANEL_VECTORS
from netconf_runtime.backend.cpu.vectors import INT64, Lanes, Value, View, loop

# One value in so many may be other than zero, for skipping the rest to pay.
_RARE_ON_THE_LEFT, _RARE_ON_THE_RIGHT = 8, 64
_BLOCK_ROWS, _BLOCK_COLUMNS = 64, 128  # of a result that stays in the first-level cache


def _nonzero(lanes: Lanes, row: View, position: Value, mask: Value) -> Value:
    return lanes.nonzero(lanes.load(lanes.advance(row.address(), position), mask))


@emitter(types.int64)
def _count(builder: Any, row: View) -> Value:
    lanes, count = Lanes(builder, row.bits), cgutils.alloca_once_value(builder, INT64(0))
    for position, mask in lanes.across(INT64(0), row.shape[0]):
        builder.store(builder.add(builder.load(count), builder.ctpop(_nonzero(lanes, row, position, mask))), count)
    return builder.load(count)


@emitter(types.int64)
def _list(builder: Any, row: View, room: View) -> Value:
    """Write where a contiguous row is not zero to `room`, as int64, and give the count."""
    lanes, count = Lanes(builder, row.bits), cgutils.alloca_once_value(builder, INT64(0))
    for position, mask in lanes.across(INT64(0), row.shape[0]):
        left = cgutils.alloca_once_value(builder, _nonzero(lanes, row, position, mask))
        first = builder.load(count)
        builder.store(builder.add(first, builder.ctpop(builder.load(left))), count)
        with loop(builder, first, builder.load(count)) as index:
            bits = builder.load(left)
            builder.store(builder.add(position, builder.cttz(bits, cgutils.true_bit)), room.integer_address(index))
            builder.store(builder.and_(bits, builder.sub(bits, INT64(1))), left)
    return builder.load(count)


@emitter(types.int64)
def _listed(builder: Any, room: View, index: Value) -> Value:
    return room.integer(index)


@emitter()
def _gather(builder: Any, arrays: list[View], room: View, i: Value, count: Value) -> None:
    """Row `i` of the product, from the listed terms. It adds in the order of a tile, and so gives the same bits."""
    a, panels, base, c = arrays
    lanes = Lanes(builder, a.bits)
    for column, mask in lanes.across(INT64(0), c.shape[1]):
        panel, offset = builder.udiv(column, width := INT64(PANEL_VECTORS * lanes.count)), builder.urem(column, width)
        total = cgutils.alloca_once_value(builder, lanes.constant(0))
        with loop(builder, INT64(0), count) as term:
            k = room.integer(term)
            factors = lanes.load_splat(a.address(i, k)), lanes.load(lanes.advance(panels.address(panel, k), offset))
            builder.store(lanes.math("fmuladd", *factors, builder.load(total)), total)
        with builder.if_then(builder.icmp_signed(">", base.shape[0], INT64(0))):
            held = lanes.load(lanes.advance(base.address(i), column), mask)
            builder.store(builder.fadd(builder.load(total), held), total)
        lanes.store(builder.load(total), lanes.advance(c.address(i), column), mask)


@jitted
def multiply_sparse_rows(a: Array, panels: Array, base: Array, c: Array, room: Array) -> int:
    """Work out the product's rows for as long as those of `a` are sparse, and give their number."""
    for i in range(len(a)):
        if a.strides[1] != a.itemsize or _count(a[i]) * _RARE_ON_THE_LEFT > a.shape[1]:
            return i
        _gather((a, panels, base, c), room, i, _list(a[i], room))
    return len(a)


@jitted
def is_sparse(b: Array) -> bool:
    """Whether `multiply_by_sparse` can take it, and gains. It reads little of a matrix that is not sparse."""
    spare = b.size // _RARE_ON_THE_RIGHT if b.strides[1] == b.itemsize else -1
    for k in range(len(b)):
        if spare < 0:
            return False
        spare -= _count(b[k])
    return spare >= 0


@jitted
def multiply_by_sparse(a: Array, b: Array, c: Array, room: Array) -> None:
    """`c = a @ b`, which is the gradient of the weights that a sparse input meets."""
    for left in range(0, c.shape[1], _BLOCK_COLUMNS):
        for top in range(0, len(c), _BLOCK_ROWS):
            block = c[top : top + _BLOCK_ROWS, left : left + _BLOCK_COLUMNS]
            _clear(block)
            for k in range(len(b)):
                row, factors = b[k, left : left + _BLOCK_COLUMNS], a[top : top + _BLOCK_ROWS, k]
                for term in range(_list(row, room)):
                    j = _listed(room, term)
                    value, column = row[j], block[:, j]
                    for i in range(len(column)):
                        column[i] += factors[i] * value


@emitter()
def _clear(builder: Any, block: View) -> None:
    lanes = Lanes(builder, block.bits)
    with loop(builder, INT64(0), block.shape[0]) as row:
        for column, mask in lanes.across(INT64(0), block.shape[1]):
            lanes.store(lanes.constant(0), lanes.advance(block.address(row), column), mask)
