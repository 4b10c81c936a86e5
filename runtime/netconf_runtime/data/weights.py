"""How much each example counts in the loss. DL4J takes such weights as a mask of the labels."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from netconf.diagnostics import Location, error, option
from netconf.pipeline.columns import Category
from netconf.pipeline.recipe import ClassWeight
from netconf_runtime.data.pipeline.encoder import coder
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.sources import ExampleBlock
from netconf_runtime.data.storage import Array


@dataclass(frozen=True, eq=False)
class Weights:
    examples: Array | None = None  # by number
    classes: Array | None = None
    axis: int = 1  # of the classes in the labels
    scale: float = 1.0

    @classmethod
    def of_examples(cls, given: Any, count: int, location: Location | None = None) -> Self:
        weights = np.empty(0)
        with suppress(TypeError, ValueError):
            weights = np.asarray(given, np.float64)
        if weights.shape != (count,) or not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            message = f"{option('sample_weight')} needs a number of 0 or more for each of the {count:,} examples"
            raise error("N507", message, help="give one for each, of which some are above 0", location=location)
        return cls(weights)

    def applied(self, labels: ExampleBlock, rows: Array) -> ExampleBlock:
        shape = list(labels.values.shape)
        shape[self.axis if labels.values.ndim > 2 else 1] = 1
        mask = np.full(shape, self.scale)
        if self.examples is not None:
            mask *= self.examples[rows].reshape(-1, *[1] * (mask.ndim - 1))
        if self.classes is not None:
            mask *= self.classes[self.class_numbers(labels)]
        mask = mask.squeeze(self.axis) if mask.ndim == 3 else mask
        if labels.mask is not None:
            mask = mask * (labels.mask[:, None] if labels.mask.ndim == 1 else labels.mask)
        return labels._replace(mask=mask)

    def class_numbers(self, labels: ExampleBlock) -> Array:
        axis = self.axis if labels.values.ndim > 2 else 1
        is_one_hot = labels.values.shape[axis] > 1
        return np.asarray(labels.values.argmax(axis, keepdims=True) if is_one_hot else labels.values.round(), np.intp)

    def fitted(
        self,
        labels: Iterable[ExampleBlock],
        names: Sequence[str],
        class_weight: ClassWeight | None,
    ) -> Self:
        """With the classes' weights, and scaled so that the training labels weigh 1 on average.

        `labels` are all those of training, with the weights of their examples as their masks.
        """
        count = len(names) if class_weight else 1
        totals, present = np.zeros(count), 0
        for block in labels:
            mask = np.asarray(block.mask).ravel()
            numbers = self.class_numbers(block).ravel() if class_weight else np.zeros(len(mask), np.intp)
            totals, present = totals + np.bincount(numbers, mask, count), present + int(np.count_nonzero(mask))
        classes = np.ones(count)
        if class_weight == "balanced":
            classes = totals.mean() / np.where(totals, totals, totals.mean())
        elif class_weight:
            classes[_places(list(class_weight), names)] = list(class_weight.values())
        if not totals @ classes:
            raise error("N507", "no training example has a weight above 0", help="give some class or row a weight")
        return replace(self, classes=classes if class_weight else None, scale=present / float(totals @ classes))


def _places(given: Sequence[str], names: Sequence[str]) -> list[int]:
    places = list(map(coder(Category(categories=tuple(names))), given))
    if unknown := [name for name, place in zip(given, places, strict=True) if np.isnan(place)]:
        message = f"{option('class_weight')} names {listed(unknown)}, which is no class"
        raise error("N505", message, help=f"the classes are {listed(names)}")
    return list(map(int, places))
