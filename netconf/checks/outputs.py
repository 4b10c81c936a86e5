"""Output layers: that there are some, and that each activation suits its loss."""

from collections.abc import Iterator, Mapping, Sequence

from netconf import activations, losses
from netconf.activations import Activation
from netconf.diagnostics import Diagnostic, JsonPath, Severity
from netconf.layers.base import Layer
from netconf.layers.convolution import SlidingLayer
from netconf.layers.dense import ActivationLayer
from netconf.layers.output import BaseLossLayer, Scored
from netconf.layers.wrappers import innermost
from netconf.network import Configuration, Link
from netconf.schema.tagged import Unknown
from netconf.shapes import InputType

# The activations that DL4J refuses before a loss on probabilities.
_UNBOUNDED = (
    *(activations.Cube, activations.ELU, activations.HardTanH, activations.Identity, activations.LReLU),
    *(activations.RationalTanh, activations.ReLU, activations.ReLU6, activations.RReLU, activations.SELU),
    *(activations.SoftPlus, activations.SoftSign, activations.Swish, activations.TanH, activations.ThresholdedReLU),
)


def check(config: Configuration, links: Sequence[Link], types: Mapping[str, InputType]) -> Iterator[Diagnostic]:
    outputs = set(config.output_names)
    for link in links:
        yield from _misplaced(link, link.name in outputs)
        yield from softmax_across(link, types.get(link.name))
        width = types[link.name].features if link.name in types else None
        for path, layer in link.node.walk(link.path):
            if isinstance(layer, Scored) and isinstance(layer, Layer):
                yield from _loss_size(layer.loss, width, (*path, "lossFn"), link.label)
                if fault := _unsuited(layer, width):
                    severity: Severity = "error" if config.validate_output_layer_config else "warning"
                    problem, remedy = fault
                    note = "setting `validateOutputLayerConfig` to false allows it"
                    notes = (note,) if severity == "error" else ()
                    yield Diagnostic(
                        "N230", severity, f"{link.label} {problem}", (*path, "activationFn"), notes, remedy
                    )


def softmax_across(link: Link, output: InputType | None) -> Iterator[Diagnostic]:
    """Outside its output layers, DL4J takes a softmax over the last axis, whatever that holds."""
    layer = innermost(link.node) if isinstance(link.node, Layer) else None
    is_softmax = isinstance(getattr(layer, "activation", None), activations.Softmax)
    is_whole = isinstance(layer, ActivationLayer | SlidingLayer)
    if is_softmax and is_whole and output and output.extent and not output.channels_last:
        message = f"{link.label} takes a softmax over the features, but DL4J takes it over time or space"
        remedy = "move the softmax into an output layer or a loss layer, where the two agree"
        yield Diagnostic("N234", "warning", message, (*link.path, "activationFn"), help=remedy)


def _misplaced(link: Link, ends_network: bool) -> Iterator[Diagnostic]:
    layer = innermost(link.node) if isinstance(link.node, Layer) else None
    has_loss = layer is not None and layer.is_output
    if isinstance(layer or link.node, Unknown):
        return
    if ends_network and not has_loss and not (layer and layer.is_pretrained):
        message = f"the network ends in {link.label}, which has no loss, so it can predict but not be trained"
        yield Diagnostic("N232", "warning", message, link.path, help="end it with an output layer or a loss layer")
    if has_loss and not ends_network:
        message = f"{link.label} has a loss but is no output of the network"
        yield Diagnostic(
            "N233", "warning", message, link.path, help="use a layer without a loss here, or make it an output"
        )


def _unsuited(layer: Scored, width: int | None) -> tuple[str, str] | None:
    activation: Activation = vars(layer)["activation"]
    pair = f"pairs {activation.short_name()} with {type(layer.loss).__name__}"
    exclusive, binary = isinstance(layer.loss, losses.CrossEntropy), isinstance(layer.loss, losses.BinaryXENT)
    # A loss layer may be handed probabilities by the layer before it.
    weightless = isinstance(layer, BaseLossLayer)
    advice = "use softmax with MCXENT for one class of several, sigmoid with XENT for yes or no, or identity with MSE"
    if isinstance(activation, activations.Softmax) and width == 1 and not weightless:
        for_classes = "use sigmoid with XENT, or two outputs"
        remedy = for_classes if exclusive or binary else "set its activation to identity, to predict a number"
        return "takes the softmax of one value, which is always 1", remedy
    if isinstance(activation, activations.Identity) and weightless:
        return None
    if isinstance(activation, _UNBOUNDED) and (exclusive or binary):
        return f"{pair}, which needs outputs from 0 to 1", advice
    if isinstance(activation, activations.Softmax) and binary:
        return f"{pair}, which takes its outputs to be independent", advice
    if isinstance(activation, activations.Sigmoid) and exclusive:
        return f"{pair}, which needs outputs that sum to 1", advice
    return None


def _loss_size(loss: losses.Loss, width: int | None, path: JsonPath, label: str) -> Iterator[Diagnostic]:
    if isinstance(loss, losses.WeightedLoss) and loss.weights:
        fits, needs = [len(loss.weights.data)], f"has {len(loss.weights.data)} weights"
    elif isinstance(loss, losses.MixtureDensity):
        fits = [loss.mixtures * (loss.label_width + 2)]
        needs = f"needs mixtures * (labelWidth + 2) = {fits[0]}"
    elif isinstance(loss, losses.FMeasure):
        fits, needs = [1, 2], "is for 1 or 2"
    else:
        return
    if width is not None and width not in fits:
        message = f"{label} has {width} outputs, but its loss {needs}"
        yield Diagnostic("N231", "error", message, path, help="change the loss or the number of outputs")
