"""From a caller's arrays, in DL4J's axes, to checked ones in the inner layout."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from netconf.diagnostics import NetconfError, error
from netconf.layers import Layer
from netconf.layers.embedding import EmbeddingSequenceLayer
from netconf.layers.wrappers import innermost
from netconf.losses import SparseMCXENT
from netconf.network import Configuration
from netconf.plan import Input, Plan, Step
from netconf.preprocessors import Flattening, Unflattening
from netconf.shapes import FeedForward, InputType, Recurrent
from netconf_runtime import mismatches
from netconf_runtime.backend import Array, Backend
from netconf_runtime.executor import Signal
from netconf_runtime.layers.base import Mask, Target
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.wrappers import last_steps
from netconf_runtime.layout import inner_axes

_SEQUENCE_RANK = 3


class Check(NamedTuple):
    """A condition on a batch's values. Reading `holds` makes the host wait, so an update reads it with its score."""

    holds: Array
    failure: Callable[[], NetconfError]


class Batch(NamedTuple):
    inputs: list[Signal]
    targets: dict[str, Target]
    examples: int
    labelled: int = 0
    """The examples of the first labels, which DL4J averages over. Space-to-batch makes them more than the input's."""
    checks: Sequence[Check] = ()

    def verify(self, results: Sequence[Array] | None = None) -> None:
        """`results` are the checks' values, if they are on the host already."""
        for check, holds in zip(self.checks, results or [check.holds for check in self.checks], strict=True):
            if not holds:
                raise check.failure()

    def windows(self, length: int) -> Iterator["Batch"]:
        """The pieces of truncated BPTT. What is not a sequence goes whole into each."""
        lengths = {len(x) for x, _ in (*self.inputs, *self.targets.values()) if x.ndim == _SEQUENCE_RANK}
        if len(lengths) > 1:
            raise error(
                "N404",
                f"truncated BPTT needs sequences of one length, not of {' and '.join(map(str, sorted(lengths)))} steps",
                help="pad features and labels to the same length, or set `backpropType` to Standard",
            )
        for start in range(0, max(lengths, default=1), length):
            cut = functools.partial(_window, slice(start, start + length))
            targets = {name: Target(*cut(*target)) for name, target in self.targets.items()}
            yield self._replace(inputs=[Signal(*cut(*signal)) for signal in self.inputs], targets=targets)


def _window(steps: slice, x: Array, mask: Mask) -> tuple[Array, Mask]:
    return (x[steps], None if mask is None else mask[steps]) if x.ndim == _SEQUENCE_RANK else (x, mask)


def listed(argument: Any, count: int) -> list[Any]:
    """The arrays in an argument that is one array, or a list with one for each of `count` inputs or outputs."""
    if not isinstance(argument, list | tuple):
        return [argument]
    holds_arrays = count > 1 or (len(argument) == 1 and (argument[0] is None or getattr(argument[0], "ndim", 0) > 1))
    return list(argument) if holds_arrays else [argument]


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
        features = _arrays(backend, x, len(self._plan.inputs), "features")
        for index in self._index_rows:
            if features[index].shape[1:-1] == (1,):
                features[index] = features[index][:, 0]
        for index, others in enumerate(self._other_shapes):
            if features[index].shape[1:] in others:
                features[index] = features[index].reshape(len(features[index]), *self._shapes[index])
        for source, shape, array in zip(self._plan.inputs, self._shapes, features, strict=True):
            if array.ndim != len(shape) + 1 or not array.size or not _agree(shape, array.shape[1:]):
                raise mismatches.features(source, array.shape, len(features))
        labels = [] if y is None else _arrays(backend, y, len(self._outputs), "labels")
        examples = len(features[0])
        if any(len(array) != examples for array in features):
            raise mismatches.examples(features)
        self._check_extents(tuple(array.shape[1:] for array in features))
        for index in self._index_rows:
            features[index] = features[index][:, None]
        masks = _masks(backend, feature_mask, features, "feature masks")
        inputs = [_signal(backend, *each) for each in zip(self._axes, features, masks, strict=True)]
        checks = [_some_step_counts(mask) for _, mask in inputs if mask is not None and mask.ndim == _SEQUENCE_RANK]
        if y is None:
            return Batch(inputs, {}, examples, checks=checks)
        masks = _masks(backend, label_mask, labels, "label masks")
        targets = {
            step.name: _target(backend, step, array, mask, inputs[0], examples)
            for step, array, mask in zip(self._outputs, labels, masks, strict=True)
        }
        checks += [_are_class_numbers(targets[step.name], inputs[0], step) for step in self._sparse_outputs]
        return Batch(inputs, targets, examples, len(labels[0]), checks)


def _agree(wanted: Sequence[int | None], given: Sequence[int]) -> bool:
    return all(length in (None, actual) for length, actual in zip(wanted, given, strict=True))


def _check_extents(config: Configuration, plan: Plan, shapes: tuple[tuple[int, ...], ...]) -> None:
    types = []
    for source, shape in zip(plan.inputs, shapes, strict=True):
        *extent, features = shape if source.type.channels_last else (*shape[1:], shape[0])
        types.append(source.type.with_extent(extent).with_features(features))
    if types != [source.type for source in plan.inputs]:
        Plan.of(config, types)


def _convert(backend: Backend, values: Any, what: str) -> Array:
    try:
        array = backend.asarray(values)
    except (TypeError, ValueError) as failure:
        remedy = "give a rectangular array of numbers; pad sequences of unequal length, and mask the padding"
        raise error("N403", f"the {what} are no array of numbers", notes=[str(failure)], help=remedy) from None
    return array if array.ndim else array[None]


def _arrays(backend: Backend, argument: Any, count: int, what: str) -> list[Array]:
    arrays = listed(argument, count)
    if len(arrays) != count:
        raise error(
            "N403", f"the network takes {count} arrays of {what}, not {len(arrays)}", help="give them as a list"
        )
    return [_convert(backend, array, what) for array in arrays]


def _masks(backend: Backend, argument: Any, arrays: list[Array], what: str) -> list[Mask]:
    """A single mask for several arrays serves those that are sequences."""
    masks = listed(argument, len(arrays))
    if len(masks) == 1 < len(arrays):
        masks = [masks[0] if array.ndim == _SEQUENCE_RANK else None for array in arrays]
    if len(masks) != len(arrays):
        raise error("N405", f"there are {len(masks)} {what} for {len(arrays)} arrays", help="give None for no mask")
    return [None if mask is None else _convert(backend, mask, what) for mask in masks]


def _inner_mask(backend: Backend, mask: Array, inner: Array, axes: tuple[int, ...], what: str) -> Array:
    """For `inner`, an array in the inner layout. A mask of the array's own rank may be broadcast over space."""
    given = mask.shape
    if mask.ndim == inner.ndim:
        mask = mask.transpose(axes)
    elif mask.ndim == inner.ndim - 1:
        mask = (mask.T if inner.ndim == _SEQUENCE_RANK else mask)[..., None]
    elif mask.size == len(inner) and inner.ndim > _SEQUENCE_RANK:
        mask = mask.reshape(-1, *[1] * (inner.ndim - 1))
    places = inner.shape[:-1]
    if mask.ndim == inner.ndim > _SEQUENCE_RANK and _agree([n if n > 1 else None for n in mask.shape[:-1]], places):
        mask = backend.xp.broadcast_to(mask, (*places, mask.shape[-1]))
    if mask.shape[:-1] != places or (what == "feature" and mask.shape[-1] != 1):
        raise mismatches.mask(what, given, places[::-1] if inner.ndim == _SEQUENCE_RANK else (*places, 1))
    return backend.contiguous(mask)


def _signal(backend: Backend, axes: tuple[int, ...], x: Array, mask: Mask) -> Signal:
    x = backend.contiguous(x.transpose(axes))
    if mask is None:
        return Signal(x, None)
    mask = _inner_mask(backend, mask, x, axes, "feature")
    return Signal(without_padding(backend, x, mask), mask)


def _target(backend: Backend, step: Step, labels: Array, mask: Mask, source: Signal, examples: int) -> Target:
    kind: InputType = step.output_type
    if labels.ndim == 1:
        labels = labels[:, None]
    if isinstance(kind, FeedForward) and labels.ndim == _SEQUENCE_RANK:  # the steps of sequences, as rows
        kind = Recurrent(format="NWC" if kind.time_distributed_format == "NWC" else "NCW")
    axes = inner_axes(kind)
    if labels.ndim == len(axes):
        labels = labels.transpose(axes)
    elif isinstance(kind, Recurrent) and len(labels) == examples and source.values.ndim == _SEQUENCE_RANK:
        labels, mask = _at_last_step(backend, labels, mask, source)
    else:
        raise mismatches.labels(step, labels.shape)
    labels = backend.contiguous(labels)
    return Target(labels, None if mask is None else _inner_mask(backend, mask, labels, axes, "label"))


def _at_last_step(backend: Backend, labels: Array, mask: Mask, source: Signal) -> tuple[Array, Array]:
    """One label for each sequence, as sequences that are masked everywhere else. The mask is [example, step]."""
    steps, examples, _ = source.values.shape
    last = (-1 if source.mask is None else last_steps(backend, source.mask)), backend.xp.arange(examples)
    spread, marks = backend.zeros((steps, examples, labels.shape[1])), backend.zeros((steps, examples))
    if mask is not None and mask.size != examples:
        raise mismatches.mask("label", mask.shape, (examples, 1))
    spread[last], marks[last] = labels, 1 if mask is None else mask.ravel()
    return spread, marks.T


def _some_step_counts(mask: Array) -> Check:
    seen = mask.any(axis=0)

    def failure() -> NetconfError:
        message = f"example {int(seen.argmin())} of the batch is masked at every step"
        return error("N405", message, help="leave the example out, or mark its steps with 1 in the feature mask")

    return Check(seen.all(keepdims=True), failure)


def _are_class_numbers(target: Target, source: Signal, step: Step) -> Check:
    numbers, mask = target.labels, source.mask if target.mask is None else target.mask
    classes = step.output_type.features or 0
    is_sound = (numbers >= 0) & (numbers < classes) & (numbers == numbers.round())
    if mask is not None and mask.shape == numbers.shape:
        is_sound |= mask == 0

    def failure() -> NetconfError:
        message = f"{step.label} has {classes} classes, but a label is {float(numbers[~is_sound][0]):g}"
        return error("N404", message, help=f"number the classes from 0 to {classes - 1}")

    return Check(is_sound.all(keepdims=True), failure)
