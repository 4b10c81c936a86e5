"""Histograms and evaluations, cut down to what a chart can show."""

from typing import Any

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Ports
from netconf_runtime.evaluation import Evaluation, Regression, Roc, evaluate
from netconf_runtime.network import Network

_BINS = 31
_MOST_CURVES = 30
_MOST_CURVE_POINTS = 200
_MOST_CLASSES_IN_MATRIX = 100
_MOST_ROWS = 200


def histogram(values: Array) -> dict[str, Any] | None:
    finite = values[np.isfinite(values)].astype(np.float64)
    if not finite.size:
        return None
    low, high = finite.min(), finite.max()
    width = (high - low) / (_BINS - 1) or 1.0
    counts = np.bincount(np.rint((finite - low) / width).astype(np.intp))
    return {"first": float(low), "width": float(width), "counts": counts.tolist()}


def evaluations(net: Network, data: DataSet) -> list[dict[str, Any]]:
    has_few_classes = all((port.size or 0) <= _MOST_CURVES for port in Ports.of(net.plan).outputs)
    return [{"output": name} | _summary(each) for name, each in evaluate(net, data, roc=has_few_classes).items()]


def _summary(evaluation: Evaluation) -> dict[str, Any]:
    report = evaluation.report()
    curves = [] if isinstance(evaluation, Regression) else evaluation.curves[:_MOST_CURVES]
    rows = report.get("classes") or report.get("outputs") or report.get("columns") or []
    return {
        **{key: report.get(key) for key in ("kind", "count", "accuracy", "log_loss", "macro")},
        "rows": rows[:_MOST_ROWS],
        "confusion": report.get("confusion") if len(rows) <= _MOST_CLASSES_IN_MATRIX else None,
        "curves": [_points(curve) for curve in curves],
    }


def _points(roc: Roc) -> dict[str, list[float]]:
    """A few points of the curve, evenly spaced along its length so that its corner stays."""
    curves = roc.curves()
    travelled = np.nan_to_num(curves["false_positive_rate"]) + np.nan_to_num(curves["recall"])
    _, kept = np.unique(np.floor(travelled * _MOST_CURVE_POINTS / 2), return_index=True)
    return {name: curves[name][kept].round(4).tolist() for name in ("false_positive_rate", "recall", "precision")}
