"""The nodes that generated code does not express, and those that it expresses in part."""

import math

from netconf import keras_preprocessors as keras
from netconf import layers, vertices
from netconf.layers.recurrent import BaseRecurrentLayer
from netconf.shapes import InputType, product
from netconf_runtime.export.lowering.machine import FEATURES, Context, Machine, Rule, lowers
from netconf_runtime.export.source.procedure import Buffer
from netconf_runtime.formulas.expression import maximum, row_sum, sqrt
from netconf_runtime.layers.masking import is_data
from netconf_runtime.unsupported import Unsupported, state_shape

USE_ONNX = "export to ONNX, which has it"
_ACROSS_EXAMPLES = "works across the examples of a batch, and the code takes one at a time"
REFUSED: dict[type, str] = {
    **dict.fromkeys((layers.SpaceToBatchLayer, vertices.StackVertex, vertices.UnstackVertex), _ACROSS_EXAMPLES),
    **dict.fromkeys(
        (
            *(layers.SelfAttentionLayer, layers.LearnedSelfAttentionLayer, layers.RecurrentAttentionLayer),
            *(layers.PrimaryCapsules, layers.CapsuleLayer, layers.CapsuleStrengthLayer, layers.Yolo2OutputLayer),
            *(layers.LocallyConnected1D, layers.LocallyConnected2D, layers.SpaceToDepthLayer),
            *(vertices.AttentionVertex, vertices.L2Vertex, keras.PermutePreprocessor),
        ),
        "is of a kind for which netconf generates no code",
    ),
}
OWN_RULES: dict[type, Rule] = {}
_KEEP_A_MASK = layers.Bidirectional, layers.LastTimeStep, layers.FrozenLayer, layers.FrozenLayerWithBackprop


@lowers(*REFUSED, table=OWN_RULES)
def _refuse(m: Machine, node: object, ctx: Context, *xs: Buffer) -> Buffer:
    raise Unsupported(f"({type(node).__name__}) {REFUSED[type(node)]}", USE_ONNX)


@lowers(layers.MaskZeroLayer, table=OWN_RULES)
def _mask_zero(m: Machine, node: layers.MaskZeroLayer, ctx: Context, x: Buffer) -> Buffer:
    if not _skips_padding(node.inner):
        raise Unsupported("masks a layer that is neither recurrent nor a global pooling", USE_ONNX)
    mask = m.cut(m.apply(lambda x: is_data(x, node.masking_value), x), FEATURES, 0, 1)
    y: Buffer = m.lower(node.inner, ctx, x._replace(mask=mask))
    return y if ctx.ends_at_last_step else y._replace(mask=None)


def _skips_padding(layer: layers.Layer) -> bool:
    if isinstance(layer, _KEEP_A_MASK):
        return _skips_padding(layer.inner)
    return isinstance(layer, BaseRecurrentLayer | layers.GlobalPoolingLayer)


@lowers(vertices.ReshapeVertex, table=OWN_RULES)
def _reshape(m: Machine, node: vertices.ReshapeVertex, ctx: Context, x: Buffer) -> Buffer:
    given, asked = product(ctx.kind.shape), math.prod(node.new_shape[1:])
    if given not in (None, asked):
        raise Unsupported(_ACROSS_EXAMPLES, f"if the input's size is not as meant, {state_shape()}; or {USE_ONNX}")
    kinds = ctx.kind, node.output_type(ctx.kind)
    return _reshaped(m, x, *(map(_by_column, kinds) if node.reshape_order == "f" else kinds))


def _by_column(kind: InputType) -> InputType:
    """The layout whose rows are this one's columns."""
    if len(kind.extent) > 1:
        raise Unsupported("reshapes an image column by column", USE_ONNX)
    return kind.replace(format="NCW" if kind.channels_last else "NWC") if kind.extent else kind


@lowers(keras.ReshapePreprocessor, keras.KerasFlattenRnnPreprocessor, table=OWN_RULES)
def _reshape_as_keras(m: Machine, node: keras.Rearranging, ctx: Context, x: Buffer) -> Buffer:
    return _reshaped(m, x, ctx.kind, node.output_type(ctx.kind))


@lowers(keras.TensorFlowCnnToFeedForwardPreProcessor, table=OWN_RULES)
def _flatten_by_place(m: Machine, node: keras.Rearranging, ctx: Context, x: Buffer) -> Buffer:
    if ctx.kind.channels_last:
        raise Unsupported("reorders an image whose channels come last", USE_ONNX)
    return _reshaped(m, x, ctx.kind.replace(format="NHWC"), node.output_type(ctx.kind)) if ctx.kind.extent else x


def _reshaped(m: Machine, x: Buffer, source: InputType, target: InputType) -> Buffer:
    m.require_whole(source)
    m.require_whole(target, "makes a whole sequence")
    if None in source.shape:
        raise Unsupported("reshapes a sequence of unknown length", state_shape())
    y: Buffer = m.unflatten(m.flatten(x, source), target)
    return y


@lowers(vertices.L2NormalizeVertex, table=OWN_RULES)
def _l2_normalize(m: Machine, node: vertices.L2NormalizeVertex, ctx: Context, x: Buffer) -> Buffer:
    rank = len(ctx.kind.shape) + 1
    if {axis % rank for axis in node.dimension or range(1, rank)} != {rank - 1 if ctx.kind.channels_last else 1}:
        raise Unsupported("normalizes over more than the features", USE_ONNX)
    y: Buffer = m.apply(lambda x: x / maximum(sqrt(row_sum(x * x)), node.eps), x)
    return y
