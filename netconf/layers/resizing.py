"""Layers that only move values about: padding, cropping, upsampling, repeating and folding space."""

from collections.abc import Sequence
from typing import ClassVar

from netconf.layers.base import LAYERS, NoParamLayer, ShapeKeepingLayer
from netconf.layers.convolution import FORMAT
from netconf.layers.shape_errors import ShapeError, expect_kind
from netconf.layers.window import Four, Pair, Single, Six, SpatialLayer, Triple
from netconf.schema import setting
from netconf.shapes import (
    Cnn3DFormat,
    CnnFormat,
    Convolutional,
    Convolutional3D,
    FeedForward,
    InputType,
    Length,
    Recurrent,
    RnnFormat,
)

_ZEROS = "The zeros before and after each axis in turn."
_CUT = "The positions cut before and after each axis in turn."
_REPEATS = "How many times each value is repeated along each axis."


class ResizingLayer(SpatialLayer, NoParamLayer, abstract=True):
    takes: ClassVar[type[InputType]] = Convolutional

    def output_extent(self, extent: Sequence[Length]) -> Sequence[Length]:
        return [None if length is None else self.resized(length, axis) for axis, length in enumerate(extent)]

    def resized(self, length: int, axis: int) -> int:
        raise NotImplementedError


def _in_pairs(numbers: tuple[int, ...]) -> tuple[tuple[int, int], ...]:
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))


class BasePadding(ResizingLayer, abstract=True):
    main_field = "padding"

    padding: tuple[int, ...]

    @property
    def margins(self) -> tuple[tuple[int, int], ...]:
        return _in_pairs(self.padding)

    def resized(self, length: int, axis: int) -> int:
        return length + sum(self.margins[axis])


class ZeroPadding1DLayer(BasePadding, nicknames=("zero_padding1d",)):
    """Adds steps of zeros to a sequence."""

    takes = Recurrent

    padding: Pair = setting((0, 0), _ZEROS)


class ZeroPaddingLayer(BasePadding, nicknames=("zero_padding2d",)):
    """Adds a border of zeros to an image: top, bottom, left, right."""

    padding: Four = setting((0, 0, 0, 0), _ZEROS)
    data_format: CnnFormat | None = setting("NCHW", FORMAT)


class ZeroPadding3DLayer(BasePadding, nicknames=("zero_padding3d",)):
    """Adds a border of zeros to a volume."""

    takes = Convolutional3D

    padding: Six = setting((0, 0, 0, 0, 0, 0), _ZEROS)


class BaseCropping(ResizingLayer, abstract=True):
    main_field = "cropping"
    java_prefix = LAYERS + "convolutional."

    cropping: tuple[int, ...]

    @property
    def margins(self) -> tuple[tuple[int, int], ...]:
        return _in_pairs(self.cropping)

    def resized(self, length: int, axis: int) -> int:
        if (cut := sum(self.margins[axis])) >= length:
            raise ShapeError("N204", f"cuts {cut} from an axis of only {length}", "crop less", ("cropping",))
        return length - cut


class Cropping1D(BaseCropping):
    """Cuts steps from the ends of a sequence."""

    takes = Recurrent

    cropping: Pair = setting((0, 0), _CUT)


class Cropping2D(BaseCropping):
    """Cuts a border from an image: top, bottom, left, right."""

    cropping: Four = setting((0, 0, 0, 0), _CUT)
    data_format: CnnFormat | None = setting("NCHW", FORMAT)


class Cropping3D(BaseCropping):
    """Cuts a border from a volume."""

    takes = Convolutional3D

    cropping: Six = setting((0, 0, 0, 0, 0, 0), _CUT)


class BaseUpsampling(ResizingLayer, abstract=True):
    applied_noise = ("dropout",)
    main_field = "size"

    size: tuple[int, ...]

    def resized(self, length: int, axis: int) -> int:
        return length * self.size[axis]


class Upsampling1D(BaseUpsampling):
    """Repeats each step of a sequence."""

    takes = Recurrent

    size: Single = setting((1, 1), _REPEATS)


class Upsampling2D(BaseUpsampling):
    """Repeats each row and column of an image."""

    size: Pair = setting((1, 1), _REPEATS)
    data_format: CnnFormat | None = setting("NCHW", FORMAT, "format")


class Upsampling3D(BaseUpsampling):
    """Repeats each slice, row and column of a volume."""

    takes = Convolutional3D

    size: Triple = setting((1, 1, 1), _REPEATS)
    data_format: Cnn3DFormat | None = setting("NCDHW", FORMAT)


def _blocks_in(length: int, block: int, key: str) -> int:
    if length % block:
        problem = f"has blocks of {block}, which do not divide an axis of {length}"
        raise ShapeError("N204", problem, "change the blocks, or pad the image", (key,))
    return length // block


class SpaceToDepthLayer(ResizingLayer, nicknames=("space_to_depth",)):
    """Moves each square block of an image into channels."""

    applied_noise = ("dropout",)

    block_size: int = setting(..., "The side of a block.")
    data_format: CnnFormat | None = setting("NCHW", FORMAT)

    def required_input(self, wanted: InputType | None) -> InputType | None:
        channels = wanted.features if isinstance(wanted, Convolutional) else None
        return self.blank_input(channels and (channels // self.block_size**2 or 1))

    def output_type(self, input: InputType) -> InputType:
        return super().output_type(input).with_features(input.features and input.features * self.block_size**2)

    def resized(self, length: int, axis: int) -> int:
        return _blocks_in(length, self.block_size, "blockSize")


class SpaceToBatchLayer(ResizingLayer, nicknames=("space_to_batch",)):
    """Makes an example of each position within the blocks of an image."""

    applied_noise = ("dropout",)

    blocks: Pair = setting(..., "The rows and columns of a block.")
    padding: tuple[Pair, Pair] = setting(((0, 0), (0, 0)), _ZEROS)
    data_format: CnnFormat | None = setting("NCHW", FORMAT, "format")

    def resized(self, length: int, axis: int) -> int:
        return _blocks_in(length + sum(self.padding[axis]), self.blocks[axis], "blocks")


class RepeatVector(ShapeKeepingLayer, java_class=LAYERS + "misc.RepeatVector", nicknames=("repeat_vector",)):
    """Makes a sequence whose every step is the input."""

    applied_noise = ("dropout",)
    main_field = "n"
    takes = FeedForward

    n: int = setting(1, "The number of steps.")
    data_format: RnnFormat | None = setting("NCW", "The order of the sequence's axes.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return FeedForward(size=wanted.features if wanted else None)

    def output_type(self, input: InputType) -> InputType:
        return Recurrent(size=expect_kind(input, FeedForward).size, length=self.n, format=self.data_format or "NCW")

    def inferred(self, input: InputType) -> dict[str, object]:
        return self.vector_settings(input)
