"""Evaluating calls. The user's own methods are followed, and calls on a builder are recorded. Nothing is run."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from netconf.formats.java import library
from netconf.formats.java.api import ENUMS, NETWORKS, SETTINGS
from netconf.formats.java.expressions import ZEROS, Frame
from netconf.formats.java.memory import Instance, Memory, Ref, Slot
from netconf.formats.java.project import CLASSES, Project, is_static, members, type_name
from netconf.formats.java.statements import Statements
from netconf.formats.java.syntax import Node
from netconf.formats.java.values import ESCAPED, ON_LAYER, Call, Made, Unknown, Word, converted, is_number
from netconf.formats.source import Source

_MAX_CALL_DEPTH = 16
_FIELDS = ("field_declaration", "constant_declaration")
METHODS = ("method_declaration", "constructor_declaration")


class Found(NamedTuple):
    """A network's builder, and its call of `build`."""

    made: Made
    node: Node
    # The methods that lead to it, from the outermost; or the field that holds it.
    names: tuple[str, ...]

    @property
    def name(self) -> str:
        return " > ".join(self.names) or "top level"


@dataclass(frozen=True)
class _LayerOf:
    """What `getConf(index)` gives on a finished chain, and `getLayer()` on that."""

    network: Ref
    index: Any


class Interpreter(Statements):
    def __init__(self, root: Node, project: Project, defines: Mapping[str, Node]) -> None:
        defined = {name: functools.partial(self._defined, node) for name, node in defines.items()}
        self.memory, self.project, self.frame = Memory(root, defined), project, Frame(root)
        self.found: list[Found] = []
        # The methods and constructors that have been followed.
        self.visited: set[Node | None] = set()
        # The file whose methods are known not to have run yet.
        self.starts_in: Source | None = root.source
        self._statics: dict[Node, Instance] = {}
        self._callers: list[Frame] = []

    def restart(self, starts_in: Source | None) -> None:
        self.memory.clear()
        self.starts_in = starts_in

    def _defined(self, node: Node) -> Any:
        """A bare word stands for a string or for an enum's constant."""
        with self.inside(Frame(node.enclosing("program") or node)):
            return Word(node.text) if node.kind == "identifier" else self.initial(node, "")

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        self._callers.append(self.frame)
        self.frame = frame
        with self.scope(), self.target_of("return"):
            yield
        self.frame = self._callers.pop()
        self.memory.is_live = True  # a method that always throws is passed over

    def statics(self, owner: Node) -> Instance:
        holder = self._statics.setdefault(owner, Instance(owner, {}))
        if owner not in self.memory.heap:
            self.memory.heap[owner] = True
            self._initialize(holder, owner, static=True)
            if owner.source is not self.starts_in:
                self.forget_changeable(holder)
        return holder

    def forget_changeable(self, holder: Instance) -> None:
        """Makes the fields unknown that a method may have changed by now."""
        changeable = {name for owner in self.project.lineage(holder.owner) for name in self.project.changeable(owner)}
        for name in changeable & holder.fields.keys():
            self.memory.forget(holder.fields[name])

    def _initialize(self, holder: Instance, owner: Node, static: bool) -> None:
        with self.inside(Frame(owner, None if static else holder)):
            for member in members(owner):
                if member.kind == "enum_constant" and static:
                    slot = holder.fields.setdefault(member["name"].text, Slot("", "", member))
                    self.memory.heap[slot] = Word(member["name"].text)
                elif member.kind in ("block", "static_initializer") and is_static(member) == static:
                    self.run([member] * (owner.kind != "program"))
                elif member.kind in _FIELDS and is_static(member) == static:
                    for each in member.all("declarator"):
                        slot = Slot(each["name"].text, type_name(member["type"]), each["name"])
                        slot = holder.fields.setdefault(slot.name, slot)
                        if "value" in each.fields:
                            self.memory.store(slot, self.initial(each["value"], slot.type))
                        else:  # a framework or a subclass may set it, so its zero is not relied on
                            self.memory.forget(slot)

    def instantiate(self, owner: Node) -> Instance:
        """An object with its fields initialized, before any constructor."""
        this = Instance(owner, {})
        for each in reversed(list(self.project.lineage(owner))):
            self._initialize(this, each, static=False)
        return this

    def invoke(self, method: Node, this: Instance | None, args: Sequence[Any] | None) -> Any:
        """Follows one of the user's methods. Without `args`, its parameters are unknown."""
        self.visited.add(method)
        with self.inside(Frame(method.enclosing(*CLASSES) or method, None if is_static(method) else this, method)):
            for index, parameter in enumerate(method["parameters"].children):
                name = parameter.get("name") or parameter.children[-1].get("name") or parameter
                slot = self.declare(name, type_name(parameter["type"]) if "type" in parameter.fields else "")
                if args is None:
                    self.memory.forget(slot)
                elif parameter.kind == "spread_parameter" and not self._is_array(args[index:]):
                    self.memory.heap[slot] = self.memory.new(tuple(args[index:]))
                else:
                    self.memory.heap[slot] = converted(args[index], slot.type)
            self.memory.heap.pop("return", None)
            self.run([method["body"]])
        return self.memory.heap.pop("return", Unknown({}))

    def finish(self, result: Any, method: Node) -> None:
        """Takes a builder with layers that a method returns as a network, though another file calls `build`."""
        made = self.memory.contents(result)
        if isinstance(made, Made) and made.kind in NETWORKS and made.is_open and made.calls[1:]:
            self.found.append(Found(self.memory.resolved(made), method["name"], (method["name"].text,)))

    def _is_array(self, args: Sequence[Any]) -> bool:
        return len(args) == 1 and isinstance(self.memory.contents(args[0]), tuple | Unknown)

    def _overload(self, owners: Iterable[Node], name: str, args: Sequence[Any]) -> Node | None:
        """The method that these arguments choose, unless that is in doubt, or it is being followed already."""

        def fits(method: Node) -> bool:
            parameters = method["parameters"].children
            if parameters and parameters[-1].kind == "spread_parameter":
                return len(args) >= len(parameters) - 1
            return len(args) == len(parameters)

        def mismatches(method: Node) -> int:
            pairs = zip(method["parameters"].children, args, strict=False)
            return sum(_mismatch(each.get("type"), self.memory.contents(value)) for each, value in pairs)

        for owner in owners:
            methods = [each for each in self.project.declared(owner).get(name, ()) if "parameters" in each.fields]
            if methods := sorted(filter(fits, methods), key=mismatches):
                is_tied = methods[1:] and mismatches(methods[0]) == mismatches(methods[1])
                active = [frame.method for frame in (*self._callers, self.frame)]
                is_deep = methods[0] in active or len(active) > _MAX_CALL_DEPTH
                return None if is_tied or is_deep or "body" not in methods[0].fields else methods[0]
        return None

    def _arguments(self, node: Node) -> list[Any]:
        return [self.evaluate(each) for each in node["arguments"].children]

    def _explicit_constructor_invocation(self, node: Node) -> None:
        owners, args = list(self.project.lineage(self.frame.owner)), self._arguments(node)
        if method := self._overload(owners[:1] if node["constructor"].kind == "this" else owners[1:2], "new", args):
            self.invoke(method, self.frame.this, args)

    def _object_creation_expression(self, node: Node) -> Any:
        name, args, memory = type_name(node["type"]), self._arguments(node), self.memory
        *outer, last = self.project.qualified(name, self.frame.owner).split(".")
        owner = self.project.find(name, self.frame.owner)
        if owner and not (last == "Builder" and owner.of_kind("superclass")):  # that is a custom layer's
            if len(self._callers) > _MAX_CALL_DEPTH:
                return self._escape(node, args)
            this = self.instantiate(owner)
            if constructor := self._overload([owner], "new", args):
                self.invoke(constructor, this, args)
            elif args:
                self._escape(node, [this, *args])
            return this
        if last in (*library.LISTS, *library.MAPS) and not node.of_kind("class_body"):
            empty = not args or is_number(args[0])
            return memory.new((() if last in library.LISTS else {}) if empty else memory.contents(args[0]))
        if last == "HashSet" and args and isinstance(items := memory.contents(args[0]), tuple):
            return memory.new(self.attempt(node, lambda: library.Distinct(dict.fromkeys(items))))
        if last in ("ListBuilder", "GraphBuilder") and len(args) == 1:
            return self._call(args[0], Call("list" if last == "ListBuilder" else "graphBuilder", (), node), node)
        if last == "ConvolutionLayerSetup" and args:  # up to 0.9, this sets a builder's input
            return self._call(args[0], Call("cnnInputSize", tuple(args[1:]), node), node)
        if last in ("Integer", "Long", "Double", "Float") and len(args) == 1:
            return converted(args[0], last)
        if last in (*library.LISTS, *library.MAPS):
            return self.opaque(node)
        self._escape(node, [each for each in args if isinstance(memory.contents(each), Made)])
        is_builder = last == "Builder" and bool(outer)
        return memory.new(Made(outer[-1] if is_builder else last, (Call("new", tuple(args), node),), is_builder))

    def _method_reference(self, node: Node) -> Any:
        return self._escape(node, [self.evaluate(node.children[0])])

    def _method_invocation(self, node: Node) -> Any:
        chain = [node]  # followed in a loop, since a chain of calls can be thousands long
        while (inner := chain[-1].get("object")) and inner.kind == "method_invocation":
            chain.append(inner)
        value = self._first_call(chain.pop())
        for each in reversed(chain):
            value = self._call(value, Call(each["name"].text, tuple(self._arguments(each)), each["name"]), each)
        return value

    def _first_call(self, node: Node) -> Any:
        name, before, this = node["name"].text, node.get("object"), self.frame.this
        is_own = before is None or before.kind == "super"
        holder = self.receiver(before) if before and not is_own else None
        call = Call(name, tuple(self._arguments(node)), node["name"])
        if is_own:
            nearest = self.project.lineage(this.owner if this and not before else self.frame.owner)
            owners = list(nearest)[1:] if before else [*nearest, *self.scopes(), *self.imported(name)]
            if method := self._overload(owners, name, call.args):
                return self._result(self.invoke(method, this, call.args), holder, call, node)
        elif not (isinstance(holder, Unknown) and before and not self.slot(before)):
            return self._call(holder, call, node)
        full = f"{type_name(before)}.{name}" if before else self.project.qualified(name, self.frame.owner)
        *_, owner, _ = ["", *full.split(".")]
        if function := library.STATIC.get(f"{owner}.{name}"):
            keeps_references = owner in ("Arrays", "List", "Collections", "Map") and len(call.args) != 1
            args = call.args if keeps_references else self.memory.resolved(call.args)
            return self.memory.new(self.attempt(node, function, *args))
        if owner in ENUMS and name in ("valueOf", "fromString"):
            return self.attempt(node, Word, *call.args)
        if owner == "InputType":
            return Made("InputType" + name[0].upper() + name[1:], (replace(call, name="new"),))
        if name == "builder" and owner[:1].isupper():
            return self.memory.new(Made(owner, (call,), is_open=True))
        return self._call(holder, call, node)

    def _call(self, holder: Any, call: Call, node: Node) -> Any:
        memory, contents = self.memory, self.memory.contents(holder)
        if isinstance(holder, Instance):
            if method := self._overload(self.project.lineage(holder.owner), call.name, call.args):
                return self._result(self.invoke(method, holder, call.args), holder, call, node)
        elif isinstance(holder, _LayerOf):
            if call.name.startswith("set"):
                self._record(
                    holder.network, memory.heap[holder.network], Call(ON_LAYER, (holder.index, call), call.node)
                )
            return holder if call.name == "getLayer" else self.opaque(node)
        elif isinstance(contents, Made) and (contents.kind, call.name, len(call.args)) == ("list", "getConf", 1):
            return _LayerOf(holder, call.args[0])
        elif isinstance(contents, Made) and (contents.is_open or call.name.startswith("set")):
            return self._record(holder, contents, call)
        elif isinstance(contents, Unknown):
            if call.name in ("equals", "equalsIgnoreCase", "toLowerCase", "toUpperCase", "intValue", "doubleValue"):
                return Unknown.among(contents, *call.args)
        elif (change := library.CHANGES.get((type(contents), call.name))) and isinstance(holder, Ref):
            memory.spend(len(contents) // 100)
            memory.heap[holder] = self.attempt(node, lambda: change(contents, *call.args))
            return self.opaque(node)
        else:
            kinds = (kind for kind in type(contents).__mro__ if call.name in library.METHODS.get(kind, ()))
            if kind := next(kinds, None):
                return memory.new(self.attempt(node, library.METHODS[kind][call.name], contents, *call.args))
        if not library.READERS.fullmatch(call.name):
            self._escape(node, [holder, *call.args])
        return self._result(Unknown({}), holder, call, node)

    def _result(self, value: Any, holder: Any, call: Call, node: Node) -> Any:
        """Names an unknown result after the call, unless it follows from values that have better names."""
        if not isinstance(value, Unknown) or (value.needs and not value.is_anonymous):
            return value
        before = node.get("object")
        labels = [*map(self.label, call.args, node["arguments"].children)]
        prefix = self.label(holder, before) + "." if before and before.kind != "this" else ""
        return self.memory.unknown(f"{prefix}{call.name}({','.join(labels)})", node)

    def _escape(self, node: Node, values: Iterable[Any]) -> Any:
        """Code that cannot be followed may change the builders and collections that it is given."""
        for value in values:
            contents = self.memory.contents(value)
            if isinstance(contents, Made) and contents.is_open:
                self.memory.heap[value] = replace(contents, calls=(*contents.calls, Call(ESCAPED, (), node)))
            elif isinstance(value, Ref) and isinstance(contents, tuple | dict):
                name = next(
                    (key.name for key, held in self.memory.heap.items() if held is value and isinstance(key, Slot)), ""
                )
                self.memory.spend(len(self.memory.heap) // 50)
                self.memory.heap[value] = self.memory.contents(self.memory.unknown(name or node.text, node))
        return self.opaque(node)

    def _record(self, ref: Any, made: Made, call: Call) -> Any:
        memory = self.memory
        memory.spend(len(made.calls) // 100)
        if made.kind == SETTINGS and call.name in NETWORKS:
            return memory.new(Made(call.name, (replace(call, settings=ref),), is_open=True))
        if made.kind in NETWORKS:
            self.last_progress = memory.steps
            call = replace(call, settings=memory.contents(made.calls[0].settings))
        if call.name == "clone":
            return memory.new(made)
        if call.name.startswith("get"):
            return self.opaque(call.node.parent or call.node)
        made = replace(made, calls=(*made.calls, call), is_open=made.is_open and call.name != "build")
        ref = Ref() if call.name == "build" else ref
        memory.heap[ref] = made
        if made.kind in NETWORKS and not made.is_open:
            built = next(each.node for each in reversed(made.calls) if each.name == "build")
            if call.name != "build" and self.found and self.found[-1].node is built:
                self.found.pop()  # a setter changes the network that was just found
            methods = [frame.method for frame in (*self._callers, self.frame) if frame.method]
            places = methods or filter(None, [built.enclosing("variable_declarator")])
            self.found.append(Found(memory.resolved(made), built, tuple(each["name"].text for each in places)))
        return ref


def _mismatch(kind: Node | None, value: Any) -> int:
    """How badly a value suits a parameter's type, for the choice among overloads."""
    if kind is None or value is None or isinstance(value, Unknown):
        return 0
    name = {"Integer": "int"}.get(type_name(kind), type_name(kind))
    if isinstance(value, bool | int | float):
        own = "boolean" if isinstance(value, bool) else "double" if isinstance(value, float) else "int"
        return 0 if name.lower() == own else 1 if name.lower() in ZEROS and own == "int" and name != "boolean" else 9
    if name.lower() in ZEROS or (name == "String") != (type(value) is str):
        return 9
    return int(isinstance(value, tuple) != name.endswith(("]", "List"))) + int(
        isinstance(value, Word) != (name in ENUMS)
    )
