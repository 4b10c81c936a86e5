"""The operations that a target provides, and the table of what each layer does with them."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np

from netconf.activations import Activation, Identity
from netconf.layers.recurrent import BaseRecurrentLayer
from netconf.layers.window import Window
from netconf.network import Node
from netconf.plan import Step
from netconf.shapes import InputType
from netconf_runtime.backend import Array
from netconf_runtime.formulas.activations import activate
from netconf_runtime.formulas.expression import Expr, Level
from netconf_runtime.formulas.program import Formula, Program
from netconf_runtime.unsupported import Unsupported

Value = Any
"""A machine's own handle on an array, and on its mask if it has one."""
Margins = Sequence[tuple[int, int]]
Reduction = Literal["MAX", "SUM", "AVG"]
Rule = Callable[..., Value]
"""Takes the machine, the node, its Context and its inputs."""
AnyRule = TypeVar("AnyRule", bound=Rule)

FEATURES = -1
"""As an axis. Those of time or space count from 0."""
RULES: dict[type, Rule] = {}


def lowers(*schemas: type, table: dict[type, Rule] = RULES) -> Callable[[AnyRule], AnyRule]:
    def register(rule: AnyRule) -> AnyRule:
        table.update(dict.fromkeys(schemas, rule))
        return rule

    return register


@dataclass(frozen=True)
class Context:
    """What a rule knows of the step that it lowers."""

    weights: Mapping[str, Array]
    kinds: tuple[InputType, ...]
    """Of the node's inputs."""
    sources: Mapping[str, Value]
    """The network's inputs, by name."""
    follows_sequence: bool
    ends_at_last_step: bool = False

    @property
    def kind(self) -> InputType:
        return self.kinds[0]

    def receiving(self, kind: InputType) -> "Context":
        return replace(self, kinds=(kind,))


class LoweredCell(NamedTuple):
    """`cell` maps blocks of `x @ weights + bias`, the states and the vectors to the next states.

    The first state is the output, and its product with `recurrent` is added to the first blocks.
    """

    layer: BaseRecurrentLayer
    cell: Program
    weights: Array
    recurrent: Array
    bias: Array
    vectors: Sequence[Array]
    states: str
    """A letter for each."""


def by_place(array: Array, kind: InputType) -> Array:
    """An array shaped like one of DL4J's examples, with its features last."""
    return array if kind.channels_last else np.moveaxis(array, 0, -1)


class Machine(ABC):
    """Records operations. Where it has masks, each result is what the runtime gives, at padded places too."""

    name: str
    streaming: bool
    rules: ClassVar[Mapping[type, Rule]] = RULES

    def lower(self, node: Node, ctx: Context, *xs: Value) -> Value:
        if type(node) not in self.rules:
            raise Unsupported(f"({type(node).__name__}) has no exporter")
        return self.rules[type(node)](self, node, ctx, *xs)

    def require_whole(self, kind: InputType, reason: str = "works across steps") -> None:
        """Refuses streaming, for a node that needs the whole sequence at once."""
        if self.streaming and len(kind.extent) == 1:
            raise Unsupported(f"{reason}, so it cannot stream", "export without streaming, and pass whole sequences")

    def apply(self, formula: Callable[..., Expr], *inputs: Value | Array) -> Value:
        """A formula's rows run over the features. A constant is a vector of features, or is shaped `by_place`."""
        return self.evaluate(Formula(formula, *[Level.ELEMENT] * len(inputs)).forward, *inputs)

    def activate(self, activation: Activation, z: Value) -> Value:
        return z if isinstance(activation, Identity) else self.apply(functools.partial(activate, activation), z)

    def cleared(self, x: Value) -> Value:
        """`x` with zeros at its masked places."""
        return x

    def joined(self, xs: Sequence[Value], full: Sequence[bool]) -> Sequence[Value]:
        """The inputs of a merge, each with the mask that the result gets. Those that are not `full` are broadcast."""
        return xs

    def masked_like(self, x: Value, source: Value) -> Value:
        """`x` with the mask of one of the network's inputs, if that has one for the same steps."""
        return x

    @abstractmethod
    def begin(self, step: Step) -> None:
        """Names the operations that follow after this step."""

    @abstractmethod
    def placeholder(self, kind: InputType) -> Value:
        """Stands for the result of a refused step, so that later steps can be judged too."""

    @abstractmethod
    def evaluate(self, program: Program, x: Value, *others: Value | Array) -> Value: ...

    @abstractmethod
    def linear(self, x: Value, weights: Array, bias: Array | None = None) -> Value:
        """`x @ weights + bias` at each place."""

    @abstractmethod
    def lookup(self, x: Value, table: Array, is_one_hot: bool) -> Value:
        """The table's row for each index. An index outside the table is an error when the export runs."""

    @abstractmethod
    def recur(self, x: Value, recurrence: LoweredCell) -> Value: ...

    @abstractmethod
    def reverse(self, x: Value) -> Value:
        """Reverses the steps, padding included."""

    @abstractmethod
    def last_step(self, x: Value) -> Value: ...

    @abstractmethod
    def repeat(self, x: Value, steps: int | Value) -> Value:
        """A sequence with the vector at each of so many steps, or at each step of another sequence."""

    @abstractmethod
    def with_history(self, x: Value, steps: int, features: int) -> Value:
        """Puts the stream's last `steps` steps before `x`. They are zeros at the start of a stream."""

    @abstractmethod
    def to_rows(self, x: Value) -> Value:
        """Makes each step an example of its own."""

    @abstractmethod
    def to_steps(self, x: Value, like: Value | None = None) -> Value:
        """The reverse of `to_rows`, for the network's own batch or that of another sequence."""

    @abstractmethod
    def flatten(self, x: Value, image: InputType) -> Value: ...

    @abstractmethod
    def unflatten(self, x: Value, image: InputType) -> Value: ...

    @abstractmethod
    def convolve(self, x: Value, window: Window, kernel: Array, bias: Array | None, by_channel: bool = False) -> Value:
        """The kernel is [*window, input, output], or `by_channel` [*window, input, outputs of that input]."""

    @abstractmethod
    def deconvolve(self, x: Value, window: Window, kernel: Array, bias: Array | None) -> Value:
        """The kernel is [*window, output, input]."""

    @abstractmethod
    def pool(self, x: Value, window: Window, reduction: Reduction) -> Value:
        """Padding is left out, and a window that holds nothing else gives zero."""

    @abstractmethod
    def pool_all(self, x: Value, reduction: Reduction, collapse: bool) -> Value: ...

    @abstractmethod
    def resize(self, x: Value, margins: Margins) -> Value:
        """Adds zeros around each axis of time or space. Negative margins crop."""

    @abstractmethod
    def upsample(self, x: Value, factors: Sequence[int]) -> Value: ...

    @abstractmethod
    def concatenate(self, xs: Sequence[Value], axis: int) -> Value: ...

    @abstractmethod
    def cut(self, x: Value, axis: int, start: int, stop: int) -> Value: ...
