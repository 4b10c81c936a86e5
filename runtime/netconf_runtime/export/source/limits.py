"""The nodes that generated code does not express, and those that it expresses in part."""

import math

from netconf import keras_preprocessors as keras
from netconf import layers, vertices
from netconf.shapes import InputType, product
from netconf_runtime.export.lowering.machine import Machine, Rule, Site, lowers
from netconf_runtime.export.refusals import Inexpressible
from netconf_runtime.export.source.routine import Buffer
from netconf_runtime.formulas.expression import maximum, row_sum, sqrt

USE_ONNX = "export to ONNX, which has it"
_ACROSS_EXAMPLES = "works across the examples of a batch, and the code takes one at a time"
REFUSED: dict[type, str] = {
    layers.MaskZeroLayer: "makes a mask, and the code takes sequences without padding",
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


@lowers(vertices.ReshapeVertex, table=OWN_RULES)
def _reshape(m: Machine, node: vertices.ReshapeVertex, site: Site, x: Buffer) -> Buffer:
    if node.reshape_order == "f" or product(site.kind.shape) not in (None, math.prod(node.new_shape[1:])):
        raise Inexpressible(_ACROSS_EXAMPLES, USE_ONNX)
    return _reshaped(m, x, site.kind, node.output_type(site.kind))


@lowers(keras.ReshapePreprocessor, keras.KerasFlattenRnnPreprocessor, table=OWN_RULES)
def _reshape_as_keras(m: Machine, node: keras.Rearranging, site: Site, x: Buffer) -> Buffer:
    return _reshaped(m, x, site.kind, node.output_type(site.kind))


@lowers(keras.TensorFlowCnnToFeedForwardPreProcessor, table=OWN_RULES)
def _flatten_by_place(m: Machine, node: keras.Rearranging, site: Site, x: Buffer) -> Buffer:
    if site.kind.channels_last:
        raise Inexpressible("reorders an image whose channels come last", USE_ONNX)
    return _reshaped(m, x, site.kind.replace(format="NHWC"), node.output_type(site.kind)) if site.kind.extent else x


def _reshaped(m: Machine, x: Buffer, source: InputType, target: InputType) -> Buffer:
    m.require_whole(source)
    m.require_whole(target, "makes a whole sequence")
    if None in source.shape:
        raise Inexpressible("reshapes a sequence of unknown length", "state the input's shape")
    y: Buffer = m.unflatten(m.flatten(x, source), target)
    return y


@lowers(vertices.L2NormalizeVertex, table=OWN_RULES)
def _l2_normalize(m: Machine, node: vertices.L2NormalizeVertex, site: Site, x: Buffer) -> Buffer:
    rank = len(site.kind.shape) + 1
    if {axis % rank for axis in node.dimension or range(1, rank)} != {rank - 1 if site.kind.channels_last else 1}:
        raise Inexpressible("normalizes over more than the features", USE_ONNX)
    y: Buffer = m.apply(lambda x: x / maximum(sqrt(row_sum(x * x)), node.eps), x)
    return y
