"""Tables from text files, Parquet files and data frames, all parsed by DuckDB."""

import codecs
import functools
import glob
import os
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from netconf.diagnostics import Location, error
from netconf_runtime.data.cells import clean, fold
from netconf_runtime.data.dialect import BLANKS, LONGEST_LINE, SAMPLE_ROWS, Dialect, open_text, split_lines
from netconf_runtime.data.files import read_bytes, reading

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MANY_FILES = 16
SMALL_FILE = 2**20  # bytes
MARK = "\x03"
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt")


class Row(NamedTuple):
    location: Location
    cells: Sequence[str]


@contextmanager
def database(*, on_disk: bool = False) -> Iterator["DuckDBPyConnection"]:
    """A connection that fetches no extensions and, `on_disk`, keeps its tables in a temporary folder."""
    import duckdb

    settings: dict[str, Any] = {"autoinstall_known_extensions": False}
    with tempfile.TemporaryDirectory(prefix="netconf-") as folder:
        settings["temp_directory"] = folder
        if on_disk:
            settings |= {"memory_limit": "256MB", "threads": 2}
        with duckdb.connect(f"{folder}/rows.duckdb" if on_disk else ":memory:", config=settings) as connection:
            connection.execute("set enable_progress_bar = false")
            yield connection


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _path_list(paths: Sequence[Path]) -> str:
    here = str(Path.cwd())
    return f"[{', '.join(_literal(glob.escape(os.path.join(here, path))) for path in paths)}]"  # noqa: PTH118 (faster)


class Part(ABC):
    """Neighbouring files of one layout, or a data frame."""

    paths: Sequence[Path]
    names: tuple[str, ...]
    sample: Sequence[Sequence[str]]
    header = True
    decimal_comma = False

    @property
    def location(self) -> Location:
        return Location(str(self.paths[0]) if self.paths else "the data frame")

    @abstractmethod
    def relation(self, connection: "DuckDBPyConnection", *, parallel: bool = True) -> str:
        """SQL for the rows that are not blank: columns `c0`, `c1`..., `file`, and `suspect` for a malformed row."""

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """The same rows as text, with their places. This is slow, and serves mostly to describe a fault."""

    def check_rows(self) -> None:  # noqa: B027
        """Raises for the first malformed row, if there is one."""

    def run(self, connection: "DuckDBPyConnection", select: str) -> dict[str, Any]:
        """Completes a statement that ends in `from`, and gives its result."""
        import duckdb

        with self.failing_clearly():
            try:
                return connection.execute(select + self.relation(connection)).fetchnumpy()
            except duckdb.Error as problem:
                if "parallel" not in str(problem):  # which cannot pad rows where a cell holds a line break
                    raise
                return connection.execute(select + self.relation(connection, parallel=False)).fetchnumpy()

    @contextmanager
    def failing_clearly(self) -> Iterator[None]:
        import duckdb

        try:
            yield
        except RuntimeError as problem:
            if "interrupted" in str(problem):  # DuckDB's word for Ctrl-C
                raise KeyboardInterrupt from None
            raise
        except duckdb.Error as problem:
            self.check_rows()
            reason = str(problem).partition("\n")[0]
            remedy = "give a whole CSV, TSV or Parquet file, or a data frame"
            raise error("N501", f"cannot read the table: {reason}", help=remedy, location=self.location) from None


@dataclass(eq=False)
class TextFiles(Part):
    paths: Sequence[Path]
    dialect: Dialect

    def __post_init__(self) -> None:
        self.names, self.sample = self.dialect.names, self.dialect.sample
        self.header, self.decimal_comma = self.dialect.header, self.dialect.decimal_comma

    def relation(self, connection: "DuckDBPyConnection", *, parallel: bool = True) -> str:
        # One spare column shows a long row. An empty cell is '', so NULL shows a short one.
        cells = [f"c{index}" for index in range(len(self.names) + 1)]
        last, spare = cells[-2:]
        if len(self.paths) > MANY_FILES and self.paths[0].stat().st_size < SMALL_FILE and self.paths[0].suffix != ".gz":
            scan = self._scan([self._joined(connection)], 0, cells, parallel)
            source = f"""(select * from (select *, count(case when c0 = '{MARK}' then 1 end) over (rows unbounded
                preceding) as file from {scan}) where c0 is distinct from '{MARK}')"""
        else:
            skip = self.dialect.skip - self.dialect.breaks_above  # DuckDB counts rows, not lines
            source = f"(select *, file_index as file from {self._scan(self.paths, skip, cells, parallel)})"
        return f"""(select {", ".join(cells[:-1])}, file::integer as file,
                {last} is null or contains({last}, chr(10)) or coalesce(trim({spare}), '') <> '' as suspect
            from {source}
            where case when c0 >= '!' or (c0 = '' and c1 is null) then true
                else regexp_matches(concat({", ".join(cells)}), '\\S') end)"""

    def _scan(self, paths: Sequence[Path], skip: int, cells: Sequence[str], parallel: bool) -> str:
        scan = f"""read_csv({_path_list(paths)}, auto_detect=false, header=false, skip={skip}, parallel={parallel},
            hive_partitioning=false, strict_mode=false, null_padding=true, nullstr='\x01',
            max_line_size={4 * LONGEST_LINE}, buffer_size={4 * LONGEST_LINE}"""
        if self.dialect.separator != BLANKS:
            columns = dict.fromkeys(cells, "VARCHAR")
            return f"""{scan}, delim='{self.dialect.separator}', quote='"', escape='"', columns={columns})"""
        words = ", ".join(f"words[{index}] as {cell}" for index, cell in enumerate(cells, 1))
        return f"""(select {words}, file_index from (select regexp_extract_all(line, '\\S+') as words, file_index
            from {scan}, delim='\x02', quote='', columns={{'line': 'VARCHAR'}})))"""

    def _joined(self, connection: "DuckDBPyConnection") -> Path:
        """The rows of all the files, with a mark after each file. DuckDB is slow to open many small ones."""
        joined = Path(connection.execute("select current_setting('temp_directory')").fetchall()[0][0], "joined.csv")
        with reading(joined), joined.open("wb") as target:
            for path in self.paths:
                lines = read_bytes(path).removeprefix(codecs.BOM_UTF8).splitlines()[self.dialect.skip :]
                target.write(b"\n".join([*lines, MARK.encode(), b""]))
        return joined

    def rows(self) -> Iterator[Row]:
        for path in self.paths:
            with open_text(path) as file:
                for line, cells in split_lines(file, self.dialect.separator):
                    if line > self.dialect.skip:
                        yield Row(Location(str(path), line), cells)

    def check_rows(self) -> None:
        width = len(self.names)
        for location, cells in self.rows():
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise error(
                    "N502",
                    f"the row has {len(cells)} cell{'s' * (len(cells) != 1)}, where the table has {width} columns",
                    notes=[f"it starts with {clean(cells[0])[:40]!r}"],
                    help="give it one cell for each column, with quotes around any that holds the separator",
                    location=location,
                )
            if cells[width - 1].count("\n") and cells[width - 1].count(self.dialect.separator) >= width - 1:
                first_line = (location.line or 0) - cells[width - 1].rstrip("\n").count("\n")
                problem = "a quote in the last cell takes in the rows below it"
                raise error("N502", problem, help="close the quote", location=Location(location.file, first_line))

    def check_for_totals(self) -> None:
        """A last row of sums would pass for an example."""
        with self.paths[-1].open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
            lines = [line for line in file.read().decode("latin-1").splitlines() if re.search(r"\w", line)]
        word = fold(lines[-1].split(self.dialect.separator)[0].strip('" ')) if lines else ""
        if _TOTAL.fullmatch(word) and sum(fold(cells[0]) == word for cells in self.sample[:-1]) == 0:
            location = functools.reduce(lambda _, row: row, self.rows()).location
            raise error("N502", "the last row holds totals, and is no example", help="delete it", location=location)


class Typed(Part):
    """Parquet files or a data frame, whose columns have types and names already."""

    def __init__(self, paths: Sequence[Path] = (), frame: object = None) -> None:
        self.paths, self._frame = paths, frame
        with self.failing_clearly(), database() as connection:
            first = connection.execute(f"select * from {self._source(connection)} limit {SAMPLE_ROWS}")
            self.names = tuple(clean(column[0]) for column in first.description)
            self.sample = [_as_text(values) for values in first.fetchall()]
        if not self.sample:
            raise error("N501", "the table has no rows", help="check the export", location=self.location)

    def _source(self, connection: "DuckDBPyConnection") -> str:
        if self.paths:
            return f"read_parquet({_path_list(self.paths)}, hive_partitioning=false)"
        connection.register("frame", self._frame)
        return "frame"

    def relation(self, connection: "DuckDBPyConnection", *, parallel: bool = True) -> str:
        cells = ", ".join(f"#{index + 1} as c{index}" for index in range(len(self.names)))
        file = "file_index" if self.paths else "0"
        return f"(select {cells}, {file}::integer as file, false as suspect from {self._source(connection)})"

    def rows(self) -> Iterator[Row]:
        with database() as connection:
            result = connection.execute(f"select * exclude (suspect) from {self.relation(connection)}")
            number, previous = 0, 0
            while batch := result.fetchmany(1024):
                for *values, file in batch:
                    number, previous = number + 1 if file == previous else 1, file
                    name = str(self.paths[file]) if self.paths else self.location.file
                    yield Row(Location(name, number), _as_text(values))


def _as_text(values: Sequence[object]) -> list[str]:
    return ["" if value is None else str(value).lower() if isinstance(value, bool) else str(value) for value in values]
