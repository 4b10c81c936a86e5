"""The operations of a lowered network, as ONNX."""

import functools
from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from onnx import ValueInfoProto

from netconf.activations import Activation
from netconf.plan import Step
from netconf.shapes import InputType
from netconf_runtime.backend import Array
from netconf_runtime.export.lowering.machine import FEATURES, RULES, LoweredCell, Machine, Margins, Reduction, Rule
from netconf_runtime.export.onnx import recurrent, sliding, tensors
from netconf_runtime.export.onnx.formulas import evaluated, native
from netconf_runtime.export.onnx.graph import END, FLOAT, INTEGER, OnnxGraph, Tensor
from netconf_runtime.export.onnx.tensors import SEQUENCE_RANK, Masked, extent_axes, feature_axis
from netconf_runtime.formulas.program import Program
from netconf_runtime.unsupported import Unsupported

OWN_RULES: dict[type, Rule] = {}
"""For the nodes that only ONNX expresses."""


class Onnx(Machine):
    name = "ONNX"
    rules: ClassVar[ChainMap[type, Rule]] = ChainMap(OWN_RULES, RULES)

    def __init__(self, graph: OnnxGraph, sources: Sequence[Masked], examples: Tensor, streaming: bool) -> None:
        self.graph = graph
        self.streaming = streaming
        self.next_states: list[ValueInfoProto] = []
        self._source_masks = [source.mask for source in sources]
        self._examples = examples

    def begin(self, step: Step) -> None:
        self.graph.scope = step.name

    def placeholder(self, kind: InputType) -> Masked:
        return Masked(self.graph.variable("refused", len(kind.extent) + 2))

    def cleared(self, x: Masked) -> Masked:
        return x.holding(x.filled(0) * x.mask) if x.mask else x

    def joined(self, xs: Sequence[Masked], full: Sequence[bool]) -> Sequence[Masked]:
        if all(x.mask is xs[0].mask for x in xs):
            return xs
        masks = [x.mask for x, counts in zip(xs, full, strict=True) if counts]
        mask = self.graph.op("Max", *masks) if masks and all(masks) else None
        return [Masked(self.cleared(x).values, mask) for x in xs]

    def masked_like(self, x: Masked, source: Masked) -> Masked:
        has_same_steps = x.mask is None or any(x.mask is mask for mask in self._source_masks)
        return Masked(x.values, source.mask) if source.mask and has_same_steps else x

    def activate(self, activation: Activation, z: Masked) -> Masked:
        if operator := native(activation, feature_axis(z.values)):
            op, attributes = operator
            return z.holding(z.values.op(op, **attributes))
        y: Masked = super().activate(activation, z)
        return y

    def evaluate(self, program: Program, x: Masked, *others: Masked | Array) -> Masked:
        arrays = [each.values if isinstance(each, Masked) else self._spread(each, x.values.rank) for each in others]
        return x.holding(evaluated(program, feature_axis(x.values), [x.values, *arrays])[0])

    def _spread(self, constant: Array, rank: int) -> Tensor:
        """From the axes of one example, features last, to those of the graph."""
        constant = constant.reshape(*[1] * (rank - 1 - constant.ndim), *constant.shape)
        return self.graph.tensor(constant[:, None] if rank == SEQUENCE_RANK else np.moveaxis(constant, -1, 0))

    def linear(self, x: Masked, weights: Array, bias: Array | None = None) -> Masked:
        values = x.values
        if values.rank > SEQUENCE_RANK:
            return x.holding(values.op("Conv", weights.T.reshape(*weights.T.shape, *[1] * (values.rank - 2)), bias))
        if values.rank < SEQUENCE_RANK:
            return x.holding(values.op("Gemm", weights, bias))
        return x.holding(values @ weights if bias is None else values @ weights + bias)

    def lookup(self, x: Masked, table: Array, is_one_hot: bool) -> Masked:
        if is_one_hot:
            indices = x.values.op("ArgMax", axis=-1, dtype=INTEGER)
        else:  # Gather fails for an index past the end, but would count a negative one from there
            is_index = x.values.op("Floor").op("Abs").op("Equal", x.values)
            indices = is_index.where(x.values.op("Min", len(table)), len(table)).cast(INTEGER)
        return x.holding(self.graph.op("Gather", table, indices.squeeze(-1), rank=x.values.rank, dtype=FLOAT))

    def recur(self, x: Masked, recurrence: LoweredCell) -> Masked:
        shape = [recurrence.layer.n_out]
        states = [self._state(letter, shape) for letter in recurrence.states] if self.streaming else None
        y, last = recurrent.recur(x, recurrence, states)
        for state, following in zip(states or (), last, strict=False):
            self._carry(state, following, shape)
        return self.cleared(x.holding(y))

    def with_history(self, x: Masked, steps: int, features: int) -> Masked:
        if x.mask:
            raise Unsupported("cannot stream a masked batch", "export with masks or with streaming, but not both")
        history = self._state("history", [steps, features])
        extended = self.graph.op("Concat", history.transpose(1, 0, 2), x.values, axis=0)
        self._carry(history, extended.cut(0, -steps).transpose(1, 0, 2), [steps, features])
        return Masked(extended)

    def _state(self, label: str, shape: Sequence[int]) -> Tensor:
        return self.graph.input(self.graph.unique(f"{self.graph.scope}.{label}"), ["batch", *shape])

    def _carry(self, state: Tensor, following: Tensor, shape: Sequence[int]) -> None:
        name = self.graph.unique(f"{state.name}.next")
        self.next_states.append(self.graph.output(name, following, ["batch", *shape]))

    def reverse(self, x: Masked) -> Masked:
        return _both(x, lambda array: array.cut(0, -1, -END, -1))

    def last_step(self, x: Masked) -> Masked:
        if x.mask is None:
            return Masked(x.values.op("Gather", self.graph.tensor(-1, INTEGER), rank=2))
        last = tensors.present(x.mask).cast(FLOAT).op("ArgMax", axis=0, select_last_index=1, dtype=INTEGER)
        return Masked(tensors.take_steps(x.values, last).squeeze(0))

    def repeat(self, x: Masked, steps: int | Masked) -> Masked:
        if isinstance(steps, int):
            return _both(x, lambda array: array.expand(steps, 1, 1))
        return steps.holding(x.values.expand(steps.values.length(0), 1, 1))

    def to_rows(self, x: Masked) -> Masked:
        return _both(x, lambda array: array.op("Flatten", axis=2, rank=2))

    def to_steps(self, x: Masked, like: Masked | None = None) -> Masked:
        examples = like.values.length(1) if like else self._examples
        y = _both(x, lambda array: array.reshape(-1, examples, array.length(1)))
        return like.holding(y.values) if like else y

    def flatten(self, x: Masked, image: InputType) -> Masked:
        return _both(x, lambda array: tensors.to_dl4j(array, image).op("Flatten", axis=1, rank=2))

    def unflatten(self, x: Masked, image: InputType) -> Masked:
        y = tensors.from_dl4j(x.values.reshape(0, *(length or -1 for length in image.shape)), image)
        return Masked(y, x.mask and x.mask.unsqueeze(*extent_axes(y)))

    convolve = staticmethod(sliding.convolve)
    deconvolve = staticmethod(sliding.deconvolve)
    pool = staticmethod(sliding.pool)

    def pool_all(self, x: Masked, reduction: Reduction, collapse: bool) -> Masked:
        axes, op = extent_axes(x.values), {"MAX": "Max", "SUM": "Sum", "AVG": "Mean"}[reduction]
        if x.mask is None or x.values.rank > SEQUENCE_RANK:
            mask = x.mask and x.mask.reduce("Max", axes, not collapse)
            return Masked(x.filled(0).reduce(op, axes, not collapse), mask)
        count = tensors.present(x.mask).reduce("Sum", axes, not collapse).cast(FLOAT)
        if reduction == "MAX":
            y = x.filled(sliding.LOWEST).reduce(op, axes, not collapse)
        else:
            y = x.filled(0).reduce("Sum", axes, not collapse)
        return Masked(count.op("Equal", 0).where(0.0, y / count if reduction == "AVG" else y))

    def resize(self, x: Masked, margins: Margins) -> Masked:
        y = x.values
        for axis, (before, after) in zip(extent_axes(y), margins, strict=True):
            if min(before, after) < 0:
                y = y.cut(axis, -before, after or END)
        if max(map(max, margins)) > 0:
            y = y.pad(extent_axes(y), margins)
        if x.mask is None or y.rank > SEQUENCE_RANK:
            return x.holding(y)
        first, length = tensors.region(x.mask)
        return Masked(y, tensors.mask_of(first, (length + sum(margins[0])) * length.op("Min", 1), y.length(0)))

    def upsample(self, x: Masked, factors: Sequence[int]) -> Masked:
        is_sequence = x.values.rank == SEQUENCE_RANK
        scales = np.array([*factors, 1, 1] if is_sequence else [1, 1, *factors], np.float32)

        def enlarged(array: Tensor) -> Tensor:
            return array.op("Resize", None, scales, mode="nearest")

        return _both(x, enlarged) if is_sequence else x.holding(enlarged(x.values))

    def concatenate(self, xs: Sequence[Masked], axis: int) -> Masked:
        place = _place(xs[0].values, axis)
        concatenated = functools.partial(self.graph.op, "Concat", axis=place)
        if place != 0 or not any(x.mask for x in xs):
            return xs[0].holding(concatenated(*(x.values for x in xs)))
        masks = (x.mask or tensors.ones_for(x.values) for x in xs)
        return Masked(concatenated(*(self.cleared(x).values for x in xs)), concatenated(*masks))

    def cut(self, x: Masked, axis: int, start: int, stop: int) -> Masked:
        place = _place(x.values, axis)
        y = _both(x, lambda array: array.cut(place, start, stop))
        return y if place == 0 else x.holding(y.values)


def _place(x: Tensor, axis: int) -> int:
    return feature_axis(x) if axis == FEATURES else extent_axes(x)[axis]


def _both(x: Masked, change: Callable[[Tensor], Tensor]) -> Masked:
    return Masked(change(x.values), x.mask and change(x.mask))
