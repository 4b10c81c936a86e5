"""The time from one row of a series to the next."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from netconf.diagnostics import UsageError, option
from netconf.pipeline.columns import DAY, PERIODS
from netconf_runtime.data.storage import Array

_SECONDS = {"week": 7 * DAY, "day": DAY, "hour": 3600.0, "minute": 60.0, "second": 1.0}
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_MONTH = PERIODS["year"] / 12
_SPELLING = re.compile(rf"(\d*\.?\d+(?:e[-+]?\d\d?)?)? ?(?:({'|'.join([*_SECONDS, *_MONTHS, 'weekday'])})s?)?")
TOLERANCE = 0.15  # of an interval, by which a row may be early or late


@dataclass(frozen=True)
class Interval:
    count: float
    unit: str = ""  # none where time is a plain number

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _SPELLING.fullmatch(text.strip().lower())
        if not (found and any(found.groups()) and float(found[1] or 1) > 0):
            remedy = "give one such as month, weekday or 15 minutes; or a number, where time is a number"
            raise UsageError.of("N521", f"{option('every', text)} is no interval", help=remedy)
        return cls(float(found[1] or 1), found[2] or "")

    @classmethod
    def usual(cls, times: Array, differences: Array, are_dates: bool) -> Self:
        """From the positive differences between neighbouring rows."""
        step = float(np.quantile(differences, 0.4, method="lower"))
        mean = differences[np.abs(differences / step - 1) < TOLERANCE].mean()
        if not are_dates:
            return cls(float(f"{mean:.6g}"))
        if (months := round(step / _MONTH)) and abs(mean - months * _MONTH) <= 2 * DAY:
            return next(cls(months // length, unit) for unit, length in _MONTHS.items() if not months % length)
        if step == DAY and np.ptp(times) > 7 * DAY and np.is_busday(_days(times)).all():
            return cls(1, "weekday")
        for unit, length in _SECONDS.items():
            if (count := round(step / length)) and abs(step / length - count) < 0.01:
                return cls(count, unit)
        return cls(round(step, 6), "second")

    def __str__(self) -> str:
        return self.unit if self.unit and self.count == 1 else f"{self.count:g}" + f" {self.unit}s" * bool(self.unit)

    def between(self, earlier: Array, later: Array) -> Array:
        """How many intervals lie between the times."""
        if self.unit == "weekday":
            return np.asarray(np.busday_count(_days(earlier), _days(later)) / self.count)
        return np.asarray((later - earlier) / self._length)

    def after(self, previous: Array, last: Array, ahead: int) -> Array:
        """For each time in `last`, a row of the next `ahead`. The time before it shows whether months count by ends."""
        steps, day = np.arange(1, ahead + 1) * self.count, _days(last)[:, None]
        if self.unit == "weekday":
            days = np.busday_offset(day, steps.astype(np.int64), "backward")
        elif self.unit in _MONTHS:
            months = day.astype("M8[M]") + (steps * _MONTHS[self.unit]).astype(np.int64)
            ends = (months + 1).astype("M8[D]") - 1
            is_at_end = (_is_month_end(previous) & _is_month_end(last))[:, None]
            # A short month may have cut the day short, as February does the 30th.
            offset = np.where(_is_month_end(last), np.maximum(_in_month(previous), _in_month(last)), _in_month(last))
            days = np.where(is_at_end, ends, np.minimum(months + offset[:, None], ends))
        else:
            return np.asarray(last[:, None] + steps * _SECONDS.get(self.unit, 1))
        return np.asarray(days.astype(np.int64) * DAY + last[:, None] % DAY)

    def seasons(self) -> list[int]:
        """The rows in the two shortest of a day, a week and a year that hold a whole number of them, or many."""
        if self.unit == "weekday":
            return [5] * (self.count == 1)
        rows = [period / self._length for period in PERIODS.values()] if self.unit else []
        return [round(each) for each in rows if each > 20 or (each > 1.5 and abs(each - round(each)) < 0.01)][:2]

    @property
    def _length(self) -> float:
        return self.count * (_MONTHS[self.unit] * _MONTH if self.unit in _MONTHS else _SECONDS.get(self.unit, 1))


def _days(seconds: Array) -> Array:
    return np.asarray((seconds // DAY).astype(np.int64).astype("M8[D]"))


def _in_month(seconds: Array) -> Array:
    return np.asarray(_days(seconds) - _days(seconds).astype("M8[M]"))


def _is_month_end(seconds: Array) -> Array:
    return np.asarray(_days(seconds).astype("M8[M]") != (_days(seconds) + 1).astype("M8[M]"))
