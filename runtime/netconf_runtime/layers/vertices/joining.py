"""Vertices that make one array of several."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence

from netconf import vertices as schema
from netconf.diagnostics import NetconfError, error
from netconf.shapes import FeedForward, Recurrent
from netconf_runtime.backend import Array, Backend, Epilogue, Pointwise
from netconf_runtime.formulas.expression import Expr, Level, maximum, row_sum, sqrt, where
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Mask, Pass, Run, Site, State, Vertex
from netconf_runtime.layers.layout import outer_axes
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.vertices.axes import rows_over, shown

_COMBINATIONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "Add": operator.add,
    "Average": operator.add,
    "Subtract": operator.sub,
    "Product": operator.mul,
    "Max": lambda a, b: where(b > a, b, a),
}
_EITHER = Formula(maximum, Level.ELEMENT, Level.ELEMENT)
_DISTANCE = Formula(lambda a, b: sqrt(row_sum((a - b) * (a - b))), Level.ELEMENT, Level.ELEMENT, differentiated=2)


def _unequal(site: Site, xs: Sequence[Array]) -> NetconfError:
    shapes = " and ".join(map(shown, xs, site.input_types))
    remedy = "pad the network's inputs to one length, and mask the padding"
    return error("N440", f"{site.label} cannot join arrays of shapes {shapes}", help=remedy)


def _cleared(backend: Backend, xs: Sequence[Array], masks: Sequence[Mask]) -> list[Array]:
    """Each array with zeros for its padding, which may lie beside another's data. It is its own backward pass."""
    if all(mask is masks[0] for mask in masks):
        return list(xs)
    return [without_padding(backend, x, mask) for x, mask in zip(xs, masks, strict=True)]


def _union(backend: Backend, masks: Sequence[Mask]) -> Mask:
    """The mask of the places that at least one input leaves unmasked."""
    given = [mask for mask in masks if mask is not None]
    if not given or len(given) < len(masks):
        return None
    return functools.reduce(lambda a, b: a if a is b else backend.apply(_EITHER.forward, a, b)[0], given)


def _concatenated(backend: Backend, xs: Sequence[Array], axis: int) -> tuple[Array, Callable[[Array], list[Array]]]:
    """An array that is shorter than the others on another axis is followed there by zeros."""
    ends = [0, *itertools.accumulate(x.shape[axis] for x in xs)]
    shape = [max(lengths) for lengths in zip(*(x.shape for x in xs), strict=True)]
    shape[axis] = ends[-1]
    places = [
        tuple(slice(start, stop) if index == axis else slice(length) for index, length in enumerate(x.shape))
        for x, (start, stop) in zip(xs, itertools.pairwise(ends), strict=True)
    ]
    y = (backend.zeros if math.prod(shape) > sum(x.size for x in xs) else backend.empty)(tuple(shape))
    for x, place in zip(xs, places, strict=True):
        backend.assign(y[place], x)
    return y, lambda dy: [backend.contiguous(dy[place]) for place in places]


def _concatenated_masks(backend: Backend, xs: Sequence[Array], masks: Sequence[Mask], axis: int) -> Array:
    filled = [backend.xp.ones_like(x[..., :1]) if mask is None else mask for x, mask in zip(xs, masks, strict=True)]
    return _concatenated(backend, filled, axis)[0]


def _agree_but_for(xs: Sequence[Array], *axes: int) -> bool:
    return len({tuple(n for axis, n in enumerate(x.shape) if axis not in axes) for x in xs}) == 1


@implements(schema.MergeVertex)
class Merge(Vertex[schema.MergeVertex], replayable=True):
    def __init__(self, config: schema.MergeVertex, site: Site) -> None:
        super().__init__(config, site)
        self._axis = outer_axes(site.output_type)[1 + config.axis(site.output_type)]
        self.output_order = site.input_order

    def join(self, xs: Sequence[Array], masks: Sequence[Mask], params: Params, state: State, run: Run) -> Pass:
        backend, axis = run.backend, self._axis
        if not _agree_but_for(xs, axis):
            raise _unequal(self.site, xs)
        y, split = _concatenated(backend, _cleared(backend, xs, masks), axis)
        if axis == y.ndim - 1 or all(mask is None for mask in masks):
            mask = _union(backend, masks)
        else:
            mask = _concatenated_masks(backend, xs, masks, axis)
        return Pass(y, mask, lambda dy: _cleared(backend, split(dy), masks))


@implements(schema.StackVertex)
class Stack(Vertex[schema.StackVertex], replayable=True):
    """Sequences may differ in length: the shorter ones are padded and masked."""

    def join(self, xs: Sequence[Array], masks: Sequence[Mask], params: Params, state: State, run: Run) -> Pass:
        axis = outer_axes(self.site.output_type)[0]
        if not _agree_but_for(xs, axis, 0 if isinstance(self.site.output_type, Recurrent) else axis):
            raise _unequal(self.site, xs)
        y, split = _concatenated(run.backend, xs, axis)
        is_whole = all(mask is None for mask in masks) and _agree_but_for(xs, axis)
        return Pass(y, None if is_whole else _concatenated_masks(run.backend, xs, masks, axis), split)


@implements(schema.ElementWiseVertex)
class ElementWise(Vertex[schema.ElementWiseVertex], replayable=True):
    """An axis of length 1 is spread to the length that the other inputs have."""

    def __init__(self, config: schema.ElementWiseVertex, site: Site) -> None:
        super().__init__(config, site)
        count = len(site.input_types)
        self._formula = Formula(self._combined, *[Level.ELEMENT] * count, differentiated=count)

    def _combined(self, *values: Expr) -> Expr:
        result = functools.reduce(_COMBINATIONS[self.config.op], values)
        return result / len(values) if self.config.op == "Average" else result

    def join(self, xs: Sequence[Array], masks: Sequence[Mask], params: Params, state: State, run: Run) -> Pass:
        backend = run.backend
        shape = tuple(max(lengths) for lengths in zip(*(x.shape for x in xs), strict=True))
        if any(length not in (1, full) for x in xs for length, full in zip(x.shape, shape, strict=True)):
            raise _unequal(self.site, xs)
        spread = [
            x if x.shape == shape else backend.contiguous(backend.xp.broadcast_to(x, shape))
            for x in _cleared(backend, xs, masks)
        ]

        def backward(dy: Array) -> list[Array]:
            is_sum = self.config.op == "Add"  # the residual connection, which needs no pass over memory
            slopes = [dy] * len(xs) if is_sum else backend.apply(self._formula.backward, *spread, dy)
            return _cleared(backend, [_summed_like(backend, *pair) for pair in zip(slopes, xs, strict=True)], masks)

        mask = _union(backend, [mask for x, mask in zip(xs, masks, strict=True) if x.shape[:-1] == shape[:-1]])
        return Pass(backend.apply(self._formula.forward, *spread)[0], mask, backward)

    @property
    def is_pointwise(self) -> bool:
        """Whether any of its inputs may be taken for the first, with the same rounding."""
        return len(self.site.input_types) == 2 and self.config.op in ("Add", "Average", "Product")

    def as_epilogue(self, backend: Backend, params: Params, other: Array) -> Epilogue:
        return (Pointwise(self._formula.forward, (other,)),)


def _summed_like(backend: Backend, gradient: Array, x: Array) -> Array:
    axes = tuple(axis for axis in range(x.ndim) if x.shape[axis] != gradient.shape[axis])
    if not axes:
        return gradient
    total = backend.empty(x.shape)
    backend.perform(functools.partial(gradient.sum, axis=axes, out=total, keepdims=True))
    return total


@implements(schema.L2Vertex)
class Distance(Vertex[schema.L2Vertex], replayable=True):
    def join(self, xs: Sequence[Array], masks: Sequence[Mask], params: Params, state: State, run: Run) -> Pass:
        backend, kind = run.backend, self.site.input_types[0]
        if not _agree_but_for(xs):
            raise _unequal(self.site, xs)
        (a, restore), (b, _) = (
            rows_over(backend, without_padding(backend, x, mask), outer_axes(kind)[1:])
            for x, mask in zip(xs, masks, strict=True)
        )

        def backward(dy: Array) -> list[Array]:
            slopes = backend.apply(_DISTANCE.backward, a, b, dy)
            return [without_padding(backend, restore(slope), mask) for slope, mask in zip(slopes, masks, strict=True)]

        mask = masks[0] if isinstance(kind, FeedForward) else None
        return Pass(backend.apply(_DISTANCE.forward, a, b)[0], mask, backward)
