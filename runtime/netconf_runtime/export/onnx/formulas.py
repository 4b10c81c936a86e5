"""Formulas as ONNX operators."""

from collections.abc import Sequence
from typing import Any

from netconf import activations as kind
from netconf_runtime.export.onnx.graph import FLOAT, Tensor
from netconf_runtime.formulas.program import Program

_OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "negative": "Neg",
    "absolute": "Abs",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "tanh": "Tanh",
    "maximum": "Max",
    "minimum": "Min",
    "less": "Less",
    "equal": "Equal",
}
_PLAIN: dict[type, str] = {
    kind.Sigmoid: "Sigmoid",
    kind.TanH: "Tanh",
    kind.SoftSign: "Softsign",
    kind.SoftPlus: "Softplus",
    kind.SELU: "Selu",
    kind.HardSigmoid: "HardSigmoid",
}


def native(activation: kind.Activation, axis: int) -> tuple[str, dict[str, Any]] | None:
    """The operator that is this activation, with its attributes, if ONNX has one."""
    match activation:
        case kind.ReLU(threshold=None, negative_slope=None, max=None):
            return "Relu", {}
        case kind.LReLU(alpha=alpha):
            return "LeakyRelu", {"alpha": float(alpha)}
        case kind.ELU(alpha=alpha):
            return "Elu", {"alpha": float(alpha)}
        case kind.Softmax():
            return "Softmax", {"axis": axis}
    return (_PLAIN[type(activation)], {}) if type(activation) in _PLAIN else None


def evaluated(program: Program, axis: int, arrays: Sequence[Tensor]) -> list[Tensor]:
    """Rows run along `axis`."""
    graph = arrays[0].graph
    values: list[Tensor] = []
    for op, places, _, value in program.instructions:
        args = [values[place] for place in places]
        match op:
            case "array":
                result = arrays[int(value)]
            case "constant":
                result = graph.tensor(value)
            case "width":
                result = arrays[0].length(axis).cast(FLOAT)
            case "row_sum" | "row_max":
                result = args[0].reduce(op.removeprefix("row_").title(), [axis])
            case "where":
                result = args[0].where(*args[1:])
            case "expm1":
                result = args[0].op("Exp") - 1
            case "log1p":
                result = (args[0] + 1).op("Log")
            case _:
                result = graph.op(_OPERATORS[op], *args)
        values.append(result)
    return [values[output.instruction] for output in program.outputs]
