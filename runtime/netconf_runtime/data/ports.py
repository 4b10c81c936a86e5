"""What data must look like to enter and leave a network."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from netconf import activations, losses
from netconf.layers import Layer
from netconf.layers.embedding import EmbeddingLayer, EmbeddingSequenceLayer
from netconf.layers.wrappers import innermost
from netconf.plan import Input, Plan, Step
from netconf.preprocessors import FeedForwardToCnnPreProcessor
from netconf.shapes import ConvolutionalFlat, Length, show

Task = Literal["classes", "multilabel", "values"]  # one of several; a yes or no for each output; numbers
DISTANCES = losses.MSE | losses.MAE | losses.L1 | losses.L2


@dataclass(frozen=True)
class Port:
    """An input or an output of a network. A length of None takes any."""

    name: str
    size: Length = None  # features, channels or classes
    extent: tuple[Length, ...] = ()  # the lengths of time or space
    channels_last: bool = False
    indices: bool = False  # a class arrives as its number, as for an embedding, and not one-hot
    task: Task | None = None
    is_unbounded: bool = False  # an output that can take any number, so that its labels may be scaled
    squeezed: bool = False  # a sequence of indices as [examples, steps]
    own_steps: bool = False  # an output that may have other steps than the features
    stated: tuple[Length, ...] = ()  # the steps, or the height and width, that the model was made for

    @property
    def is_sequence(self) -> bool:
        return len(self.extent) == 1

    @property
    def stated_steps(self) -> Length:
        return self.stated[0] if self.is_sequence and self.stated else None

    @property
    def picture_size(self) -> tuple[int, int] | None:
        """The height and width of the pictures that it was made for, whole or flattened."""
        match self.stated or self.extent:
            case (int(height), int(width)):
                return height, width
        return None

    @property
    def for_one_label(self) -> Self:
        """The port for one label for each sequence. It is a vector if only the network knows the last step."""
        return replace(self, extent=()) if self.own_steps and self.is_sequence else self

    @property
    def axis(self) -> int:
        return -1 if self.channels_last else 1

    @property
    def time_axis(self) -> int:
        return 1 if self.channels_last else -1

    @property
    def width(self) -> Length:
        return 1 if self.indices else self.size

    @property
    def shape(self) -> tuple[Length, ...]:
        if self.squeezed:
            return self.extent
        return (*self.extent, self.width) if self.channels_last else (self.width, *self.extent)

    def describe(self) -> str:
        names = {0: [], 1: ["steps"], 2: ["height", "width"]}.get(len(self.extent), ["depth", "height", "width"])
        extent = [name if length is None else str(length) for name, length in zip(names, self.extent, strict=True)]
        width = [] if self.squeezed else [show([self.width])]
        return f"[examples, {', '.join(extent + width if self.channels_last else width + extent)}]"


@dataclass(frozen=True)
class Ports:
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    dtype: Any = np.float32
    tbptt_length: int | None = None
    plan: Plan | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(
            tuple(_input(plan, each) for each in plan.inputs),
            tuple(_output(plan.step(name), not plan.keeps_steps) for name in plan.outputs),
            np.float64 if plan.dtype == "float64" else np.float32,
            plan.tbptt,
            plan,
        )

    def take_pictures(self, size: Sequence[int]) -> bool:
        """Whether the layers fit this height and width. True unless the network's one input is a picture."""
        if self.plan is None or len(self.inputs) > 1 or len(self.inputs[0].extent) != 2:
            return True
        return self.plan.takes([self.plan.inputs[0].type.with_extent(tuple(size))])


def _layer(step: Step) -> object:
    return innermost(step.node) if isinstance(step.node, Layer) else step.node


def _input(plan: Plan, source: Input) -> Port:
    name, kind = source.name, source.type
    readers = [step for step in plan.steps if name in step.inputs]
    stated = _stated_lengths(source, readers)
    if readers and readers[0].name.endswith("/preprocessor"):
        readers = [step for step in plan.steps if readers[0].name in step.inputs]
    for layer in (_layer(step) for step in readers):
        if isinstance(layer, EmbeddingSequenceLayer):
            return Port(name, layer.n_in, (None,), indices=True, squeezed=not kind.extent)
        if isinstance(layer, EmbeddingLayer):
            return Port(name, layer.n_in, kind.extent, kind.channels_last, indices=True)
    # Of inputs that are merged, the layers settle only the total size.
    size = kind.features or (source.stated.features if isinstance(source.stated, type(kind)) else None)
    return Port(name, size, kind.extent, kind.channels_last, stated=stated)


def _stated_lengths(source: Input, readers: Sequence[Step]) -> tuple[Length, ...]:
    if isinstance(source.stated, ConvolutionalFlat):
        return source.stated.height, source.stated.width
    if readers and isinstance(readers[0].node, FeedForwardToCnnPreProcessor):
        return readers[0].output_type.extent
    return source.stated.extent if source.stated else ()


def _output(step: Step, own_steps: bool) -> Port:
    kind = step.output_type
    layer = _layer(step)
    loss, activation = getattr(layer, "loss", None), getattr(layer, "activation", None)
    task: Task = "values"
    if isinstance(loss, losses.BinaryXENT | losses.MultiLabel):
        task = "multilabel"
    elif isinstance(activation, activations.Softmax) or isinstance(loss, losses.CrossEntropy):
        task = "multilabel" if kind.features == 1 else "classes"
    size = loss.label_width if isinstance(loss, losses.MixtureDensity) else kind.features
    is_unbounded = isinstance(activation, activations.Identity) and isinstance(loss, DISTANCES)
    indices = isinstance(loss, losses.SparseMCXENT)
    return Port(step.name, size, kind.extent, kind.channels_last, indices, task, is_unbounded, own_steps=own_steps)
