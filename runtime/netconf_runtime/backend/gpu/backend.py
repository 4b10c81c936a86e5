"""The back end's operations on a GPU. Only `to_numpy`, `fetch` and `wait` make the host wait."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import cupy
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from netconf_runtime.backend.base import Array, Backend, Call, Result, Scalars, as_rows, has_rows
from netconf_runtime.backend.gpu import kernels, products, scan
from netconf_runtime.backend.gpu.graphs import Arena, Graph
from netconf_runtime.backend.gpu.kernels import Grid, kernel
from netconf_runtime.backend.gpu.lanes import Footprint, byte_range
from netconf_runtime.backend.gpu.sliding import CupySliding
from netconf_runtime.backend.gpu.source import BLOCK, MOST_THREADS, PACK_BYTES, PER_THREAD, WARP, reduces
from netconf_runtime.formulas.program import Formula, Program

_LONG_ROW = 2048  # gets a block, where a program sums along it
_SUMMING_BLOCKS = 512  # enough to fill a large card; a fixed number, so that sums are the same on all
_MOST_UNSHARED = 1 << 19  # values; memory that is used twice would make small kernels wait for each other
_MOST_FOR_ONE_BLOCK = 1 << 16  # values that `total` adds
_PIECE = 8 * BLOCK  # the least that a block of `norms` takes

_SAME = Formula(lambda x: x)


class CupyBackend(Backend):
    """While it records, its arrays come from an arena, and its calls hold only their addresses.

    So a block of memory serves again as soon as the pass has no more use for it, just as without a recording.
    """

    name = "cupy"
    xp = cupy
    reuses_memory = True
    is_asynchronous = True
    most_scores = 1 << 28

    def __init__(self, dtype: DTypeLike) -> None:
        super().__init__(dtype)
        # Two, since the blocks that are free in the first are in use during a replay, whose calls may make arrays too.
        self._arena, self._scratch = Arena(), Arena()
        self._second_stream = cupy.cuda.Stream(non_blocking=True)
        self._whole_device = cupy.empty(1)
        self._arrived: list[Array] = []
        self._pieces = functools.lru_cache(maxsize=8)(_pieces)

    @property
    def sliding(self) -> CupySliding:
        return CupySliding(self, self.launch)

    def record(self, computation: Callable[[], Result]) -> tuple[Result, list[Call] | None]:
        self._graph = Graph(self._scratch)
        try:
            return super().record(computation)
        finally:
            del self._graph

    def condensed(self, calls: list[Call]) -> list[Call]:
        self._graph.calls = calls
        return [(self._graph.run, (self._arena,))]

    def numbers(self, function: Callable[[], Sequence[float]]) -> Array:
        if self.calls is not None:
            return self._graph.numbers(function)
        values: Array = cupy.asarray(np.array(function(), np.float64))
        return values

    def verify(self, check: Callable[..., object], *operands: Any) -> None:
        if self.calls is not None:
            self._graph.checks.append((check, operands))
        check(*operands)

    def screen(self, vectors: Sequence[Array], halted: Array, flags: Array, reports: list[Array]) -> None:
        """The kernel writes straight into the host's pinned memory, which spares a copy after each step."""
        size = sum(map(len, vectors))

        def new_report() -> list[int]:
            pinned = cupy.cuda.alloc_pinned_memory(size * halted.itemsize)
            reports.append(np.frombuffer(pinned, np.float64, size))
            return [pinned.ptr]

        *read, written = ([x, len(x), kernels.strides_of(x)] for x in (*vectors, flags))
        arguments = read, self.numbers(new_report), halted, written
        self.launch(kernel("vectors.screen", self.dtype), Grid(1), *arguments, writes=[halted, flags])

    def asarray(self, values: ArrayLike) -> Array:
        array: Array = cupy.asarray(values if self.holds(values) else np.asarray(values, self.dtype), self.dtype)
        return array

    def to_numpy(self, array: Array) -> Array:
        host: Array = cupy.asnumpy(array)
        return host

    def fetch(self, *arrays: Array) -> Sequence[Array]:
        joined = self.to_numpy(cupy.concatenate([array.astype(np.float64, copy=False).ravel() for array in arrays]))
        ends = itertools.accumulate(array.size for array in arrays)
        return [joined[end - array.size : end].reshape(array.shape) for array, end in zip(arrays, ends, strict=True)]

    def prefetch(self, values: Any) -> Any:
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf":
            return values
        with self._second_stream:
            self._arrived.append(self.asarray(values))  # else the next would overwrite it, while it waits to be used
        cupy.cuda.get_current_stream().wait_event(self._second_stream.record())
        return self._arrived[-1]

    def wait(self) -> None:
        cupy.cuda.get_current_stream().synchronize()
        self._arrived.clear()

    def empty(self, shape: tuple[int, ...]) -> Array:
        if self.calls is None or math.prod(shape) <= _MOST_UNSHARED:
            return super().empty(shape)
        with self._arena.in_use():
            return super().empty(shape)

    def assign(self, target: Array, values: Array | float) -> None:
        is_array = self.holds(values)
        # Outside a recording CuPy's own copy serves, and the host launches it sooner.
        if self.calls is None or target.dtype != self.dtype or getattr(values, "dtype", self.dtype) != self.dtype:
            super().assign(target, values)
            return
        source: Any = cupy.broadcast_to(values, target.shape) if is_array else None
        axes = kernels.joined_axes(target, source if is_array else target)
        self._copy(target, source, 0.0 if is_array else float(values), axes, None)

    def argument(self, arguments: Sequence[Any], index: int) -> Array:
        """The graph itself makes the copy, from the address and the strides that the host sends with its numbers."""
        copy = self.empty(arguments[index].shape)
        live = self.numbers(lambda: (arguments[index].data.ptr, *arguments[index].strides))
        axes = [(length, stride, 0) for length, stride in zip(copy.shape, kernels.strides_of(copy), strict=True)]
        self._copy(copy, None, 0.0, axes[::-1], live)
        return copy

    def _copy(self, target: Array, source: Any, fill: float, axes: Sequence[object], live: Array | None) -> None:
        each = _per_thread(target.size)
        function = kernel("copy", self.dtype, RANK=len(axes), PER_THREAD=each)
        arguments = target, source, fill, target.size, axes, live
        self.launch(function, Grid.of(target.size, each), *arguments, writes=[target])

    def total(self, arrays: Sequence[Array]) -> Array:
        if not all(x.dtype == self.dtype and x.flags.c_contiguous and x.size <= _MOST_FOR_ONE_BLOCK for x in arrays):
            return super().total(arrays)
        out: Array = cupy.empty((), np.float64)
        for index, x in enumerate(arrays):
            arguments = x, x.size, out if index else None, out
            self.launch(kernel("vectors.total", self.dtype), Grid(1, MOST_THREADS), *arguments, writes=[out])
        return out

    def matmul(
        self, a: Array, b: Array, out: Array | None = None, *, bias: Array | None = None, accumulate: bool = False
    ) -> Array:
        if out is None:
            out = self.empty((len(a), b.shape[1]))
        if len(b) != a.shape[1] or out.shape != (len(a), b.shape[1]):
            raise ValueError(f"cannot multiply {a.shape} by {b.shape} into {out.shape}")
        if bias is not None and accumulate:
            self.perform(cupy.add, out, bias, out)
        elif bias is not None:  # before the product, since this need not wait for its factors
            self.assign(out, bias)
        self._multiply(a, b, out, accumulate or bias is not None)
        return out

    def _multiply(self, a: Array, b: Array, out: Array, accumulate: bool = False) -> None:
        if not (a.size and b.size):
            if not accumulate:
                self.assign(out, 0)
            return
        a, b, result = (x if products.layout_of(x) else self.contiguous(x) for x in (a, b, out))
        if out.ndim > 2 and not products.stacking_of(result, a, b):
            a, b, result = map(self.contiguous, (a, b, out))
        self.perform(products.Product(a, b, result, accumulate), self._footprint([a, b], [result]))
        if result is not out:
            self.assign(out, result)

    def sum_rows(self, matrix: Array, out: Array) -> None:
        result = out if has_rows(out) else self.empty(out.shape)
        self._total_rows(_SAME.forward, [self.with_rows(matrix)], [result])
        if result is not out:
            self.assign(out, result)

    def totals(self, program: Program, *arrays: Array) -> list[Array]:
        outputs = [self.empty(arrays[0].shape[-1:]) for _ in program.outputs]
        self._total_rows(program, [as_rows(self.contiguous(x)) for x in arrays], outputs)
        return outputs

    def _total_rows(self, program: Program, inputs: list[Array], outputs: list[Array]) -> None:
        rows, columns = inputs[0].shape
        lanes = min(_power_of_two(columns), WARP)
        lines = max(min(_power_of_two(math.ceil(rows / PER_THREAD)), MOST_THREADS // lanes), WARP // lanes)
        tiles = math.ceil(columns / lanes)
        shares = max(min(rows // (4 * PER_THREAD * lines), _SUMMING_BLOCKS // tiles), 1)
        memory = None, None
        if shares > 1:
            memory = cupy.empty((len(outputs), shares, columns), np.float64), cupy.zeros(tiles, np.uint32)
        arguments = kernels.arguments_struct(program, [*inputs, *map(as_rows, outputs)]), rows, columns, lanes, *memory
        grid = Grid(tiles * shares, lanes * lines)
        self.launch(kernel("totals", self.dtype, program), grid, *arguments, writes=outputs)

    def norms(self, vector: Array, bounds: NDArray[np.int64]) -> Array:
        out: Array = cupy.empty((len(bounds), 2), np.float64)
        if len(bounds):
            pieces = self._pieces(bounds.tobytes())
            memory = cupy.empty((len(pieces), 2), np.float64), cupy.zeros(len(bounds), np.uint32)
            arguments = self.contiguous(vector), pieces, out, *memory
            self.launch(kernel("vectors.norms", self.dtype), Grid(len(pieces)), *arguments, writes=[out])
        return out

    def uniform(self, key: Scalars, positions: Array) -> Array:
        out = self.empty(positions.shape)
        arguments = positions.ravel(), out, out.size, kernels.scalars_struct(key, 2)
        self.launch(kernel("vectors.uniform", self.dtype), Grid.of(out.size, per_thread=1), *arguments, writes=[out])
        return out

    def map(self, program: Program, inputs: Sequence[Array], outputs: Sequence[Array], scalars: Scalars = ()) -> None:
        if not inputs[0].size:
            return
        arrays = self.as_operands(program, inputs, outputs)
        if arrays is None:
            if isinstance(scalars, cupy.ndarray):  # the definition reads them on the host
                self.spoil_recording()
                scalars = self.to_numpy(scalars)
            super().map(program, inputs, outputs, scalars)
            return
        rows, columns = arrays[0].shape
        if reduces(program):
            threads = BLOCK if columns >= _LONG_ROW else WARP
            function, grid = kernel("map_rows", self.dtype, program, ROW_THREADS=threads), Grid.of(rows * threads, 1)
        else:
            each = _per_thread(rows * columns)
            function, grid = kernel("map_elements", self.dtype, program, PER_THREAD=each), Grid.of(rows * columns, each)
        self.launch(function, grid, kernels.arguments_struct(program, arrays, scalars), rows, columns, writes=outputs)

    def scan(
        self,
        program: Program,
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        sources: Array,
        matrix: Array,
        targets: Array,
    ) -> None:
        (steps, examples, units), inputs = inputs[0].shape, [self.with_rows(x) for x in inputs]
        wiring = None if steps == 1 or reduces(program) else scan.wiring_of(inputs, outputs, sources, targets)
        chosen = wiring and scan.arrangement(units, matrix.shape, examples, len(inputs), self.dtype.itemsize)
        if not (wiring and chosen):
            super().scan(program, inputs, outputs, sources, matrix, targets)
            return
        (sizes, grid), matrix, mailbox = chosen, self.with_rows(matrix), None
        if sizes.SLICES > 1:
            padding = -len(matrix) % (PACK_BYTES // self.dtype.itemsize)
            mailbox = self.empty((steps - 1, examples, len(matrix) + padding))
            self.assign(mailbox, -math.inf)
        function = kernel("scan", self.dtype, program, **sizes._asdict(), **wiring._asdict())
        function.max_dynamic_shared_size_bytes = grid.shared_bytes
        operands = kernels.arguments_struct(program, [*inputs, *outputs])
        arguments = operands, matrix, kernels.strides_of(matrix)[0], mailbox, steps, examples
        # Two kernels whose blocks wait for each other could each take half of the device, and so must not overlap.
        writes = [*outputs, targets, *([] if mailbox is None else [mailbox, self._whole_device])]
        self.launch(function, grid, *arguments, writes=writes)

    def launch(self, function: Any, grid: Grid, *arguments: Any, writes: Sequence[Array]) -> None:
        """Queue a kernel. `writes` tells a graph which later calls must wait for it."""
        if grid.blocks:
            packed = tuple(map(kernels.packed, arguments))
            self.perform(_launch, function, grid, packed, self._footprint(arguments, writes))

    def _footprint(self, arguments: Sequence[Any], writes: Sequence[Array]) -> Footprint | None:
        if self.calls is None:
            return None
        arrays = [*writes, *filter(self.holds, kernels.fields(arguments))]
        ranges = [(*byte_range(array), index < len(writes)) for index, array in enumerate(arrays)]
        return Footprint(np.array(ranges, np.int64), [array for array in arrays if not self._arena.holds(array)])


def _launch(function: Any, grid: Grid, arguments: tuple[Array, ...], _: object) -> None:
    function((grid.blocks,), (grid.threads,), arguments, shared_mem=grid.shared_bytes)


def _pieces(bounds: bytes) -> Array:
    """A row for each block of `norms`: the struct `Piece`."""
    spans, rows = np.frombuffer(bounds, np.int64).reshape(-1, 2).tolist(), list[list[int]]()
    size = max(sum(stop - start for start, stop in spans) // (4 * _SUMMING_BLOCKS), _PIECE)
    for span, (start, stop) in enumerate(spans):
        starts = range(start, max(stop, start + 1), size)
        rows += [[span, each, min(each + size, stop), len(rows), len(starts)] for each in starts]
    pieces: Array = cupy.asarray(np.array(rows, np.int64))
    return pieces


def _per_thread(elements: int) -> int:
    """One, until there are more elements than a large card has threads."""
    return 1 if elements <= _SUMMING_BLOCKS * MOST_THREADS else PER_THREAD


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()
