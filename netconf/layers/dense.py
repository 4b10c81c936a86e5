"""Fully connected layers, and those that act on each value alone."""

from typing import Any

from netconf.activations import Activation, Sigmoid
from netconf.initializers import Constant, Initializer
from netconf.layers.base import (
    ALL_NOISE,
    LAYERS,
    BaseLayer,
    FeedForwardLayer,
    NoParamLayer,
    ShapeKeepingLayer,
    activation_setting,
    n_in_setting,
    n_out_setting,
)
from netconf.layers.params import ParamSpec
from netconf.layers.shape_errors import ShapeError
from netconf.schema import setting
from netconf.shapes import KINDS, InputType, show


class DenseLayer(FeedForwardLayer, nicknames=("dense",)):
    """activation(x W + b)."""

    applied_noise = ALL_NOISE

    has_bias: bool = setting(True, "Add a bias.")
    has_layer_norm: bool = setting(False, "Standardize x W over its features and scale it by a gain.")

    def params(self) -> tuple[ParamSpec, ...]:
        return (*super().params(), self.gain(self.n_out)) if self.has_layer_norm else super().params()


class ActivationLayer(NoParamLayer, nicknames=("activation",)):
    """An activation function alone."""

    main_field = "activation"

    activation: Activation = activation_setting(Sigmoid)


class DropoutLayer(ShapeKeepingLayer, nicknames=("dropout",)):
    """Dropout alone. Its activation is not applied."""

    applied_noise = ("dropout",)
    main_field = "dropout"


class MaskLayer(NoParamLayer, java_class=LAYERS + "util.MaskLayer", nicknames=("mask",)):
    """Sets masked values to zero."""


class ElementWiseMultiplicationLayer(
    FeedForwardLayer,
    java_class=LAYERS + "misc.ElementWiseMultiplicationLayer",
    nicknames=("element_wise_multiplication",),
):
    """activation(x * W + b), with one weight for each input."""

    applied_noise = ("dropout",)

    def output_type(self, input: InputType) -> InputType:
        output = super().output_type(input)
        if self.n_out != self.n_in:
            problem = f"has {self.n_in} inputs but {self.n_out} outputs"
            raise ShapeError("N205", problem, f"set `nout` to {self.n_in}", ("nout",))
        return output

    def inferred(self, input: InputType) -> dict[str, Any]:
        return super().inferred(input) | {"n_out": input.features}

    def params(self) -> tuple[ParamSpec, ...]:
        return self.weight("W", (self.n_in,), fans=(self.n_in, self.n_out)), self.bias(self.n_out)


class PReLULayer(BaseLayer, nicknames=("prelu",)):
    """A leaky ReLU whose slopes are trained."""

    applied_noise = ("dropout",)
    keeps_own = ("weight_init",)

    n_in: int = n_in_setting("Sets only the scale of random initial slopes.")
    n_out: int = n_out_setting("Sets only the scale of random initial slopes.")
    weight_init: Initializer | None = setting(Constant.model_construct(), "How the slopes start.", "weightInitFn")
    input_shape: tuple[int, ...] = setting((), "The shape of one example. The builder infers it.")
    shared_axes: tuple[int, ...] | None = setting(None, "The axes along which one slope is shared, the batch being 0.")

    @property
    def slope_shape(self) -> tuple[int, ...]:
        shared = self.shared_axes or ()
        return tuple(1 if axis in shared else length for axis, length in enumerate(self.input_shape, 1))

    def required_input(self, wanted: InputType | None) -> InputType | None:
        if (kind := KINDS.get(len(self.input_shape))) is None:
            return wanted
        blank = wanted if isinstance(wanted, kind) else kind()
        lengths = zip(self.slope_shape, blank.shape, strict=True)
        return blank.with_shape([asked if stated == 1 else stated for stated, asked in lengths])

    def output_type(self, input: InputType) -> InputType:
        lengths = zip(self.slope_shape, input.shape, strict=False)
        if len(self.input_shape) != len(input.shape) or any(got and stated not in (1, got) for stated, got in lengths):
            problem = f"expects examples of {show(self.input_shape) or 'no shape'} but receives {show(input.shape)}"
            raise ShapeError("N201", problem, "set `inputShape` to the shape that it receives", ("inputShape",))
        return input

    def inferred(self, input: InputType) -> dict[str, Any]:
        return {"input_shape": tuple(length or 1 for length in input.shape)}

    def params(self) -> tuple[ParamSpec, ...]:
        return (self.weight("W", self.slope_shape, fans=(self.n_in or 1, self.n_out or 1)),)
