"""Fully connected layers, and those that act on each value alone."""

from netconf.activations import Activation, Sigmoid
from netconf.layers.base import FeedForwardLayer, NoParamLayer, ShapeKeepingLayer, activation_setting
from netconf.params import ParamSpec
from netconf.schema import setting


class DenseLayer(FeedForwardLayer, nicknames=("dense",)):
    """activation(x W + b)."""

    has_bias: bool = setting(True, "Add a bias.")
    has_layer_norm: bool = setting(False, "Standardize x W over its features and scale it by a gain.")

    def params(self) -> tuple[ParamSpec, ...]:
        return (*super().params(), self.gain(self.n_out)) if self.has_layer_norm else super().params()


class ActivationLayer(NoParamLayer, nicknames=("activation",)):
    """An activation function alone."""

    activation: Activation = activation_setting(Sigmoid)


class DropoutLayer(ShapeKeepingLayer, nicknames=("dropout",)):
    """Dropout alone. Its activation is not applied."""
