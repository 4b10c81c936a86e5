"""DL4J's files do not state the size of their images or sequences, so sizes that fit are searched for."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.plan import Input, Plan
from netconf.shapes import InputType, Length, as_array, show
from netconf_runtime.export.job import Job
from netconf_runtime.unsupported import state_shape

Types = Sequence[InputType]

_LENGTHS = range(1, 2049)
# A layer that fixes only a product of lengths objects to none but the last, so earlier ones get several tries.
_TRIES = 6


class _Axis(NamedTuple):
    """An axis whose length is open, by the number of its input and its place in that input's shape."""

    input: int
    place: int
    is_features: bool


def _open_axes(types: Types) -> list[_Axis]:
    """The axes of unknown length. Those of features come first, since merged inputs constrain each other's."""
    axes = [
        _Axis(index, place, place == (len(kind.extent) if kind.channels_last else 0))
        for index, kind in enumerate(types)
        for place, length in enumerate(kind.shape)
        if length is None
    ]
    return sorted(axes, key=lambda axis: not axis.is_features)


def _with_length(types: Types, axis: _Axis, length: Length) -> Types:
    shape = list(types[axis.input].shape)
    shape[axis.place] = length
    return [kind.with_shape(shape) if index == axis.input else kind for index, kind in enumerate(types)]


def _fitting(plan: Plan, types: Types, axis: _Axis, lengths: Iterable[int]) -> Iterator[int]:
    return (length for length in lengths if plan.takes(_with_length(types, axis, length)))


def _choices(plan: Plan, types: Types, axis: _Axis) -> list[int]:
    """The shortest length that fits, and those near it that fit too."""
    least = next(_fitting(plan, types, axis, _LENGTHS), None)
    return list(_fitting(plan, types, axis, range(least, least + 64))) if least else []


def _is_free(plan: Plan, types: Types, axis: _Axis) -> bool:
    """Whether the layers take even a huge length. Several are tried, since a stride may have to divide it."""
    return any(_fitting(plan, types, axis, range(8192, 8192 + 32)))


def _is_time(job: Job, axis: _Axis) -> bool:
    source = job.plan.inputs[axis.input]
    return job.is_sequence(source) and axis.place == (0 if source.type.channels_last else len(source.type.shape) - 1)


def with_lengths_near(plan: Plan, types: Types, preferred: int) -> Types | None:
    """The types with each open length set to one that fits and is near `preferred`. None if there is none."""
    if not (axes := _open_axes(types)):
        return types
    near = 2 if len(types) > 1 and axes[0].is_features else preferred  # merged inputs share their features out
    lengths = _fitting(plan, types, axes[0], sorted(_LENGTHS, key=lambda length: abs(length - near - 0.25)))
    trials = (_with_length(types, axes[0], length) for length in itertools.islice(lengths, _TRIES))
    return next(filter(None, (with_lengths_near(plan, trial, preferred) for trial in trials)), None)


def with_stated_sizes(job: Job, fixes_images: bool) -> Job:
    """With the lengths that the model remembers of its inputs. One that the layers leave free stays open if it may."""
    types, stated = job.input_types, list(map(as_array, job.config.input_types or ()))
    if [type(kind) for kind in stated] != [type(kind) for kind in types]:
        return job
    whole = types
    for axis in _open_axes(types):
        whole = _with_length(whole, axis, stated[axis.input].shape[axis.place])
    if not job.plan.takes(whole):
        return job
    for axis in _open_axes(types):
        may_stay_open = _is_time(job, axis) or not (fixes_images or axis.is_features)
        if not (may_stay_open and _is_free(job.plan, whole, axis)):
            types = _with_length(types, axis, stated[axis.input].shape[axis.place])
    return replace(job, plan=Plan.of(job.config, types))


def with_fixed_sizes(job: Job) -> tuple[Job, list[Diagnostic]]:
    """For formats in which only the length of a sequence may stay open.

    Gives a warning where a few lengths fit, and an error where any does. The job then has sizes that merely fit, so
    that its layers can still be judged.
    """
    types, free, guessed = job.input_types, set(), set()
    for axis in _open_axes(types):
        if _is_time(job, axis):
            continue
        if not (lengths := _choices(job.plan, types, axis)):
            raise NetconfError(_unknown_size(job.plan.inputs[axis.input]))
        if _is_free(job.plan, types, axis):
            free.add(axis.input)
        elif len(lengths) > 1:
            guessed.add(axis.input)
        # The roundest is the likeliest. Networks for images of 28 take 28 to 31, 26 to 29 or 25 to 28.
        types = _with_length(types, axis, max(lengths, key=lambda length: length & -length))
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
    for axis in _open_axes(types):
        if axis.is_features and len(lengths := _choices(job.plan, types, axis)) == 1:
            types = _with_length(types, axis, lengths[0])
    return replace(job, plan=Plan.of(job.config, types))


def _unknown_size(source: Input) -> Diagnostic:
    message = f"the export needs arrays of fixed size, and the layers do not fix that of `{source.name}`"
    notes = (f"it takes examples of {show(source.type.shape)}",)
    return Diagnostic("N327", "error", message, notes=notes, help=state_shape())


def _guessed_size(source: Input, kind: InputType) -> Diagnostic:
    message = f"the network does not state the size of `{source.name}`; the export takes {show(kind.shape)}"
    return Diagnostic("N327", "warning", message, help=f"for another size, {state_shape()}")
