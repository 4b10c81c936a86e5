"""Sequences from a table that has one on each row. Rows may differ in length, so they are read one by one."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np

from netconf.diagnostics import Diagnostic, Location, NetconfError, error, option
from netconf.pipeline.columns import Number
from netconf_runtime.data.columns import Side
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.pairing import require_in_step
from netconf_runtime.data.pipeline.parsing import Cells
from netconf_runtime.data.readers.cells import as_numbers, holds_names, is_missing, listed
from netconf_runtime.data.readers.parts import SAMPLE_ROWS, Part, TableRow
from netconf_runtime.data.readers.table import TEXT, Chunk, Table
from netconf_runtime.data.sequences import Segments, assemble
from netconf_runtime.data.storage import Array, collect
from netconf_runtime.data.table_reader import TableReader
from netconf_runtime.data.tabular import require_equal_rows

LAST = "-1"  # the name of the last cell of each row, in a table without a header
ROWS_AT_ONCE = 1024


class RaggedTable(Table):
    """A table in which a short row is no fault. Without a header, its last column is the last cell of each row."""

    def index_in(self, part: object, index: int) -> int:
        return -1 if index == len(self.names) - 1 and not self.header else index

    def sample(self, index: int) -> list[str]:
        place = self.index_in(None, index)
        return [cells[place] for cells in self._first_rows if place < len(cells)]

    @cached_property
    def _first_rows(self) -> list[Sequence[str]]:
        return [_trimmed(cells) for _, cells in itertools.islice(self.parts[0].rows(), SAMPLE_ROWS)]

    def rows(self) -> Iterator[tuple[Part, TableRow]]:
        width = len(self.names) if self.header else 0
        for part, (location, cells) in super().rows():
            yield part, TableRow(location, [*(kept := _trimmed(cells) or [""]), *[""] * (width - len(kept))])

    @contextmanager
    def parsed(self, columns: Sequence[tuple[int, str]]) -> Iterator[Callable[[], Iterator[Chunk]]]:
        places = [self.index_in(None, index) for index, _ in columns]
        picked = [[cells[place] if place < len(cells) else "" for place in places] for _, (_, cells) in self.rows()]
        values = [
            np.array(cells, object) if how == TEXT else self.numbers(cells)
            for (_, how), cells in zip(columns, zip(*picked, strict=True), strict=True)
        ]
        yield lambda: iter([Chunk(np.zeros(len(picked), np.intp), values)])

    def numbers(self, cells: Sequence[str]) -> Array:
        return as_numbers(cells, self.parts[0].decimal_comma)


def _trimmed(cells: Sequence[str]) -> Sequence[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def read_rows(reader: TableReader) -> DataSet:
    table = reader.table = RaggedTable(reader.table.parts, on_disk=reader.table.on_disk)
    remembered = _recall_columns(reader)
    own_labels = reader.own_labels() or remembered
    named = reader.named_labels() or own_labels
    labels = reader.read_labels(reader.label_table or table, reader.label_fields(named))
    ignored = [index for index in _ignored(reader) if index not in own_labels]

    width, counts = reader.ports.inputs[0].width or 1, list[int]()
    pieces = _steps(table, [*own_labels, *ignored], width, counts)
    matrix = collect(pieces, on_disk=table.on_disk)
    lengths = np.array(counts)
    if labels:
        require_equal_rows(len(lengths), labels)
    require_in_step(table, reader.label_table, [i for i in range(len(table.names)) if i not in ignored], named)
    if not reader.known.layout:
        message = f"each row is taken as a sequence, of up to {lengths.max()} steps"
        reader.notes.append(Diagnostic("N510", "note", message, help=_if_rows_are_steps(), location=table.location))
    features = Side(
        Cells.of_numbers(matrix), range(width), [Number(name=f"value {i}") for i in range(width)], table.location
    )
    label_segments = Segments.single(np.arange(len(lengths)))
    data = assemble(reader, "rows", features, Segments.back_to_back(lengths), labels, label_segments, ())
    columns = table.names if table.header or lengths.min() == lengths.max() else ()
    names = tuple(table.names[index] for index in ignored)
    layout = data.metadata.layout and replace(data.metadata.layout, columns=columns, ignored=names)
    return replace(data, metadata=replace(data.metadata, layout=layout))


def _recall_columns(reader: TableReader) -> list[int]:
    """Names the columns of a table without a header, and gives those that the model remembers as labels."""
    table, layout = reader.table, reader.known.layout
    labels = [] if not layout or layout.labels_apart else [column.name for column in reader.known.labels]
    is_sure = table.header or reader.labelled
    if not table.header:
        table.names = (*table.names[:-1], LAST)
        trained = layout.columns if layout else ()
        for names in (trained, tuple(name for name in trained if name not in labels))[: 1 if reader.labelled else 2]:
            if len(names) == len(table.names):
                table.names, is_sure = names, True
    found = [] if reader.label_table else [index for name in labels if (index := table.lookup(name)) is not None]
    if is_sure or not found or reader.options.label or holds_names(table.sample(found[0])):
        return found
    remedy = f"if the rows hold labels, pass {option('label', labels[0])}"
    warning = Diagnostic("N511", "warning", "every cell is taken as a step", help=remedy, location=table.location)
    reader.notes.append(warning)
    return []


def _ignored(reader: TableReader) -> list[int]:
    table, options, layout = reader.table, reader.options, reader.known.layout
    if chosen := set(table.find(options.features)):
        return [index for index in range(len(table.names)) if index not in chosen]
    named, remembered = table.find(options.ignore), layout.ignored if layout else ()
    return [
        index
        for index, name in enumerate(table.names)
        if index in named or name in remembered or (table.header and (not name or holds_names(table.sample(index))))
    ]


def _steps(table: RaggedTable, left_out: Sequence[int], width: int, counts: list[int]) -> Iterator[Array]:
    """The steps of some rows at a time. The number in each row is added to `counts`."""
    rows, skipped = table.rows(), [table.index_in(None, index) for index in left_out]
    while batch := list(itertools.islice(rows, ROWS_AT_ONCE)):
        sequences = [_sequence(table, row, skipped, width) for _, row in batch]
        counts += map(len, sequences)
        yield np.concatenate(sequences)


def _sequence(table: RaggedTable, row: TableRow, skipped: Sequence[int], width: int) -> Array:
    location, cells = row
    places = list(range(len(cells)))
    for place in sorted({place % len(cells) for place in skipped if place < len(cells)}, reverse=True):
        del places[place]
    while places and is_missing(cells[places[-1]]):  # padding
        places.pop()
    values = table.numbers([cells[place] for place in places])
    if not (good := np.abs(values) < np.finfo(np.float32).max).all():
        place = places[int(good.argmin())]
        raise _bad_cell(Location(location.file, location.line, place + 1), cells[place].strip())
    if len(values) % width or not len(values):
        message = f"the row holds {len(values)} values, which are no whole number of steps of {width}"
        remedy = f"name the label with {option('label')}; {_if_rows_are_steps()}"
        raise error("N506", message, help=remedy, location=location)
    return values.reshape(-1, width)


def _if_rows_are_steps() -> str:
    return f"if each row is a step, pass {option('sequence_id')} or {option('window')}"


def _bad_cell(location: Location, cell: str) -> NetconfError:
    message = "a step has no value" if is_missing(cell) else f"{listed([cell])} is not a number"
    remedy = f"write each step as a plain number; name other cells with {option('label')} or {option('ignore')}"
    return error("N503", message, help=remedy, location=location)
