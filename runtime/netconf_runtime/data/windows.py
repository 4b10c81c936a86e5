"""Sliding windows over one series. The label of a step is the row that follows it."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from netconf.diagnostics import error, option
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.ports import Port
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.sequences import row_order
from netconf_runtime.data.sources import Counting, DataSource, Records, Reshaped, Sequences
from netconf_runtime.data.tabular import TableReader


def read_windows(reader: TableReader, window: int) -> DataSet:
    table, ports, options = reader.table, reader.ports, reader.options
    if len(table.files) > 1 or reader.label_table or options.sequence_id or len(ports.inputs) > 1:
        message = f"{option('window')} slides over one series, for one input"
        remedy = f"give one table without {option('labels')} and {option('sequence_id')}"
        remedy += f"; {option('label')} names the columns to forecast"
        raise error("N512", message, help=remedy, location=table.location)
    if not options.order_by:
        _refuse_newest_first(table)
    repeats = 1 if ports.inputs[0].is_sequence else window
    feature_fields = reader.feature_fields(table.find(options.order_by or ()), repeats)
    named = reader.own_labels() or ([] if reader.known.labels else [field.index for field in feature_fields])
    features, labels = reader.read(feature_fields, reader.label_fields(named))
    features = features.reordered(row_order(table, options))
    count = len(features) - window + (labels is None)
    if count < 1 or window < 1:
        message = f"the series has {len(features):,} rows, which give no window of {window} steps"
        raise error("N506", message, help=f"give more rows, or a shorter {option('window')}", location=table.location)
    steps, one = np.broadcast_to(window, count), np.broadcast_to(1, count)

    def past(records: Records, port: Port) -> DataSource:
        if port.is_sequence:
            return Sequences(records, Counting(), steps, steps, port)
        time_first = Sequences(records, Counting(), steps, steps, Port(port.name, channels_last=True))
        return Reshaped(time_first, (-1,), window)

    def future(records: Records, port: Port, *, every_step: bool) -> DataSource:
        if not port.for_one_label.is_sequence:
            return replace(records, positions=Counting(window))
        return Sequences(records, Counting(1 if every_step else window), steps if every_step else one, steps, port)

    inputs = list(map(past, features.records(ports.inputs, "feature", ports.dtype, repeats), ports.inputs))
    targets = replace(labels, cells=features.cells).records(ports.outputs, "label", ports.dtype) if labels else []
    # Windows overlap. Scoring only last steps counts each row once, and keeps training rows out of validation.
    trained, scored = (
        [future(records, port, every_step=every_step) for records, port in zip(targets, ports.outputs, strict=False)]
        for every_step in (not options.per_sequence, False)
    )
    data = reader.data_set("windows", features, labels, (inputs, trained), count)
    return replace(data, scored_outputs=scored, is_series=True)


def _refuse_newest_first(table: Table) -> None:
    """Refuses a series whose dates run backwards, from which a network would learn to forecast the past."""
    for index, name in enumerate(table.names):
        if _run_backwards(table.sample(index)):
            message = f"the dates in {table.describe(index)} run backwards"
            raise error("N512", message, help=f"pass {option('order_by', name)}", location=table.location)


def _run_backwards(cells: list[str]) -> bool:
    try:
        dates = [datetime.fromisoformat(cell.strip()) for cell in cells if "-" in cell]
        return len(set(dates)) > 1 and dates == sorted(dates, reverse=True)
    except (ValueError, TypeError):  # no dates, or only some with a time zone
        return False
