"""Compiling kernels, and packing their arguments."""

import functools
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import cupy
import numpy as np

from netconf_runtime.backend.base import Array, Scalars
from netconf_runtime.backend.gpu.source import BLOCK, PER_THREAD, Definitions, kernel_source
from netconf_runtime.formulas.program import Program

_OPTIONS = (
    "--std=c++17",
    "--fmad=false",  # a product that is fused into `x - row_max(x)` no longer cancels, and a softmax overflows
    "--prec-div=false",  # within two units of the last place, and with no branch to hold up a cell's other arithmetic
)

_compiled: dict[tuple[object, ...], Any] = {}


class Grid(NamedTuple):
    blocks: int
    threads: int = BLOCK
    shared_bytes: int = 0

    @classmethod
    def of(cls, elements: int, per_thread: int = PER_THREAD) -> "Grid":
        return cls(-(-elements // (BLOCK * per_thread)))


def kernel(name: str, dtype: np.dtype[Any], program: Program | None = None, **definitions: Any) -> Any:
    """`name` is that of a file in `cuda` with a kernel of the same name, or else `file.kernel`."""
    key = name, dtype, program and program.text, *definitions.values()
    if key not in _compiled:
        _compiled[key] = _compile(name, dtype, program, definitions)
    return _compiled[key]


def _compile(name: str, dtype: np.dtype[Any], program: Program | None, definitions: Definitions) -> Any:
    source = kernel_source(name.partition(".")[0], dtype, program, definitions)
    waits_across_blocks = definitions.get("SLICES", 1) != 1  # so that all of them must run at once
    return cupy.RawKernel(source, name.rpartition(".")[2], _OPTIONS, enable_cooperative_groups=waits_across_blocks)


def packed(argument: Any) -> Any:
    """An argument as CuPy passes it by value. An array becomes its address, and a list a struct of 8-byte fields."""
    if not isinstance(argument, (list, tuple)):
        return _word(argument)
    words = [*map(_word, fields(argument))]
    layout = "".join(["d" if isinstance(word, float) else "q" for word in words])
    return np.frombuffer(struct.pack(layout, *words), _record_type(len(words)))


@functools.cache
def _record_type(words: int) -> np.dtype[Any]:
    return np.dtype([("words", np.int64, (words,))])


def fields(arguments: Sequence[Any]) -> list[Any]:
    """All that nested lists hold."""
    found = []
    for each in arguments:
        found += fields(each) if isinstance(each, (list, tuple)) else [each]
    return found


def _word(field: Any) -> Any:
    return field.data.ptr if isinstance(field, cupy.ndarray) else 0 if field is None else field


def strides_of(array: Array) -> list[int]:
    """In elements, and zero along an axis of length 1, so that it broadcasts."""
    pairs = zip(array.shape, array.strides, strict=True)
    return [stride // array.itemsize if length > 1 else 0 for length, stride in pairs]


def scalars_struct(scalars: Scalars, count: int) -> list[Any]:
    fixed = [0.0] * max(count, 1)
    if isinstance(scalars, cupy.ndarray):
        return [scalars, fixed]
    return [None, [*map(float, scalars), *fixed][: len(fixed)]]


def arguments_struct(program: Program, arrays: Sequence[Array], scalars: Scalars = ()) -> list[Any]:
    """For arrays of [row, column] or [step, row, column], whose rows are contiguous."""
    operands = [(array, [0, *strides_of(array)][-3:-1]) for array in arrays]
    return [operands, scalars_struct(scalars, program.scalar_count)]


def joined_axes(*arrays: Array) -> list[tuple[int, ...]]:
    """As few axes as span these arrays of one shape, the first's innermost first: a length, and each one's stride."""
    axes: list[tuple[int, ...]] = []
    for length, *strides in sorted(
        zip(arrays[0].shape, *map(strides_of, arrays), strict=True), key=lambda a: abs(a[1])
    ):
        if axes and strides == [axes[-1][0] * stride for stride in axes[-1][1:]]:
            axes[-1] = axes[-1][0] * length, *axes[-1][1:]
        elif length > 1:
            axes.append((length, *strides))
    return axes or [(1, *[0] * len(arrays))]
