"""What a TransformProcess has done so far to one raw column.

Two descriptions are kept. The `steps` compute DataVec's own result for any cell, which settles a column that has only
a few values. A `Line` is a formula for all numbers, for as long as the transforms fit one.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from netconf_runtime.data.datavec.dialect import Value
from netconf_runtime.data.readers.cells import as_text

Step = Callable[[Value], Value]
# Two cells that no process mentions. If they end alike, so do all such cells.
STRANGERS = "-987654321", "987654321"


class Action(NamedTuple):
    """A transform's name, and its place in the process."""

    name: str
    place: int


@dataclass(frozen=True)
class Line:
    """slope * x + offset with a positive slope, where the raw x is first filled in and clipped."""

    slope: float = 1.0
    offset: float = 0.0
    low: float = -math.inf
    high: float = math.inf
    fill: float | None = None

    @property
    def clips(self) -> bool:
        return (self.low, self.high) != (-math.inf, math.inf)

    def raw(self, value: float) -> float:
        return (value - self.offset) / self.slope

    def scaled(self, slope: float, offset: float) -> Self | None:
        scaled = replace(self, slope=self.slope * slope, offset=self.offset * slope + offset)
        return scaled if 0 < scaled.slope < math.inf and math.isfinite(scaled.offset) else None

    def clipped(self, low: float = -math.inf, high: float = math.inf) -> Self | None:
        clipped = replace(self, low=max(self.low, self.raw(low)), high=min(self.high, self.raw(high)))
        return clipped if clipped.low <= clipped.high else None

    def filled(self, value: Value) -> Self | None:
        if self.fill is not None:
            return self
        try:
            fill = self.raw(float(value))
        except ValueError:
            return None
        return replace(self, fill=fill) if self.low <= fill <= self.high and math.isfinite(fill) else None


@dataclass(frozen=True, eq=False)
class Trace:
    source: str
    kind: str  # DataVec's type of the column now, such as Integer or Categorical
    states: tuple[str, ...] = ()
    spellings: tuple[str, ...] = ()  # the raw cells that the schema or a transform mentions
    is_closed: bool = False  # DataVec takes no cells but those
    is_bounded: bool = False  # the schema calls some numbers invalid
    steps: tuple[Step, ...] = ()
    line: Line | None = Line()
    bent_by: Action | None = None  # the first transform that left no line
    lost_by: Action | None = None  # the first whose effect netconf cannot follow at all
    hot: "tuple[Trace, str] | None" = None  # for one column of a one-hot vector, the whole and this one's state

    def then(self, action: Action, step: Step, line: Line | None, mentions: Iterable[Value] = ()) -> Self:
        """After one more transform, which tells the values that it `mentions` from others."""
        spellings = self.spellings + tuple(self._spelling(x) for x in mentions if type(x) is str or not self.is_closed)
        bent_by = self.bent_by or (None if line else action)
        return replace(self, steps=(*self.steps, step), line=line, spellings=spellings, bent_by=bent_by)

    def lost(self, action: Action) -> Self:
        return replace(self, lost_by=self.lost_by or action)

    def result(self, cell: Value) -> Value | None:
        """None where DataVec would fail."""
        try:
            for step in self.steps:
                cell = step(cell)
        except (ValueError, LookupError, ArithmeticError):
            return None
        return cell

    def _spelling(self, value: Value) -> str:
        return value if isinstance(value, str) else as_text(self.line.raw(value) if self.line else value)
