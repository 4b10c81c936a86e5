"""The rows of a table in the order of their series and their times."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from netconf.diagnostics import Diagnostic, Location, option
from netconf.pipeline.columns import DAY
from netconf_runtime.data.series.intervals import TOLERANCE, Interval
from netconf_runtime.data.series.smoothing import Past
from netconf_runtime.data.series.times import Times
from netconf_runtime.data.storage import Array

MOST_STEPS_PER_ROW = 10  # a series with wider gaps counts as irregular
REGULAR_SHARE = 0.9  # of its rows, which a regular series has a whole number of intervals after the row before


@dataclass(frozen=True, eq=False)
class Timeline:
    """Series that lie end to end, with a step for each row of the table and, once `without_gaps`, for absent ones."""

    rows: Array  # of the table, for each step. An absent step has the row before it
    owners: Array  # each step's series
    keys: Mapping[str, Array]  # the columns that name the series, with a value for each series
    times: Times | None = None  # NaN for an absent step
    interval: Interval | None = None

    @cached_property
    def lengths(self) -> Array:
        return np.bincount(self.owners)

    @cached_property
    def ends(self) -> Array:
        """The step after each series' last."""
        return np.cumsum(self.lengths)

    @cached_property
    def past(self) -> Past:
        return Past(np.arange(len(self.owners)) - (self.ends - self.lengths)[self.owners])

    @cached_property
    def names(self) -> list[str]:
        return [", ".join(each) for each in zip(*self.keys.values(), strict=True)] or [""]

    @property
    def order(self) -> Array | None:
        """`rows`, or None if the table has them in that order."""
        return None if (self.rows == np.arange(len(self.rows))).all() else self.rows

    @cached_property
    def differences(self) -> Array:
        """The time since the step before. It is NaN at the start of a series."""
        assert self.times
        return np.asarray(self.times.values - self.past.shifted(self.times.values, 1))

    def with_usual_interval(self) -> Self:
        if not self.times or not len(differences := self.differences[self.differences > 0]):
            return self
        return replace(self, interval=Interval.usual(self.times.values, differences, self.times.are_dates))

    @cached_property
    def spacing(self) -> tuple[Array, Array]:
        """The whole intervals from the step before to each step, and whether each series is regular."""
        if not (self.times and self.interval):
            return np.ones(len(self.rows), np.intp), np.ones(len(self.lengths), bool)
        exact = self.interval.between(self.times.values - np.nan_to_num(self.differences), self.times.values)
        steps = np.where(self.past.ages > 0, np.minimum(exact.round(), 2**40), 1).astype(np.intp)
        is_odd = (self.past.ages > 0) & ((np.abs(exact - steps) > TOLERANCE) | (steps == 0))
        is_regular = np.bincount(self.owners, is_odd) <= (1 - REGULAR_SHARE) * self.lengths
        is_regular &= np.bincount(self.owners, steps) <= MOST_STEPS_PER_ROW * self.lengths
        return np.where(is_regular[self.owners], steps, 1), is_regular

    def without_gaps(self) -> Self:
        """With one step for each interval of a regular series. Of rows with the same time, the last is kept."""
        places = np.cumsum(self.spacing[0]) - 1
        sources = np.searchsorted(places, np.arange(places[-1] + 1), "right") - 1
        is_present = places[sources] == np.arange(len(sources))
        times = self.times and self.times._replace(values=np.where(is_present, self.times.values[sources], np.nan))
        return replace(self, rows=self.rows[sources], owners=self.owners[sources], times=times)

    def remarks(self, location: Location, *, fills_gaps: bool) -> Iterator[Diagnostic]:
        """On repeated times, gaps and uneven spacing."""
        if not self.times:
            return
        (steps, is_regular), name = self.spacing, f"`{self.times.name}`"
        if len(repeats := np.flatnonzero(self.differences == 0)):
            message = f"{len(repeats):,} rows repeat the {name} of another, first {self._place(repeats[0])}"
            effect = "the last of them counts" if fills_gaps and is_regular.all() else "each counts as a step"
            remedy = f"give one row for each time; if there are several series, name them with {option('sequence_id')}"
            yield Diagnostic("N522", "warning", message, notes=(effect,), help=remedy, location=location)
        elif not is_regular.all():
            where = f" of `{self.names[is_regular.argmin()]}`" * bool(self.keys)
            message = f"the rows{where} do not follow each other every {self.interval}, yet each counts as one step"
            remedy = f"resample the series, or give its interval with {option('every')}"
            yield Diagnostic("N522", "warning", message, help=remedy, location=location)
        if len(gaps := np.flatnonzero(steps > 1)):
            message = f"{name} skips {(steps[gaps] - 1).sum():,} steps in {len(gaps):,} gap{'s' * (len(gaps) > 1)}"
            effect = "they count as missing values" if fills_gaps else "the rows on both sides count as neighbours"
            message += f", first after {self._place(gaps[0] - 1)}; {effect}"
            yield Diagnostic("N522", "note" if fills_gaps else "warning", message, location=location)

    def times_after(self, steps: Array, ahead: int) -> Array:
        """A row of the next `ahead` times for each of those steps. The table's own stand where it has them."""
        assert self.times
        assert self.interval
        last, times = self.times.values[steps], self.times.values
        found = self.interval.after(last - np.nan_to_num(self.differences[steps]), last, ahead)
        later, is_inside = self.following(steps, ahead)
        return np.where(is_inside & ~np.isnan(times[later]), times[later], found)

    def following(self, steps: Array, ahead: int) -> tuple[Array, Array]:
        """A row of the next `ahead` steps for each, which stops at the series' last; and which of them there are."""
        later, ends = steps[:, None] + np.arange(1, ahead + 1), self.ends[self.owners[steps], None]
        return np.minimum(later, ends - 1), later < ends

    def spelt(self, times: Array) -> Array:
        """Dates as texts in ISO's form, and other times as numbers."""
        assert self.times
        if not self.times.are_dates:
            return times.astype(np.int64) if (times == times.round()).all() else times.round(6)
        is_daily = not (times % DAY).any() and not (
            self.interval and self.interval.unit in ("hour", "minute", "second")
        )
        unit = "D" if is_daily else "us" if (times % 1).any() else "s"
        moments = (times * 1e6).round().astype(np.int64).astype("M8[us]").astype(f"M8[{unit}]")
        zone = "+00:00" * (self.times.has_offset and not is_daily)
        return np.array([each.replace("T", " ") + zone for each in np.datetime_as_string(moments).tolist()], object)

    def _place(self, step: int) -> str:
        assert self.times
        time = self.spelt(self.times.values[step : step + 1])[0]
        return f"{time}" + f" in `{self.names[self.owners[step]]}`" * bool(self.keys)
