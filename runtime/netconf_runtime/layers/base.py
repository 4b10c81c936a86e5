"""What a layer is: a forward pass that returns its own backward pass. No batch data stays on a layer.

Arrays are contiguous, in the axes of `layout`. A mask has the axes of its array, the last of length 1.
Neither pass changes the arrays that it is given, and a backward pass is called at most once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from netconf.layers.params import Order
from netconf.shapes import InputType
from netconf_runtime.backend import Array, Backend, Epilogue, Scalars
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.random import Generator

Config = TypeVar("Config")
Mask = Array | None
State = Any
"""What a layer carries from one piece of a sequence to the next. None at the start."""


@dataclass(frozen=True)
class Site:
    """A layer's place in its network."""

    name: str
    label: str
    backend: Backend
    """The back end that holds the layer's constants. A pass computes with the back end of its `Run`."""
    input_types: tuple[InputType, ...]
    output_type: InputType
    input_order: Order
    """How DL4J would hold the input in memory, which decides the elements that dropout drops."""
    needs_input_gradient: bool
    is_output: bool = False
    is_read: bool = False
    """Whether a later step takes its result, as may happen even to an output."""
    gradient_density: float = 1
    """The share of its result's gradient that is expected not to be zero."""
    ends_at_last_step: bool = False
    """Whether it is inside a LastTimeStep."""


class Target(NamedTuple):
    """An output's labels and their mask. If sequences get a matrix, each row is the label of a last step."""

    labels: Array
    mask: Mask


@dataclass(slots=True)
class Run:
    """What one pass through the network shares."""

    backend: Backend
    examples: int
    random: Generator
    training: bool = False
    streaming: bool = False
    iteration: int = 0
    epoch: int = 0
    targets: Mapping[str, Target] = field(default_factory=dict)
    """By the name of the output layer. A layer that has a target gives its loss."""
    updating: bool = False
    """Whether an update follows, provided that the loss is finite."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """The network's inputs, each with its mask, by name."""
    scoring: bool = False
    """Whether the loss is wanted."""
    epilogue: Epilogue | None = None
    """Later steps that the layer is to apply to its result. With any but None, no backward pass will follow."""

    def numbers(self, function: Callable[["Run"], Sequence[float]]) -> Scalars:
        """Scalars that depend on the iteration or the random generator. A replay calls `function` again for them."""
        return self.backend.numbers(lambda: function(self))


class Pass(NamedTuple):
    y: Array
    mask: Mask
    backward: Callable[[Any], Any]
    """Takes the gradient of `y`, writes those of the parameters, and returns that of the input (a list for a vertex).

    It may return None where the site needs no input gradient. An output that no step reads is given None.
    """
    state: State = None
    loss: Array | None = None
    """Terms whose sum is the loss."""


class Node(ABC, Generic[Config]):
    output_order: Order = "C"
    takes_noise: ClassVar[bool] = False
    """For custom layers: apply both dropout and weight noise, whatever the schema's `applied_noise` says."""
    _is_replayable: ClassVar[bool] = False

    def __init__(self, config: Config, site: Site) -> None:
        self.config = config
        self.site = site

    def __init_subclass__(cls, replayable: bool = False) -> None:
        """`replayable=True` makes `can_replay` true. A subclass with passes of its own does not inherit it."""
        super().__init_subclass__()
        if replayable or (vars(cls).keys() & {"forward", "join"} and "can_replay" not in vars(cls)):
            cls._is_replayable = replayable
            cls.can_replay = Node.can_replay  # type: ignore[method-assign]

    def can_replay(self, training: bool) -> bool:
        """Whether its passes touch arrays only through the back end's operations, and so can be recorded."""
        return self._is_replayable

    def end_epoch(self, params: Params) -> None:
        """Called after each epoch, for a layer that sets a parameter by what it has seen."""


class Layer(Node[Config]):
    """A node with one input."""

    @abstractmethod
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass: ...


class Vertex(Node[Config]):
    """A node with any number of inputs."""

    @abstractmethod
    def join(self, xs: Sequence[Array], masks: Sequence[Mask], params: Params, state: State, run: Run) -> Pass: ...
