"""CuPy arrays, computed on by cuBLAS and by kernels that are translated from the shared formulas."""

from typing import Any

from netconf.diagnostics import error
from netconf_runtime.extras import installation

_OR_CPU = "or choose the back end `numpy`"
_INSTALL = f"{installation('cuda13')} (or `cuda12`), {_OR_CPU}"


def require_gpu() -> Any:
    """The `cupy` module, if it is installed with NVIDIA's libraries and can use a GPU."""
    try:
        import cupy
        from nvmath.bindings import cublas
    except Exception as failure:  # one that was built for another NumPy raises other errors than ImportError
        raise error("N401", "the back end `cupy` needs CuPy", notes=[str(failure).strip()], help=_INSTALL) from None
    try:
        cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as failure:
        remedy = f"check with `nvidia-smi` that the driver runs and supports this CUDA version, {_OR_CPU}"
        raise error("N401", "CuPy finds no GPU", notes=[str(failure)], help=remedy) from None
    try:
        cublas.get_property(0)
        cupy.cuda.nvrtc.getVersion()
    except (ImportError, RuntimeError) as failure:
        message, notes = "the back end `cupy` needs the libraries cuBLAS and NVRTC", [str(failure).strip()]
        raise error("N401", message, notes=notes, help=_INSTALL) from None
    try:
        cupy.arange(1)  # takes memory, and compiles a kernel for this card
    except Exception as failure:  # CuPy's errors have no other base in common
        remedy = f"check with `nvidia-smi` that it is free, and that this CUDA version supports it, {_OR_CPU}"
        raise error("N401", "CuPy cannot compute on the GPU", notes=[str(failure).strip()], help=remedy) from None
    return cupy


def describe_gpus() -> list[str]:
    runtime = require_gpu().cuda.runtime
    return [
        f"{gpu['name'].decode()}, sm_{gpu['major']}{gpu['minor']}, {gpu['totalGlobalMem'] / 2**30:.0f} GiB, "
        f"driver for CUDA {runtime.driverGetVersion() // 1000}.{runtime.driverGetVersion() % 1000 // 10}"
        for gpu in map(runtime.getDeviceProperties, range(runtime.getDeviceCount()))
    ]
