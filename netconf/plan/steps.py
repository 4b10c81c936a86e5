"""A configuration as ordered steps, with shapes, the places of parameters and the blocks of updater state."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from netconf.diagnostics import NetconfError
from netconf.layers.base import NO_CLIPPING, GradientNormalization
from netconf.layers.configuration import OptimizationAlgorithm
from netconf.layers.params import ParamSpec
from netconf.layers.shape_errors import ShapeError
from netconf.network import Configuration, Link
from netconf.plan.inference import infer, keeps_steps
from netconf.plan.order import update_order
from netconf.preprocessors import Preprocessor
from netconf.shapes import InputType
from netconf.updaters import Updater

DTYPES = {"FLOAT": "float32", "DOUBLE": "float64", "HALF": "float16", "BFLOAT16": "float16"}


@dataclass(frozen=True, kw_only=True)
class Param(ParamSpec):
    """A parameter array with its place in the flat vector."""

    step: str
    slice: slice


@dataclass(frozen=True)
class Input:
    name: str
    type: InputType
    # As the builder, the short form or Keras stated it, with lengths that the layers may leave open.
    stated: InputType | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Step(Link):
    input_types: tuple[InputType, ...]
    output_type: InputType
    params: tuple[Param, ...]
    # The place of all its parameters in the flat vector.
    slice: slice
    gradient_normalization: GradientNormalization
    gradient_normalization_threshold: float

    @property
    def size(self) -> int:
        return sum(param.size for param in self.params)


@dataclass(frozen=True)
class Block:
    """Adjacent parameters with equal updaters. Their state is `updater.slots` arrays, one after the other."""

    updater: Updater
    state: slice
    slice: slice
    params: tuple[Param, ...]


@dataclass(frozen=True)
class Plan:
    inputs: tuple[Input, ...]
    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    blocks: tuple[Block, ...]
    seed: int
    dtype: str
    mini_batch: bool
    # The steps in a window of truncated BPTT, or None under standard backpropagation.
    tbptt: int | None
    optimization_algorithm: OptimizationAlgorithm
    # How the configuration's `update_order` departs from today's: see `netconf.plan.order.UpdateOrder`.
    l1_last: bool = False
    divide_last: bool = False

    @classmethod
    def of(cls, config: Configuration, input_types: Sequence[InputType] | None = None) -> Self:
        """Raises NetconfError if the shapes do not fit. `input_types` fixes the lengths that the file leaves open."""
        links = config.links()
        shapes = infer(links, config.input_names, input_types)
        if shapes.problems:
            raise NetconfError(*shapes.problems)
        steps = tuple(_steps(_without_idle(links, shapes.types, config.output_names), shapes.types))
        truncated = config.backprop_type == "TruncatedBPTT"
        stated = dict(zip(config.input_names, config.input_types or (), strict=False))
        return cls(
            inputs=tuple(Input(name, shapes.types[name], stated.get(name)) for name in config.input_names),
            steps=steps,
            outputs=config.output_names,
            blocks=tuple(_blocks(param for step in steps for param in step.params)),
            seed=config.settings.seed,
            dtype=DTYPES[config.data_type],
            mini_batch=config.settings.mini_batch,
            tbptt=config.tbptt_fwd_length if truncated else None,
            optimization_algorithm=config.settings.optimization_algo,
            **update_order(config)._asdict(),
        )

    @property
    def params(self) -> tuple[Param, ...]:
        return tuple(param for step in self.steps for param in step.params)

    @property
    def size(self) -> int:
        return int(self.steps[-1].slice.stop)

    @property
    def state_size(self) -> int:
        return int(self.blocks[-1].state.stop) if self.blocks else 0

    @property
    def keeps_steps(self) -> bool:
        """Whether no layer makes a sequence longer or shorter."""
        return all(keeps_steps(step.node, step.input_types) for step in self.steps)

    def types_for(self, inputs: Sequence[InputType]) -> dict[str, InputType]:
        """Of the inputs and of each step's output, by name. Raises ShapeError if a step does not fit."""
        types = {source.name: kind for source, kind in zip(self.inputs, inputs, strict=True)}
        for step in self.steps:
            types[step.name] = step.node.output_type(*(types[name] for name in step.inputs))
        return types

    def takes(self, inputs: Sequence[InputType]) -> bool:
        """Whether every step fits inputs of these types."""
        try:
            self.types_for(inputs)
        except ShapeError:
            return False
        return True

    def with_steps(self, steps: Sequence[Step], outputs: Sequence[str]) -> Self:
        """A plan for a part of the network, whose parameters stay where they are."""
        blocks = _blocks(param for step in steps for param in step.params)
        return replace(self, steps=tuple(steps), outputs=tuple(outputs), blocks=tuple(blocks))

    @property
    def state_layout(self) -> list[tuple[type[Updater], slice]]:
        """Equal for two plans when the updater state of one means the same in the other."""
        return [(type(block.updater), block.slice) for block in self.blocks]

    def step(self, name: str) -> Step:
        return self._steps_by_name[name]

    @cached_property
    def _steps_by_name(self) -> dict[str, Step]:
        return {step.name: step for step in self.steps}


def _without_idle(links: Iterable[Link], types: dict[str, InputType], outputs: Sequence[str]) -> Iterator[Link]:
    """Leaves out the preprocessors whose input is already what they make."""
    bypass: dict[str, str] = {}
    for link in links:
        inputs = tuple(bypass.get(name, name) for name in link.inputs)
        if isinstance(link.node, Preprocessor) and link.node.is_idle(types[inputs[0]]) and link.name not in outputs:
            bypass[link.name] = inputs[0]
        else:
            yield replace(link, inputs=inputs)


def _steps(links: Iterable[Link], types: dict[str, InputType]) -> Iterator[Step]:
    offset = 0
    for link in links:
        node, start, params = link.node, offset, []
        for spec in link.specs():
            params.append(Param(**vars(spec), step=link.name, slice=slice(offset, offset + spec.size)))
            offset += spec.size
        normalization, threshold = NO_CLIPPING if isinstance(node, Preprocessor) else node.clipping
        yield Step(
            **vars(link),
            input_types=tuple(types[name] for name in link.inputs),
            output_type=types[link.name],
            params=tuple(params),
            slice=slice(start, offset),
            gradient_normalization=normalization,
            gradient_normalization_threshold=threshold,
        )


def _blocks(params: Iterable[Param]) -> Iterator[Block]:
    def shared(param: Param) -> tuple[Updater, str | None]:
        # Parameters for pretraining share a block only within their layer.
        return param.updater, param.step if param.pretrain_only else None

    offset = 0
    for (updater, _), group in itertools.groupby(params, shared):
        members = tuple(group)
        start, stop = members[0].slice.start, members[-1].slice.stop
        state = slice(offset, offset + updater.slots * (stop - start))
        yield Block(updater, state, slice(start, stop), members)
        offset = state.stop
