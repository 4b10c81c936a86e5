"""Checking a caller's arrays against a network, and making a batch of them."""

import functools
from typing import Any

from netconf.layers import Layer
from netconf.layers.embedding import EmbeddingSequenceLayer
from netconf.layers.wrappers import innermost
from netconf.losses import SparseMCXENT
from netconf.network import Configuration
from netconf.plan import Input, Plan, Step
from netconf.preprocessors import Flattening, Unflattening
from netconf.shapes import FeedForward, Recurrent
from netconf_runtime.backend import Backend
from netconf_runtime.batch import mismatches
from netconf_runtime.batch.arguments import as_arrays, as_masks
from netconf_runtime.batch.arranging import agree, as_signal, as_target
from netconf_runtime.batch.checks import are_class_numbers, is_feature_mask
from netconf_runtime.batch.contents import Batch
from netconf_runtime.layout import inner_axes


def scored_layer(step: Step) -> Layer | None:
    """The step's output layer, which a wrapper may hold, if it has one."""
    layer = innermost(step.node) if isinstance(step.node, Layer) else None
    return layer if layer and layer.is_output else None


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
    def __init__(self, config: Configuration, plan: Plan) -> None:
        self._plan = plan
        self._outputs = [plan.step(name) for name in plan.outputs]
        self._sparse_outputs = [
            step for step in self._outputs if isinstance(getattr(scored_layer(step), "loss", None), SparseMCXENT)
        ]
        self._shapes = [source.type.shape for source in plan.inputs]
        self._other_shapes = [_other_shapes(plan, source) for source in plan.inputs]
        self._index_rows = [index for index, source in enumerate(plan.inputs) if holds_index_rows(plan, source)]
        self._axes = [inner_axes(Recurrent() if holds_index_rows(plan, each) else each.type) for each in plan.inputs]
        # Lengths that the configuration leaves open may still be too short for some layer.
        self._check_extents = functools.lru_cache(maxsize=256)(functools.partial(_check_extents, config, plan))

    def __call__(self, backend: Backend, x: Any, feature_mask: Any, y: Any = None, label_mask: Any = None) -> Batch:
        """Without `y`, a batch for inference."""
        batch = self.unverified(backend, x, feature_mask, y, label_mask)
        batch.verify()
        return batch

    def unverified(self, backend: Backend, x: Any, feature_mask: Any, y: Any, label_mask: Any) -> Batch:
        features = as_arrays(backend, x, len(self._plan.inputs), "features")
        for index in self._index_rows:
            if features[index].shape[1:-1] == (1,):
                features[index] = features[index][:, 0]
        for index, others in enumerate(self._other_shapes):
            if features[index].shape[1:] in others:
                features[index] = features[index].reshape(len(features[index]), *self._shapes[index])
        for source, shape, array in zip(self._plan.inputs, self._shapes, features, strict=True):
            if array.ndim != len(shape) + 1 or not array.size or not agree(shape, array.shape[1:]):
                raise mismatches.features(source, array.shape, len(features))
        labels = [] if y is None else as_arrays(backend, y, len(self._outputs), "labels")
        examples = len(features[0])
        if any(len(array) != examples for array in features):
            raise mismatches.examples(features)
        self._check_extents(tuple(array.shape[1:] for array in features))
        for index in self._index_rows:
            features[index] = features[index][:, None]
        masks = as_masks(backend, feature_mask, features, "feature masks")
        inputs = [as_signal(backend, *each) for each in zip(self._axes, features, masks, strict=True)]
        checks = [is_feature_mask(mask) for _, mask in inputs if mask is not None]
        if y is None:
            return Batch(inputs, {}, examples, checks=checks)
        masks = as_masks(backend, label_mask, labels, "label masks")
        targets = {
            step.name: as_target(backend, step, array, mask, inputs[0], examples)
            for step, array, mask in zip(self._outputs, labels, masks, strict=True)
        }
        checks += [are_class_numbers(targets[step.name], inputs[0], step) for step in self._sparse_outputs]
        return Batch(inputs, targets, examples, len(labels[0]), checks)


def _check_extents(config: Configuration, plan: Plan, shapes: tuple[tuple[int, ...], ...]) -> None:
    types = []
    for source, shape in zip(plan.inputs, shapes, strict=True):
        *extent, features = shape if source.type.channels_last else (*shape[1:], shape[0])
        types.append(source.type.with_extent(extent).with_features(features))
    if types != [source.type for source in plan.inputs]:
        Plan.of(config, types)
