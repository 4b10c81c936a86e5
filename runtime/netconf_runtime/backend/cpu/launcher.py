"""What kernels need to run: memory, packed operands and threads."""

import itertools
import math
import os
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numba import config
from numpy.typing import DTypeLike

from netconf_runtime.backend.base import Array, Backend, Call, as_rows
from netconf_runtime.backend.cores import THREADS, core_count
from netconf_runtime.backend.cpu import products
from netconf_runtime.backend.cpu.finishing import map_block
from netconf_runtime.backend.cpu.jobs import Kernel, compile_kernel
from netconf_runtime.backend.cpu.memory import Address, MemoryPool, memory_of
from netconf_runtime.backend.cpu.prepared import Fill, PreparedWeights
from netconf_runtime.backend.cpu.threads import ThreadPool
from netconf_runtime.backend.cpu.tiles import PANEL_BYTES
from netconf_runtime.backend.epilogue import Epilogue, fused
from netconf_runtime.backend.weights import Weights

# Work is counted in the multiplications of a matrix product that take as long.
_WORK_PER_THREAD = 300_000  # makes one more thread worth its while: about five microseconds
READING = 16  # a value that is used once

_MOST_IDLE = 1 << 27  # bytes that a pool may keep for a pass that may never come

thread_pool = ThreadPool(config.NUMBA_NUM_THREADS if THREADS in os.environ else core_count())
_kernels: dict[tuple[object, ...], Callable[[int, tuple[Any, ...]], Array]] = {}


class Launcher(Backend):
    """The base of the compiled back end, which launches kernels and records the launches."""

    reuses_memory = True

    def __init__(self, dtype: DTypeLike, prepared: PreparedWeights | None = None, may_keep: bool = False) -> None:
        super().__init__(dtype)
        self.threads = thread_pool.size
        self._pool = self._usual_pool = MemoryPool(self.dtype)
        self._shared_pool = MemoryPool(self.dtype)
        self._last_shapes: list[tuple[int, ...]] = []
        self._panel_width = PANEL_BYTES // self.dtype.itemsize
        self._nothing = np.empty((0, 0), self.dtype)
        self.unpacked = np.empty((0, 0, self._panel_width), self.dtype)
        """What kernels take for the panels of a matrix that they are to pack themselves."""
        self._one = np.ones((1, 1), self.dtype)
        self._local = threading.local()
        self._prepared, self._may_keep = prepared, may_keep

    def empty(self, shape: tuple[int, ...]) -> Array:
        return self._pool.empty(shape, however_small=self.calls is not None)

    @contextmanager
    def shared_memory(self) -> Iterator[None]:
        """A pool of its own, since its free blocks are in use during a replay, whose calls may make arrays too."""
        self._shared_pool.reclaim()
        try:
            self._pool = self._shared_pool
            yield
        finally:
            self._pool = self._usual_pool

    def release(self, inputs: Iterable[Array | None]) -> bool:
        shapes = [array.shape for array in inputs if array is not None]
        is_repeat, self._last_shapes = shapes == self._last_shapes, shapes
        return not is_repeat and self._usual_pool.release(_MOST_IDLE) | self._shared_pool.release(_MOST_IDLE)

    def clone(self) -> Self:
        return type(self)(self.dtype, self._prepared, self._may_keep)

    def for_predictions(self, weights: Weights) -> Callable[[], Self]:
        prepared = PreparedWeights(weights, self.clone())
        keeping, passing = (type(self)(self.dtype, prepared, may_keep) for may_keep in (True, False))
        return lambda: keeping if prepared.refresh() else passing

    def predicts_with(self, weights: Array) -> bool:
        """Whether this is a back end for predictions, and the array is a view of their weights."""
        return self._prepared is not None and self._prepared.holds(weights)

    def keeps(self, weights: Array) -> bool:
        """Whether `prepared` keeps what it works out from this array."""
        return self._may_keep and self._prepared is not None and self._prepared.has_room_for(weights)

    def prepared(self, fill: Fill, shape: tuple[int, ...], weights: Array, *settings: Hashable) -> Array:
        """The array that `fill` writes. It must not be changed, since it may serve later passes too."""
        if self._prepared and self.keeps(weights):
            return self._prepared.get(fill, shape, weights, *settings)
        out = self.empty(shape)
        fill(self, out, weights, *settings)
        return out

    def panels_for(self, shape: Sequence[int]) -> tuple[int, int, int]:
        """The shape of a matrix of this shape, once it is packed."""
        return math.ceil(shape[-1] / self._panel_width), math.prod(shape[:-1]), self._panel_width

    def packed(self, matrix: Array) -> Array:
        """The panels of a whole matrix, for one that many products use. All axes but the last count as its rows."""
        return self.prepared(pack, self.panels_for(matrix.shape), matrix)

    def multiply_stacks(self, a: Array, b: Array, out: Array, accumulate: bool = False) -> None:
        """`matmul_stacks` for factors that have lines, and a result that has rows."""
        self.launch(products.multiply_stacks, out.size * (a.shape[-1] + READING), a, b, out, accumulate, self.scratch())

    def sum_slabs(self, slabs: Array) -> Array:
        """Add up the partial sums that lie along the first axis."""
        total: Array = slabs[0]
        if len(slabs) > 1:
            total = self.empty(total.shape)
            self.sum_rows(slabs.reshape(len(slabs), -1), total.reshape(-1))
        return total

    def launch(self, kernel: Kernel, work: int, *operands: Any, variant: object = None, most: int = 0) -> None:
        """Run a kernel on the threads that so much work is worth. Operands of other types need another `variant`."""
        parts = min(self._worth(work), most or self.threads, self.threads) or 1
        self.run(self.job(kernel, variant, parts, operands), parts, operands)

    def run(self, tape: Array, threads: int, operands: tuple[Any, ...]) -> None:
        """Run jobs, which point into these operands, on at most so many threads."""
        self.perform(thread_pool.run, tape, threads, None if self.calls is None else list(memory_of(operands)))

    def subroutine(self, kernel: Kernel, *operands: Any, variant: object = None) -> int:
        """The address of a job, which other kernels take as an operand and `invoke`."""
        return Address(self.job(kernel, variant, 1, operands), operands)

    def finisher(self, z: Array, epilogue: Epilogue) -> int:
        """What kernels give to `finishing.finish`, for each block of a contiguous `z`."""
        if not epilogue:
            return 0
        program, operands = fused(epilogue)
        arrays = tuple(as_rows(self.contiguous(array)) for array in (z, *operands, z))
        are_alike = all(array.size == z.size for array in arrays)
        return self.subroutine(map_block, program, arrays, are_alike, variant=program.text)

    def job(self, kernel: Kernel, variant: object, parts: int, operands: tuple[Any, ...]) -> Array:
        key = kernel, variant, self.dtype
        if key not in _kernels:
            _kernels[key] = compile_kernel(kernel, operands)
        return _kernels[key](parts, operands)

    def _worth(self, work: int) -> int:
        """Short of all threads, a power of two, since a prime number of parts makes no grid."""
        parts = work // _WORK_PER_THREAD
        return parts if parts >= self.threads else 1 << parts.bit_length() >> 1

    def condensed(self, calls: list[Call]) -> list[Call]:
        """Jobs that follow each other become one tape."""
        fewer: list[Call] = []
        for function, group in itertools.groupby(calls, key=lambda call: call[0]):
            if function == thread_pool.run:
                jobs, parts, held = zip(*(arguments for _, arguments in group), strict=True)
                fewer.append((function, (np.concatenate(jobs), max(parts), held)))
            else:
                fewer += group
        return fewer

    def packable(self, matrix: Array) -> Array:
        return matrix if has_lines(matrix) or matrix.base is self._one else self.contiguous(matrix)

    def scratch(self) -> Array:
        """Room for each part's packed blocks. Each calling thread has its own."""
        if not hasattr(self._local, "scratch"):
            shape = self.threads, products.BLOCK_PANELS + 1, products.BLOCK_DEPTH, self._panel_width
            self._local.scratch = self._usual_pool.empty(shape, however_small=True)
        scratch: Array = self._local.scratch
        return scratch


def pack(backend: Launcher, panels: Array, matrix: Array) -> None:
    matrix = backend.packable(matrix) if matrix.ndim == 2 else as_rows(backend.contiguous(matrix))
    backend.launch(products.pack_matrix, matrix.size * READING, matrix, panels)


def has_lines(x: Array) -> bool:
    """Whether its matrices have contiguous rows or columns. Packing would take a repeated value for such a line."""
    strides = x.strides[-2:]
    return x.itemsize in strides and 0 not in strides
