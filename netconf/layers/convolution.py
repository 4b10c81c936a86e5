"""Convolutions: plain, transposed, depthwise and separable. The bias comes before the weights."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from netconf.layers.base import ALL_NOISE, ConvolutionMode, FeedForwardLayer
from netconf.layers.params import ParamSpec
from netconf.layers.shape_errors import ShapeError, expect_size
from netconf.layers.window import Pair, Single, SpatialLayer, Triple, Window
from netconf.schema import setting
from netconf.shapes import (
    Cnn3DFormat,
    CnnFormat,
    Convolutional,
    Convolutional3D,
    InputType,
    Length,
    Recurrent,
    RnnFormat,
)

KERNEL = "The size of the window on each axis."
STRIDE = "The distance between windows."
PADDING = "The zeros added at both ends of each axis. The modes Same and Causal choose their own."
DILATION = "The distance between the window's points."
FORMAT = "The order of the axes."
_CUDNN = "A choice of cuDNN algorithm, for DL4J alone."


class SlidingLayer(SpatialLayer, abstract=True):
    kernel_size: Pair = setting((5, 5), KERNEL)
    stride: Pair = setting((1, 1), STRIDE)
    padding: Pair = setting((0, 0), PADDING)
    dilation: Pair = setting((1, 1), DILATION)
    convolution_mode: ConvolutionMode = setting("Truncate", "What happens at the edges.")
    cudnn_allow_fallback: bool = setting(True, "Let DL4J go on without cuDNN if that fails.")

    @property
    def window(self) -> Window:
        rank = self.rank
        return Window(
            self.kernel_size[:rank],
            self.stride[:rank],
            self.padding[:rank],
            self.dilation[:rank],
            self.convolution_mode,
        )

    def output_extent(self, extent: Sequence[Length]) -> Sequence[Length]:
        return self.window.output(extent)


class BaseConvolution(SlidingLayer, FeedForwardLayer, abstract=True):
    applied_noise: ClassVar[tuple[str, ...]] = ALL_NOISE
    takes: ClassVar[type[InputType]] = Convolutional
    # Whether W has the window's axes before those of the channels.
    stores_window_first: ClassVar[bool] = False

    has_bias: bool = setting(True, "Add a bias.")
    cudnn_algo_mode: Literal["NO_WORKSPACE", "PREFER_FASTEST", "USER_SPECIFIED"] | None = setting(
        "PREFER_FASTEST", _CUDNN
    )
    cudnn_fwd_algo: str | None = setting(None, _CUDNN)
    cudnn_bwd_filter_algo: str | None = setting(None, _CUDNN)
    cudnn_bwd_data_algo: str | None = setting(None, _CUDNN)

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return self.blank_input(self.n_in or None)

    def output_type(self, input: InputType) -> InputType:
        expect_size(self.accept(input).features, self.n_in, unit="input channels")
        return super().output_type(input).with_features(self.n_out)

    def inferred(self, input: InputType) -> dict[str, Any]:
        return super().inferred(input) | {"n_in": input.features}

    def params(self) -> tuple[ParamSpec, ...]:
        return (self.bias(self.n_out), *self.kernels()) if self.has_bias else self.kernels()

    def kernels(self) -> tuple[ParamSpec, ...]:
        return (self.kernel((self.n_out, self.n_in, *self.kernel_size), self.n_out),)

    @property
    def kernel_axes(self) -> tuple[int, ...]:
        """The transposition that gives W the window's axes, then the channels that it covers, then the others."""
        axes = range(self.rank + 2)
        return tuple(axes) if self.stores_window_first else (*axes[2:], 1, 0)

    def kernel(self, shape: tuple[int, ...], outputs: int) -> ParamSpec:
        points = math.prod(self.kernel_size)
        return self.weight("W", shape, (self.n_in * points, outputs * points / math.prod(self.stride)), "C")


class BaseConvolution2D(BaseConvolution, abstract=True):
    data_format: CnnFormat | None = setting("NCHW", FORMAT, "cnn2dDataFormat")


class ConvolutionLayer(BaseConvolution2D, nicknames=("conv2d", "convolution")):
    """A convolution over images. W is [n_out, n_in, rows, columns]."""


class Convolution2D(ConvolutionLayer):
    """Another name for ConvolutionLayer."""


class Deconvolution2D(BaseConvolution2D, nicknames=("deconv2d",)):
    """A transposed convolution over images. W is [n_in, n_out, rows, columns]."""

    def output_extent(self, extent: Sequence[Length]) -> Sequence[Length]:
        return self.window.transposed_output(extent)

    def kernels(self) -> tuple[ParamSpec, ...]:
        return (self.kernel((self.n_in, self.n_out, *self.kernel_size), self.n_out),)


class DepthwiseConvolution2D(BaseConvolution2D, nicknames=("depthwise_conv2d",)):
    """Convolves each channel alone. W is [rows, columns, n_in, depth_multiplier]."""

    stores_window_first = True

    depth_multiplier: int = setting(1, "The outputs for each input channel.")

    def output_type(self, input: InputType) -> InputType:
        output = super().output_type(input)
        if self.n_out != (channels := self.n_in * self.depth_multiplier):
            problem = f"states {self.n_out} outputs but makes {channels}, `depthMultiplier` for each input"
            raise ShapeError("N205", problem, f"set `nout` to {channels}", ("nout",))
        return output

    def inferred(self, input: InputType) -> dict[str, Any]:
        return super().inferred(input) | {"n_out": (input.features or self.n_in) * self.depth_multiplier}

    def kernels(self) -> tuple[ParamSpec, ...]:
        return (self.kernel((*self.kernel_size, self.n_in, self.depth_multiplier), self.depth_multiplier),)


class SeparableConvolution2D(BaseConvolution2D, nicknames=("separable_conv2d",)):
    """A depthwise convolution, W [depth_multiplier, n_in, rows, columns], then a pointwise one, pW."""

    depth_multiplier: int = setting(1, "The middle channels for each input channel.")

    def kernels(self) -> tuple[ParamSpec, ...]:
        middle = self.n_in * self.depth_multiplier
        return (
            self.kernel((self.depth_multiplier, self.n_in, *self.kernel_size), self.depth_multiplier),
            self.weight("pW", (self.n_out, middle, 1, 1), (middle, middle), "C"),
        )


class Convolution1DLayer(BaseConvolution, nicknames=("conv1d",)):
    """A convolution over sequences. W is [steps, n_in, n_out]."""

    stores_window_first = True
    applied_noise = ("dropout",)
    takes = Recurrent

    kernel_size: Single = setting((1, 1), KERNEL)
    stride: Single = setting((1, 1), STRIDE)
    padding: Single = setting((0, 0), PADDING)
    dilation: Single = setting((1, 1), DILATION)
    data_format: RnnFormat | None = setting("NCW", FORMAT, "rnnDataFormat")
    cnn2d_data_format: CnnFormat | None = setting(
        "NCHW", "The same order, as DL4J names it for images.", "cnn2dDataFormat"
    )

    def inferred(self, input: InputType) -> dict[str, Any]:
        return super().inferred(input) | {"cnn2d_data_format": "NHWC" if input.channels_last else "NCHW"}

    def kernels(self) -> tuple[ParamSpec, ...]:
        return (self.kernel((self.kernel_size[0], self.n_in, self.n_out), self.n_out),)


class Convolution1D(Convolution1DLayer):
    """Another name for Convolution1DLayer."""


class BaseConvolution3D(BaseConvolution, abstract=True):
    takes = Convolutional3D

    kernel_size: Triple = setting((2, 2, 2), KERNEL)
    stride: Triple = setting((1, 1, 1), STRIDE)
    padding: Triple = setting((0, 0, 0), PADDING)
    dilation: Triple = setting((1, 1, 1), DILATION)
    data_format: Cnn3DFormat | None = setting("NCDHW", FORMAT)
    cnn2d_data_format: CnnFormat | None = setting("NCHW", "Not used.", "cnn2dDataFormat")


class Convolution3D(BaseConvolution3D, nicknames=("conv3d",)):
    """A convolution over volumes. W is [n_out, n_in, slices, rows, columns]."""

    mode: ConvolutionMode | None = setting("Same", "Not used: `convolutionMode` decides.")


class Deconvolution3D(BaseConvolution3D, nicknames=("deconv3d",)):
    """A transposed convolution over volumes. W is [slices, rows, columns, n_out, n_in]."""

    stores_window_first = True

    def output_extent(self, extent: Sequence[Length]) -> Sequence[Length]:
        return self.window.transposed_output(extent)

    def kernels(self) -> tuple[ParamSpec, ...]:
        return (self.kernel((*self.kernel_size, self.n_out, self.n_in), self.n_out),)
