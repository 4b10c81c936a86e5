"""What each column of a table is. All guesses about columns are made here, on all rows, and each has its reason."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netconf.pipeline.columns import MISSING, Category, Column, Date, Ignore, Number, Words
from netconf.pipeline.recipe import TaskName
from netconf_runtime.data.pipeline.fitting import count_names, sample_rows
from netconf_runtime.data.pipeline.parsing import Cells, Request, parse, words_in
from netconf_runtime.data.readers.cells import holds_names, is_missing, listed, looks_numeric, to_number
from netconf_runtime.data.readers.dates import is_date
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.storage import Array

MOST_SPELLINGS = 100_000  # that are told apart; a column with more is not a category unless a recipe says so
FEW = 20  # values, which may be categories even if they hardly repeat; and rows, in which no pattern is trusted
RARE_BELOW = 5  # rows, in a category of many values
MOST_CATEGORIES = 1000
MOST_NUMBERED_CLASSES = 10  # unless their name or their even counts show that they are classes
_NUMBER, _PLAIN_NUMBER = Number(), Number(flag=False)
_ID = re.compile(r"(^|_)(id|uid|uuid|guid|no|nr|key)$|^id_|^(index|idx|pid|row_?(names?|num(ber)?)?)$|[^_]_number$")
_MEASURE = re.compile(r"[-+]?\d[\d.,]* ?([^\d\s][^\d]{0,11})")
_CLASS = re.compile(r"(^|_)(class|label|category|digit|type|species|cluster)(_|$)")
_AMOUNT = re.compile(r"(^|_)(count|cnt|num|n|number|age|qty|quantity|amount|total|price|days|years)(_|$)")


class Guess(NamedTuple):
    """`plain` is the column as DL4J's users would feed it: a number, or all its categories."""

    column: Column
    reason: str = ""
    plain: Column | None = None
    is_doubtful: bool = False  # a network that the user wrote gets it only if its size asks for it


class TaskGuess(NamedTuple):
    task: TaskName
    reason: str = ""
    is_doubtful: bool = False  # whole numbers may be classes or amounts


class Survey:
    """Some columns of a table, each parsed as numbers or as names."""

    def __init__(self, table: Table, indices: Sequence[int], as_names: Collection[int] = ()) -> None:
        self.table, self._places = table, {index: place for place, index in enumerate(indices)}
        names = {index for index in indices if index in as_names or holds_names(table.sample(index))}
        if mixed := self._parse(names):
            texts = parse(table, [Request(index, "name") for index in mixed], MOST_SPELLINGS)
            if found := {index for place, index in enumerate(mixed) if _are_names(texts, place)}:
                self._parse(names | found)

    def _parse(self, names: Collection[int]) -> list[int]:
        """Gives the columns of numbers that hold other cells too."""
        requests = [Request(index, "name" if index in names else "number") for index in self._places]
        self.cells = parse(self.table, requests, MOST_SPELLINGS)
        self._gaps, bad = np.zeros((2, len(requests)), np.intp)
        for piece in self.cells.pieces():
            if not np.isfinite(piece).all():
                self._gaps, bad = self._gaps + np.isnan(piece).sum(0), bad + np.isinf(piece).sum(0)
        return [index for index, count in zip(self._places, bad, strict=True) if count]

    def has(self, request: Request) -> bool:
        """Whether `cells` can serve for this request."""
        place = self._places.get(request.index)
        if place is None or self.cells.requests[place] != request:
            return False
        return len(self.cells.spellings.get(place, ())) <= MOST_SPELLINGS

    def covers(self, indices: Collection[int]) -> bool:
        return self._places.keys() >= set(indices)

    def holds_names(self, index: int) -> bool:
        return self._places[index] in self.cells.spellings

    def feature(self, index: int) -> Guess:
        if self.holds_names(index):
            return self._of_names(index)
        values, rows, gaps = self._sampled(index), len(self.cells), self._gaps[self._places[index]]
        if gaps == rows:
            return Guess(Ignore(), "it is empty", _PLAIN_NUMBER, is_doubtful=True)
        if not gaps and (reason := self._why_it_names_rows(index)):
            return Guess(Ignore(), reason, _PLAIN_NUMBER, is_doubtful=True)
        if self._is_called_id(index) and _are_whole(values) and (distinct := len(np.unique(values))) > 2:
            if distinct > len(values) / 2:
                return Guess(Ignore(), "it is an ID, by its name", _PLAIN_NUMBER, is_doubtful=True)
            return Guess(_category(distinct), f"{distinct:,} IDs, by its name, which recur", _PLAIN_NUMBER)
        if rows >= FEW and not (gaps or np.ptp(values) or np.ptp(self.cells.column(self._places[index]))):
            return Guess(Ignore(), f"it is {values[0]:g} in every row", _PLAIN_NUMBER)
        about = "about " * (len(self._sample) < rows)
        return Guess(
            _NUMBER, f"{about}{values.min():g} to {values.max():g}" + f", {gaps:,} missing" * bool(gaps), _PLAIN_NUMBER
        )

    def task(self, indices: Sequence[int]) -> TaskGuess:
        """What these label columns ask for, and why."""
        if any(map(self.holds_names, indices)):
            return TaskGuess("classification" if len(indices) == 1 else "multilabel", "the labels are names")
        return task_of(self._sample[:, [self._places[index] for index in indices]], self.table.names[indices[0]])

    def giveaways(self, label: int, features: Sequence[int]) -> Iterator[int]:
        """The features from which alone the label follows."""
        rows = self._sample[:: len(self._sample) // 2000 + 1]
        rows = rows[np.isfinite(rows[:, self._places[label]])]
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

    def _is_called_id(self, index: int) -> bool:
        return self.table.header and _ID.search(_words(self.table.names[index])) is not None

    def _why_it_names_rows(self, index: int) -> str | None:
        values, rows = self._sampled(index), len(self.cells)
        first = values[:1000]  # in which most columns show at once that they repeat
        if rows < FEW or not _are_whole(first) or len(np.unique(first)) < 0.9 * len(first) or not _are_whole(values):
            return None
        share = len(np.unique(values)) / len(values)
        are_years = 1800 <= values.min() < values.max() <= 2200
        if share == 1 and np.ptp(values) < 1.5 * rows and not are_years:
            return "it numbers the rows"
        if share > 0.9 and not self.table.header and index < 3 and np.median(values) > 10**5:
            return "its large whole numbers hardly repeat, as IDs do"
        return None

    def _of_names(self, index: int) -> Guess:
        place, rows = self._places[index], len(self.cells)
        spellings = self.cells.spellings[place]
        first = [spelling for spelling in spellings[:1000] if not is_missing(spelling)]
        plain = Category() if len(spellings) <= MOST_SPELLINGS else None
        if sum(map(is_date, first)) >= 0.9 * len(first) > 0:
            return Guess(Date(), f"dates such as {listed(first[:1])}", plain, is_doubtful=True)
        units = Counter(found[1] for spelling in first if (found := _MEASURE.fullmatch(spelling.strip())))
        if len(first) > FEW and max(units.values(), default=0) >= 0.9 * len(first):  # reading it will say so
            return Guess(_NUMBER, "numbers with a unit", _PLAIN_NUMBER)
        counts = count_names(spellings, self.cells.counts(place)) if plain else Counter()
        distinct = len(counts) or rows
        is_wordy = sum(len(words_in(spelling)) for spelling in first) >= 3 * len(first) > 0
        if is_wordy and distinct > max(FEW, rows / RARE_BELOW) and not self._is_called_id(index):
            return Guess(Words(), "free text", plain, is_doubtful=True)
        if distinct == rows > 1 or distinct > max(FEW, rows / 2):
            reason = f"its texts {'all' if distinct == rows else 'mostly'} differ, as IDs do"
            return Guess(Ignore(), reason, plain, is_doubtful=True)
        if distinct == 1 and rows >= FEW:
            return Guess(Ignore(), f"it is {listed(counts)} in every row", plain)
        shown = listed(sorted(counts.keys() - {MISSING}), 4) + ", or missing" * (MISSING in counts)
        return Guess(_category(distinct), shown if distinct <= FEW else f"{distinct:,} values", plain)


def task_of(labels: Array, name: str = "") -> TaskGuess:
    """What labels that are numbers ask for, and why. They have a row for each example."""
    labels = labels[np.isfinite(labels).all(1)]
    if not len(labels) or not _are_whole(labels):
        return TaskGuess("regression", "the labels are not all whole numbers")
    found, counts = np.unique(labels, return_counts=True)
    if labels.shape[1] > 1:
        if not np.isin(found, (0, 1)).all():
            return TaskGuess("regression", "the labels are several numbers")
        if (labels.sum(1) == 1).all():
            return TaskGuess("classification", "each row marks one label")
        return TaskGuess("multilabel", "each label is 0 or 1")
    recur, reason = len(found) <= len(labels) / 2, f"the labels are {len(found):,} different whole numbers"
    if len(found) == 2 or (recur and _CLASS.search(_words(name))):
        return TaskGuess("classification", reason, is_doubtful=True)
    if _AMOUNT.search(_words(name)):
        return TaskGuess("regression", "the label is an amount, by its name", is_doubtful=True)
    is_numbering = found[0] in (0, 1) and np.ptp(found) + 1 == len(found)
    is_even = is_numbering and counts.min() >= max(RARE_BELOW, counts.max() / 3)
    is_few = len(found) <= MOST_NUMBERED_CLASSES and (recur or (is_numbering and len(found) <= 3))
    return TaskGuess("classification" if is_few or is_even else "regression", reason, is_doubtful=True)


def _are_names(cells: Cells, place: int) -> bool:
    """Whether a column that holds numbers and other cells has names, as `1`, `2` and `3+`, and not broken numbers."""
    spelt = zip(cells.spellings[place], cells.counts(place), strict=True)
    counts = {name: count for name, count in spelt if not is_missing(name)}
    odd = {name: count for name, count in counts.items() if not math.isfinite(to_number(name.replace(",", ".")))}
    texts = sum(count for name, count in odd.items() if not looks_numeric(name))
    return (len(counts) <= FEW and min(odd.values(), default=0) >= 3) or texts >= max(3, sum(counts.values()) / 10)


def _category(distinct: int) -> Category:
    if distinct <= FEW:
        return Category()
    return Category(min_count=RARE_BELOW, most=MOST_CATEGORIES if distinct > MOST_CATEGORIES else None)


def _words(name: str) -> str:
    """`PassengerId` as `passenger_id`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _are_whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all())


def _follows(values: Array, answers: Array) -> bool:
    """Whether, in the order of the values, each answer fills one stretch; and only rises or falls, if it has many."""
    order = np.argsort(values, kind="stable")
    steps, rises = np.diff(answers[order]), np.diff(values[order]) > 0
    if (steps[~rises] != 0).any() or np.count_nonzero(steps) != answers.max():
        return False
    return bool(answers.max() < FEW or (steps >= 0).all() or (steps <= 0).all())
