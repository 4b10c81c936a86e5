"""The ROC and precision-recall curves, the area under the first, and the average precision."""

import numpy as np

from netconf_runtime.evaluation.rows import Array, number, ratio


class Roc:
    """The curves of one yes-or-no output. Equal scores share one threshold, so the order of rows changes nothing.

    With `steps`, thresholds are multiples of `1 / steps`, as in DL4J's thresholded ROC, and memory stays fixed.
    """

    def __init__(self, steps: int | None = None) -> None:
        self.steps = steps
        self._tallies: list[tuple[Array, ...]] = []

    def add(self, positive: Array, scores: Array, tie_breaks: Array | None = None) -> None:
        """Among equal scores, a row with a higher tie break ranks higher."""
        if self.steps:
            thresholds = (np.arange(self.steps + 1) / self.steps).astype(scores.dtype)
            rounded = thresholds[np.maximum(np.searchsorted(thresholds, scores, "right") - 1, 0)]
            scores, tie_breaks = np.where(np.isnan(scores), scores, rounded), None
        self._tallies.append(
            (scores, np.zeros_like(scores, bool) if tie_breaks is None else tie_breaks, positive, ~positive)
        )
        if self.steps:
            self._tallies = [self._merged()]

    def _merged(self) -> tuple[Array, ...]:
        """The distinct scores and tie breaks, rising, with the number of positives and of negatives at each."""
        scores, tie_breaks, positives, negatives = (np.concatenate(parts) for parts in zip(*self._tallies, strict=True))
        _, ranks = np.unique(scores, return_inverse=True)
        _, inner_ranks = np.unique(tie_breaks, return_inverse=True)
        _, first, places = np.unique(ranks * len(ranks) + inner_ranks, return_index=True, return_inverse=True)
        return scores[first], tie_breaks[first], np.bincount(places, positives), np.bincount(places, negatives)

    def curves(self) -> dict[str, Array]:
        """From the highest threshold down, after a first point at which nothing is called positive."""
        thresholds, _, positives, negatives = (values[::-1] for values in self._merged())
        hits, false_alarms = np.cumsum(np.r_[0, positives]), np.cumsum(np.r_[0, negatives])
        return {
            "threshold": np.r_[np.inf, thresholds],
            "false_positive_rate": ratio(false_alarms, false_alarms[-1]),
            "recall": ratio(hits, hits[-1]),
            "precision": np.r_[1, ratio(hits, hits + false_alarms)[1:]],
        }

    def report(self) -> dict[str, float | None]:
        curves = self.curves()
        if len(curves["recall"]) == 1 or np.isnan(curves["threshold"]).any():
            return {"roc_auc": None, "pr_auc": None}
        return {
            "roc_auc": number(np.trapezoid(curves["recall"], curves["false_positive_rate"])),
            # Steps, since a line between two points of this curve claims a precision that no threshold gives.
            "pr_auc": number(np.diff(curves["recall"]) @ curves["precision"][1:]),
        }
