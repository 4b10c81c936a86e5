"""Raw kernels, compiled for the host against cuda.h."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from support.cupy_double.arrays import ndarray

sources = set()
"""The source of every kernel that has been launched."""

_LAUNCHER = """
extern "C" const char* launch(int blocks, int threads, void** arguments, const long* sizes, int count) {{
    return emulate({name}, blocks, threads, arguments, sizes, count);
}}
"""


@functools.cache
def _compiled(source, name):
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "kernel.so"
        command = [
            "g++",
            "-shared",
            "-fPIC",
            "-include",
            Path(__file__).with_name("cuda.h"),
            "-o",
            library,
            "-xc++",
            "-",
        ]
        subprocess.run(command, input=source + _LAUNCHER.format(name=name), text=True, check=True)
        launch = ctypes.CDLL(library).launch
    launch.restype = ctypes.c_char_p
    return launch


def _bytes(argument):
    """As CuPy passes it: a device array by its address, and a NumPy scalar or single record by value."""
    if isinstance(argument, ndarray):
        assert argument.flags.c_contiguous, "a kernel sees only an array's address"
        return np.array(argument.data.ptr, np.uint64)
    assert isinstance(argument, np.generic) or (argument.size == 1 and argument.dtype.names), "a host array"
    return np.array(argument)


class RawKernel:
    def __init__(self, code, name):
        self._code, self._name = code, name

    def __call__(self, grid, block, args):
        (blocks,), (threads,) = grid, block
        assert 0 < blocks < 2**31
        assert 0 < threads <= 1024
        assert threads % 32 == 0
        sources.add(self._code)
        values = [_bytes(argument) for argument in args]
        assert sum(value.nbytes for value in values) <= 4096
        addresses = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        sizes = (ctypes.c_long * len(values))(*(value.nbytes for value in values))
        fault = _compiled(self._code, self._name)(blocks, threads, addresses, sizes, len(values))
        assert fault is None, fault
