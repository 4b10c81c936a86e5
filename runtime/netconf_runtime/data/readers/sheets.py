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

from netconf.diagnostics import Location, NetconfError, error
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.readers.cells import as_text, listed
from netconf_runtime.data.readers.files import reading
from netconf_runtime.data.readers.layout import Line, find_layout, is_total, refuse_malformed, totals_error
from netconf_runtime.data.readers.memory import InMemory
from netconf_runtime.data.readers.parts import SAMPLE_ROWS, TableRow

MOST_BYTES = 256 * 2**20  # of a workbook when it is unpacked
MOST_CELLS = 20_000_000  # the empty ones too, which take no room in the file
_AS_CSV = 'save the sheet as "CSV UTF-8"'


def open_sheets(paths: Sequence[Path], options: DataOptions, expected: Sequence[str] | None) -> list[InMemory]:
    return [_open_sheet(path, options, expected) for path in paths]


def _open_sheet(path: Path, options: DataOptions, expected: Sequence[str] | None) -> InMemory:
    location, rows = Location(str(path)), _rows(path)
    margin = min((next(i for i, cell in enumerate(cells) if cell.strip()) for _, cells in rows), default=0)
    widest = max((len(cells) for _, cells in rows), default=0)
    _require_few(len(rows) * widest, location)
    rows = [(line, cells[margin:] + [""] * (widest - len(cells))) for line, cells in rows]
    layout = find_layout(rows[:SAMPLE_ROWS], options.header, expected, location)
    body, width = [row for row in rows if row[0] > layout.skip], len(layout.names)
    refuse_malformed((TableRow(Location(location.file, line), cells) for line, cells in body), width)
    if is_total(body[-1][1][0], layout):
        raise totals_error(Location(location.file, body[-1][0]))
    columns = [np.array([cells[index] for _, cells in body], object) for index in range(width)]
    lines, notes = np.array([line for line, _ in body]), layout.notes(location)
    return InMemory(layout.names, columns, layout.header, paths=[path], lines=lines, margin=margin, notes=notes)


def _rows(path: Path) -> list[Line]:
    """The rows that are not blank, of the one visible sheet that has any."""
    import openpyxl

    location = Location(str(path))
    try:
        # openpyxl warns of the styles and extensions that it would lose in saving.
        with reading(path), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MOST_BYTES:
                problem = f"the workbook unpacks to more than {MOST_BYTES // 2**20} MiB"
                raise error("N514", problem, help=_AS_CSV, location=location)
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
                shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
                filled = [sheet for sheet in shown if any(itertools.islice(_filled_rows(sheet, location), 1))]
                if len(filled) > 1:
                    problem = f"{len(filled)} sheets hold data: {listed(sheet.title for sheet in filled)}"
                    raise error("N514", problem, help=f"hide all but one, or {_AS_CSV}", location=location)
                return list(_filled_rows(filled[0], location)) if filled else []
    except NetconfError:
        raise
    except (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, TypeError, ValueError, RuntimeError) as problem:
        remedy = f"save it again as .xlsx, without a password, or {_AS_CSV}"
        raise error("N514", f"cannot read the workbook: {problem}", help=remedy, location=location) from None


def _filled_rows(sheet: Any, location: Location) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state a size that leaves rows out
    count = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        _require_few(count := count + len(values) + 1, location)
        if values.count(None) < len(values) and any(map(str.strip, cells := list(map(as_text, values)))):
            yield line, cells


def _require_few(cells: int, location: Location) -> None:
    if cells > MOST_CELLS:
        remedy = f"delete any stray cells far from the table, or {_AS_CSV}"
        raise error("N514", f"the sheet spans more than {MOST_CELLS:,} cells", help=remedy, location=location)
