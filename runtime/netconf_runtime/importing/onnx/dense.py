"""Matrix products, normalization, softmax and reductions."""

import numpy as np

from netconf import layers
from netconf.layers.pooling import PoolingType
from netconf_runtime.draft.axes import along, at_each_place, by_channel, reshaped
from netconf_runtime.draft.functions import log_softmax, softmax
from netconf_runtime.draft.graph import IDENTITY, at_each_step, setting_to
from netconf_runtime.draft.linear import projected, reduced, standardized
from netconf_runtime.draft.tensors import Tensor
from netconf_runtime.importing.onnx.nodes import Node, OnnxDraft, Value, imports
from netconf_runtime.unsupported import Unsupported

_POOLINGS: dict[str, PoolingType] = {
    "ReduceMean": "AVG",
    "ReduceSum": "SUM",
    "ReduceMax": "MAX",
    "GlobalAveragePool": "AVG",
    "GlobalMaxPool": "MAX",
}


@imports("MatMul", "Gemm")
def _product(draft: OnnxDraft, node: Node) -> Value:
    x, weights, bias = node.x, node.constant(1), node.constant(2)
    if weights.ndim not in (1, 2) or node.get("transA"):
        raise Unsupported("multiplies otherwise than rows of data by one matrix")
    draft.trains(weights)
    matrix = weights.T if node.get("transB") else weights[:, None] if weights.ndim == 1 else weights
    if (alpha := node.get("alpha", 1)) != 1:
        matrix = matrix * alpha
    if bias is not None:
        bias = np.broadcast_to(bias * node.get("beta", 1), (1, matrix.shape[1]))[0]
    y = projected(draft, node.name, x, len(x.axes) - 1, matrix, bias, trained=True)
    draft.products[y.name] = x, matrix
    return y if weights.ndim == 2 else y.transposed(range(len(y.axes) - 1))


@imports("BatchNormalization")
def _batch_normalization(draft: OnnxDraft, node: Node) -> Value:
    if node.get("training_mode"):
        raise Unsupported("uses each batch's own statistics", "call `model.eval()` before the export")
    fill = setting_to(**{name: node.constant(place) for place, name in enumerate(("gamma", "beta", "mean", "var"), 1)})
    settings = {"eps": node.get("epsilon", 1e-5), "decay": node.get("momentum", 0.9)}
    layer = layers.BatchNormalization(use_log_std=False, activation=IDENTITY)
    layer = layer.replace(**{name: float(f"{value:.7g}") for name, value in settings.items()})

    def add(y: Tensor) -> Tensor:
        return draft.add(node.name, at_each_step(layer, y), y, fill=fill)

    return along(draft, node.x, 1, lambda y: by_channel(draft, y, add))


@imports("LayerNormalization")
def _layer_normalization(draft: OnnxDraft, node: Node) -> Value:
    x, shift = _rows(draft, node.x, node.get("axis", -1)), node.constant(2)
    fill = setting_to(W=node.constant(1).ravel(), b=0 if shift is None else shift.ravel())

    def add(y: Tensor) -> Tensor:
        y = standardized(draft, node.name, y, node.get("epsilon", 1e-5))
        return draft.add(
            node.name, at_each_step(layers.ElementWiseMultiplicationLayer(activation=IDENTITY), y), y, fill=fill
        )

    return reshaped(draft, along(draft, x, -1, lambda y: at_each_place(draft, y, add)), node.x.sizes)


def _rows(draft: OnnxDraft, x: Tensor, axis: int) -> Tensor:
    """With the axes from this one on as one."""
    return reshaped(draft, x, [*x.sizes[:axis], -1])


@imports("Softmax", "LogSoftmax")
def _softmax(draft: OnnxDraft, node: Node) -> Value:
    x, axis = node.x, node.get("axis", -1)
    if node.opsets[""] < 13:
        x, axis = _rows(draft, x, node.get("axis", 1)), -1
    if node.op == "Softmax":
        y = softmax(draft, node.name, x, axis % len(x.axes), node.is_output)
    elif node.is_output and draft.probabilities:
        # The softmax that is put in this layer later makes the same of logits as of their LogSoftmax.
        y = draft.add(node.name, layers.ActivationLayer(activation=IDENTITY), x)
    else:
        y = log_softmax(draft, node.name, x, axis % len(x.axes))
    return reshaped(draft, y, node.x.sizes)


@imports(*_POOLINGS)
def _reduction(draft: OnnxDraft, node: Node) -> Value:
    every = range(2 * node.op.startswith("Global"), len(node.x.axes))
    axes = node.get("axes", () if node.get("noop_with_empty_axes") else every, 1)
    return reduced(draft, node.name, node.x, axes, _POOLINGS[node.op], node.get("keepdims", 1))
