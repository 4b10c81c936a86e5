"""Conditions on a batch's values."""

from typing import Any, cast

from netconf.diagnostics import NetconfError, error
from netconf.plan import Step
from netconf_runtime.backend import Array, Backend
from netconf_runtime.engine.batch.contents import SEQUENCE_RANK, Check
from netconf_runtime.engine.stages import Signal
from netconf_runtime.layers.base import Target


def is_feature_mask(backend: Backend, mask: Array) -> Check:
    """Checks that a mask holds only 0 and 1, and leaves each sequence at least one step."""

    def holds() -> Array:
        is_flag = mask == (mask != 0)
        is_sound: Any = is_flag & mask.any(axis=0) if mask.ndim == SEQUENCE_RANK else is_flag
        return cast(Array, is_sound.all(keepdims=True))

    def failure() -> NetconfError:
        is_flag = mask == (mask != 0)
        if not is_flag.all():
            remedy = "mark what counts with 1 and padding with 0; to weight examples or steps, use the label mask"
            return error("N405", f"the feature mask holds {float(mask[~is_flag][0]):g}", help=remedy)
        message = f"example {int(mask.any(axis=0).argmin())} of the batch is masked at every step"
        return error("N405", message, help="leave the example out, or mark its steps with 1 in the feature mask")

    return Check(backend.derive(holds), failure)


def are_class_numbers(target: Target, source: Signal, step: Step) -> Check:
    numbers, mask = target.labels, source.mask if target.mask is None else target.mask
    classes = step.output_type.features or 0
    is_sound = (numbers >= 0) & (numbers < classes) & (numbers == numbers.round())
    if mask is not None and mask.shape == numbers.shape:
        is_sound |= mask == 0

    def failure() -> NetconfError:
        message = f"{step.label} has {classes} classes, but a label is {float(numbers[~is_sound][0]):g}"
        return error("N404", message, help=f"number the classes from 0 to {classes - 1}")

    return Check(is_sound.all(keepdims=True), failure)
