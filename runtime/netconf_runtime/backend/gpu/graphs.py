"""A recording as a CUDA graph, which the host starts with one launch."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import cupy
import numpy as np

from netconf_runtime.backend.base import Array, Call
from netconf_runtime.backend.gpu.lanes import LANES, scheduled
from netconf_runtime.backend.gpu.products import current_handle

_PAGE = 4096  # numbers

_local = threading.local()


class Arena:
    """Memory that only graphs use. A graph holds bare addresses, so none of it is given back while the arena lives."""

    def __init__(self) -> None:
        self._blocks: list[Any] = []
        self._pool = cupy.cuda.MemoryPool(functools.partial(_kept, self._blocks))
        self._lent: set[int] = set()

    def in_use(self) -> Any:
        """A context in which this thread's new arrays come from the arena."""
        return cupy.cuda.using_allocator(self._allocate)

    def holds(self, array: Any) -> bool:
        return array.data.mem.ptr in self._lent

    def _allocate(self, size: int) -> Any:
        memory = self._pool.malloc(size)
        self._lent.add(memory.ptr)
        return memory


def _kept(blocks: list[Any], size: int) -> Any:
    blocks.append(cupy.get_default_memory_pool().malloc(size))
    return blocks[-1]


class _Page:
    """Numbers that the host works out, and their copy on the device. They travel together."""

    def __init__(self, size: int) -> None:
        self.host, self.device, self.used = np.zeros(size), cupy.empty(size, np.float64), 0
        self._addresses = self.device.data.ptr, self.host.ctypes.data

    def upload(self) -> None:
        """The driver has taken its own copy of pageable memory when this returns, so the host may write again."""
        runtime, stream = cupy.cuda.runtime, cupy.cuda.get_current_stream()
        runtime.memcpyAsync(*self._addresses, self.used * self.host.itemsize, runtime.memcpyHostToDevice, stream.ptr)


class Graph:
    """The device's work in one recording, with what the host must do before and after it."""

    def __init__(self, scratch: Arena) -> None:
        """Arrays that the calls make while they are captured come from `scratch`."""
        self.calls: list[Call] = []
        self.checks: list[Call] = []
        self._scratch = scratch
        self._pages: list[_Page] = []
        self._numbers: list[tuple[Array, Callable[[], Sequence[float]]]] = []
        self._captured: Any = None

    def numbers(self, function: Callable[[], Sequence[float]]) -> Array:
        """Device memory that holds the function's result now, and at the start of each run."""
        values = function()
        if not self._pages or self._pages[-1].used + len(values) > len(self._pages[-1].host):
            self._pages.append(_Page(max(len(values), _PAGE)))
        page = self._pages[-1]
        span, page.used = slice(page.used, page.used + len(values)), page.used + len(values)
        page.host[span] = values
        page.upload()
        self._numbers.append((page.host[span], function))
        on_device: Array = page.device[span]
        return on_device

    def run(self, *_: object) -> None:
        """The arguments are what keeps the recording's memory alive."""
        if self._captured is None:  # only now, since many a shape comes just once
            self._captured = self._capture()
        for values, function in self._numbers:
            values[:] = function()
        for page in self._pages:
            page.upload()
        self._captured.launch()
        for check, operands in self.checks:
            check(*operands)

    def _capture(self) -> Any:
        """Each lane is a stream. They all start from the first, and end in it."""
        first, *others = streams = _lanes()
        with self._scratch.in_use():
            first.begin_capture()
            try:
                start, done = first.record(), list[Any]()
                for stream in others:
                    stream.wait_event(start)
                for (function, operands), (lane, awaited) in zip(self.calls, scheduled(self.calls), strict=True):
                    with streams[lane] as stream:
                        for index in awaited:
                            stream.wait_event(done[index])
                        function(*operands)
                        done.append(stream.record())
            finally:
                for stream in others:
                    first.wait_event(stream.record())
                captured = first.end_capture()
        return captured


def _lanes() -> list[Any]:
    """This thread's streams for capturing on the current device."""
    known: dict[Any, list[Any]] = vars(_local)
    if (device := cupy.cuda.runtime.getDevice()) not in known:
        known[device] = [cupy.cuda.Stream(non_blocking=True) for _ in range(LANES)]
        for stream in known[device]:
            with stream:
                current_handle()  # making one is more than a capture allows
    return known[device]
