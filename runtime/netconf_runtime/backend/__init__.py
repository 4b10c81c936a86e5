"""Where arrays live and what computes on them. Only this package imports numba or CuPy, and only when needed."""

import math
from functools import cached_property
from types import ModuleType
from typing import get_args

from netconf.diagnostics import error
from netconf_runtime.backend.base import Array, Backend, BackendName, Scalars, as_rows
from netconf_runtime.backend.epilogue import Epilogue, Pointwise
from netconf_runtime.backend.gpu import require_gpu
from netconf_runtime.backend.weights import Weights

__all__ = [
    "Array",
    "Backend",
    "BackendName",
    "Device",
    "Epilogue",
    "Pointwise",
    "Scalars",
    "Weights",
    "as_rows",
    "open_device",
    "require_numba",
]

# Loading numba and its kernels takes about as long as NumPy needs for this many multiplications...
_LOADING_COST = 4e9
# ...compiling them takes this long, and each layer costs NumPy this much at each step, however small it is.
_COMPILING_COST = 4e10
_CALL_COST = 5e5


class ReferenceBackend(Backend):
    """Plain NumPy throughout. It never gives way to the compiled kernels, and so needs no numba."""

    name = "reference"


class Device:
    """A back end that is ready at once, and one for the same arrays that is fast. Only for `numpy` do they differ."""

    def __init__(self, plain: Backend) -> None:
        self.plain = plain
        self._spent = 0.0 if plain.name == "numpy" else math.inf

    @cached_property
    def tuned(self) -> Backend:
        """The fastest back end. Training always uses it, so that a resumed run repeats an unbroken one exactly."""
        if self.plain.name != "numpy":
            return self.plain
        backend: Backend = require_numba().CompiledBackend(self.plain.dtype)
        self._spent = math.inf
        return backend

    def for_inference(self, multiplications: int, layer_steps: int) -> Backend:
        """Plain NumPy until it has cost as much as loading the kernels would: a one-off prediction never waits."""
        cost = multiplications + layer_steps * _CALL_COST
        backend = self.current if cost < _COMPILING_COST else self.tuned
        self._spent += cost
        return backend

    @property
    def is_tuned(self) -> bool:
        return self._spent >= _LOADING_COST

    @property
    def current(self) -> Backend:
        return self.tuned if self.is_tuned else self.plain


def require_numba() -> ModuleType:
    """The package of the compiled back end, if numba loads."""
    try:
        from netconf_runtime.backend import cpu
    except (ImportError, OSError) as failure:  # llvmlite raises OSError if it cannot load LLVM
        remedy = "reinstall numba, or choose the back end `reference`, which is slower but needs only NumPy"
        raise error("N401", "numba cannot be loaded", notes=[str(failure).strip()], help=remedy) from None
    return cpu


def open_device(name: str, dtype: str) -> Device:
    """`auto` is the CPU, where parameters are live. Only a whole job can tell if a GPU gains: see `placement`."""
    if name not in get_args(BackendName):
        raise error("N401", f"there is no back end `{name}`", help="choose `auto`, `numpy`, `cupy` or `reference`")
    if name != "cupy":
        return Device(ReferenceBackend(dtype) if name == "reference" else Backend(dtype))
    require_gpu()
    from netconf_runtime.backend.gpu.backend import CupyBackend

    return Device(CupyBackend(dtype))
