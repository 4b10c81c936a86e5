"""Scaled dot-product attention, defined with whole-array calls alone.

Queries, keys, values and results are [step, example, feature], with the heads side by side.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from netconf_runtime.backend.epilogue import SUM
from netconf_runtime.backend.margins import Array, Memory
from netconf_runtime.formulas.activations import softmax
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Formula, Program

Attended = tuple[Array, Callable[[Array], list[Array]]]
"""The result, and a backward pass that gives the gradients of the queries, keys and values."""

IGNORED = -1e30  # a score that gets no weight, yet is finite, so that a sequence of padding alone gives no NaN
_WEIGHTS = Formula(lambda scores, scale: softmax(scores * scale), Level.ELEMENT, Level.SCALAR)


class _Backend(Memory, Protocol):
    """What attention needs of a back end."""

    most_scores: int
    reuses_memory: bool

    @property
    def xp(self) -> Any: ...
    def zeros(self, shape: tuple[int, ...]) -> Array: ...
    def spoil_recording(self) -> None: ...
    def perform(self, function: Callable[..., object], *operands: Any) -> None: ...
    def matmul_stacks(self, a: Array, b: Array, out: Array) -> Array: ...
    def apply(self, program: Program, *arrays: Array, scalars: Sequence[float]) -> list[Array]: ...
    def map(self, program: Program, inputs: Sequence[Array], outputs: Sequence[Array]) -> None: ...


def by_head(x: Array, heads: int) -> Array:
    """A view whose last axes are [example, head, step, feature]."""
    return x.reshape(*x.shape[:-1], heads, x.shape[-1] // heads).swapaxes(-4, -3).swapaxes(-3, -2)


def attend(backend: _Backend, heads: int, queries: Array, keys: Array, values: Array, mask: Array | None) -> Attended:
    """Long sequences go by blocks of queries, whose weights the backward pass works out again."""
    rows = max(backend.most_scores // (len(keys) * keys.shape[1] * heads or 1), 1)
    if len(queries) <= rows:
        return _at_once(backend, heads, queries, keys, values, mask)
    if not backend.reuses_memory:
        backend.spoil_recording()  # it would hold the scores of every block
    blocks = [slice(top, top + rows) for top in range(0, len(queries), rows)]
    mean = backend.empty((*queries.shape[:2], values.shape[2]))
    for block in blocks:
        backend.assign(mean[block], _at_once(backend, heads, queries[block], keys, values, mask)[0])

    def backward(dy: Array) -> list[Array]:
        d_queries, totals = backend.empty(queries.shape), [backend.zeros(keys.shape), backend.zeros(values.shape)]
        for block in blocks:
            own, *shares = _at_once(backend, heads, queries[block], keys, values, mask)[1](dy[block])
            backend.assign(d_queries[block], own)
            for total, share in zip(totals, shares, strict=True):
                backend.map(SUM, [total, share], [total])
        return [d_queries, *totals]

    return mean, backward


def _at_once(backend: _Backend, heads: int, queries: Array, keys: Array, values: Array, mask: Array | None) -> Attended:
    def product(a: Array, b: Array) -> Array:
        return backend.matmul_stacks(a, b, backend.empty((*a.shape[:-1], b.shape[-1])))

    def joined_product(a: Array, b: Array) -> Array:
        out = backend.empty((a.shape[2], len(a), heads * b.shape[-1]))
        backend.matmul_stacks(a, b, by_head(out, heads))
        return out

    q, k, v = (by_head(x, heads) for x in (queries, keys, values))
    scores, scale = product(q, k.swapaxes(2, 3)), [k.shape[-1] ** -0.5]
    if mask is not None:
        backend.perform(lambda: backend.xp.copyto(scores, IGNORED, where=(mask == 0).transpose(1, 2, 0)[:, None]))
    (weights,) = backend.apply(_WEIGHTS.forward, scores, scalars=scale)

    def backward(dy: Array) -> list[Array]:
        d_mean = by_head(dy, heads)
        (d_scores,) = backend.apply(_WEIGHTS.backward, scores, product(d_mean, v.swapaxes(2, 3)), scalars=scale)
        factors = (d_scores, k), (d_scores.swapaxes(2, 3), q), (weights.swapaxes(2, 3), d_mean)
        return [joined_product(a, b) for a, b in factors]

    return joined_product(weights, v), backward
