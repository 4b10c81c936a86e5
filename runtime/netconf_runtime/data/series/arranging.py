"""Putting a table's rows in order. What the options leave open about its times and series is guessed here."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from netconf.diagnostics import Diagnostic, error, option
from netconf.pipeline.columns import Ignore
from netconf_runtime.archive.metadata import DataLayout
from netconf_runtime.data.choosing import found_among
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.pipeline.parsing import Request, parse
from netconf_runtime.data.readers.cells import as_numbers, category, holds_names, listed
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.series.intervals import Interval
from netconf_runtime.data.series.timeline import Timeline
from netconf_runtime.data.series.times import Times, counter_columns, date_columns, read_times
from netconf_runtime.data.storage import Array

MOST_PAIRED = 8  # columns, among which two are sought that name the series together


def sequence_ids(table: Table, index: int) -> tuple[list[str], Array]:
    """The IDs in the order of their first rows, and each row's place in that list."""
    cells = parse(table, [Request(index, "name")])
    spelt = list(map(category, cells.spellings[0]))
    places = {name: place for place, name in enumerate(dict.fromkeys(spelt))}
    owners = np.array([places[name] for name in spelt])[cells.column(0).astype(np.intp)]
    if (gap := places.get("", places.get("?"))) is not None:
        location, _ = table.locate(int((owners == gap).argmax()), index)
        raise error("N503", f"{table.describe(index)} has no value here", help="name the sequence", location=location)
    return list(places), owners


@dataclass
class Arrangement:
    """Finds the order of a table, and keeps what it has learnt on the way."""

    table: Table
    options: DataOptions
    layout: DataLayout | None  # of the training data
    taken: list[int] = field(default_factory=list)  # columns that give the order, and so are no features
    spare: list[int] = field(default_factory=list)  # likewise, unless the network's size asks for them
    guesses: dict[str, tuple[Any, str]] = field(default_factory=dict)  # options, each with its value and its reason
    notes: list[Diagnostic] = field(default_factory=list)

    def times_of_sequences(self, *, finds_dates: bool) -> Times | None:
        stated = self._stated("order_by")
        return self._times(stated or (date_columns(self.table, self._excluded()) if finds_dates else []))

    def of_series(self) -> Timeline:
        ids, stated = self._stated("sequence_id"), self._stated("order_by")
        if indices := stated or date_columns(self.table, self._excluded()):
            timeline, ids = self._timeline(indices, ids)
        else:
            timeline, ids = self._counted(ids)
        if ids and not self.options.sequence_id:
            reason = f"it tells apart {len(timeline.names):,} series with the same times"
            self.guesses["sequence_id"] = self._reference(ids), reason
            self._take_guessed(ids)
            self._note(f"{listed(timeline.keys)} names the series: {listed(timeline.names, 5)}", "sequence_id")
        if self.options.ahead and not timeline.times:
            self._note_lack_of_times()
        if not (self.options.every and timeline.times):
            if timeline.interval:
                self.guesses["every"] = str(timeline.interval), "the usual time between two rows"
            return timeline
        interval = Interval.parse(self.options.every)
        if bool(interval.unit) != timeline.times.are_dates:
            message = f"the interval is {interval}, but the times are {'numbers' if interval.unit else 'dates'}"
            remedy = f"give the times as in training, or another {option('every')}"
            raise error("N521", message, help=remedy, location=self.table.location)
        return replace(timeline, interval=interval)

    def _counted(self, ids: list[int]) -> tuple[Timeline, list[int]]:
        """Without dates, a column of numbers gives the time only if it rises evenly in each series, or always falls."""
        for index in counter_columns(self.table, self._excluded()):
            before = list(self.taken), list(self.spare), dict(self.guesses), list(self.notes)
            timeline, found = self._timeline([index], ids)
            is_newest_first = (np.diff(timeline.rows) < 0)[timeline.past.ages[1:] > 0].all()
            if timeline.interval and (timeline.spacing[1].all() or is_newest_first):
                return timeline, found
            self.taken, self.spare, self.guesses, self.notes = before
        return self._timeline([], ids)

    def _timeline(self, indices: Sequence[int], ids: list[int]) -> tuple[Timeline, list[int]]:
        times = self._times(indices)
        if times and not ids:
            ids = _naming_columns(self.table, times.values, {*self._excluded(), *indices})
        columns = {self.table.names[index] or "series": sequence_ids(self.table, index) for index in ids}
        if not columns:
            count = len(times.values) if times else len(parse(self.table, [Request(0, "number")]))
            return self.sorted(times, np.zeros(count, np.intp)).with_usual_interval(), ids
        owners = _combined([codes for _, codes in columns.values()])
        firsts = np.unique(owners, return_index=True)[1]
        keys = {name: np.array(names, object)[codes[firsts]] for name, (names, codes) in columns.items()}
        return replace(self.sorted(times, owners), keys=keys).with_usual_interval(), ids

    def _times(self, indices: Sequence[int]) -> Times | None:
        if not indices:
            return None
        times = read_times(self.table, indices, self.options.day_first)
        if times.day_first is not None and self.options.day_first is None:
            self.guesses["day_first"] = times.day_first, "as the days after the 12th show"
        if not self.options.order_by:
            shown = listed([" ".join(self.table.sample(index)[0] for index in indices)])
            self.guesses["order_by"] = self._reference(indices), f"times such as {shown}"
            self._take_guessed(indices)
        return times

    def sorted(self, times: Times | None, owners: Array) -> Timeline:
        """The rows by owner and then by time."""
        by_owner = np.argsort(owners, kind="stable")
        rows = np.lexsort([times.values, owners]) if times else by_owner
        if (rows != by_owner).any() and not self.options.order_by:
            self._note(f"the rows are put in order by `{self.guesses['order_by'][0]}`", "order_by")
        return Timeline(rows, owners[rows], {}, times and times._replace(values=times.values[rows]))

    def _stated(self, name: str) -> list[int]:
        """An option's columns. Data may lack those that only the model names."""
        columns = getattr(self.options, name) or ()
        if self.layout and columns == getattr(self.layout, name) and not found_among(self.table, columns):
            self.options = self.options.replace(**{name: None})
            return []
        self.taken += (found := self.table.find(columns))
        return found

    def _take_guessed(self, indices: Sequence[int]) -> None:
        """A network that the user wrote may have been made to take the year, the hour or the series' name too."""
        is_open = self.options.resizes or self.options.columns or not (self.options.window or self.options.sequence_id)
        (self.taken if is_open else self.spare).extend(indices)

    def _excluded(self) -> set[int]:
        labels = found_among(self.table, self.options.label)
        return {*self.taken, *self.spare, *labels, *found_among(self.table, self.ignored)}

    @property
    def ignored(self) -> tuple[str, ...]:
        """The columns that the user has left out, now or in training. They give no order either."""
        in_recipe = [name for name, column in self.options.columns.items() if isinstance(column, Ignore)]
        named = [self._reference([index]) for index in sorted(found_among(self.table, self.options.ignore))]
        return tuple(dict.fromkeys([*(self.layout.ignored if self.layout else ()), *in_recipe, *named]))

    def _reference(self, indices: Sequence[int]) -> str:
        return ",".join(self.table.names[index] or str(index) for index in indices)

    def _note_lack_of_times(self) -> None:
        message = "no column gives the time, so the first row counts as the oldest"
        remedy = f"otherwise, put the rows in order, or name that column with {option('order_by')}"
        self.notes.append(Diagnostic("N510", "note", message, help=remedy, location=self.table.location))

    def _note(self, message: str, name: str) -> None:
        remedy = f"otherwise, pass {option(name)}, or leave the column out with {option('ignore')}"
        self.notes.append(Diagnostic("N510", "note", message, help=remedy, location=self.table.location))


def _naming_columns(table: Table, times: Array, excluded: set[int]) -> list[int]:
    """Where times repeat, the column with the fewest values that tells those rows apart; or else two such."""
    repeats = len(times) - len(np.unique(times))
    free = [index for index in range(len(table.names)) if index not in excluded and _may_name(table.sample(index))]
    if not (repeats and free):
        return []
    cells = parse(table, [Request(index, "name") for index in free], most_spellings=repeats)
    fewest = sorted((len(names), place) for place, names in cells.spellings.items() if 1 < len(names) <= repeats)
    places = [place for _, place in fewest[:MOST_PAIRED]]
    for chosen in (*itertools.combinations(places, 1), *itertools.combinations(places, 2)):
        owners = _combined([cells.column(place) for place in chosen])
        left = len(times) - 1 - _combined([owners, times]).max()
        # A few repeated rows are told apart by nearly any column.
        if left <= repeats / 20 and repeats >= 3 * owners.max() + 2:
            return sorted(free[place] for place in chosen)
    return []


def _may_name(cells: list[str]) -> bool:
    return holds_names(cells) or bool(((values := as_numbers(cells)) == np.floor(values)).all())


def _combined(columns: Sequence[Array]) -> Array:
    """A number from 0 for each different row."""
    codes = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        codes = np.unique(codes * len(codes) + np.unique(column, return_inverse=True)[1], return_inverse=True)[1]
    return codes
