"""Tables that are in memory: data frames, dicts of columns and lists of rows. No library of frames is imported."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from netconf.diagnostics import Diagnostic, Location, NetconfError, error
from netconf_runtime.data.readers.cells import as_number, as_text, clean, listed
from netconf_runtime.data.readers.parts import SAMPLE_ROWS, Part, TableRow
from netconf_runtime.data.storage import Array


@dataclass(eq=False)
class InMemory(Part):
    """Columns of equal length. Those from a file know the line on which each row stands."""

    names: tuple[str, ...]
    columns: Sequence[Array]
    header: bool = True
    decimal_comma: bool = False
    paths: Sequence[Path] = ()
    lines: Array | None = None
    margin: int = 0
    notes: Sequence[Diagnostic] = ()

    def __len__(self) -> int:
        return len(self.columns[0])

    def sample(self, index: int) -> list[str]:
        return list(texts(self.columns[index][:SAMPLE_ROWS]))

    def rows(self) -> Iterator[TableRow]:
        file, lines = self.location.file, itertools.count(1) if self.lines is None else map(int, self.lines)
        for start in range(0, len(self), SAMPLE_ROWS):
            for cells in zip(*(texts(column[start : start + SAMPLE_ROWS]) for column in self.columns), strict=True):
                yield TableRow(Location(file, next(lines)), cells)


def texts(column: Array) -> Array:
    """The cells as a text table would hold them."""
    kind, size = column.dtype.kind, column.dtype.itemsize
    if kind in "Mm":  # finer units would turn into plain integers
        column = column.astype(f"{kind}8[us]")
    values = column if kind == "f" and size < 8 else column.tolist()
    return np.fromiter(map(str if kind in "iuU" else as_text, values), object, len(column))


def numbers(column: Array, decimal_comma: bool = False) -> Array:
    """The cells in float64: NaN where one is missing, and +inf where it is no finite number."""
    if column.dtype.kind in "iuf":
        values = column.astype(np.float64)
    else:
        cells = column.tolist() if column.dtype.kind == "O" else texts(column)
        found = (cell if isinstance(cell, float) else as_number(as_text(cell), decimal_comma) for cell in cells)
        values = np.fromiter(found, np.float64, len(column))
    values[values == -np.inf] = np.inf
    return values


def in_memory(data: Any) -> InMemory:
    """A frame of pandas, polars or Arrow, a dict of columns, a list of rows, or one row."""
    header, named = _named_columns(data)
    names, columns = [], []
    for name, values in named:
        names.append(clean(str(name)))
        columns.append(_array(values, name))
    if not any(map(len, columns)):
        raise _no_table("the table has no rows", "give at least one")
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(columns[0]):
            problem = f"column {listed([name])} has {len(column)} values, but {listed(names[:1])} has {len(columns[0])}"
            raise _no_table(problem, "give each column a value for each row")
    return InMemory(tuple(names), columns, header)


def with_index(data: Any) -> Any:
    """A frame or series of pandas with its index as columns, if that has dates or a name."""
    if not hasattr(data, "reset_index") or not (any(data.index.names) or hasattr(data.index, "year")):
        return data
    frame = data.to_frame() if data.ndim == 1 else data
    names = [name or "date" for name in frame.index.names]
    return frame if set(names) & set(frame.columns) else frame.reset_index(names=names)


def _named_columns(data: Any) -> tuple[bool, Iterable[tuple[object, Any]]]:
    """Whether the columns have names of their own, and the columns with their names or numbers."""
    if hasattr(data, "items") and getattr(data, "ndim", 2) == 2:
        return True, data.items()
    if hasattr(data, "items"):  # a series of pandas: a row if it has a name for each value, and else a column
        is_row = all(isinstance(name, str) for name in data.index)
        return True, data.items() if is_row else [("0" if data.name is None else data.name, data)]
    if hasattr(data, "get_columns"):  # polars
        return True, ((column.name, column) for column in data.get_columns())
    if hasattr(data, "column_names") and hasattr(data, "columns"):  # Arrow
        return True, zip(data.column_names, data.columns, strict=True)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return True, ((name, data[name]) for name in data.dtype.names)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return False, enumerate(data.T)
    if isinstance(data, list | tuple):
        if all(isinstance(row, Mapping) for row in data):
            names = dict.fromkeys(itertools.chain.from_iterable(data))
            return True, ((name, [row.get(name) for row in data]) for name in names)
        if all(isinstance(row, list | tuple | np.ndarray) for row in data):
            if odd := next((number for number, row in enumerate(data, 1) if len(row) != len(data[0])), 0):
                problem = f"row {odd} has {len(data[odd - 1])} values, but the first has {len(data[0])}"
                raise _no_table(problem, "give each row a value for each column")
            return False, enumerate(zip(*data, strict=True))
    remedy = "give a path, a data frame, a dict of columns, or a list of rows that are all dicts or all lists"
    raise _no_table(f"this `{type(data).__name__}` is no table", remedy)


def _array(values: Any, name: object) -> Array:
    """One column. Unless NumPy has its type, it holds objects, so that no value is changed to suit the others."""
    if isinstance(values, list | tuple | range):
        return np.fromiter(values, object, len(values))
    kind: Any = getattr(values, "dtype", None)
    if isinstance(kind, np.dtype) and values.ndim:
        if values.ndim > 1:
            raise _no_table(f"column `{name}` has {values.ndim} axes", "give each column one value for each row")
        return np.array(values.tolist(), object) if np.ma.is_masked(values) else np.asarray(values)
    if hasattr(values, "null_count") and hasattr(kind, "is_float"):  # polars
        is_plain = kind.is_float() or (kind.is_integer() and not values.null_count())
        return np.asarray(values.to_numpy()) if is_plain else _array(values.to_list(), name)
    if hasattr(values, "to_pylist"):  # Arrow
        return np.asarray(values) if str(values.type) in ("float", "double") else _array(values.to_pylist(), name)
    if hasattr(values, "isna"):  # the types that pandas adds
        is_float = getattr(kind, "kind", "") == "f" and hasattr(kind, "numpy_dtype")
        return np.asarray(values.to_numpy(kind.numpy_dtype, na_value=np.nan) if is_float else values.astype(object))
    return _array([values], name)


def _no_table(problem: str, remedy: str) -> NetconfError:
    return error("N501", problem, help=remedy, location=Location("the data frame"))
