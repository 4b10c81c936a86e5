"""Layers that treat each place alone."""

import numpy as np

from netconf import layers, vertices
from netconf.layers.embedding import BaseEmbedding
from netconf.layers.output import BaseLossLayer, BaseOutputLayer
from netconf.shapes import FeedForward
from netconf_runtime.export.lowering.machine import Machine, Site, Value, by_place, lowers
from netconf_runtime.export.refusals import Inexpressible
from netconf_runtime.formulas.activations import standardize
from netconf_runtime.formulas.expression import where
from netconf_runtime.formulas.powers import power


@lowers(layers.DenseLayer)
def _dense(m: Machine, node: layers.DenseLayer, site: Site, x: Value) -> Value:
    weights, bias = site.weights["W"], site.weights.get("b")
    if not node.has_layer_norm:
        return m.activate(node.activation, m.linear(x, weights, bias))
    vectors = site.weights["g"], np.zeros(node.n_out) if bias is None else bias
    z = m.apply(lambda z, gain, bias: standardize(z) * gain + bias, m.linear(x, weights), *vectors)
    return m.activate(node.activation, z)


@lowers(layers.OutputLayer, layers.RnnOutputLayer, layers.CenterLossOutputLayer)
def _output(m: Machine, node: BaseOutputLayer, site: Site, x: Value) -> Value:
    return m.cleared(m.activate(node.activation, m.linear(x, site.weights["W"], site.weights.get("b"))))


@lowers(layers.LossLayer, layers.RnnLossLayer, layers.CnnLossLayer, layers.Cnn3DLossLayer)
def _loss(m: Machine, node: BaseLossLayer, site: Site, x: Value) -> Value:
    return m.cleared(m.activate(node.activation, x))


@lowers(layers.OCNNOutputLayer)
def _one_class(m: Machine, node: layers.OCNNOutputLayer, site: Site, x: Value) -> Value:
    return m.linear(m.activate(node.activation, m.linear(x, site.weights["v"])), site.weights["w"].T)


@lowers(layers.AutoEncoder)
def _autoencoder(m: Machine, node: layers.AutoEncoder, site: Site, x: Value) -> Value:
    return m.activate(node.activation, m.linear(x, site.weights["W"], site.weights["b"]))


@lowers(layers.VariationalAutoencoder)
def _variational(m: Machine, node: layers.VariationalAutoencoder, site: Site, x: Value) -> Value:
    for prefix, activation in node.encoder.items():
        x = m.activate(activation, m.linear(x, site.weights[prefix + "W"], site.weights[prefix + "b"]))
    return x


@lowers(layers.ActivationLayer)
def _activation(m: Machine, node: layers.ActivationLayer, site: Site, x: Value) -> Value:
    return m.activate(node.activation, x)


@lowers(layers.DropoutLayer)
def _dropout(m: Machine, node: layers.DropoutLayer, site: Site, x: Value) -> Value:
    return x


@lowers(layers.MaskLayer)
def _mask(m: Machine, node: layers.MaskLayer, site: Site, x: Value) -> Value:
    return m.cleared(x)


@lowers(layers.FrozenLayer, layers.FrozenLayerWithBackprop)
def _frozen(m: Machine, node: layers.Wrapper, site: Site, x: Value) -> Value:
    return m.lower(node.inner, site, x)


@lowers(layers.ElementWiseMultiplicationLayer)
def _multiplication(m: Machine, node: layers.ElementWiseMultiplicationLayer, site: Site, x: Value) -> Value:
    z = m.apply(lambda x, weight, bias: x * weight + bias, x, site.weights["W"], site.weights["b"])
    return m.activate(node.activation, z)


@lowers(layers.PReLULayer)
def _prelu(m: Machine, node: layers.PReLULayer, site: Site, x: Value) -> Value:
    slopes = by_place(site.weights["W"], site.kind)
    if slopes.size > slopes.shape[-1]:
        m.require_whole(site.kind, "has slopes for each step")
    return m.apply(lambda x, slope: where(x < 0, slope * x, x), x, slopes)


@lowers(vertices.ScaleVertex)
def _scale(m: Machine, node: vertices.ScaleVertex, site: Site, x: Value) -> Value:
    return m.apply(lambda x: x * node.scale_factor, x)


@lowers(vertices.ShiftVertex)
def _shift(m: Machine, node: vertices.ShiftVertex, site: Site, x: Value) -> Value:
    return m.apply(lambda x: x + node.shift_factor, x)


@lowers(layers.BatchNormalization)
def _batch_normalization(m: Machine, node: layers.BatchNormalization, site: Site, x: Value) -> Value:
    weights = {name: array.astype(np.float64) for name, array in site.weights.items()}
    variance = node.variance(weights)
    if node.locked_gamma_beta:
        gamma, beta = node.locked_gamma_beta
        weights |= {"gamma": np.full_like(variance, gamma), "beta": np.full_like(variance, beta)}
    vectors = weights["mean"], weights["gamma"] / np.sqrt(variance + node.eps), weights["beta"]
    return m.cleared(m.apply(lambda x, mean, scale, shift: (x - mean) * scale + shift, x, *vectors))


@lowers(layers.LocalResponseNormalization)
def _local_response(m: Machine, node: layers.LocalResponseNormalization, site: Site, x: Value) -> Value:
    if site.kind.features is None:
        raise Inexpressible("has an unknown number of channels", "state the input's shape")
    channels = np.arange(site.kind.features)
    neighbours = abs(channels[:, None] - channels) <= node.reach
    squares = m.linear(m.apply(lambda x: x * x, x), neighbours.astype(np.float32))
    return m.apply(lambda x, squares: x * power(node.k + node.alpha * squares, -node.beta), x, squares)


@lowers(layers.EmbeddingLayer, layers.EmbeddingSequenceLayer)
def _embedding(m: Machine, node: BaseEmbedding, site: Site, x: Value) -> Value:
    is_index_row = isinstance(node, layers.EmbeddingSequenceLayer) and isinstance(site.kind, FeedForward)
    if is_index_row and not any(x is source for source in site.sources.values()):
        raise Inexpressible("takes rows of indices from another layer", "connect it to an input of the network")
    table = site.weights["W"] + site.weights.get("b", 0)
    z = m.lookup(m.cleared(x), table, is_one_hot=not is_index_row and (site.kind.features or 1) > 1)
    return m.cleared(m.activate(node.activation, z))
