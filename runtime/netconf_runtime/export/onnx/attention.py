"""Scaled dot-product attention."""

from collections.abc import Mapping

import numpy as np

from netconf import layers
from netconf.layers.attention import Heads
from netconf.vertices import AttentionVertex
from netconf_runtime.backend import Array
from netconf_runtime.export.lowering.machine import Context, lowers
from netconf_runtime.export.onnx import tensors
from netconf_runtime.export.onnx.graph import FLOAT, Tensor
from netconf_runtime.export.onnx.machine import OWN_RULES, Onnx
from netconf_runtime.export.onnx.tensors import Masked

_IGNORED = -1e30  # a score that gets no weight, yet is finite
_LOOKS_AHEAD = "attends to its whole sequence"


def _projected(x: Tensor, weights: Mapping[str, Array], name: str) -> Tensor:
    """By the weights of this name, if there are any. Those of heads are [head, output, input]."""
    if name not in weights:
        return x
    matrix = weights[name]
    return x @ (matrix.reshape(-1, matrix.shape[-1]).T if matrix.ndim == 3 else matrix)


def _by_head(x: Tensor, node: Heads, ctx: Context, name: str) -> Tensor:
    """Projected, as [example, head, step, feature]."""
    return _projected(x, ctx.weights, name).reshape(0, 0, node.n_heads, -1).transpose(1, 2, 0, 3)


def _attend(node: Heads, ctx: Context, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """Keys and values are by head already. The mask is theirs."""
    scores = _by_head(queries, node, ctx, "Wq") @ keys.transpose(0, 1, 3, 2) / keys.length(3).cast(FLOAT).op("Sqrt")
    if mask:
        scores = mask.transpose(1, 2, 0).unsqueeze(1).op("Equal", 0).where(_IGNORED, scores)
    mean = (scores.op("Softmax", axis=-1) @ values).transpose(2, 0, 1, 3).reshape(0, 0, -1)
    return _projected(mean, ctx.weights, "Wo")


def _memory(m: Onnx, node: Heads, ctx: Context, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    m.require_whole(ctx.kind, _LOOKS_AHEAD)
    return _by_head(keys, node, ctx, "Wk"), _by_head(values, node, ctx, "Wv")


@lowers(layers.SelfAttentionLayer, table=OWN_RULES)
def _self_attention(m: Onnx, node: layers.SelfAttentionLayer, ctx: Context, x: Masked) -> Masked:
    return x.holding(_attend(node, ctx, x.values, *_memory(m, node, ctx, x.values, x.values), x.mask))


@lowers(layers.LearnedSelfAttentionLayer, table=OWN_RULES)
def _learned(m: Onnx, node: layers.LearnedSelfAttentionLayer, ctx: Context, x: Masked) -> Masked:
    queries = m.graph.tensor(np.moveaxis(ctx.weights["Q"], 2, 0)).expand(1, x.values.length(1), 1)
    return Masked(_attend(node, ctx, queries, *_memory(m, node, ctx, x.values, x.values), x.mask))


@lowers(AttentionVertex, table=OWN_RULES)
def _vertex(m: Onnx, node: AttentionVertex, ctx: Context, queries: Masked, keys: Masked, values: Masked) -> Masked:
    mask = keys.mask * values.mask if keys.mask and values.mask else keys.mask or values.mask
    y = _attend(node, ctx, queries.values, *_memory(m, node, ctx, keys.values, values.values), mask)
    return m.cleared(queries.holding(y))


@lowers(layers.RecurrentAttentionLayer, table=OWN_RULES)
def _recurrent(m: Onnx, node: layers.RecurrentAttentionLayer, ctx: Context, x: Masked) -> Masked:
    """A sequence's first step has no attention."""
    # OpenVINO's loops cannot read what was computed outside them, so the memory is a state that never changes.
    memory = *_memory(m, node, ctx, x.values, x.values), x.mask or tensors.ones_for(x.values)

    def step(previous: Tensor, keys: Tensor, values: Tensor, mask: Tensor, *current: Tensor) -> list[Tensor]:
        fresh, counts, has_past = current
        recalled = _attend(node, ctx, previous.unsqueeze(0), keys, values, mask).squeeze(0) @ ctx.weights["RW"]
        y = m.activate(node.activation, Masked(fresh + has_past * recalled)).values
        return [counts.op("Equal", 0).where(previous, y), keys, values, mask]

    counts = tensors.present(memory[-1])
    fresh = m.linear(x, ctx.weights["W"], ctx.weights.get("b")).values
    sequences = [fresh, counts.cast(FLOAT), (counts.op("CumSum", 0) > 1).cast(FLOAT)]
    y, _ = m.graph.scan(step, [m.graph.tensor(0.0).expand(x.values.length(1), node.n_out), *memory], sequences)
    return m.cleared(x.holding(y))
