"""The label columns of a table, read to suit a network's outputs."""

import itertools
from collections.abc import Collection, Sequence

from netconf.diagnostics import Diagnostic, Location, error, option
from netconf.pipeline.columns import MISSING, Category, Column, Number, names_of
from netconf.pipeline.recipe import TaskName
from netconf_runtime.data.fields import Field
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.pipeline.fitting import count_names
from netconf_runtime.data.pipeline.parsing import Cells
from netconf_runtime.data.ports import Port, Task
from netconf_runtime.data.readers.cells import category, holds_names, listed, natural
from netconf_runtime.data.readers.table import Table

TASKS: dict[TaskName, Task] = {"classification": "classes", "multilabel": "multilabel", "regression": "values"}
FEWEST_IDS = 10  # rows, from which classes that never recur are refused


def numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def class_names(given: Sequence[str]) -> tuple[str, ...]:
    names = tuple(map(category, given))
    if len(set(names)) < len(names):
        raise error("N505", f"{option('classes')} gives a name twice", help="name each class once")
    return names


def known_label(table: Table, index: int, column: Column) -> Field:
    names = names_of(column)
    is_number = bool(names) and names == numbered(len(names)) and not holds_names(table.sample(index))
    return Field(index, column, is_label=True, is_class_number=is_number)


def new_labels(
    table: Table, named: Sequence[int], as_names: Collection[int], options: DataOptions, outputs: Sequence[Port]
) -> list[Field]:
    """`as_names` are the columns whose values are names, even if they look like numbers."""
    _require_the_task(options.task, outputs)
    fields, rest = [], iter(named)
    for port in outputs:
        count = None if port is outputs[-1] else 1 if port.task == "classes" else port.size
        own = list(itertools.islice(rest, count))
        fields += [_label(table, index, port, len(own), index in as_names, options) for index in own]
    return fields


def _require_the_task(task: TaskName | None, outputs: Sequence[Port]) -> None:
    port, *others = outputs
    is_binary = task == "classification" and port.task == "multilabel" and port.size == 1
    if task and port.task not in (None, TASKS[task]) and not (is_binary or others):
        (own,) = (name for name, each in TASKS.items() if each == port.task)
        message = f"the task is {task}, but the network's output layer is for {own}"
        raise error("N512", message, help=f"change its activation and loss, or pass {option('task', own)}")


def _label(table: Table, index: int, port: Port, count: int, is_text: bool, options: DataOptions) -> Field:
    name = table.names[index]
    picks_one = count == 1 and port.size != 1
    as_index = port.indices or not picks_one
    is_text = options.task != "regression" and (is_text or (options.task == "classification" and count == 1))
    if options.classes and count == 1:
        classes = Category(name=name, categories=class_names(options.classes), as_index=as_index)
        return known_label(table, index, classes)
    if is_text and (picks_one or port.task != "values"):
        return Field(index, Category(name=name, as_index=as_index), is_label=True)
    if picks_one and port.size and port.task != "values":
        return known_label(table, index, Category(name=name, categories=numbered(port.size), as_index=as_index))
    return Field(index, Number(name=name), is_label=True, is_probability=port.task in ("multilabel", "classes"))


def with_classes(column: Column, cells: Cells, place: int, outputs: Sequence[Port], location: Location) -> Column:
    """A column of class names gets those of all rows, so that a rare class is not lost to the validation rows."""
    if not isinstance(column, Category) or column.categories is not None:
        return column
    counts = count_names(cells.spellings[place], cells.counts(place))
    counts.pop(MISSING, None)
    if len(counts) >= max(FEWEST_IDS, 0.9 * counts.total()) and len(counts) != outputs[0].size:
        message = f"`{column.name}` has {len(counts):,} classes in {counts.total():,} rows, so none can be learnt"
        remedy = f"name another {option('label')}; if it holds amounts, pass {option('task', 'regression')}"
        raise error("N505", message, help=remedy, location=location)
    return column.replace(categories=sorted(sorted(counts), key=natural))


def with_unused_classes(labels: Sequence[Column], outputs: Sequence[Port]) -> tuple[list[Column], list[Diagnostic]]:
    """Gives names to the outputs for which the data has no class."""
    found = names_of(labels[0]) if len(labels) == len(outputs) == 1 else ()
    if not 1 < len(found) < (outputs[0].size or 0):
        return list(labels), []
    spare = tuple(f"unused_{index}" for index in range(len(found), outputs[0].size or 0))
    message = f"the network has {outputs[0].size} outputs, but the data has only the classes {listed(found)}"
    warning = Diagnostic("N511", "warning", message, help=f"give the output layer {len(found)} outputs")
    return [labels[0].replace(categories=found + spare)], [warning]
