"""The arrays of a draft. Like NumPy's, they are views, so that transposing or reshaping one adds no layer."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np

from netconf.shapes import InputType, Length, product
from netconf_runtime.backend import Array
from netconf_runtime.unsupported import Unsupported


class Factor(NamedTuple):
    """`length` positions that lie `step` apart on an axis of the stored array, whose axis 0 is the batch."""

    axis: int
    step: int
    length: Length


# One axis of a view, with its slowest factor first. An axis of length 1 has none.
Axis = tuple[Factor, ...]
# For each stored axis, the axis of the view that it is. None is for an axis of length 1 that the view lacks.
Layout = Sequence[int | None]


@dataclass(frozen=True)
class Tensor:
    """The output of an entry of the draft, as the source model sees it."""

    name: str
    kind: InputType
    # The length of the stored batch, which grows where steps are folded into it.
    rows: int = 1
    # None for the array as it is stored.
    view: tuple[Axis, ...] | None = None

    @property
    def lengths(self) -> tuple[Length, ...]:
        """The shape of the stored array."""
        return self.rows, *self.kind.shape

    @property
    def stored(self) -> Self:
        return replace(self, view=None)

    @property
    def axes(self) -> tuple[Axis, ...]:
        if self.view is not None:
            return self.view
        return tuple(() if length == 1 else (Factor(axis, 1, length),) for axis, length in enumerate(self.lengths))

    @property
    def shape(self) -> tuple[Length, ...]:
        return tuple(product(factor.length for factor in axis) for axis in self.axes)

    @property
    def sizes(self) -> list[int]:
        """The shape, where no length may be open."""
        return fixed(self.shape)

    @property
    def is_flat(self) -> bool:
        """Whether it shows an image or a volume as one row."""
        return len(self.axes) == 2 and self.axes[0] == self.stored.axes[0] and len(self.kind.extent) > 1

    @property
    def layout(self) -> list[int | None] | None:
        """None if the view splits or merges stored axes."""
        if self.view is None:
            return list(range(len(self.lengths)))
        if any(axis and axis not in self.view for axis in self.stored.axes):
            return None
        return [self.view.index(axis) if axis else None for axis in self.stored.axes]

    def viewed(self, axes: Iterable[Iterable[Factor]]) -> Self:
        view = tuple(map(_merged, axes))
        return replace(self, view=None if view == self.stored.axes else view)

    def transposed(self, order: Layout) -> Self:
        """None adds an axis of length 1, and such axes may be left out."""
        return self.viewed(() if axis is None else self.axes[axis] for axis in order)

    def restored(self, layout: Layout, rank: int) -> Self:
        """The reverse of `transposed`."""
        return self.transposed([layout.index(axis) if axis in layout else None for axis in range(rank)])

    def moved(self, source: int, destination: int) -> Self:
        order = list(range(len(self.axes)))
        order.insert(destination % len(order), order.pop(source))
        return self.transposed(order)

    def regrouped(self, shape: Sequence[int]) -> Self | None:
        """The view of that shape, if the values need not move for it."""
        waiting, axes = list(_merged(itertools.chain(*self.axes))), []
        for length in shape:
            factors = []
            while length > 1:
                factor = waiting.pop(0)
                (whole,) = fixed([factor.length])
                taken = min(whole, length)
                if whole % taken or length % taken:
                    return None
                if whole > taken:
                    waiting.insert(0, factor._replace(length=whole // taken))
                factors.append(Factor(factor.axis, factor.step * whole // taken, taken))
                length //= taken
            axes.append(factors)
        return self.viewed(axes)

    def strides(self) -> list[tuple[int, int]]:
        """For each factor of the view in turn: the distance between its values in the stored array, and its length."""
        lengths = fixed(self.lengths)
        factors = itertools.chain(*self.axes)
        return [(each.step * int(np.prod(lengths[each.axis + 1 :])), each.length or 1) for each in factors]

    def flat_order(self) -> Array:
        """For each stored value of one example: its place in the row that the view shows."""
        places = np.zeros((), int)
        for stride, length in self.transposed([1]).strides():
            places = np.add.outer(places, stride * np.arange(length))
        return np.argsort(places.ravel())


T = TypeVar("T", bound=Tensor)


def reordered(array: Array, layout: Layout) -> Array:
    """As `Tensor.transposed`."""
    axes = [axis for axis in layout if axis is not None]
    moved = array.transpose(*axes, *(axis for axis in range(array.ndim) if axis not in axes))
    return moved.reshape([1 if axis is None else array.shape[axis] for axis in layout])


def fixed(lengths: Sequence[Length]) -> list[int]:
    if None in lengths:
        raise Unsupported("rearranges an input whose lengths are not all fixed", "give the model's input a full shape")
    return [length for length in lengths if length is not None]


def _merged(factors: Iterable[Factor]) -> Axis:
    """With neighbours joined where they lie in one run, so that equal axes compare equal."""
    merged: list[Factor] = []
    for factor in factors:
        if merged and factor.length and merged[-1][:2] == (factor.axis, factor.step * factor.length):
            merged[-1] = factor._replace(length=product([factor.length, merged[-1].length]))
        elif factor.length != 1:
            merged.append(factor)
    return tuple(merged)
