"""Raw kernels, compiled for the host against cuda.h."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from support.cupy_double.device import ATTRIBUTES, launch

sources = set()
"""The source and the options of every kernel that has been launched."""

_SHARED = "thread_local Packet shared[SHARED_BYTES / sizeof(Packet)];"
_LAUNCHER = """
extern "C" const char* launch(int blocks, int threads, int together, void** arguments, const long* sizes, int count) {{
    return emulate({name}, blocks, threads, together, arguments, sizes, count);
}}
"""


@functools.cache
def _compiled(source, name):
    with tempfile.TemporaryDirectory() as folder:
        library, header = Path(folder) / "kernel.so", Path(__file__).with_name("cuda.h")
        command = ["g++", "-shared", "-fPIC", "-fno-gnu-unique", "-include", header, "-o", library, "-xc++", "-"]
        whole = source + _SHARED * ("extern __shared__" in source) + _LAUNCHER.format(name=name)
        subprocess.run(command, input=whole, text=True, check=True)
        function = ctypes.CDLL(library).launch
    function.restype = ctypes.c_char_p
    return function


class RawKernel:
    max_dynamic_shared_size_bytes = 0

    def __init__(self, code, name, options, *, enable_cooperative_groups):
        self._code, self._name, self._options, self._together = code, name, options, enable_cooperative_groups

    def __call__(self, grid, block, args, *, shared_mem):
        (blocks,), (threads,) = grid, block
        assert 0 < blocks <= (ATTRIBUTES["MultiProcessorCount"] if self._together else 2**31 - 1)
        assert 0 < threads <= 1024
        assert threads % 32 == 0
        assert shared_mem <= self.max_dynamic_shared_size_bytes <= ATTRIBUTES["MaxSharedMemoryPerBlockOptin"]
        sources.add((self._code, self._options))
        assert all(type(each) in (int, float) or (each.size == 1 and each.dtype.names) for each in args), "not by value"
        values = [np.array(argument) for argument in args]
        assert sum(value.nbytes for value in values) <= 4096
        launch(functools.partial(self._run, blocks, threads, values), self._name, blocks)

    def _run(self, blocks, threads, values):
        addresses = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        sizes = (ctypes.c_long * len(values))(*(value.nbytes for value in values))
        fault = _compiled(self._code, self._name)(blocks, threads, self._together, addresses, sizes, len(values))
        assert fault is None, fault
