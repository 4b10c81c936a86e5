"""Evaluating Java's statements."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from netconf.formats.java.expressions import Expressions
from netconf.formats.java.library import Distinct
from netconf.formats.java.memory import DOUBT, Slot
from netconf.formats.java.project import type_name
from netconf.formats.java.syntax import Node
from netconf.formats.java.values import Unknown, Word

# A loop that adds nothing to a network for so many steps is taken to have an unknown length.
_PATIENCE = 3000


class Statements(Expressions):
    # The networks found so far, and the step at which one last grew.
    found: list[Any]
    last_progress = 0

    def run(self, statements: Iterable[Node | None]) -> None:
        for statement in statements:
            if statement and self.memory.is_live:
                self.evaluate(statement)

    @contextmanager
    def scope(self) -> Iterator[None]:
        outer = self.frame.variables
        self.frame.variables = inner = outer.new_child()
        yield
        self.frame.variables = outer
        for slot in inner.maps[0].values():
            self.memory.heap.pop(slot, None)

    @contextmanager
    def target_of(self, *jumps: str) -> Iterator[None]:
        """The ways that leave by these jumps go on after the block."""
        waiting, doubt = self.frame.jumps, self.memory.heap.get(DOUBT)
        outer = {jump: waiting.pop(jump, []) for jump in jumps}
        yield
        ends = [end for jump in jumps for end in waiting.pop(jump, [])]
        self.memory.join(ends)
        waiting |= outer
        if not any(waiting.values()):
            self.memory.heap[DOUBT] = doubt

    def declare(self, name: Node, kind: str) -> Slot:
        self.frame.variables[name.text] = slot = Slot(name.text, kind, name)
        return slot

    def _block(self, node: Node) -> None:
        with self.scope():
            self.run(node.children)

    _constructor_body = _static_initializer = _synchronized_statement = _finally_clause = _block

    def _expression_statement(self, node: Node) -> Any:
        return self.evaluate(node.children[0])

    def _local_variable_declaration(self, node: Node) -> None:
        for each in node.all("declarator"):
            slot = self.declare(each["name"], type_name(node["type"]))
            if "value" in each.fields:
                self.memory.store(slot, self.initial(each["value"], slot.type))

    def _if_statement(self, node: Node) -> None:
        if "alternative" not in node.fields and node["consequence"].of_kind("throw_statement"):
            self.evaluate(node["condition"])
            return  # a guard, as against a path that the user has yet to fill in
        ways = (functools.partial(self.run, [node.get(way)]) for way in ("consequence", "alternative"))
        self.branch(self.evaluate(node["condition"]), node["condition"].children[0], *ways)

    def _jump(self, to: str, value: Node | None = None) -> None:
        if value:
            self.memory.heap[to] = self.evaluate(value)
        self.frame.jumps[to] += self.memory.leave()

    def _return_statement(self, node: Node) -> None:
        self._jump("return", *node.children)

    def _yield_statement(self, node: Node) -> None:
        self._jump("yield", *node.children)

    def _break_statement(self, node: Node) -> None:
        self._jump(" ".join([node.kind.partition("_")[0], *(label.text for label in node.children)]))

    _continue_statement = _break_statement

    def _throw_statement(self, node: Node) -> None:
        self.memory.leave()

    def _labeled_statement(self, node: Node) -> None:
        with self.target_of(f"break {node.children[0].text}"):
            self.run(node.children[1:])

    def _try_statement(self, node: Node) -> None:
        """Nothing is taken to be thrown. A handler is still searched, since it may build what could not be loaded."""
        for handler in node.of_kind("catch_clause"):
            heap, jumps = self.memory.snapshot(), self.frame.jumps.copy()
            self.frame.jumps.clear()
            self.run([handler["body"]])
            self.memory.heap, self.memory.is_live, self.frame.jumps = heap, True, jumps
        self.run([node["body"], *node.of_kind("finally_clause")])

    _try_with_resources_statement = _try_statement

    def _switch_expression(self, node: Node) -> Any:
        subject, cases = self.evaluate(node["condition"]), node["body"].children
        is_word = isinstance(subject, Word | Unknown)

        def start_at(first: int) -> None:
            for case in cases[first:]:
                body = [child for child in case.children if child.kind != "switch_label"]
                if case.kind != "switch_rule":
                    self.run(body)
                elif self.memory.is_live:
                    self._jump("yield", *body)

        labels = [(index, label) for index, case in enumerate(cases) for label in case.of_kind("switch_label")]
        default = next((index for index, label in labels if not label.children), len(cases))
        options = [
            (index, each.text.rpartition(".")[2] if is_word and each.kind != "string_literal" else self.evaluate(each))
            for index, label in labels
            for each in label.children
        ]
        start = next((index for index, value in options if value == subject), None)
        doubt = Unknown.among(subject) or (start is None and Unknown.among(*(value for _, value in options)))
        self.memory.spend(len(cases))
        with self.scope(), self.target_of("break", "yield"):
            if doubt:
                starts = dict.fromkeys([*range(len(cases)), default])
                self.branch(doubt, node, *(functools.partial(start_at, start) for start in starts))
            else:
                start_at(default if start is None else start)
        return self.memory.heap.pop("yield", None)

    def _for_statement(self, node: Node) -> None:
        def test() -> Any:
            return self.evaluate(node["condition"]) if "condition" in node.fields else True

        with self.scope():
            self.run(node.all("init"))
            first = [True] * (node.kind == "do_statement")
            self._loop(node, lambda: first.pop() if first else test())

    _while_statement = _do_statement = _for_statement

    def _enhanced_for_statement(self, node: Node) -> None:
        items, counter = self.memory.contents(self.evaluate(node["value"])), itertools.count()

        def advance() -> Any:
            if not isinstance(items, tuple) or type(items) is Distinct:
                self.memory.forget(slot, getattr(items, "part_of", None))
                return items if isinstance(items, Unknown) else self.opaque(node["value"])
            if (index := next(counter)) < len(items):
                self.memory.store(slot, items[index])
            return index < len(items)

        with self.scope():
            slot = self.declare(node["name"], type_name(node["type"]))
            self._loop(node, advance)

    def _loop(self, node: Node, test: Callable[[], Any]) -> None:
        memory, start, condition = self.memory, self.memory.steps, True
        label = node.parent.children[0].text if node.parent and node.parent.kind == "labeled_statement" else ""

        def turn() -> None:
            with self.target_of("continue", f"continue {label}"):
                self.run([node["body"]])
            self.run(node.all("update"))

        with self.target_of("break"):
            while memory.is_live and (condition := test()) is True:
                if memory.steps - max(start, self.last_progress) > _PATIENCE:
                    condition = self.opaque(node.get("condition") or node.get("value") or node)
                    if node.kind == "enhanced_for_statement":
                        memory.forget(self.frame.variables[node["name"].text])
                    break
                turn()
            if memory.is_live and condition is not False:
                self.repeat(condition, node, turn, node.get("condition"))

    def repeat(self, condition: Any, node: Node, turn: Callable[[], object], test: Node | None = None) -> None:
        """Follows code that runs an unknown number of times, until no more values become unknown."""
        memory, count = self.memory, len(self.found)

        def again() -> None:
            turn()
            self.run([test])

        while True:
            del self.found[count:]  # an earlier turn saw values as known that are not
            before = memory.snapshot()
            self.branch(Unknown.among(condition), node, again, lambda: None)
            known = (key for key, value in (memory.initial | before).items() if not isinstance(value, Unknown))
            if not any(isinstance(memory.heap.get(key), Unknown) for key in known if key != DOUBT):
                return

    def _lambda_expression(self, node: Node) -> Any:
        def turn() -> None:
            with self.scope(), self.target_of("return"):
                given = node["parameters"]
                for parameter in given.children or [given]:
                    self.memory.forget(self.declare(parameter.get("name") or parameter, ""))
                self.run([node["body"]])

        result = self.memory.heap.get("return")
        self.repeat(Unknown({}), node, turn)
        self.memory.heap["return"] = result
        return self.opaque(node)
