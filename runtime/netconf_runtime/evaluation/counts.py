"""The figures that follow from counts of true and false positives and negatives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netconf_runtime.evaluation.rows import Array, mean, number, ratio


@dataclass(frozen=True)
class Counts:
    """One count of each kind for each class or output."""

    true_positives: Array
    false_positives: Array
    false_negatives: Array
    true_negatives: Array

    def figures(self) -> dict[str, Array]:
        tp, fp, fn, tn = (np.asarray(count, np.float64) for count in vars(self).values())
        return {
            "precision": ratio(tp, tp + fp),
            "recall": ratio(tp, tp + fn),
            "f1": ratio(2 * tp, 2 * tp + fp + fn),
            "false_positive_rate": ratio(fp, fp + tn),
            "matthews": ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        }

    def each(self, areas: list[dict[str, float | None]]) -> list[dict[str, Any]]:
        """The counts and figures of each class, with its `areas` if there are any."""
        figures = self.figures()
        return [
            {name: int(counts[index]) for name, counts in vars(self).items()}
            | {name: number(values[index]) for name, values in figures.items()}
            | (areas[index] if areas else {})
            for index in range(len(self.true_positives))
        ]

    @property
    def seen(self) -> Array:
        """Which classes are present or predicted."""
        return np.asarray(self.true_positives + self.false_positives + self.false_negatives > 0)

    def averages(self, included: Array, areas: list[dict[str, float | None]]) -> dict[str, dict[str, float | None]]:
        """As in scikit-learn, a figure that is 0 / 0 counts as 0: leaving it out would reward ignoring a class.

        `included` marks the classes of the macro average. An area is left out where the labels do not define it.
        """
        figures = {name: np.nan_to_num(values) for name, values in self.figures().items()}
        pooled = Counts(*(counts.sum() for counts in vars(self).values())).figures()
        support = self.true_positives + self.false_negatives
        macro = {name: mean(values, included) for name, values in figures.items()}
        if areas:
            has_both = (support > 0) & (self.false_positives + self.true_negatives > 0)
            for name, defined in ("roc_auc", has_both), ("pr_auc", support > 0):
                macro[name] = mean(np.array([each[name] for each in areas], np.float64), defined)
        return {
            "macro": macro,
            "micro": {name: number(value) for name, value in pooled.items()},
            "weighted": {name: mean(values, support) for name, values in figures.items()},
        }


HEADLINE = ("precision", "recall", "f1")


def figure_rows(each: list[dict[str, Any]], report: dict[str, Any], extra: tuple[str, ...]) -> list[list[object]]:
    """A table's rows: one for each class or output, then one for each average."""
    shown = (*HEADLINE, *extra)
    rows = [[one["name"], *(one[key] for key in shown), one["true_positives"] + one["false_negatives"]] for one in each]
    averages = [
        [f"{kind} average", *(report[kind][key] for key in HEADLINE)] for kind in ("macro", "micro", "weighted")
    ]
    return [["", *shown, "count"], *rows, *averages]
