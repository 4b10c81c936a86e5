"""The ends of the network, which in DL4J hold the losses."""

from dataclasses import replace
from typing import Any

from netconf import activations, layers, losses
from netconf.activations import Activation
from netconf.diagnostics import option, override
from netconf.layers.output import BaseLossLayer
from netconf.layers.wrappers import innermost
from netconf.schema.arrays import Array
from netconf.shapes import Convolutional, Convolutional3D, FeedForward, InputType, Recurrent, product
from netconf_runtime.keras.correspondence.training import SUMMED, loss_from_keras
from netconf_runtime.keras.importing.draft import Draft, DraftTensor
from netconf_runtime.keras.importing.elementwise import IDENTITY
from netconf_runtime.keras.model import named

_LOSS_LAYERS: dict[type[InputType], type[BaseLossLayer]] = {
    FeedForward: layers.LossLayer,
    Recurrent: layers.RnnLossLayer,
    Convolutional: layers.CnnLossLayer,
    Convolutional3D: layers.Cnn3DLossLayer,
}
# The activation that makes the probabilities which a loss needs.
_NEEDS: dict[type[losses.Loss], Activation] = {
    losses.MCXENT: activations.Softmax(),
    losses.SparseMCXENT: activations.Softmax(),
    losses.BinaryXENT: activations.Sigmoid(),
}


def finish(draft: Draft, index: int, y: DraftTensor, is_shared: bool, probabilities: bool) -> str:
    """Gives the output its loss, and returns the entry that then ends the network."""
    node = draft.entries[y.name].node if y.name in draft.entries else None
    last = node.underlying if isinstance(node, layers.TimeDistributed) else node
    activation = getattr(innermost(last), "activation", IDENTITY) if isinstance(last, layers.Layer) else IDENTITY
    loss, takes_logits = _loss(draft, index, y, activation)
    needed = _NEEDS.get(type(loss), activation) if loss else activation
    added = needed if takes_logits and needed != activation else IDENTITY
    if added != IDENTITY and not probabilities:
        message = f"`{y.name}` gives logits, on which DL4J has no loss, so the model predicts but cannot be trained"
        remedy = f"import with {option('probabilities', True)} to add the {needed.short_name()}"
        draft.remark("N814", "warning", message, remedy)
        loss = None
    name, is_free = draft.helper_name(y.name, "output"), node is not None and not is_shared
    if loss is None:
        return y.name if is_free else draft.add(name, layers.ActivationLayer(activation=IDENTITY), y).name
    suits = activation == needed or (activation == IDENTITY and added == needed)
    if is_free and suits and (scored := _with_loss(last, y.kind, needed, loss)):
        draft.entries[y.name] = replace(draft.entries[y.name], node=scored)
        return y.name
    return draft.add(name, _LOSS_LAYERS[type(y.kind)](activation=added, loss=loss), y).name


def _with_loss(last: object, kind: InputType, activation: Activation, loss: losses.Loss) -> layers.Layer | None:
    """The layer that computes what `last` does and has a loss too, if there is one."""
    if isinstance(last, layers.DenseLayer):
        own = {field: getattr(last, field) for field in last.model_fields_set}
        output = layers.RnnOutputLayer if isinstance(kind, Recurrent) else layers.OutputLayer
        return output.model_validate(own | {"activation": activation, "loss": loss})
    if isinstance(last, layers.ActivationLayer | BaseLossLayer):
        return _LOSS_LAYERS[type(kind)](activation=activation, loss=loss)
    return None


def _loss(draft: Draft, index: int, y: DraftTensor, activation: Activation) -> tuple[losses.Loss | None, bool]:
    """The loss, and whether Keras takes it on logits."""
    if not draft.model.training.get("loss"):
        usual = next((kind for kind, needed in _NEEDS.items() if needed == activation), losses.MSE)
        message = f"the file states no loss, so `{y.name}` gets {usual.__name__}"
        draft.remark("N815", "note", message, f"{override('PATH=VALUE')} changes it")
        return usual(), False
    if (stored := _for_output(draft, "loss", index)) is None:
        return None, False
    name, config = named(stored)
    if (kind := loss_from_keras(name)) is None:
        message = f"DL4J has no loss like `{name}`, so the model predicts but cannot be trained"
        draft.remark("N814", "warning", message, "compile the model with another loss, such as mse")
        return None, False
    if config.get("label_smoothing") or config.get("ignore_class") is not None:
        draft.trains_differently(f"DL4J's {kind.__name__} has no `label_smoothing` or `ignore_class`")
    weight = _for_output(draft, "loss_weights", index)
    loss = _scaled(draft, kind, y, 1 if weight is None else weight, config.get("reduction") == "sum")
    return loss, bool(config.get("from_logits"))


def _for_output(draft: Draft, key: str, index: int) -> Any:
    """`compile` takes one value, a list, or a dict by the outputs' names."""
    given = draft.model.training.get(key)
    if isinstance(given, dict) and given.get("class_name") == "__tuple__":
        given = given["config"]["value"]
    if isinstance(given, list):
        return given[index]
    if isinstance(given, dict) and "class_name" not in given:
        return given.get(draft.model.output_keys[index], given.get(draft.model.outputs[index]))
    return given


def _scaled(draft: Draft, kind: type[losses.Loss], y: DraftTensor, weight: float, is_sum: bool) -> losses.Loss:
    """Keras takes the mean over steps, pixels and outputs. DL4J sums, and weights on the outputs make up for that."""
    width, places = y.kind.features or 1, product(y.kind.extent)
    factor = weight / (width if kind in SUMMED else 1) / (places or 1)
    can_weigh = issubclass(kind, losses.WeightedLoss) and kind is not losses.SparseMCXENT
    if places is None or is_sum or (factor != 1 and not can_weigh):
        draft.trains_differently(f"the loss of `{y.name}` has another scale, since DL4J sums it over each example")
    return kind.model_validate({"weights": Array.of([factor] * width)} if factor != 1 and can_weigh else {})
