"""The module that takes CuPy's place."""

import functools
import math
from types import ModuleType, SimpleNamespace

import cupy as real
import numpy as np
from nvmath.bindings import cublas as real_cublas

from support.cupy_double import device
from support.cupy_double.arrays import call, ndarray, on_device
from support.cupy_double.kernels import RawKernel


class Mirror(ModuleType):
    """The names that CuPy's object has, with the behaviour of NumPy's."""

    def __init__(self, theirs, ours, **own):
        super().__init__("cupy")
        for name in own:
            getattr(theirs, name)
        vars(self).update(own, _theirs=theirs, _ours=ours)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        theirs, ours = getattr(self._theirs, name), getattr(self._ours, name)
        return Mirror(theirs, ours) if callable(ours) or isinstance(ours, ModuleType) else ours

    def __call__(self, *args, **keywords):
        return call(self._ours.__name__, self._theirs, self._ours, args, keywords)


def asarray(values, dtype=None, order=None):
    if isinstance(values, ndarray):
        converted = np.asarray(values._values, dtype, order)
        return values if converted is values._values else values.astype(converted.dtype, order or "K")
    assert device.state.captured is None, "a graph cannot copy from the host"
    return on_device(np.array(values, dtype, order=order))


def empty(shape, dtype=float):
    """Fresh device memory holds anything."""
    dtype, allocate = np.dtype(dtype), device.state.allocator or device.malloc
    values = allocate(math.prod(np.index_exp[shape]) * dtype.itemsize).memory.view(dtype).reshape(shape)
    values[...] = np.nan if dtype.kind == "f" else 99
    return on_device(values)


def _nothing(*_):
    return 0


_GPU = {"name": b"Stand-in", "major": 9, "minor": 0, "totalGlobalMem": 2**34}
_RUNTIME = {"getDeviceCount": lambda: 1, "getDeviceProperties": lambda _: _GPU, "driverGetVersion": lambda: 13000}

module = Mirror(
    real,
    np,
    ndarray=ndarray,
    asarray=asarray,
    asnumpy=ndarray.get,
    empty=empty,
    RawKernel=RawKernel,
    get_default_memory_pool=lambda: device,
    cuda=Mirror(
        real.cuda,
        None,
        runtime=Mirror(
            real.cuda.runtime,
            None,
            getDevice=_nothing,
            memcpyAsync=device.memcpy_async,
            memcpyHostToDevice=1,
            **_RUNTIME,
        ),
        nvrtc=real.cuda.nvrtc,
        Device=lambda: SimpleNamespace(attributes=device.ATTRIBUTES),
        Stream=device.Stream,
        get_current_stream=device.Stream,
        MemoryPool=device.MemoryPool,
        using_allocator=device.using_allocator,
        alloc_pinned_memory=device.Pinned,
    ),
)
cublas = Mirror(
    real_cublas,
    None,
    **dict.fromkeys(["create", "get_property", "set_stream", "set_workspace"], _nothing),
    destroy=lambda _: device.wait("cublasDestroy"),
    **{
        letter + function.__name__: functools.partial(function, np.dtype(dtype))
        for letter, dtype in {"s": np.float32, "d": np.float64}.items()
        for function in (device.gemm, device.gemm_strided_batched)
    },
)
