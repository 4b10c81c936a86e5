"""Vertices and masking layers that only ONNX expresses."""

import functools

from netconf import layers, vertices
from netconf.keras_preprocessors import REARRANGING, PermutePreprocessor, Rearranging
from netconf.shapes import FeedForward, Recurrent
from netconf_runtime.export.lowering.machine import Context, lowers
from netconf_runtime.export.lowering.sequences import reversal
from netconf_runtime.export.onnx import tensors
from netconf_runtime.export.onnx.graph import FLOAT, Tensor
from netconf_runtime.export.onnx.machine import OWN_RULES, Onnx
from netconf_runtime.export.onnx.tensors import Masked, axes_of
from netconf_runtime.unsupported import Unsupported


@lowers(layers.MaskZeroLayer, table=OWN_RULES)
def _mask_zero(m: Onnx, node: layers.MaskZeroLayer, ctx: Context, x: Masked) -> Masked:
    """As in DL4J, the mask that it makes serves this layer and the wrappers around it, but no later layer."""
    mask = 1 - x.values.op("Equal", node.masking_value).cast(FLOAT).reduce("Min", [2])
    mask = mask * x.mask if x.mask else mask
    inner: Masked = m.lower(node.inner, ctx, Masked(x.values, mask))
    return x.holding(inner.values) if inner.mask is mask and not ctx.ends_at_last_step else inner


@lowers(vertices.ReverseTimeSeriesVertex, table=OWN_RULES)
def _reverse(m: Onnx, node: vertices.ReverseTimeSeriesVertex, ctx: Context, x: Masked) -> Masked:
    """The padding stays where it is."""
    y: Masked = reversal(m, node, ctx, x)
    mask = (x if node.mask_input is None else m.masked_like(x, ctx.sources[node.mask_input])).mask
    if mask is None:
        return y
    places = tensors.packed_places(mask)
    mirrored = (tensors.present(mask).reduce("Sum", [0]) - 1 - places).op("Max", 0)
    return x.holding(m.cleared(Masked(tensors.take_steps(tensors.put_steps(x.values, places), mirrored), mask)).values)


@lowers(vertices.StackVertex, table=OWN_RULES)
def _stack(m: Onnx, node: vertices.StackVertex, ctx: Context, *xs: Masked) -> Masked:
    """Sequences may differ in length: the shorter ones are padded and masked."""
    m.require_whole(ctx.kind, "changes the size of the batch")
    values, masks = [x.values for x in xs], [x.mask or tensors.ones_for(x.values) for x in xs]
    is_sequence = isinstance(ctx.kind, Recurrent)
    if is_sequence:
        steps = m.graph.op("Max", *(x.length(0) for x in values))
        values, masks = ([x.pad([0], [(0, steps - x.length(0))]) for x in arrays] for arrays in (values, masks))
    stacked = functools.partial(m.graph.op, "Concat", axis=axes_of(ctx.kind)[0])
    return Masked(stacked(*values), stacked(*masks) if is_sequence or any(x.mask for x in xs) else None)


@lowers(vertices.UnstackVertex, table=OWN_RULES)
def _unstack(m: Onnx, node: vertices.UnstackVertex, ctx: Context, x: Masked) -> Masked:
    m.require_whole(ctx.kind, "changes the size of the batch")
    axis = axes_of(ctx.kind)[0]
    size = x.values.length(axis) // node.stack_size
    part = axis, size * node.from_, size * (node.from_ + 1)
    return Masked(x.values.cut(*part), x.mask and x.mask.cut(*part))


@lowers(vertices.L2Vertex, table=OWN_RULES)
def _distance(m: Onnx, node: vertices.L2Vertex, ctx: Context, a: Masked, b: Masked) -> Masked:
    m.require_whole(ctx.kind)
    distance = (m.cleared(a).values - m.cleared(b).values).reduce("L2", axes_of(ctx.kind)[1:], keep=False)
    return Masked(distance.unsqueeze(1), a.mask if isinstance(ctx.kind, FeedForward) else None)


@lowers(vertices.L2NormalizeVertex, table=OWN_RULES)
def _l2_normalize(m: Onnx, node: vertices.L2NormalizeVertex, ctx: Context, x: Masked) -> Masked:
    places, values = axes_of(ctx.kind), m.cleared(x).values
    axes = sorted({places[axis] for axis in node.dimension or range(1, len(places))})
    if axes[0] == 0:
        m.require_whole(ctx.kind)
    return x.holding(values / values.reduce("L2", axes).op("Max", node.eps))


@lowers(vertices.ReshapeVertex, table=OWN_RULES)
def _reshape(m: Onnx, node: vertices.ReshapeVertex, ctx: Context, x: Masked) -> Masked:
    target = node.output_type(ctx.kind)
    m.require_whole(ctx.kind)
    m.require_whole(target, "makes a whole sequence")
    if x.mask:
        raise Unsupported("reshapes a masked array", "export without masks")
    given = tensors.to_dl4j(x.values, ctx.kind)
    if node.reshape_order == "f":
        return Masked(tensors.from_dl4j(_mirrored(_mirrored(given).reshape(*node.new_shape[::-1])), target))
    return Masked(tensors.from_dl4j(given.reshape(*node.new_shape), target))


@lowers(*REARRANGING, table=OWN_RULES)
def _rearrange(m: Onnx, node: Rearranging, ctx: Context, x: Masked) -> Masked:
    target = node.output_type(ctx.kind)
    m.require_whole(ctx.kind)
    m.require_whole(target, "makes a whole sequence")
    moved = tensors.to_dl4j(m.cleared(x).values, ctx.kind).transpose(*node.order(ctx.kind))
    if not isinstance(node, PermutePreprocessor):
        moved = moved.reshape(0, *(length or -1 for length in target.shape))
    return Masked(tensors.from_dl4j(moved, target))


def _mirrored(x: Tensor) -> Tensor:
    return x.transpose(*reversed(range(x.rank)))
