"""Layers with a loss, which end a network."""

from dataclasses import replace
from typing import Any

from netconf.activations import Activation, Identity, Softmax
from netconf.layers.base import (
    ALL_NOISE,
    FeedForwardLayer,
    ShapeKeepingLayer,
    activation_setting,
)
from netconf.layers.params import ParamSpec
from netconf.layers.recurrent import StepwiseLayer
from netconf.layers.shape_errors import expect_format, expect_kind
from netconf.losses import MCXENT, Loss
from netconf.schema import Schema, setting
from netconf.shapes import (
    FeedForward,
    InputType,
    Recurrent,
    RnnFormat,
)


class Scored(Schema):
    loss: Loss = setting(MCXENT.model_construct(), "The loss that training lowers.", "lossFn")


class BaseOutputLayer(Scored, FeedForwardLayer, abstract=True):
    applied_noise = ALL_NOISE
    keeps_own = ("activation",)
    is_output = True

    activation: Activation = activation_setting(Softmax)
    has_bias: bool = setting(True, "Add a bias.")


class OutputLayer(BaseOutputLayer, nicknames=("output",)):
    """A dense layer with a loss."""


class RnnOutputLayer(BaseOutputLayer, StepwiseLayer, nicknames=("rnn_output",)):
    """A dense layer with a loss, at every step of a sequence."""


class BaseLossLayer(Scored, ShapeKeepingLayer, abstract=True):
    main_field = "loss"
    is_output = True


class LossLayer(BaseLossLayer, nicknames=("loss",)):
    """An activation and a loss, with no weights."""

    keeps_own = ("activation",)
    takes = FeedForward

    activation: Activation = activation_setting(Identity)

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return FeedForward(size=self.n_in or None)

    def output_type(self, input: InputType) -> InputType:
        return expect_kind(input, FeedForward)

    def inferred(self, input: InputType) -> dict[str, Any]:
        return self.vector_settings(input)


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


class CenterLossOutputLayer(BaseOutputLayer, nicknames=("center_loss_output",)):
    """An output layer that also draws its inputs towards a running center for each class, cL."""

    alpha: float = setting(0.05, "How fast the centers move.")
    lambda_: float = setting(2e-4, "The weight of the squared distance from the center.", "lambda")
    gradient_check: bool = setting(False, "Give the centers their true gradient, as DL4J's own tests need.")

    def params(self) -> tuple[ParamSpec, ...]:
        weights = self.weight("W", (self.n_in, self.n_out))
        centers = ParamSpec(name="cL", shape=(self.n_out, self.n_in), role="center", order="C")
        # DL4J gives this layer a bias whatever `hasBias` says, and never the bias updater.
        return weights, replace(self.bias(self.n_out), updater=weights.updater), centers


class OCNNOutputLayer(
    FeedForwardLayer, java_class="org.deeplearning4j.nn.conf.ocnn.OCNNOutputLayer", nicknames=("ocnn_output",)
):
    """A one-class network, which scores how usual an example is: activation(x v) w, against a threshold r."""

    applied_noise = ALL_NOISE
    keeps_own = ("activation",)
    main_field = "hidden_size"
    is_output = True
    leading_keys = ("configureR", "hiddenSize", "initialRValue", "nu", "windowSize")
    derived_keys = ("lossFn",)

    n_out: int = setting(1, "Always 1.", "nout", also=("nOut",))
    activation: Activation = activation_setting(Identity)
    has_bias: bool = setting(True, "Not used.")
    hidden_size: int = setting(..., "The number of hidden units.")
    nu: float = setting(0.04, "The share of the examples that are expected to be outliers.")
    window_size: int = setting(10000, "The number of scores from which the threshold is taken.")
    initial_r_value: float = setting(0.1, "The threshold at the start.")
    configure_r: bool = setting(True, "Start the threshold at `initial_r_value`, and not at random.")
    last_epoch_since_r_updated: int = setting(0, "The epoch in which the threshold was last set.")

    def output_type(self, input: InputType) -> InputType:
        return super().output_type(input).with_features(1)

    def params(self) -> tuple[ParamSpec, ...]:
        shapes = {"w": (1, self.hidden_size), "v": (self.n_in, self.hidden_size), "r": (1, 1)}
        w, v, r = (replace(self.weight(name, shape), regularization=()) for name, shape in shapes.items())
        return w, v, replace(r, initial=(self.initial_r_value,)) if self.configure_r else r
