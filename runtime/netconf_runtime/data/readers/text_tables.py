"""Tables in text files of one known dialect."""

import codecs
import functools
import gzip
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from netconf.diagnostics import Location, error
from netconf_runtime.data.readers.cells import clean, fold
from netconf_runtime.data.readers.dialect import BLANKS, LONGEST_LINE, Dialect, open_text, split_lines
from netconf_runtime.data.readers.files import read_bytes, reading
from netconf_runtime.data.readers.parts import Part, TableRow, path_list

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MANY_FILES = 16
SMALL_FILE = 2**20  # bytes
MARK = "\x03"
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt")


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
        # DuckDB is slow to open many small files, and miscounts the lines to skip where a cell wraps.
        if self.dialect.wraps_above or (len(self.paths) > MANY_FILES and self.paths[0].stat().st_size < SMALL_FILE):
            scan = self._scan([self._joined(connection)], 0, cells, parallel)
            source = f"""(select * from (select *, count(case when c0 = '{MARK}' then 1 end) over (rows unbounded
                preceding) as file from {scan}) where c0 is distinct from '{MARK}')"""
        else:
            source = f"(select *, file_index as file from {self._scan(self.paths, self.dialect.skip, cells, parallel)})"
        return f"""(select {", ".join(cells[:-1])}, file::integer as file,
                {last} is null or contains({last}, chr(10)) or coalesce(trim({spare}), '') <> '' as suspect
            from {source}
            where case when c0 >= '!' or (c0 = '' and c1 is null) then true
                else regexp_matches(concat({", ".join(cells)}), '\\S') end)"""

    def _scan(self, paths: Sequence[Path], skip: int, cells: Sequence[str], parallel: bool) -> str:
        scan = f"""read_csv({path_list(paths)}, auto_detect=false, header=false, skip={skip}, parallel={parallel},
            hive_partitioning=false, strict_mode=false, null_padding=true, nullstr='\x01',
            max_line_size={4 * LONGEST_LINE}, buffer_size={4 * LONGEST_LINE}"""
        if self.dialect.separator != BLANKS:
            columns = dict.fromkeys(cells, "VARCHAR")
            return f"""{scan}, delim='{self.dialect.separator}', quote='"', escape='"', columns={columns})"""
        words = ", ".join(f"words[{index}] as {cell}" for index, cell in enumerate(cells, 1))
        return f"""(select {words}, file_index from (select regexp_extract_all(line, '\\S+') as words, file_index
            from {scan}, delim='\x02', quote='', columns={{'line': 'VARCHAR'}})))"""

    def _joined(self, connection: "DuckDBPyConnection") -> Path:
        """The rows of all the files, with a mark after each file."""
        joined = Path(connection.execute("select current_setting('temp_directory')").fetchall()[0][0], "joined.csv")
        with reading(joined), joined.open("wb") as target:
            for path in self.paths:
                data = gzip.decompress(read_bytes(path)) if path.suffix.lower() == ".gz" else read_bytes(path)
                lines = data.removeprefix(codecs.BOM_UTF8).splitlines()[self.dialect.skip :]
                target.write(b"\n".join([*lines, MARK.encode(), b""]))
        return joined

    def rows(self) -> Iterator[TableRow]:
        for path in self.paths:
            with open_text(path) as file:
                for line, cells in split_lines(file, self.dialect.separator):
                    if line > self.dialect.skip:
                        yield TableRow(Location(str(path), line), cells)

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
        """Refuses a last row of sums, which would pass for an example."""
        with self.paths[-1].open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
            lines = [line for line in file.read().decode("latin-1").splitlines() if re.search(r"\w", line)]
        word = fold(lines[-1].split(self.dialect.separator)[0].strip('" ')) if lines else ""
        if _TOTAL.fullmatch(word) and sum(fold(cells[0]) == word for cells in self.sample[:-1]) == 0:
            location = functools.reduce(lambda _, row: row, self.rows()).location
            raise error("N502", "the last row holds totals, and is no example", help="delete it", location=location)
