"""Inputs that a network takes. DL4J's files do not state the size of images or sequences, so sizes are searched for."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from netconf.layers import Layer
from netconf.layers.embedding import BaseEmbedding
from netconf.layers.wrappers import innermost
from netconf.plan.steps import Input, Plan
from netconf.shapes import InputType, Length

Types = Sequence[InputType]

LENGTHS = range(1, 2049)
# A layer that fixes only a product of lengths objects to none but the last, so earlier ones get several tries.
_TRIES = 6
# Some vertices take only batches of certain sizes.
BATCHES = 3, 2, 4, 1, *range(5, 17), 32, 64


class Axis(NamedTuple):
    """An axis whose length is open, by the number of its input and its place in that input's shape."""

    input: int
    place: int
    is_features: bool


def open_axes(types: Types) -> list[Axis]:
    """The axes of unknown length. Those of features come first, since merged inputs constrain each other's."""
    axes = [
        Axis(index, place, place == (len(kind.extent) if kind.channels_last else 0))
        for index, kind in enumerate(types)
        for place, length in enumerate(kind.shape)
        if length is None
    ]
    return sorted(axes, key=lambda axis: not axis.is_features)


def with_length(types: Types, axis: Axis, length: Length) -> Types:
    shape = list(types[axis.input].shape)
    shape[axis.place] = length
    return [kind.with_shape(shape) if index == axis.input else kind for index, kind in enumerate(types)]


def fitting(plan: Plan, types: Types, axis: Axis, lengths: Iterable[int]) -> Iterator[int]:
    return (length for length in lengths if plan.takes(with_length(types, axis, length)))


def with_lengths_near(plan: Plan, types: Types, preferred: int) -> Types | None:
    """The types with each open length set to one that fits and is near `preferred`. None if there is none."""
    if not (axes := open_axes(types)):
        return types
    near = 2 if len(types) > 1 and axes[0].is_features else preferred  # merged inputs share their features out
    lengths = fitting(plan, types, axes[0], sorted(LENGTHS, key=lambda length: abs(length - near - 0.25)))
    trials = (with_length(types, axes[0], length) for length in itertools.islice(lengths, _TRIES))
    return next(filter(None, (with_lengths_near(plan, trial, preferred) for trial in trials)), None)


def vocabulary_size(plan: Plan, source: Input) -> int | None:
    """The size of the smallest embedding that the input's values reach unchanged by any weights."""
    reached, sizes = {source.name}, []
    for step in plan.steps:
        if reached.isdisjoint(step.inputs):
            continue
        if isinstance(step.node, Layer) and isinstance(layer := innermost(step.node), BaseEmbedding):
            sizes.append(layer.n_in)
        elif not step.params:
            reached.add(step.name)
    return min(sizes, default=None)
