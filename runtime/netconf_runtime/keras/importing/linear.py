"""Dense layers, embeddings and convolutions, and the other layers that work on time or space."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from netconf import activations
from netconf.activations import Activation
from netconf.shapes import FeedForward, Recurrent
from netconf_runtime.keras.correspondence import activations as functions
from netconf_runtime.keras.correspondence.layers import POOLS, from_keras, skipped_places
from netconf_runtime.keras.correspondence.weights import Params, flatten_order
from netconf_runtime.keras.importing import theano
from netconf_runtime.keras.importing.draft import Draft, DraftTensor, KerasMask, at_each_step
from netconf_runtime.keras.importing.elementwise import IDENTITY, activate, is_stretched
from netconf_runtime.keras.importing.padding import marked, skipping, unmasked
from netconf_runtime.keras.importing.reshaping import materialized
from netconf_runtime.keras.importing.trained import add_trained, training_fields
from netconf_runtime.keras.model import Call
from netconf_runtime.unsupported import Unsupported


def dense(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    x = materialized(draft, x) if isinstance(x.kind, Recurrent) else x
    if len(x.kind.extent) > 1 and not x.is_flat:
        raise Unsupported("is applied at each pixel", "use a convolution with a kernel of 1, which does the same")
    own, further = _activations(draft, call, takes_softmax=True)
    layer = from_keras(call.kind, call.config, activation=own, **training_fields(draft, call))
    y = add_trained(draft, call, at_each_step(layer, x), x)

    def reorder(params: Params) -> None:
        params["W"][...] = params["W"][flatten_order(x.kind)]

    if x.is_flat:
        draft.fillings[y.name].append(reorder)
    return activate(draft, draft.helper_name(call.name, "activation"), further, y)


def _activations(draft: Draft, call: Call, takes_softmax: bool) -> tuple[Activation, Activation]:
    """The function that the layer applies, and one that needs a layer of its own."""
    function = functions.from_keras(call.config.get("activation"), draft.model.version)
    is_apart = is_stretched(draft, function) or (isinstance(function, activations.Softmax) and not takes_softmax)
    return (IDENTITY, function) if is_apart else (function, IDENTITY)


def embedding(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    if not isinstance(x.kind, FeedForward):
        raise Unsupported("takes indices on more than one axis", "give it an input of the shape (steps,)")
    layer = from_keras(call.kind, call.config, **training_fields(draft, call))
    y = add_trained(draft, call, layer, x)
    if not call.config.get("mask_zero"):
        return y
    y = replace(y, padding=KerasMask(x, vocabulary=layer.n_in, origin=call.inputs[0]))
    if call.name in draft.exact:
        return y
    if draft.weights:
        (table,) = draft.weights.read(call, {"embeddings": (layer.n_in, layer.n_out)})
        if not np.all(table[1:].any(axis=1)):  # as unknown words are in pretrained tables
            return y
    # Nothing reads the vector of index 0, so it may be zero and mark the padding.
    draft.fillings[y.name].append(lambda params: params["W"][0].fill(0))
    return replace(y, marker=0.0, spoilt_by=frozenset([call.name]))


def convolution(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    x = _spatial_input(draft, call, x)
    if draft.model.backend == "theano":
        call, x = theano.padded_apart(draft, call, x)
    config = call.config
    if config.get("groups", 1) != 1:
        raise Unsupported("convolves its channels in groups")
    own, further = _activations(draft, call, takes_softmax=False)
    layer = from_keras(call.kind, config, activation=own, **training_fields(draft, call))
    if call.kind.endswith("Transpose"):
        _require_plain_transposition(layer, config.get("output_padding"))
    layer, x = _unskipped(draft, call, layer, x)
    y = add_trained(draft, call, layer, x)
    if draft.model.backend == "theano":
        draft.fillings[y.name].append(functools.partial(theano.flip_kernel, draft.entries[y.name].node))
    return activate(draft, draft.helper_name(call.name, "activation"), further, y)


def _require_plain_transposition(layer: Any, output_padding: Any) -> None:
    if output_padding is not None or max(layer.dilation) > 1:
        raise Unsupported("has `output_padding` or a dilation")
    if any(stride > kernel for stride, kernel in zip(layer.stride, layer.kernel_size, strict=True)):
        raise Unsupported("has a stride greater than its kernel")


def spatial(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    """Imports a layer that pools, pads, crops or repeats."""
    if call.config.get("interpolation", "nearest") != "nearest":
        raise Unsupported("interpolates, where DL4J only repeats", 'use `interpolation="nearest"`')
    if draft.model.backend == "theano":
        theano.require_usual_pooling(call)
    others = {"activation": IDENTITY} if call.kind == "RepeatVector" else {}
    layer, x = from_keras(call.kind, call.config, **others), _spatial_input(draft, call, x)
    return draft.add(call.name, *(_unskipped(draft, call, layer, x) if call.kind in POOLS else (layer, x)))


def _unskipped(draft: Draft, call: Call, layer: Any, x: DraftTensor) -> tuple[Any, DraftTensor]:
    """The layer and its input, changed so that the first window begins at the first place, as in Keras."""
    if layer.window.can_skip and max(layer.window.span) == 1:
        return layer.replace(convolution_mode="Truncate"), x
    skipped = skipped_places(layer.window, x.kind, "give the model's input a full shape")
    if any(skipped):  # DL4J shares the unread places between both ends, so they are cut off
        cropping = from_keras(f"Cropping{len(skipped)}D", {"cropping": [(0, 2 * count) for count in skipped]})
        x = draft.add(draft.helper_name(call.name, "cropped"), cropping, x)
    return layer, x


def average_over_time(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    _require_one_order(draft, call, x)
    x = marked(draft, call, x)
    y = draft.add(call.name, skipping(from_keras(call.kind, call.config), x), x)
    return replace(y, padding=None, spoilt_by=frozenset())


def _spatial_input(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    _require_one_order(draft, call, x)
    return unmasked(draft, materialized(draft, x))


def _require_one_order(draft: Draft, call: Call, x: DraftTensor) -> None:
    stated = call.config.get("data_format")
    if stated and (stated == "channels_first") != draft.keeps_order(x.kind):
        raise Unsupported(f"is {stated}, but its input is not", "use channels_last throughout")
