"""Turns each step of a plan into standard Keras layers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from netconf import layers
from netconf.layers.base import NamedLayer
from netconf.layers.convolution import BaseConvolution
from netconf.layers.embedding import BaseEmbedding
from netconf.layers.output import BaseLossLayer, BaseOutputLayer
from netconf.layers.pooling import BaseSubsampling
from netconf.layers.recurrent import BaseRecurrentLayer
from netconf.layers.resizing import ResizingLayer
from netconf.layers.wrappers import innermost
from netconf.plan import Step
from netconf.preprocessors import Flattening, Preprocessor
from netconf.shapes import FeedForward, InputType, Recurrent
from netconf.vertices.base import Vertex
from netconf_runtime.draft.graph import Params
from netconf_runtime.keras.correspondence.weights import flatten_order
from netconf_runtime.keras.exporting import dense, spatial
from netconf_runtime.keras.exporting.elementwise import activate, add_noise
from netconf_runtime.keras.exporting.recurrent import identity_rnn, recurrent
from netconf_runtime.keras.exporting.reshaping import preprocess, reshape, vertex
from netconf_runtime.keras.exporting.sketch import NO_COUNTERPART, KerasLayer, Sketch
from netconf_runtime.unsupported import Unsupported

Converter = Callable[[Sketch, Any, Params, KerasLayer, InputType], KerasLayer]


def convert(sketch: Sketch, step: Step, params: Params, inputs: list[KerasLayer]) -> KerasLayer:
    node, kind = step.node, step.input_types[0]
    if isinstance(node, Vertex):
        return vertex(sketch, node, inputs, step.input_types)
    if isinstance(node, Preprocessor):
        if image := _reordered_image(sketch, step):
            last = image.model_copy(update={"format": "NHWC" if len(image.extent) == 2 else "NDHWC"})
            known = last.with_extent(kind.extent)
            return reshape(sketch, inputs[0], known, step.output_type)
        return preprocess(sketch, node, inputs[0], kind)
    before = next((each for each in sketch.plan.steps if each.name == step.inputs[0]), None)
    if before and (image := _reordered_image(sketch, before)):
        params = {**params, "W": params["W"][flatten_order(image).argsort()]}
    return _layer(sketch, node, params, inputs[0], kind)


def _reordered_image(sketch: Sketch, step: Step) -> InputType | None:
    """The image that the step flattens, if dense layers alone read it. Those take it in Keras's order as well."""
    plan = sketch.plan
    if not isinstance(step.node, Flattening) or step.node.image.channels_last or step.name in plan.outputs:
        return None
    readers = [each.node for each in plan.steps if step.name in each.inputs]
    are_dense = all(isinstance(node, layers.DenseLayer | layers.OutputLayer) for node in readers)
    return step.node.image if are_dense else None


def _layer(sketch: Sketch, layer: layers.Layer, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    if isinstance(kind, Recurrent) and isinstance(innermost(layer), BaseRecurrentLayer):
        return recurrent(sketch, layer, params, x, kind)
    converter = next((converter for base, converter in _CONVERTERS.items() if isinstance(layer, base)), None)
    if converter is None:
        raise Unsupported(NO_COUNTERPART)
    if isinstance(layer, NamedLayer) and "dropout" in layer.applied_noise:
        x = add_noise(sketch, layer.dropout, x, len(kind.extent))
    return converter(sketch, layer, params, x, kind)


def _activation(sketch: Sketch, layer: Any, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    return activate(sketch, layer.activation, x)


def _nothing(sketch: Sketch, layer: Any, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    return x


def _inner(sketch: Sketch, layer: Any, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    return _layer(sketch, layer.inner, params, x, kind)


def _each_step(sketch: Sketch, layer: Any, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    y = _layer(sketch, layer.inner, params, replace(x, in_steps=True), FeedForward(size=kind.features))
    return replace(y, in_steps=False)


def _last_step(sketch: Sketch, layer: Any, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    return identity_rnn(sketch, _inner(sketch, layer, params, x, kind), layer.output_type(kind).features)


def _masked(sketch: Sketch, layer: Any, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    if not isinstance(layer.inner, layers.GlobalPoolingLayer) or layer.inner.pooling_type != "AVG":
        raise Unsupported("masks a layer that in Keras takes no mask")
    return _inner(sketch, layer, params, sketch.add("Masking", x, mask_value=layer.masking_value), kind)


_CONVERTERS: dict[type[layers.Layer], Converter] = {
    **dict.fromkeys((layers.DenseLayer, BaseOutputLayer, layers.AutoEncoder), dense.dense),
    layers.VariationalAutoencoder: dense.encoder,
    layers.ElementWiseMultiplicationLayer: dense.multiplication,
    layers.PReLULayer: dense.prelu,
    layers.BatchNormalization: dense.batch_normalization,
    BaseEmbedding: dense.embedding,
    BaseConvolution: spatial.convolution,
    BaseSubsampling: spatial.pooling,
    layers.GlobalPoolingLayer: spatial.global_pooling,
    **dict.fromkeys((ResizingLayer, layers.RepeatVector), spatial.resizing),
    **dict.fromkeys((layers.ActivationLayer, BaseLossLayer), _activation),
    **dict.fromkeys((layers.DropoutLayer, layers.MaskLayer), _nothing),
    **dict.fromkeys((layers.FrozenLayer, layers.FrozenLayerWithBackprop), _inner),
    layers.TimeDistributed: _each_step,
    layers.LastTimeStep: _last_step,
    layers.MaskZeroLayer: _masked,
}
