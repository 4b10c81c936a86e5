"""Columns of a table, parsed into one matrix of float64. Nothing here is fitted."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from netconf.diagnostics import error, option
from netconf_runtime.data.readers.cells import clean, is_missing, listed
from netconf_runtime.data.readers.dates import to_seconds
from netconf_runtime.data.readers.table import NUMBER, TEXT, Table
from netconf_runtime.data.storage import Array, Spool, Store, collect, spans

Kind = Literal["number", "date", "name", "words"]
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Request:
    """A column of the table, and how to parse it."""

    index: int
    kind: Kind
    day_first: bool | None = None


@dataclass(frozen=True, eq=False)
class Texts:
    """The different words of each text, as places in `words`. Text `i` has those from `ends[i]` to `ends[i + 1]`."""

    words: list[str]
    codes: Store
    ends: Array

    def of(self, numbers: Array) -> tuple[Array, Array]:
        """For each word of those texts, its text's place in `numbers` and its own in `words`."""
        starts = self.ends[numbers]
        lengths = self.ends[numbers + 1] - starts
        owners = np.repeat(np.arange(len(numbers)), lengths)
        return owners, self.codes[np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]]


@dataclass(frozen=True, eq=False)
class Cells:
    """A row of `matrix` for each row of the table, and a column, called a place, for each request.

    A number or a date's seconds is NaN if it is missing, and infinite if the cell holds something else. A name is
    its place in the column's `spellings`, and a text its number in the column's `texts`.
    """

    matrix: Store
    requests: Sequence[Request]
    rows_per_file: Array
    spellings: dict[int, list[str]]
    texts: dict[int, Texts]
    day_first: dict[int, bool]  # where the dates show it

    @classmethod
    def of_numbers(cls, matrix: Store) -> Self:
        requests = [Request(index, "number") for index in range(matrix.shape[1])]
        return cls(matrix, requests, np.array([len(matrix)]), {}, {}, {})

    def __len__(self) -> int:
        return len(self.matrix)

    def pieces(self) -> Iterator[Array]:
        return (self.matrix[span] for span in spans(self.matrix))

    def column(self, place: int) -> Array:
        return np.concatenate([piece[:, place].copy() for piece in self.pieces()])

    def counts(self, place: int, rows: Array | None = None) -> Array:
        """How often each spelling of a name occurs, in all rows or in those that `rows` marks."""
        found = np.zeros(len(self.spellings[place]), np.intp)
        for span in spans(self.matrix):
            codes = self.matrix[span][slice(None) if rows is None else rows[span], place]
            found += np.bincount(codes.astype(np.intp), minlength=len(found))
        return found

    def reordered(self, rows: Array | None) -> Self:
        """With these rows, in this order."""
        if rows is None:
            return self
        pieces = (self.matrix[rows[span]] for span in spans(self.matrix) if span.start < len(rows))
        return replace(self, matrix=collect(pieces, on_disk=not isinstance(self.matrix, np.ndarray)))

    def only(self, requests: Sequence[Request]) -> Self:
        """With the columns of these requests, in this order."""
        places = list(map({request: place for place, request in enumerate(self.requests)}.__getitem__, requests))
        if places == list(range(len(self.requests))):
            return self

        def moved(by_place: dict[int, Any]) -> dict[int, Any]:
            return {new: by_place[old] for new, old in enumerate(places) if old in by_place}

        pieces = (piece.take(places, 1) for piece in self.pieces())
        matrix = collect(pieces, on_disk=not isinstance(self.matrix, np.ndarray))
        found = moved(self.spellings), moved(self.texts), moved(self.day_first)
        return type(self)(matrix, requests, self.rows_per_file, *found)


_latest: ContextVar[list[tuple[object, Cells]]] = ContextVar("the latest table that was parsed, if it is kept")


@contextmanager
def parsing_once() -> Iterator[None]:
    """Meanwhile, a table that is read twice in a row is parsed once."""
    token = _latest.set([])
    try:
        yield
    finally:
        _latest.reset(token)


def words_in(text: str) -> list[str]:
    """The different words of a text, in lower case."""
    return [] if is_missing(text) else list(dict.fromkeys(_WORD.findall(clean(text).lower())))


def parse(table: Table, requests: Sequence[Request], most_spellings: float = math.inf) -> Cells:
    """Once a column has more than `most_spellings`, new ones are not kept, and its cells mean nothing."""
    latest = _latest.get([])
    for identity, cells in latest:
        if identity == table.identity and set(requests) <= set(cells.requests):
            return cells.only(requests)
    latest.clear()
    cells = _parse(table, requests, most_spellings)
    if all(len(spellings) <= most_spellings for spellings in cells.spellings.values()):
        latest.append((table.identity, cells))
    return cells


def _parse(table: Table, requests: Sequence[Request], most_spellings: float) -> Cells:
    rows_per_file = np.zeros(max(len(table.files), 1), np.intp)
    places = {kind: [at for at, each in enumerate(requests) if each.kind == kind] for kind in ("name", "words", "date")}
    names = {place: _Names(most_spellings) for place in places["name"]}
    texts = {place: _TextReader(table.on_disk) for place in places["words"]}
    dates = {place: _DateReader(table, requests[place]) for place in places["date"]}
    readers: dict[int, Callable[[list[str]], Array]] = {**names, **texts, **dates}
    with table.parsed([(each.index, NUMBER if each.kind == "number" else TEXT) for each in requests]) as chunks:
        for place, reader in dates.items():
            reader.find_order(chunk.columns[place].tolist() for chunk in chunks())

        def pieces() -> Iterator[Array]:
            for chunk in chunks():
                columns = [
                    readers[at](each.tolist()) if at in readers else each for at, each in enumerate(chunk.columns)
                ]
                piece = np.empty((len(chunk.files), len(requests)))
                for span in spans(piece):  # so that turning columns into rows stays in the processor's cache
                    for target, column in zip(piece[span].T, columns, strict=True):
                        target[:] = column[span]
                rows_per_file[:] += np.bincount(chunk.files, minlength=len(rows_per_file))
                yield piece

        matrix = collect(pieces(), on_disk=table.on_disk)
    return Cells(
        matrix,
        requests,
        rows_per_file,
        {place: list(each.codes) for place, each in names.items()},
        {place: each.finished() for place, each in texts.items()},
        {place: each.day_first for place, each in dates.items() if each.day_first is not None},
    )


class _Names:
    """Numbers the spellings in the order in which they come."""

    def __init__(self, most: float = math.inf) -> None:
        self.codes: dict[str, int] = defaultdict(itertools.count().__next__)
        self._most = most

    def __call__(self, cells: list[str]) -> Array:
        if len(self.codes) > self._most:
            return np.zeros(len(cells))
        return np.fromiter(map(self.codes.__getitem__, cells), np.int32, len(cells))


class _TextReader:
    def __init__(self, on_disk: bool) -> None:
        self._words, self._codes, self._lengths = _Names(), Spool(on_disk), [np.zeros(1, np.intp)]

    def __call__(self, cells: list[str]) -> Array:
        done, found = sum(map(len, self._lengths)) - 1, list(map(words_in, cells))
        self._codes.add(self._words(list(itertools.chain.from_iterable(found))))
        self._lengths.append(np.fromiter(map(len, found), np.intp))
        return np.arange(done, done + len(cells))

    def finished(self) -> Texts:
        return Texts(list(self._words.codes), self._codes.joined(), np.concatenate(self._lengths).cumsum())


class _DateReader:
    def __init__(self, table: Table, request: Request) -> None:
        self._table, self._index, self.day_first = table, request.index, request.day_first

    def find_order(self, chunks: Iterator[list[str]]) -> None:
        """Unless it is given, day and month are in the order in which more of the cells are dates."""
        if self.day_first is not None:
            return
        votes, doubtful = 0, None
        for cells in chunks:
            for cell in dict.fromkeys(cell for cell in cells if cell[4:8:3] != "--"):
                usual, swapped = to_seconds(cell), to_seconds(cell, day_first=True)
                votes += math.isnan(usual) - math.isnan(swapped)
                doubtful = doubtful or (cell if abs(usual - swapped) > 0 else None)
        if votes:
            self.day_first = votes > 0
        elif doubtful:
            column = self._table.describe(self._index)
            raise error(
                "N503",
                f"day and month cannot be told apart in {column}, as in {listed([doubtful])}",
                help=f"pass {option('day_first', True)} or {option('day_first', False)}",
                location=self._table.location,
            )

    def __call__(self, cells: list[str]) -> Array:
        seconds = {cell: date_value(cell, bool(self.day_first)) for cell in dict.fromkeys(cells)}
        return np.fromiter(map(seconds.__getitem__, cells), np.float64, len(cells))


def date_value(cell: str, day_first: bool) -> float:
    """As `Cells` holds it."""
    seconds = to_seconds(cell, day_first)
    return math.inf if math.isnan(seconds) and not is_missing(cell) else seconds
