"""Layers for images that only ONNX expresses. Typed as sequences, capsules lie as [dimension, example, capsule]."""

import numpy as np

from netconf import layers
from netconf.activations import Identity, LReLU, ReLU
from netconf.layers.local import LocallyConnected
from netconf.shapes import Recurrent
from netconf_runtime.export.lowering.machine import Context, lowers
from netconf_runtime.export.onnx import sliding
from netconf_runtime.export.onnx.graph import Tensor
from netconf_runtime.export.onnx.machine import OWN_RULES, Onnx
from netconf_runtime.export.onnx.tensors import SEQUENCE_RANK, Masked
from netconf_runtime.unsupported import Unsupported

_MAKES_CAPSULES = "works on whole capsules"


@lowers(layers.SpaceToDepthLayer, table=OWN_RULES)
def _space_to_depth(m: Onnx, node: layers.SpaceToDepthLayer, ctx: Context, x: Masked) -> Masked:
    return m.cleared(x.holding(x.values.op("SpaceToDepth", blocksize=node.block_size)))


@lowers(layers.SpaceToBatchLayer, table=OWN_RULES)
def _space_to_batch(m: Onnx, node: layers.SpaceToBatchLayer, ctx: Context, x: Masked) -> Masked:
    if x.mask:
        raise Unsupported("deals out masked images", "export without masks")
    padded, (down, across) = m.resize(x, [(before, after) for before, after in node.padding]).values, node.blocks
    parts = [padded.cut(2, row, step=down).cut(3, column, step=across) for row, column in np.ndindex(down, across)]
    return Masked(m.graph.op("Concat", *parts, axis=0))


@lowers(layers.LocallyConnected1D, layers.LocallyConnected2D, table=OWN_RULES)
def _locally_connected(m: Onnx, node: LocallyConnected, ctx: Context, x: Masked) -> Masked:
    """As in DL4J, dilation leaves the taps adjacent, and windows are taken by columns but fill the output by rows."""
    m.require_whole(ctx.kind)
    window, is_sequence = node.window, x.values.rank == SEQUENCE_RANK
    if x.mask and is_sequence:
        raise Unsupported("has weights for each step, and takes no mask", "export without masks")
    counts = np.atleast_1d(node.output_size)[: node.rank].tolist()
    starts = np.indices(counts).T.reshape(-1, 1, node.rank) * window.stride
    taps = np.moveaxis(starts + list(np.ndindex(window.kernel)), -1, 0)  # [axis, position, tap]
    padded = sliding.padded(m.cleared(x).values, window, 0.0)
    if is_sequence:
        planes, places = padded.transpose(1, 2, 0), taps[0]
    else:
        planes, places = padded.reshape(0, 0, -1), padded.length(3) * taps[0] + taps[1]
    patches = planes.op("Gather", places, axis=2, rank=4).transpose(2, 0, 1, 3).reshape(0, 0, -1)
    z = patches @ ctx.weights["W"]
    y = m.activate(node.activation, Masked(z + ctx.weights["b"] if "b" in ctx.weights else z)).values
    return m.cleared(x.holding(y if is_sequence else y.transpose(1, 2, 0).reshape(0, 0, *counts)))


@lowers(layers.Yolo2OutputLayer, table=OWN_RULES)
def _yolo(m: Onnx, node: layers.Yolo2OutputLayer, ctx: Context, x: Masked) -> Masked:
    priors = np.array(node.bounding_boxes.data, np.float32).reshape(-1, 2, 1, 1)
    height, width = x.values.length(2), x.values.length(3)
    boxes = x.values.reshape(0, len(priors), -1, height, width)
    centre, size, confidence, classes = boxes.cut(2, 0, 2), boxes.cut(2, 2, 4), boxes.cut(2, 4, 5), boxes.cut(2, 5)
    parts = centre.op("Sigmoid"), size.op("Exp") * priors, confidence.op("Sigmoid"), classes.op("Softmax", axis=2)
    return m.cleared(x.holding(m.graph.op("Concat", *parts, axis=2).reshape(0, -1, height, width)))


def _squashed(vectors: Tensor) -> Tensor:
    square = vectors.reduce("SumSquare", [-1])
    return vectors * (square / ((square + 1) * (square + 1e-5).op("Sqrt")))


@lowers(layers.PrimaryCapsules, table=OWN_RULES)
def _primary_capsules(m: Onnx, node: layers.PrimaryCapsules, ctx: Context, x: Masked) -> Masked:
    m.require_whole(Recurrent(), _MAKES_CAPSULES)
    rectifier = LReLU(alpha=node.leak) if node.leak else ReLU()
    z = m.convolve(x, node.window, ctx.weights["weight"], ctx.weights.get("bias"))
    planes = m.cleared(m.activate(rectifier if node.use_relu else Identity(), z)).values
    return Masked(_squashed(planes.reshape(0, -1, node.capsule_dimensions)).transpose(2, 0, 1))


@lowers(layers.CapsuleLayer, table=OWN_RULES)
def _capsules(m: Onnx, node: layers.CapsuleLayer, ctx: Context, x: Masked) -> Masked:
    m.require_whole(ctx.kind, _MAKES_CAPSULES)
    by_voter = x.values.transpose(2, 1, 0) @ ctx.weights["weight"][0, ..., 0].swapaxes(1, 2)
    votes = by_voter.reshape(0, 0, node.capsules, -1).transpose(1, 0, 2, 3)  # [example, input, output, dimension]
    logits = m.graph.tensor(np.zeros((1, 1, node.capsules, 1)))
    for _ in range(node.routings):
        total = (logits.op("Softmax", axis=2) * votes).reduce("Sum", [1])
        vectors = _squashed(total + ctx.weights["bias"][..., 0] if "bias" in ctx.weights else total)
        logits = logits + (votes * vectors).reduce("Sum", [3])
    return Masked(vectors.squeeze(1).transpose(2, 0, 1))


@lowers(layers.CapsuleStrengthLayer, table=OWN_RULES)
def _capsule_strength(m: Onnx, node: layers.CapsuleStrengthLayer, ctx: Context, x: Masked) -> Masked:
    m.require_whole(ctx.kind, _MAKES_CAPSULES)
    return Masked(x.values.reduce("L2", [0], keep=False))
