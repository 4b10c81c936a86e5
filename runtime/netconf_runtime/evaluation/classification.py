"""Evaluation of a network that picks one class."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netconf_runtime.evaluation.counts import Counts, figure_rows
from netconf_runtime.evaluation.importance import WithImportance
from netconf_runtime.evaluation.roc import Roc
from netconf_runtime.evaluation.rows import CLEARLY_LESS, Array, number, printable, ratio, text_table, to_rows
from netconf_runtime.inference.outputs import choose

MOST_CLASSES_SHOWN = 30
MOST_CLASSES_IN_MATRIX = 1000


class Classification(WithImportance):
    """Labels are one-hot, or a single 0 or 1 for two classes. `threshold` is for the second of two classes.

    A row with NaN is a wrong answer. It is counted as predicting one more class, which no report shows.
    """

    def __init__(
        self,
        names: Sequence[str] | None = None,
        *,
        top_n: int = 1,
        threshold: float | None = None,
        roc: bool = False,
        roc_steps: int | None = None,
        axis: int = 1,
    ) -> None:
        self.names, self.top_n, self.threshold, self.axis = list(names or ()), top_n, threshold, axis
        self._wants_roc, self._roc_steps = roc, roc_steps
        self.curves: list[Roc] = []
        self._pairs: Counter[tuple[int, int]] = Counter()  # sparse, since a vocabulary may be large
        self._within_top = 0
        self._log_loss = 0.0

    def add(self, labels: ArrayLike, predictions: ArrayLike, mask: ArrayLike | None = None) -> None:
        actual, scores, _ = to_rows(labels, predictions, mask, self.axis)
        if scores.shape[1] == 1:
            actual, scores = np.hstack([1.0 - actual, actual]), np.hstack([1 - scores, scores])
        classes = scores.shape[1]
        self.names = self.names or [str(index) for index in range(classes)]
        truth, answered = actual.argmax(1), ~np.isnan(scores).any(1)
        guess = np.where(answered, choose(scores, self.threshold), classes)
        pairs, counts = np.unique(truth * (classes + 1) + guess, return_counts=True)
        self._pairs.update({divmod(int(pair), classes + 1): int(n) for pair, n in zip(pairs, counts, strict=True)})
        own = scores[np.arange(len(truth)), truth]
        if self.top_n > 1:
            # As in scikit-learn, the later class wins a tie. Otherwise equal scores would all be among the top.
            ahead = np.where(np.arange(classes) > truth[:, None], scores >= own[:, None], scores > own[:, None])
            self._within_top += int((answered & (ahead.sum(1) < self.top_n)).sum())
        least = np.finfo(scores.dtype).eps
        self._log_loss -= float(np.log(np.clip(own, least, 1 - least), dtype=np.float64).sum())
        if self._wants_roc:
            self.curves = self.curves or [Roc(self._roc_steps) for _ in range(classes)]
            for index, curve in enumerate(self.curves):
                # Of two probabilities, one that has rounded to 1 has lost the order that the other still holds.
                curve.add(truth == index, scores[:, index], -scores[:, 1 - index] if classes == 2 else None)

    @property
    def confusion(self) -> Array:
        """Actual classes down, predicted classes across."""
        matrix = np.zeros((len(self.names), len(self.names) + 1), np.int64)
        for pair, count in self._pairs.items():
            matrix[pair] = count
        return matrix[:, :-1]

    def mistakes(self) -> list[tuple[int, int, int]]:
        """Each actual class, another that it was taken for, and how often; the commonest first."""
        return [(*pair, n) for pair, n in self._pairs.most_common() if pair[1] not in (pair[0], len(self.names))]

    def _counts(self) -> Counts:
        right, actual, predicted = tallies = np.zeros((3, len(self.names) + 1), np.int64)
        for (truth, guess), count in self._pairs.items():
            actual[truth] += count
            predicted[guess] += count
            right[truth] += count * (truth == guess)
        right, actual, predicted = tallies[:, :-1]
        return Counts(right, predicted - right, actual - right, actual.sum() - actual - predicted + right)

    def _report(self) -> dict[str, Any]:
        counts, total = self._counts(), self._pairs.total()
        areas = [curve.report() for curve in self.curves]
        classes = [{"name": name} | figures for name, figures in zip(self.names, counts.each(areas), strict=True)]
        report: dict[str, Any] = {
            "kind": "classification",
            "count": total,
            "accuracy": number(ratio(counts.true_positives.sum(), total)),
            "log_loss": number(ratio(self._log_loss, total)),
            "baselines": self._baselines(counts),
            **counts.averages(counts.seen, areas),
            "classes": classes,
            "never_predicted": [each["name"] for each in classes if each["precision"] is None],
            "never_present": [each["name"] for each in classes if each["recall"] is None],
            "confusion": self.confusion.tolist() if len(classes) <= MOST_CLASSES_IN_MATRIX else None,
        }
        if self.top_n > 1:
            report |= {"top_n": self.top_n, "top_n_accuracy": number(ratio(self._within_top, total))}
        return report

    def _baselines(self, counts: Counts) -> dict[str, Any]:
        """Always the commonest class of these labels, with each class's share as its probability."""
        if not (sizes := counts.true_positives + counts.false_negatives).any():
            return {}
        shares = sizes[sizes > 0] / sizes.sum()
        figures = {"accuracy": float(shares.max()), "log_loss": float(shares @ np.log(1 / shares))}
        return {"commonest_class": {"class": self.names[sizes.argmax()], **figures}}

    def error(self) -> tuple[str, float]:
        """The name and the value of the one figure by which models are compared. Less is better."""
        return "log_loss", float(ratio(self._log_loss, self._pairs.total()))

    def shortfall(self) -> str | None:
        """The baseline and both figures, unless the model is right more often, and not by luck."""
        report = self.report()
        if not (baseline := report["baselines"].get("commonest_class")):
            return None
        own, trivial = report["accuracy"], baseline["accuracy"]
        luck = 2 * math.sqrt(trivial * (1 - trivial) / report["count"])
        if own > trivial + (0 if self.error()[1] < CLEARLY_LESS * baseline["log_loss"] else luck):
            return None
        return f"always answering `{printable(baseline['class'])}`: its accuracy is {own:.4f} against {trivial:.4f}"

    def _text(self) -> str:
        report = self.report()
        headline: list[list[object]] = [["count", report["count"]], ["accuracy", report["accuracy"]]]
        if self.top_n > 1:
            headline.append([f"top-{self.top_n} accuracy", report["top_n_accuracy"]])
        headline.append(["log loss (nats)", report["log_loss"]])
        if baseline := report["baselines"].get("commonest_class"):
            headline[1].append(f"(the commonest class: {baseline['accuracy']:.4f})")
            headline[-1].append(f"(the classes' shares: {baseline['log_loss']:.4f})")
        few = len(self.names) <= MOST_CLASSES_SHOWN
        areas = ("roc_auc", "pr_auc") if self.curves else ()
        parts = [text_table(headline), text_table(figure_rows(report["classes"] if few else [], report, areas))]
        for key in ("never_predicted", "never_present"):
            if report[key]:
                names = ", ".join(map(printable, report[key][:MOST_CLASSES_SHOWN]))
                parts.append(f"{key.replace('_', ' ')}: {names}")
        if few:
            rows = ([name, *row] for name, row in zip(self.names, report["confusion"], strict=True))
            parts.append(text_table([["actual \\ predicted", *self.names], *rows]))
        return "\n\n".join(parts)
