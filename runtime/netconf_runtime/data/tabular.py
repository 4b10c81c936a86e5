"""Tables that have an example on each row."""

from dataclasses import replace

import numpy as np

from netconf.diagnostics import Diagnostic, Location, NetconfError, error, option
from netconf_runtime.data import pairing
from netconf_runtime.data.columns import Side
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.ports import Port
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.sources import DataSource, Records, Reshaped
from netconf_runtime.data.table_reader import TableReader


def require_equal_rows(features: int, labels: Side, what: str = "rows") -> None:
    if features != len(labels):
        raise error(
            "N507",
            f"there are {len(labels):,} rows of labels for {features:,} {what}",
            help="give one for each, and a header in both files or in neither",
            location=labels.location,
        )


def _require_equal_files(table: Table, features: Side, labels: Side) -> None:
    """Where each file has its own file of labels, checks that the two have equally many rows."""
    own, others = features.cells.rows_per_file, labels.cells.rows_per_file
    for path, rows, label_rows in zip(table.files, own, others, strict=False):
        if rows != label_rows and len(own) == len(others):
            message = f"this file has {rows:,} rows, but its file of labels has {label_rows:,}"
            raise error("N507", message, help="give a label for each row", location=Location(str(path)))


def read_table(reader: TableReader) -> DataSet:
    """Reads a table that has an example on each row."""
    table, label_table, ports = reader.table, reader.label_table, reader.ports
    fields = reader.feature_fields(reader.own_labels())
    used = [each.index for each in fields]
    named = reader.named_labels(list(pairing.shared_keys(table, label_table, used))) or reader.named_labels()
    features, labels = reader.read(fields, reader.label_fields(named))
    if labels:
        require_equal_rows(len(features), labels)
        _require_equal_files(table, features, labels)
    pairing.require_in_step(table, label_table, used, named)
    if labels and labels.masks_gaps:
        features, labels = _labelled_rows(reader, features, labels)
    sources, problems = [], list[Diagnostic]()
    for side, own, role in (features, ports.inputs, "feature"), (labels, ports.outputs, "label"):
        try:
            sources.append(list(map(_shaped, side.records(own, role, ports.dtype), own)) if side else [])
        except NetconfError as problem:
            problems += problem.diagnostics
    if problems:
        raise NetconfError(*problems)
    return reader.data_set("table", features, labels, sources, len(features))


def _labelled_rows(reader: TableReader, features: Side, labels: Side) -> tuple[Side, Side]:
    source = Records(labels.cells, labels.places, labels.columns, masks_gaps=True)
    pieces = np.array_split(np.arange(len(labels)), len(labels) // 4096 + 1)
    kept = np.flatnonzero(np.concatenate([source.take(rows).mask for rows in pieces]))
    if not len(kept):
        raise error("N507", "no row has a label", help=f"name another {option('label')}", location=labels.location)
    message = f"{len(labels) - len(kept):,} of {len(labels):,} rows have no label, and are left out"
    reader.notes.append(Diagnostic("N510", "note", message, location=labels.location))
    if np.shape(reader.options.weights) == (len(labels),):
        reader.options = reader.options.replace(weights=np.asarray(reader.options.weights)[kept])
    moved = features.reordered(kept)
    cells = moved.cells if labels.cells is features.cells else labels.cells.reordered(kept)
    return moved, replace(labels, cells=cells, masks_gaps=False)


def _shaped(records: Records, port: Port) -> DataSource:
    if not port.extent:
        return records
    if port.is_sequence or None in port.shape:
        message = f"`{port.name}` needs arrays of {port.describe()}, which one row of a table does not give"
        raise error("N506", message, help="give the data as .npz")
    return Reshaped(records, tuple(length or 1 for length in port.shape))
