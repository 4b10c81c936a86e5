"""Parts of a table that DuckDB parses, into memory or into a temporary file."""

import glob
import os
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netconf.diagnostics import error
from netconf_runtime.data.readers.parts import Part
from netconf_runtime.data.storage import PIECE_BYTES, Array

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

VECTOR_ROWS = 2048  # the rows that DuckDB works on at once


@contextmanager
def database(*, on_disk: bool = False, width: int = 1) -> Iterator["DuckDBPyConnection"]:
    """A connection that fetches no extensions and, `on_disk`, keeps tables of that `width` in a temporary folder."""
    import duckdb

    settings: dict[str, Any] = {"autoinstall_known_extensions": False}
    with tempfile.TemporaryDirectory(prefix="netconf-") as folder:
        settings["temp_directory"] = folder
        if on_disk:
            settings |= {"memory_limit": f"{max(256, width // 3)}MB", "threads": 2}
        with duckdb.connect(config=settings) as connection:
            connection.execute("set enable_progress_bar = false")
            if on_disk:  # DuckDB holds whole row groups in memory, and a block for each of their columns
                sizes = f"row_group_size {_rows_at_once(width)}, block_size 16384"
                connection.execute(f"attach {_literal(f'{folder}/rows.duckdb')} as disk ({sizes}); use disk")
            yield connection


def _rows_at_once(width: int) -> int:
    return max(PIECE_BYTES // (8 * width + 32) // VECTOR_ROWS, 1) * VECTOR_ROWS


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def path_list(paths: Sequence[Path]) -> str:
    here = str(Path.cwd())
    return f"[{', '.join(_literal(glob.escape(os.path.join(here, path))) for path in paths)}]"  # noqa: PTH118 (faster)


class Scanned(Part):
    """Files that DuckDB reads."""

    @abstractmethod
    def relation(self, connection: "DuckDBPyConnection", *, parallel: bool = True) -> str:
        """SQL for the rows that are not blank: columns `c0`, `c1`..., `file`, and `suspect` for a malformed row."""

    def check_rows(self) -> None:
        """Raises for the first malformed rows, if there are any."""

    def is_typed(self, index: int) -> bool:
        """Whether a column holds numbers, truth values or dates, and not their text."""
        return False

    def plain(self, index: int, values: Array) -> Array:
        """A typed column, from the form in which DuckDB gives it to that of a column in memory."""
        return values

    def select(
        self, connection: "DuckDBPyConnection", values: Sequence[str], table: str | None
    ) -> Callable[[], Iterator[list[Array]]]:
        """Computes the SQL `values` once, into a `table` if one is named. The function gives them piece by piece."""
        select = f"select {', '.join(f'{value} as v{n}' for n, value in enumerate(values))}, suspect from "
        if table is None:
            *columns, suspect = self._run(connection, select).values()
            if suspect.any():
                self.check_rows()
            return lambda: iter([columns])
        self._run(connection, f"create table {table} as {select}")
        ((count, suspect),) = connection.execute(f"select count(*), bool_or(suspect) from {table}").fetchall()
        if suspect:
            self.check_rows()

        def pieces() -> Iterator[list[Array]]:
            step = _rows_at_once(len(values))
            for start in range(0, count, step):
                piece = f"select * exclude (suspect) from {table} where rowid between {start} and {start + step - 1}"
                yield list(fetch(connection, piece).values())

        return pieces

    def _run(self, connection: "DuckDBPyConnection", select: str) -> dict[str, Array]:
        """Completes a statement that ends in `from`, and gives its result."""
        import duckdb

        with self.failing_clearly():
            try:
                return fetch(connection, select + self.relation(connection))
            except duckdb.Error as problem:
                if "parallel" not in str(problem):  # which cannot pad rows where a cell holds a line break
                    raise
                return fetch(connection, select + self.relation(connection, parallel=False))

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


def fetch(connection: "DuckDBPyConnection", query: str) -> dict[str, Any]:
    return connection.execute(query).fetchnumpy()
