"""A table: the rows of one or many files, or of a data frame, with columns found by name or number."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from netconf.diagnostics import Diagnostic, Location, error, option
from netconf.diagnostics.spelling import nearest
from netconf_runtime.data.options import Columns, DataOptions
from netconf_runtime.data.readers.cells import fold, listed
from netconf_runtime.data.readers.dialect import BLANKS, Dialect, sniff
from netconf_runtime.data.readers.files import TABLE_SUFFIXES, read_bytes
from netconf_runtime.data.readers.parts import Part, TableRow, Typed, database
from netconf_runtime.data.readers.text_tables import TextFiles
from netconf_runtime.data.storage import PIECE_BYTES, Array

# How a column is parsed, as SQL. What cannot be parsed becomes NaN.
TEXT = "coalesce({cell}::varchar, '')"
FLOAT = "coalesce(try_cast({number} as float), 'nan')"
DOUBLE = "coalesce(try_cast({number} as double), 'nan')"
MOMENT = "coalesce(try_cast({number} as double), epoch(try_cast({cell}::varchar as timestamp)), 'nan')"

_NUMBER_FIRST = re.compile(rb"\s*[-+]?\.?\d")


class Chunk(NamedTuple):
    files: Array  # each row's file, by its place in `Table.files`
    columns: list[Array]


class Table:
    def __init__(self, parts: Sequence[Part], *, on_disk: bool = False) -> None:
        self.parts, self.on_disk = parts, on_disk
        self.files = [path for part in parts for path in part.paths]
        first = parts[0]
        self.names, self.header, self.location = first.names, first.header, first.location

    @classmethod
    def open(cls, files: Sequence[Path], options: DataOptions, *, expected: Sequence[str] | None = ()) -> Self:
        """`expected` holds the names that a header is known to have, or is None if there is likely none."""
        if files[0].suffix.lower() == ".parquet":
            return cls([Typed(files)], on_disk=bool(options.stream))
        dialects = _dialects(files, lambda path: sniff(path, options.header, options.decimal_comma, expected))
        groups = itertools.groupby(zip(files, dialects, strict=True), lambda pair: pair[1])
        parts = [TextFiles([path for path, _ in group], dialect) for dialect, group in groups]
        parts[-1].check_for_totals()
        return cls(parts, on_disk=bool(options.stream))

    @property
    def notes(self) -> list[Diagnostic]:
        titled = [part for part in self.parts if isinstance(part, TextFiles) and part.dialect.title_lines]
        message = "the text above the table is taken as a title, and skipped"
        return [Diagnostic("N510", "note", message, location=part.location) for part in titled[:1]]

    def sample(self, index: int) -> list[str]:
        return [cells[index] for cells in self.parts[0].sample if -len(cells) <= index < len(cells)]

    def describe(self, index: int) -> str:
        return f"column `{self.names[index]}`" if self.header else f"column {index} (counting from 0)"

    def lookup(self, name: str) -> int | None:
        return _position(self.names, name, self.location)

    def find(self, columns: Columns) -> list[int]:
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
        if name.lower().endswith((*TABLE_SUFFIXES, ".npy")):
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
        return Location(place.file, place.line, column + 1), cells[column].strip()

    @contextmanager
    def parsed(self, columns: Sequence[tuple[int, str]]) -> Iterator[Callable[[], Iterator[Chunk]]]:
        """Parses those columns alone, once, and gives a function that goes through them in chunks."""
        with database(on_disk=self.on_disk) as connection:
            held, first_file = [], 0
            for number, part in enumerate(self.parts):
                cells = [(f"c{self.index_in(part, index)}", how) for index, how in columns]
                mark = "translate({}, ',.', '.!')" if part.decimal_comma else "{}"
                values = [
                    f"{how.format(cell=cell, number=mark.format(cell))} as v{n}" for n, (cell, how) in enumerate(cells)
                ]
                select = f"select suspect, file + {first_file} as file, {', '.join(values)} from "
                if self.on_disk:
                    select = ("insert into parsed " if number else "create table parsed as ") + select
                held.append(part.run(connection, select))
                first_file += len(part.paths)

            def from_disk() -> Iterator[dict[str, Array]]:
                step = max(PIECE_BYTES // (4 * len(columns) + 32), 2048)
                for start in range(0, connection.execute("select count(*) from parsed").fetchall()[0][0], step):
                    yield connection.execute(
                        f"from parsed where rowid between {start} and {start + step - 1}"
                    ).fetchnumpy()

            if self.on_disk:
                suspect = connection.execute("select bool_or(suspect) from parsed").fetchall()[0][0]
            else:
                suspect = any(result["suspect"].any() for result in held)
            if suspect:
                for part in self.parts:
                    part.check_rows()
            yield lambda: map(_chunk, from_disk() if self.on_disk else held)


def _chunk(result: dict[str, Any]) -> Chunk:
    _, files, *columns = result.values()
    return Chunk(files, columns)


def _position(names: Sequence[str], name: str, location: Location) -> int | None:
    found = [index for index, each in enumerate(names) if each == name]
    found = found or [index for index, each in enumerate(names) if fold(each) == fold(name)]
    if len(found) > 1:
        raise error("N504", f"{len(found)} columns are named `{name}`", help="rename all but one", location=location)
    return found[0] if found else None


def _dialects(files: Sequence[Path], examine: Callable[[Path], Dialect]) -> Iterator[Dialect]:
    """Each file's dialect. A file that begins like the first is taken to have the same."""
    first = examine(files[0])
    yield first
    if len(files) > 1:
        usual = _opening(files[0], first)
        yield from (first if usual and _opening(path, first) == usual else examine(path) for path in files[1:])


def _opening(path: Path, dialect: Dialect) -> object:
    """The lines above the data, and the width of the first row; or None where that may be no row of data."""
    lines = read_bytes(path, 4096).splitlines()
    if len(lines) <= dialect.skip:
        return None
    cells = lines[dialect.skip].split(None if dialect.separator == BLANKS else dialect.separator.encode())
    is_data = dialect.header or len(lines) == 1 or _NUMBER_FIRST.match(lines[dialect.skip])
    return (lines[: dialect.skip], len(cells)) if is_data else None
