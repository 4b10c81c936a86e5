"""The back end's operations on a GPU. Only `to_numpy` and `fetch` make the host wait."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np
from cupy import cublas
from numpy.typing import ArrayLike, DTypeLike, NDArray

from netconf_runtime.backend.base import Array, Backend, Scalars
from netconf_runtime.backend.gpu import launch
from netconf_runtime.backend.gpu.launch import BLOCK, WARP
from netconf_runtime.backend.gpu.source import reduces
from netconf_runtime.backend.windows import Sliding, Windows
from netconf_runtime.formulas.program import Program

# In `scan`'s kernel each example reads the whole matrix at each step. Past this many elements, for as many examples
# as a GPU takes at once, a cuBLAS product for each step should cost less, launches included.
_SCANNED_ELEMENTS = 1_500_000
_EXAMPLES_AT_ONCE = 128
_SCAN_THREADS = 512
_NORM_WARPS = 8 * BLOCK // WARP


class CupyBackend(Backend):
    name = "cupy"
    xp = cupy

    def __init__(self, dtype: DTypeLike) -> None:
        super().__init__(dtype)
        self._on_device = functools.lru_cache(maxsize=8)(lambda bounds: cupy.asarray(np.frombuffer(bounds, np.int64)))

    @property
    def sliding(self) -> Sliding:
        return _Sliding(self)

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

    def matmul(
        self, a: Array, b: Array, out: Array | None = None, *, bias: Array | None = None, accumulate: bool = False
    ) -> Array:
        if out is None:
            out = self.empty((len(a), b.shape[1]))
        if not (a.size and b.size):
            return super().matmul(a, b, out, bias=bias, accumulate=accumulate)
        self.perform(cublas.gemm, "N", "N", a, b, out, 1.0, float(accumulate))
        if bias is not None:
            self.perform(cupy.add, out, bias, out)
        return out

    def norms(self, vector: Array, bounds: NDArray[np.int64]) -> Array:
        partial, out = cupy.empty((len(bounds), _NORM_WARPS, 2)), cupy.empty((len(bounds), 2))
        if len(bounds):
            arguments = self.contiguous(vector), self._on_device(bounds.tobytes()), partial, np.int64(_NORM_WARPS)
            self.run("norms", len(bounds) * _NORM_WARPS * WARP, *arguments)
            self.perform(partial.sum, 1, None, out)
        result: Array = out
        return result

    def uniform(self, key: Scalars, positions: Array) -> Array:
        out = self.empty(positions.shape)
        arguments = positions.ravel(), out, np.int64(out.size)
        kernel, grid = launch.array_kernel("uniform", self.dtype), launch.grid(out.size)
        if out.size:
            self.perform(lambda: launch.launch(kernel, grid, (*arguments, *map(np.uint32, key))))
        return out

    def map(self, program: Program, inputs: Sequence[Array], outputs: Sequence[Array], scalars: Scalars = ()) -> None:
        if not inputs[0].size:
            return
        arrays = self.as_operands(program, inputs, outputs)
        if arrays is None:
            super().map(program, inputs, outputs, scalars)
            return
        rows, columns = arrays[0].shape
        record = launch.program_arguments(program, arrays)
        if len(scalars):
            self.perform(launch.set_scalars, record, scalars)
        arguments = record, np.int64(rows), np.int64(columns)
        grid = launch.grid(rows * (WARP if reduces(program) else columns))
        self.perform(launch.launch, launch.program_kernel("map_rows", program, self.dtype), grid, arguments, *arrays)

    def scan(
        self,
        program: Program,
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        sources: Array,
        matrix: Array,
        targets: Array,
    ) -> None:
        (steps, examples, units), (depth, columns) = inputs[0].shape, matrix.shape
        if matrix.size * math.ceil(examples / _EXAMPLES_AT_ONCE) > _SCANNED_ELEMENTS:
            super().scan(program, inputs, outputs, sources, matrix, targets)
            return
        arrays = [*map(self.with_rows, inputs), *outputs, sources, targets]
        sizes = map(np.int64, (steps, units, depth, columns))
        arguments = launch.program_arguments(program, arrays), self.contiguous(matrix.T), *sizes
        grid = (examples,), (min(_SCAN_THREADS, WARP * columns),)
        self.perform(launch.launch, launch.program_kernel("scan", program, self.dtype), grid, arguments, *arrays)

    def run(self, name: str, threads: int, *arguments: Any) -> None:
        """Launch a kernel of arrays.cuh."""
        if threads:
            self.perform(launch.launch, launch.array_kernel(name, self.dtype), launch.grid(threads), arguments)


class _Sliding(Sliding):
    """Gathering windows is one strided copy and their products are cuBLAS's, but adding them back needs a kernel."""

    _backend: CupyBackend

    def _add(self, windows: Windows, x: Array, part: slice, patches: Array) -> None:
        backend, covered, size = self._backend, range(windows.counts[0])[part], x.size // len(x)
        first = covered[0] * windows.stride[0] * size
        stop = (covered[-1] * windows.stride[0] + windows.span[0]) * size
        geometry = launch.geometry(windows, covered, x.shape[-1])
        patches = backend.contiguous(backend.asarray(patches))
        backend.run("add_patches", stop - first, x, patches, np.int64(first), np.int64(stop), geometry)
