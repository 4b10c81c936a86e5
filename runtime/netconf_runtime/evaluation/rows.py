"""What all the evaluations share: turning masked arrays into rows, and figures into text."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netconf.diagnostics import error
from netconf_runtime.data.storage import Array as Array

CLEARLY_LESS = 0.99  # the share of a baseline's error below which a model beats it


def to_rows(labels: ArrayLike, predictions: ArrayLike, mask: ArrayLike | None, axis: int) -> tuple[Array, Array, Array]:
    """Labels and predictions with a row for each unmasked example, step or pixel, and which of their cells count.

    The mask has the labels' shape, or that shape without `axis`, on which the outputs lie.
    """
    actual, predicted = np.asarray(labels), np.asarray(predictions)
    predicted = predicted if predicted.dtype.kind == "f" else predicted.astype(np.float64)
    kept = np.ones(actual.shape, bool) if mask is None else np.asarray(mask) != 0
    if actual.shape != predicted.shape or actual.ndim < 2:
        raise error(
            "N506",
            f"labels of shape {list(actual.shape)} cannot be compared with predictions of {list(predicted.shape)}",
            help="give both the same shape, with the batch first and classes one-hot",
        )
    if kept.ndim < actual.ndim:
        kept = np.expand_dims(kept, axis if kept.ndim > 1 else tuple(range(1, actual.ndim)))
    actual, predicted, kept = (
        np.moveaxis(array, axis, -1).reshape(-1, actual.shape[axis])
        for array in (actual, predicted, np.broadcast_to(kept, actual.shape))
    )
    if mask is None:
        return actual, predicted, kept
    present = kept.any(1)
    return actual[present], predicted[present], kept[present]


def ratio(above: ArrayLike, below: ArrayLike) -> Array:
    """NaN for 0 / 0: a figure that the data does not define."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.divide(above, below, dtype=np.float64))


def number(value: Any) -> float | None:
    """A figure as JSON can hold it."""
    return float(value) if math.isfinite(value) else None


def mean(values: Array, weights: Array) -> float | None:
    """Values of weight zero are left out. Any other that is not finite leaves the mean undefined."""
    return number(ratio(np.where(weights, values, 0) @ weights, weights.sum()))


def _cell(value: object, style: str) -> str:
    return "-" if value is None else format(value, style) if isinstance(value, float) else str(value)


def text_table(rows: Iterable[Sequence[object]], style: str = ".4f") -> str:
    """Names to the left and figures to the right. An undefined figure is a dash."""
    cells = [[printable(_cell(value, style)) for value in row] for row in rows]
    widths = [max(len(row[index]) for row in cells if index < len(row)) for index in range(max(map(len, cells)))]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells)


def printable(name: str) -> str:
    return name if name.isprintable() and not name.isspace() else repr(name)
