"""Columns of a table into a matrix of numbers and category codes. A cell that has no such value is an error."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from netconf.diagnostics import NetconfError, error, option
from netconf_runtime.archive.metadata import Column
from netconf_runtime.data.readers.cells import category, fold, is_missing, listed, looks_numeric, natural, to_number
from netconf_runtime.data.readers.table import DOUBLE, FLOAT, TEXT, Chunk, Table
from netconf_runtime.data.storage import Array, Store, collect

NO_VALUE = frozenset({"", "?"})  # `NA` and `null` may well be the names of categories


@dataclass(frozen=True)
class Field:
    """A column to read. With `learn`, its categories are the values that it turns out to have."""

    index: int
    column: Column
    learn: bool = False
    is_probability: bool = False
    is_optional: bool = False  # a feature that no model depends on yet, so `ignore` and `categorical` apply

    @property
    def is_class_number(self) -> bool:
        return self.column.categories is not None and self.column.categories == numbered(len(self.column.categories))

    @property
    def is_text(self) -> bool:
        return self.learn or (self.column.categories is not None and not self.is_class_number)


class Encoded(NamedTuple):
    matrix: Store
    columns: list[Column]
    rows_per_file: Array


def numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def encode(table: Table, fields: Sequence[Field], dtype: Any) -> Encoded:
    number = DOUBLE if dtype == np.float64 else FLOAT
    rows_per_file = np.zeros(max(len(table.files), 1), np.intp)
    with table.parsed([(field.index, TEXT if field.is_text else number) for field in fields]) as chunks:
        spellings = _spellings(fields, chunks())
        fields = [_learned(field, spellings[place]) if field.learn else field for place, field in enumerate(fields)]
        codes = {place: _codes(fields[place].column.categories or (), found) for place, found in spellings.items()}

        def pieces() -> Iterator[Array]:
            for chunk in chunks():
                piece = np.empty((len(fields), len(chunk.files)), dtype)
                for place, cells in enumerate(chunk.columns):
                    piece[place] = (
                        np.fromiter(map(codes[place].get, cells.tolist()), dtype) if place in codes else cells
                    )
                _check(table, fields, piece, int(rows_per_file.sum()))
                rows_per_file[:] += np.bincount(chunk.files, minlength=len(rows_per_file))
                yield np.ascontiguousarray(piece.T)

        return Encoded(collect(pieces(), on_disk=table.on_disk), [field.column for field in fields], rows_per_file)


def _spellings(fields: Sequence[Field], chunks: Iterable[Chunk]) -> dict[int, set[str]]:
    found: dict[int, set[str]] = {place: set() for place, field in enumerate(fields) if field.is_text}
    if not found:
        return found
    for chunk in chunks:
        for place, spellings in found.items():
            spellings.update(chunk.columns[place].tolist())
    return found


def _learned(field: Field, spellings: Iterable[str]) -> Field:
    names = sorted(sorted(set(map(category, spellings)) - NO_VALUE), key=natural)
    return replace(field, column=replace(field.column, categories=tuple(names)))


def _codes(categories: Sequence[str], spellings: Iterable[str]) -> dict[str, float]:
    """Each spelling's category code, or NaN. Letter case counts only where it tells two categories apart."""
    exact = {name: code for code, name in enumerate(categories)}
    alike = look_alikes(categories)

    def code(name: str) -> float:
        close = () if name in exact else alike.get(fold(name), ())
        return exact.get(close[0] if len(close) == 1 else name, np.nan)

    return {spelling: code(category(spelling)) for spelling in spellings}


def look_alikes(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[fold(name)].append(name)
    return groups


def _check(table: Table, fields: Sequence[Field], piece: Array, first_row: int) -> None:
    good = np.isfinite(piece)
    for field, values, fits in zip(fields, piece, good, strict=True):
        if field.is_class_number:
            fits &= (values == np.floor(values)) & (values >= 0) & (values < len(field.column.categories or ()))
        elif field.is_probability:
            fits &= (values >= 0) & (values <= 1)
    if not good.all():
        row = int(good.all(0).argmin())
        raise cell_error(table, fields[int(good[:, row].argmin())], first_row + row)


def cell_error(table: Table, field: Field, row: int) -> NetconfError:
    location, cell = table.locate(row, field.index)
    column, shown, categories = table.describe(field.index), listed([cell]), field.column.categories or ()
    name = table.names[field.index]
    is_number = np.isfinite(to_number(cell, table.parts[0].decimal_comma))
    as_names = f"if the values are names of classes, pass {option('categorical', name)}"
    if is_missing(cell):
        code, message = "N503", f"{column} has no value here" + f", only {shown}" * bool(cell)
        remedy = "fill it in, or delete the row"
        remedy += f"; {option('ignore', name)} leaves the column out" * field.is_optional
    elif field.is_class_number and is_number:
        code, message = "N505", f"{shown} in {column} is not a class number from 0 to {len(categories) - 1}"
        remedy = f"for regression, give the output layer one output, identity activation and the MSE loss; {as_names}"
    elif field.is_text:
        code, message = "N505", f"{shown} in {column} is none of the model's categories"
        remedy = f"use one of {listed(categories)}"
    elif field.is_probability and is_number:
        code, message = "N505", f"{shown} in {column} is not between 0 and 1, as cross-entropy needs"
        remedy = f"for regression, use identity activation and the MSE loss; {as_names}"
    else:
        code, message = "N503", f"{shown} in {column} is {'too large' if is_number else 'not a number'}"
        remedy = _number_remedy(cell, name, field.is_optional)
        remedy += f"; if this row is a header, pass {option('header', True)}" * (row == 0 and not table.header)
    return error(code, message, help=remedy, location=location)


def _number_remedy(cell: str, column: str, is_optional: bool) -> str:
    if not looks_numeric(cell):
        options = f"; or pass {option('categorical', column)} if the column holds names, or {option('ignore', column)}"
        return "correct it" + options * is_optional
    comma = f"; {option('decimal_comma', True)} reads 12,5 as 12.5"
    return "write it as a plain, finite number such as -1234.5" + comma * ("," in cell)
