"""Layers that work along time or space."""

import math
from collections.abc import Callable
from dataclasses import replace

from netconf import layers, vertices
from netconf.layers.convolution import BaseConvolution
from netconf.layers.pooling import BaseSubsampling, PlanarSubsampling
from netconf.layers.resizing import BaseCropping, BasePadding, BaseUpsampling
from netconf_runtime.export.lowering.machine import Context, Machine, Value, lowers
from netconf_runtime.formulas.powers import power


@lowers(layers.ConvolutionLayer, layers.Convolution2D, layers.Convolution3D, layers.DepthwiseConvolution2D)
@lowers(layers.Convolution1DLayer, layers.Convolution1D)
def _convolution(m: Machine, node: BaseConvolution, ctx: Context, x: Value) -> Value:
    window, by_channel = node.window, isinstance(node, layers.DepthwiseConvolution2D)
    if m.streaming and node.rank == 1:
        history = window.span[0] - 1
        if not window.is_causal:
            m.require_whole(ctx.kind, "is no causal convolution of stride 1")
        if history:
            x, window = m.with_history(x, history, node.n_in), replace(window, mode="Truncate", padding=(0,))
    z = m.convolve(x, window, ctx.weights["W"].transpose(node.kernel_axes), ctx.weights.get("b"), by_channel)
    return m.cleared(m.activate(node.activation, z))


@lowers(layers.SeparableConvolution2D)
def _separable(m: Machine, node: BaseConvolution, ctx: Context, x: Value) -> Value:
    middle = m.convolve(x, node.window, ctx.weights["W"].transpose(node.kernel_axes), None, by_channel=True)
    z = m.linear(middle, ctx.weights["pW"][:, :, 0, 0].T, ctx.weights.get("b"))
    return m.cleared(m.activate(node.activation, z))


@lowers(layers.Deconvolution2D, layers.Deconvolution3D)
def _deconvolution(m: Machine, node: BaseConvolution, ctx: Context, x: Value) -> Value:
    z = m.deconvolve(m.cleared(x), node.window, ctx.weights["W"].transpose(node.kernel_axes), ctx.weights.get("b"))
    return m.cleared(m.activate(node.activation, z))


def _norm(m: Machine, x: Value, order: int, total: Callable[[Value], Value]) -> Value:
    return m.apply(lambda total: power(total, 1 / order), total(m.apply(lambda x: power(abs(x), order), x)))


@lowers(layers.Subsampling1DLayer, layers.SubsamplingLayer, layers.Subsampling3DLayer)
@lowers(layers.Pooling1D, layers.Pooling2D)
def _pooling(m: Machine, node: BaseSubsampling, ctx: Context, x: Value) -> Value:
    m.require_whole(ctx.kind)
    if node.reduction == "PNORM":
        assert isinstance(node, PlanarSubsampling)
        y = _norm(m, x, node.pnorm, lambda powers: m.pool(powers, node.window, "SUM"))
    elif node.counts_padding:
        y = m.apply(lambda total: total / math.prod(node.window.kernel), m.pool(x, node.window, "SUM"))
    else:
        y = m.pool(x, node.window, node.reduction)
    return m.cleared(y)


@lowers(layers.GlobalPoolingLayer)
def _global_pooling(m: Machine, node: layers.GlobalPoolingLayer, ctx: Context, x: Value) -> Value:
    m.require_whole(ctx.kind)
    if node.pooling_type == "PNORM":
        return _norm(m, x, node.pnorm, lambda powers: m.pool_all(powers, "SUM", node.collapse_dimensions))
    return m.pool_all(x, node.pooling_type, node.collapse_dimensions)


@lowers(layers.ZeroPadding1DLayer, layers.ZeroPaddingLayer, layers.ZeroPadding3DLayer)
def _padding(m: Machine, node: BasePadding, ctx: Context, x: Value) -> Value:
    m.require_whole(ctx.kind)
    return m.resize(m.cleared(x), node.margins)


@lowers(layers.Cropping1D, layers.Cropping2D, layers.Cropping3D)
def _cropping(m: Machine, node: BaseCropping, ctx: Context, x: Value) -> Value:
    m.require_whole(ctx.kind)
    return m.cleared(m.resize(x, [(-before, -after) for before, after in node.margins]))


@lowers(vertices.PoolHelperVertex)
def _pool_helper(m: Machine, node: vertices.PoolHelperVertex, ctx: Context, x: Value) -> Value:
    return m.resize(x, [(-1, 0)] * 2)


@lowers(layers.Upsampling1D, layers.Upsampling2D, layers.Upsampling3D)
def _upsampling(m: Machine, node: BaseUpsampling, ctx: Context, x: Value) -> Value:
    m.require_whole(ctx.kind, "makes several steps of one")
    return m.upsample(x, node.size[: node.rank])
