"""Parts of a table that DuckDB parses, into memory or into temporary files."""

import glob
import os
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netconf.diagnostics import error
from netconf_runtime.data.readers.cells import natural
from netconf_runtime.data.readers.parts import Part
from netconf_runtime.data.storage import PIECE_BYTES, Array

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

VECTOR_ROWS = 2048  # the rows that DuckDB works on at once
MOST_VECTORS = 16  # in a piece on disk, which keeps it small even where the cells are long texts


@contextmanager
def database(*, on_disk: bool = False, width: int = 1) -> Iterator["DuckDBPyConnection"]:
    """A connection that fetches no extensions. `on_disk`, it has just the memory for some rows of that `width`."""
    import duckdb

    settings: dict[str, Any] = {"autoinstall_known_extensions": False}
    with tempfile.TemporaryDirectory(prefix="netconf-") as folder:
        settings["temp_directory"] = folder
        if on_disk:  # one thread writes the pieces in the order of the rows
            settings |= {"memory_limit": f"{max(256, width // 3)}MB", "threads": 1}
        with duckdb.connect(config=settings) as connection:
            connection.execute("set enable_progress_bar = false")
            # The search takes time by the square of the columns, which have nothing in common.
            connection.execute("set disabled_optimizers = 'common_subexpressions'")
            yield connection


def temporary_folder(connection: "DuckDBPyConnection") -> Path:
    return Path(connection.execute("select current_setting('temp_directory')").fetchall()[0][0])


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def path_list(paths: Sequence[Path]) -> str:
    here = str(Path.cwd())
    return f"[{', '.join(_literal(glob.escape(os.path.join(here, path))) for path in paths)}]"  # noqa: PTH118 (faster)


def parquet_scan(paths: Sequence[Path]) -> str:
    return f"read_parquet({path_list(paths)}, hive_partitioning=false)"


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
        self, connection: "DuckDBPyConnection", values: Sequence[str], *, on_disk: bool
    ) -> Callable[[], Iterator[list[Array]]]:
        """Computes the SQL `values` for all rows, once. The function gives the columns piece by piece."""
        select = f"select {', '.join(f'{value} as v{n}' for n, value in enumerate(values))}, suspect from "
        if not on_disk:
            *columns, suspect = self._run(connection, select).values()
            if suspect.any():
                self.check_rows()
            return lambda: iter([columns])
        # A file for each piece, since the memory for one of DuckDB's own tables grows with its rows times its columns.
        folder = tempfile.mkdtemp(dir=temporary_folder(connection))
        rows = VECTOR_ROWS * min(max(PIECE_BYTES // (8 * len(values) * VECTOR_ROWS), 1), MOST_VECTORS)
        target = f""") to {_literal(folder)} (format parquet, row_group_size {rows}, row_groups_per_file 1,
            compression uncompressed, dictionary_size_limit 0, write_bloom_filter false, overwrite)"""
        self._run(connection, f"copy ({select}", target)
        pieces = [parquet_scan([path]) for path in sorted(Path(folder).iterdir(), key=lambda path: natural(path.name))]
        if any(fetch(connection, f"select suspect from {piece}")["suspect"].any() for piece in pieces):
            self.check_rows()
        return lambda: (list(fetch(connection, f"from {piece}").values())[:-1] for piece in pieces)

    def _run(self, connection: "DuckDBPyConnection", before: str, after: str = "") -> dict[str, Array]:
        """The result of the statement that has the rows between its two halves."""
        import duckdb

        with self.failing_clearly():
            try:
                return fetch(connection, before + self.relation(connection) + after)
            except duckdb.Error as problem:
                if "parallel" not in str(problem):  # which cannot pad rows where a cell holds a line break
                    raise
                return fetch(connection, before + self.relation(connection, parallel=False) + after)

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
