"""A strict stand-in for CuPy that needs no GPU.

It offers a name only if the installed CuPy has it, and takes only the arguments that CuPy's function takes. Any
implicit mix of host and device arrays fails. It counts the host's launches and waits, and refuses a wait while a graph
is captured. Raw kernels are compiled with g++ and run on emulated warps.
"""

import sys

from support.cupy_double.arrays import ndarray
from support.cupy_double.device import launches, waits
from support.cupy_double.kernels import sources
from support.cupy_double.namespace import cublas, module

__all__ = ["cublas", "install", "launches", "module", "ndarray", "sources", "waits"]


def install(setitem=dict.__setitem__):
    """Puts it in the place of CuPy and of nvmath's cuBLAS, for modules that are imported from now on."""
    setitem(sys.modules, "cupy", module)
    setitem(vars(sys.modules["nvmath.bindings"]), "cublas", cublas)
