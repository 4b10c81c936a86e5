"""Layers that work on the features of each position by itself."""

from collections.abc import Mapping
from typing import Any

from netconf import activations, layers
from netconf.activations import Activation
from netconf.layers.base import FeedForwardLayer
from netconf.layers.embedding import BaseEmbedding
from netconf.shapes import FeedForward, InputType, Recurrent
from netconf_runtime.backend import Array
from netconf_runtime.draft.graph import Params
from netconf_runtime.keras.correspondence.layers import keras_settings
from netconf_runtime.keras.exporting.elementwise import activate, further_activation, own_activation, rescale
from netconf_runtime.keras.exporting.sketch import KerasLayer, Sketch
from netconf_runtime.keras.exporting.trained import arrays_of, training_settings
from netconf_runtime.unsupported import Unsupported, state_shape

_NO_EPSILON = 1e-30  # DL4J's layer normalization has none, and Keras's would divide a constant row by zero


def dense(sketch: Sketch, layer: FeedForwardLayer, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    if "g" not in params:
        return _affine(sketch, layer, arrays_of(layer, params), layer.activation, x)
    y = _affine(sketch, layer, {"kernel": params["W"]}, activations.Identity(), x)
    weights = {"gamma": params["g"]} | ({"beta": params["b"]} if "b" in params else {})
    trainable = y.config.get("trainable", True)
    y = sketch.add("LayerNormalization", y, weights, epsilon=_NO_EPSILON, center="b" in params, trainable=trainable)
    return activate(sketch, layer.activation, y)


def _affine(
    sketch: Sketch, layer: layers.Layer, weights: Mapping[str, Array], function: Activation, x: KerasLayer
) -> KerasLayer:
    settings = {"units": weights["kernel"].shape[1], "use_bias": "bias" in weights}
    settings |= training_settings(sketch, "Dense", layer)
    y = sketch.add("Dense", x, weights, activation=own_activation(function), **settings)
    return further_activation(sketch, function, y)


def encoder(
    sketch: Sketch, layer: layers.VariationalAutoencoder, params: Params, x: KerasLayer, kind: InputType
) -> KerasLayer:
    """A variational autoencoder predicts the mean of its code."""
    for name, function in layer.encoder.items():
        x = _affine(sketch, layer, {"kernel": params[name + "W"], "bias": params[name + "b"]}, function, x)
    return x


def multiplication(
    sketch: Sketch, layer: FeedForwardLayer, params: Params, x: KerasLayer, kind: InputType
) -> KerasLayer:
    settings: dict[str, Any] = {"equation": "...a,a->...a", "output_shape": [layer.n_out], "bias_axes": "a"}
    settings |= training_settings(sketch, "EinsumDense", layer)
    return activate(sketch, layer.activation, sketch.add("EinsumDense", x, arrays_of(layer, params), **settings))


def embedding(sketch: Sketch, layer: BaseEmbedding, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    takes_rows = isinstance(layer, layers.EmbeddingSequenceLayer) and isinstance(kind, FeedForward)
    if not takes_rows and (kind.features or 1) > 1:  # one-hot
        return _affine(sketch, layer, arrays_of(layers.DenseLayer(), params), layer.activation, x)
    settings = {"input_dim": layer.n_in, "output_dim": layer.n_out, **training_settings(sketch, "Embedding", layer)}
    if "b" in params:
        sketch.trains_differently(f"the bias of `{sketch.owner}` is added into its vectors")
    y = sketch.add("Embedding", x, {"embeddings": params["W"] + params.get("b", 0)}, **settings)
    if not takes_rows:
        steps = [-1] if x.in_steps or isinstance(kind, Recurrent) else []
        y = sketch.add("Reshape", y, target_shape=[*steps, layer.n_out])
    return activate(sketch, layer.activation, y)


def prelu(sketch: Sketch, layer: layers.PReLULayer, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    slopes = params["W"] if kind.channels_last else arrays_of(layer, params)["alpha"]
    shared = [axis for axis, length in enumerate(slopes.shape, 1) if length == 1]
    if any(length is None and axis not in shared for axis, length in enumerate(kind.extent, 1)):
        raise Unsupported("has a slope for each place of an input whose size is open", state_shape())
    settings = training_settings(sketch, "PReLU", layer)
    return sketch.add_for_examples("PReLU", x, {"alpha": slopes}, shared_axes=shared or None, **settings)


def batch_normalization(
    sketch: Sketch, layer: layers.BatchNormalization, params: Params, x: KerasLayer, kind: InputType
) -> KerasLayer:
    variance = layer.variance(params)
    settings = keras_settings("BatchNormalization", layer) | training_settings(sketch, "BatchNormalization", layer)
    if (locked := layer.locked_gamma_beta) is None:
        return sketch.add("BatchNormalization", x, arrays_of(layer, {**params, "var": variance}), **settings)
    statistics = {"mean": params["mean"], "var": variance}
    y = sketch.add("BatchNormalization", x, statistics, scale=False, center=False, **settings)
    return y if locked == (1, 0) else rescale(sketch, y, *locked)
