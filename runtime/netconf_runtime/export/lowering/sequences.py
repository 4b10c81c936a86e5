"""Recurrent layers, their wrappers, and nodes that make vectors of sequences or sequences of vectors."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from netconf import layers, vertices
from netconf.layers.recurrent import BaseLSTM, BaseRecurrentLayer
from netconf.shapes import Recurrent
from netconf_runtime.backend import Array
from netconf_runtime.export.lowering.machine import FEATURES, Context, LoweredCell, Machine, Value, lowers
from netconf_runtime.formulas import cells
from netconf_runtime.formulas.expression import Expr
from netconf_runtime.unsupported import Unsupported

_JOINS: dict[str, Callable[..., Expr]] = {"ADD": operator.add, "MUL": operator.mul, "AVERAGE": lambda a, b: (a + b) / 2}


def _cell(
    layer: BaseRecurrentLayer,
    function: Callable[..., cells.Exprs],
    matrices: tuple[Array, Array, Array],
    vectors: Sequence[Array] = (),
    states: str = "h",
) -> LoweredCell:
    blocks = matrices[0].shape[1] // layer.n_out
    cell = cells.Cell(functools.partial(function, layer), blocks, len(states), len(vectors), masked=False)
    return LoweredCell(layer, cell.forward, *matrices, vectors, states)


@lowers(layers.LSTM, layers.GravesLSTM)
def _lstm(m: Machine, node: BaseLSTM, ctx: Context, x: Value) -> Value:
    recurrent, peepholes = np.split(ctx.weights["RW"], [4 * node.n_out], axis=1)
    matrices = ctx.weights["W"], recurrent, ctx.weights["b"]
    return m.recur(x, _cell(node, cells.lstm, matrices, list(peepholes.T), states="hc"))


@lowers(layers.SimpleRnn)
def _simple(m: Machine, node: layers.SimpleRnn, ctx: Context, x: Value) -> Value:
    weights, recurrent, bias = (ctx.weights[name] for name in ("W", "RW", "b"))
    if not node.has_layer_norm:
        return m.recur(x, _cell(node, cells.simple, (weights, recurrent, bias)))
    # The two products are standardized apart, so each has a block of its own.
    matrices = np.hstack([np.zeros_like(weights), weights]), recurrent, np.zeros(2 * node.n_out)
    return m.recur(x, _cell(node, cells.simple, matrices, [*np.split(ctx.weights["g"], 2), bias]))


@lowers(layers.GRU)
def _gru(m: Machine, node: layers.GRU, ctx: Context, x: Value) -> Value:
    """The reset gate scales only the recurrent share of the candidate, so the input's gets a fourth block."""
    if not node.reset_after:
        raise Unsupported("resets its state before the recurrent product", "export to .keras")
    gates = [2 * node.n_out] * node.n_out
    weights, bias = (np.insert(ctx.weights[name], gates, 0, axis=-1) for name in "Wb")
    bias[: 3 * node.n_out] += ctx.weights["rb"]
    return m.recur(x, _cell(node, cells.gru, (weights, ctx.weights["RW"], bias)))


@lowers(layers.Bidirectional)
def _bidirectional(m: Machine, node: layers.Bidirectional, ctx: Context, x: Value) -> Value:
    m.require_whole(ctx.kind, "is bidirectional")
    ahead, behind = (replace(ctx, weights=node.direction(ctx.weights, prefix)) for prefix in "fb")
    there, back = m.lower(node.fwd, ahead, x), m.lower(node.bwd, behind, m.reverse(x))
    if isinstance(node.output_type(ctx.kind), Recurrent):
        back = m.reverse(back)
    return m.concatenate([there, back], FEATURES) if node.mode == "CONCAT" else m.apply(_JOINS[node.mode], there, back)


@lowers(layers.GravesBidirectionalLSTM)
def _graves_bidirectional(m: Machine, node: layers.GravesBidirectionalLSTM, ctx: Context, x: Value) -> Value:
    return m.lower(node.as_bidirectional(), replace(ctx, weights=node.prefixed(ctx.weights)), x)


@lowers(layers.LastTimeStep)
def _last_time_step(m: Machine, node: layers.LastTimeStep, ctx: Context, x: Value) -> Value:
    return m.last_step(m.lower(node.inner, replace(ctx, ends_at_last_step=True), x))


@lowers(layers.TimeDistributed)
def _time_distributed(m: Machine, node: layers.TimeDistributed, ctx: Context, x: Value) -> Value:
    return m.to_steps(m.lower(node.inner, ctx.receiving(node.inner_input(ctx.kind)), m.to_rows(x)), like=x)


@lowers(vertices.LastTimeStepVertex)
def _last_step_vertex(m: Machine, node: vertices.LastTimeStepVertex, ctx: Context, x: Value) -> Value:
    return m.last_step(x if node.mask_input is None else m.masked_like(x, ctx.sources[node.mask_input]))


@lowers(vertices.ReverseTimeSeriesVertex)
def reversal(m: Machine, node: vertices.ReverseTimeSeriesVertex, ctx: Context, x: Value) -> Value:
    """Reverses a sequence that has no mask."""
    m.require_whole(ctx.kind, "reverses its sequence")
    return m.reverse(x)


@lowers(vertices.DuplicateToTimeSeriesVertex)
def _duplicate(m: Machine, node: vertices.DuplicateToTimeSeriesVertex, ctx: Context, x: Value) -> Value:
    if ctx.follows_sequence:
        m.require_whole(Recurrent(), "repeats what a whole sequence gave")
    return m.repeat(x, ctx.sources[node.input_name])


@lowers(layers.RepeatVector)
def _repeat(m: Machine, node: layers.RepeatVector, ctx: Context, x: Value) -> Value:
    m.require_whole(Recurrent(), "makes a whole sequence")
    return m.repeat(x, node.n)
