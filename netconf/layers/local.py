"""Locally connected layers: convolutions with separate weights at each position."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from netconf.activations import TanH
from netconf.layers.base import ConvolutionMode, n_in_setting, n_out_setting
from netconf.layers.convolution import DILATION, FORMAT, KERNEL, PADDING, STRIDE
from netconf.layers.params import ParamSpec
from netconf.layers.samediff import NamedActivation, SameDiffLayer
from netconf.layers.shape_errors import ShapeError, expect_size
from netconf.layers.window import Pair, SpatialLayer, Window
from netconf.schema import setting
from netconf.shapes import CnnFormat, Convolutional, InputType, Length, Recurrent, show

_INPUT = "The lengths of the input. The builder infers them."
_OUTPUT = "The lengths of the output. The builder infers them."
_AFTER = "The zeros after each axis in the mode Same. The builder infers them."


def _axes(value: int | tuple[int, ...] | None) -> tuple[int, ...]:
    return (value,) if isinstance(value, int) else value or ()


class LocallyConnected(SameDiffLayer, SpatialLayer, abstract=True):
    """W is [positions, feature_dim, n_out]."""

    main_field = "n_out"
    takes: ClassVar[type[InputType]] = Convolutional

    n_in: int = n_in_setting()
    n_out: int = n_out_setting()
    activation: NamedActivation = setting(TanH.model_construct(), "The function applied to the layer's output.")
    convolution_mode: ConvolutionMode = setting("Same", "What happens at the edges.", "cm")
    has_bias: bool = setting(True, "Add a bias.")
    feature_dim: int = setting(0, "The values in one window. The builder infers it.")
    kernel_size: Any
    stride: Any
    padding: Any
    dilation: Any
    input_size: Any
    output_size: Any

    @property
    def window(self) -> Window:
        kernel, stride, padding, dilation = map(_axes, (self.kernel_size, self.stride, self.padding, self.dilation))
        return Window(kernel, stride, padding, dilation, self.convolution_mode)

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return self.blank_input(self.n_in or None).with_extent(length or None for length in _axes(self.input_size))

    def output_type(self, input: InputType) -> InputType:
        expect_size(self.accept(input).features, self.n_in, unit="input channels")
        output = super().output_type(input).with_features(self.n_out)
        stated = _axes(self.output_size)
        if any(length not in (None, expected) for length, expected in zip(output.extent, stated, strict=True)):
            problem = f"has weights for an output of {show(stated)} but gives {show(output.extent)}"
            raise ShapeError("N201", problem, "correct `inputSize` and `outputSize`", ("outputSize",))
        if self.feature_dim != (values := self.n_in * math.prod(self.window.kernel)):
            problem = f"states {self.feature_dim} values in a window but has {values}"
            raise ShapeError("N205", problem, f"set `featureDim` to {values}", ("featureDim",))
        return output.with_extent(stated)

    def output_extent(self, extent: Sequence[Length]) -> Sequence[Length]:
        return self.window.output(extent)

    def inferred(self, input: InputType) -> dict[str, Any]:
        fields = SpatialLayer.inferred(self, input)
        extent = [known or stated for known, stated in zip(input.extent, _axes(self.input_size), strict=True)]
        if not all(extent):
            raise ShapeError("N204", "needs to know the lengths of its input", "give them in the input type")
        lengths: dict[str, Sequence[Length]] = {"input_size": extent, "output_size": self.window.output(extent)}
        if self.convolution_mode == "Same":
            lengths["padding"], lengths["padding_after"] = zip(*self.window.pads(extent), strict=True)
        n_in = input.features or self.n_in
        fields |= {"n_in": n_in, "feature_dim": n_in * math.prod(self.window.kernel)}
        return fields | {name: value[0] if self.rank == 1 else value for name, value in lengths.items()}

    def params(self) -> tuple[ParamSpec, ...]:
        points = math.prod(self.window.kernel)
        fans = (self.n_in * points, self.n_out * points / math.prod(self.window.stride))
        weights = self.weight("W", (math.prod(_axes(self.output_size)), self.feature_dim, self.n_out), fans)
        return (weights, self.bias(self.n_out)) if self.has_bias else (weights,)


class LocallyConnected1D(LocallyConnected, nicknames=("locally_connected1d",)):
    """A locally connected layer over sequences of a fixed length."""

    takes = Recurrent

    kernel_size: int = setting(2, KERNEL, "kernel")
    stride: int = setting(1, STRIDE)
    padding: int = setting(0, PADDING)
    padding_after: int = setting(0, _AFTER, "paddingR")
    dilation: int = setting(1, DILATION)
    input_size: int = setting(0, _INPUT)
    output_size: int = setting(0, _OUTPUT)


class LocallyConnected2D(LocallyConnected, nicknames=("locally_connected2d",)):
    """A locally connected layer over images of a fixed size."""

    kernel_size: Pair = setting((2, 2), KERNEL, "kernel")
    stride: Pair = setting((1, 1), STRIDE)
    padding: Pair = setting((0, 0), PADDING)
    padding_after: Pair | None = setting(None, _AFTER, "paddingBr")
    dilation: Pair = setting((1, 1), DILATION)
    input_size: Pair = setting((0, 0), _INPUT)
    output_size: Pair = setting((0, 0), _OUTPUT)
    data_format: CnnFormat | None = setting("NCHW", FORMAT, "format")
