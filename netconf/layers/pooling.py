"""Pooling over windows, or over all of time or space."""

from typing import Any, ClassVar, Literal

from netconf.layers.base import ConvolutionMode, NoParamLayer
from netconf.layers.convolution import DILATION, FORMAT, KERNEL, PADDING, STRIDE, SlidingLayer
from netconf.layers.shape_errors import ShapeError
from netconf.layers.window import Pair, Single, SingleKernel, Triple
from netconf.schema import setting
from netconf.shapes import Cnn3DFormat, CnnFormat, Convolutional, Convolutional3D, FeedForward, InputType, Recurrent

PoolingType = Literal["MAX", "AVG", "SUM", "PNORM"]
_POOLING = "How the values of a window are combined."
_PNORM = "The power of PNORM pooling."


class BaseSubsampling(SlidingLayer, NoParamLayer, abstract=True):
    main_field = "kernel_size"
    takes: ClassVar[type[InputType]] = Convolutional

    pooling_type: PoolingType = setting("MAX", _POOLING)

    @property
    def reduction(self) -> PoolingType:
        """The pooling that is done. DL4J averages a volume for every type but MAX."""
        return "AVG" if self.rank == 3 and self.pooling_type != "MAX" else self.pooling_type

    @property
    def counts_padding(self) -> bool:
        """Whether it takes an average in which padding counts as zeros."""
        return self.reduction == "AVG" and getattr(self, "avg_pool_include_pad_in_divisor", False)


class PlanarSubsampling(BaseSubsampling, abstract=True):
    pnorm: int = setting(0, _PNORM)
    eps: float = setting(1e-8, "Keeps the gradient of PNORM pooling finite.")
    avg_pool_include_pad_in_divisor: bool = setting(False, "Count padding in an average.")


class SubsamplingLayer(PlanarSubsampling, nicknames=("pool2d", "subsampling")):
    """Pooling over windows of an image."""

    kernel_size: Pair = setting((1, 1), KERNEL)
    stride: Pair = setting((2, 2), STRIDE)
    data_format: CnnFormat | None = setting("NCHW", FORMAT, "cnn2dDataFormat")


class Pooling2D(SubsamplingLayer):
    """Another name for SubsamplingLayer."""


class Subsampling1DLayer(PlanarSubsampling, nicknames=("pool1d",)):
    """Pooling over windows of a sequence."""

    takes = Recurrent

    kernel_size: SingleKernel = setting((2, 1), KERNEL)
    stride: Single = setting((1, 1), STRIDE)
    padding: Single = setting((0, 0), PADDING)
    dilation: Single = setting((1, 1), DILATION)
    cnn2d_data_format: CnnFormat | None = setting("NCHW", "NCHW for sequences in NCW, NHWC for NWC.", "cnn2dDataFormat")

    @property
    def layout(self) -> str:
        return "NWC" if self.cnn2d_data_format == "NHWC" else "NCW"

    def inferred(self, input: InputType) -> dict[str, Any]:
        return {"cnn2d_data_format": "NHWC" if input.channels_last else "NCHW"}


class Pooling1D(Subsampling1DLayer):
    """Another name for Subsampling1DLayer."""


class Subsampling3DLayer(BaseSubsampling, nicknames=("pool3d",)):
    """Pooling over windows of a volume."""

    applied_noise = ("dropout",)
    keeps_own = ("convolution_mode",)
    takes = Convolutional3D

    kernel_size: Triple = setting((1, 1, 1), KERNEL)
    stride: Triple = setting((2, 2, 2), STRIDE)
    padding: Triple = setting((0, 0, 0), PADDING)
    dilation: Triple = setting((1, 1, 1), DILATION)
    convolution_mode: ConvolutionMode = setting("Same", "What happens at the edges.")
    data_format: Cnn3DFormat | None = setting("NCDHW", FORMAT)


class GlobalPoolingLayer(NoParamLayer, nicknames=("global_pooling",)):
    """Pooling over all the unmasked steps of a sequence, or all of an image or a volume."""

    main_field = "pooling_type"
    needs_whole_sequence = True

    pooling_type: PoolingType = setting("MAX", _POOLING)
    pooling_dimensions: tuple[int, ...] | None = setting(None, "The axes to pool, if not all of time or space.")
    pnorm: int = setting(2, _PNORM)
    collapse_dimensions: bool = setting(True, "Drop the pooled axes; otherwise keep them, with length 1.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        features = wanted.features if wanted else None
        axes = self.pooling_dimensions or (2,)
        if len(axes) == 1:
            return Recurrent(size=features, format="NWC" if axes == (1,) else "NCW")
        if len(axes) == 2:
            return Convolutional(channels=features, format="NHWC" if 1 in axes else "NCHW")
        return Convolutional3D(channels=features, format="NDHWC" if 1 in axes else "NCDHW")

    def output_type(self, input: InputType) -> InputType:
        if not input.extent:
            raise ShapeError("N202", "receives vectors, which have no time or space to pool", "remove the layer")
        if self.collapse_dimensions:
            return FeedForward(size=input.features)
        return input.with_extent([1] * len(input.extent))

    def inferred(self, input: InputType) -> dict[str, Any]:
        if not isinstance(input, Convolutional):
            return {}
        return {"pooling_dimensions": (1, 2) if input.channels_last else (2, 3)}
