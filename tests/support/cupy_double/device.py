"""The stand-in's streams, graphs and memory pools, and its count of what the host does."""

import contextlib
import ctypes
import weakref
from collections import defaultdict
from types import SimpleNamespace

import numpy as np

waits = []
"""What has made the host wait. Tests clear it."""
launches = []
"""The name of each kernel or graph that the host has launched, with a kernel's number of blocks. Tests clear it."""

ATTRIBUTES = {"MultiProcessorCount": 6, "CooperativeLaunch": 1, "MaxSharedMemoryPerBlockOptin": 48 << 10}

state = SimpleNamespace(captured=None, allocator=None, stream=None, joined=set())


def wait(cause):
    assert state.captured is None, f"{cause} makes the host wait, which a graph cannot"
    waits.append(cause)


def launch(work, name, blocks=None):
    """Does the work now, or whenever the graph that is being captured is launched."""
    if state.captured is None:
        launches.append((name, blocks))
        work()
    else:
        state.captured.append((work, state.stream.awaited))
        state.stream.awaited = {len(state.captured) - 1}


class Graph:
    """Runs each node as late as the others allow, so that a missing dependency gives wrong results."""

    def __init__(self, nodes):
        self._work, done = [], set()

        def place(index):
            if index not in done:
                done.add(index)
                for awaited in sorted(nodes[index][1], reverse=True):
                    place(awaited)
                self._work.append(nodes[index][0])

        for index in reversed(range(len(nodes))):
            place(index)

    def launch(self):
        launch(lambda: [work() for work in self._work], "graph")


class Stream:
    """Outside a capture all work is done at once. Within one, an event is the set of the nodes that it follows."""

    ptr = 0

    def __init__(self, non_blocking=False):
        self.awaited = set()

    def __enter__(self):
        self._before, state.stream = state.stream, self
        return self

    def __exit__(self, *_):
        state.stream = self._before

    def begin_capture(self):
        assert state.captured is None
        state.captured = []

    def end_capture(self):
        graph, state.captured = Graph(state.captured), None
        for stream in state.joined:
            stream.awaited = set()
        self.awaited, state.joined = set(), set()
        return graph

    def synchronize(self):
        wait("synchronize")

    def record(self):
        return self.awaited

    def wait_event(self, event):
        self.awaited = self.awaited | event
        state.joined.add(self)


def memcpy_async(target, source, size, kind, stream):
    assert state.captured is None, "a graph would copy from an address that is no longer the host's"
    ctypes.memmove(target, source, size)


class Pointer:
    def __init__(self, memory):
        self.memory, self.ptr = memory, memory.ctypes.data


def malloc(size):
    """Memory that is spoilt when it is let go, so that a kernel which still has its address gives NaN."""
    block = np.empty(size, np.uint8)
    return _leased(block, block.fill, 0xFF)


def _leased(block, *on_release):
    lease = np.frombuffer(block.data, np.uint8)  # the base of every view that is taken from it
    weakref.finalize(lease, *on_release).atexit = False
    return Pointer(lease)


class MemoryPool:
    """Hands out a block again as soon as it is free."""

    def __init__(self, allocator):
        self._allocator, self._free = allocator, defaultdict(list)

    def malloc(self, size):
        free = self._free[size]
        block = free.pop() if free else self._allocator(size).memory
        return _leased(block, free.append, block)


@contextlib.contextmanager
def using_allocator(allocator):
    before, state.allocator = state.allocator, allocator
    try:
        yield
    finally:
        state.allocator = before


class Pinned(bytearray):
    @property
    def ptr(self):
        return np.frombuffer(self, np.uint8).ctypes.data


def _matrices(address, dtype, count, rows, columns, leading, stride, is_transposed=False):
    """As cuBLAS sees them: column-major, before any transposition."""
    rows, columns = (columns, rows) if is_transposed else (rows, columns)
    assert leading >= max(rows, 1)
    first = np.frombuffer((ctypes.c_char * dtype.itemsize).from_address(address), dtype)
    strides = [dtype.itemsize * each for each in (stride, 1, leading)]
    view = np.lib.stride_tricks.as_strided(first, (count, rows, columns), strides)
    return view.swapaxes(1, 2) if is_transposed else view


def gemm_strided_batched(dtype, handle, transa, transb, m, n, k, alpha, a, lda, to_a, b, ldb, to_b, beta, *result):
    c, ldc, to_c, count = result
    alpha, beta = (_matrices(scale, dtype, 1, 1, 1, 1, 0).item() for scale in (alpha, beta))
    a, b = _matrices(a, dtype, count, m, k, lda, to_a, transa), _matrices(b, dtype, count, k, n, ldb, to_b, transb)
    c = _matrices(c, dtype, count, m, n, ldc, to_c)

    def work():
        with np.errstate(all="ignore"):
            c[...] = alpha * (a @ b) + (beta * c if beta else 0)

    launch(work, "gemm")


def gemm(dtype, handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc):
    gemm_strided_batched(dtype, handle, transa, transb, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1)
