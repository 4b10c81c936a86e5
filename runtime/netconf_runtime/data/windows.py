"""Sliding windows over series. The label of a step is the row that follows it."""

from dataclasses import replace

import numpy as np

from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.ports import Port
from netconf_runtime.data.series.origins import Origins
from netconf_runtime.data.series.seasons import guess_seasons
from netconf_runtime.data.series_tables import arranged, filled, remembering, require_examples, values_of
from netconf_runtime.data.sources import DataSource, Records, Reshaped, Sequences
from netconf_runtime.data.table_reader import TableReader


def read_windows(reader: TableReader, window: int) -> DataSet:
    timeline, taken = arranged(reader, fills_gaps=False)
    ports, options = reader.ports, reader.options
    repeats = 1 if ports.inputs[0].is_sequence else window
    feature_fields = reader.feature_fields(taken, repeats)
    named = reader.own_labels() or ([] if reader.known.labels else [field.index for field in feature_fields])
    features, labels = reader.read(feature_fields, reader.label_fields(named))
    features = features.reordered(timeline.order)
    labels = labels and replace(labels, cells=features.cells)
    values, lasts = values_of(labels or features), np.flatnonzero(timeline.past.ages >= window - 1)
    features = filled(reader, features, timeline)
    if labels:
        following, is_inside = timeline.following(lasts, 1)
        lasts = lasts[is_inside[:, 0] & ~np.isnan(values[following[:, 0]]).any(1)]
    require_examples(reader, timeline, lasts if window > 0 else lasts[:0], f"no window of {window} steps")
    steps, one, firsts = np.broadcast_to(window, len(lasts)), np.broadcast_to(1, len(lasts)), lasts - window + 1

    def past(records: Records, port: Port) -> DataSource:
        if port.is_sequence:
            return Sequences(records, firsts, steps, steps, port)
        return Reshaped(Sequences(records, firsts, steps, steps, Port(port.name, channels_last=True)), (-1,), window)

    def future(records: Records, port: Port, *, every_step: bool) -> DataSource:
        if not port.for_one_label.is_sequence:
            return replace(records, positions=lasts + 1)
        return Sequences(records, (firsts if every_step else lasts) + 1, steps if every_step else one, steps, port)

    inputs = list(map(past, features.records(ports.inputs, "feature", ports.dtype, repeats), ports.inputs))
    targets = labels.records(ports.outputs, "label", ports.dtype) if labels else []
    # Windows overlap. Scoring only last steps counts each row once, and keeps training rows out of validation.
    trained, scored = (
        [future(records, port, every_step=every_step) for records, port in zip(targets, ports.outputs, strict=False)]
        for every_step in (not options.per_sequence, False)
    )
    data = reader.data_set("windows", features, labels, (inputs, trained), len(lasts))
    seasons = guess_seasons(timeline, values)[0] if options.seasons is None else options.seasons
    return remembering(replace(data, scored_outputs=scored), Origins(timeline, lasts, values, seasons))
