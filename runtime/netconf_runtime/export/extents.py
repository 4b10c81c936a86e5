"""DL4J's files do not state the size of their images or sequences, so sizes that fit are searched for."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.layers.shape_errors import Misfit
from netconf.plan import Input, Plan
from netconf.shapes import InputType, Length, as_array, show
from netconf_runtime.export.job import Job
from netconf_runtime.unsupported import STATE_SHAPE

Types = Sequence[InputType]

LONGEST = 2048
# A layer that fixes only a product of lengths objects to none but the last, so earlier ones get several tries.
_TRIES = 6


def fits(plan: Plan, inputs: Types) -> bool:
    types = {source.name: kind for source, kind in zip(plan.inputs, inputs, strict=True)}
    try:
        for step in plan.steps:
            types[step.name] = step.node.output_type(*(types[name] for name in step.inputs))
    except Misfit:
        return False
    return True


def fitting(plan: Plan, types: Types, index: int, axis: int, lengths: Iterable[int]) -> Iterator[Types]:
    """The inputs' types with each of `lengths` on one axis of one input, where the layers accept that."""
    for length in lengths:
        if fits(plan, trial := [*types[:index], _with_length(types[index], axis, length), *types[index + 1 :]]):
            yield trial


def _with_length(kind: InputType, axis: int, length: Length) -> InputType:
    return kind.with_shape([*kind.shape[:axis], length, *kind.shape[axis + 1 :]])


def open_axes(types: Types) -> list[tuple[int, int]]:
    """The input and the axis of each length that is not fixed. Features come first, since merging ties them."""
    axes = [(index, axis) for index, kind in enumerate(types) for axis, n in enumerate(kind.shape) if n is None]
    return sorted(axes, key=lambda place: not _is_of_features(types, *place))


def _is_of_features(types: Types, index: int, axis: int) -> bool:
    return axis == (len(types[index].extent) if types[index].channels_last else 0)


def settled(plan: Plan, types: Types, preferred: int) -> Types | None:
    """With each open length set to one that fits and is near `preferred`. None if there is none."""
    if not (axes := open_axes(types)):
        return types
    index, axis = axes[0]
    is_shared_out = len(types) > 1 and _is_of_features(types, index, axis)
    near = 2 if is_shared_out else preferred
    lengths = sorted(range(1, LONGEST + 1), key=lambda length: abs(length - near - 0.25))
    trials = itertools.islice(fitting(plan, types, index, axis, lengths), _TRIES)
    return next(filter(None, (settled(plan, trial, preferred) for trial in trials)), None)


def with_stated_sizes(job: Job, fixes_images: bool) -> Job:
    """With the lengths that the model remembers of its inputs. One that the layers leave free stays open if it may."""
    plan, types = job.plan, [source.type for source in job.plan.inputs]
    stated = list(map(as_array, job.config.input_types or ()))
    if [type(kind) for kind in stated] != [type(kind) for kind in types]:
        return job
    whole = [
        kind.with_shape([own or known for own, known in zip(kind.shape, other.shape, strict=True)])
        for kind, other in zip(types, stated, strict=True)
    ]
    if not fits(plan, whole):
        return job
    for index, axis in open_axes(types):
        may_stay_open = _is_of_time(job, index, axis) or not (fixes_images or _is_of_features(types, index, axis))
        if not (may_stay_open and _is_free(plan, whole, index, axis)):
            types[index] = _with_length(types[index], axis, whole[index].shape[axis])
    return replace(job, plan=Plan.of(job.config, types))


def _is_of_time(job: Job, index: int, axis: int) -> bool:
    source = job.plan.inputs[index]
    return job.is_sequence(source) and axis == (0 if source.type.channels_last else len(source.type.shape) - 1)


def _is_free(plan: Plan, types: Types, index: int, axis: int) -> bool:
    return any(fitting(plan, types, index, axis, range(4 * LONGEST, 4 * LONGEST + 32)))


def with_fixed_sizes(job: Job) -> tuple[Job, list[Diagnostic]]:
    """For formats in which only the length of a sequence may stay open.

    Gives a warning where the layers leave a choice, and an error where they leave any. The job then has sizes that
    merely fit, so that its layers can still be judged.
    """
    sources = job.plan.inputs
    types: Types = [source.type for source in sources]
    counts: dict[int, list[int]] = {}
    for index, axis in open_axes(types):
        if not _is_of_time(job, index, axis):
            choices = _choices(job.plan, types, index, axis)
            if not choices:
                raise NetconfError(_unknown_size(sources[index]))
            counts.setdefault(index, []).append(0 if _is_free(job.plan, types, index, axis) else len(choices))
            # Of the lengths that pool down to the same, the roundest is the likeliest: 28 of 28 to 31.
            types = choices[max(choices, key=lambda length: length & -length)]
    problems = [
        _unknown_size(sources[index]) if 0 in each else _guessed_size(sources[index], types[index])
        for index, each in counts.items()
        if set(each) != {1}
    ]
    return replace(job, plan=Plan.of(job.config, types)), problems


def with_implied_features(job: Job) -> Job:
    """With the number of each input's features where only one fits, as for an input that is merged with a layer."""
    types: Types = [source.type for source in job.plan.inputs]
    if len(types) == 1:
        return job
    for index, axis in open_axes(types):
        if _is_of_features(types, index, axis):
            choices = _choices(job.plan, types, index, axis)
            types = choices.popitem()[1] if len(choices) == 1 else types
    return replace(job, plan=Plan.of(job.config, types))


def _choices(plan: Plan, types: Types, index: int, axis: int) -> dict[int, Types]:
    def among(lengths: range) -> Iterator[tuple[int, Types]]:
        return ((trial[index].shape[axis] or 0, trial) for trial in fitting(plan, types, index, axis, lengths))

    least, _ = next(among(range(1, LONGEST + 1)), (0, None))
    return dict(among(range(least, least + 64))) if least else {}


def _unknown_size(source: Input) -> Diagnostic:
    message = f"the export needs arrays of fixed size, and the layers do not fix that of `{source.name}`"
    notes = (f"it takes examples of {show(source.type.shape)}",)
    return Diagnostic("N327", "error", message, notes=notes, help=STATE_SHAPE)


def _guessed_size(source: Input, kind: InputType) -> Diagnostic:
    message = f"the network does not state the size of `{source.name}`; the export takes {show(kind.shape)}"
    return Diagnostic("N327", "warning", message, help=f"for another size, {STATE_SHAPE}")
