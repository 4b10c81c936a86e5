"""Builds an ONNX graph from expressions on tensors."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from netconf_runtime.backend import Array

FLOAT, DOUBLE, INTEGER, BOOLEAN, TEXT = "float32", "float64", "int64", "bool", "object"
END = 2**62
"""Beyond any axis, for slices."""
_SMALL = 2**16  # bytes
_COMPARISONS = "Less", "LessOrEqual", "Equal"


def _binary(op: str, swapped: bool = False) -> Callable[[Tensor, Any], Tensor]:
    return lambda a, b: a.graph.op(op, b, a) if swapped else a.graph.op(op, a, b)


@dataclass(frozen=True, eq=False)
class Tensor:
    graph: OnnxGraph
    name: str
    rank: int
    dtype: str = FLOAT

    __add__ = __radd__ = _binary("Add")
    __mul__ = __rmul__ = _binary("Mul")
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", swapped=True)
    __truediv__ = __floordiv__ = _binary("Div")
    __mod__, __matmul__, __and__ = _binary("Mod"), _binary("MatMul"), _binary("And")
    __lt__, __gt__, __le__ = _binary("Less"), _binary("Less", swapped=True), _binary("LessOrEqual")

    def op(self, op: str, *others: Any, **attributes: Any) -> Tensor:
        return self.graph.op(op, self, *others, **attributes)

    def where(self, then: Any, otherwise: Any) -> Tensor:
        dtype = next((each.dtype for each in (then, otherwise) if isinstance(each, Tensor)), FLOAT)
        return self.op("Where", *(self.graph.tensor(each, dtype) for each in (then, otherwise)), dtype=dtype)

    def cast(self, dtype: str) -> Tensor:
        return self.op("Cast", to=_element_type(dtype), dtype=dtype)

    def length(self, axis: int) -> Tensor:
        """The length of an axis, as a vector of one number."""
        axis %= self.rank
        return self.op("Shape", start=axis, end=axis + 1, rank=1, dtype=INTEGER)

    def transpose(self, *order: int) -> Tensor:
        return self if list(order) == sorted(order) else self.op("Transpose", perm=order)

    def reshape(self, *lengths: int | Tensor) -> Tensor:
        """0 keeps the length of the axis in that place."""
        return self.op("Reshape", self.graph.vector(lengths), rank=len(lengths))

    def expand(self, *lengths: int | Tensor) -> Tensor:
        return self.op("Expand", self.graph.vector(lengths), rank=max(self.rank, len(lengths)))

    def unsqueeze(self, *axes: int) -> Tensor:
        return self.op("Unsqueeze", list(axes), rank=self.rank + len(axes))

    def squeeze(self, *axes: int) -> Tensor:
        return self.op("Squeeze", list(axes), rank=self.rank - len(axes))

    def cut(self, axis: int, start: int | Tensor, stop: int | Tensor = END, step: int = 1) -> Tensor:
        return self.op("Slice", self.graph.vector([start]), self.graph.vector([stop]), [axis], [step])

    def reduce(self, op: str, axes: Iterable[int], keep: bool = True) -> Tensor:
        axes = list(axes)
        return self.op(f"Reduce{op}", axes, keepdims=keep, rank=self.rank if keep else self.rank - len(axes))

    def pad(self, axes: Iterable[int], margins: Sequence[tuple[Any, Any]], fill: float = 0.0) -> Tensor:
        by_axis = dict(zip(axes, margins, strict=True))
        ends = [by_axis.get(axis, (0, 0))[side] for side in (0, 1) for axis in range(self.rank)]
        return self.op("Pad", self.graph.vector(ends), fill)


class OnnxGraph:
    def __init__(self, reserved: Iterable[str]) -> None:
        """The reserved names are those of the inputs and outputs."""
        self.scope = "input"
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._constants: dict[str, Array] = {}
        self._known: dict[tuple[str, tuple[int, ...], bytes], Tensor] = {}
        self._taken = set(reserved)
        self._numbers = itertools.count()

    def unique(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def variable(self, label: str, rank: int, dtype: str = FLOAT) -> Tensor:
        return Tensor(self, self.unique(f"{self.scope}/{label}_{next(self._numbers)}"), rank, dtype)

    def input(self, name: str, shape: Sequence[int | str], dtype: str = FLOAT, meaning: str = "") -> Tensor:
        self.inputs.append(helper.make_tensor_value_info(name, _element_type(dtype), shape, meaning))
        return Tensor(self, name, len(shape), dtype)

    def output(self, name: str, y: Tensor, shape: Sequence[int | str | None]) -> ValueInfoProto:
        self._nodes.append(helper.make_node("Identity", [y.name], [name]))
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    def tensor(self, value: Tensor | Array | list[int] | float, dtype: str = FLOAT) -> Tensor:
        """A list is of integers, and an array keeps its kind. A bare number takes `dtype`."""
        if isinstance(value, Tensor):
            return value
        if isinstance(value, list | np.ndarray):
            dtype = FLOAT if isinstance(value, np.ndarray) and value.dtype.kind == "f" else INTEGER
        return self.constant(np.asarray(value, dtype))

    def constant(self, array: Array) -> Tensor:
        """Of the array's own type."""
        dtype = array.dtype.name
        # Weights are neither copied nor turned, as that takes longer than all the rest.
        content = array.tobytes() if array.nbytes <= _SMALL or dtype == TEXT else _digest(array)
        key = dtype, array.shape, content
        if key not in self._known:
            self._known[key] = self.variable("constant", array.ndim, dtype)
            self._constants[self._known[key].name] = array
        return self._known[key]

    def vector(self, numbers: Sequence[int | Tensor]) -> Tensor:
        fixed = [number for number in numbers if isinstance(number, int)]
        if len(fixed) == len(numbers):
            return self.tensor(fixed)
        parts = [number if isinstance(number, Tensor) else [number] for number in numbers]
        return self.op("Concat", *parts, axis=0, dtype=INTEGER)

    def count(self, stop: Tensor) -> Tensor:
        """0, 1, 2... as [number, 1, 1], to broadcast against a sequence."""
        return self.op("Range", 0, stop.squeeze(0), 1, rank=1).reshape(-1, 1, 1)

    def op(self, op: str, *inputs: Any, rank: int | None = None, dtype: str | None = None, **attributes: Any) -> Tensor:
        """By default, the result has the highest rank among the inputs, and the type of the first tensor."""
        given = next((each.dtype for each in inputs if isinstance(each, Tensor)), FLOAT)
        tensors = [None if each is None else self.tensor(each, given) for each in inputs]
        rank = max(each.rank for each in tensors if each) if rank is None else rank
        result = self.variable(op, rank, dtype or (BOOLEAN if op in _COMPARISONS else given))
        self.node(op, tensors, [result], **attributes)
        return result

    def node(self, op: str, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], **attributes: Any) -> None:
        names = [each.name if each else "" for each in inputs]
        while not names[-1]:
            names.pop()
        self._nodes.append(helper.make_node(op, names, [each.name for each in outputs], outputs[0].name, **attributes))

    def scan(
        self, step: Callable[..., Sequence[Tensor]], states: Sequence[Tensor], sequences: Sequence[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        """`step` maps the states and one step of each sequence to the next states. Gives the first state at every
        step, and the last states."""
        outer, self._nodes = self._nodes, []
        ranks = [*(state.rank for state in states), *(sequence.rank - 1 for sequence in sequences)]
        inputs = [self.variable("step", rank) for rank in ranks]
        following = step(*inputs)
        outputs = [each.op("Identity") for each in (*following, following[0])]
        body = helper.make_graph(self._nodes, "step", list(map(_described, inputs)), list(map(_described, outputs)))
        self._nodes = outer
        last, every = [self.variable("Scan", state.rank) for state in states], self.variable("Scan", states[0].rank + 1)
        self.node("Scan", [*states, *sequences], [*last, every], body=body, num_scan_inputs=len(sequences))
        return every, last

    def finish(self, graph: GraphProto) -> None:
        """Fills the ONNX graph, without the nodes and constants that no output needs."""
        needed, nodes = {output.name for output in self.outputs}, []
        for node in reversed(self._nodes):
            if not needed.isdisjoint(node.output):
                nodes.append(node)
                inner = (each for attribute in node.attribute for each in attribute.g.node)
                needed.update(name for each in (node, *inner) for name in each.input)
        graph.CopyFrom(helper.make_graph(nodes[::-1], "network", self.inputs, self.outputs))
        for name, array in self._constants.items():
            if name in needed:
                graph.initializer.append(numpy_helper.from_array(array, name))


def _digest(array: Array) -> bytes:
    return hashlib.sha256(array.ravel("K").data).digest() + repr(array.strides).encode()


def _element_type(dtype: str) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _described(tensor: Tensor) -> ValueInfoProto:
    return helper.make_tensor_value_info(tensor.name, _element_type(tensor.dtype), [None] * tensor.rank)
