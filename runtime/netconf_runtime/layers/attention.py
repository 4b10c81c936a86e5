"""Scaled dot-product attention: three layers and a vertex."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from netconf import layers as schema
from netconf.diagnostics import error
from netconf.layers.attention import Heads
from netconf.vertices import AttentionVertex
from netconf_runtime.backend import Array, Backend
from netconf_runtime.formulas.expression import Level, is_zero, where
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State, Vertex
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.pieces import Activator, added, affine, unchanged, without_padding
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.wrappers import refuse_streaming

_UPDATED = Formula(lambda old, new, mask: where(is_zero(mask), old, new), Level.ELEMENT, Level.ELEMENT, Level.ROW)
_LOOKS_AHEAD = "attends to its whole sequence"


def _linear(
    backend: Backend, x: Array, params: Params, name: str, needs_input_gradient: bool = True
) -> tuple[Array, Callable[[Array], Any]]:
    """`x` times the weights of this name, if there are any. Those of heads are [head, output, input]."""
    if name not in params:
        return x, unchanged
    weights = params[name]
    if weights.value.ndim == 3:
        weights = Parameter(*(array.reshape(-1, array.shape[-1]).T for array in weights))
    return affine(backend, x, weights, None, needs_input_gradient)


def _sum(backend: Backend, arrays: Sequence[Any]) -> Any:
    return functools.reduce(functools.partial(added, backend), arrays)


def _attention(
    backend: Backend,
    config: Heads,
    params: Params,
    inputs: Sequence[Array],
    mask: Mask,
    needs_input_gradient: bool = True,
) -> tuple[Array, Callable[[Array], list[Array]]]:
    """Attention between its projections. The inputs are queries, keys and values."""
    named = zip(inputs, ("Wq", "Wk", "Wv"), strict=True)
    projections = [_linear(backend, x, params, name, needs_input_gradient) for x, name in named]
    queries, keys, values = (projected for projected, _ in projections)
    mean, to_projections = backend.attend(config.n_heads, queries, keys, values, mask)
    y, to_mean = _linear(backend, mean, params, "Wo")
    return y, lambda dy: [back(d) for (_, back), d in zip(projections, to_projections(to_mean(dy)), strict=True)]


@implements(schema.SelfAttentionLayer)
class SelfAttention(Layer[schema.SelfAttentionLayer], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        refuse_streaming(self.site, run, _LOOKS_AHEAD)
        y, to_inputs = _attention(run.backend, self.config, params, [x] * 3, mask, self.site.needs_input_gradient)

        def backward(dy: Array) -> Any:
            shares = to_inputs(dy)
            return _sum(run.backend, shares) if self.site.needs_input_gradient else None

        return Pass(y, mask, backward)


@implements(schema.LearnedSelfAttentionLayer)
class LearnedSelfAttention(Layer[schema.LearnedSelfAttentionLayer], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        refuse_streaming(self.site, run, _LOOKS_AHEAD)
        backend, learned = run.backend, params["Q"]
        queries = backend.empty((self.config.n_queries, *x.shape[1:]))
        backend.assign(queries, learned.value.transpose(2, 0, 1))
        y, to_inputs = _attention(backend, self.config, params, [queries, x, x], mask)

        def backward(dy: Array) -> Array:
            d_queries, d_keys, d_values = to_inputs(dy)
            by_example = backend.contiguous(d_queries.transpose(1, 2, 0)).reshape(x.shape[1], -1)
            backend.sum_rows(by_example, learned.gradient.reshape(-1))
            return added(backend, d_keys, d_values)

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
class RecurrentAttention(Layer[schema.RecurrentAttentionLayer], replayable=True):
    """h = activation(x W + b + attention(previous h) RW). A sequence's first step has no attention."""

    def __init__(self, config: schema.RecurrentAttentionLayer, site: Site) -> None:
        super().__init__(config, site)
        self._activate = Activator(config.activation)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        refuse_streaming(self.site, run, _LOOKS_AHEAD)
        backend = run.backend
        z, to_input = affine(backend, x, params["W"], params.get("b"), needs_input_gradient=True)
        (keys, keys_to_input), (values, values_to_input) = (_linear(backend, x, params, name) for name in ("Wk", "Wv"))
        counts, has_past = backend.derive(_counts_and_has_past, backend, x, mask)
        y, previous, tape = backend.empty(z.shape), backend.zeros(z[:1].shape), []
        for now in (slice(t, t + 1) for t in range(len(x))):
            recalled, to_sources = self._recall(backend, params, previous, keys, values, mask)
            h, to_z = self._activate(backend, added(backend, z[now], without_padding(backend, recalled, has_past[now])))
            backend.assign(y[now], h)
            (previous,) = backend.apply(_UPDATED.forward, previous, h, counts[now])
            tape.append((now, to_z, to_sources))

        def backward(dy: Array) -> Any:
            dz, carried = backend.empty(z.shape), backend.zeros(previous.shape)
            each_step = [params[name].gradient for name in ("Wq", "Wo", "RW") if name in params]
            d_keys, d_values, *totals = (backend.zeros(array.shape) for array in (keys, values, *each_step))
            for now, to_z, to_sources in reversed(tape):
                backend.assign(dz[now], to_z(without_padding(backend, added(backend, dy[now], carried), counts[now])))
                d_previous, *shares = to_sources(without_padding(backend, dz[now], has_past[now]))
                (carried,) = backend.apply(_UPDATED.forward, carried, d_previous, counts[now])
                for total, share in zip((d_keys, d_values, *totals), (*shares, *each_step), strict=True):
                    added(backend, total, share, out=total)
            for gradient, total in zip(each_step, totals, strict=True):
                backend.assign(gradient, total)
            return _sum(backend, [to_input(dz), keys_to_input(d_keys), values_to_input(d_values)])

        return Pass(without_padding(backend, y, mask), mask, backward)

    def _recall(
        self, backend: Backend, params: Params, previous: Array, keys: Array, values: Array, mask: Mask
    ) -> tuple[Array, Callable[[Array], list[Array]]]:
        """One step's attention, on keys and values that are projected already."""
        outer = {name: params[name] for name in params.keys() & {"Wq", "Wo"}}
        attended, to_sources = _attention(backend, self.config, outer, [previous, keys, values], mask)
        recalled, to_attended = _linear(backend, attended, params, "RW")
        return recalled, lambda d: to_sources(to_attended(d))


def _counts_and_has_past(backend: Backend, x: Array, mask: Mask) -> Array:
    """Two masks: of the steps that count, and of those from the second of them on."""
    counts = backend.xp.ones(x[..., :1].shape, bool) if mask is None else mask != 0
    masks: Array = backend.xp.stack([counts, counts.cumsum(axis=0) > 1]).astype(backend.dtype)
    return masks
