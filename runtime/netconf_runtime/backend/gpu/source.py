"""CUDA C++ for NVRTC: programs translated line by line, inside the hand-written loops of the folder `cuda`."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from netconf_runtime.backend.counter import random_bits
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Program

WARP, BLOCK, MOST_THREADS = 32, 256, 512
PACK_BYTES = 16  # the most that a thread loads at once
PER_THREAD = 4
"""The elements that a thread takes in most kernels."""

Definitions = Mapping[str, int | Sequence[int]]
"""Constants for a file. A sequence becomes a function of its index, which the compiler works out."""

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
# Each reduction's neutral value, and its step.
_REDUCTIONS = {"row_sum": ("0", "{} + {}"), "row_max": ("-INFINITE", "maximum({}, {})")}


def reduces(program: Program) -> bool:
    return any(instruction.op in _REDUCTIONS for instruction in program.instructions)


def kernel_source(file: str, dtype: np.dtype[Any], program: Program | None, definitions: Definitions) -> str:
    bits = random_bits(_Word("position"), _Word("root"), _Word("node"))
    sizes = {"WARP": WARP, "BLOCK": BLOCK, "MOST_THREADS": MOST_THREADS, "PER_THREAD": PER_THREAD}
    lines = [f"typedef {'float' if dtype == np.float32 else 'double'} real;", f"#define RANDOM_BITS {bits}"]
    lines += [*_defined({**sizes, **definitions}), _text("prelude")]
    if program is None:
        return "\n".join([*lines, _text(file)])
    counts = {"INPUTS": len(program.inputs), "OUTPUTS": len(program.outputs), "SCALARS": program.scalar_count}
    lines += [
        *_defined({**counts, "by_row": [level is not Level.ELEMENT for level in program.levels]}),
        _text("program"),
    ]
    return "\n".join(
        [*lines, _text(file), *_row(program)] if reduces(program) else [*lines, *_element(program), _text(file)]
    )


def _text(name: str) -> str:
    return files(__package__).joinpath("cuda", f"{name}.cuh").read_text()


def _defined(definitions: Definitions) -> Iterator[str]:
    for name, value in definitions.items():
        if isinstance(value, int):
            yield f"const int {name} = {value};"
        else:
            choices = "".join(f"i == {index} ? {int(each)} : " for index, each in enumerate(value))
            yield f"__device__ constexpr int {name}(int i) {{ return {choices}0; }}"


def _element(program: Program) -> Iterator[str]:
    yield "__device__ inline void compute(const real* in, const Constants& scalars, count columns, real* out) {"
    yield from (_definition(program, index, "in[{}]") for index in range(len(program.instructions)))
    yield from (f"out[{position}] = v{index};" for position, (index, _) in enumerate(program.outputs))
    yield "}"


def _row(program: Program) -> Iterator[str]:
    """A loop for each reduction, and a last one that writes the outputs. What holds for the row stands between."""
    yield "__device__ inline void compute_row("
    yield "const Arguments& arguments, const Constants& scalars, count row, count columns, int first) {"
    for index, (op, args, level, _) in enumerate(program.instructions):
        if op in _REDUCTIONS:
            neutral, combine = _REDUCTIONS[op]
            yield f"real v{index} = {neutral};"
            yield from _loop(program, args, [f"v{index} = {combine.format(f'v{index}', f'v{args[0]}')};"])
            yield f"v{index} = across_row(v{index}, [](real a, real b) {{ return {combine.format('a', 'b')}; }});"
        elif level is not Level.ELEMENT:
            yield _definition(program, index, "arguments.at({}, 0, row, 0)")
    outputs = list(enumerate(program.outputs, len(program.inputs)))
    by_element = {operand: index for operand, (index, level) in outputs if level is Level.ELEMENT}
    stores = [f"arguments.at({operand}, 0, row, i) = v{index};" for operand, index in by_element.items()]
    yield from _loop(program, by_element.values(), stores)
    for operand, (index, level) in outputs:
        if level is not Level.ELEMENT:
            yield f"if (first == 0) arguments.at({operand}, 0, row, 0) = v{index};"
    yield "}"


def _loop(program: Program, results: Iterable[int], ending: list[str]) -> Iterator[str]:
    needed = set(results)
    for index in reversed(range(len(program.instructions))):
        if index in needed and program.instructions[index].level is Level.ELEMENT:
            needed.update(program.instructions[index].args)
    yield "for (count i = first; i < columns; i += ROW_THREADS) {"
    for index in sorted(needed):
        if program.instructions[index].level is Level.ELEMENT:
            yield _definition(program, index, "arguments.at({}, 0, row, i)")
    yield from (*ending, "}")


def _definition(program: Program, index: int, array: str) -> str:
    """`array` spells the value of an input, given its position."""
    op, args, _, value = program.instructions[index]
    names = [f"v{arg}" for arg in args]
    match op:
        case "array":
            expression = array.format(int(value))
        case "scalar":
            expression = f"scalars.values[{int(value)}]"
        case "constant":
            expression = f"real({value!r})" if math.isfinite(value) else f"INFINITE * {_sign(value)}"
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
