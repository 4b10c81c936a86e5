"""Evaluation of a network that predicts numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netconf_runtime.evaluation.rows import Array, mean, number, ratio, text_table, to_rows

MOST_COLUMNS_SHOWN = 30


class Regression:
    """The errors of each column. Sums are taken about its first label, so a large offset costs no precision."""

    def __init__(self, names: Sequence[str] | None = None, *, axis: int = 1) -> None:
        self.names, self.axis = list(names or ()), axis
        self._origin: Array | None = None
        self._sums: Any = 0.0
        self._rows = 0

    def add(self, labels: ArrayLike, predictions: ArrayLike, mask: ArrayLike | None = None) -> None:
        actual, predicted, kept = to_rows(labels, predictions, mask, self.axis)
        self.names = self.names or [str(index) for index in range(actual.shape[1])]
        if self._origin is None and len(actual):
            first_kept = actual[kept.argmax(0), np.arange(actual.shape[1])]
            self._origin = np.where(kept.any(0), first_kept, 0).astype(np.float64)
        origin = 0.0 if self._origin is None else self._origin
        y, p = np.where(kept, actual - origin, 0), np.where(kept, predicted - origin, 0)
        self._sums += np.array([term.sum(0) for term in (kept, y, p, y * y, p * p, y * p, (p - y) ** 2, abs(p - y))])
        self._rows += len(actual)

    def figures(self) -> dict[str, Array]:
        y, p, yy, pp, yp, squared, absolute = ratio(self._sums[1:], self._sums[0])
        label_variance, prediction_variance = np.maximum(yy - y * y, 0), np.maximum(pp - p * p, 0)
        relative = ratio(squared, label_variance)
        return {
            "mse": squared,
            "mae": absolute,
            "rmse": np.sqrt(squared),
            "relative_squared_error": relative,
            "correlation": ratio(yp - y * p, np.sqrt(label_variance * prediction_variance)),
            "r2": 1 - relative,
        }

    def _macro(self) -> dict[str, float | None]:
        """No column is left out for being constant. Its R² counts as 0 there, or 1 if exact, as in scikit-learn."""
        figures = self.figures()
        squared = figures["mse"]
        for name, value in ("r2", squared == 0), ("relative_squared_error", squared > 0), ("correlation", 0):
            figures[name] = np.where(np.isfinite(squared) & ~np.isfinite(figures[name]), value, figures[name])
        return {name: mean(values, self._sums[0] > 0) for name, values in figures.items()}

    def report(self) -> dict[str, Any]:
        figures = self.figures()
        return {
            "kind": "regression",
            "count": self._rows,
            "macro": self._macro(),
            "columns": [
                {"name": name} | {figure: number(values[index]) for figure, values in figures.items()}
                for index, name in enumerate(self.names)
            ],
        }

    def __str__(self) -> str:
        report, shown = self.report(), ("mse", "mae", "rmse", "r2", "correlation")
        rows = report["columns"] if len(self.names) <= MOST_COLUMNS_SHOWN else []
        if len(self.names) > 1:
            rows = [*rows, {"name": "macro average"} | report["macro"]]
        table = text_table([["", *shown], *([row["name"], *(row[key] for key in shown)] for row in rows)], ".5g")
        return f"count  {self._rows}\n\n{table}"
