"""Attention, on DL4J's vertex without its own projections, which have no bias."""

import math
from typing import Any

from netconf import layers, vertices
from netconf_runtime.draft.axes import cut, distinct, joined
from netconf_runtime.draft.graph import IDENTITY, Params, at_each_step, frozen
from netconf_runtime.draft.linear import linear_map
from netconf_runtime.keras.importing.draft import KerasDraft, KerasTensor
from netconf_runtime.keras.importing.padding import unmasked
from netconf_runtime.keras.model import Call, Operand
from netconf_runtime.unsupported import Unsupported

_ROLES = "query", "value", "key"


def multi_head(draft: KerasDraft, call: Call, *inputs: KerasTensor) -> KerasTensor:
    config = call.config
    if _lengths(config.get("attention_axes") or 1) != [1]:
        raise Unsupported("attends along other axes than the steps of a sequence")
    if odd := next((key for key in ("use_gate", "sliding_window") if config.get(key)), None):
        raise Unsupported(f"has the setting `{odd}`")
    given = dict(zip(_ROLES, call.arguments, strict=False)) | dict(call.keywords)
    query, value, key = _sequences(draft, call, inputs, [given["query"], given["value"], given.get("key")])
    heads, key_size, value_size = config["num_heads"], config["key_dim"], config.get("value_dim") or config["key_dim"]
    (width,) = _lengths(config.get("output_shape") or query.kind.features)
    # For each projection: the lengths that it takes and those that it gives.
    axes = {
        "query": ((query.kind.features,), (heads, key_size)),
        "key": ((key.kind.features,), (heads, key_size)),
        "value": ((value.kind.features,), (heads, value_size)),
        "output": ((heads, value_size), (width,)),
    }
    shapes: dict[str, Any] = {}
    for role, (taken, made) in axes.items():
        shapes[f"{role}_dense/kernel"] = *taken, *made
        shapes |= {f"{role}_dense/bias": made} if config.get("use_bias", True) else {}

    def project(role: str, x: KerasTensor) -> KerasTensor:
        def fill(params: Params) -> None:
            for name, array in zip(shapes, draft.weights.read(call, shapes) if draft.weights else (), strict=False):
                if name.startswith(role):
                    target = params["W" if name.endswith("kernel") else "b"]
                    target[...] = array.reshape(target.shape)

        dense = layers.DenseLayer(n_out=math.prod(axes[role][1]), has_bias=len(shapes) > 4, activation=IDENTITY)
        layer = at_each_step(dense, x) if config.get("trainable", True) else frozen(at_each_step(dense, x))
        return draft.add(call.name if role == "output" else draft.helper_name(call.name, role), layer, x, fill=fill)

    projections = [(project(role, x), axes[role][1][1]) for role, x in zip(axes, (query, key, value), strict=False)]
    name = draft.helper_name(call.name, "head")
    results = [
        _attend(draft, name, *(cut(draft, name, x, 1, head * size, (head + 1) * size) for x, size in projections))
        for head in range(heads)
    ]
    return project("output", joined(draft, name, results, 1) if heads > 1 else results[0])


def dot_product(draft: KerasDraft, call: Call, *inputs: KerasTensor) -> KerasTensor:
    """Keras's Attention, which does not divide the scores as DL4J does."""
    if call.config.get("use_scale") or call.config.get("score_mode", "dot") != "dot":
        raise Unsupported("has weights of its own, by `use_scale` or `score_mode`", "use MultiHeadAttention")
    query, value, key = _sequences(draft, call, inputs, [*call.arguments[0], None][:3])
    query = linear_map(draft, draft.helper_name(call.name, "scaled"), query, math.sqrt(query.kind.features or 1))
    return _attend(draft, call.name, query, key, value)


def _sequences(draft: KerasDraft, call: Call, inputs: tuple[KerasTensor, ...], given: list[Any]) -> list[KerasTensor]:
    """The query, the value and the key."""
    settings = {**call.config, **call.keywords}
    is_masked = any(x.padding for x in inputs) or len(inputs) > sum(isinstance(each, Operand) for each in given)
    if is_masked or settings.get("use_causal_mask") or settings.get("causal") or len(call.arguments) > len(_ROLES):
        raise Unsupported("masks some of its scores")
    if any(len(x.axes) != 3 for x in inputs):
        raise Unsupported("attends to something other than sequences")
    if settings.get("dropout"):
        draft.trains_differently(f"DL4J drops none of the scores of {call.label}")
    return [unmasked(draft, inputs[(each or given[1]).index]) for each in given]


def _attend(draft: KerasDraft, name: str, *inputs: KerasTensor) -> KerasTensor:
    vertex = vertices.AttentionVertex(n_out=inputs[-1].kind.features or 1, project_input=False)
    return draft.add(name, vertex, *distinct(draft, inputs))


def _lengths(stored: Any) -> list[int]:
    if isinstance(stored, dict):
        return list(stored.get("items") or stored["config"]["value"])
    return [stored] if isinstance(stored, int) else list(stored)
