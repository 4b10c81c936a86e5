"""What an exporter is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from netconf.diagnostics import error
from netconf.network import Configuration
from netconf.plan import Input, Plan, Step
from netconf.preprocessors import RnnToCnnPreProcessor, RnnToFeedForwardPreProcessor
from netconf.shapes import InputType, Length, Recurrent, show
from netconf_runtime.backend import Array
from netconf_runtime.engine.batch import holds_index_rows
from netconf_runtime.export.encoding import Encoding
from netconf_runtime.inference.outputs import Meaning
from netconf_runtime.layers.parameters import view
from netconf_runtime.network import Network
from netconf_runtime.normalizers import Normalizer, Scaling

Shape = Sequence[Length]


class Probe(NamedTuple):
    """A batch to compare on: for each input, float32 values in DL4J's axes and a mask [example, step] or None."""

    inputs: list[Array]
    masks: list[Array | None]
    rows: Mapping[str, Array] | None = None
    """Each raw column's text as [example, step], for the export. Then `inputs` is its encoding, in float64."""


@dataclass(frozen=True, eq=False)
class Job:
    config: Configuration
    plan: Plan
    params: Array
    normalizer: Normalizer
    """To fold into the export. It is empty where there is none."""
    masks: bool = False
    streaming: bool = False
    class_names: tuple[str, ...] | None = None
    encoding: Encoding | None = None
    """If the export takes raw rows."""
    meanings: Mapping[str, Meaning] = field(default_factory=dict)
    """Of the outputs, by name, if it takes raw rows."""
    picture: Mapping[str, object] | None = None
    """The facts about the pictures that it takes, and their `description`."""
    package: str | None = None

    @classmethod
    def of(cls, net: Network, shapes: Sequence[Shape] | None, normalizer: bool, masks: bool, streaming: bool) -> Self:
        types = [source.type for source in net.plan.inputs] if shapes is None else _input_types(net.plan.inputs, shapes)
        stored = net.normalizer or Normalizer(())
        for index, scaling in enumerate(stored.features[: len(types)]):
            if scaling and scaling.kind != "image":
                types[index] = _fitted_to(scaling, types[index])
        plan, scalings = Plan.of(net.config, types), stored if normalizer else Normalizer(())
        return cls(net.config, plan, net.params, scalings, masks, streaming, net.metadata.class_names)

    @property
    def input_types(self) -> Sequence[InputType]:
        return [source.type for source in self.plan.inputs]

    def weights(self, step: Step) -> dict[str, Array]:
        """The step's parameters by name, in the shapes that the plan gives them."""
        return {param.name: view(self.params, param) for param in step.params}

    def feature_scaling(self, name: str) -> Scaling | None:
        """The normalizer's scaling of this input."""
        return dict(zip(self.config.input_names, self.normalizer.features, strict=False)).get(name)

    def label_scaling(self, name: str) -> Scaling | None:
        """The normalizer's scaling of this output's labels, which a prediction undoes."""
        return dict(zip(self.plan.outputs, self.normalizer.labels, strict=False)).get(name)

    def is_sequence(self, source: Input) -> bool:
        return isinstance(source.type, Recurrent) or holds_index_rows(self.plan, source)

    def has_steps_as_rows(self, name: str) -> bool:
        """Whether this step's examples are the steps of sequences, ordered by time."""
        while name not in self.config.input_names:
            step = self.plan.step(name)
            if isinstance(step.output_type, Recurrent):
                return False
            if isinstance(step.node, RnnToFeedForwardPreProcessor | RnnToCnnPreProcessor):
                return True
            name = step.inputs[0]
        return False

    def after_encoding(self) -> Self:
        """The rest of the work on a raw row, whose encoding includes the scaling of features."""
        return replace(self, normalizer=replace(self.normalizer, features=()))

    def with_every_output(self) -> Self:
        """The same network with the result of each step as an output, to find the first that differs."""
        plan = replace(self.plan, outputs=tuple(step.name for step in self.plan.steps))
        return replace(self, plan=plan, normalizer=replace(self.normalizer, labels=()))


def linear_map(scaling: Scaling) -> tuple[Array, Array, Array]:
    """Vectors for `scaled = (raw - origin) * factor + shift`, with a value for each feature or one for all."""
    origin, (low, high) = scaling.first.astype(np.float64).ravel(), scaling.target
    return origin, (high - low) / scaling.spread.astype(np.float64).ravel(), np.full_like(origin, low)


def scales_features(scaling: Scaling, kind: InputType) -> bool:
    """Whether all places are scaled alike. DL4J's normalizers go by axis 1, even where the features come last."""
    rank = len(kind.shape) + 1
    return scaling.kind == "image" or scaling.axis % rank == (rank - 1 if kind.channels_last else 1)


def _fitted_to(scaling: Scaling, kind: InputType) -> InputType:
    """The input type, with the length of the scaled axis taken from the normalizer if it was unknown."""
    shape = list(kind.shape)
    place = scaling.axis % (len(shape) + 1) - 1
    shape[place] = shape[place] or scaling.first.size
    return kind.with_shape(shape)


def _input_types(inputs: Sequence[Input], shapes: Sequence[Shape]) -> list[InputType]:
    wanted = [source.type.shape for source in inputs]
    if list(map(len, shapes)) != list(map(len, wanted)) or any(n is not None and n < 1 for s in shapes for n in s):
        raise error(
            "N321",
            f"the network takes examples of {' and '.join(map(show, wanted))}, not {' and '.join(map(show, shapes))}",
            help="give the lengths of one example for each input, without the batch",
        )
    return [source.type.with_shape(shape) for source, shape in zip(inputs, shapes, strict=True)]
