"""A table: the rows of one or many files, or of a data frame, with columns found by name or number."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from netconf.diagnostics import Diagnostic, Location, error, option
from netconf.diagnostics.spelling import nearest
from netconf_runtime.data.options import Columns, DataOptions
from netconf_runtime.data.readers.cells import MISSING, fold, listed
from netconf_runtime.data.readers.database import Scanned, database
from netconf_runtime.data.readers.files import TABLE_SUFFIXES
from netconf_runtime.data.readers.memory import InMemory, in_memory, numbers, texts
from netconf_runtime.data.readers.parquet import open_parquet
from netconf_runtime.data.readers.parts import Part, TableRow
from netconf_runtime.data.readers.sheets import open_sheets
from netconf_runtime.data.readers.text_tables import TextFiles, open_texts
from netconf_runtime.data.readers.ts_files import is_ts, open_ts
from netconf_runtime.data.storage import Array

# How a column is parsed, as SQL. A NUMBER is NaN where the cell is missing, and +inf where it is no finite number.
TEXT = "coalesce({cell}::varchar, '')"
NUMBER = f"""coalesce(try_cast({{number}} as double), case
    when lower(trim({TEXT}, ' \t\r\n\xa0')) in {tuple(sorted(MISSING))} then 'nan'::double else 'inf' end)"""

MANY_NUMBERS = 500  # columns, from which they are parsed as one list: DuckDB takes 1 ms to set up each expression
_UNNAMED = re.compile(r"__index_level_\d+__|Unnamed: \d+(\.\d+)?")  # what pandas calls a column without a name


class Chunk(NamedTuple):
    files: Array  # each row's file, by its place in `Table.files`
    columns: list[Array]


class Table:
    def __init__(self, parts: Sequence[Part], *, on_disk: bool = False) -> None:
        self.parts, self.on_disk = parts, on_disk
        self.files = [path for part in parts for path in part.paths]
        first = parts[0]
        self.names = tuple("" if _UNNAMED.fullmatch(name) else name for name in first.names)
        self.header, self.location = first.header, first.location

    @classmethod
    def open(cls, files: Sequence[Path], options: DataOptions, *, expected: Sequence[str] | None = ()) -> Self:
        """`expected` holds the names that a header is known to have, or is None if there is likely none."""
        runs = itertools.groupby(files, _opener)
        parts = [part for opener, paths in runs for part in opener(list(paths), options, expected)]
        return cls(parts, on_disk=bool(options.stream))

    @classmethod
    def of(cls, data: Any) -> Self:
        """A data frame, a dict of columns, a list of rows, or one row."""
        return cls([in_memory(data)])

    @property
    def identity(self) -> object:
        """Equal for tables of the same text files, which are read in the same way."""
        parts = [(part.paths, part.dialect) if isinstance(part, TextFiles) else part for part in self.parts]
        return type(self), self.on_disk, parts

    @property
    def notes(self) -> list[Diagnostic]:
        return next((list(part.notes) for part in self.parts if part.notes), [])

    def sample(self, index: int) -> list[str]:
        return self.parts[0].sample(index)

    def describe(self, index: int) -> str:
        return f"column `{self.names[index]}`" if self.header else f"column {index} (counting from 0)"

    def lookup(self, name: str) -> int | None:
        return _position(self.parts[0].names if _UNNAMED.fullmatch(name) else self.names, name, self.location)

    def find(self, columns: Columns | list[str]) -> list[int]:
        if not isinstance(columns, str | int):
            return [index for each in columns for index in self.find(each)]
        name = str(columns).strip()
        if (index := self.lookup(name)) is not None:
            return [index]
        if re.fullmatch(r"-?\d{1,9}", name) and -len(self.names) <= int(name) < len(self.names):
            return [int(name) % len(self.names)]
        if "," in name:
            return self.find(name.split(","))
        if ".." in name.strip("."):
            first, last = (self.find(end)[0] for end in name.split("..", 1))
            return list(range(min(first, last), max(first, last) + 1))
        return [self.named(name)]

    def named(self, name: str, remedy: str | None = None) -> int:
        if (index := self.lookup(name)) is not None:
            return index
        known = (
            f"the columns are {listed(self.names)}" if self.header else "the first row is read as data, not as names"
        )
        remedy = remedy or self._remedy(name)
        raise error("N504", f"there is no column `{name}`", notes=[known], help=remedy, location=self.location)

    def _remedy(self, name: str) -> str:
        if name.lower().endswith((*TABLE_SUFFIXES, ".npy", ".xlsx")):
            files = f"a file of features goes in {option('data')}, and one of labels in {option('labels')}"
            return f"name a column here; {files}"
        if self.header and (guess := nearest(name, self.names)):
            return f"did you mean `{guess}`?"
        header = f"{option('header', True)} and {option('header', False)} say what row 1 is"
        return f"name one, or give a number from 0 to {len(self.names) - 1}; {header}"

    def index_in(self, part: Part, index: int) -> int:
        """Where one of the files has a column of the first file."""
        first = self.parts[0]
        if part.names == first.names:
            return index
        by_position = index if len(part.names) == len(first.names) else None
        found = (
            _position(part.names, first.names[index], part.location) if part.header and first.header else by_position
        )
        if found is None:
            raise error(
                "N504",
                f"this file has the columns {listed(part.names)}",
                notes=[f"{first.location} has {listed(first.names)}"],
                help="give all the files the same columns",
                location=part.location,
            )
        return found

    def rows(self) -> Iterator[tuple[Part, TableRow]]:
        return ((part, row) for part in self.parts for row in part.rows())

    def locate(self, row: int, index: int) -> tuple[Location, str]:
        """The place and the text of a cell."""
        part, (place, cells) = next(itertools.islice(self.rows(), row, None))
        column = self.index_in(part, index) % len(cells)
        return Location(place.file, place.line, part.margin + column + 1), cells[column].strip()

    @contextmanager
    def parsed(self, columns: Sequence[tuple[int, str]]) -> Iterator[Callable[[], Iterator[Chunk]]]:
        """Parses those columns alone, once, and gives a function that goes through them in chunks."""
        with ExitStack() as stack:
            sources: list[Callable[[], Iterator[Chunk]]] = []
            connection, first_file = None, 0
            for part in self.parts:
                own = [(self.index_in(part, index), how) for index, how in columns]
                if isinstance(part, Scanned):
                    connection = connection or stack.enter_context(
                        database(on_disk=self.on_disk, width=len(part.names))
                    )
                    numeric = [at for at, (index, how) in enumerate(own) if how == NUMBER and not part.is_typed(index)]
                    bundled = set(numeric if len(numeric) >= MANY_NUMBERS and not self.on_disk else ())
                    values = [f"file + {first_file}", *_values(part, own, bundled)]
                    pieces = part.select(connection, values, on_disk=self.on_disk)
                    chunks = functools.partial(_scanned_chunks, part, own, bundled, pieces)
                    sources.append(chunks if self.on_disk else list(chunks()).__iter__)
                elif isinstance(part, InMemory):
                    found = [_converted(part, part.columns[index], how) for index, how in own]
                    sources.append([Chunk(np.full(len(part), first_file), found)].__iter__)
                first_file += len(part.paths)
            yield lambda: (chunk for source in sources for chunk in source())


def _values(part: Scanned, columns: Sequence[tuple[int, str]], bundled: Set[int]) -> Iterator[str]:
    """SQL for each column, and last for one list of all the numbers at the places that are `bundled`."""
    for place, (index, how) in enumerate(columns):
        if place not in bundled:
            yield f"c{index}" if part.is_typed(index) else _sql(part, f"c{index}", how)
    if bundled:
        cells = ", ".join(f"c{columns[place][0]}::varchar" for place in sorted(bundled))
        yield f"list_transform([{cells}], lambda cell: {_sql(part, 'cell', NUMBER)})"


def _sql(part: Scanned, cell: str, how: str) -> str:
    return how.format(cell=cell, number=f"translate({cell}, ',.', '.!')" if part.decimal_comma else f"{cell}::varchar")


def _converted(part: Part, values: Array, how: str) -> Array:
    return texts(values) if how == TEXT else numbers(values, part.decimal_comma)


def _scanned_chunks(
    part: Scanned, columns: Sequence[tuple[int, str]], bundled: Set[int], pieces: Callable[[], Iterator[list[Array]]]
) -> Iterator[Chunk]:
    for files, *found in pieces():
        if bundled:
            listed_numbers, others = iter(np.array(found.pop().tolist()).reshape(-1, len(bundled)).T), iter(found)
            found = [next(listed_numbers if place in bundled else others) for place in range(len(columns))]
        for place, (index, how) in enumerate(columns):
            if part.is_typed(index):
                found[place] = _converted(part, part.plain(index, found[place]), how)
            elif how != TEXT:
                found[place][found[place] == -np.inf] = np.inf
        yield Chunk(files, found)


def _position(names: Sequence[str], name: str, location: Location) -> int | None:
    if names.count(name) == 1:  # the usual case, which must be quick for thousands of columns
        return names.index(name)
    found = [index for index, each in enumerate(names) if each == name]
    found = found or [index for index, each in enumerate(names) if fold(each) == fold(name)]
    if len(found) > 1:
        raise error("N504", f"{len(found)} columns are named `{name}`", help="rename all but one", location=location)
    return found[0] if found else None


def _opener(path: Path) -> Callable[[Sequence[Path], DataOptions, Sequence[str] | None], Sequence[Part]]:
    if is_ts(path):
        return open_ts
    if path.suffix.lower() == ".parquet":
        return open_parquet
    return open_sheets if path.suffix.lower() in (".xlsx", ".xlsm") else open_texts
