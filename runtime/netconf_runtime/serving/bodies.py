"""From the body of a request to data for `Model`.

`Model` takes a string, or a list of strings, for the name of a file. So JSON is let through only as rows of single
values or as arrays of numbers, and all else is saved under a name that the server chooses.
"""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json

from netconf.diagnostics import Diagnostic, Location, NetconfError, error
from netconf_runtime.archive import Metadata
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.readers.pictures import PICTURE_FORMATS
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.reading import holds_arrays
from netconf_runtime.extras import needing
from netconf_runtime.serving.limits import REQUEST, Limits, refusal, require_at_most

JSON, CSV, TEXT = "application/json", "text/csv", "text/plain"
_CONTAINERS = frozenset({dict, list})
_FORMS = 'send a list of rows, as in [{"age": 31, "city": "Oslo"}] or [[5.1, 3.5]], or arrays as {"features": [...]}'


def from_json_body(body: bytes, limits: Limits, most_columns: int) -> Any:
    """One row, a list of rows, or a dict of arrays."""
    try:
        data = from_json(body)
    except ValueError as problem:
        raise refusal(400, "N761", f"the request is not JSON: {problem}", help=_FORMS) from None
    if type(data) is dict and holds_arrays(data, Metadata()) and all(type(each) is list for each in data.values()):
        return {name: _array(name, values, limits) for name, values in data.items()}
    rows = data if type(data) is list else [data]
    if not rows:
        raise error("N761", "the request has no rows", help=_FORMS, location=REQUEST)
    require_at_most(len(rows), limits.max_rows, "rows")
    for number, row in enumerate(rows, 1):
        if type(row) not in _CONTAINERS or type(row) is not type(rows[0]) or not row:
            message = f"row {number} is empty, or not a row like the others"
            raise error("N761", message, help=_FORMS, location=Location(REQUEST.file, number))
        if not _CONTAINERS.isdisjoint(map(type, row.values() if type(row) is dict else row)):
            message = f"row {number} has a list or an object in place of a value"
            raise error("N761", message, help=_FORMS, location=Location(REQUEST.file, number))
    width = len(set().union(*rows)) if type(rows[0]) is dict else max(map(len, rows))
    require_width(width, most_columns)
    require_at_most(len(rows) * width, limits.max_cells, "cells")  # a table has a cell for every name in every row
    return data


def require_width(columns: int, most: int) -> None:
    remedy = 'send only the columns that the model takes; a long sequence may go as arrays, in {"features": [...]}'
    require_at_most(columns, most, "columns", help=remedy)


def _array(name: str, values: list[Any], limits: Limits) -> Any:
    try:
        array = np.array(values, np.float64)
    except (ValueError, TypeError, OverflowError):
        remedy = "give lists of numbers, all of one length at each depth"
        raise error("N761", f"{listed([name])} is not an array", help=remedy, location=REQUEST) from None
    require_at_most(len(array), limits.max_rows, "rows")
    return array


def table_suffix(body: bytes, limits: Limits, *, is_text: bool) -> str:
    require_at_most(len(body) if is_text else max(map(body.count, b"\n\r")) - 1, limits.max_rows, "rows or characters")
    return ".txt" if is_text else ".csv"


def width_of(table: Path, options: DataOptions) -> int:
    try:
        return len(Table.open([table], options).names)
    except NetconfError:  # reading it for the model, whose columns help, will succeed or say why not
        return 0


def picture_suffix(body: bytes, limits: Limits) -> str:
    """By the picture's own header, which also tells its size before anything is unpacked."""
    with needing("images", "reading pictures"):
        from PIL import Image

    try:
        picture = Image.open(io.BytesIO(body), formats=PICTURE_FORMATS)
        pixels = picture.width * picture.height
    except Image.DecompressionBombError:
        pixels = limits.max_pixels + 1
    except (OSError, ValueError):
        remedy = f"send the bytes of a file in one of {', '.join(PICTURE_FORMATS)}"
        raise error("N761", "the request is not a picture", help=remedy, location=REQUEST) from None
    require_at_most(pixels, limits.max_pixels, "pixels", "picture")
    return f".{picture.format}".lower().replace("mpo", "jpg")  # some cameras' JPEGs hold several pictures


@contextmanager
def as_file(body: bytes, suffix: str) -> Iterator[Path]:
    """A temporary copy, for the readers of files. Errors do not show where it is."""
    with tempfile.TemporaryDirectory(prefix="netconf-") as folder:
        path = Path(folder, REQUEST.file + suffix)
        path.write_bytes(body)

        def hidden(text: str) -> str:
            return text.replace(str(path), REQUEST.file).replace(folder, REQUEST.file)

        def reworded(found: Diagnostic) -> Diagnostic:
            notes, remedy = tuple(map(hidden, found.notes)), found.help and hidden(found.help)
            return replace(found, message=hidden(found.message), notes=notes, help=remedy)

        try:
            yield path
        except NetconfError as problem:
            problem.diagnostics = tuple(map(reworded, problem.diagnostics))
            raise
