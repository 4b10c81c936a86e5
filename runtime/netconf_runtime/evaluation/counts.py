"""The figures that follow from counts of true and false positives and negatives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netconf_runtime.evaluation.rows import Array, mean_of_defined, number, ratio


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

    def each(self) -> list[dict[str, Any]]:
        figures = self.figures()
        return [
            {name: int(counts[index]) for name, counts in vars(self).items()}
            | {name: number(values[index]) for name, values in figures.items()}
            for index in range(len(self.true_positives))
        ]

    def averages(self) -> dict[str, dict[str, float | None]]:
        """`macro` is DL4J's: it leaves out a class whose precision or recall is 0 / 0, which flatters a network that
        never predicts some class. `weighted` counts such a class as 0."""
        figures, support = self.figures(), self.true_positives + self.false_negatives
        comparable = figures | {
            "f1": np.where(np.isnan(figures["precision"] * figures["recall"]), np.nan, figures["f1"])
        }
        pooled = Counts(*(counts.sum() for counts in vars(self).values())).figures()
        return {
            "macro": {name: mean_of_defined(values) for name, values in comparable.items()},
            "micro": {name: number(value) for name, value in pooled.items()},
            "weighted": {
                name: number(ratio(np.nan_to_num(values) @ support, support.sum())) for name, values in figures.items()
            },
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
