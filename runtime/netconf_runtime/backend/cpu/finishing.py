"""An epilogue as a kernel of its own, which a product calls on each block that it has completed.

So a product is compiled once, whatever follows it.
"""

import numpy as np

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.jit import jitted
from netconf_runtime.backend.cpu.jobs import invoke
from netconf_runtime.backend.cpu.sweep import sweep
from netconf_runtime.formulas.program import Program


def map_block(first: int, last: int, program: Program, arrays: tuple[Array, ...], are_alike: bool) -> None:
    """Run a program on the block of its first input whose corners have these addresses. All are contiguous."""
    matrix = arrays[0]
    origin, columns = np.int64(matrix.ctypes.data), matrix.shape[1]
    top, left = divmod((first - origin) // matrix.itemsize, columns)
    bottom, right = divmod((last - origin) // matrix.itemsize, columns)
    if are_alike and right - left == columns - 1:  # as one long row, which needs no masks
        bottom, right = top, right + (bottom - top) * columns
    sweep(program, arrays, None, 0, (top, bottom + 1), (left, right + 1))


@jitted
def finish(epilogue: int, block: Array) -> None:
    """`epilogue` is the address of a job of `map_block`, or zero for none."""
    if epilogue and block.size:
        invoke(epilogue, block.ctypes.data, block[-1, -1:].ctypes.data)
