"""Convolution, pooling and the layers that resize."""

import math
from typing import Any

from netconf import layers
from netconf.layers.convolution import BaseConvolution
from netconf.layers.pooling import BaseSubsampling
from netconf.layers.window import Window
from netconf.shapes import InputType, product
from netconf_runtime.draft.graph import Params
from netconf_runtime.keras.correspondence.layers import keras_name, keras_settings, skipped_places
from netconf_runtime.keras.exporting.elementwise import further_activation, own_activation, rescale
from netconf_runtime.keras.exporting.recurrent import identity_rnn
from netconf_runtime.keras.exporting.sketch import NO_COUNTERPART, KerasLayer, Sketch
from netconf_runtime.keras.exporting.trained import arrays_of, training_settings
from netconf_runtime.unsupported import Unsupported, state_shape


def _counterpart(layer: layers.Layer, rank: int) -> tuple[str, dict[str, Any]]:
    if (name := keras_name(layer, rank)) is None:
        raise Unsupported("pools in a way that Keras lacks")
    return name, keras_settings(name, layer)


def _edges(window: Window) -> tuple[str, list[int]]:
    """Keras's `padding`, and the zeros that must be added at both ends of each axis besides."""
    if window.pads_itself:
        return window.mode.lower(), []
    if not any(window.padding):
        return "valid", []
    return ("same", []) if _is_centred(window) and max(window.stride) == 1 else ("valid", list(window.padding))


def _is_centred(window: Window) -> bool:
    return all(2 * padding + 1 == span for padding, span in zip(window.padding, window.span, strict=True))


def _strided(sketch: Sketch, x: KerasLayer, stride: tuple[int, ...]) -> KerasLayer:
    return sketch.add_for_examples(f"MaxPooling{len(stride)}D", x, pool_size=1, strides=stride)


def _resized(sketch: Sketch, kind: str, x: KerasLayer, margins: list[Any]) -> KerasLayer:
    if not margins:
        return x
    setting = {kind.removeprefix("Zero").lower(): margins if margins[1:] else margins[0]}
    return sketch.add_for_examples(f"{kind}{len(margins)}D", x, None, **setting)


def _skipping(sketch: Sketch, window: Window, x: KerasLayer, kind: InputType) -> KerasLayer:
    margins = [(count, 0) for count in skipped_places(window, kind, state_shape())]
    return _resized(sketch, "Cropping", x, margins) if any(map(any, margins)) else x


def convolution(sketch: Sketch, layer: BaseConvolution, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    name, settings = _counterpart(layer, layer.rank)
    window, (padding, margins) = layer.window, _edges(layer.window)
    settings |= {"padding": padding, "activation": own_activation(layer.activation)}
    settings |= training_settings(sketch, name, layer)
    is_transposed = name.endswith("Transpose")
    # Keras takes no stride together with a dilation, so the stride is made by pooling windows of one.
    strides_apart = max(window.stride) > 1 and max(window.dilation) > 1
    if strides_apart and (is_transposed or padding == "same"):
        raise Unsupported("has both a stride and a dilation")
    if is_transposed and any(stride > span for stride, span in zip(window.stride, window.span, strict=True)):
        raise Unsupported("has a stride greater than its kernel")
    if padding == "causal" and name != "Conv1D":
        raise Unsupported("is causal over more than one axis")
    x = x if is_transposed else _resized(sketch, "ZeroPadding", _skipping(sketch, window, x, kind), margins)
    settings |= {"strides": 1} if strides_apart else {}
    y = sketch.add_for_examples(name, x, arrays_of(layer, params), **settings)
    if strides_apart:
        y = _strided(sketch, y, window.stride)
    y = _resized(sketch, "Cropping", y, margins) if is_transposed else y
    return further_activation(sketch, layer.activation, y)


def pooling(sketch: Sketch, layer: BaseSubsampling, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    window, (padding, margins) = layer.window, _edges(layer.window)
    pooling_type = layer.reduction
    counts_zeros = pooling_type == "SUM" or layer.counts_padding
    if counts_zeros and not window.pads_itself:
        padding, margins = "valid", list(window.padding) if any(window.padding) else []
    if max(window.dilation) > 1:
        raise Unsupported("pools over a dilated window")
    if margins and not counts_zeros and _is_centred(window):  # only the mode "same" leaves padding out of a window
        return _strided(sketch, pooling(sketch, layer.replace(stride=1), params, x, kind), window.stride)
    if padding == "causal" or (padding == "same" if counts_zeros else margins):
        raise Unsupported("pools over padding in a way that Keras lacks", "use the mode Same, or no padding")
    name, settings = _counterpart(layer.replace(pooling_type=pooling_type.replace("SUM", "AVG")), layer.rank)
    x = _resized(sketch, "ZeroPadding", _skipping(sketch, window, x, kind), margins)
    y = sketch.add_for_examples(name, x, None, **settings | {"padding": padding})
    return rescale(sketch, y, math.prod(window.kernel)) if pooling_type == "SUM" else y


def global_pooling(
    sketch: Sketch, layer: layers.GlobalPoolingLayer, params: Params, x: KerasLayer, kind: InputType
) -> KerasLayer:
    if layer.pooling_type == "PNORM" and layer.pnorm == 2:  # a vector's length is its product with its direction
        direction = sketch.add("UnitNormalization", x, axis=list(range(-1 - len(kind.extent), -1)))
        layer, x = layer.replace(pooling_type="SUM"), sketch.add("Multiply", [x, direction])
    if layer.pooling_type != "SUM" or x.in_steps or not layer.collapse_dimensions:
        name, settings = _counterpart(layer, len(kind.extent))
        return sketch.add_for_examples(name, x, **settings)
    if count := product(kind.extent):
        return rescale(sketch, global_pooling(sketch, layer.replace(pooling_type="AVG"), params, x, kind), count)
    steps = sketch.add("Reshape", x, target_shape=[-1, kind.features]) if len(kind.extent) > 1 else x
    return identity_rnn(sketch, steps, kind.features, sums=True)


def resizing(sketch: Sketch, layer: layers.Layer, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    if (name := keras_name(layer, len(kind.extent))) is None:
        raise Unsupported(NO_COUNTERPART)
    return sketch.add_for_examples(name, x, **keras_settings(name, layer))
