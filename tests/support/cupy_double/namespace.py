"""The module that takes CuPy's place."""

from types import ModuleType, SimpleNamespace

import cupy as real
import numpy as np
from cupy import cublas

from support.cupy_double.arrays import call, inside, ndarray, on_device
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
        return values if converted is values._values else on_device(converted)
    return on_device(np.array(values, dtype, order=order))


def empty(shape, dtype=float):
    """Fresh device memory holds anything."""
    return on_device(np.full(shape, np.nan if np.dtype(dtype).kind == "f" else 99, dtype))


def gemm(transa, transb, a, b, out, alpha, beta):
    a, b, out = inside((a, b, out))
    assert (transa, transb, a.ndim, b.ndim) == ("N", "N", 2, 2)
    assert a.dtype == b.dtype == out.dtype
    assert out.shape == (len(a), b.shape[1])
    with np.errstate(all="ignore"):
        out[...] = alpha * (a @ b) + (beta * out if beta else 0)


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
    cublas=Mirror(cublas, None, gemm=gemm),
    cuda=SimpleNamespace(runtime=Mirror(real.cuda.runtime, None, **_RUNTIME)),
)
