"""Forecasts of several steps: all at once, or by making each prediction the newest row of the next window."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from netconf.diagnostics import error, option
from netconf_runtime.data import DataSet
from netconf_runtime.data.pipeline.encoder import Encoder
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.series.origins import Origins
from netconf_runtime.data.series.sources import Horizons
from netconf_runtime.data.storage import Array
from netconf_runtime.inference.predictions import Columns, beside, series_columns
from netconf_runtime.network import Network

STEPS_AT_ONCE = 2**14
MOST_ROWS = 10**7  # of one forecast, which is held in memory


def forecast(net: Network, data: DataSet, ahead: int) -> tuple[list[str], Array]:
    """The names of the forecast columns, and their values at `ahead` steps after the end of each series in turn.

    Read the series with `labelled=False`, so that its last window ends on its last row.
    """
    origins, examples = origins_of(data), _last_examples(data)
    if len(examples) * ahead > MOST_ROWS:
        message = f"{ahead:,} steps of {len(examples):,} series are more than {MOST_ROWS:,} rows"
        raise error("N703", message, help=f"give a smaller {option('ahead')}, or fewer series at a time")
    if isinstance(source := data.inputs[0], Horizons) and source.known_ahead:
        has_rows = origins.timeline.following(origins.steps[examples], ahead)[1].sum(1)
        if has_rows.min() < ahead:
            name = origins.timeline.names[origins.owners(examples)[has_rows.argmin()]]
            message = f"the model needs {listed(source.known_ahead)} for {ahead:,} steps ahead"
            message += f", but {f'`{name}`' if name else 'the data'} has them for {has_rows.min():,}"
            remedy = f"add rows for those steps with the label left empty, or give a smaller {option('ahead')}"
            raise error("N524", message, help=remedy)
    values = np.concatenate([values for _, values in forecasts_from(net, data, examples, ahead)])
    return forecast_names(data), values.reshape(-1, values.shape[2])


def forecast_columns(net: Network, data: DataSet, ahead: int) -> Columns:
    names, values = forecast(net, data, ahead)
    origins, examples = origins_of(data), _last_examples(data)
    counted = {"ahead": np.tile(np.arange(1, ahead + 1), len(examples))}
    places, found = series_columns(origins, examples, ahead), dict(zip(names, values.T, strict=True))
    if isinstance(data.inputs[0], Horizons):
        return beside(beside(places, counted), found)
    found = beside(counted, found)  # these stay the first columns of a model of windows
    return found | beside(places, found)


def forecasts_from(net: Network, data: DataSet, examples: Array, ahead: int) -> Iterator[tuple[Array, Array]]:
    """Some of the examples at a time, with their forecasts as [examples, ahead, columns]."""
    data = replace(data.encoded_by(net.metadata.features), outputs=[])
    if isinstance(source := data.inputs[0], Horizons):
        source = replace(source, ahead=ahead)
        for piece in np.split(examples, range(0, len(examples), max(STEPS_AT_ONCE // ahead, 1))[1:]):
            outlook = source.outlook(piece)
            yield piece, outlook.corrected(net.predict(outlook.inputs.transpose(0, 2, 1)).transpose(0, 2, 1))
    else:
        for piece in np.split(examples, range(0, len(examples), data.comfortable_batch_size())[1:]):
            yield piece, _fed_back(net, data, piece, ahead)


def origins_of(data: DataSet) -> Origins:
    if not data.origins:
        remedy = f"train a forecast with {option('ahead')}, or give the length of windows with {option('window')}"
        raise error("N703", "the model was not trained on series, nor on windows of one", help=remedy)
    return data.origins


def forecast_names(data: DataSet) -> list[str]:
    return [column.name for column in data.metadata.labels or data.metadata.features]


def _last_examples(data: DataSet) -> Array:
    return origins_of(data).last_of_each(data.rows.between(0, len(data)))


def _fed_back(net: Network, data: DataSet, examples: Array, ahead: int) -> Array:
    ports, features, names = Ports.of(net.plan), data.metadata.features, forecast_names(data)
    (source,), (target, *_) = ports.inputs, ports.outputs
    unknown = [column.name for column in features if column.width > 1 or column.name not in names]
    if len(names) != target.size or (unknown and ahead > 1):
        message = f"the model needs future values of {listed(unknown or names)}, which it does not predict as numbers"
        remedy = f"train it without {option('label')}, so that it predicts all its columns, or without"
        remedy += f" {option('window')}; or predict one step with {option('ahead', 1)}"
        raise error("N703", message, help=remedy)
    x = data.blocks(examples)[0][0].values.copy()
    is_time_last = source.is_sequence and not source.channels_last
    rows = x.transpose(0, 2, 1) if is_time_last else x.reshape(len(x), -1, sum(each.width for each in features))
    found, encoder = np.empty((len(x), ahead, len(names)), net.dtype), Encoder(features)
    for step in range(ahead):
        y = net.predict(x)
        found[:, step] = y.take(-1, target.time_axis) if target.is_sequence else y
        if not unknown:
            newest = found[:, step, [names.index(column.name) for column in features]].astype(np.float64)
            rows[:] = np.concatenate([rows[:, 1:], encoder(newest)[:, None]], 1)
    return found
