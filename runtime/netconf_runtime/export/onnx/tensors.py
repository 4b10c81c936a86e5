"""Inside the graph, sequences are [time, example, feature] and all else has its channels second, as ONNX's
operators want them. A mask has its array's rank, and marks whole steps or whole examples."""

from typing import NamedTuple

from netconf.shapes import InputType, Recurrent
from netconf_runtime.export.onnx.graph import FLOAT, INTEGER, Tensor
from netconf_runtime.layers.layout import outer_axes

SEQUENCE_RANK = 3


class Masked(NamedTuple):
    values: Tensor
    mask: Tensor | None = None

    def holding(self, values: Tensor) -> "Masked":
        return Masked(values, self.mask)

    def filled(self, fill: float) -> Tensor:
        """The values, with `fill` at masked places."""
        return self.values if self.mask is None else self.mask.op("Equal", 0).where(fill, self.values)


def feature_axis(x: Tensor) -> int:
    return 2 if x.rank == SEQUENCE_RANK else 1


def extent_axes(x: Tensor) -> range:
    return range(1) if x.rank == SEQUENCE_RANK else range(2, x.rank)


def axes_of(kind: InputType) -> tuple[int, ...]:
    """For each of DL4J's axes, where it lies in the graph."""
    rank = len(kind.extent) + 2
    if isinstance(kind, Recurrent):
        return outer_axes(kind)
    return (0, *range(2, rank), 1) if kind.channels_last else tuple(range(rank))


def from_dl4j(x: Tensor, kind: InputType) -> Tensor:
    return x.transpose(*map(axes_of(kind).index, range(x.rank)))


def to_dl4j(x: Tensor, kind: InputType) -> Tensor:
    return x.transpose(*axes_of(kind))


def present(mask: Tensor) -> Tensor:
    """1 where the mask is not zero, as integers."""
    return 1 - mask.op("Equal", 0).cast(INTEGER)


def ones_for(x: Tensor) -> Tensor:
    """A mask that hides nothing of a sequence or of rows."""
    lengths = [x.length(axis) if axis < feature_axis(x) else 1 for axis in range(x.rank)]
    return x.graph.tensor(1.0).expand(*lengths)


def region(mask: Tensor) -> tuple[Tensor, Tensor]:
    """Each sequence's first step that is not masked, and the length from there to its last."""
    seen = present(mask)
    first = seen.cast(FLOAT).op("ArgMax", axis=0, dtype=INTEGER)
    stop = (seen * (mask.graph.count(mask.length(0)) + 1)).reduce("Max", [0])
    return first, stop - first


def mask_of(first: Tensor, length: Tensor, steps: Tensor) -> Tensor:
    time = steps.graph.count(steps)
    return ((first <= time) & (time < first + length)).cast(FLOAT)


def packed_places(mask: Tensor) -> Tensor:
    """Where each step would lie if those that are not masked came first, in their order."""
    seen = present(mask)
    so_far, total = seen.op("CumSum", 0), seen.reduce("Sum", [0])
    return seen.op("Equal", 1).where(so_far - 1, total + mask.graph.count(mask.length(0)) - so_far)


def take_steps(x: Tensor, places: Tensor) -> Tensor:
    """`places` is [time, example, 1]."""
    return x.op("GatherElements", places.expand(1, 1, x.length(2)), axis=0)


def put_steps(x: Tensor, places: Tensor) -> Tensor:
    """The reverse of `take_steps`, for places that are all different."""
    return x.op("ScatterElements", places.expand(1, 1, x.length(2)), x, axis=0)
