"""Vertices that join or cut arrays, and preprocessors, which rearrange them."""

import functools
import operator
from collections.abc import Callable

from netconf import preprocessors, vertices
from netconf.preprocessors import ImagePreprocessor, Preprocessor
from netconf.shapes import InputType
from netconf_runtime.export.lowering.machine import FEATURES, Context, Machine, Value, lowers
from netconf_runtime.formulas.expression import Expr, maximum

_COMBINATIONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "Add": operator.add,
    "Average": operator.add,
    "Subtract": operator.sub,
    "Product": operator.mul,
    "Max": maximum,
}


def _axis(m: Machine, kind: InputType, place: int) -> int:
    """The machine's number for an axis of one of DL4J's examples."""
    extent = range(len(kind.extent))
    axis = (*extent, FEATURES)[place] if kind.channels_last else (FEATURES, *extent)[place]
    if axis != FEATURES:
        m.require_whole(kind)
    return axis


@lowers(vertices.MergeVertex)
def _merge(m: Machine, node: vertices.MergeVertex, ctx: Context, *xs: Value) -> Value:
    axis = _axis(m, ctx.kind, node.axis(ctx.kind))
    return m.concatenate(m.joined(xs, [True] * len(xs)) if axis == FEATURES else xs, axis)


@lowers(vertices.ElementWiseVertex)
def _elementwise(m: Machine, node: vertices.ElementWiseVertex, ctx: Context, *xs: Value) -> Value:
    def combined(*values: Expr) -> Expr:
        result = functools.reduce(_COMBINATIONS[node.op], values)
        return result / len(values) if node.op == "Average" else result

    extent = node.output_type(*ctx.kinds).extent
    return m.apply(combined, *m.joined(xs, [kind.extent == extent or 1 not in kind.extent for kind in ctx.kinds]))


@lowers(vertices.SubsetVertex)
def _subset(m: Machine, node: vertices.SubsetVertex, ctx: Context, x: Value) -> Value:
    return m.cut(x, _axis(m, ctx.kind, 0), node.from_, node.to + 1)


@lowers(preprocessors.RnnToFeedForwardPreProcessor)
def _to_rows(m: Machine, node: Preprocessor, ctx: Context, x: Value) -> Value:
    return m.to_rows(x)


@lowers(preprocessors.FeedForwardToRnnPreProcessor)
def _to_steps(m: Machine, node: Preprocessor, ctx: Context, x: Value) -> Value:
    return m.to_steps(x)


@lowers(preprocessors.CnnToFeedForwardPreProcessor, preprocessors.Cnn3DToFeedForwardPreProcessor)
def _flatten(m: Machine, node: ImagePreprocessor, ctx: Context, x: Value) -> Value:
    return m.flatten(m.cleared(x), node.image)


@lowers(preprocessors.FeedForwardToCnnPreProcessor, preprocessors.FeedForwardToCnn3DPreProcessor)
def _unflatten(m: Machine, node: ImagePreprocessor, ctx: Context, x: Value) -> Value:
    return m.unflatten(x, node.image)


@lowers(preprocessors.CnnToRnnPreProcessor)
def _images_to_steps(m: Machine, node: ImagePreprocessor, ctx: Context, x: Value) -> Value:
    return m.to_steps(_flatten(m, node, ctx, x))


@lowers(preprocessors.RnnToCnnPreProcessor)
def _steps_to_images(m: Machine, node: ImagePreprocessor, ctx: Context, x: Value) -> Value:
    return m.unflatten(m.to_rows(x), node.image)


@lowers(preprocessors.ComposableInputPreProcessor)
def _composed(m: Machine, node: preprocessors.ComposableInputPreProcessor, ctx: Context, x: Value) -> Value:
    for preprocessor in node.preprocessors:
        kind = preprocessor.output_type(ctx.kind)
        if not preprocessor.is_idle(ctx.kind):
            x, ctx = m.lower(preprocessor, ctx, x), ctx.receiving(kind)
    return x
