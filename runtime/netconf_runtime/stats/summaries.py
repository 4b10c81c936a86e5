"""Histograms and evaluations, cut down to what a chart can show."""

import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Ports
from netconf_runtime.evaluation import Classification, Evaluation, Regression, Roc, evaluate
from netconf_runtime.evaluation.baselines import baseline_warnings
from netconf_runtime.evaluation.forecasts import Forecast
from netconf_runtime.inference.outputs import run_network
from netconf_runtime.network import Network
from netconf_runtime.stats.columns import column_summaries
from netconf_runtime.stats.predictions import forecast_points, regression_points

_BINS = 31
_FEW_CLASSES = 30
_MOST_RANKED = 20_000_000  # probabilities that are kept for the curves of more classes than those
_MOST_CURVE_POINTS, _POINTS_OF_ALL_CURVES = 200, 30_000
_MOST_ROWS = 1000
_MOST_MISTAKES = 20_000


def histogram(values: Array) -> dict[str, Any] | None:
    finite = values[np.isfinite(values)].astype(np.float64)
    if not finite.size:
        return None
    low, high = finite.min(), finite.max()
    width = (high - low) / (_BINS - 1) or 1.0
    counts = np.bincount(np.rint((finite - low) / width).astype(np.intp))
    return {"first": float(low), "width": float(width), "counts": counts.tolist()}


def evaluations(net: Network, data: DataSet, seconds: float = 0) -> list[dict[str, Any]]:
    """One for each output. Measuring the columns' importance may take about these `seconds`."""
    found = evaluate(net, data, roc=_affords_curves(net, data))
    digest, columns = _identity(data), column_summaries(net, data, seconds)
    summaries: list[dict[str, Any]] = [
        {"output": name, "data": digest} | _summary(each) | columns.get(name, {}) for name, each in found.items()
    ]
    for index, (summary, evaluation) in enumerate(zip(summaries, found.values(), strict=True)):
        summary["warnings"] = [each.to_data() for each in baseline_warnings({summary["output"]: evaluation})]
        if isinstance(evaluation, Forecast) and summary["count"]:
            summary |= forecast_points(net, data, evaluation.ahead)
        elif isinstance(evaluation, Regression) and summary["count"]:
            summary |= {"is_series": data.is_series, "points": regression_points(net, data, index, summary["count"])}
    return summaries


def _identity(data: DataSet) -> str:
    """Equal for the same rows and labels of the same files, however their columns were prepared."""
    files = [path for path in data.files if path.is_file()]
    plain = replace(data, inputs=() if files else data.inputs, files=files, weights=None)
    return f"{plain.digest()}, rows {zlib.crc32(data.rows.starts.tobytes()):08x}"


def _affords_curves(net: Network, data: DataSet) -> bool:
    if data.metadata.ahead or all((port.size or 0) <= _FEW_CLASSES for port in Ports.of(net.plan).outputs):
        return True
    first_batch = next(run_network(net, data.for_scoring()))
    return len(data) * sum(output.values[0].size for output in first_batch) <= _MOST_RANKED


def _summary(evaluation: Evaluation) -> dict[str, Any]:
    """Of too many classes, the commonest are kept. Curves and mistakes refer to them by their place among the rows."""
    report = evaluation.report()
    rows = report.get("classes") or report.get("outputs") or report.get("columns") or []
    counts = np.array([row.get("true_positives", 0) + row.get("false_negatives", 0) for row in rows])
    kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_ROWS]).tolist()
    summary = {key: report.get(key) for key in ("kind", "count", "accuracy", "log_loss", "macro", "baselines")}
    summary |= {"rows": [rows[index] for index in kept], "row_count": len(rows), "curves": []}
    if not isinstance(evaluation, Regression) and evaluation.curves:
        most = min(_POINTS_OF_ALL_CURVES // len(kept), _MOST_CURVE_POINTS)
        summary["curves"] = [_points(evaluation.curves[index], most) for index in kept]
    if isinstance(evaluation, Classification):
        place = {index: at for at, index in enumerate(kept)}
        mistakes = [(place[a], place[b], count) for a, b, count in evaluation.mistakes() if a in place and b in place]
        summary["mistakes"] = mistakes[:_MOST_MISTAKES]
    return summary


def _points(roc: Roc, most: int) -> dict[str, list[float]]:
    """A few points of the curve, evenly spaced along its length so that its corner stays."""
    curves = roc.curves()
    travelled = np.nan_to_num(curves["false_positive_rate"]) + np.nan_to_num(curves["recall"])
    _, kept = np.unique(np.floor(travelled * most / 2), return_index=True)
    points = np.stack([curves[name][kept].round(4) for name in ("false_positive_rate", "recall", "precision")])
    has_turned = np.r_[True, np.diff(points[1]) != 0]  # of a level stretch, the ends are enough
    points = points[:, has_turned | np.r_[has_turned[1:], True]]
    return dict(zip(("false_positive_rate", "recall", "precision"), points.tolist(), strict=True))
