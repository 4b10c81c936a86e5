"""How the network is trained: truncated BPTT, the method, and what each parameter starts from and is updated by."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from netconf.diagnostics import Diagnostic, JsonPath, override
from netconf.initializers import Identity
from netconf.layers.base import Layer, Trainable
from netconf.layers.configuration import NeuralNetConfiguration
from netconf.layers.params import ParamSpec
from netconf.layers.wrappers import Wrapper, innermost
from netconf.network import Configuration, Link
from netconf.plan.inference import infer, keeps_steps
from netconf.shapes import InputType, Recurrent, show
from netconf.vertices.base import Vertex

_LENGTHS = ("tbptt_fwd_length", "tbptt_back_length")


def check(config: Configuration, links: Sequence[Link], types: Mapping[str, InputType]) -> Iterator[Diagnostic]:
    if config.backprop_type == "TruncatedBPTT":
        yield from _truncated(config, links, types)
    elif changed := [field for field in _LENGTHS if getattr(config, field) not in (0, 20)]:
        message = "the lengths of truncated BPTT are set, but have no effect under Standard backpropagation"
        remedy = "set `backpropType` to TruncatedBPTT, or put the lengths back to 20"
        yield Diagnostic("N241", "warning", message, (config.key_of(changed[0]),), help=remedy)
    for path, part in config.walk():
        if part is config.settings and isinstance(part, NeuralNetConfiguration):
            yield from _method(part, path)
    for link in links:
        if link.name in types:
            yield from _parameters(link)
            yield from _idle_dropout(link)


def _truncated(config: Configuration, links: Sequence[Link], types: Mapping[str, InputType]) -> Iterator[Diagnostic]:
    for field in _LENGTHS:
        if (length := getattr(config, field)) < 1:
            key = config.key_of(field)
            yield Diagnostic("N221", "error", f"`{key}` is {length}", (key,), help="it must be 1 or more")
    if config.tbptt_back_length != config.tbptt_fwd_length > 0:
        window, back = config.tbptt_fwd_length, config.tbptt_back_length
        message = f"the gradient goes back through the whole window of {window} steps, not through {back}"
        yield Diagnostic("N241", "warning", message, ("tbpttBackLength",), help="make the two lengths equal")
    if links and links[-1].name in types and not any(isinstance(kind, Recurrent) for kind in types.values()):
        message = "truncated BPTT is set, but the network has no sequences"
        yield Diagnostic("N241", "warning", message, ("backpropType",), help="set `backpropType` to Standard")
    for link in links:
        parts = (part for _, part in link.node.walk() if isinstance(part, Layer | Vertex))
        if whole := next((part for part in parts if part.needs_whole_sequence), None):
            message = f"{link.label} is a {type(whole).__name__}, which needs the whole sequence at once"
            note = "truncated BPTT trains on one window of steps at a time"
            yield Diagnostic("N240", "error", message, link.path, (note,), "set `backpropType` to Standard")
    if all(name in types for link in links for name in (link.name, *link.inputs)) and config.tbptt_fwd_length > 0:
        yield from _windows(config, links, types)


def _windows(config: Configuration, links: Sequence[Link], types: Mapping[str, InputType]) -> Iterator[Diagnostic]:
    """Features and labels are cut into the same windows, so a window must come out as long as it went in."""
    changing = [link for link in links if not keeps_steps(link.node, [types[name] for name in link.inputs])]
    if not changing:
        return
    inputs = [types[name] for name in config.input_names]
    steps = min(
        [config.tbptt_fwd_length, *(kind.length for kind in inputs if isinstance(kind, Recurrent) and kind.length)]
    )
    cut = [kind.with_extent([steps]) if isinstance(kind, Recurrent) else kind for kind in inputs]
    shapes = infer(links, config.input_names, cut)
    note = f"truncated BPTT trains on windows of {steps} step{'s' * (steps > 1)}, with a label for each step"
    remedy = "keep the length with the mode Same or Causal and a stride of 1, or set `backpropType` to Standard"
    outputs = [shapes.types.get(name) for name in config.output_names]
    if shapes.problems:
        yield replace(shapes.problems[0], code="N240", notes=(note,), help=remedy)
    elif any(isinstance(kind, Recurrent) and kind.length not in (None, steps) for kind in outputs):
        message = f"{changing[0].label} changes the number of steps"
        yield Diagnostic("N240", "error", message, changing[0].path, (note,), remedy)


def _method(settings: NeuralNetConfiguration, path: JsonPath) -> Iterator[Diagnostic]:
    if settings.optimization_algo != "STOCHASTIC_GRADIENT_DESCENT":
        message = f"netconf predicts with this network, but does not train by {settings.optimization_algo}"
        remedy = f"to train it, use {override('optimization_algo=STOCHASTIC_GRADIENT_DESCENT')}, or change the file so"
        yield Diagnostic("N242", "warning", message, (*path, "optimizationAlgo"), help=remedy)
    elif not settings.minimize:
        message = "`minimize` is false, but gradient descent lowers the score all the same"
        yield Diagnostic("N243", "warning", message, (*path, "minimize"), help="set it to true, and negate the loss")


def _parameters(link: Link) -> Iterator[Diagnostic]:
    for path, part in link.node.walk(link.path):
        if not isinstance(part, Trainable) or not isinstance(part, Layer | Vertex) or isinstance(part, Wrapper):
            continue
        params = part.params()
        if params and part.updater is None and any(param.trained for param in link.specs()):
            key = part.key_of("updater")
            yield Diagnostic("N221", "error", f"{link.label} has no updater", (*path, key), help=f"set `{key}`")
        for param in params:
            if isinstance(param.initial, Identity) and not _has_identity(param.shape):
                message = f"{link.label} starts from the identity, but its {param.name} is {show(param.shape)}"
                remedy = "use another initializer: this one needs as many outputs as inputs, and odd kernels"
                yield Diagnostic("N220", "error", message, (*path, part.key_of("weight_init")), help=remedy)
            yield from _constraint_axes(param, (*path, "constraints"), link.label)


def _idle_dropout(link: Link) -> Iterator[Diagnostic]:
    for path, part in link.node.walk(link.path):
        if isinstance(part, Wrapper) and part.dropout and vars(innermost(part)).get("dropout", True) is None:
            message = f"dropout on {type(part).__name__} has no effect"
            yield Diagnostic("N228", "warning", message, (*path, "idropout"), help="set it on the layer inside")


def _has_identity(shape: tuple[int, ...]) -> bool:
    return len(shape) > 1 and shape[0] == shape[1] and all(length % 2 for length in shape[2:])


def _constraint_axes(param: ParamSpec, path: JsonPath, label: str) -> Iterator[Diagnostic]:
    # Up to 1.0.0-beta7 a bias was a row, so the axes of a matrix are allowed for it.
    rank = max(len(param.shape), 2)
    for constraint in param.constraints:
        if any(not -rank <= axis < rank for axis in getattr(constraint, "dimensions", None) or ()):
            message = f"a constraint of {label} names an axis that {param.name}, of {show(param.shape)}, lacks"
            yield Diagnostic("N221", "error", message, path, help=f"use `dimensions` from 0 to {rank - 1}")
