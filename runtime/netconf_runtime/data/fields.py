"""A column to read, and what is wrong with its cells."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netconf.diagnostics import Diagnostic, NetconfError, option
from netconf.pipeline.columns import MISSING, Category, Column, Date, names_of
from netconf_runtime.data.pipeline.encoder import translation
from netconf_runtime.data.pipeline.features import kind_of
from netconf_runtime.data.pipeline.parsing import Cells, Request
from netconf_runtime.data.readers.cells import category, fold, is_missing, listed, looks_numeric, to_number
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.storage import Array

MOST_REPORTED = 10
LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Field:
    index: int
    column: Column
    is_label: bool = False
    is_class_number: bool = False  # its cells are parsed as the places of its categories
    is_probability: bool = False
    is_optional: bool = False  # a feature that no model depends on yet, so `ignore` and `categorical` apply

    def request(self, day_first: bool | None) -> Request:
        if isinstance(self.column, Date):
            return Request(self.index, "date", self.column.day_first if day_first is None else day_first)
        return Request(self.index, "number" if self.is_class_number else kind_of(self.column))


class Tally(NamedTuple):
    """Some of a column's cells."""

    cells: int = 0
    first_row: int = 0

    def added(self, marks: Array, first_row: int) -> "Tally":
        return Tally(self.cells + int(marks.sum()), self.first_row if self.cells else first_row + int(marks.argmax()))


class Gaps(NamedTuple):
    field: Field
    missing: Tally
    unseen: Tally  # names that the column does not list
    error: Callable[[], Diagnostic]  # for the first, where nothing can stand for it


def checked(table: Table, cells: Cells, places: Sequence[int], fields: Sequence[Field]) -> list[Gaps]:
    """The columns that have gaps. Raises for all those with cells that cannot be read."""
    tallies = [[Tally()] * 3 for _ in fields]
    names = {at: _verdicts(cells, places[at], each) for at, each in enumerate(fields) if places[at] in cells.spellings}
    suspects = {at for at, verdicts in names.items() if verdicts.any()}
    suspects |= {at for at, each in enumerate(fields) if each.is_class_number or each.is_probability}
    first_row = 0
    for piece in cells.pieces():
        is_sound = -LARGEST <= piece.min() <= piece.max() <= LARGEST  # which is quick to see, and usual
        odd = [] if is_sound else np.flatnonzero(~(np.abs(piece).max(0)[list(places)] <= LARGEST)).tolist()
        for at in suspects.union(odd):
            values = piece[:, places[at]]
            found = names[at][:, values.astype(np.intp)] if at in names else _judged(values, fields[at])
            tallies[at] = [tally.added(marks, first_row) for tally, marks in zip(tallies[at], found, strict=True)]
        first_row += len(piece)
    faults = [(field, bad) for field, (bad, *_) in zip(fields, tallies, strict=True) if bad.cells]
    if faults:
        raise NetconfError(*(_fault(table, field, bad) for field, bad in faults[:MOST_REPORTED]))
    return [
        Gaps(field, missing, unseen, functools.partial(_fault, table, field, missing if missing.cells else unseen))
        for field, (_, missing, unseen) in zip(fields, tallies, strict=True)
        if missing.cells or unseen.cells
    ]


def _judged(values: Array, field: Field) -> Array:
    """Which values are bad, which missing, and which unseen."""
    bad = np.abs(values) > LARGEST
    if field.is_class_number:
        bad |= (values > np.floor(values)) | (values < 0) | (values >= len(names_of(field.column)))
    elif field.is_probability:
        bad |= (values < 0) | (values > 1)
    return np.array([bad, np.isnan(values), np.zeros_like(bad)])


def _verdicts(cells: Cells, place: int, field: Field) -> Array:
    """The same for each spelling. A missing name that training had is a category like any other."""
    unknown = np.isnan(np.asarray(translation(cells, place, field.column)))
    if isinstance(field.column, Category) and field.column.dropped:
        expected = set(map(fold, field.column.dropped))
        unknown &= [fold(category(spelling)) not in expected for spelling in cells.spellings[place]]
    missing = np.array([is_missing(spelling) for spelling in cells.spellings[place]])
    unseen, nothing = unknown & ~missing, np.zeros_like(missing)
    return np.array([unseen, unknown & missing, nothing] if field.is_label else [nothing, unknown & missing, unseen])


def gaps_note(table: Table, gaps: Sequence[Gaps]) -> Iterator[Diagnostic]:
    """One note that counts the features' missing and unseen values."""

    def counted(tallies: Sequence[tuple[Field, Tally]], what: str) -> list[str]:
        own = [(table.names[field.index], tally.cells) for field, tally in tallies if tally.cells]
        shown = ", ".join(f"{count:,} in {listed([name])}" for name, count in own[:8]) + ", ..." * (len(own) > 8)
        return [f"{what} ({shown})"] * bool(own)

    parts = counted([(each.field, each.missing) for each in gaps], "missing values are filled in")
    # While a column is being fitted, the names that it does not list are only those that it pools.
    unseen = [(each.field, each.unseen) for each in gaps if not each.field.is_optional]
    parts += counted(unseen, "rare or unseen categories count as no particular one")
    if parts:
        yield Diagnostic("N510", "note", "; ".join(parts), location=table.location)


def _fault(table: Table, field: Field, tally: Tally) -> Diagnostic:
    location, cell = table.locate(tally.first_row, field.index)
    column, shown, name = table.describe(field.index), listed([cell]), table.names[field.index]
    categories = [each for each in names_of(field.column) if each != MISSING]
    is_number = cell.isascii() and np.isfinite(to_number(cell, table.parts[0].decimal_comma))
    as_names = f"if the values are names of classes, pass {option('task', 'classification')}"
    if is_missing(cell):
        code, message = "N503", f"{column} has no value here" + f", only {shown}" * bool(cell)
        remedy = "fill it in, or delete the row; a model fills in missing values once netconf has trained it"
    elif field.is_class_number and is_number:
        code, message = "N505", f"{shown} in {column} is not a class number from 0 to {len(categories) - 1}"
        remedy = f"for regression, give the output layer one output, identity activation and the MSE loss; {as_names}"
    elif categories and not field.is_class_number:
        code, message = "N505", f"{shown} in {column} is none of the model's categories"
        remedy = f"use one of {listed(categories)}"
    elif field.is_probability and is_number:
        code, message = "N505", f"{shown} in {column} is not between 0 and 1, as cross-entropy needs"
        remedy = f"for regression, use identity activation and the MSE loss; {as_names}"
    elif isinstance(field.column, Date):
        code, message = "N503", f"{shown} in {column} is not a date"
        remedy = f"write it as 2024-12-31; {option('day_first', True)} and {option('day_first', False)} give the order"
    else:
        code, message = "N503", f"{shown} in {column} is {'too large' if is_number else 'not a number'}"
        remedy = _number_remedy(cell, name, field.is_optional)
        is_first = tally.first_row == 0 and not table.header
        remedy += f"; if this row is a header, pass {option('header', True)}" * is_first
    notes = (f"{tally.cells:,} cells of the column are like this",) * (tally.cells > 1)
    return Diagnostic(code, "error", message, notes=notes, help=remedy, location=location)


def _number_remedy(cell: str, column: str, is_optional: bool) -> str:
    if not (looks_numeric(cell) or cell[:1].isdigit()):
        options = f"; or pass {option('categorical', column)} if the column holds names, or {option('ignore', column)}"
        return "correct it" + options * is_optional
    comma = f"; {option('decimal_comma', True)} reads 12,5 as 12.5"
    return "write it as a plain, finite number such as -1234.5" + comma * ("," in cell)
