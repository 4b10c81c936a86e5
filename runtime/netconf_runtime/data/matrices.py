"""Whether an array holds a table's raw rows, which go through the pipeline, or a network's inputs, which do not."""

import math
from typing import Any

import numpy as np

from netconf.diagnostics import error
from netconf.pipeline.columns import Category, Column, Number
from netconf_runtime.archive.metadata import Metadata
from netconf_runtime.data.arrays import are_numbers
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.labels import numbered
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.readers.cells import listed, to_number
from netconf_runtime.data.storage import Array


def is_table(array: Array, labels: Any, options: DataOptions, known: Metadata) -> bool:
    """`labels` are those in memory, if any. Whatever can be read as DL4J's arrays, and is right so, is no table."""
    if array.ndim != 2:
        return array.dtype.names is not None
    labels = None if labels is None else np.asarray(labels)
    if not (are_numbers(array) and (labels is None or are_numbers(labels))):
        return True
    is_one_column = labels is not None and labels.shape[1:] in ((), (1,))
    if known.features and known.layout and known.layout.kind == "table" and not known.picture:
        are_inputs = array.shape[1] == sum(each.width for each in known.features) and not _prepared(known)
        return not are_inputs or _has_gaps(array) or (is_one_column and _are_other_numbers(known.class_names or ()))
    if options.resizes and is_one_column and not known.layout:
        return _has_gaps(array) or bool((labels % 1 == 0).all() and labels.min(initial=1) != 0)
    return labels is None and options.label != ()


def refuse_unprepared(data: DataSet, known: Metadata) -> None:
    """Arrays go to the network as they are, so they would skip what the pipeline does to a model's columns."""
    if data.metadata.layout and data.metadata.layout.kind == "arrays" and (prepared := _prepared(known)):
        message = f"the model prepares {listed(prepared)} from a table, which these arrays would skip"
        raise error("N506", message, help="give the data as a table, like that of training")


def _prepared(known: Metadata) -> list[str]:
    return [column.name for column in known.features if not _is_plain(column)]


def _is_plain(column: Column) -> bool:
    """Whether its inputs are those that DL4J's users would put into an array."""
    if isinstance(column, Number):
        return column.is_raw and column.width == 1 and column.low is column.high is None
    return isinstance(column, Category) and not column.ordered


def _has_gaps(array: Array) -> bool:
    return array.dtype.kind == "f" and bool(np.isnan(array).any())


def _are_other_numbers(classes: tuple[str, ...]) -> bool:
    """Whether the classes are called by numbers that are not their places, such as 1 and 2."""
    return classes != numbered(len(classes)) and not any(math.isnan(to_number(name)) for name in classes)
