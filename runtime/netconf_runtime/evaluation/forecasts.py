"""Testing a forecast from many origins, beside the naive and the seasonal naive forecast."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netconf.diagnostics import Diagnostic
from netconf_runtime.data import DataSet
from netconf_runtime.data.dataset import Rows
from netconf_runtime.data.horizons import thinned
from netconf_runtime.data.series.origins import Origins
from netconf_runtime.evaluation.regression import Regression
from netconf_runtime.evaluation.rows import Array, number, ratio
from netconf_runtime.inference.forecasts import forecast_names, forecasts_from, origins_of
from netconf_runtime.network import Network


class Forecast(Regression):
    """The errors of forecasts, over all their origins and steps."""

    def __init__(self, names: Sequence[str], ahead: int) -> None:
        super().__init__(names, axis=-1)
        self.ahead, self.origins = ahead, 0
        self._by_step = np.zeros((2, ahead))

    def add_forecasts(self, actual: Array, forecasts: Array, baselines: dict[str, Array]) -> None:
        """Each is [origins, ahead, columns]. A step that lacks an actual value does not count."""
        counts = ~np.isnan(actual).any(2)
        self.add(actual[counts], forecasts[counts], baselines={name: each[counts] for name, each in baselines.items()})
        self._by_step += [np.where(counts, np.abs(forecasts - actual).mean(2), 0).sum(0), counts.sum(0)]
        self.origins += len(actual)

    def _baseline_errors(self) -> dict[str, dict[str, Array]]:
        """Without the mean of the labels, which no forecast could know."""
        return {name: errors for name, errors in super()._baseline_errors().items() if name != "mean"}

    def _report(self) -> dict[str, Any]:
        by_step = list(map(number, ratio(*self._by_step)))
        return super()._report() | {"ahead": self.ahead, "origins": self.origins, "mae_by_step": by_step}

    def _text(self) -> str:
        steps = f"1 to {self.ahead:,} steps" if self.ahead > 1 else "1 step"
        return f"{steps} ahead, from {self.origins:,} origin{'s' * (self.origins != 1)}\n{super()._text()}"


def evaluate_forecast(net: Network, data: DataSet, ahead: int) -> Forecast:
    """From each example of `data` that has the whole horizon before it; in a series with none, from the first."""
    found = Forecast(forecast_names(data), ahead)
    for piece in backtest(net, data, tested_examples(data, ahead), ahead):
        found.add_forecasts(*piece)
    return found


def tested_examples(data: DataSet, ahead: int) -> Array:
    return _with_whole_horizons(origins_of(data), np.sort(data.rows.between(0, len(data))), ahead)


def backtest(
    net: Network, data: DataSet, examples: Array, ahead: int
) -> Iterator[tuple[Array, Array, dict[str, Array]]]:
    """For some of the examples at a time: what followed, the forecasts, and those of the baselines."""
    origins = origins_of(data)
    known = origins.timeline.past.latest(origins.values)
    for piece, forecasts in forecasts_from(net, data, examples, ahead):
        steps, actual = origins.steps[piece, None], origins.actual(piece, ahead)
        naive = np.broadcast_to(np.where(np.isnan(known[steps]), forecasts, known[steps]), actual.shape)
        baselines = {"naive": naive}
        for season in origins.seasons[:1]:
            back = -np.arange(1, ahead + 1) % season
            earlier = known[steps - np.where(back <= origins.timeline.past.ages[steps], back, 0)]
            baselines["seasonal_naive"] = np.where(np.isnan(earlier), naive, earlier)
        yield actual, forecasts, baselines


def after_training(net: Network, data: DataSet, ahead: int) -> tuple[DataSet, list[Diagnostic]]:
    """The examples whose future the model was not trained on. If there are none, all of them, and a warning."""
    origins, layout = origins_of(data), net.metadata.layout
    timeline, examples, notes = origins.timeline, np.arange(len(origins.steps)), []
    if timeline.times and layout and layout.last_times:
        # Where either side names no series, any may be one that was trained on.
        otherwise = -np.inf if timeline.keys and "" not in layout.last_times else max(layout.last_times.values())
        ends = np.array([layout.last_times.get(name, otherwise) for name in timeline.names])
        if (is_new := timeline.times.values[origins.steps] >= ends[origins.owners(examples)]).any():
            examples = examples[is_new]
        else:
            message = "the data ends no later than the training data, so these errors flatter the model"
            remedy = "give the series with later rows added; `fit` reports the errors on the end that it held out"
            notes.append(Diagnostic("N511", "warning", message, help=remedy))
    examples = thinned(_with_whole_horizons(origins, examples, ahead), ahead, origins.seasons)
    return replace(data, rows=Rows.of(examples)), notes


def _with_whole_horizons(origins: Origins, examples: Array, ahead: int) -> Array:
    owners = origins.owners(examples)
    is_whole = origins.steps[examples] + ahead < origins.timeline.ends[owners]
    return np.asarray(examples[is_whole | (np.diff(owners, prepend=-1) != 0)])
