"""What one cell of a table says."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"})

# Also numbers that cannot be read as they stand, such as `$1,200` or `12 kg`: they are errors, and not categories.
# `1. Yes` is an answer of a questionnaire.
_NUMBER = re.compile(
    r"(?!\d+\. \w)[^\w\s]{0,2} ?\d[\d.,'\s]*([eE][-+]?\d+)?( ?[^\w\s]{1,2}| [^\W\d]{1,3})?|[-+]?inf(inity)?", re.I
)
_QUOTED_WHOLE = re.compile(r"'(-?\d+)'")  # how Weka marks a number as the name of a class
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+,(\d{1,2}|\d{4,})|0,\d+|\d{4,},\d+)([eE][-+]?\d+)?")  # cannot be thousands
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{4}")


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().strip("\0"))


def _unquoted(cell: str) -> str:
    return cell[1:-1] if cell.startswith("'") and _QUOTED_WHOLE.fullmatch(cell) else cell


def fold(name: str) -> str:
    """A name without the differences that people do not mean."""
    return unicodedata.normalize("NFKC", _unquoted(clean(name))).casefold().rstrip(".")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def looks_numeric(cell: str) -> bool:
    if cell.isascii() and cell.removeprefix("-").replace(".", "", 1).isdigit():  # the usual case, ten times as fast
        return True
    cell = unicodedata.normalize("NFKC", cell[:400].strip())
    return _NUMBER.fullmatch(cell) is not None and not (_DATE.fullmatch(cell) or _QUOTED_WHOLE.fullmatch(cell))


def is_numeric(cells: Iterable[str]) -> bool:
    """Whether at least half of the values are numbers."""
    votes = [looks_numeric(cell) for cell in cells if not is_missing(cell)]
    return bool(votes) and sum(votes) * 2 >= len(votes)


def holds_names(cells: Sequence[str]) -> bool:
    return not is_numeric(cells) and not all(map(is_missing, cells))


def has_decimal_commas(rows: Iterable[Sequence[str]]) -> bool:
    return any(_DECIMAL_COMMA.fullmatch(cell.strip()) for cells in rows for cell in cells)


def to_number(cell: str, decimal_comma: bool = False) -> float:
    """NaN for anything that is not a plain number."""
    try:
        return float(cell.replace(".", "!").replace(",", ".") if decimal_comma else cell)
    except ValueError:
        return math.nan


def as_number(cell: str, decimal_comma: bool = False) -> float:
    """NaN for a missing cell, and +inf for any other that is no finite number."""
    if is_missing(cell):
        return math.nan
    return value if math.isfinite(value := to_number(cell, decimal_comma)) else math.inf


def as_numbers(cells: Sequence[str], decimal_comma: bool = False) -> NDArray[np.float64]:
    if not decimal_comma:
        with suppress(ValueError):
            if np.isfinite(values := np.array(cells, np.float64)).all():
                return values
    return np.array([as_number(cell, decimal_comma) for cell in cells], np.float64)


def as_text(value: object) -> str:
    """A value as a cell of a text table: '' if missing, `true`, `3` for 3.0, a date in ISO's form, or seconds."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    # pandas' NA is told by its name, since pandas need not be installed.
    if value is None or type(value).__name__ == "NAType":
        return ""
    if isinstance(value, float | np.floating | Decimal):
        number = float(str(value))  # by its shortest digits, so that a float32's 0.1 is 0.1
        if number.is_integer() and abs(number) < 1e16:
            return str(int(number))
        return "" if math.isnan(number) else str(number)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, np.datetime64):
        return as_text(value.astype("datetime64[us]").item())
    if isinstance(value, np.timedelta64):
        return as_text(value / np.timedelta64(1, "s"))
    if isinstance(value, timedelta):
        return as_text(value.total_seconds())
    if isinstance(value, datetime):
        if value != value:  # pandas' NaT
            return ""
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def category(cell: str) -> str:
    """The cell as the name of a category, in which `3`, `3.0` and `'3'` are one."""
    name = _unquoted(clean(cell))
    return name.partition(".")[0] if re.fullmatch(r"-?\d+\.0*", name) else name


def natural(name: str) -> tuple[float, list[str | int]]:
    """A sort key that puts `2.csv` before `10.csv`, and numbers in their order."""
    value = to_number(name) if name[-1:].isdigit() else math.nan
    parts = [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d{1,18})", name))]
    return value if math.isfinite(value) else math.inf, parts


def listed(names: Iterable[str], most: int = 12) -> str:
    shown = [f"`{name[:40]}`" if name.isprintable() else repr(name[:40]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
