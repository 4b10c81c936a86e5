"""Forecasts of several steps, in which each prediction becomes the newest row of the next window."""

import numpy as np

from netconf.diagnostics import error, option
from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.storage import Array
from netconf_runtime.inference.predictions import Columns, beside
from netconf_runtime.network import Network


def forecast(net: Network, data: DataSet, ahead: int) -> tuple[list[str], Array]:
    """The names of the forecast columns, and their values at `ahead` steps after the last window of `data`.

    Read the series with `labelled=False`, so that its last window ends on its last row.
    """
    ports, known = Ports.of(net.plan), data.metadata
    if not (known.layout and known.layout.window and known.layout.kind == "windows"):
        remedy = f"give their length with {option('window')}"
        raise error("N703", "the model was not trained on windows of a series", help=remedy)
    (source,), (target, *_) = ports.inputs, ports.outputs
    names = [column.name for column in known.labels or known.features]
    unknown = [column.name for column in known.features if column.width > 1 or column.name not in names]
    if len(names) != target.size or (unknown and ahead > 1):
        message = f"the model needs future values of {listed(unknown or names)}, which it does not predict as numbers"
        remedy = f"train it without {option('label')}, so that it predicts all its columns"
        raise error("N703", message, help=f"{remedy}; or predict one step with {option('ahead', 1)}")
    (last,), _ = data.encoded_by(net.metadata.features).blocks(data.rows.between(len(data) - 1, len(data)))
    x = last.values.copy()
    is_time_last = source.is_sequence and not source.channels_last
    rows = x[0].T if is_time_last else x.reshape(known.layout.window, -1)
    found = np.empty((ahead, len(names)), net.dtype)
    for step in range(ahead):
        y = net.predict(x)
        found[step] = y.take(-1, target.time_axis)[0] if target.is_sequence else y[0]
        if not unknown:
            rows[:] = np.vstack([rows[1:], found[step, [names.index(column.name) for column in known.features]]])
    return names, found


def forecast_columns(net: Network, data: DataSet, ahead: int) -> Columns:
    names, values = forecast(net, data, ahead)
    return beside({"ahead": np.arange(1, ahead + 1)}, dict(zip(names, values.T, strict=True)))
