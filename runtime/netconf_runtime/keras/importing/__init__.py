"""Turns each call of a Keras model into DL4J's layers and vertices."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from netconf.diagnostics import Diagnostic, NetconfError, error, raise_errors
from netconf.layers.shape_errors import ShapeError
from netconf.shapes import KINDS, FeedForward, product
from netconf_runtime.backend import BackendName
from netconf_runtime.draft.assembly import network
from netconf_runtime.draft.axes import arranged
from netconf_runtime.draft.conversion import MALFORMED
from netconf_runtime.draft.outputs import finish
from netconf_runtime.draft.pictures import record_picture
from netconf_runtime.keras.correspondence import activations
from netconf_runtime.keras.correspondence import layers as pairs
from netconf_runtime.keras.importing import attention, elementwise, linear, normalization, padding, recurrent, reshaping
from netconf_runtime.keras.importing.draft import KerasDraft, KerasTensor
from netconf_runtime.keras.importing.operations import operation
from netconf_runtime.keras.importing.optimizer import network_settings, stored_optimizer
from netconf_runtime.keras.importing.outputs import chosen_loss
from netconf_runtime.keras.model import Call, KerasModel
from netconf_runtime.keras.reading.architecture import wrapped_call
from netconf_runtime.network import Network
from netconf_runtime.unsupported import Unsupported

if TYPE_CHECKING:
    from netconf_runtime.keras.reading.hdf5 import Weights

Converter = Callable[..., KerasTensor]

_REPLACE = "replace the layer in Keras, and save it again"
_MERGES = "Concatenate", "Minimum", *pairs.MERGES
_ACTIVATIONS = "Activation", *activations.LAYERS
# These change the data in training alone.
_AUGMENTATIONS = [
    f"Random{change}" for change in ("Brightness", "Contrast", "Flip", "Rotation", "Translation", "Zoom", "Shear")
]
_ON_EACH_VALUE = *pairs.NOISES, "Rescaling", "Identity"
_ON_EACH_STEP = *_ACTIVATIONS, "Dense", "Dropout", "BatchNormalization", "LayerNormalization"
# These take a view as it is, where the others need it stored in its own axes.
_TAKE_VIEWS = (
    *(*_ACTIVATIONS, *_MERGES, *_AUGMENTATIONS, "Dense", "Dropout", "GaussianNoise", "GaussianDropout", "AlphaDropout"),
    *("Identity", "Flatten", "Reshape", "Permute", "Dot", "TimeDistributed", "FoldSteps", "UnfoldSteps"),
)


def _time_distributed(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    inner = replace(wrapped_call(call).within("layer"), inputs=call.inputs[:1])
    if inner.kind in _ON_EACH_STEP and len(x.axes) == 3:
        inner = replace(inner, config={**inner.config, "axis": -1})
        return padding.passed_on(draft, call, _converted(draft, inner, arranged(draft, x)))
    return reshaping.unfold_steps(draft, call, _converted(draft, inner, reshaping.fold_steps(draft, call, x)))


CONVERTERS: dict[str, Converter] = {
    "Dense": linear.dense,
    "EinsumDense": linear.einsum,
    "Embedding": linear.embedding,
    **dict.fromkeys([*pairs.CONVOLUTIONS, *linear.LIFTED], linear.convolution),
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
    "Permute": reshaping.permute,
    "Resizing": reshaping.resizing,
    "CenterCrop": reshaping.center_crop,
    "FoldSteps": reshaping.fold_steps,
    "UnfoldSteps": reshaping.unfold_steps,
}
_OF_SEVERAL: dict[str, Converter] = {
    **dict.fromkeys(_MERGES, reshaping.join),
    "Dot": reshaping.dot,
    "MultiHeadAttention": attention.multi_head,
    "Attention": attention.dot_product,
}
CONVERTERS |= _OF_SEVERAL


def convert(model: KerasModel, weights: "Weights | None", probabilities: bool, backend: BackendName) -> Network:
    draft = KerasDraft(model, weights)
    tensors = _tensors(draft)
    if read := draft.padding_read.union(*(tensors[name].spoilt_by for name in model.outputs)):
        draft = KerasDraft(model, weights, exact=read)
        tensors = _tensors(draft)
    try:
        ends = [
            arranged(draft, y if len(y.axes) > 1 else y.transposed([0, None]))
            for y in map(tensors.__getitem__, model.outputs)
        ]
        outputs = finish(draft, ends, lambda index, last: chosen_loss(draft, index, ends[index], last, probabilities))
        name, optimizer = stored_optimizer(draft)
        net = network(draft, outputs, network_settings(draft, name, optimizer), backend, seeded=not weights)
        record_picture(net, model.inputs[0].config["shape"], not draft.channels_first)
        if name == "Adagrad":
            net.updater_state = np.full(net.plan.state_size, optimizer.get("initial_accumulator_value", 0.0))
        return net
    except Unsupported as fault:
        raise error(
            "N805", f"cannot import the model: an output {fault.problem}", help=fault.help or _REPLACE
        ) from None
    except NetconfError:
        raise
    except MALFORMED as problem:
        message = "the model's settings are not as Keras writes them"
        raise error("N802", message, notes=[repr(problem)], help="save the model again in Keras") from None


def _tensors(draft: KerasDraft) -> dict[str, KerasTensor]:
    """Goes on after a fault, so that one message names every layer that is known to be at fault."""
    tensors: dict[str, KerasTensor] = {}
    faults: list[Diagnostic] = []
    shared = Counter(call.places for call in draft.model.calls)
    for call in (*draft.model.inputs, *draft.model.calls):
        try:
            _converter(call)
            if all(name in tensors for name in call.inputs):
                had = len(draft.fillings)
                tensors[call.name] = _converted(draft, call, *(tensors[name] for name in call.inputs))
                if call.places and shared[call.places] > 1 and len(draft.fillings) > had:
                    draft.trains_differently(f"each use of `{call.places[-1].name}` gets its own copy of the weights")
        except NetconfError:
            raise
        except (Unsupported, ShapeError) as fault:
            remedy = (isinstance(fault, Unsupported) and fault.help) or _REPLACE
            faults.append(Diagnostic("N805", "error", f"cannot import {call.label}: it {fault.problem}", help=remedy))
        except MALFORMED as problem:
            message = f"the settings of {call.label} are not as Keras writes them"
            faults.append(Diagnostic("N802", "error", message, (), (repr(problem),), "save the model again in Keras"))
    raise_errors(faults)
    return tensors


def _converted(draft: KerasDraft, call: Call, *inputs: KerasTensor) -> KerasTensor:
    if call.kind not in _TAKE_VIEWS and not call.is_operation:
        inputs = tuple(arranged(draft, x) for x in inputs)
    return _converter(call)(draft, call, *inputs)


def _converter(call: Call) -> Converter:
    if call.kind == "Lambda":
        raise Unsupported(
            "holds Python code, which netconf never runs",
            "use standard layers in its place, such as Rescaling, Activation or Reshape",
        )
    if call.fault:
        raise Unsupported(call.fault)
    if call.is_operation:
        return operation
    if call.kind == "InputLayer":
        return _input
    if call.kind not in CONVERTERS:
        raise Unsupported("has no counterpart in DL4J")
    if len(call.inputs) > 1 and call.kind not in _OF_SEVERAL:
        raise Unsupported("is given an initial state, or another second input")
    return CONVERTERS[call.kind]


def _input(draft: KerasDraft, call: Call) -> KerasTensor:
    shape = call.config["shape"]
    if any(length is not None and not (isinstance(length, int) and length > 0) for length in shape):
        raise ValueError(shape)
    if len(shape) not in KINDS:
        raise Unsupported(f"has examples of {len(shape)} axes, where DL4J takes 1 to {len(KINDS)}")
    kind = KINDS[len(shape)]().with_shape(shape if draft.keeps_order(len(shape) + 1) else [shape[-1], *shape[:-1]])
    if None in kind.extent and draft.leads_only_to(call.name, (), ["Resizing"]):
        config = draft.readers[call.name][0].config
        kind = kind.with_extent([config["height"], config["width"]])
        message = f"DL4J cannot resize pictures of any size, so `{call.name}` takes {kind.describe()}"
        draft.remark("N815", "warning", message, "resize the pictures first")
    is_reshaped = draft.leads_only_to(call.name, _ON_EACH_VALUE, ("Flatten", "Reshape"))
    if is_reshaped and (len(shape) == 2 or draft.leads_only_to(call.name, _ON_EACH_VALUE, ["Reshape"])):
        kind = FeedForward(size=product(shape))  # the axes mean nothing to the model, so none is moved
    draft.inputs[call.name] = kind
    return KerasTensor(call.name, kind)
