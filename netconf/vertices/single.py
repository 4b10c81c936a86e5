"""Vertices that scale, cut or reshape one input."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from netconf.layers.shape_errors import ShapeError, expect_kind
from netconf.schema import setting
from netconf.shapes import KINDS, Convolutional, InputType, product
from netconf.vertices.base import Vertex


class ScaleVertex(Vertex, nicknames=("scale",)):
    """Multiplies by a constant."""

    scale_factor: float = setting(..., "The constant.")


class ShiftVertex(Vertex, nicknames=("shift",)):
    """Adds a constant."""

    shift_factor: float = setting(..., "The constant.")


class L2NormalizeVertex(Vertex, nicknames=("l2_normalize",)):
    """Scales each example to an L2 norm of 1."""

    dimension: tuple[int, ...] | None = setting(None, "The axes of the norm, if not all but the batch.")
    eps: float = setting(1e-8, "The least norm to divide by.")


class UnstackVertex(Vertex, nicknames=("unstack",)):
    """Takes back one of the batches that a StackVertex joined."""

    from_: int = setting(..., "The index of the batch.", "from")
    stack_size: int = setting(..., "The number of batches.")

    def output_type(self, *inputs: InputType) -> InputType:
        if not 0 <= self.from_ < self.stack_size:
            problem = f"takes batch {self.from_} of {self.stack_size}"
            raise ShapeError("N205", problem, "count `from` from 0, and keep it below `stackSize`", ("from",))
        return inputs[0]


class SubsetVertex(Vertex, nicknames=("subset",)):
    """A run of features or channels."""

    from_: int = setting(..., "The first index.", "from")
    to: int = setting(..., "The last index, which is included.")

    def required_inputs(self, wanted: InputType | None, count: int) -> Sequence[InputType | None]:
        return [wanted and wanted.with_features(None)] * count

    def output_type(self, *inputs: InputType) -> InputType:
        # DL4J cuts the axis after the batch, whatever the data format.
        length, *rest = inputs[0].shape
        if not 0 <= self.from_ <= self.to or (length is not None and self.to >= length):
            problem = f"takes indices {self.from_} to {self.to}" + (f" of {length} values" if length else "")
            raise ShapeError("N201", problem, "count from 0; `to` is included", ("to",))
        return inputs[0].with_shape([self.to - self.from_ + 1, *rest])


class ReshapeVertex(Vertex, nicknames=("reshape",)):
    """Gives the batch a new shape, in DL4J's order of axes."""

    new_shape: Annotated[tuple[int, ...], Field(min_length=2, max_length=5)] = setting(
        ..., "The new shape, the batch included. One length may be -1, for what is left."
    )
    reshape_order: Literal["c", "f"] = setting("c", "Read and write row by row (c) or column by column (f).")
    mask_shape: tuple[int, ...] | None = setting(None, "The new shape of the mask.")

    def required_inputs(self, wanted: InputType | None, count: int) -> Sequence[InputType | None]:
        return [None] * count

    def output_type(self, *inputs: InputType) -> InputType:
        if self.new_shape.count(-1) > 1 or any(length == 0 or length < -1 for length in self.new_shape):
            raise ShapeError(
                "N205", "has an impossible shape", "use positive lengths, and -1 once at most", ("newShape",)
            )
        lengths = [None if length == -1 else length for length in self.new_shape[1:]]
        given, asked = product(inputs[0].shape), product(lengths)
        # The batch may grow or shrink, but only by a whole factor.
        if given and asked and given % asked and asked % given:
            problem = f"makes examples of {asked} values from examples of {given}"
            raise ShapeError("N201", problem, f"give `newShape` lengths whose product is {given}", ("newShape",))
        return KINDS[len(lengths)]().with_shape(lengths)


class PoolHelperVertex(Vertex, nicknames=("pool_helper",)):
    """Drops the first row and column of an image, as networks from Caffe need."""

    def required_inputs(self, wanted: InputType | None, count: int) -> Sequence[InputType | None]:
        return [Convolutional(channels=wanted.features if wanted else None)] * count

    def output_type(self, *inputs: InputType) -> InputType:
        image = expect_kind(inputs[0], Convolutional)
        if 1 in image.extent:
            raise ShapeError("N204", "would leave nothing of the image", "remove the vertex")
        return image.with_extent(length and length - 1 for length in image.extent)
