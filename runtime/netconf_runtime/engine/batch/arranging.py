"""Moving features, labels and their masks from DL4J's axes into the inner layout."""

from collections.abc import Sequence

from netconf.plan import Step
from netconf.shapes import FeedForward, InputType, Recurrent
from netconf_runtime.backend import Array, Backend
from netconf_runtime.engine.batch import mismatches
from netconf_runtime.engine.batch.contents import SEQUENCE_RANK
from netconf_runtime.engine.stages import Signal
from netconf_runtime.layers.base import Mask, Target
from netconf_runtime.layers.layout import inner_axes
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.wrappers import last_steps


def agree(wanted: Sequence[int | None], given: Sequence[int]) -> bool:
    return all(length in (None, actual) for length, actual in zip(wanted, given, strict=True))


def inner_mask(backend: Backend, mask: Array, inner: Array, axes: tuple[int, ...], what: str) -> Array:
    """For `inner`, an array in the inner layout. A mask of the array's own rank may be broadcast over space."""
    given = mask.shape
    if mask.ndim == inner.ndim:
        mask = mask.transpose(axes)
    elif mask.ndim == inner.ndim - 1:
        mask = (mask.T if inner.ndim == SEQUENCE_RANK else mask)[..., None]
    elif mask.size == len(inner) and inner.ndim > SEQUENCE_RANK:
        mask = mask.reshape(-1, *[1] * (inner.ndim - 1))
    places = inner.shape[:-1]
    if mask.ndim == inner.ndim > SEQUENCE_RANK and agree([n if n > 1 else None for n in mask.shape[:-1]], places):
        mask = backend.xp.broadcast_to(mask, (*places, mask.shape[-1]))
    if mask.shape[:-1] != places or (what == "feature" and mask.shape[-1] != 1):
        raise mismatches.mask(what, given, places[::-1] if inner.ndim == SEQUENCE_RANK else (*places, 1))
    return backend.contiguous(mask)


def _laid_out(backend: Backend, x: Array) -> Array:
    """A GPU's graph copies its arguments anyway, so a copy here would only cost the host one more launch."""
    return x if backend.is_asynchronous else backend.contiguous(x)


def as_signal(backend: Backend, axes: tuple[int, ...], x: Array, mask: Mask) -> Signal:
    x = _laid_out(backend, x.transpose(axes))
    if mask is None:
        return Signal(x, None)
    mask = inner_mask(backend, mask, x, axes, "feature")
    return Signal(without_padding(backend, x, mask), mask)


def as_target(
    backend: Backend, step: Step, axes: tuple[int, ...], labels: Array, mask: Mask, source: Signal, spreads: bool
) -> Target:
    """`axes` are the inner ones of the step's output.

    One label for each sequence stays a matrix, for the output layer to place, unless it `spreads` over the source.
    """
    kind: InputType = step.output_type
    if not labels.size:
        raise mismatches.labels(step, labels.shape)
    if labels.ndim == 1:
        labels = labels[:, None]
    if labels.ndim == SEQUENCE_RANK and isinstance(kind, FeedForward):  # the steps of sequences, as rows
        kind = Recurrent(format="NWC" if kind.time_distributed_format == "NWC" else "NCW")
        axes = inner_axes(kind)
    if labels.ndim == len(axes):
        labels = labels.transpose(axes)
    elif isinstance(kind, Recurrent) and source.values.ndim == SEQUENCE_RANK and len(labels) == source.values.shape[1]:
        if mask is not None and mask.size != len(labels):
            raise mismatches.mask("label", mask.shape, (len(labels), 1))
        if not spreads:
            return Target(backend.contiguous(labels), None if mask is None else backend.contiguous(mask.reshape(-1, 1)))
        labels, mask = _at_last_step(backend, labels, mask, source)
    else:
        raise mismatches.labels(step, labels.shape)
    labels = _laid_out(backend, labels)
    return Target(labels, None if mask is None else inner_mask(backend, mask, labels, axes, "label"))


def _at_last_step(backend: Backend, labels: Array, mask: Mask, source: Signal) -> tuple[Array, Array]:
    """One label for each sequence, as sequences that are masked everywhere else. The mask is [example, step]."""
    steps, examples, _ = source.values.shape
    last = (-1 if source.mask is None else last_steps(backend, source.mask)), backend.xp.arange(examples)
    spread, marks = backend.zeros((steps, examples, labels.shape[1])), backend.zeros((steps, examples))
    spread[last], marks[last] = labels, 1 if mask is None else mask.ravel()
    return spread, marks.T
