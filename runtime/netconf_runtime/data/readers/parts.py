"""The parts of a table, which DuckDB parses: what all kinds share, and those whose columns have types."""

import glob
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from netconf.diagnostics import Location, error
from netconf_runtime.data.readers.cells import clean
from netconf_runtime.data.readers.dialect import SAMPLE_ROWS

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class TableRow(NamedTuple):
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


def path_list(paths: Sequence[Path]) -> str:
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
    def rows(self) -> Iterator[TableRow]:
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
            return f"read_parquet({path_list(self.paths)}, hive_partitioning=false)"
        connection.register("frame", self._frame)
        return "frame"

    def relation(self, connection: "DuckDBPyConnection", *, parallel: bool = True) -> str:
        cells = ", ".join(f"#{index + 1} as c{index}" for index in range(len(self.names)))
        file = "file_index" if self.paths else "0"
        return f"(select {cells}, {file}::integer as file, false as suspect from {self._source(connection)})"

    def rows(self) -> Iterator[TableRow]:
        with database() as connection:
            result = connection.execute(f"select * exclude (suspect) from {self.relation(connection)}")
            number, previous = 0, 0
            while batch := result.fetchmany(1024):
                for *values, file in batch:
                    number, previous = number + 1 if file == previous else 1, file
                    name = str(self.paths[file]) if self.paths else self.location.file
                    yield TableRow(Location(name, number), _as_text(values))


def _as_text(values: Sequence[object]) -> list[str]:
    return ["" if value is None else str(value).lower() if isinstance(value, bool) else str(value) for value in values]
