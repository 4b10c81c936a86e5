"""Checks that labels are no features, and that a table of labels is in step with its features."""

import itertools
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

import numpy as np

from netconf.diagnostics import Diagnostic, error, option
from netconf_runtime.data.columns import Side
from netconf_runtime.data.pipeline.guessing import Survey
from netconf_runtime.data.readers.cells import category, fold, listed
from netconf_runtime.data.readers.table import TEXT, Table


def refuse_leaks(features: Side, labels: Side) -> None:
    """Refuses labels that are also features, unless all the features are labels, as for an autoencoder."""
    names = {fold(column.name): place for place, column in zip(features.places, features.columns, strict=True)}
    leaked = [
        column.name
        for place, column in zip(labels.places, labels.columns, strict=True)
        if fold(column.name) in names
        and np.array_equal(features.cells.column(names[fold(column.name)]), labels.cells.column(place), equal_nan=True)
    ]
    if 0 < len(leaked) < len(features.columns):
        message = f"the label {listed(leaked)} is among the features, so the network would be told the answer"
        remedy = f"leave it out of {option('features')}, or name it with {option('ignore')}"
        raise error("N507", message, help=remedy, location=features.location)


def giveaways(survey: Survey, label: int, features: Sequence[int]) -> Iterator[Diagnostic]:
    table = survey.table
    for index in survey.giveaways(label, features):
        message = f"{table.describe(index)} alone gives the label away"
        remedy = f"unless it is known before the label is, leave it out with {option('ignore', table.names[index])}"
        yield Diagnostic("N511", "warning", message, help=remedy, location=table.location)


def shared_keys(table: Table, label_table: Table | None, features: Sequence[int]) -> dict[int, int]:
    """The columns of a table of labels, such as IDs, that the other table has too, and not as features."""
    if not (label_table and label_table.header and table.header):
        return {}
    unused = {fold(name): index for index, name in enumerate(table.names) if name and index not in features}
    return {key: unused[fold(name)] for key, name in enumerate(label_table.names) if fold(name) in unused}


def require_in_step(table: Table, label_table: Table | None, features: Sequence[int], labels: Sequence[int]) -> None:
    """Where rows are paired by their order, the key columns that both tables have must agree."""
    for key, index in shared_keys(table, label_table, features).items():
        if label_table and key not in labels:
            _require_same_order(table, index, label_table, key)


def _require_same_order(table: Table, index: int, label_table: Table, key: int) -> None:
    with closing(_cells(table, index)) as own, closing(_cells(label_table, key)) as others:
        for row, (cell, other) in enumerate(zip(own, others, strict=False)):
            if cell != other and category(cell) != category(other):
                raise error(
                    "N507",
                    f"this label is for {listed([other])}, but its row of features is for {listed([cell])}",
                    notes=[f"rows are paired by their order; the features are at {table.locate(row, index)[0]}"],
                    help=f"sort both tables by `{table.names[index]}`, or rename that column in one if it is no key",
                    location=label_table.locate(row, key)[0],
                )


def _cells(table: Table, index: int) -> Generator[str, None, None]:
    with table.parsed([(index, TEXT)]) as chunks:
        yield from itertools.chain.from_iterable(chunk.columns[0] for chunk in chunks())
