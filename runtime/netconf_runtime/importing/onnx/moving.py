"""Operators that reshape, cut, join, pad or resize."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnx import helper

from netconf import layers
from netconf.diagnostics import option
from netconf_runtime.backend import Array
from netconf_runtime.draft.axes import arranged, cut, joined, layout_for, padded, reshaped
from netconf_runtime.draft.functions import softmax
from netconf_runtime.draft.graph import setting_to
from netconf_runtime.draft.linear import identity_for, projected, repeated, taken
from netconf_runtime.draft.tensors import Tensor
from netconf_runtime.importing.onnx.checking import run_alone
from netconf_runtime.importing.onnx.formulas import SAMPLES, Function, fits
from netconf_runtime.importing.onnx.nodes import Deferred, Node, OnnxDraft, Padding, Value, as_tensor, imports
from netconf_runtime.unsupported import Unsupported

_UPSAMPLINGS = layers.Upsampling1D, layers.Upsampling2D, layers.Upsampling3D
LOWEST = -1e30  # as padding, it stands for no value at all
_NO_END = 10**9  # exporters write at least this for a slice that runs to the end


@dataclass
class Concatenation(Deferred):
    """PyTorch joins the last states of all layers, and then picks one."""

    draft: OnnxDraft
    name: str
    parts: list[Tensor]
    axis: int

    @property
    def sizes(self) -> list[int]:
        sizes = self.parts[0].sizes
        sizes[self.axis] = sum(part.sizes[self.axis] for part in self.parts)
        return sizes

    def _built(self) -> Tensor:
        return joined(self.draft, self.name, self.parts, self.axis) if self.parts[1:] else self.parts[0]


@imports("Concat")
def _concat(draft: OnnxDraft, node: Node) -> Value:
    if both := _two_classes(draft, node):
        return both
    axis, parts = node.get("axis") % len(_sizes(node.inputs[0])), []
    for each in node.inputs:
        parts += each.parts if isinstance(each, Concatenation) and each.axis == axis else [as_tensor(each)]
    y = Concatenation(draft, node.name, parts, axis)
    return y if axis == 0 and all(part.shape[0] == 1 for part in parts) else y.tensor


def _two_classes(draft: OnnxDraft, node: Node) -> Tensor | None:
    """scikit-learn's [1 - p, p] for p = sigmoid(z) is the softmax of [0, z], on which a loss can be taken."""
    match node.inputs:
        case [Function() as no, Function() as yes] if no.x == yes.x and no.sizes[1:] == [1] and node.get("axis"):
            p = (1 + np.tanh(SAMPLES / 2)) / 2
            if fits(yes.table, p) and fits(no.table, 1 - p):
                return softmax(draft, node.name, projected(draft, node.name, no.x, 1, np.array([[0, 1]])), 1, False)
    return None


def _sizes(value: Value | None) -> list[int]:
    return value.sizes if isinstance(value, Deferred) else as_tensor(value).sizes


@imports("Identity", "Dropout")
def _identity(draft: OnnxDraft, node: Node) -> list[Value | None]:
    if node.op == "Dropout" and node.constant(2):
        raise Unsupported("drops values as it predicts", "call `model.eval()` before the export")
    return [node.inputs[0]]


@imports("Transpose")
def _transpose(draft: OnnxDraft, node: Node) -> Value:
    axes = range(len(node.x.axes))
    if sorted(order := node.get("perm", axes[::-1])) != list(axes):
        raise ValueError(order)
    return node.x.transposed(order)


@imports("Reshape", "Flatten", "Squeeze", "Unsqueeze")
def _reshape(draft: OnnxDraft, node: Node) -> Value:
    stand_in = np.broadcast_to(np.False_, node.x.sizes)
    (y,) = node.evaluated([stand_in, *map(node.constant, range(1, len(node.inputs)))])
    return reshaped(draft, node.x, y.shape)


@imports("DepthToSpace", "SpaceToDepth")
def _shuffle(draft: OnnxDraft, node: Node) -> Value:
    (rows, _, height, width), side = node.x.sizes, node.get("blocksize")
    if node.op == "SpaceToDepth":
        blocks = reshaped(draft, node.x, [rows, -1, height // side, side, width // side, side])
        return reshaped(draft, blocks.transposed([0, 3, 5, 1, 2, 4]), [rows, -1, height // side, width // side])
    if node.get("mode") == "CRD":
        blocks = reshaped(draft, node.x, [rows, -1, side, side, height, width])
    else:
        blocks = reshaped(draft, node.x, [rows, side, side, -1, height, width]).moved(3, 1)
    return reshaped(draft, blocks.transposed([0, 1, 4, 2, 5, 3]), [rows, -1, height * side, width * side])


def _picked(draft: OnnxDraft, node: Node, x: Value | None, axis: int, indices: Sequence[int]) -> Tensor:
    if isinstance(x, Concatenation) and x.axis == axis:
        return Concatenation(draft, node.name, [x.parts[index] for index in indices], axis).tensor
    return taken(draft, node.name, as_tensor(x), axis, indices)


@imports("Slice")
def _slice(draft: OnnxDraft, node: Node) -> list[Value | None]:
    x, starts, ends = node.inputs[0], node.get("starts", place=1), node.get("ends", place=2)
    axes, steps = node.get("axes", range(len(starts)), 3), node.get("steps", [1] * len(starts), 4)
    for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
        sizes = _sizes(x)
        if draft.is_open and any(sizes[axis] < abs(bound) < _NO_END for bound in bounds[:2]):
            remedy = f"state the shape of one example with {option('input_shapes')}"
            raise Unsupported("cuts long inputs short, for which DL4J needs their length fixed", remedy)
        x = _picked(draft, node, x, axis % len(sizes), range(sizes[axis])[slice(*bounds)])
    return [x]


@imports("Split")
def _split(draft: OnnxDraft, node: Node) -> list[Value]:
    x, count = node.x, len(node.proto.output)
    axis = node.get("axis", 0) % len(x.axes)
    ends = [0, *itertools.accumulate(node.get("split", [-(-x.sizes[axis] // count)] * count, 1))]
    return [cut(draft, node.name, x, axis, start, min(stop, x.sizes[axis])) for start, stop in itertools.pairwise(ends)]


@imports("Gather")
def _gather(draft: OnnxDraft, node: Node) -> Value:
    if isinstance(table := node.inputs[0], np.ndarray):
        return _embedding(draft, node, table, as_tensor(node.inputs[1]))
    indices, sizes = node.constant(1), _sizes(table)
    axis = node.get("axis", 0) % len(sizes)
    places = [range(sizes[axis])[index] for index in indices.ravel().tolist()]
    y = _picked(draft, node, table, axis, range(places[0], places[0] + 1) if len(places) == 1 else places)
    return reshaped(draft, y, [*sizes[:axis], *indices.shape, *sizes[axis + 1 :]])


def _embedding(draft: OnnxDraft, node: Node, table: Array, x: Tensor) -> Tensor:
    if node.get("axis", 0) or table.ndim != 2:
        raise Unsupported("looks up something other than the rows of a matrix")
    draft.trains(table)
    layout = layout_for(draft, x)
    axes = [layout[0], *(axis for axis in layout[1:] if axis is not None and x.axes[axis])]
    indices = x.transposed(axes)
    if x.kind.features == 1 and indices.axes == x.stored.transposed([0, -1]).axes and len(x.lengths) == 3:
        stored = x.stored  # DL4J takes [batch, 1, steps] too
    else:
        stored = arranged(draft, reshaped(draft, indices, [indices.sizes[0], -1]))
    layer = layers.EmbeddingSequenceLayer if axes[1:] else layers.EmbeddingLayer
    y = draft.add(node.name, layer(n_in=len(table), n_out=table.shape[1]), stored, fill=setting_to(W=table))
    y = reshaped(draft, y.stored.moved(1, -1), [*indices.sizes, -1])
    return y.restored([*axes, len(x.axes)], len(x.axes) + 1)


@imports("Expand", "Tile")
def _repeat(draft: OnnxDraft, node: Node) -> Value:
    counts = node.constant(1).tolist()
    x = node.x.transposed([*[None] * (len(counts) - len(node.x.axes)), *range(len(node.x.axes))])
    for axis, count in enumerate(counts, len(x.axes) - len(counts)):
        if x.sizes[axis] == 1:
            x = repeated(draft, node.name, x, axis, count)
        elif node.op == "Tile" and count > 1:
            x = projected(draft, node.name, x, axis, np.tile(identity_for(x.sizes[axis], x.sizes[axis] * count), count))
    return x


@imports("Pad")
def _pad(draft: OnnxDraft, node: Node) -> Value:
    x, pads, mode = node.x, node.get("pads", place=1), node.get("mode", "constant")
    axes = [axis % len(x.axes) for axis in node.get("axes", range(len(x.axes)), 3)]
    margins = {
        axis: ends for axis, ends in zip(axes, zip(pads, pads[len(axes) :], strict=False), strict=True) if any(ends)
    }
    (fill,) = np.ravel(node.get("value", 0, 2)).tolist()
    if fill and not fill < LOWEST:
        raise Unsupported(f"pads with {fill:g}, and DL4J only with zeros")
    layout = layout_for(draft, x, list(margins))
    if mode == "constant" and layout[1] not in margins and layout[2:]:
        source, ends = arranged(draft, x.transposed(layout)), [margins.get(axis, (0, 0)) for axis in layout[2:]]
        y = padded(draft, node.name, source, ends)
        if margins and min(pads) >= 0:
            draft.paddings[y.name] = Padding(source, ends, fill, node.follows_shape)
        return y.restored(layout, len(x.axes))
    for axis, margin in margins.items():
        rows = identity_for(x.sizes[axis], x.sizes[axis] + sum(margin))
        x = projected(draft, node.name, x, axis, np.pad(rows, [(0, 0), margin], mode))
    return x


@imports("Resize", "Upsample")
def _resize(draft: OnnxDraft, node: Node) -> Value:
    """Each axis is multiplied by a matrix, which is what the operator makes of an identity matrix."""
    x, is_old = node.x, node.op == "Upsample" or node.opsets[""] < 11
    scales, sizes = node.get("scales", place=1 if is_old else 2), None if is_old else node.get("sizes", place=3)
    settings = {name: value for name, value in node.attributes.items() if name not in ("axes", "scales")}
    if is_old:
        settings |= {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    matrices = {}
    for axis, target in zip(node.get("axes", range(len(x.axes))), sizes or scales, strict=True):
        length = x.sizes[axis]
        if target != (length if sizes else 1):
            rows = identity_for(length, target if sizes else math.ceil(length * target))[:, None, :, None]
            wanted = np.array([length, 1, target, 1]) if sizes else np.array([1, 1, target, 1], np.float32)
            resize = helper.make_node("Resize", ["x", "", *["", "to"][not sizes :]], ["y"], **settings)
            matrices[axis % len(x.axes)] = run_alone(resize, {"x": rows, "to": wanted})[:, 0, :, 0]
    layout = layout_for(draft, x, list(matrices))
    factors = {axis: matrix.shape[1] // len(matrix) for axis, matrix in matrices.items()}
    repeats = (
        np.array_equal(matrix, np.eye(len(matrix)).repeat(factors[axis], 1)) for axis, matrix in matrices.items()
    )
    if matrices and layout[1] not in matrices and all(repeats):
        size = [factors.get(axis, 1) for axis in layout[2:]]
        layer = _UPSAMPLINGS[len(size) - 1].model_validate({"size": size if size[1:] else size[0]})
        return draft.add(node.name, layer, arranged(draft, x.transposed(layout))).restored(layout, len(x.axes))
    for axis, matrix in matrices.items():
        x = projected(draft, node.name, x, axis, matrix)
    return x
