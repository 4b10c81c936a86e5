"""Compiling kernels, and packing their arguments. CuPy passes a NumPy record of size one by value, as a struct."""

import functools
from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np

from netconf_runtime.backend.base import Array, Scalars
from netconf_runtime.backend.gpu import source
from netconf_runtime.backend.windows import Windows
from netconf_runtime.formulas.program import Program

WARP = 32
BLOCK = 256

_programs: dict[tuple[str, str, np.dtype[Any]], Any] = {}


def program_kernel(name: str, program: Program, dtype: np.dtype[Any]) -> Any:
    key = name, program.text, dtype
    if key not in _programs:
        _programs[key] = cupy.RawKernel(source.program_source(program, dtype), name)
    return _programs[key]


@functools.cache
def array_kernel(name: str, dtype: np.dtype[Any]) -> Any:
    return cupy.RawKernel(source.arrays_source(dtype), name)


def grid(threads: int) -> tuple[tuple[int], tuple[int]]:
    """The blocks, and the threads in each, that make at least this many threads."""
    return (-(-threads // BLOCK),), (BLOCK,)


def launch(kernel: Any, shape: tuple[tuple[int], tuple[int]], arguments: tuple[Any, ...], *_: Array) -> None:
    """The further arrays are those whose addresses `arguments` hold: a recorded call must keep them alive."""
    kernel(*shape, arguments)


def program_arguments(program: Program, arrays: Sequence[Array]) -> Array:
    """The struct `Arguments`, for arrays of [row, column] or [step, row, column]."""
    record = np.zeros(1, _arguments_type(len(program.levels) + 2, source.scalar_count(program)))
    record["arrays"][0, : len(arrays)] = [_operand(array) for array in arrays]
    return record


def set_scalars(record: Array, scalars: Scalars) -> None:
    slots = record["scalars"][0]
    slots[: len(scalars)] = scalars[: len(slots)]


@functools.cache
def _arguments_type(operands: int, scalars: int) -> np.dtype[Any]:
    return np.dtype([("arrays", np.int64, (operands, 3)), ("scalars", np.float64, (scalars,))])


def _operand(array: Any) -> tuple[int, ...]:
    strides = [
        stride // array.itemsize if length > 1 else 0 for length, stride in zip(array.shape, array.strides, strict=True)
    ]
    return array.data.ptr, strides[0] if array.ndim == 3 else 0, strides[-2]


def geometry(windows: Windows, part: range, channels: int) -> Array:
    """The struct `Geometry`, for this part of the windows' first axis."""
    rank = len(windows.places)
    firsts, counts = (part.start, *[0] * (rank - 1)), (len(part), *windows.counts[1:])
    axes = [*zip(windows.places, windows.kernel, windows.stride, windows.dilation, firsts, counts, strict=True)]
    record = np.zeros(1, [("axes", np.int32, (source.MOST_AXES, 6)), ("sizes", np.int32, (3,))])
    record["axes"][0, :rank], record["sizes"] = axes[::-1], (rank, len(windows.taps), channels)
    return record
