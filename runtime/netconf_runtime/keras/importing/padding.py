"""Keras's masks. DL4J passes on no mask that a layer makes, so each layer that needs one finds it in its own input."""

from dataclasses import replace

import numpy as np

from netconf import activations, layers
from netconf.shapes import Recurrent
from netconf.vertices import ElementWiseVertex, MergeVertex, ScaleVertex, ShiftVertex
from netconf_runtime.draft.graph import Params, frozen, setting_to
from netconf_runtime.keras.correspondence.weights import keras_weights
from netconf_runtime.keras.importing.draft import KerasDraft, KerasMask, KerasTensor
from netconf_runtime.keras.model import Call
from netconf_runtime.unsupported import Unsupported

# Marks padding where zero cannot. It is exact in every precision, and no layer gives it for all features at once.
_MARKER = -1024.0
_SATURATED = 5.0  # a hard sigmoid is exactly 0 or 1 this far out


def masking(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    if not isinstance(x.kind, Recurrent):
        raise Unsupported("masks something other than the steps of a sequence")
    value = float(call.config.get("mask_value", 0))
    x = replace(unmasked(draft, x), marker=value, lost_mask=None)
    padding = KerasMask(x, value, origin=call.inputs[0])
    y = replace(x, padding=padding)
    if value == 0:
        return y
    # Keras sets the masked steps to zero.
    if call.name in draft.exact:
        return draft.add(call.name, ElementWiseVertex(op="Product"), y, _presence(draft, padding))
    return replace(y, spoilt_by=frozenset([call.name]))


def unmasked(draft: KerasDraft, x: KerasTensor) -> KerasTensor:
    """The input of a layer that ignores masks, and so reads the padded steps too."""
    draft.padding_read |= x.spoilt_by
    return replace(x, padding=None, marker=None, spoilt_by=frozenset())


def marked(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    """The input of a layer that skips padding, with a value at the padded steps that MaskZeroLayer can look for."""
    if call.mask_source and (x.padding is None or call.mask_source != x.padding.origin):
        raise Unsupported("is given its mask as an argument", "let Masking or Embedding(mask_zero=True) make the mask")
    if x.padding is None:
        if x.lost_mask:
            message = f"padding affects {call.label}, as it did in the Keras whose {x.lost_mask} dropped the mask"
            draft.remark("N811", "warning", message, "if that is not meant, see `netconf explain N811`")
        return unmasked(draft, x)
    if x.padding.is_mixed:
        raise Unsupported("takes its mask from inputs that are masked differently", "mask after they are joined")
    remedy = "see `netconf explain N811`"
    draft.remark("N811", "note", "padding may stand before and after a sequence, but in DL4J not inside it", remedy)
    if x.marker is not None:
        return x
    present = _presence(draft, x.padding)
    absent = draft.add(draft.helper_name(call.name, "absent"), ShiftVertex(shift_factor=-1), present)
    offset = draft.add(draft.helper_name(call.name, "marker"), ScaleVertex(scale_factor=-_MARKER), absent)
    x = draft.add(draft.helper_name(call.name, "cleared"), ElementWiseVertex(op="Product"), x, present)
    x = draft.add(draft.helper_name(call.name, "marked"), ElementWiseVertex(op="Add"), x, offset)
    return replace(x, marker=_MARKER)


def skipping(layer: layers.Layer, x: KerasTensor) -> layers.Layer:
    return layer if x.marker is None else layers.MaskZeroLayer(underlying=layer, masking_value=x.marker)


def _presence(draft: KerasDraft, padding: KerasMask) -> KerasTensor:
    """A sequence of one feature, which is 1 at the steps with data and 0 at the others."""
    if padding in draft.indicators:
        return draft.indicators[padding]
    source = padding.source
    name = draft.helper_name(source.name, "mask")
    if padding.vocabulary:
        table = layers.EmbeddingSequenceLayer(n_in=padding.vocabulary, n_out=1)
        present = draft.add(name, frozen(table), source, fill=_one_but_for_index_zero)
    else:
        constant = skipping(layers.SimpleRnn(n_out=1, activation=activations.Identity()), source)
        present = draft.add(name, frozen(constant), source, fill=setting_to(W=0, RW=0, b=1))
    return draft.indicators.setdefault(padding, present)


def _one_but_for_index_zero(params: Params) -> None:
    params["W"][0], params["W"][1:] = 0, 1


def repeating(draft: KerasDraft, call: Call, y: KerasTensor) -> KerasTensor:
    """At a padded step, a recurrent layer of Keras's repeats its last output, and one of DL4J's gives zeros."""
    if y.padding is None:
        return y
    if call.name not in draft.exact:
        return replace(y, spoilt_by=frozenset([call.name]))
    size = y.kind.features or 1

    def latch(params: Params) -> None:
        """The cell takes its input where the last feature is 1, and else keeps what it has."""
        kernel, bias = np.zeros((size + 1, 4, size)), np.zeros((4, size))
        kernel[:size, 2] = np.eye(size)
        kernel[size, :2] = [[2 * _SATURATED], [-2 * _SATURATED]]
        bias[[0, 1, 3]] = [[-_SATURATED], [_SATURATED], [_SATURATED]]
        arrays = kernel.reshape(size + 1, -1), np.zeros((size, 4 * size)), bias.ravel()
        for weight, array in zip(keras_weights(cell, params).values(), arrays, strict=True):
            weight.write(array)

    cell = layers.LSTM(n_out=size, activation=activations.Identity(), gate_activation=activations.HardSigmoid())
    y = draft.add(draft.helper_name(call.name, "flagged"), MergeVertex(), y, _presence(draft, y.padding))
    return draft.add(draft.helper_name(call.name, "repeated"), frozen(cell), y, fill=latch)


def passed_on(draft: KerasDraft, call: Call, y: KerasTensor) -> KerasTensor:
    """From Keras 3.16 on, the recurrent layers and their wrappers use a mask but do not pass it on."""
    if y.padding is None or draft.model.version < (3, 16):
        return y
    return replace(y, padding=None, marker=None, lost_mask=call.label)
