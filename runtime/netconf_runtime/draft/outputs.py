"""The ends of the network, which in DL4J hold the losses."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from netconf import activations, layers, losses
from netconf.activations import Activation
from netconf.diagnostics import override
from netconf.layers.output import BaseLossLayer
from netconf.layers.wrappers import innermost
from netconf.shapes import Convolutional, Convolutional3D, FeedForward, InputType, Recurrent
from netconf_runtime.draft.graph import IDENTITY, Draft
from netconf_runtime.draft.tensors import T, Tensor

# For an output's number and its last activation: the loss, if there is one, and an activation to add before it.
LossChoice = Callable[[int, Activation], tuple[losses.Loss | None, Activation]]

_LOSS_LAYERS: dict[type[InputType], type[BaseLossLayer]] = {
    FeedForward: layers.LossLayer,
    Recurrent: layers.RnnLossLayer,
    Convolutional: layers.CnnLossLayer,
    Convolutional3D: layers.Cnn3DLossLayer,
}
# The activation that makes the probabilities which a loss needs.
NEEDS: dict[type[losses.Loss], Activation] = {
    losses.MCXENT: activations.Softmax(),
    losses.SparseMCXENT: activations.Softmax(),
    losses.BinaryXENT: activations.Sigmoid(),
}


def usual_loss(draft: Draft[T], code: str, y: Tensor, activation: Activation) -> losses.Loss:
    """For a file that states none."""
    usual = next((kind for kind, needed in NEEDS.items() if needed == activation), losses.MSE)
    message = f"the file states no loss, so `{y.name}` gets {usual.__name__}"
    draft.remark(code, "note", message, f"{override('PATH=VALUE')} changes it")
    return usual()


def readers(draft: Draft[T], ends: Sequence[Tensor]) -> Counter[str]:
    """How often each entry is read, or is an output."""
    return Counter([*(y.name for y in ends), *(x for entry in draft.entries.values() for x in entry.inputs or ())])


def finish(draft: Draft[T], ends: Sequence[T], choose: LossChoice) -> list[str]:
    """Gives each output its loss, and returns the entries that then end the network."""
    uses = readers(draft, ends)
    return [_finish(draft, index, y, uses[y.name] > 1, choose) for index, y in enumerate(ends)]


def _finish(draft: Draft[T], index: int, y: T, is_shared: bool, choose: LossChoice) -> str:
    node = draft.entries[y.name].node if y.name in draft.entries else None
    last = node.underlying if isinstance(node, layers.TimeDistributed) else node
    activation = getattr(innermost(last), "activation", IDENTITY) if isinstance(last, layers.Layer) else IDENTITY
    loss, added = choose(index, activation)
    name, is_free = draft.helper_name(y.name, "output"), node is not None and not is_shared
    if loss is None:
        return y.name if is_free else draft.add(name, layers.ActivationLayer(activation=IDENTITY), y).name
    needed = NEEDS.get(type(loss), activation)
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
