"""Evaluating Java's names, operators and arrays. `statements` and `interpreter` add the rest."""

import math
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from netconf.formats.java import library
from netconf.formats.java.api import ENUMS
from netconf.formats.java.memory import DOUBT, Heap, Instance, Memory, Slot
from netconf.formats.java.project import CLASSES, Project, type_name
from netconf.formats.java.syntax import Node
from netconf.formats.java.values import MAX_LENGTH, UNDEFINED, Unknown, Word, converted, literal, operate, widest

ZEROS = {**dict.fromkeys(("int", "long", "short", "byte", "double", "float"), 0), "boolean": False}


@dataclass
class Frame:
    """A method that is being evaluated, inside the class `owner`."""

    owner: Node
    this: Instance | None = None
    method: Node | None = None
    variables: ChainMap[str, Slot] = field(default_factory=ChainMap)
    # The ways that have left by a jump, such as "return" or "break outer", and wait for its target.
    jumps: dict[str, list[Heap]] = field(default_factory=lambda: defaultdict(list))


class Expressions:
    """A method named after a kind of node evaluates it. Any other expression is unknown."""

    memory: Memory
    project: Project
    frame: Frame

    def statics(self, owner: Node) -> Instance:
        raise NotImplementedError

    def evaluate(self, node: Node) -> Any:
        self.memory.spend()
        if method := getattr(self, "_" + node.kind, None):
            return method(node)
        is_literal = node.kind.endswith(("literal", "true", "false")) and node.span[1] - node.span[0] <= MAX_LENGTH
        return self.attempt(node, literal, node) if is_literal else self.opaque(node)

    def opaque(self, node: Node) -> Any:
        return self.memory.unknown(node.text, node)

    def attempt(self, node: Node, function: Callable[..., Any], *values: Any) -> Any:
        """The function's result. It is unknown if one of the values is, or if they do not suit the function."""
        try:
            return Unknown.among(*values) or function(*values)
        except UNDEFINED:
            return self.opaque(node)

    def branch(self, condition: Any, node: Node, *ways: Callable[[], object]) -> None:
        """Follows the first way if the condition holds, the second if it does not, and all if it is unknown."""
        if isinstance(condition, bool):
            ways[not condition]()
            return
        memory, ends, jumps = self.memory, [], sum(map(len, self.frame.jumps.values()))
        before = memory.heap
        for way in ways:
            memory.heap, memory.is_live = before, True
            memory.heap = memory.snapshot() | {
                DOUBT: condition if isinstance(condition, Unknown) else self.opaque(node)
            }
            way()
            ends += memory.leave()
        memory.join(ends)
        if jumps == sum(map(len, self.frame.jumps.values())):
            memory.heap[DOUBT] = before.get(DOUBT)

    def scopes(self) -> Iterator[Node]:
        """The classes whose members can be named without a prefix."""
        owner: Node | None = self.frame.owner
        while owner:
            yield from self.project.lineage(owner)
            owner = owner.enclosing(*CLASSES)

    def imported(self, name: str) -> Iterator[Node]:
        """The user's classes from which a static import may bring this name."""
        self.memory.spend(len(imports := self.project.imports(self.frame.owner)) // 50)
        for each in imports:
            owner, _, member = each.rpartition(".")
            if member in (name, "*") and (found := self.project.find(owner, self.frame.owner)):
                yield found

    def class_named(self, node: Node) -> Node | None:
        if node.kind in ("identifier", "field_access") and not self.slot(node):
            return self.project.find(type_name(node), self.frame.owner)
        return None

    def slot(self, node: Node, holder: Any = None) -> Slot | None:
        """The variable that a name means, or the field of `holder`."""
        name = (node.get("field") or node).text
        if node.kind == "identifier":
            if name in self.frame.variables:
                return self.frame.variables[name]
            holder, owners = self.frame.this, [*self.scopes(), *self.imported(name)]
        elif isinstance(holder, Instance):
            before = node["object"].kind
            owners = list(self.project.lineage(self.frame.owner if before in ("this", "super") else holder.owner))
            owners = owners[before == "super" :]
        else:
            return None
        own = holder.fields if isinstance(holder, Instance) else {}
        slots = (own.get((owner, name)) or self.statics(owner).fields.get((owner, name)) for owner in owners)
        return next(filter(None, slots), None)

    def receiver(self, node: Node) -> Any:
        """The value before a dot. For one of the user's classes, that is its static part."""
        owner = self.class_named(node)
        return self.statics(owner) if owner else self.evaluate(node)

    def label(self, value: Any, node: Node) -> str:
        """A value as part of the name of an unknown one. In a loop, `sizes[i]` must get a name for each `i`."""
        if isinstance(value, Unknown):
            return value.name or node.text
        return str(value) if type(value) is int else f'"{value}"' if type(value) is str else node.text

    def _identifier(self, node: Node) -> Any:
        if slot := self.slot(node):
            return self.memory.heap[slot] if slot in self.memory.heap else self.opaque(node)
        imports = self.project.imports(self.frame.owner)
        owners = [each.split(".")[-2] for each in imports if each.endswith("." + node.text)]
        is_receiver = node.parent is not None and node.parent.get("object") is node
        if not owners and (node.text.isupper() or (node.text[0].isupper() and not is_receiver)):
            owners = [each.split(".")[-2] for each in imports if each.endswith(".*")]
            owners = [owner for owner in owners if owner in ENUMS and not self._may_inherit()]
        return self._constant(owners[0], node.text, node) if owners else self.memory.unknown(node.text, node, False)

    def _may_inherit(self) -> bool:
        return bool(self.frame.owner.of_kind("superclass")) and len(list(self.project.lineage(self.frame.owner))) == 1

    def _constant(self, owner: str, name: str, node: Node) -> Any:
        if f"{owner}.{name}" in library.CONSTANTS:
            return library.CONSTANTS[f"{owner}.{name}"]
        return Word(name) if owner in ENUMS else self.memory.unknown(node.text, node, False)

    def _field_access(self, node: Node) -> Any:
        if node["field"].kind == "this" and self.frame.this and (outer := self.class_named(node["object"])):
            return Instance(outer, self.frame.this.fields)  # an inner object has the fields of the outer one
        holder, name = self.receiver(node["object"]), node["field"].text
        if slot := self.slot(node, holder):
            return self.memory.heap[slot] if slot in self.memory.heap else self.opaque(node)
        if name == "length" and (isinstance(self.memory.contents(holder), tuple) or self._is_numbers(node["object"])):
            return self.attempt(node, len, self.memory.contents(holder))
        if (owner := type_name(node["object"]).rpartition(".")[2])[:1].isupper() and not self.slot(node["object"]):
            return self._constant(owner, name, node)
        return self.memory.unknown(f"{self.label(holder, node['object'])}.{name}".removeprefix("this."), node)

    def _is_numbers(self, node: Node) -> bool:
        """Whether it names an array of numbers. If unknown, that is asked for whole."""
        slot = self.slot(node)
        return slot is not None and slot.type.strip("[]") in ZEROS

    def _this(self, node: Node) -> Any:
        return self.frame.this or self.opaque(node)

    _super = _this

    def _parenthesized_expression(self, node: Node) -> Any:
        return self.evaluate(node.children[0])

    def _cast_expression(self, node: Node) -> Any:
        return converted(self.evaluate(node["value"]), node["type"].text)

    def _unary_expression(self, node: Node) -> Any:
        def apply(x: Any) -> Any:
            sign = node["operator"].text
            return not x if sign == "!" else converted(-x if sign == "-" else ~x if sign == "~" else +x, widest(x))

        return self.attempt(node, apply, self.evaluate(node["operand"]))

    def _binary_expression(self, node: Node) -> Any:
        sign, left = node["operator"].text, self.evaluate(node["left"])
        if sign not in ("&&", "||"):
            return self.attempt(node, operate, sign, left, self.evaluate(node["right"]))
        decisive, rights = sign == "||", [sign == "&&"]
        ways = (lambda: rights.append(self.evaluate(node["right"])), lambda: None)
        self.branch(left, node["left"], *(ways[::-1] if decisive else ways))
        return decisive if decisive is left or decisive is rights[-1] else Unknown.among(left, *rights) or rights[-1]

    def _ternary_expression(self, node: Node) -> Any:
        result = Slot("", "", node)

        def take(way: str) -> None:
            value = self.evaluate(node[way])
            self.memory.heap[result] = converted(value, widest(value, *others))

        # Both ways have the wider of their types. Only literals and variables are asked, as they have no effects.
        plain = (each for each in node.children[1:] if each.kind.endswith(("literal", "identifier")))
        others = [self.evaluate(each) for each in plain]

        ways = (lambda: take("consequence"), lambda: take("alternative"))
        self.branch(self.evaluate(node["condition"]), node["condition"], *ways)
        return self.memory.heap.pop(result)

    def _array_access(self, node: Node) -> Any:
        array, index = self.evaluate(node["array"]), self.evaluate(node["index"])
        if isinstance(array, Unknown) and not isinstance(index, Unknown) and not self._is_numbers(node["array"]):
            return self.memory.unknown(f"{self.label(array, node['array'])}[{index}]", node)
        return self.attempt(node, library.at, self.memory.contents(array), index)

    def initial(self, node: Node, kind: str) -> Any:
        """The value of an initializer for a variable of this type."""
        if node.kind != "array_initializer":
            return self.evaluate(node)
        kind = kind.strip("[] ")
        return self.memory.new(tuple(converted(self.initial(child, kind), kind) for child in node.children))

    def _array_creation_expression(self, node: Node) -> Any:
        kind = node["type"].text
        if "value" in node.fields:
            return self.initial(node["value"], kind)

        def filled(*lengths: int) -> Any:
            if math.prod(max(length, 1) for length in lengths) > MAX_LENGTH:
                raise ValueError(lengths)
            self.memory.spend(sum(lengths[:1]) // 5)
            if not lengths:
                return converted(ZEROS.get(kind), kind)
            return self.memory.new(tuple(filled(*lengths[1:]) for _ in range(lengths[0])))

        return self.attempt(
            node, filled, *(self.evaluate(each.children[-1]) for each in node.of_kind("dimensions_expr"))
        )

    def _assignment_expression(self, node: Node) -> Any:
        sign = node["operator"].text[:-1]
        if not sign:
            return self._assign(node["left"], lambda _: self.evaluate(node["right"]))
        return self._assign(
            node["left"], lambda old: self.attempt(node, operate, sign, old, self.evaluate(node["right"]))
        )

    def _update_expression(self, node: Node) -> Any:
        step = 1 if "++" in (node.text[:2], node.text[-2:]) else -1
        value = self._assign(node.children[0], lambda old: self.attempt(node, operate, "+", old, step))
        return value if node.text[0] in "+-" else self.attempt(node, operate, "-", value, step)

    def _assign(self, target: Node, new: Callable[[Any], Any]) -> Any:
        """`new` gives the value from the old one."""
        memory = self.memory
        if target.kind != "array_access":
            slot = self.slot(target, self.receiver(target["object"]) if "object" in target.fields else None)
            return memory.store(slot, new(memory.heap.get(slot))) if slot else new(self.opaque(target))
        array, index = self.evaluate(target["array"]), self.evaluate(target["index"])
        old = self.attempt(target, library.at, memory.contents(array), index)
        value = converted(new(old), widest(old) if isinstance(old, int | float) else "")
        if isinstance(items := memory.contents(array), tuple):
            memory.spend(len(items) // 100)
            fits = isinstance(index, int) and 0 <= index < len(items)
            changed = (*items[:index], value, *items[index + 1 :]) if fits else Unknown.among(index, old)
            memory.heap[array] = changed
        return value
