"""Data without a model: whether it suits a configuration, and what network would suit it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from netconf.diagnostics import Diagnostic, JsonPath, NetconfError, option
from netconf.network import Configuration
from netconf.padding import for_padded_batches
from netconf.pipeline.columns import Ignore, Number
from netconf.pipeline.recipe import DataSection
from netconf.plan import Plan
from netconf.shapes import Convolutional, Convolutional3D, FeedForward, InputType, Recurrent
from netconf.templates.forecasting import for_forecast
from netconf.templates.sizing import for_data, number_for
from netconf_runtime.archive.metadata import Metadata
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.labels import TASKS
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.pipeline.guessing import TaskGuess, task_of
from netconf_runtime.data.ports import Port, Ports, Task
from netconf_runtime.data.readers.pictures import PICTURE_SUFFIXES
from netconf_runtime.data.readers.ts_files import with_implied_options
from netconf_runtime.data.reading import Request, find_data, is_path, read_for
from netconf_runtime.data.sources import ExampleBlock
from netconf_runtime.data.storage import Array

MOST_PIECES = 16  # of labels with several columns, whose kind the first show


@dataclass(frozen=True)
class DataDescription:
    examples: int
    input_type: InputType
    outputs: int
    task: Task
    label_per_step: bool
    class_names: tuple[str, ...]
    notes: tuple[Diagnostic, ...]
    recipe: str  # the short form that `init` writes


def check_data(config: Configuration, data: Any, labels: Any = None, **options: Any) -> list[Diagnostic]:
    """Everything that `fit` would say about this data. The configuration must have a plan."""
    try:
        recipe = config.recipe.data if config.recipe else None
        given = DataOptions.given(options | {"resizes": recipe is not None})
        found = read_for(Request(Ports.of(Plan.of(config)), given, Metadata(), recipe), data, labels, labelled=True)
        return [*found.notes, *(for_padded_batches(config).leaks if found.is_padded else ())]
    except NetconfError as problem:
        return list(problem.diagnostics)


def describe_data(
    data: Any, labels: Any = None, *, sequences: bool | None = None, plain: bool = False, **options: Any
) -> DataDescription:
    """What the data is, and a network and a recipe for it. Several files, IDs or windows mean `sequences`.

    With `plain`, each number is one input, which only DL4J's normalizer scales. Of a folder of pictures, only the
    first is checked: `check_data` reads them all.
    """
    given, files = DataOptions.given(options | {"resizes": True}), find_data(data) if is_path(data) else []
    are_pictures = bool(files) and files[0].suffix.lower() in PICTURE_SUFFIXES  # of which the first tells enough
    request = Request(_open_ports(files, given, sequences), given.replace(deferred=are_pictures), Metadata())
    found = read_for(request, data, labels, labelled=True)
    found = replace(found, features=found.features and replace(found.features, unfilled={}))
    found = found if plain else _with_bins(found)
    (features,), (targets,) = found.blocks(found.rows.between(0, 1))
    layout, names = found.metadata.layout, found.metadata.class_names or ()
    (task, why, is_doubtful), outputs = _task(found, given, targets.values.shape[1])
    per_step = targets.values.ndim == 3 and not (layout and layout.per_sequence)
    input_type, notes = _input_type(features.values.shape[1:]), list(found.notes)
    if is_doubtful:
        other = option("task", "classification" if task == "regression" else "regression")
        notes.append(Diagnostic("N510", "note", f"the task is {task}: {why}", help=f"otherwise, pass {other}"))
    section, comments = _data_section(found, given.replace(task=task), why)
    if layout and layout.kind == "horizons":
        recipe = for_forecast(features.values.shape[1], outputs, len(found), section, comments)
    else:
        recipe = for_data(
            input_type, outputs, TASKS[task], len(found), label_per_step=per_step, data=section, comments=comments
        )
    return DataDescription(len(found), input_type, outputs, TASKS[task], per_step, names, tuple(notes), recipe)


def _with_bins(data: DataSet) -> DataSet:
    """With the numbers that were guessed as the recipe for such a table takes them."""
    features, layout = data.features, data.metadata.layout
    if not (features and layout and layout.kind == "table") or data.metadata.picture:
        return data
    numbers = [name for name, guess in features.guesses.items() if guess.column == Number()]
    number = number_for(len(data), len(numbers))
    guesses = {**features.guesses, **{name: features.guesses[name]._replace(column=number) for name in numbers}}
    stated = [number.replace(name=each.name) if each.name in numbers else each for each in features.stated]
    data = replace(data, features=replace(features, guesses=guesses, stated=stated))
    return data.encoded_by(tuple(map(data.fitting().shaped, features.places, stated)))


def _task(data: DataSet, options: DataOptions, width: int) -> tuple[TaskGuess, int]:
    """The task, and the number of outputs for labels of this width."""
    names, guess = data.metadata.class_names, data.features and data.features.task
    if names or data.features:
        guess = guess or TaskGuess("classification" if names else options.task or "regression")
        return guess, len(names) if names else width
    blocks = itertools.islice((block for _, (block,) in data.pieces()), MOST_PIECES if width > 1 else None)
    labels = np.concatenate(list(map(_label_rows, blocks)))
    guess = TaskGuess(options.task) if options.task else task_of(labels)
    if guess.task != "classification" or width > 1:
        return guess, width
    # Arrays hold DL4J's class numbers.
    return (guess, max(int(labels.max()) + 1, 2)) if labels.min() >= 0 else (TaskGuess("regression"), 1)


def _label_rows(block: ExampleBlock) -> Array:
    rows = np.moveaxis(block.values, 1, -1).reshape(-1, block.values.shape[1])
    return rows[block.mask.ravel() != 0] if block.mask is not None and block.mask.size == len(rows) else rows


def _data_section(data: DataSet, options: DataOptions, why: str) -> tuple[DataSection, dict[JsonPath, str]]:
    """The options and the guesses, and the reason for each guess."""
    section = DataSection().over(options)
    comments: dict[JsonPath, str] = {("data", "task"): why}
    if not data.features or not data.metadata.layout or data.metadata.layout.kind == "rows":
        return section, comments
    guesses, layout = data.features.guesses, data.metadata.layout
    used = {column.name: column.model_copy(update={"name": ""}) for column in data.features.stated}
    used |= {name: guess.column for name, guess in guesses.items()}
    label = tuple(column.name for column in data.metadata.labels) if options.label != () else ()
    used = {name: column for name, column in used.items() if layout.kind != "horizons" or name not in label}
    ordering = [part for name in (layout.sequence_id, layout.order_by) if name for part in (name, *name.split(","))]
    taken = {*label, *ordering, options.sample_weight, ""}
    section = section.replace(**{name: value for name, (value, _) in data.features.settled.items()})
    comments |= {("data", name): reason for name, (_, reason) in data.features.settled.items()}
    columns = {name: used.get(name, Ignore()) for name in layout.columns if name in used or name not in taken}
    is_in_order = options.features == () and len(set(layout.columns)) == len(layout.columns)
    changes = {"ignore": (), "columns": columns} if is_in_order or options.features != () else {}
    section = section.replace(
        label=label[0] if len(label) == 1 else label, per_sequence=layout.per_sequence or None, **changes
    )
    return section, {**comments, **{("data", "columns", name): guess.reason for name, guess in guesses.items()}}


def _input_type(shape: tuple[int, ...]) -> InputType:
    kind = (FeedForward, Recurrent, Convolutional, Convolutional3D)[len(shape) - 1]()
    return kind.with_features(shape[0]) if len(shape) < 3 else kind.with_features(shape[0]).with_extent(shape[1:])


def _open_ports(files: Sequence[Path], options: DataOptions, sequences: bool | None) -> Ports:
    """Ports that take any size."""
    if sequences is None:
        several = len(files) > 1 and files[0].suffix.lower() not in (*PICTURE_SUFFIXES, ".parquet")
        options = with_implied_options(options, files)
        sequences = several or options.text or bool(options.sequence_id or options.window or options.ahead)
    port = Port("the data", extent=(None,) if sequences else ())
    return Ports((port,), (port,))
