"""Evaluation of a network whose outputs are each a yes or a no."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netconf_runtime.evaluation.counts import Counts, figure_rows
from netconf_runtime.evaluation.importance import WithImportance
from netconf_runtime.evaluation.roc import Roc
from netconf_runtime.evaluation.rows import CLEARLY_LESS, number, ratio, text_table, to_rows


class MultiLabelClassification(WithImportance):
    """An output above its threshold is a yes. There is one threshold for all outputs, or one for each.

    NaN is a wrong answer.
    """

    def __init__(
        self, names: Sequence[str] | None = None, *, threshold: ArrayLike = 0.5, roc: bool = False, axis: int = 1
    ) -> None:
        self.names, self.threshold, self.axis, self._wants_roc = list(names or ()), threshold, axis, roc
        self.curves: list[Roc] = []
        self._counts: Any = 0
        self._rows = self._rows_right = 0

    def add(self, labels: ArrayLike, predictions: ArrayLike, mask: ArrayLike | None = None) -> None:
        actual, scores, kept = to_rows(labels, predictions, mask, self.axis)
        self.names = self.names or [str(index) for index in range(scores.shape[1])]
        truth = actual > 0.5
        guess = np.where(np.isnan(scores), ~truth, scores > np.asarray(self.threshold, scores.dtype))
        cases = (truth & guess, ~truth & guess, truth & ~guess, ~truth & ~guess)
        self._counts += np.array([(case & kept).sum(0) for case in cases])
        self._rows += len(truth)
        self._rows_right += int(((truth == guess) | ~kept).all(1).sum())
        if self._wants_roc:
            self.curves = self.curves or [Roc() for _ in self.names]
            for index, curve in enumerate(self.curves):
                curve.add(truth[kept[:, index], index], scores[kept[:, index], index])

    def _report(self) -> dict[str, Any]:
        counts = Counts(*self._counts)
        right, totals = counts.true_positives + counts.true_negatives, self._counts.sum(0)
        areas = [curve.report() for curve in self.curves]
        yeses = counts.true_positives + counts.false_negatives
        commonest = number(ratio(np.maximum(yeses, totals - yeses).sum(), totals.sum()))
        outputs = [
            {"name": name, "accuracy": number(accuracy)} | figures
            for name, accuracy, figures in zip(self.names, ratio(right, totals), counts.each(areas), strict=True)
        ]
        return {
            "kind": "multi_label",
            "count": self._rows,
            "accuracy": number(ratio(right.sum(), totals.sum())),
            "exact_match": number(ratio(self._rows_right, self._rows)),
            "baselines": {"commonest_answers": {"accuracy": commonest}},
            **counts.averages(totals > 0, areas),
            "outputs": outputs,
        }

    def error(self) -> tuple[str, float]:
        """The name and the value of the one figure by which models are compared. Less is better."""
        counts = Counts(*self._counts)
        return "error_rate", float(ratio((counts.false_positives + counts.false_negatives).sum(), self._counts.sum()))

    def shortfall(self) -> str | None:
        """The baseline and both figures, unless the model is right more often."""
        report = self.report()
        own, trivial = report["accuracy"], report["baselines"]["commonest_answers"]["accuracy"]
        if own is None or 1 - own < CLEARLY_LESS * (1 - trivial):
            return None
        return f"each output's commonest answer: its accuracy is {own:.4f} against {trivial:.4f}"

    def _text(self) -> str:
        report = self.report()
        trivial = report["baselines"]["commonest_answers"]["accuracy"]
        headline = [
            ["count", self._rows],
            ["accuracy", report["accuracy"], "" if trivial is None else f"(the commonest answers: {trivial:.4f})"],
            ["all outputs right", report["exact_match"]],
        ]
        extra = ("accuracy", "roc_auc", "pr_auc") if self.curves else ("accuracy",)
        return f"{text_table(headline)}\n\n{text_table(figure_rows(report['outputs'], report, extra))}"
