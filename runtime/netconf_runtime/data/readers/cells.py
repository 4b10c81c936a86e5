"""What one cell of a table says."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"})

# Also numbers that cannot be read as they stand, such as `$1,200` or `12 kg`: they are errors, and not categories.
_NUMBER = re.compile(r"[^\w\s]{0,2} ?\d[\d.,'\s]*([eE][-+]?\d+)?( ?[^\w\s]{1,2}| [^\W\d]{1,3})?|[-+]?inf(inity)?", re.I)
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{4}")


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().strip("\0"))


def fold(name: str) -> str:
    """A name without the differences that people do not mean."""
    return unicodedata.normalize("NFKC", clean(name)).casefold().rstrip(".")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def looks_numeric(cell: str) -> bool:
    cell = unicodedata.normalize("NFKC", cell[:400].strip())
    return _NUMBER.fullmatch(cell) is not None and not _DATE.fullmatch(cell)


def is_numeric(cells: Iterable[str]) -> bool:
    """Whether at least half of the values are numbers."""
    votes = [looks_numeric(cell) for cell in cells if not is_missing(cell)]
    return bool(votes) and sum(votes) * 2 >= len(votes)


def holds_names(cells: Sequence[str]) -> bool:
    return not is_numeric(cells) and not all(map(is_missing, cells))


def to_number(cell: str, decimal_comma: bool = False) -> float:
    """NaN for anything that is not a plain number."""
    try:
        return float(cell.replace(".", "!").replace(",", ".") if decimal_comma else cell)
    except ValueError:
        return math.nan


def category(cell: str) -> str:
    """The cell as the name of a category, in which `3` and `3.0` are one."""
    name = clean(cell)
    return name.partition(".")[0] if re.fullmatch(r"-?\d+\.0*", name) else name


def natural(name: str) -> tuple[float, list[str | int]]:
    """A sort key that puts `2.csv` before `10.csv`, and numbers in their order."""
    value = to_number(name) if name[-1:].isdigit() else math.nan
    parts = [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d{1,18})", name))]
    return value if math.isfinite(value) else math.inf, parts


def listed(names: Iterable[str], most: int = 12) -> str:
    shown = [f"`{name[:40]}`" if name.isprintable() else repr(name[:40]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
