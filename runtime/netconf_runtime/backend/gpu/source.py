"""CUDA C++ for NVRTC: programs translated line by line, inside the hand-written loops of the .cuh files."""

import math
from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files
from typing import Any

import numpy as np

from netconf_runtime.backend.counter import random_bits
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Program

MOST_AXES = 6

_SPELLINGS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "absolute": "fabs({})",
    "less": "{} < {}",
    "equal": "{} == {}",
    "where": "{} ? {} : {}",
    "width": "real(columns)",
}
_INFINITY = "real(__longlong_as_double(0x7ff0000000000000LL))"  # NVRTC has no <math.h>
# Each reduction's neutral value, its step, and its end across the warp.
_REDUCTIONS = {"row_sum": ("0", "{} + {}", "warp_sum"), "row_max": (f"-{_INFINITY}", "maximum({}, {})", "warp_max")}


def reduces(program: Program) -> bool:
    return any(instruction.op in _REDUCTIONS for instruction in program.instructions)


def scalar_count(program: Program) -> int:
    """At least one, since C++ has no empty arrays."""
    return max(program.scalar_count, 1)


def program_source(program: Program, dtype: np.dtype[Any]) -> str:
    """The kernels `map_rows` and `scan`. Two operands follow the program's own, for the product of `scan`."""
    return "\n".join(
        [
            *_header(dtype, OPERANDS=len(program.levels) + 2, SCALARS=scalar_count(program)),
            f"const bool REDUCES = {str(reduces(program)).lower()};",
            "__device__ void run_row(",
            "    const Arguments& arguments, count step, count row, count columns, count first, count stride",
            ") {",
            *(f"    {line}" for line in _row(program)),
            "}",
            _text("programs.cuh"),
        ]
    )


def arrays_source(dtype: np.dtype[Any]) -> str:
    bits = random_bits(_Word("position"), _Word("root"), _Word("node"))
    return "\n".join([*_header(dtype, OPERANDS=1, SCALARS=1, RANK=MOST_AXES, RANDOM_BITS=bits), _text("arrays.cuh")])


def _text(name: str) -> str:
    return files(__package__).joinpath(name).read_text()


def _header(dtype: np.dtype[Any], **definitions: object) -> list[str]:
    real = "float" if dtype == np.float32 else "double"
    defined = (f"#define {name} {value}" for name, value in definitions.items())
    return [f"typedef {real} real;", *defined, _text("prelude.cuh")]


def _row(program: Program) -> Iterator[str]:
    """A loop for each reduction, and a last one that writes the outputs. What holds for the row stands between."""
    for operand in range(len(program.levels)):
        yield f"real* a{operand} = arguments.arrays[{operand}].row(step, row);"
    for index, (op, args, level, _) in enumerate(program.instructions):
        if op in _REDUCTIONS:
            neutral, combine, finish = _REDUCTIONS[op]
            yield f"real v{index} = {neutral};"
            yield from _loop(program, args, [f"v{index} = {combine.format(f'v{index}', f'v{args[0]}')};"])
            yield f"v{index} = {finish}(v{index});"
        elif level is not Level.ELEMENT:
            yield _definition(program, index)
    outputs = list(enumerate(program.outputs, len(program.inputs)))
    by_element = {operand: index for operand, (index, level) in outputs if level is Level.ELEMENT}
    yield from _loop(
        program, by_element.values(), [f"a{operand}[i] = v{index};" for operand, index in by_element.items()]
    )
    for operand, (index, level) in outputs:
        if level is not Level.ELEMENT:
            yield f"if (first == 0) *a{operand} = v{index};"


def _loop(program: Program, results: Iterable[int], ending: list[str]) -> Iterator[str]:
    needed = set(results)
    for index in reversed(range(len(program.instructions))):
        if index in needed and program.instructions[index].level is Level.ELEMENT:
            needed.update(program.instructions[index].args)
    body = [
        _definition(program, index) for index in sorted(needed) if program.instructions[index].level is Level.ELEMENT
    ]
    yield "for (count i = first; i < columns; i += stride) {"
    yield from (f"    {line}" for line in (*body, *ending))
    yield "}"


def _definition(program: Program, index: int) -> str:
    op, args, level, value = program.instructions[index]
    names = [f"v{arg}" for arg in args]
    match op:
        case "array":
            expression = f"a{int(value)}[{'i' if level is Level.ELEMENT else 0}]"
        case "scalar":
            expression = f"real(arguments.scalars[{int(value)}])"
        case "constant":
            expression = f"real({value!r})" if math.isfinite(value) else f"{_INFINITY} * {_sign(value)}"
        case _:
            expression = _SPELLINGS[op].format(*names) if op in _SPELLINGS else f"{op}({', '.join(names)})"
    return f"const auto v{index} = {expression};"


def _sign(value: float) -> int:
    """Zero for NaN, which is what infinity times zero gives."""
    return (value > 0) - (value < 0)


def _spelled(symbol: str) -> Callable[["_Word", Any], "_Word"]:
    return lambda word, other: _Word(f"({word} {symbol} {other if isinstance(other, _Word) else f'{other}u'})")


class _Word:
    """An unsigned integer in C++. Arithmetic on it spells itself, so the random hash needs no second copy."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text

    __add__ = _spelled("+")
    __mul__ = _spelled("*")
    __and__ = _spelled("&")
    __or__ = _spelled("|")
    __xor__ = _spelled("^")
    __lshift__ = _spelled("<<")
    __rshift__ = _spelled(">>")
