"""Where a table lies among the rows of a file or a sheet: its title, its header, its width and its end."""

import itertools
import math
import operator
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from netconf.diagnostics import Diagnostic, Location, NetconfError, error, option, raise_errors, wording
from netconf_runtime.data.readers.cells import clean, fold, is_missing, is_numeric, looks_numeric, to_number
from netconf_runtime.data.readers.parts import MOST_FAULTS, TableRow

FEWEST_TO_COMPARE = 8  # rows, from which to tell that the numbers above them are no data
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt")

Line = tuple[int, list[str]]  # the number of the line on which a row ends, and its cells


@dataclass(frozen=True)
class Layout:
    skip: int  # the lines above the first row of data
    names: tuple[str, ...]  # the column numbers, where there is no header
    header: bool
    has_title: bool = field(compare=False)
    is_doubtful: bool = field(compare=False)  # the header holds numbers, and nobody said that it is one
    sample: Sequence[list[str]] = field(compare=False)

    def notes(self, location: Location) -> list[Diagnostic]:
        title = "the text above the table is taken as a title, and skipped"
        header = "the first row is taken as a header, since its numbers are unlike those below"
        remedy = f"if it is data, pass {option('header', False)}"
        return [
            *[Diagnostic("N510", "note", title, location=location)] * self.has_title,
            *[Diagnostic("N510", "note", header, help=remedy, location=location)] * self.is_doubtful,
        ]


def find_layout(rows: list[Line], header: bool | None, expected: Sequence[str] | None, location: Location) -> Layout:
    """From the first rows. One with the `expected` names is a header; with None, a doubtful one is not."""
    titles = list(itertools.takewhile(lambda row: _is_title(row[1], rows), rows[:-1]))
    body, is_doubtful = [cells for _, cells in rows[len(titles) :]], False
    if header is None:
        has_names = bool(expected and body and set(map(fold, expected)) <= set(map(fold, body[0])))
        header = has_names or _is_header(body, expected is not None)
        is_doubtful = header and not has_names and sum(math.isfinite(to_number(cell)) for cell in body[0]) > 1
    sample = body[header:]
    if not sample:
        as_text = wording(python="needs `text=True`", command="goes in --text")
        remedy = f"give a table with a row for each example; plain text {as_text}"
        raise error("N501", "the file has no rows of data", help=remedy, location=location)
    # A separator at the end of each row adds no column.
    filled = max((index + 1 for cells in body for index, cell in enumerate(cells) if cell.strip()), default=1)
    width = min(filled, len(body[0]) if header else statistics.mode(map(len, sample)))
    names = [clean(name).removeprefix("# ") for name in body[0][:width]] if header else map(str, range(width))
    above = rows[: len(titles) + header]
    return Layout(above[-1][0] if above else 0, tuple(names), header, bool(titles), is_doubtful, sample)


def refuse_malformed(rows: Iterable[TableRow], width: int, separator: str | None = None) -> None:
    """Raises for the first rows that are too short or long or, given the `separator`, take in the rows below."""
    faults = filter(None, (_fault(row, width, separator) for row in rows))
    raise_errors(itertools.islice(faults, MOST_FAULTS))


def _fault(row: TableRow, width: int, separator: str | None) -> Diagnostic | None:
    location, cells = row
    if len(cells) < width or any(map(str.strip, cells[width:])):
        return Diagnostic(
            "N502",
            "error",
            f"the row has {len(cells)} cell{'s' * (len(cells) != 1)}, where the table has {width} columns",
            notes=(f"it starts with {clean(cells[0])[:40]!r}",),
            help="give it one cell for each column, with quotes around any that holds the separator",
            location=location,
        )
    last = cells[width - 1]
    if separator and "\n" in last and last.count(separator) >= width - 1:
        start = Location(location.file, (location.line or 0) - last.rstrip("\n").count("\n"))
        problem = "a quote in the last cell takes in the rows below it"
        return Diagnostic("N502", "error", problem, help="close the quote", location=start)
    return None


def is_total(first_cell: str, layout: Layout) -> bool:
    """Whether a last row that starts so holds sums, which would pass for an example."""
    word = fold(first_cell)
    return bool(_TOTAL.fullmatch(word)) and not any(fold(cells[0]) == word for cells in layout.sample[:-1])


def totals_error(location: Location) -> NetconfError:
    return error("N502", "the last row holds totals, and is no example", help="delete it", location=location)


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
    if numbers:
        return expected and _is_header_of_numbers(first, columns)
    return not all(map(is_missing, above_numbers))


def _is_header_of_numbers(first: Sequence[str], columns: Sequence[Sequence[str]]) -> bool:
    """Whether the numbers of the first row are names, such as wavelengths or years: in order, and unlike the data."""
    names, below, words = [], [], []
    for cell, cells in zip(first, columns, strict=False):
        values = [value for value in map(to_number, cells) if math.isfinite(value)]
        if math.isfinite(name := to_number(cell)) and len(values) >= FEWEST_TO_COMPARE:
            names.append(name)
            below.append(values)
        elif looks_numeric(cell) or (cell.strip() and (is_missing(cell) or cell in cells)):
            return False
        elif cell.strip():
            words.append(is_numeric(cells) or len(set(cells)) * 4 <= len(cells))  # whether it stands out
    steps = [after - before for before, after in itertools.pairwise(names)]
    if not steps or min(steps) <= 0 <= max(steps) or any(map(operator.contains, below, names)):
        return False
    are_even = len(steps) > 1 and math.isclose(min(steps), max(steps))
    are_far = [not 2 * min(v) - max(v) <= name <= 2 * max(v) - min(v) for name, v in zip(names, below, strict=True)]
    are_unlike = all(
        is_far or (name.is_integer() and sum(map(float.is_integer, values)) * 4 < len(values))
        for is_far, name, values in zip(are_far, names, below, strict=True)
    )
    if are_even:
        return are_unlike or bool(words)
    return (are_unlike and any(words)) or (all(are_far) and (bool(words) or len(names) > 4))
