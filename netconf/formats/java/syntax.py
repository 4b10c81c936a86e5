"""Java source as a tree, parsed by tree-sitter."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import tree_sitter
import tree_sitter_java

from netconf.diagnostics import Diagnostic, Location, NetconfError, Severity, error
from netconf.formats.source import Source

MAX_CHARACTERS = 2**20
_JAVA = tree_sitter.Language(tree_sitter_java.language())


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """`kind` and the keys of `fields` are the names in tree-sitter's grammar."""

    kind: str
    source: Source
    encoded: bytes
    span: tuple[int, int]
    parent: "Node | None"
    children: list["Node"] = field(default_factory=list)
    fields: dict[str, list["Node"]] = field(default_factory=dict)

    def __getitem__(self, name: str) -> "Node":
        return self.fields[name][0]

    def get(self, name: str) -> "Node | None":
        return self[name] if name in self.fields else None

    def all(self, name: str) -> list["Node"]:
        return self.fields.get(name, [])

    def of_kind(self, *kinds: str) -> list["Node"]:
        return [child for child in self.children if child.kind in kinds]

    @property
    def text(self) -> str:
        return self.encoded[slice(*self.span)].decode()

    @property
    def location(self) -> Location:
        return self.source.location(len(self.encoded[: self.span[0]].decode()))

    def walk(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)

    def enclosing(self, *kinds: str) -> "Node | None":
        node = self.parent
        while node and node.kind not in kinds:
            node = node.parent
        return node

    def diagnostic(self, code: str, message: str, help: str, severity: Severity = "error") -> Diagnostic:
        return Diagnostic(code, severity, message, help=help, location=self.location)


def parse(source: Source) -> Node:
    if len(source.text) > MAX_CHARACTERS:
        remedy = "move the code that builds the network into a file of its own"
        raise error("N107", "the source is larger than 1 MiB", help=remedy, location=Location(source.name))
    encoded = source.text.encode(errors="replace")
    tree = tree_sitter.Parser(_JAVA).parse(encoded)
    if tree.root_node.has_error:
        fault = tree.root_node
        while inner := next((child for child in fault.children if child.has_error), None):
            fault = inner
        message = f"`{fault.type}` is missing" if fault.is_missing else "this is not valid Java"
        place = Node(fault.type, source, encoded, fault.byte_range, None)
        raise NetconfError(place.diagnostic("N120", message, "correct it, so that the file compiles"))
    root = Node("program", source, encoded, (0, len(encoded)), None)
    waiting = [(tree.root_node, root)]
    while waiting:  # not recursive: a chain of calls is as deep as it is long
        parsed, parent = waiting.pop()
        cursor = parsed.walk()
        more = cursor.goto_first_child()
        while more and (child := cursor.node):
            if (child.is_named or cursor.field_name) and not child.is_extra:
                node = Node(child.type, source, encoded, child.byte_range, parent)
                parent.children += [node] * child.is_named
                if cursor.field_name:
                    parent.fields.setdefault(cursor.field_name, []).append(node)
                waiting.append((child, node))
            more = cursor.goto_next_sibling()
    return root
