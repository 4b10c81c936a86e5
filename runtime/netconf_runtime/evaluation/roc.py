"""Areas under the ROC and precision-recall curves."""

import numpy as np

from netconf_runtime.evaluation.rows import Array, number, ratio


class Roc:
    """The curves of one yes-or-no output. Equal scores share one threshold, so the order of rows changes nothing.

    With `steps`, thresholds are multiples of `1 / steps`, as in DL4J's thresholded ROC, and memory stays fixed.
    """

    def __init__(self, steps: int | None = None) -> None:
        self.steps = steps
        self._tallies: list[tuple[Array, Array, Array]] = []

    def add(self, positive: Array, scores: Array) -> None:
        self._tallies.append((scores, positive, ~positive))
        if self.steps:
            thresholds = (np.arange(self.steps + 1) / self.steps).astype(scores.dtype)
            rounded = thresholds[np.maximum(np.searchsorted(thresholds, scores, "right") - 1, 0)]
            self._tallies[-1] = (rounded, positive, ~positive)
            self._tallies = [self._merged()]

    def _merged(self) -> tuple[Array, Array, Array]:
        """The distinct scores, rising, with the number of positives and of negatives at each."""
        scores, positives, negatives = (np.concatenate(parts) for parts in zip(*self._tallies, strict=True))
        distinct, places = np.unique(scores, return_inverse=True)
        return distinct, np.bincount(places, positives), np.bincount(places, negatives)

    def curves(self) -> dict[str, Array]:
        """From the highest threshold down, after a first point at which nothing is called positive."""
        thresholds, positives, negatives = (values[::-1] for values in self._merged())
        hits, false_alarms = np.cumsum(np.r_[0, positives]), np.cumsum(np.r_[0, negatives])
        return {
            "threshold": np.r_[np.inf, thresholds],
            "false_positive_rate": ratio(false_alarms, false_alarms[-1]),
            "recall": ratio(hits, hits[-1]),
            "precision": np.r_[1, ratio(hits, hits + false_alarms)[1:]],
        }

    def report(self) -> dict[str, float | None]:
        curves = self.curves()
        if len(curves["recall"]) == 1:
            return {"roc_auc": None, "pr_auc": None}
        return {
            "roc_auc": number(np.trapezoid(curves["recall"], curves["false_positive_rate"])),
            "pr_auc": number(np.trapezoid(curves["precision"], curves["recall"])),
        }
