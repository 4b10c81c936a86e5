"""Dense layers, embeddings and convolutions, and the other layers that work on time or space."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from netconf import activations, layers
from netconf.shapes import FeedForward
from netconf_runtime.draft.axes import arranged, as_image, at_each_place
from netconf_runtime.draft.graph import IDENTITY, at_each_step
from netconf_runtime.keras.correspondence.layers import POOLS, from_keras, skipped_places
from netconf_runtime.keras.importing import theano
from netconf_runtime.keras.importing.draft import KerasDraft, KerasMask, KerasTensor
from netconf_runtime.keras.importing.elementwise import activate, own_activation
from netconf_runtime.keras.importing.padding import marked, skipping, unmasked
from netconf_runtime.keras.importing.reshaping import resizing
from netconf_runtime.keras.importing.trained import add_trained, training_fields
from netconf_runtime.keras.model import Call
from netconf_runtime.unsupported import Unsupported

# DL4J has these only for images.
LIFTED = {
    "Conv1DTranspose": "Conv2DTranspose",
    "DepthwiseConv1D": "DepthwiseConv2D",
    "SeparableConv1D": "SeparableConv2D",
}


def dense(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    last = draft.axis(-1, x)
    own = own_activation(draft, call.config.get("activation"))
    own = None if isinstance(own, activations.Softmax) and len(x.axes) > 3 else own
    layer = from_keras(call.kind, call.config, activation=own or IDENTITY, **training_fields(draft, call))
    x = x if x.is_flat else arranged(draft, x.moved(last, 1))
    y = at_each_place(draft, x, lambda z: add_trained(draft, call, at_each_step(layer, z), z)).moved(1, last)
    return y if own else _activated(draft, call, y)


def einsum(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    """Only the learnt scale and shift of each feature, as which netconf exports an ElementWiseMultiplicationLayer."""
    is_vector = isinstance(x.kind, FeedForward) and x.axes == x.stored.axes
    if (call.config["equation"], call.config.get("bias_axes")) != ("...a,a->...a", "a") or not is_vector:
        raise Unsupported("has an equation that DL4J cannot express", "use a Dense layer")
    layer = layers.ElementWiseMultiplicationLayer(activation=IDENTITY, **training_fields(draft, call))
    y = add_trained(draft, call, layer, x)
    return _activated(draft, call, y) if call.config.get("activation") else y


def _activated(draft: KerasDraft, call: Call, y: KerasTensor) -> KerasTensor:
    return activate(draft, call, draft.helper_name(call.name, "activation"), call.config["activation"], y)


def embedding(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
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


def convolution(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    x = _spatial_input(draft, call, x)
    if call.config.get("groups", 1) != 1:
        raise Unsupported("convolves its channels in groups")
    own = own_activation(draft, call.config.get("activation"))
    own = None if isinstance(own, activations.Softmax) else own
    if call.kind in LIFTED:
        if call.config["padding"] == "causal":
            raise Unsupported("has causal padding", "put a ZeroPadding1D before it")
        window = {key: [*np.ravel(call.config[key]).tolist(), 1] for key in ("kernel_size", "strides", "dilation_rate")}
        lifted = replace(call, kind=LIFTED[call.kind], config={**call.config, **window})
        y = as_image(draft, x, lambda image: _convolved(draft, lifted, image, own, lifted=True))
    else:
        y = _convolved(draft, call, x, own)
    return y if own else _activated(draft, call, y)


def _convolved(
    draft: KerasDraft, call: Call, x: KerasTensor, own: activations.Activation | None, lifted: bool = False
) -> KerasTensor:
    if draft.model.backend == "theano":
        call, x = theano.padded_apart(draft, call, x)
    layer = from_keras(call.kind, call.config, activation=own or IDENTITY, **training_fields(draft, call))
    if call.kind.endswith("Transpose"):
        _require_plain_transposition(layer, call.config.get("output_padding"))
    layer, x = _unskipped(draft, call, layer, x)
    y = add_trained(draft, call, layer, x, lifted=lifted)
    if draft.model.backend == "theano":
        draft.fillings[y.name].append(functools.partial(theano.flip_kernel, draft.entries[y.name].node))
    return y


def _require_plain_transposition(layer: Any, output_padding: Any) -> None:
    if output_padding is not None or max(layer.dilation) > 1:
        raise Unsupported("has `output_padding` or a dilation")
    if any(stride > kernel for stride, kernel in zip(layer.stride, layer.kernel_size, strict=True)):
        raise Unsupported("has a stride greater than its kernel")


def spatial(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    """Imports a layer that pools, pads, crops or repeats."""
    if call.config.get("interpolation", "nearest") != "nearest":
        return resizing(draft, call, _spatial_input(draft, call, x))
    if draft.model.backend == "theano":
        theano.require_usual_pooling(call)
    others = {"activation": IDENTITY} if call.kind == "RepeatVector" else {}
    layer, x = from_keras(call.kind, call.config, **others), _spatial_input(draft, call, x)
    return draft.add(call.name, *(_unskipped(draft, call, layer, x) if call.kind in POOLS else (layer, x)))


def _unskipped(draft: KerasDraft, call: Call, layer: Any, x: KerasTensor) -> tuple[Any, KerasTensor]:
    """The layer and its input, changed so that the first window begins at the first place, as in Keras."""
    if layer.window.can_skip and max(layer.window.span) == 1:
        return layer.replace(convolution_mode="Truncate"), x
    skipped = skipped_places(layer.window, x.kind, "give the model's input a full shape")
    if any(skipped):  # DL4J shares the unread places between both ends, so they are cut off
        cropping = from_keras(f"Cropping{len(skipped)}D", {"cropping": [(0, 2 * count) for count in skipped]})
        x = draft.add(draft.helper_name(call.name, "cropped"), cropping, x)
    return layer, x


def average_over_time(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    _require_one_order(draft, call, x)
    x = marked(draft, call, x)
    y = draft.add(call.name, skipping(from_keras(call.kind, call.config), x), x)
    return replace(y, padding=None, spoilt_by=frozenset())


def _spatial_input(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    _require_one_order(draft, call, x)
    return unmasked(draft, x)


def _require_one_order(draft: KerasDraft, call: Call, x: KerasTensor) -> None:
    stated = call.config.get("data_format")
    if stated and (stated == "channels_first") != draft.keeps_order(len(x.axes)):
        raise Unsupported(f"is {stated}, but its input is not", "use channels_last throughout")
