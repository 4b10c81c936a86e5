"""NumPy arrays, computed on by kernels that numba compiles."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numba import config
from numpy.typing import DTypeLike, NDArray

from netconf_runtime.backend.base import Array, Backend, as_rows, has_rows
from netconf_runtime.backend.cpu import kernels, lookup, products, transposing
from netconf_runtime.backend.cpu.jit import compile_kernel
from netconf_runtime.backend.cpu.memory import Pool
from netconf_runtime.backend.cpu.sliding import CompiledSliding
from netconf_runtime.backend.cpu.team import Team
from netconf_runtime.backend.cpu.tiles import PANEL_VECTORS
from netconf_runtime.backend.cpu.vectors import CPU_NAME, VECTOR_BYTES
from netconf_runtime.formulas.program import Program

# The work that makes one more thread worth its while, about ten microseconds of it.
_MULTIPLICATIONS_PER_THREAD = 300_000
_OPERATIONS_PER_THREAD = 60_000
_SLAB_ROWS = 256  # of a long sum, which threads share by slabs that its shape alone decides
_LEAST_TRANSPOSED = 1 << 16  # elements; NumPy is quick while they fit the cache
_SHORT_ROW, _JOINED_ROWS = 64, 8
_LOOKUP_COST = 30  # multiplications that take as long as fetching one scattered value
_THIN = 2  # rows

_team = Team(config.NUMBA_NUM_THREADS)
_kernels: dict[tuple[object, ...], Callable[..., None]] = {}


def describe_cpu() -> str:
    return f"{CPU_NAME}, {8 * VECTOR_BYTES}-bit vectors, {_team.size} threads"


class CompiledBackend(Backend):
    """Gives the same bits at any number of threads: how a sum is split never depends on them."""

    def __init__(self, dtype: DTypeLike) -> None:
        super().__init__(dtype)
        self.threads = _team.size
        self._pool = Pool(self.dtype)
        self._panel_width = products.PANEL_BYTES // self.dtype.itemsize
        self._no_bias = np.empty(0, self.dtype)
        self._one = np.ones((1, 1), self.dtype)
        self._local = threading.local()

    @property
    def sliding(self) -> CompiledSliding:
        return CompiledSliding(self)

    def twin(self) -> Self:
        twin = super().twin()
        twin._pool = self._pool
        return twin

    def empty(self, shape: tuple[int, ...]) -> Array:
        return self._pool.empty(shape)

    def assign(self, target: Array, values: Array | float) -> None:
        if (
            target.size >= _LEAST_TRANSPOSED
            and isinstance(values, np.ndarray)
            and (values.shape, values.dtype, target.dtype) == (target.shape, self.dtype, self.dtype)
            and (views := transposing.arranged(target, values))
        ):
            self._run(transposing.copy, None, _team.board, self._enlist(len(views[0])), *views)
        else:
            super().assign(target, values)

    def matmul(
        self, a: Array, b: Array, out: Array | None = None, *, bias: Array | None = None, accumulate: bool = False
    ) -> Array:
        (rows, depth), columns = a.shape, b.shape[1]
        if out is None:
            out = self.empty((rows, columns))
        if len(b) != depth or out.shape != (rows, columns) or (bias is not None and bias.shape != (columns,)):
            raise ValueError(f"cannot multiply {a.shape} by {b.shape} into {out.shape}")
        if depth == 0:
            return super().matmul(a, b, out, bias=bias, accumulate=accumulate)
        if not has_rows(out):  # column-major, as the gradients of weights are
            if bias is not None or not has_rows(out.T):
                return super().matmul(a, b, out, bias=bias, accumulate=accumulate)
            return self.matmul(b.T, a.T, out.T, accumulate=accumulate).T
        a, b = self._packable(a), self._packable(b)
        bias = self._no_bias if bias is None else self.contiguous(bias)
        if rows <= _THIN and has_rows(a) and has_rows(b.T):
            self._run(products.multiply_thin, None, a, b, bias, out, accumulate)
        else:
            parts = self._enlist(rows * depth * columns // _MULTIPLICATIONS_PER_THREAD)
            self._run(products.multiply, None, _team.board, parts, a, b, bias, out, accumulate, self.scratch())
        return out

    def matmul_stacks(self, a: Array, b: Array, out: Array) -> Array:
        if not (has_rows(out) and _has_lines(a) and _has_lines(b)):
            return super().matmul_stacks(a, b, out)
        self.launch(products.multiply_stacks, out.size * a.shape[-1], a, b, self._no_bias, out, self.scratch())
        return out

    def take_rows(self, matrix: Array, indices: Array) -> Array:
        rows = self.empty((len(indices), matrix.shape[1]))
        self.launch(lookup.lookup, rows.size * _LOOKUP_COST, matrix, indices.ravel(), rows, False)
        return rows

    def sum_by_index(self, rows: Array, indices: Array, out: Array) -> None:
        self.launch(lookup.lookup, (rows.size + out.size) * _LOOKUP_COST, out, indices.ravel(), rows, True)

    def sum_rows(self, matrix: Array, out: Array) -> None:
        ones = np.ndarray((1, len(matrix)), self.dtype, self._one, strides=(0, 0))
        self.matmul(ones, matrix, out[None])

    def norms(self, vector: Array, bounds: NDArray[np.int64]) -> Array:
        out = np.empty((len(bounds), 2))
        self._run(kernels.norms, None, self.contiguous(vector), bounds, out)
        return out

    def uniform(self, key: tuple[int, int], positions: Array) -> Array:
        out = self.empty(positions.shape)
        self._run(kernels.uniform, None, *key, positions.ravel(), out.ravel())
        return out

    def totals(self, program: Program, *arrays: Array) -> list[Array]:
        inputs = [as_rows(self.contiguous(x))[None] for x in arrays]
        _, rows, width = inputs[0].shape
        # Short rows are joined, since their last vector needs a mask and each sum waits for the one before.
        joined = math.gcd(rows, _JOINED_ROWS) if program.is_elementwise and width < _SHORT_ROW else 1
        rows, columns = rows // joined, width * joined
        inputs = [self.contiguous(np.broadcast_to(x, (1, max(x.shape[1], joined), x.shape[2]))) for x in inputs]
        inputs = [x.reshape(1, -1, x.shape[2] * joined) for x in inputs]
        sums = self.zeros((len(program.outputs), math.ceil(rows / _SLAB_ROWS), 1, columns))
        parts = self._enlist(min(rows * columns * len(program.instructions) // _OPERATIONS_PER_THREAD, sums.shape[1]))
        self._run(kernels.total_rows, program.text, _team.board, parts, program.accumulating, (*inputs, *sums, *sums))
        out = self.empty((len(sums), width))
        self.perform(np.add.reduce, sums.reshape(len(sums), -1, width), 1, np.float64, out)
        return list(out)

    def map(
        self, program: Program, inputs: Sequence[Array], outputs: Sequence[Array], scalars: Sequence[float] = ()
    ) -> None:
        first = inputs[0]
        if not first.size:
            return
        arrays = self.as_operands(program, inputs, outputs)
        if arrays is None:
            super().map(program, inputs, outputs, scalars)
            return
        cut = program.is_elementwise and len(arrays[0]) == 1
        parts = self._enlist(first.size * len(program.instructions) // _OPERATIONS_PER_THREAD)
        self._run(kernels.map_rows, program.text, _team.board, parts, program, tuple(arrays), _floats(scalars), cut)

    def scan(
        self,
        program: Program,
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        sources: Array,
        matrix: Array,
        targets: Array,
    ) -> None:
        columns = matrix.shape[1]
        panels = self.packed(matrix) if len(sources) else self.empty((1, 1, 1))
        arrays = (*map(self.with_rows, inputs), *outputs)
        work = sources.size * columns // _MULTIPLICATIONS_PER_THREAD
        work += inputs[0].size * len(program.instructions) // _OPERATIONS_PER_THREAD
        parts = self._enlist(min(work, inputs[0].shape[1]))
        self._run(kernels.scan, program.text, _team.board, parts, program, arrays, sources, panels, targets)

    def packed(self, matrix: Array) -> Array:
        """The panels of a whole matrix, for one that many products use."""
        (depth, columns), width = matrix.shape, self._panel_width
        lanes = width // PANEL_VECTORS
        panels = self.empty((math.ceil(columns / width), math.ceil(depth / lanes) * lanes, width))
        parts = self._enlist(matrix.size // _OPERATIONS_PER_THREAD)
        self._run(kernels.pack_matrix, None, _team.board, parts, self._packable(matrix), panels)
        return panels

    def launch(self, kernel: Callable[..., None], multiplications: int, *operands: Any, variant: object = None) -> None:
        """Run a kernel on the threads that so much work is worth. Operands of other types need another `variant`."""
        parts = self._enlist(multiplications // _MULTIPLICATIONS_PER_THREAD)
        self._run(kernel, variant, _team.board, parts, *operands)

    def _run(self, kernel: Callable[..., None], variant: object, *arguments: Any) -> None:
        key = kernel, variant, self.dtype
        compiled = _kernels.get(key)
        if compiled is None:
            compiled = _kernels[key] = compile_kernel(kernel, arguments)
        self.perform(compiled, *arguments)

    def _enlist(self, shares: int) -> int:
        """How many parts to cut work into that is worth `shares` threads."""
        parts = max(min(_team.size, shares), 1)
        if parts > 1:
            self.perform(_team.wake)
        return parts

    def _packable(self, matrix: Array) -> Array:
        return matrix if _has_lines(matrix) or matrix.base is self._one else self.contiguous(matrix)

    def scratch(self) -> Array:
        """Room for each part's packed blocks. Each calling thread has its own."""
        if not hasattr(self._local, "scratch"):
            shape = _team.size, products.BLOCK_PANELS + 1, products.BLOCK_DEPTH, self._panel_width
            self._local.scratch = self.empty(shape)
        scratch: Array = self._local.scratch
        return scratch


def _has_lines(x: Array) -> bool:
    """Whether its matrices have contiguous rows or columns. Packing would take a repeated value for such a line."""
    strides = x.strides[-2:]
    return x.itemsize in strides and 0 not in strides


def _floats(scalars: Sequence[float]) -> tuple[float, ...]:
    return tuple(map(float, scalars))
