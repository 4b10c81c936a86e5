"""Excel's workbooks, with one table on one sheet."""

import itertools
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from netconf.diagnostics import Diagnostic, Location, NetconfError, error
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.readers.cells import as_text, has_decimal_commas, listed
from netconf_runtime.data.readers.files import reading
from netconf_runtime.data.readers.layout import find_layout, is_total, refuse_malformed, totals_error
from netconf_runtime.data.readers.memory import InMemory
from netconf_runtime.data.readers.parts import SAMPLE_ROWS, TableRow

MOST_BYTES = 256 * 2**20  # of a workbook when it is unpacked
MOST_CELLS = 20_000_000  # the empty ones too, which take no room in the file
_AS_CSV = 'save the sheet as "CSV UTF-8"'


def open_sheets(paths: Sequence[Path], options: DataOptions, expected: Sequence[str] | None) -> list[InMemory]:
    return [_open_sheet(path, options, expected) for path in paths]


def _open_sheet(path: Path, options: DataOptions, expected: Sequence[str] | None) -> InMemory:
    location, (rows, notes) = Location(str(path)), _read(path)
    margin = min((_filled(values)[0] for values in rows.values()), default=0)
    widest = max(map(len, rows.values()), default=0)
    _require_few(len(rows) * widest, location)
    rows = {line: [*values[margin:], *[None] * (widest - len(values))] for line, values in rows.items()}
    first_rows = [(line, list(map(as_text, rows[line]))) for line in itertools.islice(rows, SAMPLE_ROWS)]
    layout = find_layout(first_rows, options.header, expected, location)
    lines, width = [line for line in rows if line > layout.skip], len(layout.names)
    too_long = (line for line in lines if _filled(rows[line][width:]))
    refuse_malformed((TableRow(Location(str(path), line), list(map(as_text, rows[line]))) for line in too_long), width)
    if is_total(as_text(rows[lines[-1]][0]), layout):
        raise totals_error(Location(str(path), lines[-1]))
    columns = [np.array([rows[line][index] for line in lines], object) for index in range(width)]
    decimal_comma = options.decimal_comma or has_decimal_commas(layout.sample)  # in numbers that were typed as text
    notes += layout.notes(location)
    return InMemory(layout.names, columns, layout.header, decimal_comma, [path], np.array(lines), margin, notes)


def _read(path: Path) -> tuple[dict[int, Sequence[object]], list[Diagnostic]]:
    """The rows that are not blank by their numbers, and a note if other sheets are skipped."""
    import openpyxl

    location = Location(str(path))
    try:
        # openpyxl warns of the styles and extensions that it would lose in saving.
        with reading(path), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MOST_BYTES:
                problem = f"the workbook unpacks to more than {MOST_BYTES // 2**20} MiB"
                raise error("N514", problem, help=_AS_CSV, location=location)
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
                sheet, notes = _sheet_with_data(book, location)
                return dict(_filled_rows(sheet, location)), notes
    except NetconfError:
        raise
    except (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, TypeError, ValueError, RuntimeError) as problem:
        remedy = f"save it again as .xlsx, without a password, or {_AS_CSV}"
        raise error("N514", f"cannot read the workbook: {problem}", help=remedy, location=location) from None


def _sheet_with_data(book: Any, location: Location) -> tuple[Any, list[Diagnostic]]:
    """Beside a table, a sheet that holds only lines of text, such as a description, does not count."""
    first_rows = {
        sheet: [values for _, values in itertools.islice(_filled_rows(sheet, location), SAMPLE_ROWS)]
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    filled = [sheet for sheet, rows in first_rows.items() if rows]
    tables = [sheet for sheet in filled if not all(map(_is_prose, first_rows[sheet]))] or filled or book.worksheets[:1]
    if len(tables) > 1:
        problem = f"{len(tables)} sheets hold data: {listed(sheet.title for sheet in tables)}"
        raise error("N514", problem, help=f"hide all but one, or {_AS_CSV}", location=location)
    message = f"the sheet {listed([tables[0].title])} is read, since the others hold only lines of text"
    return tables[0], [Diagnostic("N510", "note", message, location=location)] * (len(filled) > 1)


def _is_prose(values: Sequence[object]) -> bool:
    first, *others = _filled(values)
    return not others and isinstance(values[first], str)


def _filled(values: Sequence[object]) -> list[int]:
    return [index for index, value in enumerate(values) if value is not None and str(value).strip()]


def _filled_rows(sheet: Any, location: Location) -> Iterator[tuple[int, Sequence[object]]]:
    sheet.reset_dimensions()  # some programs state a size that leaves rows out
    count = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        _require_few(count := count + len(values) + 1, location)
        if values.count(None) < len(values) and _filled(values):
            yield line, values


def _require_few(cells: int, location: Location) -> None:
    if cells > MOST_CELLS:
        remedy = f"delete any stray cells far from the table, or {_AS_CSV}"
        raise error("N514", f"the sheet spans more than {MOST_CELLS:,} cells", help=remedy, location=location)
