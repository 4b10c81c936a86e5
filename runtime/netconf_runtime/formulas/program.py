"""Formulas recorded as flat lists of instructions, which is the form that back ends run."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from netconf_runtime.formulas.derivatives import gradients
from netconf_runtime.formulas.expression import Expr, Level


class Instruction(NamedTuple):
    op: str
    args: tuple[int, ...]
    """Positions of earlier instructions."""
    level: Level
    value: float


class Output(NamedTuple):
    instruction: int
    level: Level


@dataclass(frozen=True)
class Program:
    """Reads arrays and scalars, and writes arrays. An array at `Level.ROW` has a last axis of length 1."""

    inputs: tuple[Level, ...]
    instructions: tuple[Instruction, ...]
    outputs: tuple[Output, ...]

    def __hash__(self) -> int:
        return hash(self.text)

    @cached_property
    def text(self) -> str:
        """Equal for equal programs. A string remembers its hash, so this is the quick key for caches."""
        return repr(self)

    @cached_property
    def scalar_count(self) -> int:
        return max((int(step.value) + 1 for step in self.instructions if step.op == "scalar"), default=0)

    @cached_property
    def operations(self) -> Counter[str]:
        """How often each operation is done for one element."""
        return Counter(step.op for step in self.instructions if step.level is Level.ELEMENT)

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        """The levels of the inputs, and then of the outputs."""
        return (*self.inputs, *(output.level for output in self.outputs))

    @cached_property
    def is_elementwise(self) -> bool:
        """Whether rows may be cut or joined at will."""
        by_row = any(step.level is Level.ROW or step.op == "width" for step in self.instructions)
        return not by_row and Level.ROW not in self.levels

    @cached_property
    def accumulating(self) -> "Program":
        """Takes one more array for each output, and adds it to that output."""
        inputs, instructions, outputs = list(self.inputs), list(self.instructions), []
        for result, level in self.outputs:
            instructions.append(Instruction("array", (), level, len(inputs)))
            instructions.append(Instruction("add", (len(instructions) - 1, result), level, 0.0))
            inputs.append(level)
            outputs.append(Output(len(instructions) - 1, level))
        return Program(tuple(inputs), tuple(instructions), tuple(outputs))

    def then(self, other: "Program") -> "Program":
        """Gives this program's one output to the other as its first input. The other's further inputs come last."""
        instructions, moved = list(self.instructions), list[int]()
        for op, args, level, value in other.instructions:
            if op == "array" and value == 0:
                moved.append(self.outputs[0].instruction)
                continue
            moved.append(len(instructions))
            renumbered = value + len(self.inputs) - 1 if op == "array" else value
            instructions.append(Instruction(op, tuple(moved[arg] for arg in args), level, renumbered))
        outputs = tuple(Output(moved[index], level) for index, level in other.outputs)
        return Program((*self.inputs, *other.inputs[1:]), tuple(instructions), outputs)


class Recorder:
    """Hands out a program's inputs, in the order in which its caller will pass them."""

    def __init__(self) -> None:
        self._arrays: list[Level] = []
        self._scalars = 0

    def array(self, level: Level = Level.ELEMENT) -> Expr:
        self._arrays.append(level)
        return Expr("array", level=level, value=len(self._arrays) - 1)

    def arrays(self, count: int) -> list[Expr]:
        return [self.array() for _ in range(count)]

    def scalar(self) -> Expr:
        self._scalars += 1
        return Expr("scalar", value=self._scalars - 1)

    def program(self, results: Sequence[Expr], levels: Sequence[Level] | None = None) -> Program:
        """The program that computes `results`, each shared part once. `levels` are theirs, by default ELEMENT."""
        positions: dict[Instruction, int] = {}
        placed: dict[Expr, int] = {}

        def place(node: Expr) -> int:
            if node.op == "with_slope":
                return place(node.args[0])
            if node not in placed:
                instruction = Instruction(node.op, tuple(map(place, node.args)), node.level, node.value)
                placed[node] = positions.setdefault(instruction, len(positions))
            return placed[node]

        outputs = tuple(map(Output, map(place, results), levels or [Level.ELEMENT] * len(results)))
        return Program(tuple(self._arrays), tuple(positions), outputs)


class Formula:
    """A function of some arrays and then some scalars, as a program and the program of its gradient."""

    def __init__(self, function: Callable[..., Expr], *levels: Level, differentiated: int = 1) -> None:
        """`levels` describe the arguments (by default one array); the first `differentiated` get gradients."""
        self._function = function
        self._levels = levels or (Level.ELEMENT,)
        self._differentiated = differentiated

    def _record(self) -> tuple[Recorder, list[Expr], Expr]:
        recorder = Recorder()
        inputs = [recorder.scalar() if level is Level.SCALAR else recorder.array(level) for level in self._levels]
        return recorder, inputs, self._function(*inputs)

    @cached_property
    def forward(self) -> Program:
        recorder, _, result = self._record()
        return recorder.program([result], [result.level])

    @cached_property
    def backward(self) -> Program:
        """Takes the arrays of `forward` and then the result's gradient."""
        recorder, inputs, result = self._record()
        wanted = inputs[: self._differentiated]
        slopes = gradients([result], [recorder.array(result.level)], wanted)
        return recorder.program(slopes, [node.level for node in wanted])
