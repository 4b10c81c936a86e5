"""Tables in text files of one known dialect."""

import collections
import functools
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from netconf.diagnostics import Location
from netconf.files import writing
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.readers.database import Scanned, path_list, temporary_folder
from netconf_runtime.data.readers.dialect import (
    BLANKS,
    LONGEST_LINE,
    Dialect,
    sniff,
    split_lines,
    stray_quote,
    uses_quotes,
)
from netconf_runtime.data.readers.files import is_packed, open_text, read_bytes
from netconf_runtime.data.readers.layout import is_total, refuse_malformed, totals_error
from netconf_runtime.data.readers.parts import TableRow
from netconf_runtime.data.storage import PIECE_BYTES

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MANY_FILES = 16
SMALL_FILE = 2**20  # bytes
MARK = "\x03"
_NUMBER_FIRST = re.compile(rb"\s*[-+]?\.?\d")


@dataclass(eq=False)
class TextFiles(Scanned):
    paths: Sequence[Path]
    dialect: Dialect

    def __post_init__(self) -> None:
        self.layout, self.decimal_comma = self.dialect.layout, self.dialect.decimal_comma
        self.names, self.header, self.notes = self.layout.names, self.layout.header, self.layout.notes(self.location)

    def sample(self, index: int) -> list[str]:
        return [cells[index] for cells in self.layout.sample if -len(cells) <= index < len(cells)]

    def relation(self, connection: "DuckDBPyConnection", *, parallel: bool = True) -> str:
        # One spare column shows a long row. An empty cell is '', so NULL shows a short one.
        cells = [f"c{index}" for index in range(len(self.names) + 1)]
        last, spare = cells[-2:]
        if not self._needs_copy:
            source = f"(select *, file_index as file from {self._scan(self.paths, self.layout.skip, cells, parallel)})"
        elif len(self.paths) == 1:
            source = f"(select *, 0 as file from {self._scan([self._copy(connection)], 0, cells, parallel)})"
        else:
            scan = self._scan([self._copy(connection)], 0, cells, parallel)
            source = f"""(select * from (select *, count(case when c0 = '{MARK}' then 1 end) over (rows unbounded
                preceding) as file from {scan}) where c0 is distinct from '{MARK}')"""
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
            columns, quote = dict.fromkeys(cells, "VARCHAR"), '"' * self.dialect.quoted
            return (
                f"""{scan}, delim='{self.dialect.separator}', quote='{quote}', escape='{quote}', columns={columns})"""
            )
        words = ", ".join(f"words[{index}] as {cell}" for index, cell in enumerate(cells, 1))
        return f"""(select {words}, file_index from (select regexp_extract_all(line, '\\S+') as words, file_index
            from {scan}, delim='\x02', quote='', columns={{'line': 'VARCHAR'}})))"""

    @property
    def _needs_copy(self) -> bool:
        """Whether DuckDB cannot be given the files themselves.

        It knows few encodings, ignores gzip's checksum, miscounts the lines to skip where a cell wraps, and is slow to
        open many small files.
        """
        are_small = len(self.paths) > MANY_FILES and self.paths[0].stat().st_size < SMALL_FILE
        return bool(self.dialect.encoding or self.dialect.wraps_above or are_small or any(map(is_packed, self.paths)))

    def _copy(self, connection: "DuckDBPyConnection") -> Path:
        """The rows of all the files in UTF-8, with a mark between the files."""
        copy = temporary_folder(connection) / "rows.csv"
        with writing(copy), copy.open("w", encoding="utf-8", newline="") as target:
            target.writelines(self._text())
        return copy

    def _text(self) -> Iterator[str]:
        for number, path in enumerate(self.paths):
            yield f"\n{MARK}\n" if number else ""
            with open_text(path, self.dialect.encoding) as file:
                for _ in range(self.layout.skip):
                    file.readline()
                while text := file.read(PIECE_BYTES // 64):
                    yield text

    def rows(self) -> Iterator[TableRow]:
        for path in self.paths:
            with open_text(path, self.dialect.encoding) as file:
                for line, cells in split_lines(file, self.dialect.separator, self.dialect.quoted):
                    if line > self.layout.skip:
                        yield TableRow(Location(str(path), line), cells)

    def check_rows(self) -> None:
        has_stray_quote = self.dialect.separator != BLANKS and any(map(self._has_stray_quote, self.paths))
        refuse_malformed(self.rows(), len(self.names), self.dialect.separator if has_stray_quote else None)

    def _has_stray_quote(self, path: Path) -> bool:
        with open_text(path, self.dialect.encoding) as file:
            return stray_quote(file, self.dialect.separator) is not None

    def check_for_totals(self) -> None:
        """Refuses a last row of sums. Only the end of a plain file is read."""
        if self.dialect.encoding or is_packed(self.paths[-1]):
            with open_text(self.paths[-1], self.dialect.encoding) as text:
                end = "".join(collections.deque(iter(lambda: text.read(PIECE_BYTES), ""), 2))[-4096:]
        else:
            with self.paths[-1].open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
                end = file.read().decode("latin-1")
        lines = [line for line in end.splitlines() if re.search(r"\w", line)]
        if lines and is_total(lines[-1].split(self.dialect.separator)[0].strip('" '), self.layout):
            raise totals_error(functools.reduce(lambda _, row: row, self.rows()).location)


def open_texts(paths: Sequence[Path], options: DataOptions, expected: Sequence[str] | None) -> list[TextFiles]:
    """A part for each run of files with one dialect."""
    runs = itertools.groupby(zip(paths, _dialects(paths, options, expected), strict=True), lambda pair: pair[1])
    parts = [TextFiles([path for path, _ in run], dialect) for dialect, run in runs]
    parts[-1].check_for_totals()
    return parts


def _dialects(paths: Sequence[Path], options: DataOptions, expected: Sequence[str] | None) -> Iterator[Dialect]:
    """Each file's dialect. A file that begins like the first is taken to have the same, but for its quotes."""
    yield (first := sniff(paths[0], options, expected))
    usual = _opening(paths[0], first) if len(paths) > 1 and not (options.encoding or is_packed(paths[0])) else None
    for path in paths[1:]:
        if not usual or _opening(path, first) != usual:
            yield sniff(path, options, expected)
        else:
            yield replace(first, quoted=uses_quotes(path, None)) if first.separator == "\t" else first


def _opening(path: Path, dialect: Dialect) -> object:
    """The lines above the data, and the width of the first row; or None where that may be no row of data."""
    lines = read_bytes(path, 4096).splitlines()
    if len(lines) <= dialect.layout.skip:
        return None
    cells = lines[dialect.layout.skip].split(None if dialect.separator == BLANKS else dialect.separator.encode())
    is_data = dialect.layout.header or len(lines) == 1 or _NUMBER_FIRST.match(lines[dialect.layout.skip])
    return (lines[: dialect.layout.skip], len(cells)) if is_data else None
