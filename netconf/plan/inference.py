"""Shape inference over a network. A file does not state its input, so that is worked out from the layers too."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from netconf.diagnostics import Diagnostic
from netconf.misfit import Misfit
from netconf.network import Link
from netconf.shapes import FeedForward, InputType, as_array
from netconf.tagged import Unknown
from netconf.vertices import Vertex


@dataclass
class Shapes:
    """The type of each input and link, by name. One that follows from a fault is missing."""

    types: dict[str, InputType]
    problems: list[Diagnostic] = field(default_factory=list)


def infer(links: Sequence[Link], input_names: Sequence[str], given: Sequence[InputType] | None = None) -> Shapes:
    wanted = _wanted(links)
    inputs = map(as_array, given) if given else (wanted.get(name) or FeedForward() for name in input_names)
    shapes = Shapes(dict(zip(input_names, inputs, strict=True)))
    labels = {name: "the input" if len(input_names) == 1 else f"input `{name}`" for name in input_names}
    labels |= {link.name: link.label for link in links}
    opaque = _behind_unknown(links)
    for link in links:
        if isinstance(link.node, Unknown):
            continue
        received = [None if name in opaque and not given else shapes.types.get(name) for name in link.inputs]
        try:
            output = _output(link, received)
        except Misfit as misfit:
            notes = tuple(
                f"{labels[name]} {'holds' if name in input_names else 'produces'} {kind.describe()}"
                for name, kind in zip(link.inputs, received, strict=True)
                if kind is not None
            )
            message = f"{link.label} {misfit.problem}"
            problem = Diagnostic(misfit.code, "error", message, link.path + misfit.path, notes, misfit.help)
            shapes.problems.append(problem)
            output = None
        if output := output or _output_if_satisfied(link):
            shapes.types[link.name] = output
    return shapes


def _behind_unknown(links: Sequence[Link]) -> set[str]:
    """What feeds a class without a schema, and so has no type to work out."""
    return {name for link in links if isinstance(link.node, Unknown) for name in link.inputs}


def _output(link: Link, received: Sequence[InputType | None]) -> InputType | None:
    known = [kind for kind in received if kind is not None]
    if isinstance(link.node, Vertex):
        _expect_arity(link.node.arity, len(received))
    else:
        _expect_arity((1, 1), len(received))
    return link.node.output_type(*known) if len(known) == len(received) else None


def _expect_arity(arity: tuple[int, int | None], count: int) -> None:
    least, most = arity
    if count < least or (most is not None and count > most):
        allowed = f"at least {least}" if most is None else str(least) if least == most else f"{least} to {most}"
        problem = f"takes {allowed} input{'' if allowed.endswith(' 1') or allowed == '1' else 's'} but is given {count}"
        raise Misfit("N206", problem, "correct its entry in `vertexInputs`; a MergeVertex joins several inputs")


def _output_if_satisfied(link: Link) -> InputType | None:
    """The output for the input that the link asks for, so that one fault neither hides nor causes the next."""
    try:
        return None if isinstance(link.node, Vertex) else _output(link, _required(link, None))
    except Misfit:
        return None


def _required(link: Link, wanted: InputType | None) -> Sequence[InputType | None]:
    if isinstance(link.node, Unknown):
        return [None] * len(link.inputs)
    if isinstance(link.node, Vertex):
        return link.node.required_inputs(wanted, len(link.inputs))
    return [link.node.required_input(wanted)] * len(link.inputs)


def _wanted(links: Sequence[Link]) -> dict[str, InputType]:
    """What is asked of each output by those that read it. The most definite demand wins, and then the first."""
    wanted: dict[str, InputType] = {}
    for link in reversed(links):
        for name, demand in zip(link.inputs, _required(link, wanted.get(link.name)), strict=False):
            if demand and (name not in wanted or _definiteness(demand) >= _definiteness(wanted[name])):
                wanted[name] = demand
    return wanted


def _definiteness(kind: InputType) -> int:
    return sum(length is not None for length in kind.shape)
