"""What a rule is given: a node with the values of its inputs, and the draft."""

import functools
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, NodeProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from netconf.diagnostics import Diagnostic
from netconf.layers import Layer
from netconf.layers.shape_errors import ShapeError
from netconf.vertices.base import Vertex
from netconf_runtime.backend import Array
from netconf_runtime.draft.axes import Margins
from netconf_runtime.draft.graph import Draft, Filling
from netconf_runtime.draft.tensors import Tensor
from netconf_runtime.unsupported import Unsupported

# The check must hold each array for the batch that the file states.
LARGEST_ARRAY, LARGEST_BATCH = 2**26, 10_000


class Padding(NamedTuple):
    """A Pad node, which the window after it may take over."""

    source: Tensor
    margins: Margins
    fill: float
    follows_shape: bool


class OnnxDraft(Draft[Tensor]):
    def __init__(self, examples: int, is_open: bool, probabilities: bool) -> None:
        """`is_open` says that some lengths of the inputs are only examples of those that the model takes."""
        super().__init__(examples)
        self.is_open, self.probabilities = is_open, probabilities
        self.faults: list[Diagnostic] = []
        # By the name of an entry.
        self.biases: dict[str, Array] = {}
        self.products: dict[str, tuple[Tensor, Array]] = {}
        self.paddings: dict[str, Padding] = {}
        self._trained: dict[int, Array] = {}

    def add(self, name: str, node: Layer | Vertex, *inputs: Tensor, fill: Filling | None = None) -> Tensor:
        y = super().add(name, node, *inputs, fill=fill)
        if math.prod(y.sizes) > LARGEST_ARRAY:
            raise Unsupported(
                f"gives more than {LARGEST_ARRAY:,} values", "export with a batch of 1, or a smaller input"
            )
        return y

    def trains(self, weights: Array) -> None:
        if id(weights) in self._trained:
            self.trains_differently("each use of weights that several nodes share gets a copy of its own")
        self._trained[id(weights)] = weights

    def refuse(self, node: "Node", fault: Unsupported | ShapeError) -> None:
        remedy = (isinstance(fault, Unsupported) and fault.help) or "replace it in the model, and export that again"
        self.faults.append(Diagnostic("N623", "error", f"cannot import {node.label}: it {fault.problem}", help=remedy))


class Deferred(ABC):
    """A value that gets no layers until one reads it, since a later node may need fewer."""

    @property
    @abstractmethod
    def sizes(self) -> list[int]: ...

    @functools.cached_property
    def tensor(self) -> Tensor:
        return self._built()

    @abstractmethod
    def _built(self) -> Tensor: ...


Value = Array | Tensor | Deferred


@dataclass
class Node:
    proto: NodeProto
    opsets: Mapping[str, int]
    inputs: Sequence[Value | None]
    # All values so far, which an inner graph may read.
    scope: Mapping[str, Value]
    # Whether a constant input was worked out from the shape of data.
    follows_shape: bool = False
    is_output: bool = False

    @property
    def op(self) -> str:
        return str(self.proto.op_type)

    @property
    def label(self) -> str:
        return f"node `{self.proto.name or self.proto.output[0]}` ({self.op})"

    @property
    def name(self) -> str:
        """For its layer: the name of PyTorch's module, if the weights show it."""
        module = next((each.removesuffix(".weight") for each in self.proto.input if each.endswith(".weight")), None)
        return plain_name(module or self.proto.name or self.op)

    @functools.cached_property
    def attributes(self) -> dict[str, Any]:
        values = {each.name: helper.get_attribute_value(each) for each in self.proto.attribute}
        return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}

    @property
    def x(self) -> Tensor:
        return as_tensor(self.inputs[0])

    def constant(self, place: int) -> Any:
        """None for an input that is left out."""
        value = self.inputs[place] if place < len(self.inputs) else None
        if isinstance(value, Tensor | Deferred):
            raise Unsupported(f"computes `{self.proto.input[place]}` from the data, where DL4J takes only a constant")
        return value

    def get(self, name: str, default: Any = None, place: int | None = None) -> Any:
        """An attribute, or the input at `place`, which later versions of the operator have instead."""
        value = None if place is None else self.constant(place)
        return self.attributes.get(name, default) if value is None or not value.size else value.tolist()

    def evaluated(self, arrays: Sequence[Array | None]) -> list[Array]:
        feeds = {name: array for name, array in zip(self.proto.input, arrays, strict=True) if name}
        # Given a node alone, the evaluator takes the latest version of its operator.
        graph = helper.make_graph(
            [self.proto], "node", [], [*map(helper.make_empty_tensor_value_info, self.proto.output)]
        )
        return run(graph, self.opsets, feeds)


Rule = Callable[[OnnxDraft, Node], Value | Sequence[Value | None]]
RULES: dict[str, Rule] = {}


def imports(*ops: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register


def run(graph: GraphProto, opsets: Mapping[str, int], feeds: Mapping[str, Any]) -> list[Array]:
    with np.errstate(all="ignore"):
        return [np.asarray(y) for y in ReferenceEvaluator(graph, opsets=dict(opsets)).run(None, dict(feeds))]


def as_tensor(value: Value | None) -> Tensor:
    if not isinstance(value, Tensor | Deferred):
        raise Unsupported("has a constant where DL4J takes only data")
    return value if isinstance(value, Tensor) else value.tensor


def constants_of(graph: GraphProto) -> dict[str, Value]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_")[-80:] or "layer"
