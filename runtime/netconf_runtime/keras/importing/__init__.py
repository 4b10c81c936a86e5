"""Turns each call of a Keras model into DL4J's layers and vertices."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from netconf.diagnostics import Diagnostic, NetconfError, error, raise_errors
from netconf.layers.output import BaseLossLayer
from netconf.layers.shape_errors import ShapeError
from netconf.shapes import FeedForward, Recurrent, product
from netconf_runtime.backend import BackendName
from netconf_runtime.keras.correspondence import activations
from netconf_runtime.keras.correspondence import layers as pairs
from netconf_runtime.keras.importing import elementwise, linear, normalization, padding, recurrent, reshaping
from netconf_runtime.keras.importing.assembly import network
from netconf_runtime.keras.importing.draft import Draft, DraftTensor
from netconf_runtime.keras.importing.outputs import finish
from netconf_runtime.keras.model import Call, KerasModel
from netconf_runtime.keras.reading.architecture import wrapped_call
from netconf_runtime.keras.reading.files import MALFORMED
from netconf_runtime.network import Network
from netconf_runtime.unsupported import Unsupported

if TYPE_CHECKING:
    from netconf_runtime.keras.reading.hdf5 import Weights

Converter = Callable[..., DraftTensor]

_MERGES = "Concatenate", *pairs.MERGES
_ACTIVATIONS = "Activation", *activations.LAYERS
# These change the data in training alone.
_AUGMENTATIONS = [
    f"Random{change}" for change in ("Brightness", "Contrast", "Flip", "Rotation", "Translation", "Zoom", "Shear")
]
_ON_EACH_VALUE = *pairs.NOISES, "Rescaling", "Identity"
_ON_EACH_STEP = *_ACTIVATIONS, "Dense", "Dropout", "BatchNormalization", "LayerNormalization"


def _time_distributed(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    inner = wrapped_call(call)
    if inner.kind not in _ON_EACH_STEP or not isinstance(x.kind, Recurrent):
        raise Unsupported(f"applies a {inner.kind} at each step, where DL4J takes only layers for vectors")
    inner = replace(inner.within("layer"), config={**inner.config, "axis": -1})
    return padding.passed_on(draft, call, CONVERTERS[inner.kind](draft, inner, x))


CONVERTERS: dict[str, Converter] = {
    "Dense": linear.dense,
    "Embedding": linear.embedding,
    **dict.fromkeys(pairs.CONVOLUTIONS, linear.convolution),
    **dict.fromkeys([*pairs.POOLS, *pairs.GLOBAL_POOLS, *pairs.RESIZINGS], linear.spatial),
    "GlobalAveragePooling1D": linear.average_over_time,
    **dict.fromkeys(pairs.CELLS, recurrent.recurrent),
    "Bidirectional": recurrent.bidirectional,
    "TimeDistributed": _time_distributed,
    "Masking": padding.masking,
    **dict.fromkeys(_ACTIVATIONS, elementwise.activation),
    "PReLU": elementwise.prelu,
    **dict.fromkeys(pairs.NOISES, elementwise.noise),
    **dict.fromkeys(["Identity", "ActivityRegularization", *_AUGMENTATIONS], elementwise.identity),
    "BatchNormalization": normalization.batch_normalization,
    "LayerNormalization": normalization.layer_normalization,
    "Normalization": normalization.normalization,
    "Rescaling": normalization.rescaling,
    "Flatten": reshaping.flatten,
    "Reshape": reshaping.reshape,
}
CONVERTERS |= dict.fromkeys(_MERGES, reshaping.join)


def convert(model: KerasModel, weights: "Weights | None", probabilities: bool, backend: BackendName) -> Network:
    draft = Draft(model, weights)
    tensors = _tensors(draft)
    if read := draft.padding_read.union(*(tensors[name].spoilt_by for name in model.outputs)):
        draft = Draft(model, weights, exact=read)
        tensors = _tensors(draft)
    try:
        ends = [reshaping.materialized(draft, tensors[name]) for name in model.outputs]
        uses = Counter([*(y.name for y in ends), *(x for entry in draft.entries.values() for x in entry.inputs or ())])
        for name, entry in draft.entries.items():
            if isinstance(entry.node, BaseLossLayer) and (uses[name] > 1 or all(y.name != name for y in ends)):
                message = f"cannot import `{name}`: DL4J takes the softmax of an image only at the end of a network"
                raise error("N805", message, help="cut the model off at that layer")
        outputs = [finish(draft, index, y, uses[y.name] > 1, probabilities) for index, y in enumerate(ends)]
        return network(draft, outputs, backend)
    except NetconfError:
        raise
    except MALFORMED as problem:
        message = "the model's settings are not as Keras writes them"
        raise error("N802", message, notes=[repr(problem)], help="save the model again in Keras") from None


def _tensors(draft: Draft) -> dict[str, DraftTensor]:
    """Goes on after a fault, so that one message names every layer that is known to be at fault."""
    tensors: dict[str, DraftTensor] = {}
    faults: list[Diagnostic] = []
    shared = Counter(call.places for call in draft.model.calls)
    for call in (*draft.model.inputs, *draft.model.calls):
        try:
            converter = _converter(call)
            if all(name in tensors for name in call.inputs):
                had = len(draft.fillings)
                tensors[call.name] = converter(draft, call, *(tensors[name] for name in call.inputs))
                if call.places and shared[call.places] > 1 and len(draft.fillings) > had:
                    draft.trains_differently(f"each use of `{call.places[-1].name}` gets its own copy of the weights")
        except NetconfError:
            raise
        except (Unsupported, ShapeError) as fault:
            remedy = (isinstance(fault, Unsupported) and fault.help) or "replace the layer in Keras, and save it again"
            faults.append(Diagnostic("N805", "error", f"cannot import {call.label}: it {fault.problem}", help=remedy))
        except MALFORMED as problem:
            message = f"the settings of {call.label} are not as Keras writes them"
            faults.append(Diagnostic("N802", "error", message, (), (repr(problem),), "save the model again in Keras"))
    raise_errors(faults)
    return tensors


def _converter(call: Call) -> Converter:
    if call.kind == "Lambda":
        raise Unsupported(
            "holds Python code, which netconf never runs",
            "use standard layers in its place, such as Rescaling, Activation or Reshape",
        )
    if call.fault:
        raise Unsupported(call.fault)
    if call.kind == "InputLayer":
        return _input
    if call.kind not in CONVERTERS:
        raise Unsupported("has no counterpart in DL4J")
    if len(call.inputs) > 1 and call.kind not in _MERGES:
        raise Unsupported("is given an initial state, or another second input")
    return CONVERTERS[call.kind]


def _input(draft: Draft, call: Call) -> DraftTensor:
    shape = call.config["shape"]
    if any(length is not None and not (isinstance(length, int) and length > 0) for length in shape):
        raise ValueError(shape)
    kind = reshaping.kind_of(draft, shape)
    is_reshaped = draft.leads_only_to(call.name, _ON_EACH_VALUE, ("Flatten", "Reshape"))
    if is_reshaped and (isinstance(kind, Recurrent) or draft.leads_only_to(call.name, _ON_EACH_VALUE, ["Reshape"])):
        kind = FeedForward(size=product(shape))  # the axes mean nothing to the model, so none is moved
    draft.inputs[call.name] = kind
    return DraftTensor(call.name, kind)
