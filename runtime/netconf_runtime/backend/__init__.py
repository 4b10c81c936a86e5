"""Where arrays live and what computes on them. Only this package imports numba or CuPy, and only when needed."""

import math
from functools import cached_property
from typing import Literal, get_args

from netconf.diagnostics import error
from netconf_runtime.backend.base import Array, Backend, Scalars, as_rows
from netconf_runtime.backend.gpu import require_gpu

__all__ = ["Array", "Backend", "BackendName", "Device", "Scalars", "as_rows", "open_device"]

BackendName = Literal["auto", "numpy", "cupy"]

# Loading numba and its kernels takes about as long as NumPy needs for this many multiplications...
_LOADING_COST = 4e9
# ...compiling them takes this long, and each layer costs NumPy this much at each step, however small it is.
_COMPILING_COST = 4e10
_CALL_COST = 5e5


class Device:
    """Two back ends for the same arrays: one that is ready at once, and one that is fast. On a GPU they are one."""

    def __init__(self, plain: Backend) -> None:
        self.plain = plain
        self._spent = math.inf if plain.name == "cupy" else 0.0

    @cached_property
    def tuned(self) -> Backend:
        """Training always uses this one, so that a resumed run repeats an unbroken one to the last bit."""
        if self.plain.name == "cupy":
            return self.plain
        from netconf_runtime.backend.cpu import CompiledBackend

        self._spent = math.inf
        return CompiledBackend(self.plain.dtype)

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


def open_device(name: str, dtype: str) -> Device:
    """`auto` is the CPU, where parameters are live. Only a whole job can tell if a GPU gains: see `placement`."""
    if name not in get_args(BackendName):
        raise error("N401", f"there is no back end `{name}`", help="choose `auto`, `numpy` or `cupy`")
    if name != "cupy":
        return Device(Backend(dtype))
    require_gpu()
    from netconf_runtime.backend.gpu.backend import CupyBackend

    return Device(CupyBackend(dtype))
