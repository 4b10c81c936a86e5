"""Reverse-mode differentiation of formulas. A derivative is itself a formula."""

from collections.abc import Callable, Iterable, Sequence

from netconf_runtime.formulas.expression import Expr, Level, Operand, constant, row_sum, sign, where

# Given the gradient `d` of a result `y`, each rule gives the gradients of the operation's arguments.
_RULES: dict[str, Callable[..., tuple[Expr | None, ...]]] = {
    "add": lambda d, y, a, b: (d, d),
    "subtract": lambda d, y, a, b: (d, -d),
    "multiply": lambda d, y, a, b: (d * b, d * a),
    "divide": lambda d, y, a, b: (d / b, -(d / b) * y),
    "negative": lambda d, y, a: (-d,),
    "absolute": lambda d, y, a: (d * sign(a),),
    "exp": lambda d, y, a: (d * y,),
    "expm1": lambda d, y, a: (d * (y + 1),),
    "log": lambda d, y, a: (d / a,),
    "log1p": lambda d, y, a: (d / (a + 1),),
    "sqrt": lambda d, y, a: (where(y > 0, d / (2 * y), 0),),
    "tanh": lambda d, y, a: (d * (1 - y * y),),
    "maximum": lambda d, y, a, b: (where(a > b, d, 0), where(a > b, 0, d)),
    "minimum": lambda d, y, a, b: (where(a < b, d, 0), where(a < b, 0, d)),
    "where": lambda d, y, condition, a, b: (None, where(condition, d, 0), where(condition, 0, d)),
    "row_sum": lambda d, y, a: (d,),
    "row_max": lambda d, y, a: (None,),
    "with_slope": lambda d, y, value, of, slope: (None, d * slope, None),
}


def dependency_order(results: Iterable[Expr]) -> list[Expr]:
    """Everything that `results` are made of, each after its arguments."""
    order: dict[Expr, None] = {}

    def visit(node: Expr) -> None:
        if node not in order:
            for arg in node.args:
                visit(arg)
            order[node] = None

    for result in results:
        visit(result)
    return list(order)


def gradients(results: Sequence[Expr], seeds: Sequence[Operand], inputs: Sequence[Expr]) -> list[Expr]:
    """The gradient of `sum(result * seed)` with respect to each input."""
    found: dict[Expr, Expr] = {}

    def add(node: Expr, gradient: Expr) -> None:
        found[node] = found[node] + gradient if node in found else gradient

    for result, seed in zip(results, seeds, strict=True):
        add(result, constant(seed))
    for node in reversed(dependency_order(results)):
        if node not in found or not node.args:
            continue
        for arg, gradient in zip(node.args, _RULES[node.op](found[node], node, *node.args), strict=True):
            if gradient is not None and arg.level is not Level.SCALAR:
                # A value that was spread along the row collects from the whole row.
                add(arg, row_sum(gradient) if arg.level < node.level else gradient)
    return [found.get(node, constant(0)) for node in inputs]
