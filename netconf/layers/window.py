"""The geometry of a sliding window, and of layers that work along time or space."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from netconf.layers.base import ConvolutionMode, Layer
from netconf.layers.shape_errors import ShapeError, expect_format, expect_kind
from netconf.shapes import Convolutional, InputType, Length


def _repeated(count: int) -> BeforeValidator:
    return BeforeValidator(lambda value: (value,) * count if isinstance(value, int) else value)


# A single number stands for the same on every axis.
Pair = Annotated[tuple[int, ...], Field(min_length=2, max_length=2), _repeated(2)]
Triple = Annotated[tuple[int, ...], Field(min_length=3, max_length=3), _repeated(3)]
Four = Annotated[tuple[int, ...], Field(min_length=4, max_length=4), _repeated(4)]
Six = Annotated[tuple[int, ...], Field(min_length=6, max_length=6), _repeated(6)]
# DL4J's layers for sequences store two numbers and use the first.
Single = Annotated[tuple[int, ...], Field(min_length=1, max_length=2), _repeated(2)]

# Pooling over sequences puts 1 in the second place of its kernel.
SingleKernel = Annotated[
    tuple[int, ...],
    Field(min_length=1, max_length=2),
    BeforeValidator(lambda value: (value, 1) if isinstance(value, int) else value),
]


@dataclass(frozen=True)
class Window:
    """Each tuple has one entry for each axis of time or space."""

    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    mode: ConvolutionMode

    @property
    def span(self) -> tuple[int, ...]:
        """The lengths that the dilated kernel covers."""
        return tuple((kernel - 1) * dilation + 1 for kernel, dilation in zip(self.kernel, self.dilation, strict=True))

    @property
    def pads_itself(self) -> bool:
        return self.mode in ("Same", "Causal")

    @property
    def can_skip(self) -> bool:
        """Whether the mode Same skips the first places of inputs of some lengths. See `pads`."""
        return self.mode == "Same" and any(step > span + 1 for step, span in zip(self.stride, self.span, strict=True))

    @property
    def is_causal(self) -> bool:
        """Whether it gives an output for each step of a sequence, from that step and earlier ones alone."""
        return self.stride == (1,) and self.pads([1]) == ((self.span[0] - 1, 0),)

    def pads(self, extent: Sequence[int]) -> tuple[tuple[int, int], ...]:
        """The zeros before and after each axis of an input with these lengths.

        With a stride much longer than the window, the mode Same skips the first places: that is a negative number.
        """
        if not self.pads_itself:
            return tuple((padding, padding) for padding in self.padding)
        if self.mode == "Causal":
            return tuple((span - 1, 0) for span in self.span)
        axes = zip(extent, self.stride, self.span, strict=True)
        totals = ((length - 1) // stride * stride + span - length for length, stride, span in axes)
        return tuple((total // 2, total - total // 2) if total > 0 else (-(-total // 2), 0) for total in totals)

    def output(self, extent: Sequence[Length]) -> tuple[Length, ...]:
        return tuple(None if length is None else self._slide(length, axis) for axis, length in enumerate(extent))

    def transposed_output(self, extent: Sequence[Length]) -> tuple[Length, ...]:
        return tuple(None if length is None else self._spread(length, axis) for axis, length in enumerate(extent))

    def _slide(self, length: int, axis: int) -> int:
        span, stride, padded = self.span[axis], self.stride[axis], length + 2 * self.padding[axis]
        if self.pads_itself:
            return -(-length // stride)
        if span > padded:
            problem = f"has a window of {span} on an axis of only {padded}, padding included"
            raise ShapeError("N204", problem, "use a smaller kernel, more padding, or the mode Same")
        if self.mode == "Strict" and (padded - span) % stride:
            problem = f"has a window of {span} and a stride of {stride}, which do not cover {padded} exactly"
            raise ShapeError("N204", problem, "change the stride or the padding, or use the mode Truncate")
        return (padded - span) // stride + 1

    def _spread(self, length: int, axis: int) -> int:
        if self.pads_itself:
            return length * self.stride[axis]
        spread = (length - 1) * self.stride[axis] + self.span[axis] - 2 * self.padding[axis]
        if spread < 1:
            raise ShapeError("N204", "has so much padding that no output is left", "use less padding", ("padding",))
        return spread


class SpatialLayer(Layer, abstract=True):
    """A layer for one kind of data with time or space, whose order of axes it may state in `data_format`."""

    takes: ClassVar[type[InputType]] = Convolutional

    @property
    def rank(self) -> int:
        return len(self.takes.extent_fields)

    @property
    def layout(self) -> str | None:
        """The order of axes that the layer states, if it does."""
        return getattr(self, "data_format", None)

    def blank_input(self, features: Length) -> InputType:
        return self.takes.model_validate({"format": self.layout} if self.layout else {}).with_features(features)

    def required_input(self, wanted: InputType | None) -> InputType | None:
        if not isinstance(wanted, self.takes):
            return self.blank_input(None)
        return self.blank_input(wanted.features) if self.layout else wanted.with_extent([None] * self.rank)

    def accept(self, input: InputType) -> InputType:
        expect_kind(input, self.takes)
        if "data_format" in self.__pydantic_fields__:
            expect_format(input, self.layout, self.key_of("data_format"))
        return input

    def output_type(self, input: InputType) -> InputType:
        return self.accept(input).with_extent(self.output_extent(input.extent))

    def output_extent(self, extent: Sequence[Length]) -> Sequence[Length]:
        return extent

    def inferred(self, input: InputType) -> dict[str, Any]:
        layout = getattr(expect_kind(input, self.takes), "format", None)
        return {"data_format": layout} if "data_format" in self.__pydantic_fields__ else {}
