"""The sizes of an export's inputs: those that the model states, or else those that fit its layers."""

from dataclasses import replace

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.plan import Input, Plan
from netconf.plan.probing import LENGTHS, Axis, Types, fitting, open_axes, with_length
from netconf.shapes import InputType, as_array, show
from netconf_runtime.export.job import Job
from netconf_runtime.unsupported import state_shape


def _choices(plan: Plan, types: Types, axis: Axis) -> list[int]:
    """The shortest length that fits, and those near it that fit too."""
    least = next(fitting(plan, types, axis, LENGTHS), None)
    return list(fitting(plan, types, axis, range(least, least + 64))) if least else []


def _is_free(plan: Plan, types: Types, axis: Axis) -> bool:
    """Whether the layers take even a huge length. Several are tried, since a stride may have to divide it."""
    return any(fitting(plan, types, axis, range(8192, 8192 + 32)))


def _is_time(job: Job, axis: Axis) -> bool:
    source = job.plan.inputs[axis.input]
    return job.is_sequence(source) and axis.place == (0 if source.type.channels_last else len(source.type.shape) - 1)


def with_stated_sizes(job: Job, fixes_images: bool) -> Job:
    """With the lengths that the model remembers of its inputs. One that the layers leave free stays open if it may."""
    types, stated = job.input_types, list(map(as_array, job.config.input_types or ()))
    if [type(kind) for kind in stated] != [type(kind) for kind in types]:
        return job
    whole = types
    for axis in open_axes(types):
        whole = with_length(whole, axis, stated[axis.input].shape[axis.place])
    if not job.plan.takes(whole):
        return job
    for axis in open_axes(types):
        may_stay_open = _is_time(job, axis) or not (fixes_images or axis.is_features)
        if not (may_stay_open and _is_free(job.plan, whole, axis)):
            types = with_length(types, axis, stated[axis.input].shape[axis.place])
    return replace(job, plan=Plan.of(job.config, types))


def with_fixed_sizes(job: Job) -> tuple[Job, list[Diagnostic]]:
    """For formats in which only the length of a sequence may stay open.

    Gives a warning where a few lengths fit, and an error where any does. The job then has sizes that merely fit, so
    that its layers can still be judged.
    """
    types, free, guessed = job.input_types, set(), set()
    for axis in open_axes(types):
        if _is_time(job, axis):
            continue
        if not (lengths := _choices(job.plan, types, axis)):
            raise NetconfError(_unknown_size(job.plan.inputs[axis.input]))
        if _is_free(job.plan, types, axis):
            free.add(axis.input)
        elif len(lengths) > 1:
            guessed.add(axis.input)
        # The roundest is the likeliest. Networks for images of 28 take 28 to 31, 26 to 29 or 25 to 28.
        types = with_length(types, axis, max(lengths, key=lambda length: length & -length))
    problems = [
        _unknown_size(source) if index in free else _guessed_size(source, types[index])
        for index, source in enumerate(job.plan.inputs)
        if index in free | guessed
    ]
    return replace(job, plan=Plan.of(job.config, types)), problems


def with_implied_features(job: Job) -> Job:
    """With the number of each input's features where only one fits, as for an input that is merged with a layer."""
    if len(types := job.input_types) == 1:
        return job
    for axis in open_axes(types):
        if axis.is_features and len(lengths := _choices(job.plan, types, axis)) == 1:
            types = with_length(types, axis, lengths[0])
    return replace(job, plan=Plan.of(job.config, types))


def _unknown_size(source: Input) -> Diagnostic:
    message = f"the export needs arrays of fixed size, and the layers do not fix that of `{source.name}`"
    notes = (f"it takes examples of {show(source.type.shape)}",)
    return Diagnostic("N327", "error", message, notes=notes, help=state_shape())


def _guessed_size(source: Input, kind: InputType) -> Diagnostic:
    message = f"the network does not state the size of `{source.name}`; the export takes {show(kind.shape)}"
    return Diagnostic("N327", "warning", message, help=f"for another size, {state_shape()}")
