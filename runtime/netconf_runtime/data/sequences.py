"""Sequences from tables: a file for each, or one long table with a column of IDs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netconf.diagnostics import Diagnostic, Location, error, option
from netconf_runtime.data.columns import Side
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.pairing import require_in_step
from netconf_runtime.data.ports import Port
from netconf_runtime.data.readers.cells import category
from netconf_runtime.data.readers.files import short_names, stem
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.series.arranging import Arrangement, sequence_ids
from netconf_runtime.data.sources import DataSource, Records, Sequences
from netconf_runtime.data.storage import Array
from netconf_runtime.data.table_reader import LayoutKind, TableReader
from netconf_runtime.data.tabular import require_equal_rows


class Segments(NamedTuple):
    """Where each sequence lies in a matrix."""

    starts: Array
    lengths: Array

    @classmethod
    def back_to_back(cls, lengths: Array) -> "Segments":
        return cls(np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def single(cls, rows: Array) -> "Segments":
        return cls(rows, np.ones_like(rows))

    @property
    def last_rows(self) -> Array:
        return np.asarray(self.starts + self.lengths - 1)


def read_sequences(reader: TableReader) -> DataSet:
    table, label_table, options = reader.table, reader.label_table, reader.options
    ids = table.find(options.sequence_id or ())[:1]
    names, owners = sequence_ids(table, ids[0]) if ids else (short_names(table.files) or ["0"], None)
    arrangement = Arrangement(table, options, reader.known.layout, list(ids))
    times = arrangement.times_of_sequences(finds_dates=bool(ids))
    reader.adopt(arrangement)
    feature_fields = reader.feature_fields([*reader.own_labels(), *arrangement.taken])
    paired = label_table is not None and not ids and len(label_table.files) == len(table.files)
    key = _key_column(label_table, names) if label_table and not paired else None
    named = reader.named_labels(() if key is None else [key])
    features, labels = reader.read(feature_fields, reader.label_fields(named))
    lengths = features.cells.rows_per_file if owners is None else np.bincount(owners)
    _require_steps(lengths, table)
    segments = label_segments = Segments.back_to_back(lengths)

    order = None
    if owners is not None or times:
        timeline = arrangement.sorted(times, np.repeat(np.arange(len(lengths)), lengths) if owners is None else owners)
        order, options = timeline.order, reader.options
        reader.adopt(arrangement)
    moved = features.reordered(order)
    if labels and label_table and paired:
        label_lengths = labels.cells.rows_per_file
        _require_steps(label_lengths, label_table)
        label_segments = Segments.back_to_back(label_lengths)
        labels = labels.reordered(order if np.array_equal(label_lengths, lengths) else None)
    elif labels and label_table and key is not None and (len(labels) != lengths.sum() or not ids):
        label_segments = Segments.single(_rows_by_name(label_table, key, names))
    elif labels and label_table:
        require_equal_rows(
            int(lengths.sum()), labels, f"steps in {len(names):,} sequences, none of which a column names"
        )
        require_in_step(table, label_table, [each.index for each in feature_fields], named)
        labels = labels.reordered(order)
    elif labels:
        labels = replace(labels, cells=moved.cells)
        if options.per_sequence is None and _has_one_label_each(labels, segments):
            reader.options = options.replace(per_sequence=True)
            message, remedy = "each sequence has one label, which counts once", option("per_sequence", False)
            reader.notes.append(Diagnostic("N510", "note", message, help=f"{remedy} counts it at each step"))
    data = assemble(reader, "groups" if ids else "files", moved, segments, labels, label_segments, names)
    return replace(data, names=names)


def assemble(
    reader: TableReader,
    kind: LayoutKind,
    features: Side,
    segments: Segments,
    labels: Side | None,
    label_segments: Segments,
    names: Sequence[str],
) -> DataSet:
    """Pads features and labels to common lengths. A port that is no sequence takes the last step."""
    ports, options = reader.ports, reader.options
    if labels and (options.per_sequence or not any(port.is_sequence for port in ports.outputs)):
        label_segments = Segments.single(label_segments.last_rows)
    label_lengths = label_segments.lengths if labels else segments.lengths
    uneven = (label_lengths != segments.lengths) & (label_lengths != 1)
    if uneven.any() and not options.align:
        first = int(uneven.argmax())
        aligning = f"say where they meet with {option('align', 'start')} or end"
        raise error(
            "N507",
            f"sequence `{names[first]}` has {segments.lengths[first]} steps but {label_lengths[first]} labels",
            help=f"give a label for each step or one for the sequence; or {aligning}",
            location=Location(str(reader.table.files[first])) if kind == "files" else features.location,
        )
    steps = np.maximum(segments.lengths, label_lengths)

    def sources(side: Side, own: Segments, own_ports: Sequence[Port], role: str) -> list[DataSource]:
        def source(records: Records, port: Port) -> DataSource:
            if not port.is_sequence:
                return replace(records, positions=own.last_rows)
            return Sequences(records, own.starts, own.lengths, steps, port, align_end=options.align != "start")

        return list(map(source, side.records(own_ports, role, ports.dtype), own_ports))

    inputs = sources(features, segments, ports.inputs, "feature")
    label_ports = ports.outputs
    if labels and (label_lengths == 1).all() and options.align != "start":
        reader.options = options.replace(per_sequence=True)
        label_ports = tuple(port.for_one_label for port in ports.outputs)
    outputs = sources(labels, label_segments, label_ports, "label") if labels else []
    return reader.data_set(kind, features, labels, (inputs, outputs), len(steps))


def _has_one_label_each(labels: Side, segments: Segments) -> bool:
    """Whether several sequences, of more than one step, each keep their label from start to end."""
    if not 1 < len(segments.starts) < len(labels):
        return False
    columns = map(labels.cells.column, labels.places)
    return all((each == np.repeat(each[segments.starts], segments.lengths)).all() for each in columns)


def _require_steps(lengths: Array, table: Table) -> None:
    if not lengths.all():
        location = Location(str(table.files[int(lengths.argmin())]))
        raise error("N501", "the file has no rows of data", help="remove it, or fill it in", location=location)


def _name_keys(names: Sequence[str]) -> dict[str, int]:
    """Each sequence's place by its name, with and without the extension."""
    return {key: place for spell in (stem, str) for place, key in enumerate(map(spell, names))}


def _key_column(labels: Table, names: Sequence[str]) -> int | None:
    """The column of a table of labels that says which sequence a row belongs to."""
    keys = _name_keys(names)
    hits = [len({category(cell) for cell in labels.sample(index)} & keys.keys()) for index in range(len(labels.names))]
    return hits.index(max(hits)) if len(hits) > 1 and max(hits) else None


def _rows_by_name(labels: Table, key: int, names: Sequence[str]) -> Array:
    found, codes = sequence_ids(labels, key)
    keys = _name_keys(names)
    owners = np.array([keys.get(name, -1) for name in found])[codes]
    counts = np.bincount(owners[owners >= 0], minlength=len(names))
    if (counts != 1).any():
        first = int((counts != 1).argmax())
        message = f"{labels.describe(key)} names the sequence `{names[first]}` {counts[first]} times"
        raise error("N507", message, help="give each sequence one row of labels", location=labels.location)
    return np.argsort(owners)[-len(names) :]
