"""The innermost pieces of a matrix product, in LLVM's vector instructions.

The right-hand matrix is first packed into panels, [panel, depth, column], a few vectors wide. A tile then keeps
a few rows of one panel's results in registers while it walks the depth.

Every product is `c = base + a @ b`. The base is `c` itself, a row of biases that is repeated, or empty.
"""

from typing import Any

from numba.core import cgutils

from netconf_runtime.backend.cpu.jit import emitter
from netconf_runtime.backend.cpu.vectors import (
    CACHE_LINE_BYTES,
    INT64,
    REGISTERS,
    VECTOR_BYTES,
    Lanes,
    Value,
    View,
    cases,
    lesser,
    loop,
    up_to,
    whole_and_partial,
)

PANEL_VECTORS = 3
PANEL_BYTES = PANEL_VECTORS * VECTOR_BYTES
# With a single row, three sums would each wait for their last addition, so its tile takes several panels.
SINGLE_ROW_PANELS = 3
_DEEP = 32  # a tile of this depth lasts long enough to hide a fetch from memory


def _height(vectors: int) -> int:
    """The rows whose sums fit the registers, beside the operands. Each also needs a register for its address."""
    return min((REGISTERS - 4) // vectors, 8)


TILE_ROWS = _height(PANEL_VECTORS)


class Strip:
    """Emits the tiles of one panel, from the top of `c` to its bottom."""

    def __init__(self, lanes: Lanes, views: list[View], panel: Value, following: Value = None) -> None:
        """The `following` panel is fetched meanwhile, a share by each tile."""
        self._lanes, self._builder = lanes, lanes.builder
        self._a, self._panels, self._base, self._c = views
        self._panel, self._following = panel, following
        self._column = self._builder.mul(panel, INT64(PANEL_VECTORS * lanes.count))
        self._columns_left = self._builder.sub(self._c.shape[1], self._column)

    def emit(self, single_row_panels: int = 1) -> None:
        builder, count, rows = self._builder, self._lanes.count, self._c.shape[0]
        widest, zero = PANEL_VECTORS * single_row_panels, self._lanes.constant(0)
        limit = builder.select(builder.icmp_signed("==", rows, INT64(1)), INT64(widest), INT64(PANEL_VECTORS))
        vectors = builder.sdiv(builder.add(self._columns_left, INT64(count - 1)), INT64(count))
        for width in cases(builder, lesser(builder, vectors, limit), range(1, widest + 1)):
            tallest = _height(width) if width <= PANEL_VECTORS else 1
            with loop(builder, INT64(0), rows, tallest) as top:
                left = lesser(builder, builder.sub(rows, top), INT64(tallest))
                self._claim(top, left, width)
                tile_rows = [builder.add(top, INT64(offset)) for offset in range(tallest)]
                sums = [[cgutils.alloca_once_value(builder, zero) for _ in range(width)] for _ in tile_rows]
                for height in cases(builder, left, range(1, tallest + 1)):
                    self._multiply(tile_rows[:height], sums[:height])
                self._write(tile_rows, left, sums)  # once for all heights, since it is most of what there is to compile

    def _claim(self, top: Value, height: Value, width: int) -> None:
        """Fetch the results' memory while they are being summed. Another core may well hold it."""
        lanes, builder = self._lanes, self._builder
        last, line = width * lanes.count - 1, CACHE_LINE_BYTES * 8 // lanes.bits
        is_deep = builder.icmp_signed(">=", self._a.shape[1], INT64(_DEEP))
        with builder.if_then(is_deep), loop(builder, top, builder.add(top, height)) as row:
            start = lanes.advance(self._c.address(row), self._column)
            for offset in (*range(0, last, line), last):
                lanes.prefetch(lanes.advance(start, INT64(offset)), to_write=True)

    def _vector_address(self, k: Value, further_panels: int, vector: int) -> Value:
        lanes, builder = self._lanes, self._builder
        panel = self._panels.address(builder.add(self._panel, INT64(further_panels)))
        line = lanes.advance(panel, builder.mul(k, INT64(PANEL_VECTORS * lanes.count)))
        return lanes.advance(line, INT64(vector * lanes.count))

    def _fetch_ahead(self, top: Value, k: Value) -> None:
        builder, depth = self._builder, self._a.shape[1]
        tiles = builder.sdiv(builder.add(self._c.shape[0], INT64(TILE_ROWS - 1)), INT64(TILE_ROWS))
        step = lesser(builder, builder.sdiv(INT64(PANEL_BYTES), tiles), INT64(CACHE_LINE_BYTES))
        turn = builder.add(builder.mul(builder.sdiv(top, INT64(TILE_ROWS)), depth), k)
        self._lanes.prefetch(builder.gep(self._panels.address(self._following), [builder.mul(turn, step)]))

    def _multiply(self, rows: list[Value], sums: list[list[Value]]) -> None:
        lanes, builder, width = self._lanes, self._builder, len(sums[0])
        with loop(builder, INT64(0), self._a.shape[1]) as k:
            if self._following is not None and (len(rows), width) == (TILE_ROWS, PANEL_VECTORS):
                self._fetch_ahead(rows[0], k)
            vectors = [lanes.load(self._vector_address(k, *divmod(v, PANEL_VECTORS))) for v in range(width)]
            for row, row_sums in zip(rows, sums, strict=True):
                factor = lanes.load_splat(self._a.address(row, k))
                for vector, total in zip(vectors, row_sums, strict=True):
                    builder.store(lanes.math("fmuladd", factor, vector, builder.load(total)), total)

    def _write(self, rows: list[Value], height: Value, sums: list[list[Value]]) -> None:
        lanes, builder, width = self._lanes, self._builder, len(sums[0])
        columns = [builder.add(self._column, INT64(v * lanes.count)) for v in range(width)]
        last = builder.sub(self._columns_left, INT64((width - 1) * lanes.count))
        has_base = builder.icmp_signed(">", self._base.shape[0], INT64(0))
        for whole in whole_and_partial(builder, builder.icmp_signed(">=", last, INT64(lanes.count))):
            masks = [None] * (width - 1) + [None if whole else lanes.first(last)]
            for index in up_to(builder, height, len(rows)):
                row, cells = rows[index], list(zip(columns, sums[index], masks, strict=True))
                with builder.if_then(has_base):
                    for column, total, mask in cells:
                        base = lanes.load(lanes.advance(self._base.address(row), column), mask)
                        builder.store(builder.fadd(builder.load(total), base), total)
                for column, total, mask in cells:
                    lanes.store(builder.load(total), lanes.advance(self._c.address(row), column), mask)


@emitter()
def strip(builder: Any, arrays: list[View], panel: Value, following: Value) -> None:
    """One panel's columns of the product, for `(a, panels, base, c)`. The rows of `base` and `c` are contiguous."""
    Strip(Lanes(builder, arrays[0].bits), arrays, panel, following).emit(SINGLE_ROW_PANELS)


@emitter()
def dot_columns(builder: Any, arrays: list[View], left: Value, stop: Value) -> None:
    """A range of the product's columns, for `(a, b, base, c)` where the columns of `b` are contiguous."""
    a, b, base, c = arrays
    lanes = Lanes(builder, a.bits)
    sums = [cgutils.alloca_once(builder, lanes.type) for _ in range(lanes.count)]
    with loop(builder, left, stop, lanes.count) as first, loop(builder, INT64(0), c.shape[0]) as row:
        # Past the edge the last column is taken again, and left out of the result.
        numbers = [builder.add(first, INT64(lane)) for lane in range(lanes.count)]
        starts = [b.address(INT64(0), lesser(builder, j, builder.sub(stop, INT64(1)))) for j in numbers]
        for total in sums:
            builder.store(lanes.constant(0), total)
        for k, mask in lanes.across(INT64(0), b.shape[0]):
            factor = lanes.load(lanes.advance(a.address(row), k), mask)
            # A bag of words then reads few of the weights.
            with builder.if_then(builder.icmp_signed("!=", lanes.nonzero(factor), INT64(0)), likely=True):
                for start, total in zip(starts, sums, strict=True):
                    weights = lanes.load(lanes.advance(start, k), mask)
                    builder.store(lanes.math("fmuladd", factor, weights, builder.load(total)), total)
        left_over = builder.sub(stop, first)
        added = builder.select(builder.icmp_signed(">", base.shape[0], INT64(0)), left_over, INT64(0))
        result = lanes.sums([builder.load(total) for total in sums])
        result = builder.fadd(result, lanes.load(lanes.advance(base.address(row), first), lanes.first(added)))
        lanes.store(result, lanes.advance(c.address(row), first), lanes.first(left_over))
