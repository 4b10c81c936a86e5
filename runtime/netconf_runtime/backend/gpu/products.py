"""Matrix products by cuBLAS. CuPy's own wrappers refuse to call it while a graph is captured, so nvmath's do."""

import threading
import weakref
from typing import Any, NamedTuple

import cupy
import numpy as np
from nvmath.bindings import cublas

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.gpu.kernels import joined_axes, strides_of

_WORKSPACE_BYTES = 32 << 20  # what cuBLAS recommends for recent cards; without one it allocates, which a graph cannot

_local = threading.local()
# For each device, handles and workspaces to use again. Destroying one waits for the device, which ruins any capture.
_spare: dict[int, list[tuple[int, Any]]] = {}


class _Handle:
    """cuBLAS on one stream. Graphs keep the address of its workspace."""

    def __init__(self, device: int, stream: int) -> None:
        spare = _spare.setdefault(device, [])
        try:
            self.pointer, workspace = spare.pop()
        except IndexError:
            self.pointer, workspace = cublas.create(), cupy.get_default_memory_pool().malloc(_WORKSPACE_BYTES)
        weakref.finalize(self, spare.append, (self.pointer, workspace))
        cublas.set_stream(self.pointer, stream)
        cublas.set_workspace(self.pointer, workspace.ptr, _WORKSPACE_BYTES)


def current_handle() -> _Handle:
    """This thread's, for the current device and stream."""
    handles: dict[Any, _Handle] = vars(_local)
    key = cupy.cuda.runtime.getDevice(), cupy.cuda.get_current_stream().ptr
    if key not in handles:
        handles[key] = _Handle(*key)
    return handles[key]


class Layout(NamedTuple):
    is_column_major: bool
    leading_dimension: int


def layout_of(x: Array) -> Layout | None:
    """How the matrices on the last two axes lie in memory, if cuBLAS can take them as they are."""
    (rows, columns), (down, across) = x.shape[-2:], strides_of(x)[-2:]
    if (across == 1 or columns == 1) and (down >= columns or rows == 1):
        return Layout(False, max(down, columns))
    if (down == 1 or rows == 1) and (across >= rows or columns == 1):
        return Layout(True, max(across, rows))
    return None


def stacking_of(*stacks: Array) -> tuple[int, ...] | None:
    """The number of matrices in these stacks, and the distance between those of each, if they are evenly spaced."""
    axes = joined_axes(*(stack[..., 0, 0] for stack in stacks))
    return axes[0] if len(axes) == 1 and min(axes[0]) >= 0 else None


class Product:
    """`out = a @ b`, or `out += a @ b`, for matrices or stacks that have a layout. It keeps only their addresses."""

    def __init__(self, a: Any, b: Any, out: Any, accumulate: bool) -> None:
        layouts: list[Any] = [layout_of(x) for x in (a, b, out)]
        (rows, columns), factors = out.shape[-2:], [(a, layouts[0]), (b, layouts[1])]
        if not layouts[2].is_column_major:  # cuBLAS writes columns, so it is asked for the transpose
            rows, columns, factors = columns, rows, factors[::-1]
        transposes = [int(layout.is_column_major != layouts[2].is_column_major) for _, layout in factors]
        first, second, result = ([x.data.ptr, layout.leading_dimension] for x, layout in (*factors, (out, layouts[2])))
        name, count = "sgemm" if out.dtype == np.float32 else "dgemm", []
        if out.ndim > 2:
            *count, to_result, to_first, to_second = stacking_of(out, *(x for x, _ in factors)) or ()
            first, second, result = [*first, to_first], [*second, to_second], [*result, to_result]
            name += "_strided_batched"
        self._function, self._scales = getattr(cublas, name), np.array([1, accumulate], out.dtype)
        alpha, beta = self._scales.ctypes.data, self._scales[1:].ctypes.data
        self._arguments = *transposes, rows, columns, a.shape[-1], alpha, *first, *second, beta, *result, *count

    def __call__(self, _: object) -> None:
        self._handle = current_handle()  # a graph needs its workspace, even after this thread has ended
        self._function(self._handle.pointer, *self._arguments)
