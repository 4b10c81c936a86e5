"""The state of an evaluation. Where a condition is unknown, both ways are followed, and what differs is unknown."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from netconf.diagnostics import NetconfError
from netconf.formats.java.syntax import Node
from netconf.formats.java.values import IN_DOUBT, Call, Made, Unknown, converted

MAX_STEPS = 1_000_000
_MAX_NAME = 80


@dataclass(eq=False)
class Slot:
    """A variable or a field."""

    name: str
    type: str
    node: Node


class Ref:
    """The identity of an array, a collection or a library's object. Its contents are in the heap."""


@dataclass(eq=False)
class Instance:
    """An object of one of the user's classes, or that class's static part."""

    owner: Node
    # By the class that declares each, since a subclass may have a field of the same name.
    fields: dict[tuple[Node, str], Slot]


# Each slot's value and each object's contents. No value is ever changed in place, so a shallow copy is a snapshot.
Heap = dict[Any, Any]
# The key of the unknown condition that led this way.
DOUBT = "doubt"


class Memory:
    def __init__(self, root: Node, defined: Mapping[str, Callable[[], Any]]) -> None:
        self.heap: Heap = {}
        # The static fields as their classes begin, for the ways on which a class has not been used yet.
        self.initial: Heap = {}
        # False after a `return`, `break`, `continue` or `throw`, until the way is joined again.
        self.is_live = True
        self.steps = 0
        self.used: set[str] = set()
        self._root, self._defined = root, defined
        self._meanings: dict[str, object] = {}

    def clear(self) -> None:
        self.heap, self.initial, self.is_live, self._meanings = {}, {}, True, {}

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            remedy = "move the code that builds the network into a file of its own"
            raise NetconfError(self._root.diagnostic("N107", "the source takes too many steps to evaluate", remedy))

    def unknown(self, name: str, node: Node, is_anonymous: bool = True) -> Any:
        """What the user defined under this name, or else an unknown value that asks for it."""
        self.spend(len(name) // 200)
        name = "".join(name.split())
        if len(name) > _MAX_NAME:
            name = f"value@{node.span[0]}"
        if name in self._defined:
            self.used.add(name)
            return self._defined[name]()
        return Unknown({name: node}, name, is_anonymous)

    def named(self, slot: Slot, value: Unknown, meaning: object) -> Any:
        """An unknown value under its variable's name, unless that name already means something else."""
        if self._meanings.setdefault(slot.name, meaning) != meaning and value.needs:
            return value
        return self._asked(slot, value.part_of)

    def store(self, slot: Slot, value: Any) -> Any:
        if isinstance(value, Unknown) and value.is_anonymous:
            value = self.named(slot, value, (value.name, *value.needs))
        self.heap[slot] = converted(value, slot.type)
        return self.heap[slot]

    def forget(self, slot: Slot, part_of: Ref | None = None) -> None:
        """Makes a variable unknown."""
        if slot.node.parent and slot.node.parent.kind == "formal_parameter":
            self._meanings.setdefault(slot.name, slot.node)
        self.heap[slot] = self._asked(slot, part_of)

    def _asked(self, slot: Slot, part_of: Ref | None) -> Any:
        value = converted(self.unknown(slot.name, slot.node, is_anonymous=False), slot.type)
        return replace(value, part_of=part_of) if isinstance(value, Unknown) else value

    def new(self, contents: Any) -> Any:
        """A reference to the contents, if they can be changed."""
        if not isinstance(contents, tuple | dict | Made):
            return contents
        self.heap[ref := Ref()] = contents
        return ref

    def contents(self, value: Any) -> Any:
        return self.heap.get(value) if isinstance(value, Ref) else value

    def resolved(self, value: Any) -> Any:
        """The value with each reference in it replaced by its present contents."""
        self.spend()
        match value := self.contents(value):
            case tuple():
                return tuple(map(self.resolved, value))
            case dict():
                return {self.resolved(key): self.resolved(item) for key, item in value.items()}
            case Made():
                return replace(value, calls=self.resolved(value.calls))
            case Call():
                return replace(value, args=self.resolved(value.args), settings=self.resolved(value.settings))
            case Instance():
                return Made(value.owner["name"].text, (Call("new", (), value.owner["name"]),))
        return value

    def snapshot(self) -> Heap:
        self.spend(len(self.heap) // 50)
        return dict(self.heap)

    def leave(self) -> list[Heap]:
        """Ends this way, and gives its state, if it is live, for a later `join`."""
        ends, self.is_live = [self.snapshot()] if self.is_live else [], False
        return ends

    def join(self, ends: Iterable[Heap]) -> None:
        """Goes on from the present state and from all of these."""
        for other in ends:
            if not self.is_live:
                self.heap, self.is_live = other, True
                continue
            self.heap, other = self.initial | self.heap, self.initial | other
            self.spend(len(other) // 10)
            doubt = Unknown.among(self.heap.get(DOUBT), other.get(DOUBT), Unknown({}))
            assert doubt
            changed = {key: theirs for key, theirs in other.items() if self.heap.setdefault(key, theirs) is not theirs}
            for key, theirs in changed.items():
                if (ours := self.heap[key]) != theirs or type(ours) is not type(theirs):
                    self.heap[key] = self._either(key, ours, theirs, doubt)

    def _either(self, key: object, ours: Any, theirs: Any, doubt: Unknown) -> Any:
        """A number is asked for by its variable's name, and an object by the condition that chooses it."""
        first, second = self.contents(ours), self.contents(theirs)
        if isinstance(first, Made) and isinstance(second, Made) and first.is_open and second.is_open:
            self.spend(len(first.calls) // 10)
            pairs = itertools.takewhile(lambda pair: pair[0] is pair[1], zip(first.calls, second.calls, strict=False))
            common = tuple(call for call, _ in pairs) or first.calls[:1]
            made = replace(first, calls=(*common, Call(IN_DOUBT, (doubt,), first.node)))
            return self.new(made) if isinstance(ours, Ref) else made
        either = Unknown.among(doubt, ours, theirs) or doubt
        is_object = isinstance(ours, Ref) or isinstance(theirs, Ref)
        if isinstance(key, Slot) and key.name and not (is_object and either.needs):
            return self.named(key, either, key.node)
        return either
