"""A table's columns for the page: how much each matters, and what the pipeline did with it."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from netconf.pipeline.columns import MISSING, Category, Column, Date, Ignore, Measured, Number, Words
from netconf_runtime.data import DataSet
from netconf_runtime.data.dataset import Rows
from netconf_runtime.data.ports import Ports
from netconf_runtime.evaluation import evaluate
from netconf_runtime.evaluation.permutation import REPEATS, permutation_importance
from netconf_runtime.network import Network

_MOST_COLUMNS = 1000
_SAMPLES = 2000, 200  # examples: the first number that the time allows
_SHUFFLING_COST = 1.5  # of a pass with a shuffled column, in plain passes


def column_summaries(net: Network, data: DataSet, seconds: float) -> dict[str, dict[str, Any]]:
    """By output, with the most important column first if `seconds` were enough to measure that."""
    if not (features := net.metadata.features):
        return {}
    columns = {
        column.name: {
            "name": column.name,
            "inputs": column.width,
            "steps": "; ".join(_steps(column, net, data.is_series)),
        }
        for column in (*features, *_ignored(net))
    }
    for column in net.metadata.labels if net.metadata.ahead else ():
        columns[column.name] = {"name": column.name, "steps": "is forecast; the inputs are worked out from its past"}
    measured, summaries = _importance(net, data, seconds), {}
    for port in Ports.of(net.plan).outputs:
        importance = measured.get(port.name)
        rises = {each["name"]: each for each in importance.pop("columns")} if importance else {}
        rows = [columns[name] | rises.get(name, {}) for name in rises | columns if name in columns]
        summaries[port.name] = {"columns": rows[:_MOST_COLUMNS], "column_count": len(rows), "importance": importance}
    return summaries


def _importance(net: Network, data: DataSet, seconds: float) -> dict[str, dict[str, Any]]:
    features, is_flat = net.metadata.features, all(len(port.extent) < 2 for port in Ports.of(net.plan).inputs)
    count = len(features) - len(net.metadata.labels) * bool(net.metadata.ahead)  # a forecast's own past stays whole
    if not (seconds and is_flat and count) or len(features) < 2 or len(data) < 2:
        return {}
    examples = np.random.default_rng(0).permutation(data.rows.between(0, len(data)))
    for size in _SAMPLES:
        sample = replace(data, rows=Rows.of(np.sort(examples[:size])))
        start = time.thread_time()  # which other processes do not lengthen
        evaluate(net, sample)
        cost = _SHUFFLING_COST * count * (time.thread_time() - start)
        if cost <= seconds:
            repeats = REPEATS if REPEATS * cost <= seconds else int(seconds / cost)
            method = {"repeats": repeats, "examples": len(sample)}
            return {name: each.report() | method for name, each in permutation_importance(net, sample, repeats).items()}
    return {}


def _ignored(net: Network) -> list[Column]:
    recipe = net.config.recipe
    stated = recipe.data.columns if recipe and recipe.data else None
    return [Ignore(name=name) for name, column in (stated or {}).items() if isinstance(column, Ignore)]


def _steps(column: Column, net: Network, is_series: bool) -> Iterator[str]:
    match column:
        case Number():
            yield _scaling(column, net)
            if column.bins:
                yield f"{column.bins} ramps between its quantiles"
            if column.fill is not None and not is_series:  # where an earlier value comes first
                yield f"a missing value counts as {column.fill:.5g}"
        case Date():
            yield "a date, as a trend" + f" and cycles of the {', '.join(column.cycles or ())}" * bool(column.cycles)
        case Category():
            form = "one-hot" if column.is_one_hot else "by their places" if column.as_index else "as ranks from -1 to 1"
            yield f"{len(column.values):,} {'category' if len(column.values) == 1 else 'categories'}, {form}"
            if MISSING in column.values:
                yield "a missing value counts as a category"
            if column.other:
                yield "all other names share one input"
        case Words():
            yield f"text, as {column.width:,} words weighted by their rarity"
        case _:
            yield "not used"
    if isinstance(column, Measured) and column.flag:
        yield "an input marks missing values"


def _scaling(column: Number, net: Network) -> str:
    if column.is_raw:
        is_scaled = net.normalizer and any(net.normalizer.features)
        return "a number, scaled by the normalizer" if is_scaled else "a number, as it stands"
    scaled = f"a number, less {column.center or 0:.5g} and divided by {column.spread or 1:.5g}"
    return scaled + ", with outliers bent in" * (column.scale == "robust")
