"""Finding the networks in a file, by following it from each method that nothing in it calls."""

import functools
import re

from netconf.formats.java.api import SETTINGS
from netconf.formats.java.expressions import Frame
from netconf.formats.java.interpreter import METHODS, Found, Interpreter
from netconf.formats.java.project import CLASSES, is_static
from netconf.formats.java.syntax import Node
from netconf.formats.java.values import Unknown

# A method may also go on with a builder that another file starts.
_SIGNS = (SETTINGS, "graphBuilder", "layer")


def networks_in(root: Node, interpreter: Interpreter) -> list[Found]:
    nodes = list(root.walk())
    methods = [node for node in nodes if node.kind in METHODS and "body" in node.fields]
    mentions = {method: {_mentioned(node) for node in method["body"].walk()} for method in methods}
    wanted = {*_SIGNS, *(node["name"].text for node in nodes if _is_builder_field(node))}
    while more := {method["name"].text for method in methods if mentions[method] & wanted} - wanted:
        wanted |= more
        interpreter.memory.spend(len(methods))
    builders = [method for method in methods if mentions[method] & wanted]
    called = {name for method in builders for name in mentions[method] - {method["name"].text}}

    with interpreter.inside(Frame(root)):
        interpreter.run(node for node in root.children if node.kind.endswith(("statement", "variable_declaration")))
    for owner in {node.enclosing(*CLASSES): None for node in nodes if _is_builder_field(node)}:
        interpreter.restart(root.source)
        interpreter.statics(owner or root)
        interpreter.instantiate(owner or root)
    for method in sorted(builders, key=lambda method: method["name"].text in called):
        if method not in interpreter.visited:
            _enter(method, interpreter)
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


def _enter(method: Node, interpreter: Interpreter) -> None:
    """Follows a method whose caller is unknown. Unless it is `main`, other methods may have run before."""
    interpreter.restart(method.source if method["name"].text == "main" else None)
    owner = method.enclosing(*CLASSES) or method
    interpreter.statics(owner)
    this = None if is_static(method) else interpreter.instantiate(owner)
    if this and method.kind == "method_declaration":
        project, count, visited = interpreter.project, len(interpreter.found), set(interpreter.visited)
        constructors = [each for base in project.constructing(owner) for each in project.declared(base)["new"]]
        ways = [functools.partial(interpreter.invoke, each, this, None) for each in constructors]
        if ways:
            interpreter.branch(Unknown({}), method, *ways)
        del interpreter.found[count:]  # a constructor that builds a network is followed by itself
        interpreter.visited = visited
        interpreter.forget_changeable(this)
    interpreter.finish(interpreter.invoke(method, this, None), method)
