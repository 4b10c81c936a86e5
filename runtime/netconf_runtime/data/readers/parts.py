"""What every kind of table gives: the names of its columns, its first rows, and the place of each row."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from netconf.diagnostics import Diagnostic, Location

SAMPLE_ROWS = 200
MOST_FAULTS = 10  # that are reported together


class TableRow(NamedTuple):
    location: Location
    cells: Sequence[str]


class Part(ABC):
    """Neighbouring files of one layout, or columns in memory."""

    paths: Sequence[Path]
    names: tuple[str, ...]
    header = True
    decimal_comma = False
    margin = 0  # the empty columns to the left of the table
    notes: Sequence[Diagnostic] = ()

    @property
    def location(self) -> Location:
        return Location(str(self.paths[0]) if self.paths else "the data frame")

    @abstractmethod
    def sample(self, index: int) -> list[str]:
        """A column's cells in the first rows."""

    @abstractmethod
    def rows(self) -> Iterator[TableRow]:
        """The rows that are not blank, as text, with their places. This is slow, and serves mostly to show a fault."""
