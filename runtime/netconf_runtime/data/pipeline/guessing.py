"""What each column of a table is. All guesses about columns are made here, on all rows, and each has its reason."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netconf.pipeline.columns import MISSING, Category, Column, Date, Ignore, Number, Words
from netconf.pipeline.recipe import TaskName
from netconf_runtime.data.pipeline.fitting import count_names, sample_rows
from netconf_runtime.data.pipeline.parsing import Cells, Kind, Request, parse, words_in
from netconf_runtime.data.readers.cells import holds_names, is_missing, listed, looks_numeric, to_number
from netconf_runtime.data.readers.dates import is_date
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.storage import Array

MOST_SPELLINGS = 100_000  # that are told apart; a column with more is not a category unless a recipe says so
FEW = 20  # values, which may be categories even if they hardly repeat; and rows, in which no pattern is trusted
RARE_BELOW = 5  # rows, in a category of many values
MOST_CATEGORIES = 1000
MOST_NUMBERED_CLASSES = 10  # unless their name or their even counts show that they are classes
_ID = re.compile(r"(^|_)(id|uid|uuid|guid|no|nr|key)$|^id_|^(index|idx|pid|row_?(names?|num(ber)?)?)$|[^_]_number$")
_CLASS = re.compile(r"(^|_)(class|label|category|digit|type|species|cluster)(_|$)")
_AMOUNT = re.compile(r"(^|_)(count|cnt|num|n|number|age|qty|quantity|amount|total|price|days|years)(_|$)")


class Guess(NamedTuple):
    column: Column
    reason: str
    # What it would be if it were read all the same, as a network that the user wrote may need.
    fallback: Column | None = None


class Survey:
    """Some columns of a table, parsed as their first rows suggest."""

    def __init__(self, table: Table, indices: Sequence[int]) -> None:
        kinds: list[Kind] = ["name" if holds_names(table.sample(index)) else "number" for index in indices]
        self.table, self._places = table, {index: place for place, index in enumerate(indices)}
        self.cells = parse(table, list(map(Request, indices, kinds)), MOST_SPELLINGS)
        finite, bad = np.zeros((2, len(indices)), np.intp)
        for piece in self.cells.pieces():
            if (is_finite := np.isfinite(piece)).all():
                finite += len(piece)
            else:
                finite, bad = finite + is_finite.sum(0), bad + np.isinf(piece).sum(0)
        self._finite, self._bad = finite, bad

    def has(self, request: Request) -> bool:
        """Whether `cells` can serve for this request."""
        place = self._places.get(request.index)
        return request in self.cells.requests and len(self.cells.spellings.get(place or 0, ())) <= MOST_SPELLINGS

    def feature(self, index: int) -> Guess:
        place = self._places[index]
        if place in self.cells.spellings:
            return self._of_names(index, self.cells, place)
        if self._bad[place]:
            return self._of_mixed(index)
        if not self._finite[place]:
            return Guess(Ignore(), "it is empty")
        if reason := self._numbers_rows(index):
            return Guess(Ignore(), reason, Number())
        values, gaps = self._sampled(index), len(self.cells) - self._finite[place]
        if _is_id(self.table, index) and _are_whole(values) and len(np.unique(values)) > 2:
            distinct = len(np.unique(values))
            if distinct * RARE_BELOW > len(values) >= FEW:
                return Guess(Ignore(), "it is an ID, by its name", Number())
            return Guess(_category(distinct), f"{distinct:,} IDs, by its name, which recur", Number())
        if not gaps and len(self.cells) >= FEW and values.min() == values.max() and np.ptp(self.cells.column(place)) == 0:
            return Guess(Ignore(), f"it is {values[0]:g} in every row", Number())
        return Guess(Number(), f"{gaps:,} missing" if gaps else "")

    def task(self, indices: Sequence[int]) -> tuple[TaskName, str]:
        """What these label columns ask for, and why."""
        if any(self._places[index] in self.cells.spellings or self._are_names(index) for index in indices):
            return "classification" if len(indices) == 1 else "multilabel", "the labels are names"
        values = self._sample[:, [self._places[index] for index in indices]]
        values = values[np.isfinite(values).all(1)]
        if not len(values) or not _are_whole(values):
            return "regression", "the labels are not whole numbers"
        found, counts = np.unique(values, return_counts=True)
        if len(indices) > 1:
            if not np.isin(found, (0, 1)).all():
                return "regression", "the labels are several numbers"
            is_one_hot = (values.sum(1) == 1).all()
            return ("classification", "each row marks one") if is_one_hot else ("multilabel", "each is 0 or 1")
        name, shown = _words(self.table.names[indices[0]]), f"the labels are {len(found):,} different whole numbers"
        recur = len(found) <= max(len(values) / 2, 2)
        is_numbering = found[0] in (0, 1) and np.ptp(found) + 1 == len(found)
        if len(found) == 2 or (recur and _CLASS.search(name)):
            return "classification", shown
        if _AMOUNT.search(name):
            return "regression", "the label is an amount, by its name"
        is_even = is_numbering and RARE_BELOW <= counts.min() >= counts.max() / 3
        is_few = len(found) <= MOST_NUMBERED_CLASSES and (recur or (is_numbering and len(found) <= 3))
        return "classification" if is_few or is_even else "regression", shown

    def giveaways(self, label: int, features: Sequence[int]) -> Iterator[int]:
        """The features from which alone the label follows."""
        rows = self._sample[np.isfinite(self._sample[:, self._places[label]])][:2000]
        answers = np.unique(rows[:, self._places[label]], return_inverse=True)[1]
        if len(rows) < 2 * FEW or not answers.any():
            return
        for index in features:
            place = self._places[index]
            if place in self.cells.spellings:
                kinds, pairs = len(np.unique(rows[:, place])), np.unique(rows[:, place] * len(rows) + answers)
                if len(pairs) == kinds <= len(rows) / RARE_BELOW:
                    yield index
            elif np.isfinite(rows[:, place]).all() and _follows(rows[:, place], answers):
                yield index

    @cached_property
    def _sample(self) -> Array:
        return np.asfortranarray(sample_rows(self.cells))

    def _sampled(self, index: int) -> Array:
        values = self._sample[:, self._places[index]]
        return values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)

    def _are_names(self, index: int) -> bool:
        return bool(self._bad[self._places[index]]) and not isinstance(self._of_mixed(index).column, Number)

    def _numbers_rows(self, index: int) -> str | None:
        """Why a column of numbers is taken to name the rows, if it is."""
        values, rows = self._sampled(index), len(self.cells)
        if rows < FEW or self._finite[self._places[index]] < rows or not _are_whole(values[:FEW]):
            return None
        # Most columns show at once that they repeat.
        if not _are_whole(values) or len(np.unique(values[:1000])) < 0.9 * len(values[:1000]):
            return None
        share = len(np.unique(values)) / len(values)
        if share == 1 and np.ptp(values) < 1.5 * rows and not 1800 <= values.min() < values.max() <= 2200:
            return "it numbers the rows"
        if share > 0.9 and not self.table.header and index < 3 and np.median(values) > 10**5:
            return "its large whole numbers hardly repeat, as IDs do"
        return None

    def _of_mixed(self, index: int) -> Guess:
        """A column of numbers with other cells among them: broken numbers, or names of which some look like numbers."""
        cells = parse(self.table, [Request(index, "name")], MOST_SPELLINGS)
        counts = {name: count for name, count in zip(cells.spellings[0], cells.counts(0), strict=True)}
        counts = {name: count for name, count in counts.items() if not is_missing(name)}
        odd = {name: count for name, count in counts.items() if not math.isfinite(to_number(name.replace(",", ".")))}
        filled, texts = sum(counts.values()), sum(count for name, count in odd.items() if not looks_numeric(name))
        recur = len(counts) <= FEW and all(count >= 3 for count in odd.values()) and odd
        return self._of_names(index, cells, 0) if recur or texts >= max(3, filled / 10) else Guess(Number(), "")

    def _of_names(self, index: int, cells: Cells, place: int) -> Guess:
        spellings, rows = cells.spellings[place], len(cells)
        first = [spelling for spelling in spellings[:1000] if not is_missing(spelling)]
        if sum(map(is_date, first)) >= 0.9 * len(first) > 0:
            return Guess(Date(), "", Category())
        is_wordy = sum(len(words_in(spelling)) for spelling in first) >= 3 * len(first) > 0
        counts = {} if len(spellings) > MOST_SPELLINGS else count_names(spellings, cells.counts(place))
        distinct = len(counts) or rows
        if is_wordy and distinct > max(FEW, rows / RARE_BELOW) and not _is_id(self.table, index):
            return Guess(Words(), "free text", Category())
        if distinct == rows > 1 or distinct > max(FEW, rows / 2):
            return Guess(Ignore(), f"its texts {'all' if distinct == rows else 'mostly'} differ, as IDs do", Category())
        if distinct == 1 and rows >= FEW:
            return Guess(Ignore(), f"it is {listed(counts)} in every row", Category())
        shown = listed((name for name in sorted(counts) if name != MISSING), 4) + ", or missing" * (MISSING in counts)
        return Guess(_category(distinct), shown if distinct <= FEW else f"{distinct:,} values", Category())


def _category(distinct: int) -> Category:
    if distinct <= FEW:
        return Category()
    return Category(min_count=RARE_BELOW, most=MOST_CATEGORIES if distinct > MOST_CATEGORIES else None)


def _words(name: str) -> str:
    """`PassengerId` as `passenger_id`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _is_id(table: Table, index: int) -> bool:
    return table.header and _ID.search(_words(table.names[index])) is not None


def _are_whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all())


def _follows(values: Array, answers: Array) -> bool:
    """Whether, in the order of the values, each answer fills one stretch; and only rises or falls, if it has many."""
    order = np.argsort(values, kind="stable")
    steps, rises = np.diff(answers[order]), np.diff(values[order]) > 0
    if (steps[~rises] != 0).any() or np.count_nonzero(steps) != answers.max():
        return False
    return bool(answers.max() < FEW or (steps >= 0).all() or (steps <= 0).all())
