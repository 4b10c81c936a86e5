"""Evaluation of a network that predicts numbers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netconf_runtime.evaluation.importance import WithImportance
from netconf_runtime.evaluation.rows import CLEARLY_LESS, Array, mean, number, ratio, text_table, to_rows

MOST_COLUMNS_SHOWN = 30


class Regression(WithImportance):
    """The errors of each column. Sums are taken about its first label, so a large offset costs no precision."""

    def __init__(self, names: Sequence[str] | None = None, *, axis: int = 1) -> None:
        self.names, self.axis = list(names or ()), axis
        self._origin: Array | None = None
        self._sums: Any = 0.0
        self._rows = 0
        self._baselines: dict[str, Regression] = {}

    def add(
        self,
        labels: ArrayLike,
        predictions: ArrayLike,
        mask: ArrayLike | None = None,
        *,
        baselines: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """`baselines` holds, by a name such as `seasonal_naive`, what trivial rules predict. The mean is always one."""
        for name, trivial in (baselines or {}).items():
            self._baselines.setdefault(name, Regression(axis=self.axis)).add(labels, trivial, mask)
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

    def _baseline_errors(self) -> dict[str, dict[str, Array]]:
        """By baseline and figure, for each column. The mean of these labels has no MAE, which needs a second pass."""
        y, _, yy = ratio(self._sums[1:4], self._sums[0])
        variance = np.maximum(yy - y * y, 0)
        found = {"mean": {"mse": variance, "rmse": np.sqrt(variance)}}
        for name, baseline in self._baselines.items():
            found[name] = {key: values for key, values in baseline.figures().items() if key in ("mse", "mae", "rmse")}
        return found

    def error(self) -> tuple[str, float]:
        """The name and the value of the one figure by which models are compared. Less is better."""
        return "rmse", float(self.figures()["rmse"][self._sums[0] > 0].mean())

    def shortfall(self) -> str | None:
        """The best baseline and both figures, unless the model's error is clearly less, on average over the columns."""
        own, counted = self.figures()["rmse"], self._sums[0] > 0
        errors = {name: figures["rmse"] for name, figures in self._baseline_errors().items()}
        shares = {name: mean(ratio(own, each), counted & (each > 0)) or 0.0 for name, each in errors.items()}
        best = max(shares, key=shares.__getitem__)
        # Predictions that correlate with n labels by chance gain up to about 2 / n.
        if shares[best] < min(CLEARLY_LESS, 1 - 2 / max(self._rows, 4)):
            return None
        if counted.sum() > 1 and shares[best]:  # the mean RMSE of columns in different units could say the opposite
            return f"{_spoken(best)}: its RMSE is {shares[best]:.3g} times as large, on average over the columns"
        return f"{_spoken(best)}: its RMSE is {self.error()[1]:.5g} against {errors[best][counted].mean():.5g}"

    def _report(self) -> dict[str, Any]:
        figures, baselines, counted = self.figures(), self._baseline_errors(), self._sums[0] > 0

        def baselines_by(pick: Callable[[Array], float | None]) -> dict[str, Any]:
            return {name: {key: pick(values) for key, values in each.items()} for name, each in baselines.items()}

        def column(index: int) -> dict[str, Any]:
            own = {figure: number(values[index]) for figure, values in figures.items()}
            return {"name": self.names[index], **own, "baselines": baselines_by(lambda values: number(values[index]))}

        return {
            "kind": "regression",
            "count": self._rows,
            "macro": self._macro(),
            "baselines": baselines_by(lambda values: mean(values, counted)),
            "columns": list(map(column, range(len(self.names)))),
        }

    def _text(self) -> str:
        report, shown = self.report(), ("mse", "mae", "rmse", "r2", "correlation")
        rows = report["columns"] if len(self.names) <= MOST_COLUMNS_SHOWN else []
        if len(self.names) > 1:
            rows = [*rows, {"name": "macro average"} | report["macro"]]
        rows = [*rows, *({"name": f"({_spoken(name)})"} | each for name, each in report["baselines"].items())]
        table = text_table([["", *shown], *([row["name"], *(row.get(key) for key in shown)] for row in rows)], ".5g")
        return f"count  {self._rows}\n\n{table}"


def _spoken(baseline: str) -> str:
    return "the mean" if baseline == "mean" else f"the {baseline.replace('_', ' ')} forecast"
