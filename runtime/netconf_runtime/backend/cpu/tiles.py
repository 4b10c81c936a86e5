"""The innermost pieces of a matrix product, in LLVM's vector instructions.

The right-hand matrix is first packed into panels, [panel, depth, column], a few vectors wide. A tile then keeps
a few rows of one panel's results in registers while it walks the depth.
"""

import functools
from typing import Any

from numba import types
from numba.core import cgutils

from netconf_runtime.backend.cpu.jit import intrinsic
from netconf_runtime.backend.cpu.vectors import (
    CACHE_LINE_BYTES,
    INT64,
    Lanes,
    Value,
    View,
    lesser,
    loop,
    whole_and_partial,
)

# Twelve sums, three loaded vectors and one broadcast fill the sixteen registers of AVX2.
TILE_ROWS = 4
PANEL_VECTORS = 3
# With a single row, three sums would each wait for their last addition, so its tile takes several panels.
SINGLE_ROW_PANELS = 3
_DEEP = 32  # a tile of this depth lasts long enough to hide a fetch from memory


@intrinsic
def pack_square(typing: Any, matrix: Any, panels: Any, row: Any, column: Any) -> Any:
    """Copy a square, one vector wide, from a matrix with contiguous rows or columns. Past the edge it is zero."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        source, target = View(context, builder, matrix, args[0]), View(context, builder, panels, args[1])
        lanes = Lanes(builder, matrix.dtype.bitwidth)
        corner = args[2:]
        left = [builder.sub(length, start) for length, start in zip(source.shape, corner, strict=True)]
        width = INT64(PANEL_VECTORS * lanes.count)
        destination = target.address(builder.sdiv(corner[1], width), corner[0], builder.srem(corner[1], width))

        def copy(axis: int) -> None:
            """Load a vector for each index of `axis`."""
            is_whole = builder.and_(*(builder.icmp_signed(">=", count, INT64(lanes.count)) for count in left))
            for whole in whole_and_partial(builder, is_whole):
                vectors = []
                for line in map(INT64, range(lanes.count)):
                    address = builder.gep(source.address(*corner), [builder.mul(line, source.strides[axis])])
                    length = builder.select(builder.icmp_signed("<", line, left[axis]), left[1 - axis], INT64(0))
                    vectors.append(lanes.load(address, None if whole else lanes.first(length)))
                    if whole:  # lines lie too far apart for the processor to foresee the next panel's
                        lanes.prefetch(lanes.advance(address, builder.mul(width, INT64(2))))
                for line, vector in enumerate(lanes.transpose(vectors) if axis else vectors):
                    lanes.store(vector, lanes.advance(destination, builder.mul(INT64(line), width)))

        has_rows = builder.icmp_unsigned("<=", source.strides[1], INT64(lanes.bits // 8))
        with builder.if_else(has_rows) as arms:
            for axis, arm in enumerate(arms):
                with arm:
                    copy(axis)

    return types.none(matrix, panels, types.int64, types.int64), generate


class Tile:
    """Emits `c[row:, column:] = a[row:] @ panel`, plus the bias, plus what `c` held if it accumulates."""

    def __init__(self, lanes: Lanes, views: list[View], row: Value, panel: Value, accumulate: Value) -> None:
        self._lanes = lanes
        self._a, self._panels, self._bias, self._c = views
        self._row, self._panel, self._accumulate = row, panel, accumulate
        self._column = lanes.builder.mul(panel, INT64(PANEL_VECTORS * lanes.count))
        self._columns_left = lanes.builder.sub(self._c.shape[1], self._column)

    def emit(self, single_row_panels: int = 1) -> None:
        """Branch to the code for the number of rows and vectors that are left, up to a full tile."""
        builder, count = self._lanes.builder, self._lanes.count
        rows = lesser(builder, builder.sub(self._c.shape[0], self._row), INT64(TILE_ROWS))
        vectors = builder.sdiv(builder.add(self._columns_left, INT64(count - 1)), INT64(count))
        widest = PANEL_VECTORS * single_row_panels
        is_single = builder.icmp_signed("==", self._c.shape[0], INT64(1))
        vectors = lesser(builder, vectors, builder.select(is_single, INT64(widest), INT64(PANEL_VECTORS)))
        size = builder.add(builder.mul(rows, INT64(16)), vectors)
        done = builder.append_basic_block()
        switch = builder.switch(size, done)
        for height in range(1, TILE_ROWS + 1):
            for width in range(1, (widest if height == 1 else PANEL_VECTORS) + 1):
                block = builder.append_basic_block()
                switch.add_case(height * 16 + width, block)
                builder.position_at_end(block)
                self.emit_exactly(height, width)
                builder.branch(done)
        builder.position_at_end(done)

    def emit_exactly(self, height: int, width: int) -> None:
        self._claim(height, width)
        self._write(self._multiply(height, width))

    def _claim(self, height: int, width: int) -> None:
        """Fetch the results' memory while they are being summed. Another core may well hold it."""
        lanes, builder = self._lanes, self._lanes.builder
        last, line = width * lanes.count - 1, CACHE_LINE_BYTES * 8 // lanes.bits
        with builder.if_then(builder.icmp_signed(">=", self._a.shape[1], INT64(_DEEP))):
            for row in self._rows(height):
                start = lanes.advance(self._c.address(row), self._column)
                for offset in (*range(0, last, line), last):
                    lanes.prefetch(lanes.advance(start, INT64(offset)), to_write=True)

    def _rows(self, height: int) -> list[Value]:
        return [self._lanes.builder.add(self._row, INT64(offset)) for offset in range(height)]

    def _vector_address(self, k: Value, further_panels: int, vector: int) -> Value:
        lanes, builder = self._lanes, self._lanes.builder
        panel = self._panels.address(builder.add(self._panel, INT64(further_panels)))
        line = lanes.advance(panel, builder.mul(k, INT64(PANEL_VECTORS * lanes.count)))
        return lanes.advance(line, INT64(vector * lanes.count))

    def _multiply(self, height: int, width: int) -> list[list[Value]]:
        lanes, builder = self._lanes, self._lanes.builder
        sums = [[cgutils.alloca_once_value(builder, lanes.constant(0)) for _ in range(width)] for _ in range(height)]
        with loop(builder, INT64(0), self._a.shape[1]) as k:
            vectors = [lanes.load(self._vector_address(k, *divmod(v, PANEL_VECTORS))) for v in range(width)]
            for row, row_sums in zip(self._rows(height), sums, strict=True):
                factor = lanes.load_splat(self._a.address(row, k))
                for vector, total in zip(vectors, row_sums, strict=True):
                    builder.store(lanes.math("fmuladd", factor, vector, builder.load(total)), total)
        return sums

    def _write(self, sums: list[list[Value]]) -> None:
        lanes, builder = self._lanes, self._lanes.builder
        width = len(sums[0])
        columns = [builder.add(self._column, INT64(v * lanes.count)) for v in range(width)]
        last = builder.sub(self._columns_left, INT64((width - 1) * lanes.count))
        for whole in whole_and_partial(builder, builder.icmp_signed(">=", last, INT64(lanes.count))):
            masks = [None] * (width - 1) + [None if whole else lanes.first(last)]
            cells = [
                (total, lanes.advance(self._c.address(row), column), column, mask)
                for row, row_sums in zip(self._rows(len(sums)), sums, strict=True)
                for total, column, mask in zip(row_sums, columns, masks, strict=True)
            ]
            with builder.if_then(builder.icmp_signed(">", self._bias.shape[0], INT64(0))):
                for total, _, column, mask in cells:
                    bias = lanes.load(lanes.advance(self._bias.address(), column), mask)
                    builder.store(builder.fadd(builder.load(total), bias), total)
            with builder.if_then(self._accumulate):
                for total, address, _, mask in cells:
                    builder.store(builder.fadd(builder.load(total), lanes.load(address, mask)), total)
            for total, address, _, mask in cells:
                lanes.store(builder.load(total), address, mask)


@intrinsic
def tile(typing: Any, a: Any, panels: Any, bias: Any, c: Any, row: Any, panel: Any, accumulate: Any) -> Any:
    """One tile of `c = a @ panels + bias`. An empty `bias` is none; the rows of `c` are contiguous."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        views = [View(context, builder, kind, value) for kind, value in zip(signature.args[:4], args, strict=False)]
        Tile(Lanes(builder, a.dtype.bitwidth), views, *args[4:]).emit(SINGLE_ROW_PANELS)

    return types.none(a, panels, bias, c, types.int64, types.int64, types.boolean), generate


@intrinsic
def dot_columns(typing: Any, x: Any, matrix: Any, y: Any) -> Any:
    """`y += x @ matrix`, for contiguous vectors and a matrix with contiguous columns."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        source, columns, target = (View(context, builder, *pair) for pair in zip(signature.args, args, strict=True))
        lanes = Lanes(builder, x.dtype.bitwidth)
        depth, width = columns.shape
        sums = [cgutils.alloca_once(builder, lanes.type) for _ in range(lanes.count)]
        with loop(builder, INT64(0), width, lanes.count) as first:
            # Past the edge the last column is taken again, and left out of the result.
            numbers = [builder.add(first, INT64(lane)) for lane in range(lanes.count)]
            starts = [columns.address(INT64(0), lesser(builder, j, builder.sub(width, INT64(1)))) for j in numbers]
            for total in sums:
                builder.store(lanes.constant(0), total)
            for k, mask in lanes.across(INT64(0), depth):
                factor = lanes.load(lanes.advance(source.address(), k), mask)
                for start, total in zip(starts, sums, strict=True):
                    weights = lanes.load(lanes.advance(start, k), mask)
                    builder.store(lanes.math("fmuladd", factor, weights, builder.load(total)), total)
            address, inside = lanes.advance(target.address(), first), lanes.first(builder.sub(width, first))
            partial_sums = lanes.transpose([builder.load(total) for total in sums])
            lanes.store(functools.reduce(builder.fadd, partial_sums, lanes.load(address, inside)), address, inside)

    return types.none(x, matrix, y), generate
