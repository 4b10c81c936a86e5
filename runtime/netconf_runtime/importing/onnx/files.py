"""Reads an ONNX file as data, and keeps the nodes that the network's outputs need."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError, Message
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, external_data_helper, helper, inliner

from netconf.diagnostics import NetconfError, error
from netconf_runtime.draft.conversion import MALFORMED

LARGEST_MODEL = 2**31 - 2**20  # what a protocol buffer holds
MOST_NODES = 50_000
INVALID = (
    *MALFORMED,
    RuntimeError,
    AssertionError,
    onnx.defs.SchemaError,
    onnx.checker.ValidationError,
    onnx.shape_inference.InferenceError,
)

# What these give is a decision, which `netconf predict` makes from the probabilities.
_DECISIONS = "ArgMax", "Binarizer"


@contextmanager
def validity() -> Iterator[None]:
    """Turns what a damaged file raises, wherever it is looked into, into a message."""
    try:
        yield
    except NetconfError:
        raise
    except (OSError, DecodeError, *INVALID) as problem:
        reason = getattr(problem, "strerror", None) or problem
        remedy = "check the file's name, and copy it again if it was cut short"
        raise error("N620", f"cannot read the file as ONNX: {reason}", help=remedy) from None


def read(path: Path) -> ModelProto:
    _require_room(size := path.stat().st_size)
    model = onnx.load_model_from_string(path.read_bytes())
    if not model.graph.output or model.graph.sparse_initializer:
        raise ValueError("it has no graph with outputs and dense weights")
    for tensor in _tensors(model):
        if external_data_helper.uses_external_data(tensor):
            size += _load_external(tensor, path.parent, size)
    model = inliner.inline_local_functions(model) if model.functions else model
    if len(model.graph.node) > MOST_NODES:
        raise error("N622", f"the model has more than {MOST_NODES:,} nodes", help="export a part of it")
    return model


def _require_room(size: int) -> None:
    if size > LARGEST_MODEL:
        raise error("N622", "the model takes more than 2 GiB, which DL4J cannot load", help="import a smaller model")


def _tensors(message: Message) -> Iterator[TensorProto]:
    """All of them, in attributes and inner graphs too."""
    if isinstance(message, TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for item in [value] if isinstance(value, Message) else value:
                yield from _tensors(item)


def _load_external(tensor: TensorProto, folder: Path, so_far: int) -> int:
    """Gives the number of bytes that it read."""
    place = {entry.key: entry.value for entry in tensor.external_data}
    source = (folder / place["location"]).resolve()
    if not source.is_relative_to(folder.resolve()):
        message = f"the weights `{tensor.name}` lie outside the model's folder, in {place['location']}"
        raise error("N621", message, help="copy that file, and no link to it, into the folder, under the same name")
    if not source.is_file():
        remedy = "copy it along with the .onnx file, and keep its name"
        raise error("N620", f"the model keeps its weights in {place['location']}, which is missing", help=remedy)
    length = int(place.get("length", source.stat().st_size))
    _require_room(so_far + abs(length))
    with source.open("rb") as file:
        file.seek(int(place.get("offset", 0)))
        tensor.raw_data = file.read(abs(length))
    if "length" in place and len(tensor.raw_data) != length:
        raise ValueError(f"{place['location']} ends before the weights `{tensor.name}` do")
    tensor.ClearField("external_data")
    tensor.data_location = TensorProto.DEFAULT
    return length


def inputs_of(node: NodeProto) -> list[str]:
    """With the names that its inner graphs read."""
    inner = (each for attribute in node.attribute for each in attribute.g.node)
    return [*filter(None, node.input), *(name for each in inner for name in inputs_of(each))]


def trim(graph: GraphProto) -> tuple[list[str], list[Any]]:
    """Leaves out the outputs that are decisions, and all that no output needs. Gives their names, and any classes."""
    decided, classes = set[str](), list[Any]()
    for node in graph.node:
        if node.op_type == "ZipMap":  # scikit-learn's probabilities, as a dictionary for each row
            classes = [each for attribute in node.attribute for each in (*attribute.ints, *attribute.strings)]
            node.CopyFrom(helper.make_node("Identity", node.input, node.output))
        if node.op_type in _DECISIONS or not decided.isdisjoint(node.input):
            decided.update(node.output)
    names = [port.name for port in graph.output]
    kept = [name for name in names if name not in decided] or names
    needed, nodes = set(kept), []
    for node in reversed(graph.node):
        if not needed.isdisjoint(node.output):
            nodes.append(node)
            needed.update(inputs_of(node))
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [port for port in graph.input if port.name in needed - weights]
    parts = {
        "node": nodes[::-1],
        "input": inputs,
        "output": map(helper.make_empty_tensor_value_info, kept),
        "value_info": [],
    }
    for field, items in parts.items():
        graph.ClearField(field)
        getattr(graph, field).extend(items)
    labels = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in classes]
    return [name for name in names if name not in kept], labels
