"""Faults that leave a network without a plan, whatever its input."""

from collections.abc import Iterator, Sequence

from netconf.diagnostics import Diagnostic, JsonPath
from netconf.network import Link
from netconf.spelling import nearest
from netconf.tagged import Tagged, Unknown


def unsound(links: Sequence[Link]) -> Iterator[Diagnostic]:
    if not links:
        yield Diagnostic("N207", "error", "the network has no layers", help="add at least an output layer")
    for link in links:
        for path, part in link.node.walk(link.path):
            if isinstance(part, Unknown):
                yield unknown_class(part, path)


def unknown_class(part: Unknown, path: JsonPath) -> Diagnostic:
    assert isinstance(part, Tagged)
    guess = nearest(part.class_name, part.members)
    return Diagnostic("N210", "error", f"unknown class `{part.class_name}`", (*path, part.tag_key), help=guess)
