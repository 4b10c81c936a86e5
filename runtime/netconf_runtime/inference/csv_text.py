"""Columns as CSV text."""

import itertools
import math
from collections.abc import Iterable, Iterator

from netconf_runtime.data.readers.cells import as_text, to_number
from netconf_runtime.data.storage import Array
from netconf_runtime.inference.predictions import Columns

_STYLES = {"float32": "%.8g", "float64": "%.15g"}


def as_csv(pieces: Iterable[Columns]) -> Iterator[str]:
    """The header, and then the rows of each piece."""
    for number, columns in enumerate(pieces):
        if not number:
            yield ",".join(map(_text, columns)) + "\n"
        row = ",".join(_STYLES.get(values.dtype.name, "%s") for values in columns.values()) + "\n"
        cells = tuple(itertools.chain.from_iterable(zip(*map(_cells, columns.values()), strict=True)))
        yield row * (len(cells) // len(columns)) % cells


def _cells(values: Array) -> Iterable[object]:
    cells: list[object] = values.tolist()
    if values.dtype.kind in "fiu":
        return cells
    written = {cell: _text(as_text(cell)) for cell in set(cells)}
    return map(written.__getitem__, cells)


def _text(text: str) -> str:
    """A cell that stays text in a spreadsheet, where one that starts like a formula would be run."""
    if len(text) > 1 and text.startswith(("=", "+", "-", "@", "\t", "\r")) and not math.isfinite(to_number(text)):
        text = "'" + text
    needs_quotes = text != text.strip() or any(mark in text for mark in ',;"\n\r\t')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text
