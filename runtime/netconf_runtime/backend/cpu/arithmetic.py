"""The operations of a program as vector instructions."""

import math
from collections.abc import Callable

from llvmlite import ir

from netconf_runtime.backend.cpu.vectors import Lanes, Value

_LN2_HEAD = 0.693359375  # ln 2 cut to few bits, so that its product with an exponent is exact
_LN2_TAIL = -2.1219444005469058e-4


def _split_exp(lanes: Lanes, x: Value) -> tuple[Value, Value]:
    """`(s, e)` with `exp(x) = 2s * (1 + e)`. The C library's exp takes one number at a time; this takes a vector.

    With `x = k ln 2 + r` and `k` whole, `s = 2 ** (k - 1)` and `e` is the Taylor series of `expm1(r)`.
    """
    builder, constant = lanes.builder, lanes.constant
    mantissa, bias, terms = (23, 127, 7) if lanes.bits == 32 else (52, 1023, 13)
    # At these bounds the result is zero and infinity.
    x = _maximum(lanes, x, constant((1 - bias) * math.log(2)))
    x = _minimum(lanes, x, constant((1.4 + bias) * math.log(2)))
    # Adding a number this large rounds to a whole k, and leaves the exponent of s in the lowest bits.
    shifter = constant(1.5 * 2**mantissa + bias - 1)
    shifted = lanes.math("fmuladd", x, constant(1 / math.log(2)), shifter)
    k = builder.fsub(shifted, shifter)
    r = lanes.math("fmuladd", k, constant(-_LN2_TAIL), lanes.math("fmuladd", k, constant(-_LN2_HEAD), x))
    series = constant(1 / math.factorial(terms))
    for power in range(terms - 1, 0, -1):
        series = lanes.math("fmuladd", series, r, constant(1 / math.factorial(power)))
    integers = ir.VectorType(ir.IntType(lanes.bits), lanes.count)
    scale = builder.shl(builder.bitcast(shifted, integers), integers([mantissa] * lanes.count))
    return builder.bitcast(scale, lanes.type), builder.fmul(series, r)


def _exp(lanes: Lanes, x: Value) -> Value:
    scale, excess = _split_exp(lanes, x)
    two = lanes.constant(2)
    return lanes.builder.fmul(scale, lanes.math("fmuladd", excess, two, two))


def _expm1(lanes: Lanes, x: Value) -> Value:
    scale, excess = _split_exp(lanes, x)
    half = lanes.math("fmuladd", scale, excess, lanes.builder.fsub(scale, lanes.constant(0.5)))
    return lanes.builder.fadd(half, half)


def _tanh(lanes: Lanes, x: Value) -> Value:
    builder = lanes.builder
    grown = _expm1(lanes, _minimum(lanes, builder.fadd(x, x), lanes.constant(40)))
    return builder.fdiv(grown, builder.fadd(grown, lanes.constant(2)))


def _log1p(lanes: Lanes, x: Value) -> Value:
    """log(1 + x), corrected to first order for what the addition rounded away."""
    builder, one = lanes.builder, lanes.constant(1)
    total = builder.fadd(one, x)
    small = _minimum(lanes, x, one)
    lost = builder.fsub(small, builder.fsub(builder.fadd(one, small), one))
    return builder.fadd(lanes.math("log", total), builder.fdiv(lost, total))


def _maximum(lanes: Lanes, x: Value, floor: Value) -> Value:
    return lanes.builder.select(lanes.builder.fcmp_ordered("<", x, floor), floor, x)


def _minimum(lanes: Lanes, x: Value, ceiling: Value) -> Value:
    return lanes.builder.select(lanes.builder.fcmp_ordered(">", x, ceiling), ceiling, x)


# Each operation rounds its result, as NumPy's does. A product that is fused into a sum would have two values, the
# rounded one and the exact one, so that `z - row_max(z)` could be far from zero at the maximum, and its exp overflow.
OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": lambda lanes, a, b: lanes.builder.fadd(a, b),
    "subtract": lambda lanes, a, b: lanes.builder.fsub(a, b),
    "multiply": lambda lanes, a, b: lanes.builder.fmul(a, b),
    "divide": lambda lanes, a, b: lanes.builder.fdiv(a, b),
    "negative": lambda lanes, a: lanes.builder.fneg(a),
    "absolute": lambda lanes, a: lanes.math("fabs", a),
    "sqrt": lambda lanes, a: lanes.math("sqrt", a),
    "log": lambda lanes, a: lanes.math("log", a),
    "less": lambda lanes, a, b: lanes.builder.fcmp_ordered("<", a, b),
    "equal": lambda lanes, a, b: lanes.builder.fcmp_ordered("==", a, b),
    "where": lambda lanes, condition, a, b: lanes.builder.select(condition, a, b),
    "exp": _exp,
    "expm1": _expm1,
    "log1p": _log1p,
    "tanh": _tanh,
    "maximum": _maximum,
    "minimum": _minimum,
}
