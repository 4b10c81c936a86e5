"""Checking a caller's arrays against a network, and making a batch of them."""

import functools
from typing import Any, cast

from netconf.layers import Layer
from netconf.layers.embedding import EmbeddingSequenceLayer
from netconf.layers.wrappers import TimeDistributed, innermost
from netconf.losses import SparseMCXENT
from netconf.network import Configuration
from netconf.plan import Input, Plan, Step
from netconf.preprocessors import Flattening, Unflattening
from netconf.shapes import FeedForward, Recurrent
from netconf_runtime.backend import Backend
from netconf_runtime.engine.batch import mismatches
from netconf_runtime.engine.batch.arguments import as_arrays, as_masks
from netconf_runtime.engine.batch.arranging import agree, as_signal, as_target
from netconf_runtime.engine.batch.checks import are_class_numbers, is_feature_mask
from netconf_runtime.engine.batch.contents import Batch
from netconf_runtime.engine.batch.mismatches import Shape
from netconf_runtime.layers.layout import inner_axes


def scored_layer(step: Step) -> Layer | None:
    """The step's output layer, which a wrapper may hold, if it has one."""
    layer = innermost(step.node) if isinstance(step.node, Layer) else None
    return layer if layer and layer.is_output else None


def loss_of(step: Step) -> object:
    return getattr(scored_layer(step), "loss", None)


def holds_index_rows(plan: Plan, source: Input) -> bool:
    """Whether an input's rows are sequences of indices, which are masked and cut into windows like any others."""
    readers = [step.node for step in plan.steps if source.name in step.inputs]
    embeds = [isinstance(node, Layer) and isinstance(innermost(node), EmbeddingSequenceLayer) for node in readers]
    return isinstance(source.type, FeedForward) and bool(embeds) and all(embeds)


def _other_shapes(plan: Plan, source: Input) -> list[tuple[int | None, ...]]:
    """What the input's readers reshape it to. DL4J also takes examples that have been reshaped already."""
    readers = [step for step in plan.steps if source.name in step.inputs]
    return [step.output_type.shape for step in readers if isinstance(step.node, Flattening | Unflattening)]


class Intake:
    """Turns a caller's features, labels and masks into a `Batch`."""

    def __init__(self, config: Configuration, plan: Plan) -> None:
        self._outputs = [plan.step(name) for name in plan.outputs]
        self._sparse_outputs = [step for step in self._outputs if isinstance(loss_of(step), SparseMCXENT)]
        self._axes = [inner_axes(Recurrent() if holds_index_rows(plan, each) else each.type) for each in plan.inputs]
        self._label_axes = [inner_axes(step.output_type) for step in self._outputs]
        # Windows of truncated BPTT and the rows inside TimeDistributed have no last step to put a label at.
        parts = (part for step in self._outputs for _, part in step.node.walk())
        self._spreads_labels = bool(plan.tbptt) or any(isinstance(part, TimeDistributed) for part in parts)
        self._accepted = functools.lru_cache(maxsize=256)(functools.partial(_accepted, config, plan))

    def __call__(self, backend: Backend, x: Any, feature_mask: Any, y: Any = None, label_mask: Any = None) -> Batch:
        """Without `y`, a batch for inference."""
        batch = self.unverified(backend, x, feature_mask, y, label_mask)
        if batch.checks:
            backend.verify(batch.verify)
        return batch

    def unverified(self, backend: Backend, x: Any, feature_mask: Any, y: Any, label_mask: Any) -> Batch:
        """Checks the shapes, but leaves the checks of values in `Batch.checks`, since they make a GPU wait."""
        features = as_arrays(backend, x, len(self._axes), "features")
        if shapes := self._accepted(*[array.shape for array in features]):
            features = [array.reshape(shape) for array, shape in zip(features, shapes, strict=True)]
        examples, masks = len(features[0]), as_masks(backend, feature_mask, features, "feature masks")
        inputs = [as_signal(backend, axes, features[index], masks[index]) for index, axes in enumerate(self._axes)]
        checks = [is_feature_mask(backend, mask) for _, mask in inputs if mask is not None]
        if y is None:
            return Batch(inputs, {}, examples, examples, checks)
        labels = as_arrays(backend, y, len(self._outputs), "labels")
        masks = as_masks(backend, label_mask, labels, "label masks")
        targets = {
            step.name: as_target(backend, step, axes, own, mask, inputs[0], self._spreads_labels)
            for step, axes, own, mask in zip(self._outputs, self._label_axes, labels, masks, strict=True)
        }
        for step in self._sparse_outputs:
            checks.append(are_class_numbers(targets[step.name], inputs[0], step))
        return Batch(inputs, targets, examples, len(labels[0]), checks)


def _accepted(config: Configuration, plan: Plan, *given: Shape) -> tuple[Shape, ...] | None:
    """Checks the shapes of features. Gives the shapes to reshape them to, or None if they are right as they are."""
    shapes = [_declared(plan, source, shape) for source, shape in zip(plan.inputs, given, strict=True)]
    if len({shape[0] for shape in shapes}) > 1:
        raise mismatches.examples(shapes)
    sized_plan(config, plan, *given)
    pairs = zip(plan.inputs, shapes, strict=True)
    taken = tuple((shape[0], 1, *shape[1:]) if holds_index_rows(plan, source) else shape for source, shape in pairs)
    return None if taken == given else taken


def _declared(plan: Plan, source: Input, shape: Shape) -> Shape:
    """The shape in the axes that the input declares."""
    wanted = source.type.shape
    if shape[1:-1] == (1,) and holds_index_rows(plan, source):
        shape = shape[0], shape[2]
    if shape[1:] in _other_shapes(plan, source):
        shape = shape[0], *cast(Shape, wanted)
    if len(shape) != len(wanted) + 1 or 0 in shape or not agree(wanted, shape[1:]):
        raise mismatches.features(source, shape, len(plan.inputs))
    return shape


def sized_plan(config: Configuration, plan: Plan, *given: Shape) -> Plan:
    """The plan for features of these shapes. Lengths that the configuration leaves open may be too short for it."""
    shapes = (_declared(plan, source, shape)[1:] for source, shape in zip(plan.inputs, given, strict=True))
    types = [source.type.with_shape(shape) for source, shape in zip(plan.inputs, shapes, strict=True)]
    return plan if types == [source.type for source in plan.inputs] else Plan.of(config, types)
