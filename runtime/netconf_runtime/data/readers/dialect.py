"""How a text table is laid out: its separator, its quotes, its header and its decimal mark.

DuckDB parses the rows, but does not decide this. Its sniffer takes a first row with one bad cell for a header, a
title for column names, and decimal commas for separators, all without a word.
"""

import collections
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from netconf.diagnostics import Location, error
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.readers.cells import has_decimal_commas, looks_numeric
from netconf_runtime.data.readers.files import open_text, reading
from netconf_runtime.data.readers.layout import Layout, Line, find_layout
from netconf_runtime.data.readers.parts import SAMPLE_ROWS

BLANKS = " "  # as a separator, any run of spaces and tabs
SEPARATORS = ("\t", ";", "|", ",")  # where two fit, the rarer in ordinary text wins
LONGEST_LINE = 2_000_000
QUOTE_SAMPLE = 2**20  # characters
_OPENING_QUOTE = re.compile(r'(?<![^\t\n])"')
_QUOTED = re.compile(r'(?<![^\t\n])"[^"\t\n]*"(?![^\t\n])')


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool  # quotes enclose cells, and are no part of their text
    decimal_comma: bool
    encoding: str | None
    layout: Layout
    wraps_above: bool  # a quote above the data is open at the end of its line


def split_lines(lines: Iterable[str], separator: str, quoted: bool) -> Iterator[Line]:
    """The rows that are not blank, each with the number of the line on which it ends."""
    if separator == BLANKS:
        return ((number, cells) for number, line in enumerate(lines, 1) if (cells := line.split()))
    reader = csv.reader(
        ("\n" if line.isspace() else line for line in lines),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    # A table of one column writes a missing value as "", which is no blank row.
    return ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)) or cells == [""])


def sniff(path: Path, options: DataOptions, expected: Sequence[str] | None) -> Dialect:
    """The file's dialect. `expected` is as for `find_layout`."""
    lines = _first_lines(path, options.encoding)
    tabs_quoted = not any("\t" in line for line in lines) or uses_quotes(path, options.encoding)
    with reading(path):
        separator = _separator(lines, tabs_quoted)
        quoted = tabs_quoted or separator != "\t"
        rows = list(split_lines(lines, separator, quoted))
    layout = find_layout(rows, options.header, expected, Location(str(path)))
    decimal_comma = options.decimal_comma or (separator != "," and has_decimal_commas(layout.sample))
    wraps = any(line.count('"') % 2 for line in lines[: layout.skip])
    return Dialect(separator, quoted, decimal_comma, options.encoding, layout, wraps)


def _first_lines(path: Path, encoding: str | None) -> list[str]:
    with open_text(path, encoding) as file:
        lines = list(itertools.islice(iter(lambda: file.readline(LONGEST_LINE), ""), SAMPLE_ROWS))
        line_ends = file.newlines
    if any(len(line) == LONGEST_LINE for line in lines):
        problem = f"a line is longer than {LONGEST_LINE:,} characters"
        raise error("N501", problem, help="give a table, or arrays as .npz", location=Location(str(path)))
    if isinstance(line_ends, tuple) and "\r" in line_ends:
        problem = "the file mixes old Mac line ends (CR) with others"
        raise error("N501", problem, help="save it with one kind of line end", location=Location(str(path)))
    return lines


def _separator(lines: list[str], tabs_quoted: bool) -> str:
    lines = [line for line in lines if not line.startswith(("#", "sep="))]
    text = "".join(lines)

    def rows_split(separator: str) -> int:
        quoted = tabs_quoted or separator != "\t"
        rows = split_lines(io.StringIO(text), separator, quoted) if separator in text else ()
        return sum(len(cells) > 1 and any(cells[1:]) for _, cells in rows)

    counts = {separator: rows_split(separator) for separator in SEPARATORS}
    rows = sum(bool(line.strip()) for line in lines)
    if counts[best := max(counts, key=counts.__getitem__)] * 2 > rows:
        return best
    words = text.split()
    if len(words) >= 1.5 * rows and sum(map(looks_numeric, words)) * 2 >= len(words):
        return BLANKS
    if 0 < 4 * counts[best] < rows:  # one column of text, in which a few cells hold that mark
        return next((each for each in reversed(SEPARATORS) if not counts[each]), best)
    return best if counts[best] else next((each for each in reversed(SEPARATORS) if each in text), ",")


def uses_quotes(path: Path, encoding: str | None) -> bool:
    """Whether quotes enclose cells in a file with tabs. Many such files hold free text, in which they do not.

    The first stretch in which a cell starts with a quote decides, however far down it is.
    """
    with open_text(path, encoding) as file:
        while text := file.read(QUOTE_SAMPLE) + file.readline(LONGEST_LINE):
            if '"' in text and _OPENING_QUOTE.search(text):
                break
        is_cut = bool(file.read(1))
    line, lines = stray_quote(io.StringIO(text), "\t"), text.count("\n")
    # Where most rows have a quoted cell, the stray quote is a fault.
    return line is None or (is_cut and line >= lines) or len(_QUOTED.findall(text)) * 2 > lines


def stray_quote(lines: Iterable[str], separator: str) -> int | None:
    """The first line that shows that a cell's opening quote has no partner at the end of that cell."""
    padding = re.compile(f'" +(?![^{separator}\\n])')
    unpadded = (padding.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        collections.deque(reader, 0)
    except csv.Error:
        return reader.line_num
    return None
