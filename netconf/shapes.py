"""Input types: the shape of one example, and the order of its axes. None is a length that is not fixed."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal, Self

from netconf.schema import setting
from netconf.schema.tagged import Tagged, Unknown, problem

RnnFormat = Literal["NCW", "NWC"]
CnnFormat = Literal["NCHW", "NHWC"]
Cnn3DFormat = Literal["NCDHW", "NDHWC"]
DataFormat = RnnFormat | CnnFormat | Cnn3DFormat
Length = int | None
# DL4J indexes its parameters, and most lengths, with a Java int.
MAX_SIZE = 2**31 - 1

_JAVA = "org.deeplearning4j.nn.conf.inputs.InputType$InputType"
_FORMAT = "The order of the axes in arrays."


def product(lengths: Iterable[Length]) -> Length:
    known = list(lengths)
    return None if None in known else math.prod(length for length in known if length is not None)


def show(lengths: Iterable[Length]) -> str:
    return " x ".join("?" if length is None else str(length) for length in lengths)


class InputType(Tagged):
    java_prefix = _JAVA
    omits_null = True
    # What a message calls such data.
    noun: ClassVar[str] = "data"
    # The fields that hold the number of features, and the lengths of time or space.
    feature_field: ClassVar[str] = "size"
    extent_fields: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def family_name(cls) -> str:
        return "input type"

    @classmethod
    def parse(cls, value: object) -> Self:
        kind = super().parse({"feed_forward": value} if type(value) is int else value)
        if isinstance(kind, Unknown):
            raise problem("unknown_name", "this is no input type; write one such as `{feed_forward: 4}`")
        if any(isinstance(length, int) and not 0 < length <= MAX_SIZE for length in vars(kind).values()):
            raise problem("unknown_name", "a length of the input is impossible; leave out one that is not fixed")
        return kind

    @property
    def features(self) -> Length:
        """The number of values, or channels, at one position."""
        features: Length = getattr(self, self.feature_field)
        return features

    @property
    def extent(self) -> tuple[Length, ...]:
        """The lengths of time or space: (), (steps,), (height, width) or (depth, height, width)."""
        return tuple(getattr(self, field) for field in self.extent_fields)

    @property
    def channels_last(self) -> bool:
        return str(getattr(self, "format", "")).endswith("C")

    @property
    def shape(self) -> tuple[Length, ...]:
        """The shape of one example in DL4J's arrays, without the batch axis."""
        return (*self.extent, self.features) if self.channels_last else (self.features, *self.extent)

    def with_features(self, features: Length) -> Self:
        return self.model_copy(update={self.feature_field: features})

    def with_extent(self, extent: Iterable[Length]) -> Self:
        return self.model_copy(update=dict(zip(self.extent_fields, extent, strict=True)))

    def with_shape(self, shape: Sequence[Length]) -> Self:
        if self.channels_last:
            return self.with_features(shape[-1]).with_extent(shape[:-1])
        return self.with_features(shape[0]).with_extent(shape[1:])

    def describe(self) -> str:
        return f"{self.noun} of {show(self.extent)} with {show([self.features])} channel{'s' * (self.features != 1)}"


class FeedForward(InputType, nicknames=("feed_forward",)):
    """A vector: arrays are [batch, size]."""

    noun = "vectors"

    size: Length = setting(None, "The number of values.")
    time_distributed_format: DataFormat | None = setting(None, "Set where the rows are the steps of sequences.")

    def describe(self) -> str:
        return self.noun if self.size is None else f"{self.size} values"


class Recurrent(InputType):
    """A sequence: arrays are [batch, size, steps], or [batch, steps, size] in the format NWC."""

    noun = "sequences"
    extent_fields = ("length",)

    size: Length = setting(None, "The number of values at each step.")
    length: Length = setting(None, "The number of steps, if fixed.", "timeSeriesLength")
    format: RnnFormat = setting("NCW", _FORMAT)

    @classmethod
    def prepare(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in super().prepare(data).items() if (key, value) != ("timeSeriesLength", -1)}

    def derived(self) -> dict[str, object]:
        return {"timeSeriesLength": self.length or -1}

    def describe(self) -> str:
        return self.noun if self.size is None else f"sequences of {self.size} values a step"


class Convolutional(InputType):
    """An image: arrays are [batch, channels, height, width], or channels last in the format NHWC."""

    noun = "images"
    feature_field = "channels"
    extent_fields = ("height", "width")

    height: Length = setting(None, "The number of rows.")
    width: Length = setting(None, "The number of columns.")
    channels: Length = setting(None, "The number of channels.")
    format: CnnFormat = setting("NCHW", _FORMAT)


class Convolutional3D(InputType, nicknames=("convolutional_3d",)):
    """A volume: arrays are [batch, channels, depth, height, width], or channels last in the format NDHWC."""

    noun = "volumes"
    feature_field = "channels"
    extent_fields = ("depth", "height", "width")

    depth: Length = setting(None, "The number of slices.")
    height: Length = setting(None, "The number of rows.")
    width: Length = setting(None, "The number of columns.")
    channels: Length = setting(None, "The number of channels.")
    format: Cnn3DFormat = setting("NCDHW", _FORMAT, "dataFormat")


class ConvolutionalFlat(InputType, nicknames=("convolutional_flat",)):
    """An image given as one row: arrays are [batch, channels * height * width]. A plan shows it as FeedForward."""

    noun = "flattened images"

    height: int = setting(..., "The number of rows.")
    width: int = setting(..., "The number of columns.")
    channels: int = setting(1, "The number of channels.", "depth")

    @property
    def size(self) -> int:
        return self.height * self.width * self.channels


# The types of arrays, by the number of axes in one example.
KINDS: dict[int, type[InputType]] = {1: FeedForward, 2: Recurrent, 3: Convolutional, 4: Convolutional3D}


def as_array(input: InputType) -> InputType:
    """The type as arrays have it, in which a flattened image is a vector like any other."""
    return FeedForward(size=input.size) if isinstance(input, ConvolutionalFlat) else input
