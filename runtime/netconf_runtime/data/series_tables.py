"""The steps that windows and forecasts share in reading a table of series."""

from dataclasses import replace

import numpy as np

from netconf.diagnostics import Diagnostic, error, option
from netconf.pipeline.columns import Measured
from netconf_runtime.data.columns import Side
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.series.arranging import Arrangement
from netconf_runtime.data.series.origins import Origins
from netconf_runtime.data.series.timeline import Timeline
from netconf_runtime.data.sources import Records
from netconf_runtime.data.storage import Array, collect, spans
from netconf_runtime.data.table_reader import TableReader


def arranged(reader: TableReader, *, fills_gaps: bool) -> tuple[Timeline, list[int]]:
    """The order of the rows, and the columns that give it."""
    table = reader.table
    if (len(table.files) > 1 and not reader.options.sequence_id) or reader.label_table or len(reader.ports.inputs) > 1:
        message = "series are read from one table, for a network with one input"
        remedy = f"leave out {option('labels')}, since {option('label')} names the columns to forecast"
        remedy += f"; several files need a column that names the series, as {option('sequence_id')}"
        raise error("N512", message, help=remedy, location=table.location)
    arrangement = Arrangement(table, reader.options, reader.known.layout)
    timeline = arrangement.of_series()
    reader.adopt(arrangement)
    reader.notes += timeline.remarks(table.location, fills_gaps=fills_gaps)
    return timeline.without_gaps() if fills_gaps else timeline, arrangement.taken


def values_of(side: Side) -> Array:
    """A row of the columns' values for each step, with NaN for a missing one."""
    return Records(side.cells, side.places, side.columns).values(np.arange(len(side)))


def filled(reader: TableReader, features: Side, timeline: Timeline) -> Side:
    """With each missing number replaced by the last one before it in its series."""
    cells, columns = features.cells, dict[int, Array]()
    for place, column in zip(features.places, features.columns, strict=True):
        if isinstance(column, Measured) and np.isnan(values := cells.column(place)).any():
            columns[place] = timeline.past.latest(values[:, None])[:, 0]
            if not np.isnan(columns[place]).any():
                reader.filled.add(column.name)

    def piece(span: slice) -> Array:
        rows = np.array(cells.matrix[span])
        for place, values in columns.items():
            rows[:, place] = values[span]
        return rows

    if not columns:
        return features
    matrix = collect(map(piece, spans(cells.matrix)), on_disk=reader.table.on_disk)
    return replace(features, cells=replace(cells, matrix=matrix))


def require_examples(reader: TableReader, timeline: Timeline, origins: Array, lack: str) -> None:
    """Refuses a table that gives no example, and names the series that give none."""
    location, remedy = reader.table.location, "give more rows"
    remedy += f", or a shorter {option('window')}" * (reader.options.window is not None)
    if not len(origins):
        which = "the longest series" if timeline.keys else "the series"
        message = f"{which} has {timeline.lengths.max():,} rows, which give {lack}"
        raise error("N506", message, help=remedy, location=location)
    if len(short := np.setdiff1d(timeline.owners, timeline.owners[origins])):
        message = f"series that give {lack} are left out: {listed(timeline.names[owner] for owner in short)}"
        reader.notes.append(Diagnostic("N511", "warning", message, help=remedy, location=location))


def remembering(data: DataSet, origins: Origins) -> DataSet:
    """With its origins, and a layout that says how far each series goes."""
    assert data.metadata.layout
    layout = replace(data.metadata.layout, last_times=origins.last_times())
    return replace(data, metadata=replace(data.metadata, layout=layout), origins=origins, is_series=True)
