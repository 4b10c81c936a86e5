"""Keras's masks. DL4J passes on no mask that a layer makes, so each layer that needs one finds it in its own input."""

from dataclasses import replace

from netconf import activations, layers
from netconf.shapes import Recurrent
from netconf.vertices import ElementWiseVertex, ScaleVertex, ShiftVertex
from netconf_runtime.keras.correspondence.weights import Params
from netconf_runtime.keras.importing.draft import Draft, Padding, Tensor, frozen, setting_to
from netconf_runtime.keras.model import Call, Unsupported

# Marks padding where zero cannot. It is exact in every precision, and no layer gives it for all features at once.
_MARKER = -1024.0


def masking(draft: Draft, call: Call, x: Tensor) -> Tensor:
    if not isinstance(x.kind, Recurrent):
        raise Unsupported("masks something other than the steps of a sequence")
    value = float(call.config.get("mask_value", 0))
    padding = Padding(replace(unmasked(x), marker=value), value, origin=call.inputs[0])
    return replace(x, padding=padding, marker=value, is_exact=value == 0)  # Keras sets the masked steps to zero


def unmasked(x: Tensor) -> Tensor:
    """For a layer that mixes the steps with no regard for a mask."""
    if not x.is_exact:
        raise Unsupported(
            "reads the padded steps of a masked sequence, where Keras and DL4J leave different values",
            "use a recurrent layer or GlobalAveragePooling1D here, which skip those steps, or take out the masking",
        )
    return replace(x, padding=None, marker=None)


def marked(draft: Draft, call: Call, x: Tensor) -> Tensor:
    """For a layer that skips padding: `x` with a marker if it is padded."""
    if call.mask_source and (x.padding is None or call.mask_source != x.padding.origin):
        raise Unsupported("is given its mask as an argument", "let Masking or Embedding(mask_zero=True) make the mask")
    if x.padding is None:
        return unmasked(x)
    if x.padding.is_mixed:
        raise Unsupported("takes its mask from inputs that are masked differently", "mask after they are joined")
    remedy = "see `netconf explain N811`"
    draft.remark("N811", "note", "padding may stand before and after a sequence, but in DL4J not inside it", remedy)
    if x.marker is not None:
        return x
    if x.padding not in draft.indicators:
        draft.indicators[x.padding] = _indicators(draft, x.padding)
    present, offset = draft.indicators[x.padding]
    x = draft.add(draft.helper_name(call.name, "cleared"), ElementWiseVertex(op="Product"), x, present)
    x = draft.add(draft.helper_name(call.name, "marked"), ElementWiseVertex(op="Add"), x, offset)
    return replace(x, marker=_MARKER)


def skipping(layer: layers.Layer, x: Tensor) -> layers.Layer:
    return layer if x.marker is None else layers.MaskZeroLayer(underlying=layer, masking_value=x.marker)


def _indicators(draft: Draft, padding: Padding) -> tuple[Tensor, Tensor]:
    """Two sequences of one feature: 1 and 0 at the steps with data, 0 and the marker at the others."""
    source = padding.source
    name = draft.helper_name(source.name, "mask")
    if padding.vocabulary:
        table = layers.EmbeddingSequenceLayer(n_in=padding.vocabulary, n_out=1)
        present = draft.add(name, frozen(table), source, fill=_one_but_for_index_zero)
    else:
        constant = skipping(layers.SimpleRnn(n_out=1, activation=activations.Identity()), source)
        present = draft.add(name, frozen(constant), source, fill=setting_to(W=0, RW=0, b=1))
    absent = draft.add(draft.helper_name(name, "shifted"), ShiftVertex(shift_factor=-1), present)
    return present, draft.add(draft.helper_name(name, "marker"), ScaleVertex(scale_factor=-_MARKER), absent)


def _one_but_for_index_zero(params: Params) -> None:
    params["W"][0], params["W"][1:] = 0, 1


def passed_by_wrapper(draft: Draft, call: Call, y: Tensor) -> Tensor:
    """From Keras 3.16 on, Bidirectional and TimeDistributed use a mask but do not pass it on."""
    if y.padding is None or draft.model.version < (3, 16):
        return y
    if draft.readers[call.name]:
        message = f"{call.label} drops the mask, as in the Keras that saved it, so padding affects the layers after it"
        draft.remark("N811", "warning", message, "if that is not meant, put a Masking layer after it and train again")
    return replace(y, padding=None, marker=None)
