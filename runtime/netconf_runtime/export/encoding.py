"""A model's fitted columns as the tables of numbers from which each target computes the network's inputs."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netconf.pipeline.columns import Category, Column, Date, Slot, Words
from netconf_runtime.backend import Array
from netconf_runtime.data.fields import LARGEST
from netconf_runtime.data.pipeline.encoder import has_fill
from netconf_runtime.data.ports import Port

# The years 1 to 9999. Today's date in milliseconds lies outside, so that mistake is refused.
FIRST_SECOND, LAST_SECOND = -62_135_596_800.0, 253_402_300_800.0


class PlacedSlot(NamedTuple):
    column: int
    place: int
    slot: Slot


@dataclass(frozen=True, eq=False)
class Encoding:
    """One row's columns give a vector, which is scaled in float64 and then cut into the network's inputs.

    A column's value is its number, its seconds or its category's place, and NaN where that is unknown.
    """

    columns: Sequence[Column]
    shapes: Sequence[tuple[int, ...]]
    """Of each input's share of a row, in DL4J's axes."""
    scaling: Array
    """The normalizer, as the rows origin, factor and shift."""
    sequence: Port | None = None
    """The network's one input, if each row is a step of it."""
    held: Sequence[int] = ()
    """The columns in which a missing value is taken from the step before."""

    @cached_property
    def starts(self) -> list[int]:
        """Where each column begins in the vector, and then its end."""
        return list(itertools.accumulate((column.width for column in self.columns), initial=0))

    @property
    def width(self) -> int:
        return self.starts[-1]

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Where each input begins and ends in the vector."""
        return list(itertools.pairwise(itertools.accumulate(map(math.prod, self.shapes), initial=0)))

    @cached_property
    def slots(self) -> list[PlacedSlot]:
        return [
            PlacedSlot(index, self.starts[index] + offset, slot)
            for index, column in enumerate(self.columns)
            for offset, slot in enumerate(column.slots)
        ]

    def slot_vector(self, field: str) -> Array:
        """One field of all the slots. A fill of None becomes NaN."""
        return np.array([getattr(each.slot, field) for each in self.slots], np.float64)

    @property
    def limits(self) -> Array:
        """As rows: each column's least value, its greatest, and 1 if its value may be unknown."""
        ranges = (
            (FIRST_SECOND, LAST_SECOND) if isinstance(each, Date) else (-LARGEST, LARGEST) for each in self.columns
        )
        return np.array([(*limits, has_fill(each)) for limits, each in zip(ranges, self.columns, strict=True)]).T

    @property
    def has_steps_last(self) -> bool:
        """Whether the network takes [feature][step]."""
        return bool(self.sequence and not self.sequence.channels_last and not self.sequence.squeezed)

    def scales(self, places: Sequence[int] | slice = slice(None)) -> bool:
        return bool((self.scaling.T[places] != (0, 1, 0)).any())


def takes_text(column: Column) -> bool:
    return isinstance(column, Category | Words)


def word_weights(column: Words) -> Array:
    return np.array(column.weights or (1.0,) * column.width, np.float64)


def contract(column: Column) -> str:
    """What a caller must give for the column."""
    if isinstance(column, Date):
        meaning = "seconds since 1970 in UTC"
    else:
        meaning = "text" if isinstance(column, Words) else "a category" if takes_text(column) else "a number"
    return meaning + ", never missing" * (not has_fill(column))
