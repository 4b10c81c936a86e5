"""The inputs and outputs. ONNX does not say which axis is the batch or the features, and DL4J has those first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnx import ValueInfoProto, helper

from netconf.diagnostics import error, option
from netconf.shapes import KINDS, InputType, Length
from netconf_runtime.backend import Array
from netconf_runtime.draft.axes import arranged, reshaped
from netconf_runtime.draft.tensors import Layout, Tensor, reordered
from netconf_runtime.importing.onnx.nodes import LARGEST_ARRAY, OnnxDraft

# What an open length is taken to be while the nodes are followed. It can be halved six times.
TRIAL_LENGTH = 64


@dataclass(frozen=True)
class Port:
    name: str
    layout: Layout
    # Whether the file has the steps of all examples as rows.
    is_folded: bool = False

    def to_dl4j(self, array: Array, examples: int) -> Array:
        return reordered(array.reshape(examples, -1, *array.shape[1:]) if self.is_folded else array, self.layout)


@dataclass(frozen=True)
class Source:
    """An input as the file states it."""

    name: str
    shape: Sequence[Length]
    dtype: np.dtype[np.generic]

    @classmethod
    def of(cls, port: ValueInfoProto, given: Sequence[Length] | None) -> "Source":
        """`given` is the shape of one example."""
        stated = port.type.tensor_type
        shape = [axis.dim_value if axis.dim_value > 0 else None for axis in stated.shape.dim]
        if given is not None:
            shape = shape or [None] * (len(given) + 1)
            if (
                len(given) != len(shape) - 1
                or any(a and b and a != b for a, b in zip(shape[1:], given, strict=True))
                or 0 in given
            ):
                message = f"`{port.name}` has the shape {_listed(shape)}, which examples of {_listed(given)} do not fit"
                raise error(
                    "N624", message, help=f"in {option('input_shapes')}, leave out the batch and keep the file's order"
                )
            shape[1:] = [a or b for a, b in zip(shape[1:], given, strict=True)]
        dtype = helper.tensor_dtype_to_np_dtype(stated.elem_type) if stated.elem_type else np.dtype(object)
        if dtype.kind not in "fiub" or not 0 < len(shape) <= len(KINDS) + 1:
            message = f"`{port.name}` is not an array of numbers with 1 to {len(KINDS) + 1} stated axes"
            raise error(
                "N624", message, help=f"export the network alone, or state the shape with {option('input_shapes')}"
            )
        if math.prod(length or TRIAL_LENGTH for length in [shape[0] or 1, *shape[1:]]) > LARGEST_ARRAY:
            raise error(
                "N622", f"`{port.name}` has more than {LARGEST_ARRAY:,} values", help="export with a batch of 1"
            )
        return cls(port.name, shape, dtype)

    def layout(self, batch: int | None, features_last: bool) -> list[int | None]:
        """An input with too few axes has its batch first."""
        batch = batch if batch is None or batch < len(self.shape) else 0
        others: list[int | None] = [axis for axis in range(len(self.shape)) if axis != batch]
        return [batch, *(others[-1:] + others[:-1] if features_last else others)] if others else [batch, None]

    def sizes(self, layout: Layout, examples: int, length: int) -> list[int]:
        return [each or (examples if axis == layout[0] else length) for axis, each in enumerate(self.shape)]

    def kind(self, layout: Layout, length: Length) -> InputType:
        shape = [1 if axis is None else self.shape[axis] or length for axis in layout[1:]]
        return KINDS[len(shape)]().with_shape(shape)


def output_port(draft: OnnxDraft, name: str, y: Tensor, keeps_axes: bool) -> tuple[Port, Tensor]:
    """Stores the output with the batch first and, unless it `keeps_axes`, the features second."""
    batch = next((axis for axis, factors in enumerate(y.axes) if factors and factors[0].axis == 0), None)
    is_folded = batch == 0 and y.shape[0] != draft.examples
    y, batch = (reshaped(draft, y, [draft.examples, -1, *y.sizes[1:]]), 0) if is_folded else (y, batch)
    units = [axis for axis, factors in enumerate(y.axes) if not factors]
    if draft.examples == 1:
        batch = next((axis for axis in units if axis < 2), None)
    others = [
        axis
        for axis in range(len(y.axes))
        if axis != batch and not (axis in units and (is_folded or axis < (batch or 0)))
    ]
    features = [axis for axis in others if y.axes[axis] == y.stored.axes[1] and not keeps_axes][:1]
    layout = [batch, *features, *(axis for axis in others if axis not in features)] if others else [batch, None]
    return Port(name, layout, is_folded), arranged(draft, y.transposed(layout))


def _listed(shape: Sequence[Length]) -> str:
    return f"[{', '.join('?' if length is None else str(length) for length in shape)}]"
