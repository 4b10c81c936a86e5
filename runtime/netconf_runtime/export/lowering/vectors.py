"""Layers that treat each place alone."""

import numpy as np

from netconf import layers, vertices
from netconf.layers.base import FeedForwardLayer
from netconf.layers.embedding import BaseEmbedding
from netconf.layers.output import BaseLossLayer, BaseOutputLayer
from netconf.shapes import FeedForward
from netconf_runtime.export.lowering.machine import Context, Machine, Value, by_place, lowers
from netconf_runtime.formulas.activations import standardize
from netconf_runtime.formulas.expression import where
from netconf_runtime.formulas.powers import power
from netconf_runtime.unsupported import Unsupported


@lowers(layers.AutoEncoder)
def _affine(m: Machine, node: FeedForwardLayer, ctx: Context, x: Value) -> Value:
    return m.activate(node.activation, m.linear(x, ctx.weights["W"], ctx.weights.get("b")))


@lowers(layers.DenseLayer)
def _dense(m: Machine, node: layers.DenseLayer, ctx: Context, x: Value) -> Value:
    if not node.has_layer_norm:
        return _affine(m, node, ctx, x)
    vectors = ctx.weights["g"], ctx.weights.get("b", np.zeros(node.n_out))
    z = m.apply(lambda z, gain, bias: standardize(z) * gain + bias, m.linear(x, ctx.weights["W"]), *vectors)
    return m.activate(node.activation, z)


@lowers(layers.OutputLayer, layers.RnnOutputLayer, layers.CenterLossOutputLayer)
def _output(m: Machine, node: BaseOutputLayer, ctx: Context, x: Value) -> Value:
    return m.cleared(_affine(m, node, ctx, x))


@lowers(layers.LossLayer, layers.RnnLossLayer, layers.CnnLossLayer, layers.Cnn3DLossLayer)
def _loss(m: Machine, node: BaseLossLayer, ctx: Context, x: Value) -> Value:
    return m.cleared(m.activate(node.activation, x))


@lowers(layers.OCNNOutputLayer)
def _one_class(m: Machine, node: layers.OCNNOutputLayer, ctx: Context, x: Value) -> Value:
    return m.linear(m.activate(node.activation, m.linear(x, ctx.weights["v"])), ctx.weights["w"].T)


@lowers(layers.VariationalAutoencoder)
def _variational(m: Machine, node: layers.VariationalAutoencoder, ctx: Context, x: Value) -> Value:
    for prefix, activation in node.encoder.items():
        x = m.activate(activation, m.linear(x, ctx.weights[prefix + "W"], ctx.weights[prefix + "b"]))
    return x


@lowers(layers.ActivationLayer)
def _activation(m: Machine, node: layers.ActivationLayer, ctx: Context, x: Value) -> Value:
    return m.activate(node.activation, x)


@lowers(layers.DropoutLayer)
def _dropout(m: Machine, node: layers.DropoutLayer, ctx: Context, x: Value) -> Value:
    return x


@lowers(layers.MaskLayer)
def _mask(m: Machine, node: layers.MaskLayer, ctx: Context, x: Value) -> Value:
    return m.cleared(x)


@lowers(layers.FrozenLayer, layers.FrozenLayerWithBackprop)
def _frozen(m: Machine, node: layers.Wrapper, ctx: Context, x: Value) -> Value:
    return m.lower(node.inner, ctx, x)


@lowers(layers.ElementWiseMultiplicationLayer)
def _multiplication(m: Machine, node: layers.ElementWiseMultiplicationLayer, ctx: Context, x: Value) -> Value:
    z = m.apply(lambda x, weight, bias: x * weight + bias, x, ctx.weights["W"], ctx.weights["b"])
    return m.activate(node.activation, z)


@lowers(layers.PReLULayer)
def _prelu(m: Machine, node: layers.PReLULayer, ctx: Context, x: Value) -> Value:
    slopes = by_place(ctx.weights["W"], ctx.kind)
    if slopes.size > slopes.shape[-1]:
        m.require_whole(ctx.kind, "has slopes for each step")
    return m.apply(lambda x, slope: where(x < 0, slope * x, x), x, slopes)


@lowers(vertices.ScaleVertex)
def _scale(m: Machine, node: vertices.ScaleVertex, ctx: Context, x: Value) -> Value:
    return m.apply(lambda x: x * node.scale_factor, x)


@lowers(vertices.ShiftVertex)
def _shift(m: Machine, node: vertices.ShiftVertex, ctx: Context, x: Value) -> Value:
    return m.apply(lambda x: x + node.shift_factor, x)


@lowers(layers.BatchNormalization)
def _batch_normalization(m: Machine, node: layers.BatchNormalization, ctx: Context, x: Value) -> Value:
    weights = {name: array.astype(np.float64) for name, array in ctx.weights.items()}
    variance = node.variance(weights)
    if node.locked_gamma_beta:
        gamma, beta = node.locked_gamma_beta
        weights |= {"gamma": np.full_like(variance, gamma), "beta": np.full_like(variance, beta)}
    vectors = weights["mean"], weights["gamma"] / np.sqrt(variance + node.eps), weights["beta"]
    return m.cleared(m.apply(lambda x, mean, scale, shift: (x - mean) * scale + shift, x, *vectors))


@lowers(layers.LocalResponseNormalization)
def _local_response(m: Machine, node: layers.LocalResponseNormalization, ctx: Context, x: Value) -> Value:
    if ctx.kind.features is None:
        raise Unsupported("has an unknown number of channels", "state the input's shape")
    channels = np.arange(ctx.kind.features)
    neighbours = abs(channels[:, None] - channels) <= node.reach
    squares = m.linear(m.apply(lambda x: x * x, x), neighbours.astype(np.float32))
    return m.apply(lambda x, squares: x * power(node.k + node.alpha * squares, -node.beta), x, squares)


@lowers(layers.EmbeddingLayer, layers.EmbeddingSequenceLayer)
def _embedding(m: Machine, node: BaseEmbedding, ctx: Context, x: Value) -> Value:
    is_index_row = isinstance(node, layers.EmbeddingSequenceLayer) and isinstance(ctx.kind, FeedForward)
    if is_index_row and not any(x is source for source in ctx.sources.values()):
        raise Unsupported("takes rows of indices from another layer", "connect it to an input of the network")
    table = ctx.weights["W"] + ctx.weights.get("b", 0)
    z = m.lookup(m.cleared(x), table, is_one_hot=not is_index_row and (ctx.kind.features or 1) > 1)
    return m.cleared(m.activate(node.activation, z))
