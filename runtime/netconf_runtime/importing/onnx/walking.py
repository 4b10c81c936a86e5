"""Goes through the nodes in order. What does not depend on the data is worked out, and the rest goes to a rule."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, TypeProto, defs, helper, numpy_helper, shape_inference

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.layers.shape_errors import ShapeError
from netconf.shapes import FeedForward
from netconf_runtime.backend import Array
from netconf_runtime.draft.tensors import Tensor
from netconf_runtime.importing.onnx import dense, formulas, loops, moving, recurrent, sliding  # noqa: F401
from netconf_runtime.importing.onnx.files import INVALID, inputs_of
from netconf_runtime.importing.onnx.nodes import RULES, Deferred, Node, OnnxDraft, Value, constants_of
from netconf_runtime.unsupported import Unsupported

# Of the values that the nodes without data may add to those in the file.
MOST_FOLDED = 2**27
_DOMAINS = "", "ai.onnx", "ai.onnx.ml"


class Walk:
    def __init__(self, draft: OnnxDraft, opsets: Mapping[str, int], values: dict[str, Value]) -> None:
        self._draft, self._opsets, self.values = draft, opsets, values
        self._data = {name for name, value in values.items() if isinstance(value, Tensor)}
        self._from_shapes: set[str] = set()
        self._room = MOST_FOLDED + 4 * sum(value.size for value in values.values() if isinstance(value, np.ndarray))
        # The nodes that could not be looked at, since one before them was refused.
        self.skipped = 0

    def through(self, graph: GraphProto) -> None:
        """Goes on after a fault, so that one message names every node that is refused."""
        read = {name for proto in graph.node if proto.op_type != "Identity" for name in inputs_of(proto)}
        wanted = {*graph_outputs(graph), *(name for proto in graph.node for name in inputs_of(proto))}
        for proto in graph.node:
            names, is_shape = inputs_of(proto), proto.op_type in ("Shape", "Size")
            if has_data := not is_shape and not self._data.isdisjoint(
                names[:1] if proto.op_type == "CastLike" else names
            ):
                self._data.update(proto.output)
            if follows_shape := is_shape or not self._from_shapes.isdisjoint(names):
                self._from_shapes.update(() if has_data else proto.output)
            inputs = [self.values.get(name) for name in proto.input]
            node = Node(proto, self._opsets, inputs, self.values, follows_shape, read.isdisjoint(proto.output))
            try:
                results = self._results(node, has_data)
                lacking = [name for name, y in zip(proto.output, [*results, None], strict=False) if y is None]
                if results and (name := next(filter(wanted.__contains__, lacking), None)):
                    raise Unsupported(f"also gives `{name}`, which DL4J's layer keeps to itself")
            except (Unsupported, ShapeError) as fault:
                self._draft.refuse(node, fault)
                results = self._stand_ins(node)
            except NetconfError:
                raise
            except INVALID as problem:
                message, remedy = f"{node.label} is not valid ONNX, or does not fit its input", "export the model again"
                self._draft.faults.append(Diagnostic("N620", "error", message, (), (str(problem)[:300],), remedy))
                results = self._stand_ins(node)
            self.values.update(
                (name, y) for name, y in zip(proto.output, results, strict=False) if name and y is not None
            )

    def _results(self, node: Node, has_data: bool) -> Sequence[Value | None]:
        proto = node.proto
        if proto.domain not in _DOMAINS or (has_data and node.op not in (*RULES, "If")):
            raise Unsupported("has no counterpart in DL4J")
        if unknown := [name for name in proto.input if name and name not in self.values]:
            if not self._draft.faults:
                raise ValueError(f"nothing before it gives `{unknown[0]}`")
            self.skipped += 1
            return []
        if node.op == "If":
            branch = node.get("then_branch" if node.constant(0) else "else_branch")
            self.values |= constants_of(branch)
            self.through(branch)
            return [self.values.get(name) for name in graph_outputs(branch)]
        if not has_data:
            return self._folded(node)
        results = RULES[node.op](self._draft, node)
        return results if isinstance(results, Sequence) else [results]

    def _folded(self, node: Node) -> list[Array]:
        arrays = [
            np.broadcast_to(np.float32(0), x.sizes) if isinstance(x, Tensor | Deferred) else x for x in node.inputs
        ]
        if node.op.startswith("Random") or any(each.HasField("g") for each in node.proto.attribute):
            raise Unsupported("has no counterpart in DL4J")
        if node.op not in ("Shape", "Size", "Constant", "Identity"):
            shapes = _output_shapes(node)
            self._room -= sum(math.prod(shape) if shape is not None else 0 for shape in shapes)
            if self._room < 0 or (None in shapes and node.op != "NonZero"):
                raise Unsupported("makes a constant that is too large, or whose size is not known beforehand")
        return [arrays[0]] if node.op == "Identity" and arrays[0] is not None else node.evaluated(arrays)

    def _stand_ins(self, node: Node) -> list[Value | None]:
        """Tensors of the shapes that a refused node gives, so that the nodes after it can be looked at."""
        tensors = [
            x.x if isinstance(x, formulas.Function) else x
            for x in node.inputs
            if isinstance(x, Tensor | formulas.Function)
        ]
        examples, results = self._draft.examples, list[Value | None]()
        with suppress(*INVALID, Unsupported):
            for shape in _output_shapes(node):
                y = next((x for x in tensors if x.sizes == shape), None)
                if y is None and tensors and shape and shape[0] == examples and all(shape):
                    y = Tensor(tensors[0].name, FeedForward(size=math.prod(shape[1:])), examples).regrouped(shape)
                results.append(y)
        return results


def graph_outputs(graph: GraphProto) -> list[str]:
    return [port.name for port in graph.output]


def _output_shapes(node: Node) -> list[list[int] | None]:
    """By ONNX's own inference, which needs the values of small constants."""
    proto: NodeProto = node.proto
    types, small = dict[str, TypeProto](), dict[str, TensorProto]()
    for name, x in zip(proto.input, node.inputs, strict=True):
        if isinstance(x, np.ndarray):
            types[name] = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            small |= {name: numpy_helper.from_array(x)} if x.size <= 64 else {}
        elif x is not None:
            types[name] = helper.make_tensor_type_proto(TensorProto.FLOAT, x.sizes)
    schema = defs.get_schema(node.op, node.opsets[proto.domain], proto.domain)
    found = shape_inference.infer_node_outputs(
        schema, proto, types, small, opset_imports=[helper.make_opsetid(*each) for each in node.opsets.items()]
    )
    tensors = [found.get(name, TypeProto()).tensor_type for name in proto.output]
    known = [each.HasField("shape") and all(axis.HasField("dim_value") for axis in each.shape.dim) for each in tensors]
    return [
        [axis.dim_value for axis in each.shape.dim] if is_known else None
        for each, is_known in zip(tensors, known, strict=True)
    ]
