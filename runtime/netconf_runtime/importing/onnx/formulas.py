"""Operators on single values.

Exporters spell one activation in many ways. So the operators that follow one tensor are run on sample numbers, and the
function is known by its values. What is not known as a whole is imported operator by operator.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from onnx import TensorProto

from netconf import activations as kind
from netconf import layers
from netconf.activations import Activation
from netconf.layers.shape_errors import ShapeError
from netconf.layers.wrappers import innermost
from netconf_runtime.backend import Array, Backend
from netconf_runtime.draft.axes import along, arranged, at_each_place, layout_for
from netconf_runtime.draft.functions import activated, clipped, gelu, hard_swish
from netconf_runtime.draft.graph import setting_to
from netconf_runtime.draft.linear import Operator, combined, linear_map, minimum, scaled_features, standardized
from netconf_runtime.draft.tensors import Tensor, reordered
from netconf_runtime.formulas.activations import activate
from netconf_runtime.formulas.program import Formula
from netconf_runtime.importing.onnx.nodes import Deferred, Node, OnnxDraft, Value, imports
from netconf_runtime.unsupported import Unsupported

_POSITIVE = np.sort(np.r_[np.geomspace(1.37e-3, 1.3e6, 40), np.linspace(0.11, 7.9, 24)])
SAMPLES = np.r_[-_POSITIVE[::-1], _POSITIVE]
_LARGEST_CONSTANT = 20_000
_DEEPEST = 30
_NO_LIMIT = 1e38  # exporters write the largest float for an open end

_PLAIN = (
    *(kind.ReLU(), kind.TanH(), kind.Sigmoid(), kind.HardSigmoid(), kind.Identity(), kind.ReLU6(), kind.HardTanH()),
    *(kind.ELU(), kind.SELU(), kind.Swish(), kind.Mish(), kind.SoftPlus(), kind.SoftSign(), kind.RectifiedTanh()),
    *(kind.RationalTanh(), kind.Cube(), kind.GELU(), kind.GELU(precise=True), kind.LReLU(), kind.LReLU(alpha=-1)),
)
_NORMAL = np.array([math.erfc(-x / math.sqrt(2)) / 2 for x in SAMPLES])
_COMPOSED: tuple[tuple[Callable[..., Tensor], Array], ...] = (
    (gelu, SAMPLES * _NORMAL),
    (
        functools.partial(gelu, approximate=True),
        SAMPLES * (1 + np.tanh(math.sqrt(2 / math.pi) * (SAMPLES + 0.044715 * SAMPLES**3))) / 2,
    ),
    (hard_swish, SAMPLES * np.clip(SAMPLES / 6 + 0.5, 0, 1)),
)
_VERTICES: dict[str, Operator] = {
    "Add": "Add",
    "Sum": "Add",
    "Sub": "Subtract",
    "Mul": "Product",
    "Max": "Max",
    "Mean": "Average",
}
OPERATORS = (
    *_VERTICES,
    *("Div", "Min", "Pow", "Neg", "Abs", "Sqrt", "Exp", "Log", "Erf", "Reciprocal", "Floor", "Sign", "Clip", "Where"),
    *("Less", "Greater", "Equal", "Not", "And", "Or", "LessOrEqual", "GreaterOrEqual"),
    *("Relu", "LeakyRelu", "PRelu", "ThresholdedRelu", "Elu", "Celu", "Selu", "Gelu", "Sigmoid", "HardSigmoid"),
    *("HardSwish", "Swish", "Mish", "Tanh", "Softplus", "Softsign"),
)


@dataclass(eq=False)
class Function(Deferred):
    """What `node` gives, as a function of each value of `x`."""

    draft: OnnxDraft
    node: Node
    x: Tensor
    # Its values for the samples, which run along a further first axis.
    table: Array
    # The numbers in its nodes, among which an activation's settings must be.
    numbers: frozenset[float]
    # How many nodes lie between `x` and this one.
    depth: int
    # Whether it changes at a value that the samples do not show, as `x == 0` does.
    is_hidden: bool

    @property
    def sizes(self) -> list[int]:
        return list(np.broadcast_shapes(tuple(self.x.sizes), self.table.shape[1:]))

    def _built(self) -> Tensor:
        """Takes as many of the last nodes together as make a known function."""
        try:
            if build := _recognized(self):
                return build(self.x)
            for start in sorted(self._earlier(), key=lambda each: each.depth):
                rest = self.after(start, replace(self.x, name=""), {}) if start.sizes == self.x.sizes else None
                if isinstance(rest, Function) and (build := _recognized(rest)):
                    return build(start.tensor)
            return _applied(self.draft, self.node)
        except (Unsupported, ShapeError) as fault:
            self.draft.refuse(self.node, fault)
            return self.x

    def _earlier(self) -> list["Function"]:
        found = [self]
        for function in found:
            found += [each for each in function.node.inputs if isinstance(each, Function) and each not in found]
        return [each for each in found[1:] if each.x == self.x]

    def after(self, start: "Function", stand_in: Tensor, done: dict["Function", Value | None]) -> Value | None:
        """As a function of `start`, if it depends on nothing else."""
        if self is not start and self not in done:
            inputs = [
                each.after(start, stand_in, done) or self.x if isinstance(each, Function) else each
                for each in self.node.inputs
            ]
            is_pure = not any(isinstance(each, Tensor) and each != stand_in for each in inputs)
            done[self] = _tabulated(self.draft, replace(self.node, inputs=inputs)) if is_pure else None
        return done.get(self, stand_in)


@imports(*OPERATORS)
def _pointwise(draft: OnnxDraft, node: Node) -> Value:
    return _biased(draft, node) or _normalized(draft, node) or _tabulated(draft, node) or _applied(draft, node)


@imports("Cast", "CastLike")
def _cast(draft: OnnxDraft, node: Node) -> Value:
    """DL4J holds indices as floats too. Where a cast rounds after all, the final check shows it."""
    x = node.inputs[0]
    is_index = node.get("to") == TensorProto.INT64
    if is_index and isinstance(x, Function) and x.node.op == "Where" and (x.table == x.table[0]).all():
        return x.x  # it turns away all that is no index, as the layer does
    assert x is not None
    return x


@imports("Scaler")
def _scaler(draft: OnnxDraft, node: Node) -> Value:
    scale = np.array(node.get("scale", 1))
    return linear_map(draft, node.name, node.x, scale, -scale * node.get("offset", 0))


def _settled(value: Value | None) -> Value | None:
    return value.tensor if isinstance(value, Deferred) else value


def _biased(draft: OnnxDraft, node: Node) -> Tensor | None:
    """A vector that is added after a product is kept apart, to become that layer's bias."""
    x, bias = sorted(node.inputs, key=lambda each: isinstance(each, np.ndarray)) if node.op == "Add" else (None, None)
    if not isinstance(x, Tensor) or not isinstance(bias, np.ndarray) or x.name not in draft.entries:
        return None
    layer, features = draft.entries[x.name].node, x.stored.axes[1]
    lacks_bias = isinstance(layer, layers.Layer) and not getattr(innermost(layer), "has_bias", True)
    if not lacks_bias or len(x.lengths) > 4 or bias.ndim > len(x.axes):
        return None
    if [axis for axis, length in zip(x.axes[::-1], bias.shape[::-1], strict=False) if length > 1] not in (
        [],
        [features],
    ):
        return None
    y = scaled_features(draft, node.name, x.stored, np.ones(1), bias.ravel())
    draft.biases[y.name] = bias.ravel()
    return y.viewed(x.axes)


def _normalized(draft: OnnxDraft, node: Node) -> Tensor | None:
    """Layer normalization ends by dividing a difference by sqrt(variance + epsilon), a function of the variance."""
    match node.op, node.inputs:
        case "Mul" | "Div", [Tensor() as x, Function() as f] if x.name in draft.entries and f.table[0].size == 1:
            axes = [axis for axis, (a, b) in enumerate(zip(x.shape, f.x.shape, strict=False)) if a != b]
            if len(axes) != 1 or getattr(draft.entries[x.name].node, "op", None) != "Subtract":
                return None
        case _:
            return None
    with np.errstate(all="ignore"):
        squares = f.table.ravel()[SAMPLES > 0].astype(float) ** (2 if node.op == "Div" else -2)
        slope = (squares[-1] - squares[0]) / (_POSITIVE[-1] - _POSITIVE[0])
        epsilon = round(float(squares[0] - slope * _POSITIVE[0]), 13)
    if not (slope > 0 and epsilon >= 0 and np.allclose(squares, slope * _POSITIVE + epsilon, 1e-6, 0)):
        return None
    return along(
        draft, x, axes[0], lambda y: at_each_place(draft, y, lambda z: standardized(draft, node.name, z, epsilon))
    )


def _tabulated(draft: OnnxDraft, node: Node) -> Function | None:
    """The node as a function of one tensor, if it is one."""
    inputs = [each if isinstance(each, Function) and each.depth < _DEEPEST else _settled(each) for each in node.inputs]
    functions = [each for each in inputs if isinstance(each, Function)]
    x, *others = dict.fromkeys(
        [*(each.x for each in functions), *(each for each in inputs if isinstance(each, Tensor))]
    )
    constants = [each for each in inputs if isinstance(each, np.ndarray)]
    if others or any(each.ndim > len(x.axes) for each in constants):
        return None
    arrays: list[Array | None] = []
    for each in inputs:
        if isinstance(each, np.ndarray):
            each = _shrunk(each, x)
            arrays.append(each if each.dtype == bool else each.astype(float))
        elif each is not None:
            arrays.append(each.table if isinstance(each, Function) else SAMPLES.reshape(-1, *[1] * len(x.axes)))
        else:
            arrays.append(None)
    shape = np.broadcast_shapes(*(array.shape for array in arrays if array is not None))
    if math.prod(shape[1:]) > _LARGEST_CONSTANT:
        return None
    if node.op not in ("Where", "Not", "And", "Or"):
        arrays = [array if array is None else array.astype(float) for array in arrays]
    if node.op == "PRelu":
        arrays[0] = np.broadcast_to(np.asarray(arrays[0]), shape)
    (table,) = node.evaluated(arrays)
    numbers = [*(each.item() for each in constants if each.size == 1), *node.attributes.values()]
    known = frozenset(float(f"{each:.7g}") for each in numbers if isinstance(each, float) and math.isfinite(each))
    depth = max((each.depth + 1 for each in functions), default=0)
    is_hidden = any(each.is_hidden for each in functions) or _is_hidden(node, table, known)
    known = known.union(*(each.numbers for each in functions))
    return Function(draft, replace(node, inputs=inputs), x, table, known, depth, is_hidden)


def _is_hidden(node: Node, table: Array, numbers: frozenset[float]) -> bool:
    if table.dtype == bool:
        return bool((table == table[0]).all(0).any())
    return node.op in ("Clip", "Min", "Max") and any(SAMPLES[-1] < abs(each) < _NO_LIMIT for each in numbers)


def _shrunk(constant: Array, x: Tensor) -> Array:
    """With length 1 on each axis that only repeats it for `x`."""
    for axis in range(-constant.ndim, 0):
        if constant.shape[axis] == x.shape[axis] and (constant == (first := constant.take([0], axis))).all():
            constant = first
    return constant


def fits(table: Array, values: Array) -> bool:
    """Whether the function has these values. Far from zero, an exporter's form of it may overflow."""
    table, near = table.reshape(len(SAMPLES), -1), np.abs(SAMPLES) < 8
    tolerance = 2e-6 * min(1, np.abs(table[near]).max())
    close = np.isclose(table, values.reshape(len(SAMPLES), -1), 1e-5, tolerance if tolerance > 0 else 0)
    return bool((close | (~np.isfinite(table) & (np.abs(SAMPLES) > 80)[:, None])).all())


def candidates(numbers: frozenset[float]) -> Iterator[Activation]:
    """DL4J's activations, with each of the numbers as a setting."""
    yield from _PLAIN
    for number in sorted(numbers)[:20]:
        yield from (kind.LReLU(alpha=number), kind.ELU(alpha=number), kind.ThresholdedReLU(theta=number))
        yield from [kind.ReLU(max=number)] if number > 0 else []
    for threshold, slope, top in itertools.product(*[[None, *sorted(numbers)[:5]]] * 3):
        yield from [kind.ReLU(threshold=threshold, negative_slope=slope, max=top)] if threshold or slope else []


@functools.lru_cache(256)
def _values(activation: Activation) -> Array:
    (values,) = Backend("float64").apply(Formula(functools.partial(activate, activation)).forward, SAMPLES[None])
    return values


def _recognized(function: Function) -> Callable[[Tensor], Tensor] | None:
    """What adds the layers for it, if it is known."""
    draft, name, table = function.draft, function.node.name, function.table.astype(float)
    if function.is_hidden or not np.isfinite(table[np.abs(SAMPLES) < 80]).all():
        return None
    samples, middle = SAMPLES.reshape(-1, *[1] * (table.ndim - 1)), len(SAMPLES) // 2
    with np.errstate(all="ignore"):
        scale, shift = (table[-1] - table[0]) / (2 * SAMPLES[-1]), (table[middle - 1] + table[middle]) / 2
        if np.isfinite(scale).all() and fits(table, samples * scale + shift):
            scale[np.abs(scale - 1) < 1e-12], shift[np.abs(shift) < 1e-15] = 1, 0
            return lambda x: linear_map(draft, name, x, scale, shift)
        if table[0].size == 1 and function.node.op != "PRelu":
            if activation := next((each for each in candidates(function.numbers) if fits(table, _values(each))), None):
                return functools.partial(activated, draft, name, activation)
            return next((functools.partial(add, draft, name) for add, values in _COMPOSED if fits(table, values)), None)
        slopes = table[0] / SAMPLES[0]
        return (
            functools.partial(_prelu, draft, name, slopes)
            if fits(table, np.where(samples < 0, slopes, 1) * samples)
            else None
        )


def _prelu(draft: OnnxDraft, name: str, slopes: Array, x: Tensor) -> Tensor:
    layout = layout_for(draft, x, [axis for axis, length in enumerate(slopes.shape) if length > 1])
    stored = reordered(slopes, layout)[0]
    layer = layers.PReLULayer(
        shared_axes=tuple(axis for axis, length in enumerate(stored.shape, 1) if length == 1) or None
    )
    return draft.add(name, layer, arranged(draft, x.transposed(layout)), fill=setting_to(W=stored)).restored(
        layout, len(x.axes)
    )


def _applied(draft: OnnxDraft, node: Node) -> Tensor:
    """The operator by itself."""
    inputs, name = [_settled(each) for each in node.inputs], node.name
    tensors = [each for each in inputs if isinstance(each, Tensor)]
    x = tensors[0]
    if len(tensors) == len(inputs) and node.op in (*_VERTICES, "Min"):
        return (
            minimum(draft, name, *tensors) if node.op == "Min" else combined(draft, name, _VERTICES[node.op], *tensors)
        )
    constants = [each.astype(float) for each in inputs if isinstance(each, np.ndarray)]
    sign = 1 if inputs[0] is x else -1
    match node.op, constants:
        case "Add", [constant]:
            return linear_map(draft, name, x, 1, constant)
        case "Sub", [constant]:
            return linear_map(draft, name, x, sign, -sign * constant)
        case "Mul", [constant]:
            return linear_map(draft, name, x, constant)
        case "Div", [constant] if sign > 0 and constant.all():
            return linear_map(draft, name, x, 1 / constant)
        case "Pow", [constant] if sign > 0 and (constant == 2).all():
            return combined(draft, name, "Product", x, x)
        case "Max" | "Min", [constant] if constant.size == 1:
            return clipped(draft, name, x, **{"low" if node.op == "Max" else "high": constant.item()})
        case "Clip", _:
            ends = np.array([node.get("min", -np.inf, 1), node.get("max", np.inf, 2)], float).ravel()
            return clipped(draft, name, x, *np.where(np.abs(ends) > _NO_LIMIT, ends * np.inf, ends).tolist())
        case "HardSigmoid", _:
            z = linear_map(draft, name, x, 5 * node.get("alpha", 0.2), 5 * node.get("beta", 0.5) - 2.5)
            return activated(draft, name, kind.HardSigmoid(), z)
    raise Unsupported("is no part of an activation or a linear map that DL4J has")
