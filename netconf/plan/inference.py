"""Shape inference over a network. A file does not state its input, so that is worked out from the layers too."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.layers.shape_errors import ShapeError
from netconf.network import Configuration, Link, Node
from netconf.network.soundness import too_large, unsound
from netconf.shapes import MAX_SIZE, FeedForward, InputType, Recurrent, as_array
from netconf.vertices.base import Vertex

_LONG = 2**16  # more steps than any window has


@dataclass
class Shapes:
    """The type of each input and link, by name. One that follows from a fault is missing."""

    types: dict[str, InputType] = field(default_factory=dict)
    problems: list[Diagnostic] = field(default_factory=list)


def infer(links: Sequence[Link], input_names: Sequence[str], given: Sequence[InputType] | None = None) -> Shapes:
    if not links:
        return Shapes({}, [Diagnostic("N207", "error", "the network has no layers", help="add an output layer")])
    faults = {link.name: list(unsound(link)) for link in links}
    sound = [link for link in links if not faults[link.name]]
    wanted = _wanted(sound)
    inputs = map(as_array, given) if given else (wanted.get(name) or FeedForward() for name in input_names)
    types = dict(zip(input_names, inputs, strict=True))
    sources = {name: "the input holds" if len(input_names) == 1 else f"input `{name}` holds" for name in input_names}
    sources |= {link.name: f"{link.label} produces" for link in links}
    for link in sound:
        received = [types.get(name) for name in link.inputs]
        try:
            output = output_of(link.node, received)
        except ShapeError as mismatch:
            known = [(name, kind) for name, kind in zip(link.inputs, received, strict=True) if kind]
            notes = tuple(f"{sources[name]} {kind.describe()}" for name, kind in known)
            message = f"{link.label} {mismatch.problem}"
            faults[link.name] = [
                Diagnostic(mismatch.code, "error", message, link.path + mismatch.path, notes, mismatch.help)
            ]
            output = None
        if output := output or output_if_satisfied(link.node):
            types[link.name] = output
    # The builder cannot infer an input's size from a faulty layer, and that is no second fault.
    untyped = {name for name in faults if faults[name] and name not in types}
    echoes = {(*link.path, "nin") for link in links if untyped.intersection(link.inputs)}
    problems = [fault for link in links for fault in faults[link.name]]
    causes = [fault for fault in problems if fault.path not in echoes]
    return Shapes(types, [*(causes or problems), *_oversize(sound)])


def with_inputs_that_fit(config: Configuration, types: Sequence[InputType] | None) -> Configuration:
    """With the input types that it had before it was stored or edited, if they still suit it."""
    if not types or len(types) != len(config.input_names):
        return config
    try:
        return config if infer(config.links(), config.input_names, types).problems else config.with_input_types(types)
    except NetconfError:
        return config


def output_of(node: Node, received: Sequence[InputType | None]) -> InputType | None:
    """The node's output, or None if an input is not known. Raises ShapeError."""
    least, most = node.arity if isinstance(node, Vertex) else (1, 1)
    if len(received) < least or (most is not None and len(received) > most):
        allowed = "one input" if least == 1 else f"{least} inputs"
        remedy = "correct its entry in `vertexInputs`; a MergeVertex joins several inputs"
        raise ShapeError("N206", f"takes {allowed} but is given {len(received)}", remedy)
    known = [kind for kind in received if kind is not None]
    output = node.output_type(*known) if len(known) == len(received) else None
    if output and any(length and length > MAX_SIZE for length in output.shape):
        raise ShapeError("N213", f"gives an axis longer than {MAX_SIZE:,}", "use smaller sizes")
    return output


def keeps_steps(node: Node, received: Sequence[InputType]) -> bool:
    """False if the node makes of its sequences one of another length, or takes only some lengths."""
    if not all(isinstance(kind, Recurrent) for kind in received):
        return True
    try:
        output = node.output_type(*(kind.with_extent([_LONG]) for kind in received))
    except ShapeError:
        return False
    return not isinstance(output, Recurrent) or output.length in (None, _LONG)


def output_if_satisfied(node: Node) -> InputType | None:
    """The output for the input that the node asks for, so that one fault neither hides nor causes the next."""
    try:
        return None if isinstance(node, Vertex) else output_of(node, [node.required_input(None)])
    except ShapeError:
        return None


def _wanted(links: Sequence[Link]) -> dict[str, InputType]:
    """The type that each output's readers require. The one with most known lengths wins, and then the first."""
    wanted: dict[str, InputType] = {}
    for link in reversed(links):
        node, asked = link.node, wanted.get(link.name)
        count = len(link.inputs)
        demands = node.required_inputs(asked, count) if isinstance(node, Vertex) else [node.required_input(asked)]
        for name, demand in zip(link.inputs, demands, strict=False):
            if demand and (name not in wanted or _definiteness(demand) >= _definiteness(wanted[name])):
                wanted[name] = demand
        if named := vars(node).get("input_name") or vars(node).get("mask_input"):  # perhaps read for its steps alone
            wanted.setdefault(named, Recurrent())
    return wanted


def _definiteness(kind: InputType) -> int:
    return sum(length is not None for length in kind.shape)


def _oversize(links: Sequence[Link]) -> list[Diagnostic]:
    size = 0
    for link in links:
        size += sum(param.size for param in link.specs())
        if size > MAX_SIZE:
            return [too_large(link, size)]
    return []
