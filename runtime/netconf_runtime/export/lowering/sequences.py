"""Recurrent layers, their wrappers, and nodes that make vectors of sequences or sequences of vectors."""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from netconf import layers, vertices
from netconf.layers.recurrent import BaseLSTM, BaseRecurrentLayer
from netconf.shapes import Recurrent
from netconf_runtime.backend import Array
from netconf_runtime.export.lowering.machine import FEATURES, Machine, Recurrence, Site, Value, lowers
from netconf_runtime.formulas import cells
from netconf_runtime.formulas.expression import Expr

_JOINS: dict[str, Callable[..., Expr]] = {"ADD": operator.add, "MUL": operator.mul, "AVERAGE": lambda a, b: (a + b) / 2}


def _recurrence(
    layer: BaseRecurrentLayer,
    function: Callable[..., cells.Exprs],
    matrices: tuple[Array, Array, Array],
    vectors: Sequence[Array] = (),
    states: str = "h",
) -> Recurrence:
    blocks = matrices[0].shape[1] // layer.n_out
    cell = cells.Cell(functools.partial(function, layer), blocks, len(states), len(vectors), masked=False)
    return Recurrence(layer, cell.forward, *matrices, vectors, states)


@lowers(layers.LSTM, layers.GravesLSTM)
def _lstm(m: Machine, node: BaseLSTM, site: Site, x: Value) -> Value:
    recurrent, peepholes = np.split(site.weights["RW"], [4 * node.n_out], axis=1)
    matrices = site.weights["W"], recurrent, site.weights["b"]
    return m.recur(x, _recurrence(node, cells.lstm, matrices, list(peepholes.T), states="hc"))


@lowers(layers.SimpleRnn)
def _simple(m: Machine, node: layers.SimpleRnn, site: Site, x: Value) -> Value:
    weights, recurrent, bias = (site.weights[name] for name in ("W", "RW", "b"))
    if not node.has_layer_norm:
        return m.recur(x, _recurrence(node, cells.simple, (weights, recurrent, bias)))
    # The two products are standardized apart, so each has a block of its own.
    matrices = np.hstack([np.zeros_like(weights), weights]), recurrent, np.zeros(2 * node.n_out)
    return m.recur(x, _recurrence(node, cells.simple, matrices, [*np.split(site.weights["g"], 2), bias]))


@lowers(layers.GRU)
def _gru(m: Machine, node: layers.GRU, site: Site, x: Value) -> Value:
    """The reset gate scales only the recurrent share of the candidate, so the input's gets a fourth block."""
    gates = [2 * node.n_out] * node.n_out
    weights, bias = (np.insert(site.weights[name], gates, 0, axis=-1) for name in "Wb")
    bias[: 3 * node.n_out] += site.weights["rb"]
    return m.recur(x, _recurrence(node, cells.gru, (weights, site.weights["RW"], bias)))


@lowers(layers.Bidirectional)
def _bidirectional(m: Machine, node: layers.Bidirectional, site: Site, x: Value) -> Value:
    m.require_whole(site.kind, "is bidirectional")
    ahead, behind = (replace(site, weights=_direction(site.weights, prefix)) for prefix in "fb")
    there, back = m.lower(node.fwd, ahead, x), m.lower(node.bwd, behind, m.reverse(x))
    if isinstance(node.output_type(site.kind), Recurrent):
        back = m.reverse(back)
    return m.concatenate([there, back], FEATURES) if node.mode == "CONCAT" else m.apply(_JOINS[node.mode], there, back)


def _direction(weights: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {name[1:]: array for name, array in weights.items() if name[0] == prefix}


@lowers(layers.GravesBidirectionalLSTM)
def _graves_bidirectional(m: Machine, node: layers.GravesBidirectionalLSTM, site: Site, x: Value) -> Value:
    return m.lower(node.as_bidirectional(), replace(site, weights=node.prefixed(site.weights)), x)


@lowers(layers.LastTimeStep)
def _last_time_step(m: Machine, node: layers.LastTimeStep, site: Site, x: Value) -> Value:
    return m.last_step(m.lower(node.inner, replace(site, ends_at_last_step=True), x))


@lowers(layers.TimeDistributed)
def _time_distributed(m: Machine, node: layers.TimeDistributed, site: Site, x: Value) -> Value:
    return m.to_steps(m.lower(node.inner, site.receiving(node.inner_input(site.kind)), m.to_rows(x)), like=x)


@lowers(vertices.LastTimeStepVertex)
def _last_step_vertex(m: Machine, node: vertices.LastTimeStepVertex, site: Site, x: Value) -> Value:
    return m.last_step(x if node.mask_input is None else m.masked_like(x, site.sources[node.mask_input]))


@lowers(vertices.ReverseTimeSeriesVertex)
def reversal(m: Machine, node: vertices.ReverseTimeSeriesVertex, site: Site, x: Value) -> Value:
    """Without masks."""
    m.require_whole(site.kind, "reverses its sequence")
    return m.reverse(x)


@lowers(vertices.DuplicateToTimeSeriesVertex)
def _duplicate(m: Machine, node: vertices.DuplicateToTimeSeriesVertex, site: Site, x: Value) -> Value:
    if site.follows_sequence:
        m.require_whole(Recurrent(), "repeats what a whole sequence gave")
    return m.repeat(x, site.sources[node.input_name])


@lowers(layers.RepeatVector)
def _repeat(m: Machine, node: layers.RepeatVector, site: Site, x: Value) -> Value:
    m.require_whole(Recurrent(), "makes a whole sequence")
    return m.repeat(x, node.n)
