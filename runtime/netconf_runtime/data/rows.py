"""Sequences from a table that has one on each row. Rows may differ in length, so they are read one by one."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from netconf.diagnostics import Diagnostic, Location, NetconfError, error
from netconf_runtime.archive.metadata import Column
from netconf_runtime.data.cells import holds_names, is_missing, listed, to_number
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.parts import Part, Row
from netconf_runtime.data.sequences import Runs, assemble
from netconf_runtime.data.storage import Array, collect
from netconf_runtime.data.table import TEXT, Chunk, Table
from netconf_runtime.data.tabular import Reader, Side, require_equal_rows

LAST = "-1"  # the name of the last cell of each row, in a table without a header
ROWS_AT_ONCE = 1024


class RaggedTable(Table):
    """A table in which a short row is no fault. Without a header, its last column is the last cell of each row."""

    def index_in(self, part: object, index: int) -> int:
        return -1 if index == len(self.names) - 1 and not self.header else index

    def sample(self, index: int) -> list[str]:
        place = self.index_in(None, index)
        return [cells[place] for cells in map(_trimmed, self.parts[0].sample) if place < len(cells)]

    def rows(self) -> Iterator[tuple[Part, Row]]:
        width = len(self.names) if self.header else 0
        for part, (location, cells) in super().rows():
            yield part, Row(location, [*(kept := _trimmed(cells)), *[""] * (width - len(kept))])

    @contextmanager
    def parsed(self, columns: Sequence[tuple[int, str]]) -> Iterator[Callable[[], Iterator[Chunk]]]:
        places = [self.index_in(None, index) for index, _ in columns]
        picked = [[cells[place] if place < len(cells) else "" for place in places] for _, (_, cells) in self.rows()]
        values = [
            np.array(cells, object) if how == TEXT else np.array([self.number(cell) for cell in cells])
            for (_, how), cells in zip(columns, zip(*picked, strict=True), strict=True)
        ]
        yield lambda: iter([Chunk(np.zeros(len(picked), np.intp), values)])

    def number(self, cell: str) -> float:
        return to_number(cell, self.parts[0].decimal_comma)


def _trimmed(cells: Sequence[str]) -> Sequence[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def read_rows(reader: Reader) -> DataSet:
    table = reader.table = RaggedTable(reader.table.parts, on_disk=reader.table.on_disk)
    if not table.header:
        table.names = (*table.names[:-1], LAST)
    own_labels = reader.own_labels() or _remembered_labels(reader)
    left_out = {*own_labels, *table.find(reader.options.ignore)}
    if table.header:
        left_out |= {index for index, name in enumerate(table.names) if not name or holds_names(table.sample(index))}
    label_fields = reader.label_fields(reader.named_labels() or own_labels)
    labels = reader.read_labels(reader.label_table or table, label_fields)

    (port, *_), counts = reader.ports.inputs, list[int]()
    width = port.width or 1
    pieces = _values(table, table.find(reader.options.features), left_out, width, counts)
    matrix = collect((piece.astype(reader.ports.dtype).reshape(-1, width) for piece in pieces), on_disk=table.on_disk)
    lengths = np.array(counts)
    if labels:
        require_equal_rows(len(lengths), labels)
    features = Side(matrix, 0, [Column(f"value {index}") for index in range(width)], lengths, table.location)
    data = assemble(
        reader, "rows", features, Runs.back_to_back(lengths), labels, Runs.single(np.arange(len(lengths))), ()
    )
    if data.metadata.layout and not table.header and (reader.label_table or len(set(counts)) > 1):
        data = replace(data, metadata=replace(data.metadata, layout=replace(data.metadata.layout, columns=())))
    return data


def _remembered_labels(reader: Reader) -> list[int]:
    """The cells that hold labels by the model's memory. In a file to predict, only its width can show them."""
    table, known = reader.table, reader.known
    if reader.label_table or not known.layout:
        return []
    found = [index for column in known.labels if (index := table.lookup(column.name)) is not None]
    is_text = bool(found) and holds_names(table.sample(found[0]))
    if reader.labelled or table.header or is_text or len(table.names) == len(known.layout.columns):
        return found
    if found and len(table.names) + len(found) != len(known.layout.columns):
        remedy = f"if the rows hold labels, pass --label {known.labels[0].name}"
        note = Diagnostic("N510", "warning", "every cell is taken as a step", help=remedy, location=table.location)
        reader.notes.append(note)
    return []


def _values(table: RaggedTable, named: list[int], left_out: set[int], width: int, counts: list[int]) -> Iterator[Array]:
    """The steps of some rows at a time. The number in each row is added to `counts`."""
    rows, skipped = table.rows(), [table.index_in(None, index) for index in left_out]
    while batch := list(itertools.islice(rows, ROWS_AT_ONCE)):
        piece = []
        for _, (location, cells) in batch:
            unwanted = {place % len(cells) for place in skipped}
            places = [place for place in named or range(len(cells)) if place < len(cells) and place not in unwanted]
            while places and is_missing(cells[places[-1]]):  # padding
                places.pop()
            values = np.array([table.number(cells[place]) for place in places])
            if not (good := np.abs(values) < np.finfo(np.float32).max).all():
                place = places[int(good.argmin())]
                raise _bad_cell(Location(location.file, location.line, place + 1), cells[place].strip())
            if len(values) % width or not len(values):
                message = f"the row holds {len(values)} values, which are no whole number of steps of {width}"
                remedy = "name the label with --label; if each row is a step, pass --sequence-id or --window"
                raise error("N506", message, help=remedy, location=location)
            counts.append(len(values) // width)
            piece.append(values)
        yield np.concatenate(piece)


def _bad_cell(location: Location, cell: str) -> NetconfError:
    message = "a step has no value" if is_missing(cell) else f"{listed([cell])} is not a number"
    remedy = "write each step as a plain number; name other cells with --label or --ignore"
    return error("N503", message, help=remedy, location=location)
