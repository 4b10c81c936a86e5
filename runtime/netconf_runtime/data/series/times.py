"""Finding and reading the columns that give each row its time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netconf.diagnostics import NetconfError, error, option
from netconf.pipeline.columns import DAY, Date, Number
from netconf_runtime.data.fields import Field, checked
from netconf_runtime.data.pipeline.parsing import Request, parse
from netconf_runtime.data.readers.cells import as_numbers, fold, holds_names, is_missing, listed
from netconf_runtime.data.readers.dates import is_date, to_seconds
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.storage import Array

# The parts of a time that may have columns of their own, with their least and greatest values.
_PARTS = {
    "year": (1000, 2999),
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (1, 53),
    "day": (1, 31),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 60),
}
_ABBREVIATIONS = {"yr": "year", "qtr": "quarter", "mo": "month", "mon": "month", "hr": "hour"}
_CLOCK = {"hour": 3600, "minute": 60, "second": 1}
_COUNTERS = {"time", "date", "datetime", "timestamp", "ds", "t", "step", "period", *_PARTS}
_COUNTERS |= {"yyyymmdd", "yyyymm", "yearmonth", "year_month"}


class Times(NamedTuple):
    values: Array  # seconds since 1970 if they are dates
    name: str
    are_dates: bool
    has_offset: bool = False  # so that they are known to be in UTC
    day_first: bool | None = None


def date_columns(table: Table, taken: Collection[int]) -> list[int]:
    """The columns that together give the date: one that spells it, or the year and its parts. There may be none."""
    free = {index: _cells(table, index) for index in range(len(table.names)) if index not in taken}
    spelt = [index for index, cells in free.items() if holds_names(cells) and all(map(is_date, cells[:20]))]
    clocks = [index for index in spelt if all(0 <= to_seconds(cell) <= DAY for cell in free[index])]
    dates = [index for index in spelt if index not in clocks]
    parts = {_part(table, index): index for index, cells in free.items() if _is_part(_part(table, index), cells)}

    def leading(*names: str) -> Iterator[int]:
        for name in names:
            if name not in parts:
                return
            yield parts[name]

    if dates:
        date = max(dates, key=lambda index: len(set(free[index])))
        return [date] if ":" in "".join(free[date]) else [date, *(clocks[:1] or leading(*_CLOCK))]
    choices = ("month", "day", *_CLOCK), ("week",), ("quarter",)
    return max((list(leading("year", *finer)) for finer in choices), key=len)


def counter_columns(table: Table, taken: Collection[int]) -> list[int]:
    """Columns of numbers whose names say that they may count time."""
    named = (index for index in range(len(table.names)) if _part(table, index) in _COUNTERS and index not in taken)
    return [index for index in named if np.isfinite(as_numbers(table.sample(index))).all()]


def read_times(table: Table, indices: Sequence[int], day_first: bool | None) -> Times:
    if len(indices) > 1:
        return _joined(table, indices, day_first)
    (index,) = indices
    are_dates = holds_names(table.sample(index))
    field = Field(index, Date() if are_dates else Number())
    cells = parse(table, [field.request(day_first)])
    for gaps in checked(table, cells, [0], [field]):
        raise NetconfError(replace(gaps.error(), help="give each step its time, or delete the row"))
    values, name = cells.column(0), table.names[index] if table.header and table.names[index] else "date"
    if not are_dates and (seconds := _unpacked(values)) is not None:
        return Times(seconds, name, are_dates=True)
    clock = table.sample(index)[0].partition(":")[2].upper()
    return Times(values, name, are_dates, any(mark in clock for mark in "+-ZUG"), cells.day_first.get(0))


def _unpacked(values: Array) -> Array | None:
    """The seconds, if all the numbers spell days as 20240131 does, or all spell months as 202401 does."""
    for days in values, 100 * values + 1:
        if ((days >= 1800_01_01) & (days <= 2200_12_31)).all():
            seconds = _seconds({"year": days // 10**4, "month": days // 100 % 100, "day": days % 100})
            return None if np.isnan(seconds).any() else seconds
    return None


def _joined(table: Table, indices: Sequence[int], day_first: bool | None) -> Times:
    """A time that is split over several columns."""
    parts: dict[str, Array] = {}
    spelt: list[Times] = []
    for index in indices:
        part, cells = _part(table, index), _cells(table, index)
        if holds_names(cells) and _is_part(part, cells):
            names = parse(table, [Request(index, "name")])
            parts[part] = _part_values(part, names.spellings[0])[names.column(0).astype(np.intp)]
        elif (times := read_times(table, [index], day_first)).are_dates:
            spelt.append(times)
        else:
            parts[part] = times.values
    if not (parts.keys() <= _CLOCK.keys() if spelt else {"year"} <= parts.keys() <= _PARTS.keys()):
        message = f"{listed(table.names[index] for index in indices)} do not make a time"
        remedy = f"give {option('order_by')} one column, a date and its time, or some of {listed(_PARTS)}"
        raise error("N521", message, help=remedy, location=table.location)
    seconds = sum((each.values for each in spelt), _seconds(parts))
    if np.isnan(seconds).any():
        location, _ = table.locate(int(np.isnan(seconds).argmax()), indices[0])
        message = f"{listed(table.names[index] for index in indices)} give no date in this row"
        raise error("N521", message, help="correct it, or delete the row", location=location)
    return spelt[0]._replace(values=seconds) if spelt else Times(seconds, "date", are_dates=True)


def _seconds(parts: dict[str, Array]) -> Array:
    """NaN where the parts make no date. Weeks are those of ISO 8601."""
    is_valid = np.all([_in_range(name, values) for name, values in parts.items()], 0)
    whole = {name: np.where(is_valid, values, 1).astype(np.int64) for name, values in parts.items()}
    month = whole.get("month", 3 * whole.get("quarter", 1) - 2)
    months = np.asarray(12 * (whole.get("year", 1970) - 1970) + month - 1, "M8[M]")
    days = months.astype("M8[D]") + whole.get("day", 1) - 1
    is_valid &= days.astype("M8[M]") == months
    if "week" in whole and "day" not in whole:
        days = np.busday_offset(days.astype("M8[Y]") + np.timedelta64(3, "D"), whole["week"] - 1, "backward", "Mon")
    clock = sum(whole.get(name, 0) * seconds for name, seconds in _CLOCK.items())
    return np.where(is_valid, days.astype(np.int64) * DAY + clock, np.nan)


def _cells(table: Table, index: int) -> list[str]:
    return [cell for cell in table.sample(index) if not is_missing(cell)]


def _part(table: Table, index: int) -> str:
    name = fold(table.names[index])
    return _ABBREVIATIONS.get(name, name)


def _is_part(name: str, cells: Sequence[str]) -> bool:
    return name in _PARTS and bool(cells) and bool(_in_range(name, _part_values(name, cells)).all())


def _part_values(name: str, cells: Sequence[str]) -> Array:
    """Months and quarters may be spelt, as `Jan` and `Q1`."""
    if name not in ("month", "quarter") or not holds_names(cells):
        return as_numbers(cells)
    months = np.round(np.array([to_seconds(f"{cell} 1970") for cell in cells]) / (30.4 * DAY))
    return np.asarray(months // (3 if name == "quarter" else 1) + 1)


def _in_range(name: str, values: Array) -> Array:
    low, high = _PARTS[name]
    return np.asarray((low <= values) & (values <= high) & (values == np.floor(values)))
