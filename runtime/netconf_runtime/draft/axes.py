"""Storing a view in the axes that a layer needs, and operations that only move values."""

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Literal

from netconf import layers, vertices
from netconf.shapes import KINDS, Recurrent
from netconf_runtime.draft.graph import Draft
from netconf_runtime.draft.tensors import T, Tensor
from netconf_runtime.unsupported import Unsupported

Margins = Sequence[tuple[int, int]]

_PADDINGS = layers.ZeroPadding1DLayer, layers.ZeroPaddingLayer, layers.ZeroPadding3DLayer
_CROPPINGS = layers.Cropping1D, layers.Cropping2D, layers.Cropping3D
_MIXES = "mixes the examples of a batch"


def arranged(draft: Draft[T], x: T) -> T:
    """The same tensor, stored as its view shows it."""
    if x.view is None:
        return x
    shape, name = x.sizes, draft.helper_name(x.name, "arranged")
    if len(shape) - 1 not in KINDS:
        raise Unsupported(f"needs examples of {len(shape) - 1} axes, where DL4J takes 1 to {len(KINDS)}")
    wanted = _runs(x, draft.examples)
    if shape[0] % draft.examples:
        raise Unsupported(_MIXES)

    def reshape(y: T, order: Literal["c", "f"], rows: int, *lengths: int) -> T:
        if y.lengths == (rows, *lengths):
            return y
        vertex = vertices.ReshapeVertex(new_shape=(-1, *lengths), reshape_order=order)
        return replace(draft.add(name, vertex, y), rows=rows)

    def reverse(y: T, *groups: Sequence[tuple[int, int]]) -> T:
        """Read column by column, an example has its axes in reverse. DL4J's own permutation has a wrong gradient."""
        lengths = [math.prod(length for _, length in group) for group in groups if group]
        if len(lengths) == 1:
            return y
        return reshape(reshape(y, "c", draft.examples, *lengths), "f", draft.examples, math.prod(lengths))

    y, runs = x.stored, sorted(wanted, reverse=True)
    for place, run in enumerate(wanted):
        if (start := runs.index(run)) > place:
            done, passed, rest = runs[:place], runs[place:start], runs[start + 1 :]
            y = reverse(reverse(y, done, passed, [run], rest), rest, [run, *passed], done)
            runs = [*done, run, *passed, *rest]
    return reshape(y, "c", *shape)


def _runs(x: Tensor, examples: int) -> list[tuple[int, int]]:
    """The strides and lengths with which the view reads one example, as few as will do."""
    runs: list[tuple[int, int]] = []
    for stride, length in x.strides():
        if runs and runs[-1][0] == stride * length:
            length *= runs.pop()[1]
        runs.append((stride, length))
    if examples > 1:
        if runs[0] != max(runs) or runs[0][1] % examples:
            raise Unsupported(_MIXES)
        runs[0] = runs[0][0], runs[0][1] // examples
    return [run for run in runs if run[1] > 1]


def reshaped(draft: Draft[T], x: T, shape: Sequence[int]) -> T:
    """As NumPy's reshape. One length may be -1."""
    size = math.prod(x.sizes)
    shape = [size // -math.prod(shape) if length == -1 else length for length in shape]
    if math.prod(shape) != size or min(shape, default=1) < 1:
        raise Unsupported(f"makes {math.prod(shape) // draft.examples} values of {size // draft.examples}")
    if y := x.regrouped(shape):
        return y
    if (rows := x.regrouped([draft.examples, size // draft.examples])) and (
        y := arranged(draft, rows).regrouped(shape)
    ):
        return y
    raise Unsupported(_MIXES)


def layout_for(draft: Draft[T], x: T, needed: Collection[int] = ()) -> list[int | None]:
    """A way to store the view, its present one if possible, with a place after the batch for each `needed` axis."""
    layout = x.layout
    if layout is None or layout[0] in needed:
        long = sorted((axis for axis, factors in enumerate(x.axes) if factors), key=lambda axis: x.axes[axis][0].axis)
        layout = [None, *long] if draft.examples == 1 else [*long]
    if layout[0] in needed:
        raise Unsupported(_MIXES)
    for axis in needed:
        if axis not in layout:
            free = layout.index(None, 1) if None in layout[1:] else len(layout)
            layout[free : free + 1] = [axis]
    return layout if len(layout) > 1 else [*layout, None]


def along(draft: Draft[T], x: T, axis: int, apply: Callable[[T], T]) -> T:
    """Calls `apply` with that axis stored as the features. It may change their number, and nothing else."""
    axes = list(x.axes)
    if axes[axis] == x.stored.axes[1]:
        y = apply(x.stored)
        y = y if y.view is None and y.kind.extent == x.kind.extent else arranged(draft, y)
        axes[axis] = y.axes[1]
        return y.viewed(axes)
    others = sorted(itertools.chain(*axes[:axis], *axes[axis:][1:]), key=lambda each: (each.axis, -each.step))
    size = x.sizes[axis]
    if math.prod(x.sizes) // size % draft.examples:
        raise Unsupported(_MIXES)
    y = reshaped(draft, x.viewed([others, axes[axis]]), [draft.examples, -1, size])
    y = apply(arranged(draft, y.transposed([0, 2] if y.shape[1] == 1 else [0, 2, 1])))
    y = reshaped(draft, y.moved(1, -1), [*(factor.length or 1 for factor in others), -1])
    places = dict(zip(others, y.axes, strict=False))
    found = [[new for old in factors for new in places.get(old, ())] for factors in axes]
    found[axis] = [*y.axes[-1]]
    return y.viewed(found)


def at_each_place(draft: Draft[T], x: T, apply: Callable[[T], T]) -> T:
    """Calls `apply` with the pixels of an image or a volume as the steps of a sequence."""
    if len(x.kind.extent) < 2 or x.is_flat:
        return apply(x)
    rows, features, *extent = x.sizes
    y = apply(arranged(draft, reshaped(draft, x, [rows, features, -1])))
    return reshaped(draft, y, [rows, -1, *extent])


def by_channel(draft: Draft[T], x: T, apply: Callable[[T], T]) -> T:
    """For batch normalization, which in DL4J takes images but no volumes."""
    return apply(x) if len(x.kind.extent) == 2 else at_each_place(draft, x, apply)


def as_image(draft: Draft[T], x: T, apply: Callable[[T], T]) -> T:
    """Calls `apply` with a sequence as an image of one column, for layers that DL4J has only for images."""
    return apply(arranged(draft, x.transposed([0, 1, 2, None]))).transposed([0, 1, 2])


def joined(draft: Draft[T], name: str, xs: Sequence[T], axis: int) -> T:
    """As NumPy's concatenate."""
    rank = len(xs[0].axes)
    layout = layout_for(draft, xs[0], [axis % rank])
    place = layout.index(axis % rank)
    parts = distinct(draft, [arranged(draft, x.transposed(layout)) for x in xs])
    return draft.add(name, vertices.MergeVertex(merge_axis=place, modified=place != 1), *parts).restored(layout, rank)


def distinct(draft: Draft[T], xs: Sequence[T]) -> list[T]:
    """With a copy for each repeat, since DL4J cannot train a vertex that has one input twice."""
    names, copy = [x.name for x in xs], vertices.ScaleVertex(scale_factor=1)
    return [
        draft.add(draft.helper_name(x.name, "copy"), copy, x) if x.name in names[:i] else x for i, x in enumerate(xs)
    ]


def cut(draft: Draft[T], name: str, x: T, axis: int, start: int, stop: int) -> T:
    """The positions of an axis from `start` up to `stop`."""
    length, rank = x.sizes[axis], len(x.axes)
    if stop - start == length:
        return x
    (factor, *others), axes = x.axes[axis], list(x.axes)
    if not others and factor.axis == 1 and factor.step * length == x.kind.features and len(x.lengths) < 5:
        subset = vertices.SubsetVertex(from_=start * factor.step, to=stop * factor.step - 1)
        axes[axis] = (factor._replace(length=stop - start),)
        return draft.add(name, subset, x).viewed(axes)
    layout = layout_for(draft, x, [axis])
    place, y = layout.index(axis), arranged(draft, x.transposed(layout))
    if place == 1:
        y = along(draft, y, 1, lambda z: at_each_place(draft, z, lambda rows: cut(draft, name, rows, 1, start, stop)))
    elif isinstance(y.kind, Recurrent) and (start, stop) in ((0, 1), (length - 1, length)):
        y = y if start else draft.add(draft.helper_name(name, "reversed"), vertices.ReverseTimeSeriesVertex(), y)
        return last_step(draft, name, y).restored(layout[:2], rank)
    else:
        margins = [(-start, stop - length) if each == place else (0, 0) for each in range(2, len(layout))]
        y = padded(draft, name, y, margins)
    return y.restored(layout, rank)


def last_step(draft: Draft[T], name: str, x: T) -> T:
    """DL4J's vertex must name an input for its mask, which is the one that the sequence comes from."""
    origin = x.name
    while origin in draft.entries:
        origin, *_ = draft.entries[origin].inputs or ()
    return draft.add(name, vertices.LastTimeStepVertex(mask_input=origin), x)


def padded(draft: Draft[T], name: str, x: T, margins: Margins) -> T:
    """Adds zeros before and after each axis of time or space of the stored array. A negative margin crops."""
    ends = list(itertools.chain(*margins))
    if max(ends, default=0) > 0:
        x = draft.add(name, _PADDINGS[len(margins) - 1](padding=tuple(max(end, 0) for end in ends)), x)
    if min(ends, default=0) < 0:
        x = draft.add(name, _CROPPINGS[len(margins) - 1](cropping=tuple(max(-end, 0) for end in ends)), x)
    return x
