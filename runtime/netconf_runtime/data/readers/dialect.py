"""How a text table is laid out: its separator, its title lines, its header and its decimal mark.

DuckDB parses the rows, but does not decide this. Its sniffer takes a first row with one bad cell for a header, a
title for column names, and decimal commas for separators, all without a word.
"""

import csv
import gzip
import io
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from netconf.diagnostics import Location, error, wording
from netconf_runtime.data.readers.cells import clean, fold, is_missing, is_numeric, looks_numeric
from netconf_runtime.data.readers.files import reading

BLANKS = " "  # as a separator, any run of spaces and tabs
SEPARATORS = ("\t", ";", "|", ",")  # where two fit, the rarer in ordinary text wins
SAMPLE_ROWS = 200
LONGEST_LINE = 2_000_000
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+,(\d{1,2}|\d{4,})|0,\d+|\d{4,},\d+)([eE][-+]?\d+)?")  # cannot be thousands

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Dialect:
    separator: str
    skip: int  # the lines above the first row of data
    names: tuple[str, ...]  # the column numbers, where there is no header
    header: bool
    decimal_comma: bool
    title_lines: int = 0
    wraps_above: bool = False  # a quote above the data is open at the end of its line
    sample: Sequence[list[str]] = field(default=(), compare=False)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    with reading(path), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        yield file


def split_lines(lines: Iterable[str], separator: str) -> Iterator[Line]:
    """The rows that are not blank, each with the number of the line on which it ends."""
    if separator == BLANKS:
        return ((number, cells) for number, line in enumerate(lines, 1) if (cells := line.split()))
    reader = csv.reader(
        ("\n" if line.isspace() else line for line in lines), delimiter=separator, skipinitialspace=True
    )
    # A table of one column writes a missing value as "", which is no blank row.
    return ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)) or cells == [""])


def sniff(path: Path, header: bool | None, decimal_comma: bool, expected: Sequence[str] | None) -> Dialect:
    """The file's dialect. A first row with the `expected` names is a header; with None, a doubtful one is not."""
    lines = _first_lines(path)
    with reading(path):
        separator = _separator(lines)
        rows = list(split_lines(lines, separator))
    titles = list(itertools.takewhile(lambda row: _is_title(row[1], rows), rows[:-1]))
    body = [cells for _, cells in rows[len(titles) :]]
    if header is None:
        has_names = bool(expected and body and set(map(fold, expected)) <= set(map(fold, body[0])))
        header = has_names or _is_header(body, expected is not None)
    sample = body[header:]
    if not sample:
        as_text = wording(python="needs `text=True`", command="goes in --text")
        remedy = f"give a table with a row for each example; plain text {as_text}"
        raise error("N501", "the file has no rows of data", help=remedy, location=Location(str(path)))
    # A separator at the end of each row adds no column.
    filled = max((index + 1 for cells in body for index, cell in enumerate(cells) if cell.strip()), default=1)
    width = min(filled, len(body[0]) if header else statistics.mode(map(len, sample)))
    names = [clean(name).removeprefix("# ") for name in body[0][:width]] if header else map(str, range(width))
    above = rows[: len(titles) + header]
    decimal_comma = decimal_comma or (
        separator != "," and any(_DECIMAL_COMMA.fullmatch(cell.strip()) for cells in sample for cell in cells)
    )
    skip = above[-1][0] if above else 0
    wraps = any(line.count('"') % 2 for line in lines[:skip])
    return Dialect(separator, skip, tuple(names), header, decimal_comma, len(titles), wraps, sample)


def _first_lines(path: Path) -> list[str]:
    with open_text(path) as file:
        lines = list(itertools.islice(iter(lambda: file.readline(LONGEST_LINE), ""), SAMPLE_ROWS))
        line_ends = file.newlines
    if any(len(line) == LONGEST_LINE for line in lines):
        problem = f"a line is longer than {LONGEST_LINE:,} characters"
        raise error("N501", problem, help="give a table, or arrays as .npz", location=Location(str(path)))
    if isinstance(line_ends, tuple) and "\r" in line_ends:
        problem = "the file mixes old Mac line ends (CR) with others"
        raise error("N501", problem, help="save it with one kind of line end", location=Location(str(path)))
    return lines


def _separator(lines: list[str]) -> str:
    lines = [line for line in lines if not line.startswith(("#", "sep="))]
    text = "".join(lines)

    def rows_split(separator: str) -> int:
        rows = split_lines(io.StringIO(text), separator) if separator in text else ()
        return sum(len(cells) > 1 and any(cells[1:]) for _, cells in rows)

    counts = {separator: rows_split(separator) for separator in SEPARATORS}
    rows = sum(bool(line.strip()) for line in lines)
    if counts[best := max(counts, key=counts.__getitem__)] * 2 > rows:
        return best
    words = text.split()
    if len(words) >= 1.5 * rows and sum(map(looks_numeric, words)) * 2 >= len(words):
        return BLANKS
    return best if counts[best] else next((each for each in reversed(SEPARATORS) if each in text), ",")


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_title(cells: list[str], rows: list[Line]) -> bool:
    first = cells[0].strip()
    if first.startswith(("sep=", "```")):
        return True
    if not first or looks_numeric(first) or is_missing(first):
        return False
    usual = max(statistics.multimode(_filled(each) for _, each in rows))
    if first.startswith("#"):  # NumPy writes its header so
        return _filled(cells) != usual or ": " in " ".join(cells)
    return _filled(cells) * 2 <= usual and (_filled(cells) == 1 or not any(map(looks_numeric, cells)))


def _is_header(body: list[list[str]], expected: bool) -> bool:
    if len(body) < 2:
        return bool(body) and len(body[0]) > 1 and expected and not any(map(looks_numeric, body[0]))
    first, columns = body[0], list(itertools.zip_longest(*body[1:], fillvalue=""))
    above_numbers = [cell for cell, below in zip(first, columns, strict=False) if is_numeric(below)]
    if not above_numbers:
        repeated = any(cell in below for cell, below in zip(first, columns, strict=False))
        return expected and not repeated and not any(map(looks_numeric, first))
    if len(first) == 1:  # no other cell can show that `about 5.1` is a bad value, and no name
        above_numbers = [word for word in first[0].split() if "." in word] or above_numbers
    numbers = [cell for cell in above_numbers if looks_numeric(cell)]
    if len(numbers) > 2 and numbers == list(map(str, range(len(numbers)))):  # the names that pandas gives
        return all("." in cell for cell in body[1][first.index("0") :][: len(numbers) - 1])
    return not numbers and not all(map(is_missing, above_numbers))
