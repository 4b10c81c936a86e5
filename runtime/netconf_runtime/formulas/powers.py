"""Powers with a fixed exponent."""

from netconf_runtime.formulas.expression import Expr, constant, exp, is_zero, log, sqrt, where, with_slope


def power(x: Expr, exponent: float) -> Expr:
    """`x ** exponent`, for `x` that is not negative. The slope at zero is taken as zero."""
    if exponent == 1:
        return x
    y = _power(x, exponent)
    return with_slope(y, x, where(is_zero(x), 0, exponent * y / x))


def _power(x: Expr, exponent: float) -> Expr:
    """By products and square roots where those will do, since logarithms are slow."""
    if exponent < 0:
        return 1 / _power(x, -exponent)
    if exponent in (0, 1):
        return x if exponent else constant(1)
    if 4 * exponent % 1:
        return exp(exponent * log(x))
    if exponent % 1:
        return _power(sqrt(x), 2 * exponent)
    half = _power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half
