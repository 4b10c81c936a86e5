"""Vertices that make one array of several."""

from collections.abc import Sequence
from typing import Any, Literal

from netconf.layers.shape_errors import ShapeError
from netconf.schema import setting
from netconf.shapes import FeedForward, InputType, Length, Recurrent
from netconf.vertices.base import Vertex


def _common_shape(inputs: Sequence[InputType], free: int | None = None, broadcast: bool = False) -> list[Length]:
    """The lengths on which the inputs agree, on every axis but the free one."""
    first = inputs[0]
    for other in inputs[1:]:
        if type(other) is not type(first):
            raise ShapeError("N202", f"receives both {first.noun} and {other.noun}", "give it inputs of one kind")
        if other.channels_last != first.channels_last:
            raise ShapeError("N203", "receives inputs whose axes are in different orders", "give them one data format")
    shape: list[Length] = []
    for axis, lengths in enumerate(zip(*(input.shape for input in inputs), strict=True)):
        known = {length for length in lengths if length is not None}
        if axis != free and len(known - {1} if broadcast else known) > 1:
            problem = f"receives inputs of different lengths on axis {axis + 1}: {', '.join(map(str, sorted(known)))}"
            raise ShapeError("N201", problem, "give the layers before it outputs of the same size")
        shape.append(None if broadcast and known == {1} and None in lengths else max(known, default=None))
    return shape


class MergeVertex(Vertex, nicknames=("merge",)):
    """Joins its inputs end to end along one axis."""

    arity = (1, None)

    merge_axis: int = setting(1, "The axis, the batch being 0. The builder chooses that of the features.")
    modified: bool = setting(False, "Whether the axis was chosen by hand.")

    def axis(self, input: InputType) -> int:
        """The place of the merge axis in the shape of one example."""
        rank = len(input.shape)
        if not 0 < abs(self.merge_axis) <= rank:
            problem = f"joins along axis {self.merge_axis}, which {input.noun} lack"
            raise ShapeError(
                "N205", problem, f"set `mergeAxis` to {rank if input.channels_last else 1}", ("mergeAxis",)
            )
        return self.merge_axis - 1 if self.merge_axis > 0 else self.merge_axis + rank

    def required_inputs(self, wanted: InputType | None, count: int) -> Sequence[InputType | None]:
        return [wanted.with_shape([None] * len(wanted.shape)) if wanted and count > 1 else wanted] * count

    def inferred(self, *inputs: InputType) -> dict[str, Any]:
        return {"merge_axis": len(inputs[0].shape) if inputs[0].channels_last else 1}

    def output_type(self, *inputs: InputType) -> InputType:
        axis = self.axis(inputs[0])
        shape = _common_shape(inputs, free=axis)
        lengths = [input.shape[axis] for input in inputs]
        shape[axis] = None if None in lengths else sum(filter(None, lengths))
        return inputs[0].with_shape(shape)


class ElementWiseVertex(Vertex, nicknames=("element_wise",)):
    """Combines its inputs value by value."""

    arity = (1, None)

    op: Literal["Add", "Subtract", "Product", "Average", "Max"] = setting("Add", "How values are combined.")

    def output_type(self, *inputs: InputType) -> InputType:
        if self.op == "Subtract" and len(inputs) != 2:
            raise ShapeError("N206", f"subtracts but is given {len(inputs)} inputs", "give it two inputs")
        return inputs[0].with_shape(_common_shape(inputs, broadcast=True))


class StackVertex(Vertex, nicknames=("stack",)):
    """Joins its inputs into one larger batch."""

    arity = (1, None)

    def output_type(self, *inputs: InputType) -> InputType:
        if len({input.extent for input in inputs}) > 1 and all(isinstance(input, Recurrent) for input in inputs):
            inputs = tuple(input.with_extent([None]) for input in inputs)  # the shorter sequences are padded
        return inputs[0].with_shape(_common_shape(inputs))


class L2Vertex(Vertex, nicknames=("l2",)):
    """The Euclidean distance between its two inputs."""

    arity = (2, 2)
    derived_keys = ("eps",)

    def required_inputs(self, wanted: InputType | None, count: int) -> Sequence[InputType | None]:
        return [None] * count

    def output_type(self, *inputs: InputType) -> InputType:
        _common_shape(inputs)
        return FeedForward(size=1)
