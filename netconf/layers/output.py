"""Layers with a loss, which end a network."""

from typing import Any

from netconf.activations import Activation, Identity, Softmax
from netconf.layers.base import FeedForwardLayer, ShapeKeepingLayer, activation_setting
from netconf.losses import MCXENT, Loss
from netconf.misfit import expect_format, expect_kind, expect_size
from netconf.schema import Schema, setting
from netconf.shapes import FeedForward, InputType, Recurrent, RnnFormat


class Scored(Schema):
    loss: Loss = setting(MCXENT.model_construct(), "The loss that training lowers.", "lossFn")


class BaseOutputLayer(Scored, FeedForwardLayer, abstract=True):
    is_output = True

    activation: Activation = activation_setting(Softmax)
    has_bias: bool = setting(True, "Add a bias.")


class OutputLayer(BaseOutputLayer, nicknames=("output",)):
    """A dense layer with a loss."""


class RnnOutputLayer(BaseOutputLayer, nicknames=("rnn_output",)):
    """A dense layer with a loss, at every step of a sequence."""

    takes = Recurrent

    rnn_data_format: RnnFormat | None = setting(None, "The order of the axes. Null takes that of the layer before.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return Recurrent(size=self.n_in or None, format=self.rnn_data_format or "NCW")

    def output_type(self, input: InputType) -> InputType:
        expect_size(expect_kind(input, Recurrent).size, self.n_in)
        expect_format(input, self.rnn_data_format, "rnnDataFormat")
        return input.with_features(self.n_out)

    def inferred(self, input: InputType) -> dict[str, Any]:
        return {"n_in": input.features, "rnn_data_format": expect_kind(input, Recurrent).format}


class BaseLossLayer(Scored, ShapeKeepingLayer, abstract=True):
    is_output = True


class LossLayer(BaseLossLayer, nicknames=("loss",)):
    """An activation and a loss, with no weights."""

    takes = FeedForward

    activation: Activation = activation_setting(Identity)

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return FeedForward(size=self.n_in or None)

    def output_type(self, input: InputType) -> InputType:
        return expect_kind(input, FeedForward)

    def inferred(self, input: InputType) -> dict[str, Any]:
        return FeedForwardLayer.inferred(self, input)


class RnnLossLayer(BaseLossLayer, nicknames=("rnn_loss",)):
    """An activation and a loss at every step of a sequence, with no weights."""

    takes = Recurrent

    rnn_data_format: RnnFormat | None = setting("NCW", "The order of the axes.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return Recurrent(format=self.rnn_data_format or "NCW")

    def output_type(self, input: InputType) -> InputType:
        expect_format(expect_kind(input, Recurrent), self.rnn_data_format, "rnnDataFormat")
        return input

    def inferred(self, input: InputType) -> dict[str, Any]:
        return {"rnn_data_format": expect_kind(input, Recurrent).format}
