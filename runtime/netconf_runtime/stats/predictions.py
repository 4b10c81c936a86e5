"""As many predictions of numbers as a chart can show, beside the truth and the baselines."""

import math
from typing import Any

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Ports
from netconf_runtime.evaluation.forecasts import backtest, tested_examples
from netconf_runtime.evaluation.rows import ratio, to_rows
from netconf_runtime.inference.forecasts import origins_of
from netconf_runtime.inference.outputs import run_network
from netconf_runtime.network import Network

_MOST_VALUES, _MOST_COLUMNS = 2000, 20

Points = list[dict[str, Any]]  # by column


def regression_points(net: Network, data: DataSet, output: int, count: int) -> Points:
    """A series' last, or else evenly spaced. The baseline is the mean of all the labels."""
    stride = 1 if data.is_series else math.ceil(count / _MOST_VALUES)
    wanted, seen, parts = np.arange(count - 1, -1, -stride)[:_MOST_VALUES][::-1], 0, []
    axis, sums = Ports.of(net.plan).outputs[output].axis, []
    for values, mask, labels in (results[output] for results in run_network(net, data.for_scoring())):
        actual, predicted, is_known = to_rows(labels, values, mask, axis)
        here = wanted[(seen <= wanted) & (wanted < seen + len(actual))] - seen
        parts.append(np.where(is_known[here], [actual[here], predicted[here]], np.nan)[..., :_MOST_COLUMNS])
        sums.append([np.where(is_known, actual, 0).sum(0, np.float64), is_known.sum(0)])
        seen += len(actual)
    truth, model = np.concatenate(parts, axis=1)
    means = ratio(*np.sum(sums, 0))[:_MOST_COLUMNS].astype(truth.dtype)
    return _by_column({"truth": truth, "model": model, "mean": np.broadcast_to(means, truth.shape)})


def forecast_points(net: Network, data: DataSet, ahead: int) -> dict[str, Any]:
    """Forecasts from evenly spaced origins; and over time, those of one series that follow each other to its end."""
    origins, examples = origins_of(data), tested_examples(data, ahead)
    timeline, owners, most = origins.timeline, origins.owners(examples), max(_MOST_VALUES // ahead, 1)
    spread = _forecasts(net, data, examples[:: math.ceil(len(examples) / most)], ahead)
    is_known = ~np.isnan(spread["truth"]).any(1)

    own = examples[owners == (longest := np.bincount(owners).argmax())]
    chain = [own[-1]]
    while len(chain) < most and (earlier := _example_before(origins.steps, chain[-1], ahead)) >= own[0]:
        chain.append(earlier)
    in_order = np.array(chain[::-1])
    later, is_inside = timeline.following(origins.steps[in_order], ahead)
    times = timeline.past.ages[later][is_inside] + 1
    if clock := timeline.interval and timeline.times:
        times = timeline.spelt(timeline.times_after(origins.steps[in_order], ahead)[is_inside])
    followed = {name: values[is_inside.ravel()] for name, values in _forecasts(net, data, in_order, ahead).items()}
    over_time = {"points": _by_column(followed), "times": times.tolist(), "axis": clock.name if clock else "step"}
    return {
        "points": _by_column({name: values[is_known] for name, values in spread.items()}),
        "over_time": over_time | {"series": timeline.names[longest], "series_count": len(np.unique(owners))},
        "ahead": ahead,
    }


def _example_before(steps: Array, example: int, ahead: int) -> int:
    """The latest whose forecast ends before that of `example` begins, or -1."""
    return int(np.searchsorted(steps, steps[example] - ahead, "right")) - 1


def _forecasts(net: Network, data: DataSet, examples: Array, ahead: int) -> dict[str, Array]:
    pieces = [{"truth": truth, "model": model, **rest} for truth, model, rest in backtest(net, data, examples, ahead)]
    return {name: np.concatenate([rows for each in pieces for rows in each[name]]) for name in pieces[0]}


def _by_column(tables: dict[str, Array]) -> Points:
    """Each table has a row for each value. The first is the truth."""
    (_, truth), *predicted = tables.items()
    return [
        {"truth": _short(truth[:, at]), "predicted": {name: _short(values[:, at]) for name, values in predicted}}
        for at in range(min(truth.shape[1], _MOST_COLUMNS))
    ]


def _short(values: Array) -> list[float]:
    """With no more digits than their type has."""
    return [float(str(value)) for value in values]
