"""Fitting a layer to its input: the preprocessor that it needs, and the sizes that follow."""

from typing import TypeVar, cast

from netconf import layers
from netconf.layers.base import Layer
from netconf.layers.shape_errors import ShapeError
from netconf.layers.wrappers import TimeDistributed, Wrapper
from netconf.network import Node
from netconf.preprocessors import (
    Cnn3DToFeedForwardPreProcessor,
    CnnToFeedForwardPreProcessor,
    CnnToRnnPreProcessor,
    FeedForwardToCnnPreProcessor,
    FeedForwardToRnnPreProcessor,
    Preprocessor,
    RnnToFeedForwardPreProcessor,
)
from netconf.shapes import Convolutional, Convolutional3D, ConvolutionalFlat, FeedForward, InputType, Recurrent

Fitted = TypeVar("Fitted", bound=Node)


def preprocessor_for(layer: Layer, input: InputType) -> Preprocessor | None:
    """The preprocessor that DL4J's builder puts before the layer, if any."""
    if isinstance(layer, Wrapper):
        return None if isinstance(layer, TimeDistributed) else preprocessor_for(layer.inner, input)
    if isinstance(input, ConvolutionalFlat):
        if layer.takes is Convolutional or isinstance(layer, layers.BatchNormalization | layers.GlobalPoolingLayer):
            return FeedForwardToCnnPreProcessor(
                input_height=input.height, input_width=input.width, num_channels=input.channels
            )
        input = FeedForward()
    if isinstance(input, FeedForward):
        if layer.takes is Recurrent or (input.time_distributed_format and is_global_pooling(layer)):
            return FeedForwardToRnnPreProcessor.model_validate(
                {"rnn_data_format": input.time_distributed_format or _layout(layer)}
            )
    elif layer.takes is FeedForward:
        return _flattening(input)
    elif layer.takes is Recurrent and isinstance(input, Convolutional) and None not in input.shape:
        return CnnToRnnPreProcessor.model_validate(
            CnnToRnnPreProcessor.lengths_of(input) | {"rnn_data_format": _layout(layer)}
        )
    return None


def is_global_pooling(layer: Layer) -> bool:
    # The first test spares most networks the import of the pooling layers.
    return layer.needs_whole_sequence and isinstance(layer, layers.GlobalPoolingLayer)


def _layout(layer: Layer) -> str:
    wanted = layer.required_input(None)
    return wanted.format if isinstance(wanted, Recurrent) else "NCW"


def _flattening(input: InputType) -> Preprocessor | None:
    if isinstance(input, Recurrent):
        return RnnToFeedForwardPreProcessor(rnn_data_format=input.format)
    if None in input.shape:
        return None
    lengths = CnnToFeedForwardPreProcessor.lengths_of(input)
    if isinstance(input, Convolutional3D):
        return Cnn3DToFeedForwardPreProcessor.model_validate(lengths | {"channels_first": not input.channels_last})
    return CnnToFeedForwardPreProcessor.model_validate(lengths | {"format": vars(input)["format"]})


def fitted(node: Fitted, *inputs: InputType, overrule: bool = False) -> Fitted:
    """The node with the fields that follow from its inputs. Those that were set are kept, unless `overrule`."""
    try:
        fields = node.inferred(*inputs)
        if isinstance(node, Wrapper):
            inner_input = node.inner_input(inputs[0])
            inner = {
                field: fitted(layer, inner_input, overrule=overrule) for field, layer in node.inner_layers().items()
            }
        else:
            inner = {}
    except ShapeError:
        return node  # validation reports it, with its place
    kept = () if overrule else node.model_fields_set
    known = {name: value for name, value in fields.items() if value is not None and name not in kept}
    return cast(Fitted, node.replace(**known, **inner))
