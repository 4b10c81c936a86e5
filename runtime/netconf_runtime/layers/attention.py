"""Scaled dot-product attention: three layers and a vertex."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from netconf import layers as schema
from netconf.diagnostics import error
from netconf.layers.attention import Heads
from netconf.vertices import AttentionVertex
from netconf_runtime.backend import Array, Backend
from netconf_runtime.formulas.activations import softmax
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State, Vertex
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.pieces import Activator, added, affine, unchanged, without_padding
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.wrappers import refuse_streaming

_WEIGHTS = Formula(lambda scores, scale: softmax(scores * scale), Level.ELEMENT, Level.SCALAR)
_IGNORED = -1e30  # a score that gets no weight, yet is finite, so that a sequence of padding alone gives no NaN
_LOOKS_AHEAD = "attends to its whole sequence"


def _linear(backend: Backend, x: Array, params: Params, name: str) -> tuple[Array, Callable[[Array], Any]]:
    """`x` times the weights of this name, if there are any. Those of heads are [head, output, input]."""
    if name not in params:
        return x, unchanged
    weights = params[name]
    if weights.value.ndim == 3:
        weights = Parameter(*(array.reshape(-1, array.shape[-1]).T for array in weights))
    return affine(backend, x, weights, None, needs_input_gradient=True)


def _attend(
    backend: Backend, heads: int, queries: Array, keys: Array, values: Array, mask: Mask
) -> tuple[Array, Callable[[Array], list[Array]]]:
    """For each query, the mean of the values weighted by how well their keys match it. The mask is the keys'."""
    xp = backend.xp

    def split(x: Array) -> Array:
        """A view as [example, head, step, feature]."""
        return x.reshape(*x.shape[:2], heads, -1).transpose(1, 2, 0, 3)

    def product(a: Array, b: Array) -> Array:
        return backend.matmul_stacks(a, b, backend.empty((*a.shape[:-1], b.shape[-1])))

    def joined_product(a: Array, b: Array) -> Array:
        """As [step, example, feature], with the heads side by side."""
        out = backend.empty((a.shape[2], len(a), heads * b.shape[-1]))
        backend.matmul_stacks(a, b, split(out))
        return out

    q, k, v = split(queries), split(keys), split(values)
    scores, scale = product(q, k.swapaxes(2, 3)), [k.shape[-1] ** -0.5]
    if mask is not None:
        backend.perform(lambda: xp.copyto(scores, _IGNORED, where=(mask == 0).transpose(1, 2, 0)[:, None]))
    (weights,) = backend.apply(_WEIGHTS.forward, scores, scalars=scale)

    def backward(dy: Array) -> list[Array]:
        d_mean = split(dy)
        (d_scores,) = backend.apply(_WEIGHTS.backward, scores, product(d_mean, v.swapaxes(2, 3)), scalars=scale)
        factors = (d_scores, k), (d_scores.swapaxes(2, 3), q), (weights.swapaxes(2, 3), d_mean)
        return [joined_product(a, b) for a, b in factors]

    return joined_product(weights, v), backward


def _attention(
    backend: Backend, config: Heads, params: Params, inputs: Sequence[Array], mask: Mask
) -> tuple[Array, Callable[[Array], list[Array]]]:
    """Attention between its projections. The inputs are queries, keys and values."""
    projections = [_linear(backend, x, params, name) for x, name in zip(inputs, ("Wq", "Wk", "Wv"), strict=True)]
    queries, keys, values = (projected for projected, _ in projections)
    mean, to_projections = _attend(backend, config.n_heads, queries, keys, values, mask)
    y, to_mean = _linear(backend, mean, params, "Wo")
    return y, lambda dy: [back(d) for (_, back), d in zip(projections, to_projections(to_mean(dy)), strict=True)]


@implements(schema.SelfAttentionLayer)
class SelfAttention(Layer[schema.SelfAttentionLayer], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        refuse_streaming(self.site, run, _LOOKS_AHEAD)
        y, to_inputs = _attention(run.backend, self.config, params, [x] * 3, mask)
        return Pass(y, mask, lambda dy: functools.reduce(functools.partial(added, run.backend), to_inputs(dy)))


@implements(schema.LearnedSelfAttentionLayer)
class LearnedSelfAttention(Layer[schema.LearnedSelfAttentionLayer]):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        refuse_streaming(self.site, run, _LOOKS_AHEAD)
        learned = params["Q"]
        queries = run.backend.empty((self.config.n_queries, *x.shape[1:]))
        queries[...] = learned.value.transpose(2, 0, 1)
        y, to_inputs = _attention(run.backend, self.config, params, [queries, x, x], mask)

        def backward(dy: Array) -> Array:
            d_queries, d_keys, d_values = to_inputs(dy)
            learned.gradient[0] = d_queries.sum(axis=1).T
            return d_keys + d_values

        return Pass(y, None, backward)


@implements(AttentionVertex)
class Attention(Vertex[AttentionVertex], replayable=True):
    def join(self, xs: Sequence[Array], masks: Sequence[Mask], params: Params, state: State, run: Run) -> Pass:
        backend, (_, keys, values), (query_mask, key_mask, value_mask) = run.backend, xs, masks
        if len(keys) != len(values):
            message = f"{self.site.label} receives {len(keys)} keys but {len(values)} values"
            raise error("N440", message, help="give it keys and values with the same number of steps")
        present = value_mask if key_mask is None else without_padding(backend, key_mask, value_mask)
        y, to_inputs = _attention(backend, self.config, params, xs, present)
        y = without_padding(backend, y, query_mask)
        return Pass(y, query_mask, lambda dy: to_inputs(without_padding(backend, dy, query_mask)))


@implements(schema.RecurrentAttentionLayer)
class RecurrentAttention(Layer[schema.RecurrentAttentionLayer]):
    """h = activation(x W + b + attention(previous h) RW). A sequence's first step has no attention."""

    def __init__(self, config: schema.RecurrentAttentionLayer, site: Site) -> None:
        super().__init__(config, site)
        self._activate = Activator(config.activation)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        refuse_streaming(self.site, run, _LOOKS_AHEAD)
        backend, xp = run.backend, run.backend.xp
        z, to_input = affine(backend, x, params["W"], params.get("b"), needs_input_gradient=True)
        (keys, keys_to_input), (values, values_to_input) = (_linear(backend, x, params, name) for name in ("Wk", "Wv"))
        counts = xp.ones(x[..., :1].shape, bool) if mask is None else mask != 0
        has_past = backend.asarray(counts.cumsum(axis=0) > 1)
        y, previous, tape = backend.empty(z.shape), backend.zeros(z[:1].shape), []
        for now in (slice(t, t + 1) for t in range(len(x))):
            recalled, to_sources = self._recall(backend, params, previous, keys, values, mask)
            y[now], to_z = self._activate(backend, z[now] + has_past[now] * recalled)
            previous = xp.where(counts[now], y[now], previous)
            tape.append((now, to_z, to_sources))

        def backward(dy: Array) -> Any:
            dz, carried = backend.empty(z.shape), backend.zeros(previous.shape)
            d_keys, d_values = backend.zeros(keys.shape), backend.zeros(values.shape)
            totals = {name: xp.zeros_like(params[name].gradient) for name in params.keys() & {"Wq", "Wo", "RW"}}
            for now, to_z, to_sources in reversed(tape):
                dz[now] = to_z(counts[now] * (dy[now] + carried))
                d_previous, key_share, value_share = to_sources(has_past[now] * dz[now])
                carried = xp.where(counts[now], d_previous, carried)
                d_keys += key_share
                d_values += value_share
                for name, total in totals.items():
                    total += params[name].gradient
            for name, total in totals.items():
                params[name].gradient[...] = total
            return to_input(dz) + keys_to_input(d_keys) + values_to_input(d_values)

        return Pass(without_padding(backend, y, mask), mask, backward)

    def _recall(
        self, backend: Backend, params: Params, previous: Array, keys: Array, values: Array, mask: Mask
    ) -> tuple[Array, Callable[[Array], list[Array]]]:
        """One step's attention, on keys and values that are projected already."""
        outer = {name: params[name] for name in params.keys() & {"Wq", "Wo"}}
        attended, to_sources = _attention(backend, self.config, outer, [previous, keys, values], mask)
        recalled, to_attended = _linear(backend, attended, params, "RW")
        return recalled, lambda d: to_sources(to_attended(d))
