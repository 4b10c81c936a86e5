"""The values that formulas are made of, and the operations on them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum


class Level(IntEnum):
    """How often a value changes across a matrix. A row runs along an array's last axis."""

    SCALAR = 0
    ROW = 1
    ELEMENT = 2


@dataclass(frozen=True, eq=False, slots=True)
class Expr:
    """An operation on other expressions. Operations bear NumPy's names where NumPy has them."""

    op: str
    args: tuple[Expr, ...] = ()
    level: Level = Level.SCALAR
    value: float = 0.0
    """A constant's value, or an input's position."""

    def __add__(self, other: Operand) -> Expr:
        return operation("add", self, other)

    def __sub__(self, other: Operand) -> Expr:
        return operation("subtract", self, other)

    def __rsub__(self, other: float) -> Expr:
        return operation("subtract", other, self)

    def __mul__(self, other: Operand) -> Expr:
        return operation("multiply", self, other)

    def __truediv__(self, other: Operand) -> Expr:
        return operation("divide", self, other)

    def __rtruediv__(self, other: float) -> Expr:
        return operation("divide", other, self)

    def __neg__(self) -> Expr:
        return operation("negative", self)

    def __abs__(self) -> Expr:
        return operation("absolute", self)

    def __lt__(self, other: Operand) -> Expr:
        return operation("less", self, other)

    def __gt__(self, other: Operand) -> Expr:
        return operation("less", other, self)

    __radd__ = __add__
    __rmul__ = __mul__


Operand = Expr | float

WIDTH = Expr("width")
"""The length of a row."""


def constant(value: Operand) -> Expr:
    return value if isinstance(value, Expr) else Expr("constant", value=float(value))


def operation(op: str, *operands: Operand) -> Expr:
    args = tuple(map(constant, operands))
    return Expr(op, args, max(arg.level for arg in args))


def exp(x: Expr) -> Expr:
    return operation("exp", x)


def expm1(x: Expr) -> Expr:
    return operation("expm1", x)


def log(x: Expr) -> Expr:
    return operation("log", x)


def log1p(x: Expr) -> Expr:
    return operation("log1p", x)


def sqrt(x: Expr) -> Expr:
    return operation("sqrt", x)


def tanh(x: Expr) -> Expr:
    return operation("tanh", x)


def maximum(x: Expr, floor: Operand) -> Expr:
    """Keeps a NaN in `x`. On a tie the slope goes to `floor`."""
    return operation("maximum", x, floor)


def minimum(x: Expr, ceiling: Operand) -> Expr:
    """Keeps a NaN in `x`. On a tie the slope goes to `ceiling`."""
    return operation("minimum", x, ceiling)


def clip(x: Expr, low: Operand, high: Operand) -> Expr:
    return minimum(maximum(x, low), high)


def is_zero(x: Expr) -> Expr:
    return operation("equal", x, 0)


def where(condition: Expr, then: Operand, otherwise: Operand) -> Expr:
    return operation("where", condition, then, otherwise)


def sign(x: Expr) -> Expr:
    return where(x > 0, 1, where(x < 0, -1, 0))


def masked(x: Expr, mask: Expr) -> Expr:
    """`x * mask`, and zero under a zero mask even where `x` is not finite."""
    return where(is_zero(mask), 0, x * mask)


def row_sum(x: Expr) -> Expr:
    return Expr("row_sum", (x,), Level.ROW) if x.level is Level.ELEMENT else x * WIDTH


def row_mean(x: Expr) -> Expr:
    return row_sum(x) / WIDTH


def row_max(x: Expr) -> Expr:
    """The largest value of each row. It has no slope, being meant for shifts that cancel out."""
    return Expr("row_max", (x,), Level.ROW)


def with_slope(value: Expr, of: Expr, slope: Operand = 1.0) -> Expr:
    """`value`, differentiated as if it depended on `of` alone, with this slope."""
    return Expr("with_slope", (value, of, constant(slope)), max(value.level, of.level))
