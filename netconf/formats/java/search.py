"""Finding the networks in a file, by following it from each method that nothing in it calls."""

import re
from collections.abc import Iterator

from netconf.formats.java.api import SETTINGS
from netconf.formats.java.expressions import Frame
from netconf.formats.java.interpreter import METHODS, Found, Interpreter
from netconf.formats.java.project import CLASSES, is_static
from netconf.formats.java.syntax import Node
from netconf.formats.java.values import Unknown


def networks_in(root: Node, interpreter: Interpreter) -> list[Found]:
    nodes = list(root.walk())
    methods = [node for node in nodes if node.kind in METHODS and "body" in node.fields]
    mentions = {method: {_mentioned(node) for node in method["body"].walk()} for method in methods}
    wanted = {SETTINGS, *(node["name"].text for node in nodes if _is_builder_field(node))}
    while more := {method["name"].text for method in methods if mentions[method] & wanted} - wanted:
        wanted |= more
        interpreter.memory.spend(len(methods))
    builders = [method for method in methods if mentions[method] & wanted]
    called = {name for method in builders for name in mentions[method] - {method["name"].text}}

    def is_entry(method: Node) -> bool:
        return method["name"].text not in called

    with interpreter.inside(Frame(root)):
        interpreter.run(node for node in root.children if node.kind.endswith(("statement", "variable_declaration")))
    for owner in {node.enclosing(*CLASSES): None for node in nodes if _is_builder_field(node)}:
        interpreter.restart()
        interpreter.statics(owner or root)
        interpreter.instantiate(owner or root)
    changed = set(_reassigned(nodes))
    for method in sorted(builders, key=lambda method: not is_entry(method)):
        if method not in interpreter.visited:
            _enter(method, interpreter, changed)
    found: list[Found] = []
    for each in interpreter.found:
        interpreter.memory.spend(len(found))
        found += [each] * all(each[:2] != other[:2] for other in found)
    return found


def _mentioned(node: Node) -> str | None:
    return node.text if node.kind in ("identifier", "type_identifier") else None


def _is_builder_field(node: Node) -> bool:
    is_field = node.kind == "variable_declarator" and node.parent and node.parent.kind == "field_declaration"
    return bool(is_field and re.search(SETTINGS + r"\s*\.\s*Builder", node.text))


def _reassigned(nodes: list[Node]) -> Iterator[str]:
    """The names of fields that a method may change."""
    for node in nodes:
        if node.kind in ("assignment_expression", "update_expression") and (method := node.enclosing(METHODS[0])):
            target = node.children[0]
            declared = (each for each in method.walk() if each.kind in ("variable_declarator", "formal_parameter"))
            if target.kind == "field_access":
                yield target["field"].text
            elif not any(each["name"].text == target.text for each in declared):
                yield target.text


def _enter(method: Node, interpreter: Interpreter, changed: set[str]) -> None:
    """Follows a method whose caller is unknown. Unless it is the first to run, other methods may have run before."""
    interpreter.restart()
    owner = method.enclosing(*CLASSES) or method
    holders = [interpreter.statics(owner)]
    if not is_static(method):
        holders.append(interpreter.instantiate(owner))
    constructors = interpreter.project.declared(owner).get("new", [])
    if method.kind == METHODS[0] and method["name"].text != "main":
        if not is_static(method):
            ways = [lambda each=each: interpreter.invoke(each, holders[-1], None) for each in constructors]
            count = len(interpreter.found)
            interpreter.branch(Unknown({}), method, *ways or [lambda: None])
            del interpreter.found[count:]
            interpreter.visited -= set(constructors)
        for slot in (slot for holder in holders for name, slot in holder.fields.items() if name in changed):
            interpreter.memory.forget(slot)
    interpreter.invoke(method, holders[-1], None)
