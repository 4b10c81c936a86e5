"""Predicting a few raw rows straight from Python's values, in microseconds."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from netconf.pipeline.columns import Category, Column, Date, Words
from netconf_runtime.data.fields import LARGEST
from netconf_runtime.data.pipeline.encoder import Encoder, FoundWords, coder, has_fill, word_places
from netconf_runtime.data.pipeline.parsing import date_value, words_in
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.readers.cells import as_number, as_text
from netconf_runtime.inference.outputs import meanings_of
from netconf_runtime.inference.predictions import Decoder
from netconf_runtime.network import Network

Row = Mapping[str, Any]


class RowPredictor:
    """For a model of a table, with one input and one output. It gives what reading the rows as a table would."""

    def __init__(self, net: Network) -> None:
        self.net, self.columns = net, net.metadata.features
        self._encoder, self._decoder = Encoder(self.columns), Decoder(meanings_of(net, net.metadata)[0])
        self._readers = [(column.name, _reader(column)) for column in self.columns]
        self._vocabularies = [(each.name, word_places(each)) for each in self.columns if isinstance(each, Words)]

    @classmethod
    def of(cls, net: Network) -> Self | None:
        ports, known = Ports.of(net.plan), net.metadata
        is_table = known.layout and known.layout.kind == "table" and known.features and not known.picture
        are_vectors = [port.extent for port in (*ports.inputs, *ports.outputs)] == [(), ()]
        return cls(net) if is_table and are_vectors else None

    def __call__(self, rows: Sequence[Row]) -> list[dict[str, Any]] | None:
        """None if a row needs more than that, such as a name in another letter case, or an error with its place."""
        try:
            values = np.array([[read(row[name]) for name, read in self._readers] for row in rows], np.float64)
            words = [_found_words([row[name] for row in rows], places) for name, places in self._vocabularies]
        except (LookupError, TypeError, ValueError, OverflowError):
            return None
        columns = self._decoder(self.net.predict(self._encoder(values, words)))
        return [
            dict(zip(columns, cells, strict=True))
            for cells in zip(*(c.tolist() for c in columns.values()), strict=True)
        ]


def _reader(column: Column) -> Callable[[Any], float]:
    """Gives a cell's value for the encoder, or raises ValueError."""
    takes_gaps = has_fill(column)

    def checked(value: float) -> float:
        if abs(value) <= LARGEST or (takes_gaps and math.isnan(value)):
            return value
        raise ValueError(value)

    if isinstance(column, Words):
        return lambda _: 0.0
    if isinstance(column, Category):
        code = coder(column)
        return lambda cell: checked(code(cell if type(cell) is str else as_text(cell)))
    if isinstance(column, Date):
        return lambda cell: checked(_seconds(as_text(cell), column.day_first))
    return lambda cell: checked(cell if type(cell) in (float, int) else as_number(as_text(cell)))


def _seconds(cell: str, day_first: bool | None) -> float:
    """Infinite, like any cell that cannot be read, if the order of day and month matters and is not known."""
    seconds = date_value(cell, bool(day_first))
    is_doubtful = day_first is None and not math.isnan(seconds) and seconds != date_value(cell, True)
    return math.inf if is_doubtful else seconds


def _found_words(cells: Sequence[Any], places: Mapping[str, int]) -> FoundWords:
    found = [
        (row, places[word]) for row, cell in enumerate(cells) for word in words_in(as_text(cell)) if word in places
    ]
    rows, codes = np.array(found, np.intp).reshape(-1, 2).T
    return rows, codes
