"""Capsule networks. DL4J types capsules as a sequence: its features are the capsules, its steps their dimensions."""

import math
from typing import Any

from netconf.layers.base import ConvolutionMode
from netconf.layers.convolution import DILATION, KERNEL, PADDING, STRIDE
from netconf.layers.params import ParamSpec
from netconf.layers.samediff import SameDiffLayer
from netconf.layers.shape_errors import expect_kind, expect_size
from netconf.layers.window import Pair, Window
from netconf.schema import setting
from netconf.shapes import Convolutional, FeedForward, InputType, Length, Recurrent, product

_DIMENSIONS = "The dimensions of each capsule."


class PrimaryCapsules(SameDiffLayer, nicknames=("primary_capsules",)):
    """A convolution whose output is cut into capsules and squashed."""

    takes = Convolutional

    capsule_dimensions: int = setting(..., _DIMENSIONS)
    channels: int = setting(32, "The capsules at each position.")
    capsules: int = setting(0, "The capsules in all. The builder infers it.")
    input_channels: int = setting(0, "The channels of the input. The builder infers it.")
    kernel_size: Pair = setting((9, 9), KERNEL)
    stride: Pair = setting((2, 2), STRIDE)
    padding: Pair = setting((0, 0), PADDING)
    dilation: Pair = setting((1, 1), DILATION)
    convolution_mode: ConvolutionMode = setting("Truncate", "What happens at the edges.")
    has_bias: bool = setting(True, "Add a bias.")
    use_relu: bool = setting(False, "Apply a ReLU after the convolution.")
    leak: float = setting(0.0, "That ReLU's slope below zero.")

    @property
    def window(self) -> Window:
        return Window(self.kernel_size, self.stride, self.padding, self.dilation, self.convolution_mode)

    def _capsules(self, input: InputType) -> Length:
        return product([self.channels, *self.window.output(expect_kind(input, Convolutional).extent)])

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return Convolutional(channels=self.input_channels or None)

    def output_type(self, input: InputType) -> InputType:
        expect_size(self._capsules(input), self.capsules, "capsules", "capsules from its convolution")
        expect_size(input.features, self.input_channels, "inputChannels", "input channels")
        return Recurrent(size=self.capsules, length=self.capsule_dimensions)

    def inferred(self, input: InputType) -> dict[str, Any]:
        return {"input_channels": input.features, "capsules": self._capsules(input)}

    def params(self) -> tuple[ParamSpec, ...]:
        outputs, points = self.capsule_dimensions * self.channels, math.prod(self.kernel_size)
        fans = (self.input_channels * points, outputs * points / math.prod(self.stride))
        weights = self.weight("weight", (*self.kernel_size, self.input_channels, outputs), fans)
        return (weights, self.bias(outputs, name="bias")) if self.has_bias else (weights,)


class CapsuleLayer(SameDiffLayer, nicknames=("capsule",)):
    """Capsules that take their inputs by dynamic routing."""

    takes = Recurrent

    capsules: int = setting(..., "The number of capsules.")
    capsule_dimensions: int = setting(..., _DIMENSIONS)
    routings: int = setting(3, "The rounds of routing.")
    input_capsules: int = setting(0, "The capsules of the input. The builder infers it.")
    input_capsule_dimensions: int = setting(0, "Their dimensions. The builder infers it.")
    has_bias: bool = setting(False, "Add a bias.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return Recurrent(size=self.input_capsules or None, length=self.input_capsule_dimensions or None)

    def output_type(self, input: InputType) -> InputType:
        capsules = expect_kind(input, Recurrent)
        expect_size(capsules.size, self.input_capsules, "inputCapsules", "capsules")
        expect_size(capsules.length, self.input_capsule_dimensions, "inputCapsuleDimensions", "dimensions")
        return Recurrent(size=self.capsules, length=self.capsule_dimensions)

    def inferred(self, input: InputType) -> dict[str, Any]:
        return {"input_capsules": input.features, "input_capsule_dimensions": expect_kind(input, Recurrent).length}

    def params(self) -> tuple[ParamSpec, ...]:
        outputs = self.capsules * self.capsule_dimensions
        shape = (1, self.input_capsules, outputs, self.input_capsule_dimensions, 1)
        weights = self.weight("weight", shape, (self.input_capsules * self.input_capsule_dimensions, outputs))
        bias = self.bias(1, 1, self.capsules, self.capsule_dimensions, 1, name="bias")
        return (weights, bias) if self.has_bias else (weights,)


class CapsuleStrengthLayer(SameDiffLayer, nicknames=("capsule_strength",)):
    """The length of each capsule."""

    takes = Recurrent

    weight_init: None = setting(None, "Not used.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return Recurrent(size=wanted.features if wanted else None)

    def output_type(self, input: InputType) -> InputType:
        return FeedForward(size=expect_kind(input, Recurrent).size)
