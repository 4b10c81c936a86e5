"""The loss of each output, as `compile` stated it."""

from typing import Any

from netconf import losses
from netconf.activations import Activation
from netconf.diagnostics import option
from netconf.schema.arrays import Array
from netconf.shapes import product
from netconf_runtime.draft.graph import IDENTITY
from netconf_runtime.draft.outputs import NEEDS, usual_loss
from netconf_runtime.keras.correspondence.training import SUMMED, loss_from_keras
from netconf_runtime.keras.importing.draft import KerasDraft, KerasTensor
from netconf_runtime.keras.model import named


def chosen_loss(
    draft: KerasDraft, index: int, y: KerasTensor, activation: Activation, probabilities: bool
) -> tuple[losses.Loss | None, Activation]:
    """The loss, and the activation that must be added for it."""
    loss, takes_logits = _loss(draft, index, y, activation)
    needed = NEEDS.get(type(loss), activation) if loss else activation
    added = needed if takes_logits and needed != activation else IDENTITY
    if added != IDENTITY and not probabilities:
        message = f"`{y.name}` gives logits, on which DL4J has no loss, so the model predicts but cannot be trained"
        remedy = f"import with {option('probabilities', True)} to add the {needed.short_name()}"
        draft.remark("N814", "warning", message, remedy)
        return None, IDENTITY
    return loss, added


def _loss(draft: KerasDraft, index: int, y: KerasTensor, activation: Activation) -> tuple[losses.Loss | None, bool]:
    """The loss, and whether Keras takes it on logits."""
    if not draft.model.training.get("loss"):
        return usual_loss(draft, "N815", y, activation), False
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


def _for_output(draft: KerasDraft, key: str, index: int) -> Any:
    """`compile` takes one value, a list, or a dict by the outputs' names."""
    given = draft.model.training.get(key)
    if isinstance(given, dict) and given.get("class_name") == "__tuple__":
        given = given["config"]["value"]
    if isinstance(given, list):
        return given[index]
    if isinstance(given, dict) and "class_name" not in given:
        return given.get(draft.model.output_keys[index], given.get(draft.model.outputs[index]))
    return given


def _scaled(draft: KerasDraft, kind: type[losses.Loss], y: KerasTensor, weight: float, is_sum: bool) -> losses.Loss:
    """Keras takes the mean over steps, pixels and outputs. DL4J sums, and weights on the outputs make up for that."""
    width, places = y.kind.features or 1, product(y.kind.extent)
    factor = weight / (width if kind in SUMMED else 1) / (places or 1)
    can_weigh = issubclass(kind, losses.WeightedLoss) and kind is not losses.SparseMCXENT
    if places is None or is_sum or (factor != 1 and not can_weigh):
        draft.trains_differently(f"the loss of `{y.name}` has another scale, since DL4J sums it over each example")
    return kind.model_validate({"weights": Array.of([factor] * width)} if factor != 1 and can_weigh else {})
