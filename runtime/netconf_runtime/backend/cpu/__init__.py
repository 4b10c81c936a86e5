"""NumPy arrays, computed on by kernels that numba compiles."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from netconf_runtime.backend.attention import Attended
from netconf_runtime.backend.base import Array, Scalars, as_rows, has_rows
from netconf_runtime.backend.cpu import attention, copying, kernels, lookup, products, recurrence
from netconf_runtime.backend.cpu.launcher import READING, Launcher, has_lines, thread_pool
from netconf_runtime.backend.cpu.sliding import CompiledSliding
from netconf_runtime.backend.cpu.vectors import CPU_NAME, VECTOR_BYTES
from netconf_runtime.backend.epilogue import Epilogue
from netconf_runtime.formulas.program import Program

# Work, in the units of `launcher`.
_OPERATIONS = {"divide": 4, "sqrt": 4, "exp": 20, "expm1": 20, "tanh": 25, "log": 200, "log1p": 200}  # others take 1
_SCATTERED = 30  # a value that is fetched from just anywhere

_SLAB_ROWS, _SLAB_VALUES = 256, 1 << 15  # of a long sum, which threads share by slabs that its shape alone decides
_LEAST_COPIED = 1 << 14  # values; NumPy has copied fewer before a kernel is ready
_SHORT_ROW, _JOINED_ROWS = 64, 8
_THIN = 4  # rows
_MOST_PADDED, _SMALL_PANELS = 6, 1 << 17  # times its size, and values: a long, narrow matrix is quicker to pack anew
_FEW_LOOKED_UP = 4  # rows, which are not worth a second copy of the table


def describe_cpu() -> str:
    return f"{CPU_NAME}, {8 * VECTOR_BYTES}-bit vectors, {thread_pool.size} thread{'s' * (thread_pool.size > 1)}"


class CompiledBackend(Launcher):
    """Gives the same bits at any number of threads: how a sum is split never depends on them."""

    @property
    def sliding(self) -> CompiledSliding:
        return CompiledSliding(self)

    def assign(self, target: Array, values: Array | float) -> None:
        pays = self.calls is not None or (target.size >= _LEAST_COPIED and isinstance(values, np.ndarray))
        if pays and target.dtype == self.dtype and (views := copying.arranged(target, values)):
            self.launch(copying.copy, target.size * READING, *views)
        else:
            super().assign(target, values)

    def kept(self, weights: Array) -> Array:
        return self.prepared(CompiledBackend.assign, weights.shape, weights)

    def matmul(
        self, a: Array, b: Array, out: Array | None = None, *, bias: Array | None = None, accumulate: bool = False
    ) -> Array:
        (rows, depth), columns = a.shape, b.shape[1]
        if out is None:
            out = self.empty((rows, columns))
        if len(b) != depth or out.shape != (rows, columns) or (bias is not None and bias.shape != (columns,)):
            raise ValueError(f"cannot multiply {a.shape} by {b.shape} into {out.shape}")
        if bias is None and not has_rows(out) and has_rows(out.T):  # column-major, as the gradients of weights are
            return self.matmul(b.T, a.T, out.T, accumulate=accumulate).T
        if depth == 0 or not has_rows(out) or (accumulate and bias is not None):
            return super().matmul(a, b, out, bias=bias, accumulate=accumulate)
        return self._product(a, b, out if accumulate else self._repeated(bias, len(out)), out, ())

    def affine(self, x: Array, weights: Array, bias: Array | None, epilogue: Epilogue = ()) -> Array:
        if x.shape[1] != len(weights) or not x.size or (bias is not None and bias.shape != weights.shape[1:]):
            return super().affine(x, weights, bias, epilogue)
        return self._product(x, weights, self._repeated(bias, len(x)), self.empty((len(x), weights.shape[1])), epilogue)

    def _repeated(self, bias: Array | None, rows: int) -> Array:
        if bias is None:
            return self._nothing
        return np.ndarray((rows, len(bias)), self.dtype, self.contiguous(bias), strides=(0, bias.itemsize))

    def _product(self, a: Array, b: Array, base: Array, out: Array, epilogue: Epilogue) -> Array:
        a, finisher = self.packable(a), self.finisher(out, epilogue)
        work = len(a) * b.size + (a.size + b.size + out.size) * READING
        if len(a) <= _THIN and has_rows(a) and has_rows(b.T) and has_lines(b):
            self.launch(products.multiply_thin, work, (a, b, base, out), finisher)
            return out
        is_wasteful = math.prod(self.panels_for(b.shape)) > _MOST_PADDED * b.size + _SMALL_PANELS
        b, packed = (b, self.packed(b)) if self.keeps(b) and not is_wasteful else (self.packable(b), self.unpacked)
        self.launch(products.multiply, work, (a, b, base, out), packed, self.scratch(), finisher)
        return out

    def attend(self, heads: int, queries: Array, keys: Array, values: Array, mask: Array | None) -> Attended:
        if queries.shape[1:] != keys.shape[1:] or keys.shape[:2] != values.shape[:2] or not queries.size * values.size:
            return super().attend(heads, queries, keys, values, mask)
        return attention.attend(self, heads, queries, keys, values, mask)

    def matmul_stacks(self, a: Array, b: Array, out: Array) -> Array:
        if not (has_rows(out) and has_lines(a) and has_lines(b)):
            return super().matmul_stacks(a, b, out)
        self.multiply_stacks(a, b, out)
        return out

    def take_rows(self, matrix: Array, indices: Array) -> Array:
        shape, indices = (len(indices), matrix.shape[1]), indices.ravel()
        if self.keeps(matrix) and len(indices) > _FEW_LOOKED_UP:
            rows, table = self.empty(shape), self.kept(matrix)
            self.launch(lookup.by_rows, rows.size * READING, table, indices, rows)
            return rows
        columns, table = self.empty(shape[::-1]), self.contiguous(matrix.T).ravel()
        self.launch(lookup.by_columns, columns.size * _SCATTERED, table, indices, columns, False)
        return self.contiguous(columns.T)

    def sum_by_index(self, rows: Array, indices: Array, out: Array) -> None:
        if not out.T.flags.c_contiguous:
            super().sum_by_index(rows, indices, out)
            return
        operands = out.T.ravel(), indices.ravel(), self.contiguous(rows.T), True
        self.launch(lookup.by_columns, (rows.size + out.size) * _SCATTERED, *operands)

    def sum_rows(self, matrix: Array, out: Array) -> None:
        ones = np.ndarray((1, len(matrix)), self.dtype, self._one, strides=(0, 0))
        self.matmul(ones, matrix, out[None])

    def norms(self, vector: Array, bounds: NDArray[np.int64]) -> Array:
        sums = np.empty((max(len(vector) // _SLAB_VALUES, 1), len(bounds), 2))
        if len(bounds):
            work = (len(sums) - 1) * _SLAB_VALUES * READING
            self.launch(kernels.norms, work, self.contiguous(vector), bounds, sums)
        if len(sums) > 1:
            self.perform(np.add.accumulate, sums, 0, None, sums)
        last: Array = sums[-1]
        return last

    def uniform(self, key: Scalars, positions: Array) -> Array:
        out = self.empty(positions.shape)
        self.launch(kernels.uniform, out.size * _SCATTERED, np.asarray(key, np.float64), positions.ravel(), out.ravel())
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
        work, operands = _work(program, arrays[0]), (*inputs, *sums, *sums)
        self.launch(kernels.total_rows, work, program.accumulating, operands, variant=program.text, most=sums.shape[1])
        out = self.empty((len(sums), width))
        self.perform(np.add.reduce, sums.reshape(len(sums), -1, width), 1, np.float64, out)
        return list(out)

    def map(self, program: Program, inputs: Sequence[Array], outputs: Sequence[Array], scalars: Scalars = ()) -> None:
        first = inputs[0]
        if not first.size:
            return
        arrays = self.as_operands(program, inputs, outputs)
        if arrays is None:
            super().map(program, inputs, outputs, scalars)
            return
        cut = program.is_elementwise and len(arrays[0]) == 1
        operands = program, tuple(arrays), np.asarray(scalars, np.float64), cut
        self.launch(kernels.map_rows, _work(program, first), *operands, variant=program.text)

    def scan(
        self,
        program: Program,
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        sources: Array,
        matrix: Array,
        targets: Array,
    ) -> None:
        panels = self.packed(matrix) if len(sources) else self.empty((1, 1, 1))
        arrays = *map(self.with_rows, inputs), *outputs
        recurrence.scan(self, program, _work(program, inputs[0]), arrays, (sources, panels, targets))


def _work(program: Program, x: Array) -> int:
    return x.size * (READING + sum(count * _OPERATIONS.get(op, 1) for op, count in program.operations.items()))
