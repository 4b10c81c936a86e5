"""Elementwise work on the result of a product, which a back end may do while that result is still in the cache."""

import functools
import operator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Formula, Program

SUM = Formula(operator.add, Level.ELEMENT, Level.ELEMENT).forward


class Pointwise(NamedTuple):
    """An elementwise program without scalars. Its first input is the array that its one output replaces."""

    program: Program
    operands: tuple[NDArray[Any], ...] = ()
    """Its other inputs, each shaped like that array or like one of its rows."""


Epilogue = tuple[Pointwise, ...]
"""Steps that are applied in turn."""


def adding(bias: NDArray[Any] | None) -> Epilogue:
    return () if bias is None else (Pointwise(SUM, (bias,)),)


def fused(epilogue: Epilogue) -> Pointwise:
    """One step that does the work of all, with the same rounding."""
    program = _chained(*(step.program for step in epilogue))
    return Pointwise(program, tuple(operand for step in epilogue for operand in step.operands))


@functools.lru_cache(maxsize=256)
def _chained(*programs: Program) -> Program:
    return functools.reduce(Program.then, programs)
