"""A strict stand-in for CuPy that needs no GPU.

It offers a name only if the installed CuPy has it, and takes only the arguments that CuPy's function takes. Any
implicit mix of host and device arrays fails. It counts the times that the host would wait for the device. Raw kernels
are compiled with g++ and run on emulated warps.
"""

from support.cupy_double.arrays import ndarray, waits
from support.cupy_double.kernels import sources
from support.cupy_double.namespace import module

__all__ = ["module", "ndarray", "sources", "waits"]
