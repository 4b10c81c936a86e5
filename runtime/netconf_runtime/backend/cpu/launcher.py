"""What kernels need to run: memory, packed operands and threads."""

import itertools
import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba import config
from numpy.typing import DTypeLike

from netconf_runtime.backend.base import Array, Backend, Call
from netconf_runtime.backend.cores import THREADS, core_count
from netconf_runtime.backend.cpu import products
from netconf_runtime.backend.cpu.jobs import Kernel, compile_kernel
from netconf_runtime.backend.cpu.memory import MemoryPool, memory_of
from netconf_runtime.backend.cpu.threads import ThreadPool
from netconf_runtime.backend.cpu.tiles import PANEL_BYTES

# Work is counted in the multiplications of a matrix product that take as long.
_WORK_PER_THREAD = 300_000  # makes one more thread worth its while: about five microseconds
READING = 16  # a value that is used once

thread_pool = ThreadPool(config.NUMBA_NUM_THREADS if THREADS in os.environ else core_count())
_kernels: dict[tuple[object, ...], Callable[[int, tuple[Any, ...]], Array]] = {}


class Launcher(Backend):
    """The base of the compiled back end, which launches kernels and records the launches."""

    reuses_memory = True

    def __init__(self, dtype: DTypeLike) -> None:
        super().__init__(dtype)
        self.threads = thread_pool.size
        self._pool = self._usual_pool = MemoryPool(self.dtype)
        self._shared_pool = MemoryPool(self.dtype)
        self._panel_width = PANEL_BYTES // self.dtype.itemsize
        self._nothing = np.empty((0, 0), self.dtype)
        self._one = np.ones((1, 1), self.dtype)
        self._local = threading.local()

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

    def packed(self, matrix: Array) -> Array:
        """The panels of a whole matrix, for one that many products use."""
        (depth, columns), width = matrix.shape, self._panel_width
        panels = self.empty((math.ceil(columns / width), depth, width))
        self.launch(products.pack_matrix, matrix.size * READING, self._packable(matrix), panels)
        return panels

    def launch(self, kernel: Kernel, work: int, *operands: Any, variant: object = None, most: int = 0) -> None:
        """Run a kernel on the threads that so much work is worth. Operands of other types need another `variant`."""
        key = kernel, variant, self.dtype
        if key not in _kernels:
            _kernels[key] = compile_kernel(kernel, operands)
        parts = min(self._worth(work), most or self.threads, self.threads) or 1
        held = None if self.calls is None else list(memory_of(operands))
        self.perform(thread_pool.run, _kernels[key](parts, operands), parts, held)

    def _worth(self, work: int) -> int:
        return work // _WORK_PER_THREAD

    def _condensed(self, calls: list[Call]) -> Iterator[Call]:
        """Jobs that follow each other become one tape."""
        for function, group in itertools.groupby(calls, key=lambda call: call[0]):
            if function == thread_pool.run:
                jobs, parts, held = zip(*(arguments for _, arguments in group), strict=True)
                yield function, (np.concatenate(jobs), max(parts), held)
            else:
                yield from group

    def _packable(self, matrix: Array) -> Array:
        return matrix if has_lines(matrix) or matrix.base is self._one else self.contiguous(matrix)

    def scratch(self) -> Array:
        """Room for each part's packed blocks. Each calling thread has its own."""
        if not hasattr(self._local, "scratch"):
            shape = self.threads, products.BLOCK_PANELS + 1, products.BLOCK_DEPTH, self._panel_width
            self._local.scratch = self._usual_pool.empty(shape, however_small=True)
        scratch: Array = self._local.scratch
        return scratch


def has_lines(x: Array) -> bool:
    """Whether its matrices have contiguous rows or columns. Packing would take a repeated value for such a line."""
    strides = x.strides[-2:]
    return x.itemsize in strides and 0 not in strides
