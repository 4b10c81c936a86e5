"""An epilogue as a kernel of its own, which a product calls on each block that it has completed.

So a product is compiled once, whatever follows it.
"""

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.jit import jitted
from netconf_runtime.backend.cpu.jobs import invoke
from netconf_runtime.backend.cpu.sweep import sweep
from netconf_runtime.formulas.program import Program


def map_block(first: int, last: int, program: Program, arrays: tuple[Array, ...]) -> None:
    """Run a program on the block of its contiguous first input whose corners have these addresses."""
    matrix = arrays[0]
    origin, columns = matrix.ctypes.data, matrix.shape[1]
    first, last = int(first - int(origin)) // matrix.itemsize, int(last - int(origin)) // matrix.itemsize
    sweep(program, arrays, None, 0, (first // columns, last // columns + 1), (first % columns, last % columns + 1))


@jitted
def finish(epilogue: int, block: Array) -> None:
    """`epilogue` is the address of a job of `map_block`, or zero for none."""
    if epilogue and block.size:
        first = int(block.ctypes.data)
        invoke(epilogue, first, first + (len(block) - 1) * block.strides[0] + (block.shape[1] - 1) * block.itemsize)
