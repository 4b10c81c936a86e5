"""ONNX has a node for each step of a layer. This puts them together again, and drops what nothing reads."""

from collections.abc import Sequence
from dataclasses import replace

from netconf import activations, layers, vertices
from netconf.layers.convolution import BaseConvolution
from netconf.layers.recurrent import BaseRecurrentLayer
from netconf_runtime.draft.graph import IDENTITY, setting_to
from netconf_runtime.draft.outputs import readers
from netconf_runtime.draft.tensors import Tensor
from netconf_runtime.importing.onnx.nodes import OnnxDraft


def fuse(draft: OnnxDraft, ends: Sequence[Tensor]) -> list[Tensor]:
    """Gives the outputs as they are then called."""
    needed = {y.name for y in ends}
    for name, entry in reversed(draft.entries.items()):
        needed.update(entry.inputs or () if name in needed else ())
    draft.entries = {name: entry for name, entry in draft.entries.items() if name in needed}
    uses, renamed = readers(draft, ends), dict[str, str]()
    for name, entry in list(draft.entries.items()):
        (source, *others) = entry.inputs or ()
        owner = renamed.get(source, source)
        if others or uses[source] > 1 or owner not in draft.entries:
            continue
        if layer := _fused(draft.entries[owner].node, entry.node, name in draft.biases):
            draft.entries[owner], renamed[name] = replace(draft.entries[owner], node=layer), owner
            draft.fillings[owner] += [setting_to(b=draft.biases[name])] if name in draft.biases else []
            del draft.entries[name]
    draft.rewire(renamed)
    return [replace(y, name=renamed.get(y.name, y.name)) for y in ends]


def _fused(first: object, second: object, is_bias: bool) -> layers.Layer | None:
    if isinstance(first, BaseRecurrentLayer) and isinstance(second, vertices.LastTimeStepVertex):
        return layers.LastTimeStep(underlying=first)
    if isinstance(first, layers.TimeDistributed):
        inner = second.underlying if isinstance(second, layers.TimeDistributed) else second
        layer = _fused(first.underlying, inner, is_bias)
        return layer and first.replace(underlying=layer)
    if not isinstance(first, layers.DenseLayer | BaseConvolution) or first.activation != IDENTITY:
        return None
    if is_bias:
        return None if first.has_bias else first.replace(has_bias=True)
    if not isinstance(second, layers.ActivationLayer):
        return None
    is_apart = isinstance(second.activation, activations.Softmax) and isinstance(first, BaseConvolution)
    return None if is_apart else first.replace(activation=second.activation)
