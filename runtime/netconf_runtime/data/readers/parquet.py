"""Parquet files, whose columns have types and names already."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np

from netconf.diagnostics import Location, error
from netconf_runtime.data.readers.cells import clean
from netconf_runtime.data.readers.database import Scanned, database, fetch, parquet_scan, path_list
from netconf_runtime.data.readers.memory import texts
from netconf_runtime.data.readers.parts import SAMPLE_ROWS, TableRow
from netconf_runtime.data.storage import Array

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

ROWS_AT_ONCE = 16_384
_TYPED = re.compile(r"BOOLEAN|U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)|DATE|TIMESTAMP[\w ]*")


def open_parquet(paths: Sequence[Path], *_: object) -> list["ParquetFiles"]:
    """A part for each run of files with the same columns. DuckDB would cast them all to the first file's types."""
    with database() as connection:
        files = [ParquetFiles(path, connection) for path in paths]
        parts = []
        for _columns, (first, *others) in itertools.groupby(files, lambda file: (file.names, file.types, file.zones)):
            first.paths = [file.paths[0] for file in (first, *others)]
            parts.append(first)
        parts[0].take_sample(connection)
    return parts


class ParquetFiles(Scanned):
    def __init__(self, path: Path, connection: "DuckDBPyConnection") -> None:
        self.paths = [path]
        with self.failing_clearly():
            columns = connection.execute(f"from {parquet_scan([path])} limit 0").description
            self.names, self.types = tuple(clean(each[0]) for each in columns), [str(each[1]) for each in columns]
            zoned = [index for index, kind in enumerate(self.types) if kind == "TIMESTAMP WITH TIME ZONE"]
            self.zones = {index: _zone(connection, path, columns[index][0]) for index in zoned}

    def take_sample(self, connection: "DuckDBPyConnection") -> None:
        self._sample = self._texts(connection, self.paths, 0, SAMPLE_ROWS)
        if not len(self._sample[0]):
            raise error("N501", "the table has no rows", help="check the export", location=self.location)

    def sample(self, index: int) -> list[str]:
        return list(self._sample[index])

    def is_typed(self, index: int) -> bool:
        return _TYPED.fullmatch(self.types[index]) is not None

    def plain(self, index: int, values: Array) -> Array:
        if zone := self.zones.get(index):
            moments = values.astype("datetime64[us]").tolist()
            return np.array([each and each.replace(tzinfo=UTC).astimezone(zone) for each in moments], object)
        if not isinstance(values, np.ma.MaskedArray):
            return values
        if values.dtype.kind in "fM":
            return np.asarray(values.filled(np.nan if values.dtype.kind == "f" else np.datetime64("NaT")))
        return np.array(values.tolist(), object)

    def relation(self, connection: "DuckDBPyConnection", *, parallel: bool = True) -> str:
        return f"(select *, file_index::integer as file, false as suspect from {self._numbered(self.paths)})"

    def rows(self) -> Iterator[TableRow]:
        with database() as connection:
            for path in self.paths:
                for start in itertools.count(0, ROWS_AT_ONCE):
                    columns = self._texts(connection, [path], start, ROWS_AT_ONCE)
                    for number, cells in enumerate(zip(*columns, strict=True), start + 1):
                        yield TableRow(Location(str(path), number), cells)
                    if len(columns[0]) < ROWS_AT_ONCE:
                        break

    def _numbered(self, paths: Sequence[Path]) -> str:
        return f"{parquet_scan(paths)} as numbered({', '.join(f'c{index}' for index in range(len(self.names)))})"

    def _texts(self, connection: "DuckDBPyConnection", paths: Sequence[Path], start: int, count: int) -> list[Array]:
        cells = ", ".join(f"c{index}" + "::varchar" * (not self.is_typed(index)) for index in range(len(self.names)))
        with self.failing_clearly():
            columns = fetch(connection, f"select {cells} from {self._numbered(paths)} limit {count} offset {start}")
        return [texts(self.plain(index, values)) for index, values in enumerate(columns.values())]


def _zone(connection: "DuckDBPyConnection", path: Path, name: str) -> tzinfo:
    """Parquet keeps times in UTC. pandas adds the zone that they had, as a name or an offset."""
    query = f"select value from parquet_kv_metadata({path_list([path])}) where key = 'pandas'"
    with suppress(LookupError, TypeError, ValueError, OSError):
        columns = json.loads(connection.execute(query).fetchall()[0][0])["columns"]
        zone = {column["field_name"]: column["metadata"] for column in columns}[name]["timezone"]
        return (datetime.strptime(zone, "%z").tzinfo or UTC) if zone[0] in "+-" else ZoneInfo(zone)
    return UTC
