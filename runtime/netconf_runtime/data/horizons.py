"""Examples for a forecast that gives all its steps at once. Each is a sequence over the steps ahead of an origin."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netconf.diagnostics import Diagnostic, error, option
from netconf.pipeline.columns import Number
from netconf_runtime.data.columns import Side
from netconf_runtime.data.dataset import DataSet, Rows
from netconf_runtime.data.fields import Field
from netconf_runtime.data.readers.cells import fold, holds_names, is_missing, listed
from netconf_runtime.data.series.origins import Origins
from netconf_runtime.data.series.seasons import guess_seasons
from netconf_runtime.data.series.signals import Signals
from netconf_runtime.data.series.sources import Corrections, Horizons
from netconf_runtime.data.series.timeline import Timeline
from netconf_runtime.data.series_tables import arranged, filled, remembering, require_examples, values_of
from netconf_runtime.data.sources import Records
from netconf_runtime.data.storage import Array
from netconf_runtime.data.table_reader import TableReader

MOST_STEPS = 2**17  # in an epoch. Neighbouring origins say much the same, so long data uses only some
FEWEST_ORIGINS = 256  # that are kept, however long the horizon
WARM_UP = 3  # seasons, before which the averages say little


def read_horizons(reader: TableReader, ahead: int) -> DataSet:
    _refuse_changes(reader)
    timeline, taken = arranged(reader, fills_gaps=True)
    fields, count = _fields(reader, taken)
    features = reader.read(fields, [])[0].reordered(timeline.order)
    labels = replace(
        features, places=features.places[:count], columns=[Number(name=f.column.name) for f in fields[:count]]
    )
    values = values_of(labels)
    if timeline.times:
        values[np.isnan(timeline.times.values)] = np.nan
    lasts = _last_values(timeline, values)
    if reader.options.seasons is None:
        reader.settle("seasons", *guess_seasons(timeline, values))
    others = replace(features, places=features.places[count:], columns=features.columns[count:])
    known_ahead = _known_ahead(reader, others, timeline, lasts, ahead)
    seasons = reader.options.seasons or ()
    steps = _origins(timeline, values, lasts, seasons) if reader.labelled else lasts[lasts >= 0]
    require_examples(reader, timeline, steps, "too few values to learn from" if reader.labelled else "no value")
    _warn_of_short_series(reader, timeline, lasts, seasons)

    reader.filled.update(column.name for column in labels.columns)
    features, origins = filled(reader, features, timeline), Origins(timeline, steps, values, seasons)
    records = Records(features.cells, others.places, others.columns, positions=steps)
    inputs = Horizons(origins, Signals(timeline.past, values, seasons), ahead, records, known_ahead)
    _require_the_network(reader, inputs, count)
    outputs = [Corrections(inputs)] * reader.labelled
    data = remembering(reader.data_set("horizons", features, labels, ([inputs], outputs), len(steps)), origins)
    return replace(data, rows=Rows.of(thinned(np.arange(len(steps)), ahead, seasons))) if reader.labelled else data


def thinned(examples: Array, ahead: int, seasons: Sequence[int]) -> Array:
    """Every so many of a great number of origins, at a stride that meets each part of each season."""
    stride = -(-len(examples) // max(MOST_STEPS // ahead, FEWEST_ORIGINS))
    while any(math.gcd(stride, season) > 1 for season in seasons):
        stride += 1
    return examples[::stride]


def _refuse_changes(reader: TableReader) -> None:
    """The options that shape a trained network's inputs cannot be given anew."""
    layout, options = reader.known.layout, reader.options
    if layout and options.seasons != layout.seasons:
        message = f"the model was trained with the seasons {list(layout.seasons or ())}"
        raise error("N523", message, help=f"leave out {option('seasons')}, or train a new model")
    names = {reader.table.names[index] for index in reader.table.find(options.known_ahead)}
    if layout and set(map(fold, names)) != set(map(fold, layout.known_ahead)):
        message = f"the model was trained with {listed(layout.known_ahead) or 'no column'} known in advance"
        raise error("N523", message, help=f"leave out {option('known_ahead')}, or train a new model")


def _fields(reader: TableReader, taken: Sequence[int]) -> tuple[list[Field], int]:
    """The columns to forecast and then the others, and the number of the former."""
    table, named, options = reader.table, reader.own_labels(), reader.options
    if reader.known.features:
        fields, count = reader.feature_fields(taken), len(reader.known.labels)
        if not count or (named and sorted(named) != sorted(field.index for field in fields[:count])):
            message = f"the model was trained to forecast {listed(field.column.name for field in fields[: count or 1])}"
            raise error(
                "N523", message, help=f"leave out {option('label')}, or train a new model", location=table.location
            )
        return fields, count
    if not named:
        remedy = f"pass {option('label', 'COLUMN')}, such as {option('label', table.names[-1] or -1)}"
        raise error("N504", "no column is named to be forecast", help=remedy, location=table.location)
    texts = [table.names[index] for index in named if holds_names(table.sample(index))]
    if texts or options.task not in (None, "regression"):
        message = f"{option('ahead')} forecasts numbers, and not classes" + f" such as {listed(texts)}" * bool(texts)
        remedy = f"to predict the class of the next row, pass {option('window')} in its place"
        raise error("N523", message, help=remedy, location=table.location)
    own = [Field(index, Number(name=table.names[index], flag=False), is_optional=False) for index in named]
    others = reader.feature_fields([*taken, *named], may_be_none=True)
    return [*own, *(field for field in others if field.index not in named)], len(named)


def _last_values(timeline: Timeline, values: Array) -> Array:
    """For each series, the last step that has a value, or -1 if a column has none. Later rows are the future."""
    lasts, is_present = np.full(len(timeline.lengths), -1), ~np.isnan(values)
    steps = np.flatnonzero(is_present.any(1) & ~np.isnan(timeline.past.latest(values)).any(1))
    lasts[timeline.owners[steps]] = steps
    return lasts


def _origins(timeline: Timeline, values: Array, lasts: Array, seasons: Sequence[int]) -> Array:
    """The steps that have a value, enough values before them, and one after them."""
    steps, is_present = np.arange(len(values)), ~np.isnan(values).any(1)
    before = np.cumsum(is_present.astype(np.intp))
    before -= (before - is_present)[steps - timeline.past.ages]
    needed = np.minimum(WARM_UP * min(seasons, default=4), before[lasts] // 2)[timeline.owners]
    return np.flatnonzero(is_present & (before >= needed) & (steps < lasts[timeline.owners]))


def _known_ahead(reader: TableReader, others: Side, timeline: Timeline, lasts: Array, ahead: int) -> tuple[str, ...]:
    """Unless they are named, they are the columns that are filled in for a whole horizon after the last label."""
    table, names = reader.table, [column.name for column in others.columns]
    if reader.known.layout:
        return reader.known.layout.known_ahead
    if stated := [table.names[index] for index in table.find(reader.options.known_ahead)]:
        if unused := [name for name in stated if name not in names]:
            message = f"{option('known_ahead')} names {listed(unused)}, which is not among the other features"
            raise error("N523", message, help=f"choose among {listed(names) or 'none'}", location=table.location)
        reader.options = reader.options.replace(known_ahead=tuple(stated))
        return tuple(stated)
    later, is_inside = timeline.following(lasts[lasts >= 0], ahead)
    if not len(future := later[is_inside.all(1)].ravel()):
        return ()

    def is_given(place: int) -> bool:
        values = others.cells.column(place)[future]
        if spellings := others.cells.spellings.get(place):
            return not any(is_missing(spellings[int(code)]) for code in np.unique(values))
        return place not in others.cells.texts and not np.isnan(values).any()

    if found := tuple(name for name, place in zip(names, others.places, strict=True) if is_given(place)):
        reader.settle("known_ahead", found, "the rows after the last label have them")
        message = f"{listed(found)} count as known in advance, since the rows after the last label have them"
        remedy = "`predict` will need such rows too; if it cannot have them, delete these"
        reader.notes.append(Diagnostic("N510", "note", message, help=remedy, location=table.location))
    return found


def _warn_of_short_series(reader: TableReader, timeline: Timeline, lasts: Array, seasons: Sequence[int]) -> None:
    needed = 2 * max(seasons, default=0)
    if len(short := np.flatnonzero((lasts >= 0) & (timeline.past.ages[lasts] + 1 < needed))):
        which = listed(timeline.names[owner] for owner in short) if timeline.keys else "the series"
        message = f"there are fewer than {needed:,} steps of {which}, which is too few to show the whole season"
        remedy = "give all the past that there is"
        reader.notes.append(Diagnostic("N511", "warning", message, help=remedy, location=reader.table.location))


def _require_the_network(reader: TableReader, inputs: Horizons, count: int) -> None:
    (source,), (target, *others) = reader.ports.inputs, reader.ports.outputs
    width = sum(column.width for column in inputs.columns)
    are_sequences = all(port.is_sequence and not port.channels_last for port in (source, target))
    if others or not are_sequences or source.size not in (None, width) or target.size not in (None, count):
        message = f"{option('ahead')} needs a network from sequences of {width} values to sequences of {count}"
        remedy = f"start from what `netconf init` writes for this data, or train this one with {option('window')}"
        raise error("N523", message, help=remedy, location=reader.table.location)
