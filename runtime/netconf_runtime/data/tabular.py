"""The features and labels of tables, as matrices whose columns are shared out among a network's ports."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from netconf.diagnostics import Diagnostic, Location, error, option
from netconf_runtime.archive.metadata import DataLayout, Metadata
from netconf_runtime.data import columns, pairing
from netconf_runtime.data.columns import Side
from netconf_runtime.data.dataset import DataSet, Rows
from netconf_runtime.data.encoding import Field, encode
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.sources import DataSource, Records, Reshaped

LayoutKind = Literal["table", "files", "rows", "groups", "windows"]


@dataclass
class TableReader:
    """The tables to read and the network to suit, with the steps that every layout of a table takes."""

    table: Table
    label_table: Table | None  # None where the labels are columns of `table`, or are not wanted
    ports: Ports
    options: DataOptions
    known: Metadata
    labelled: bool
    notes: list[Diagnostic] = field(default_factory=list)

    def own_labels(self) -> list[int]:
        """The label columns of the feature table. They are no features, even where no labels are read."""
        return [] if self.label_table else self.table.find(self.options.label)

    def feature_fields(self, taken: Sequence[int]) -> list[Field]:
        width = columns.port_width(self.ports.inputs[0])
        fields, notes = columns.feature_fields(self.table, self.options, self.known, taken, width)
        self.notes += notes
        return fields

    def label_fields(self, named: Sequence[int]) -> list[Field]:
        if not self.labelled:
            return []
        if not (named or self.label_table) and self.known.layout and self.known.layout.labels_apart:
            remedy = f"pass {option('labels', 'PATH')}, as in training, or name their column with {option('label')}"
            raise error("N507", "the data has no labels", help=remedy, location=self.table.location)
        return columns.label_fields(self.label_table or self.table, named, self.options, self.known, self.ports.outputs)

    def named_labels(self, keys: Sequence[int] = ()) -> list[int]:
        """The label columns. In a table of labels they are by default all but the `keys`."""
        table = self.label_table or self.table
        if (named := table.find(self.options.label)) or table is self.table:
            return named
        remembered = [index for column in self.known.labels if (index := table.lookup(column.name)) is not None]
        if table.header and remembered and len(remembered) == len(self.known.labels):
            return remembered
        return [index for index, name in enumerate(table.names) if name and index not in keys]

    def read(self, features: Sequence[Field], labels: Sequence[Field]) -> tuple[Side, Side | None]:
        apart = self.label_table is not None
        matrix, found, counts = encode(self.table, [*features, *(() if apart else labels)], self.ports.dtype)
        side = Side(matrix, 0, found[: len(features)], counts, self.table.location)
        if not self.known.features:
            self.notes += columns.doubtful_categories(side.columns, side.location)
        if apart or not labels:
            label_side = self.read_labels(self.label_table or self.table, labels)
        else:
            label_side = self._completed(Side(matrix, len(features), found[len(features) :], counts, side.location))
        names_agree = not self.label_table or (self.table.header and self.label_table.header)
        if label_side and names_agree and self.options.window is None and not self.known.features:
            pairing.refuse_leaks(side, label_side)
        return side, label_side

    def read_labels(self, table: Table, labels: Sequence[Field]) -> Side | None:
        if not labels:
            return None
        matrix, found, counts = encode(table, labels, self.ports.dtype)
        return self._completed(Side(matrix, 0, found, counts, table.location))

    def _completed(self, labels: Side) -> Side:
        if self.known.labels:
            return labels
        self.notes += columns.doubtful_categories(labels.columns, labels.location)
        completed, notes = columns.with_unused_classes(labels.columns, self.ports.outputs)
        self.notes += notes
        return replace(labels, columns=completed)

    def data_set(
        self, kind: LayoutKind, features: Side, labels: Side | None, sources: Sequence[Sequence[DataSource]], count: int
    ) -> DataSet:
        table, options = self.table, self.options
        cutting = options.sequence_id, options.order_by, options.window, options.per_sequence
        layout = DataLayout(kind, table.names, table.header, *cutting, labels_apart=self.label_table is not None)
        label_columns = tuple(labels.columns) if labels else self.known.labels
        inputs, outputs = sources
        return DataSet(
            inputs,
            outputs,
            Rows.all(count),
            Metadata(features=tuple(features.columns), labels=label_columns, layout=layout),
            notes=(*table.notes, *self.notes),
            on_disk=table.on_disk,
        )


def require_equal_rows(features: int, labels: Side, what: str = "rows") -> None:
    if features != len(labels.matrix):
        raise error(
            "N507",
            f"there are {len(labels.matrix):,} rows of labels for {features:,} {what}",
            help="give one for each, and a header in both files or in neither",
            location=labels.location,
        )


def _require_equal_files(table: Table, features: Side, labels: Side) -> None:
    """Where each file has its own file of labels, checks that the two have equally many rows."""
    if len(labels.rows_per_file) != len(features.rows_per_file):
        return
    for path, rows, label_rows in zip(table.files, features.rows_per_file, labels.rows_per_file, strict=False):
        if rows != label_rows:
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
        require_equal_rows(len(features.matrix), labels)
        _require_equal_files(table, features, labels)
    pairing.require_in_step(table, label_table, used, named)
    inputs = map(_shaped, features.records(ports.inputs, "feature", ports.dtype), ports.inputs)
    outputs = map(_shaped, labels.records(ports.outputs, "label", ports.dtype), ports.outputs) if labels else ()
    return reader.data_set("table", features, labels, (list(inputs), list(outputs)), len(features.matrix))


def _shaped(records: Records, port: Port) -> DataSource:
    if not port.extent:
        return records
    if port.is_sequence or None in port.shape:
        message = f"`{port.name}` needs arrays of {port.describe()}, which one row of a table does not give"
        raise error("N506", message, help="give the data as .npz")
    return Reshaped(records, tuple(length or 1 for length in port.shape))
