"""Evaluating calls. The user's own methods are followed, and calls on a builder are recorded. Nothing is run."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from netconf.formats.java import library
from netconf.formats.java.api import ENUMS, NETWORKS, SETTINGS, classes
from netconf.formats.java.expressions import ZEROS, Frame
from netconf.formats.java.memory import DOUBT, Instance, Memory, Ref, Slot
from netconf.formats.java.project import CLASSES, Project, is_static, members, type_name
from netconf.formats.java.statements import Statements
from netconf.formats.java.syntax import Node
from netconf.formats.java.values import (
    ESCAPED,
    IN_DOUBT,
    ON_LAYER,
    Call,
    Made,
    Unknown,
    Word,
    converted,
    is_number,
    parts,
)
from netconf.formats.source import Source

_MAX_CALL_DEPTH = 16
_FIELDS = ("field_declaration", "constant_declaration")
_EXPLICIT = "explicit_constructor_invocation"
METHODS = ("method_declaration", "constructor_declaration")


class Found(NamedTuple):
    """A network's builder, and its call of `build`."""

    made: Made
    node: Node
    # The methods that lead to it, from the outermost; or the field that holds it.
    names: tuple[str, ...]
    # The finished network, and the unknown condition under which it was built.
    ref: Ref | None = None
    doubt: Unknown | None = None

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
            before = self.memory.snapshot()
            self.memory.heap[owner] = True
            self._initialize(holder, owner, static=True)
            if owner.source is not self.starts_in:
                self.forget_changeable(holder)
            self.memory.initial |= {key: value for key, value in self.memory.heap.items() if key not in before}
        return holder

    def forget_changeable(self, holder: Instance) -> None:
        """Makes the fields unknown that a method may have changed by now."""
        files = {owner.enclosing("program") or owner for owner in self.project.lineage(holder.owner)}
        self.memory.spend(len(holder.fields) // 10)
        for slot in holder.fields.values():
            if any(slot.name in self.project.changeable(file) for file in files):
                self.memory.forget(slot)

    def _lose_track(self, holder: Instance | None) -> None:
        """After a method of the user's that is not followed."""
        for each in filter(None, (holder, *map(self.statics, self.scopes()))):
            self.forget_changeable(each)

    def _initialize(self, holder: Instance, owner: Node, static: bool) -> None:
        with self.inside(Frame(owner, None if static else holder)):
            for member in members(owner):
                if member.kind == "enum_constant" and static:
                    slot = holder.fields.setdefault((owner, member["name"].text), Slot("", "", member))
                    self.memory.heap[slot] = Word(member["name"].text)
                elif member.kind in ("block", "static_initializer") and is_static(member) == static:
                    self.run([member] * (owner.kind != "program"))
                elif member.kind in _FIELDS and is_static(member) == static:
                    for each in member.all("declarator"):
                        slot = Slot(each["name"].text, type_name(member["type"]), each["name"])
                        slot = holder.fields.setdefault((owner, slot.name), slot)
                        if "value" in each.fields:
                            self.memory.store(slot, self.initial(each["value"], slot.type))
                        else:  # a framework or a subclass may set it, so its zero is not relied on
                            self.memory.forget(slot)

    def instantiate(self, owner: Node) -> Instance:
        """An object with its fields initialized, before any constructor. An inner one shares those of the outer."""
        outer = self.frame.this.fields if self.frame.this and not is_static(owner) else {}
        this = Instance(owner, {key: slot for key, slot in outer.items() if key[0] is owner.enclosing(*CLASSES)})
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
                    kind = parameter.children[-2].text
                    self.memory.heap[slot] = self.memory.new(tuple(converted(each, kind) for each in args[index:]))
                else:
                    self.memory.heap[slot] = converted(args[index], slot.type)
            if method.kind == "constructor_declaration" and not method["body"].of_kind(_EXPLICIT):
                self._construct(self.project.constructing(self.frame.owner, skip=1), this, [], method)
            self.memory.heap.pop("return", None)
            self.run([method["body"]])
        return converted(self.memory.heap.pop("return", Unknown({})), (method.get("type") or method["name"]).text)

    def _construct(self, owners: list[Node], this: Instance | None, args: Sequence[Any], node: Node) -> None:
        if constructor := self._overload(owners, "new", args):
            self.invoke(constructor, this, args)
        elif this and (args or owners):
            self._escape(node, args)
            built = {
                base for owner in owners or self.project.lineage(this.owner) for base in self.project.lineage(owner)
            }
            for (owner, _), slot in this.fields.items():
                if owner in built:
                    self.memory.forget(slot)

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
        owners = self.project.constructing(self.frame.owner, skip=node["constructor"].kind == "super")
        args = self._arguments(node)
        if owners:
            self._construct(owners, self.frame.this, args, node)
        else:  # a library's class
            self._escape(node, args)

    def _object_creation_expression(self, node: Node) -> Any:
        name, args, memory = type_name(node["type"]), self._arguments(node), self.memory
        *outer, last = self.project.qualified(name, self.frame.owner).split(".")
        if node.of_kind("class_body"):  # an anonymous class, whose methods may run at any time
            changed = self.project.changeable(node)
            mentioned = {each.text: each for each in node.walk() if each.kind == "identifier"}
            memory.spend(len(node.text) // 10)
            for slot in filter(None, map(self.slot, mentioned.values())):
                if slot.name in changed:
                    memory.forget(slot)
                elif isinstance(memory.contents(memory.heap.get(slot)), Made):
                    self._escape(node, [memory.heap[slot]])
            return self._escape(node, args)
        owner = self.project.find(name, self.frame.owner)
        if owner and not (last == "Builder" and owner.of_kind("superclass")):  # that is a custom layer's
            if len(self._callers) > _MAX_CALL_DEPTH:
                return self._escape(node, args)
            this = self.instantiate(owner)
            self._construct(self.project.constructing(owner), this, args, node)
            return this
        if last in (*library.LISTS, *library.MAPS, *library.SETS):
            items = memory.contents(args[0]) if args and not is_number(args[0]) else ()
            return memory.new(self.attempt(node, library.collection, last, items))
        if last in ("ListBuilder", "GraphBuilder") and len(args) == 1:
            return self._call(args[0], Call("list" if last == "ListBuilder" else "graphBuilder", (), node), node)
        if last == "ConvolutionLayerSetup" and args:  # up to 0.9, this sets a builder's input
            return self._call(args[0], Call("cnnInputSize", tuple(args[1:]), node), node)
        if last in ("Integer", "Long", "Double", "Float") and len(args) == 1:
            return converted(args[0], last)
        self._escape(node, [each for each in args if isinstance(memory.contents(each), Made | Instance)])
        is_builder = last == "Builder" and bool(outer)
        return memory.new(Made(outer[-1] if is_builder else last, (Call("new", tuple(args), node),), is_builder))

    def _method_reference(self, node: Node) -> Any:
        holder = self.receiver(node.children[0])
        if isinstance(holder, Instance):
            self._lose_track(holder)
        return self._escape(node, [holder])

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
            if any(name in self.project.declared(owner) for owner in owners) or library.WRITERS.fullmatch(name):
                self._lose_track(this)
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
            if not library.READERS.fullmatch(call.name):
                self.forget_changeable(holder)
        elif isinstance(holder, _LayerOf):
            if call.name.startswith("set"):
                self._record(
                    holder.network, memory.heap[holder.network], Call(ON_LAYER, (holder.index, call), call.node)
                )
            return holder if call.name == "getLayer" else self._part(holder.network, self.opaque(node))
        elif isinstance(contents, Made) and (contents.kind, call.name, len(call.args)) == ("list", "getConf", 1):
            return _LayerOf(holder, call.args[0])
        elif isinstance(contents, Made) and (contents.is_open or call.name.startswith("set")):
            return self._record(holder, contents, call)
        elif isinstance(contents, Unknown):
            if call.name in ("equals", "equalsIgnoreCase", "toLowerCase", "toUpperCase", "intValue", "doubleValue"):
                return Unknown.among(contents, *call.args)
            if library.WRITERS.fullmatch(call.name) and isinstance(changed := memory.contents(contents.part_of), Made):
                self._record(contents.part_of, changed, Call(ESCAPED, (), call.node))
        elif (change := library.CHANGES.get((type(contents), call.name))) and isinstance(holder, Ref):
            memory.spend(len(contents) // 100)
            args = map(memory.contents, call.args) if call.name == "addAll" else call.args
            memory.heap[holder] = self.attempt(node, lambda: library.bounded(change(contents, *args)))
            return self.opaque(node)
        else:
            kinds = (kind for kind in type(contents).__mro__ if call.name in library.METHODS.get(kind, ()))
            if kind := next(kinds, None):
                self._escape(node, call.args if call.name == "toArray" else ())
                return memory.new(self.attempt(node, library.METHODS[kind][call.name], contents, *call.args))
        if not library.READERS.fullmatch(call.name):
            self._escape(node, [holder, *call.args])
        whole = holder if isinstance(contents, Made) else getattr(contents, "part_of", None)
        return self._part(whole, self._result(Unknown({}), holder, call, node))

    def _part(self, whole: Any, value: Any) -> Any:
        """The value of a getter, which may be a way to change the object."""
        return replace(value, part_of=whole) if isinstance(value, Unknown) and isinstance(whole, Ref) else value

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
            elif isinstance(value, Instance):
                self.forget_changeable(value)
            elif isinstance(value, Ref) and isinstance(contents, tuple | dict):
                name = next(
                    (key.name for key, held in self.memory.heap.items() if held is value and isinstance(key, Slot)), ""
                )
                self.memory.spend(len(self.memory.heap) // 50)
                self.memory.heap[value] = self.memory.contents(self.memory.unknown(name or node.text, node))
                inner = contents.values() if isinstance(contents, dict) else contents
                self._escape(node, [each for each in inner if isinstance(each, Ref)])
        return self.opaque(node)

    def _record(self, ref: Any, made: Made, call: Call) -> Any:
        memory, doubt = self.memory, self.memory.heap.get(DOUBT)
        memory.spend(len(made.calls) // 100)
        if made.kind == SETTINGS and call.name in NETWORKS:
            return memory.new(Made(call.name, (replace(call, settings=ref),), is_open=True))
        if made.kind in NETWORKS:
            self.last_progress = memory.steps
            call = replace(call, settings=memory.contents(made.calls[0].settings))
        if call.name == "clone":
            return memory.new(made)
        if call.name.startswith("get"):
            return self._part(ref, self.opaque(call.node.parent or call.node))
        if not made.is_open and made.kind in classes():
            self._changed_late(memory.resolved(made), call.node)
        made = replace(made, calls=(*made.calls, call), is_open=made.is_open and call.name != "build")
        ref = Ref() if call.name == "build" else ref
        memory.heap[ref] = made
        if made.kind in NETWORKS and call.name == "build":
            methods = [frame.method for frame in (*self._callers, self.frame) if frame.method]
            places = methods or filter(None, [call.node.enclosing("variable_declarator")])
            names = tuple(each["name"].text for each in places)
            self.found.append(Found(memory.resolved(made), call.node, names, ref, doubt))
        elif made.kind in NETWORKS and not made.is_open:
            memory.spend(len(self.found) // 10)
            for index, found in enumerate(self.found):
                if found.ref is ref:
                    is_sure = doubt is None or doubt is found.doubt or call.name == ESCAPED
                    self._amend(index, memory.resolved(call) if is_sure else Call(IN_DOUBT, (doubt,), call.node))
        return ref

    def _amend(self, index: int, call: Call) -> None:
        """Adds a later call to a network that was found."""
        found = self.found[index]
        self.found[index] = found._replace(made=replace(found.made, calls=(*found.made.calls, call)))

    def _changed_late(self, part: Made, node: Node) -> None:
        """A finished network holds the very layers that it was given, so their setters still reach it."""
        for index, found in enumerate(self.found):
            held = [*parts(found.made), *parts(found.made.calls[0].settings)]
            self.memory.spend(len(held) // 10)
            if part in held:
                self._amend(index, Call(ESCAPED, (), node))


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
