"""Which columns of a table are features and labels, and whether they fit the network."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from netconf.diagnostics import Diagnostic, Location, NetconfError, error, option
from netconf_runtime.archive.metadata import Column, Metadata
from netconf_runtime.data.encoding import Field, look_alikes, numbered
from netconf_runtime.data.options import Columns, DataOptions
from netconf_runtime.data.ports import Port
from netconf_runtime.data.readers.cells import category, holds_names, listed
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.sources import Records
from netconf_runtime.data.storage import Array, Store


@dataclass(frozen=True)
class Side:
    """The features or the labels: some neighbouring columns of a matrix."""

    matrix: Store
    first_place: int
    columns: Sequence[Column]
    rows_per_file: Array
    location: Location

    def records(self, ports: Sequence[Port], role: str, dtype: Any, repeats: int = 1) -> list[Records]:
        """The columns divided among the ports."""
        found = []
        for port, share in zip(ports, share_out(self.columns, ports, role, self.location, repeats), strict=True):
            own = [replace(self.columns[i], as_index=True) if port.indices else self.columns[i] for i in share]
            found.append(Records(self.matrix, [self.first_place + i for i in share], own, dtype))
        return found


def adopt_names(table: Table, known: Metadata) -> None:
    """Gives the table the training table's column names, by position, if either has no header."""
    if not (known.layout and known.features) or (table.header and known.layout.header):
        return
    labels = set() if known.layout.labels_apart else {column.name for column in known.labels}
    features = tuple(column.name for column in known.features)
    unlabelled = tuple(name for name in known.layout.columns if name not in labels)
    for names in (known.layout.columns, unlabelled, features):
        if len(names) == len(table.names):
            table.names = names
            return
    raise error(
        "N504",
        f"the table has {len(table.names)} columns, and there is no header by which to match them",
        notes=[
            f"the model was trained on a table with {len(known.layout.columns)}, of which {len(features)} are features"
        ],
        help="give the columns of the training table, with or without the labels",
        location=table.location,
    )


def feature_fields(
    table: Table, options: DataOptions, known: Metadata, taken: Sequence[int], width: int | None
) -> tuple[list[Field], list[Diagnostic]]:
    """By default, every named column that is not `taken`, ignored, or plainly a list of IDs."""
    named, categorical = table.find(options.features), table.find(options.categorical)
    if known.features:
        fields = _known_fields(table, named, known.features, "features")
        needed = [each.index for each in fields if _is_listed(table, each.index, options.ignore)]
        return fields, [_ignored_but_needed(table, index) for index in needed]
    left_out = {*taken, *table.find(options.ignore)}
    chosen = named or [index for index, name in enumerate(table.names) if name and index not in left_out]
    text = {
        index: [category(cell) for cell in table.sample(index)]
        for index in chosen
        if index in categorical or holds_names(table.sample(index))
    }
    unique = [index for index, cells in text.items() if len(set(cells)) == len(cells) and index not in categorical]
    if named or width == sum(len(set(text.get(index, "1"))) for index in chosen):
        unique = []
    message = "{} is left out: its texts all differ, as IDs or dates do"
    notes = [
        Diagnostic("N510", "note", message.format(table.describe(index)), location=table.location) for index in unique
    ]
    fields = [
        Field(index, Column(table.names[index]), learn=index in text, is_optional=True)
        for index in chosen
        if index not in unique
    ]
    if not fields:
        remedy = f"name some with {option('features')}"
        raise error("N506", "no column is left to be a feature", help=remedy, location=table.location)
    return fields, notes


def _ignored_but_needed(table: Table, index: int) -> Diagnostic:
    message = f"{table.describe(index)} is read despite {option('ignore')}, since the model was trained with it"
    return Diagnostic("N511", "warning", message, help="to do without it, train a new model", location=table.location)


def _known_fields(table: Table, named: Sequence[int], columns: Sequence[Column], keyword: str) -> list[Field]:
    wanted = listed(column.name for column in columns)
    if named and len(named) != len(columns):
        problem = f"{len(named)} columns are named in place of the model's {wanted}"
        raise error("N506", problem, help="name one for each, in that order", location=table.location)
    remedy = f"the model was trained with {wanted}: use the same header, or name its columns with {option(keyword)}"
    indices = named or [table.named(column.name, remedy) for column in columns]
    return [Field(index, column) for index, column in zip(indices, columns, strict=True)]


def label_fields(
    table: Table, named: Sequence[int], options: DataOptions, known: Metadata, outputs: Sequence[Port]
) -> list[Field]:
    if known.labels and len(named) in (0, len(known.labels)):
        return _known_fields(table, named, known.labels, "label")
    if not named:
        example = option("label", table.names[-1] or -1)
        remedy = f"pass {option('label', 'COLUMN')}, such as {example}, or {option('labels', 'FILE')}"
        raise error("N504", "no column is named as the label", help=remedy, location=table.location)
    categorical = [
        index for index in named if _is_listed(table, index, options.categorical) or holds_names(table.sample(index))
    ]
    fields, rest = [], iter(named)
    for port in outputs:
        count = None if port is outputs[-1] else 1 if port.task == "classes" else port.size
        own = list(itertools.islice(rest, count))
        fields += [_label_field(table, index, port, len(own), index in categorical, options) for index in own]
    return fields


def _is_listed(table: Table, index: int, columns: Columns) -> bool:
    """Whether an option names this column. It may well name those of another table."""
    names = [columns] if isinstance(columns, str | int) else columns
    for name in (part for each in names for part in str(each).split(",")):
        with suppress(NetconfError):
            if index in table.find(name):
                return True
    return False


def _label_field(table: Table, index: int, port: Port, count: int, is_text: bool, options: DataOptions) -> Field:
    name = table.names[index]
    picks_one = count == 1 and port.size != 1
    as_index = port.indices or not picks_one
    if options.classes and count == 1:
        return Field(index, Column(name, tuple(map(category, options.classes)), as_index))
    if is_text and (picks_one or port.task != "values"):
        return Field(index, Column(name, as_index=as_index), learn=True)
    if picks_one and port.size and port.task != "values":
        return Field(index, Column(name, numbered(port.size), as_index))
    return Field(index, Column(name), is_probability=port.task in ("multilabel", "classes"))


def with_unused_classes(labels: Sequence[Column], outputs: Sequence[Port]) -> tuple[list[Column], list[Diagnostic]]:
    """Gives names to the outputs for which the data has no class."""
    found = (labels[0].categories or ()) if len(labels) == len(outputs) == 1 else ()
    if not (found and 1 < len(found) < (outputs[0].size or 0)):
        return list(labels), []
    spare = tuple(f"unused_{index}" for index in range(len(found), outputs[0].size or 0))
    message = f"the network has {outputs[0].size} outputs, but the data has only the classes {listed(found)}"
    warning = Diagnostic("N511", "warning", message, help=f"give the output layer {len(found)} outputs")
    return [replace(labels[0], categories=found + spare)], [warning]


def doubtful_categories(columns: Sequence[Column], location: Location) -> Iterator[Diagnostic]:
    for column in columns:
        groups = [
            group for group in look_alikes(column.categories or ()).values() if len(group) > 1 and len(group[0]) > 1
        ]
        if groups:
            message = f"{listed(groups[0])} in column `{column.name}` count as different categories"
            yield Diagnostic("N511", "warning", message, help="spell them alike if they are one", location=location)


def port_width(port: Port) -> int | None:
    """The values that one row gives a port: a step of a sequence, or a whole vector or image."""
    lengths = [port.width] if port.is_sequence else port.shape
    return None if None in lengths else math.prod(length or 1 for length in lengths)


def share_out(
    columns: Sequence[Column], ports: Sequence[Port], role: str, location: Location, repeats: int = 1
) -> list[list[int]]:
    """The columns of each port, by their places: each port takes the next ones until it is full."""
    shares, place = [], 0
    for port in ports:
        start, filled, wanted = place, 0, port_width(port)
        while place < len(columns) and (wanted is None or filled < wanted or port is ports[-1]):
            filled += (1 if port.indices else columns[place].width) * repeats
            place += 1
        most = port.size if port.indices else 2
        crowded = any(len(each.categories or ()) > (most or math.inf) for each in columns[start:place] if each.as_index)
        lone = role == "label" and any(len(each.categories or "..") < 2 for each in columns[start:place])
        if filled != (wanted or filled) or not filled or crowded or lone:
            raise _size_error(columns[start:place], port, role, location, repeats)
        shares.append(list(range(start, place)))
    return shares


def input_remedy(size: int) -> str:
    return f"set the first layer's `nin` to {size} (in the short form, the size of `input`)"


def _size_error(columns: Sequence[Column], port: Port, role: str, location: Location, repeats: int) -> NetconfError:
    total = sum(len(column.categories or "1") for column in columns) * repeats
    wanted = port.size if port.indices else port_width(port)
    notes = [f"the {role} columns are {listed(column.name for column in columns) or 'used up'}"]
    notes += [
        f"`{column.name}` has {len(column.categories)} categories: {listed(column.categories, 8)}"
        for column in columns
        if column.categories is not None
    ]
    notes += [warning.message for warning in doubtful_categories(columns, location)]
    if repeats > 1:
        notes.append(f"each of the window's {repeats} steps gives its own values")
    if role == "label":
        message = f"the labels need {total} outputs, but `{port.name}` has {wanted}"
        remedy = f"choose the columns with {option('label')}, or set that layer's `nout` to {total}"
    else:
        message = f"the features are {total} values, but the network takes {wanted}"
        remedy = f"choose the columns with {option('features')} or {option('ignore')}, or {input_remedy(total)}"
    return error("N506", message, notes=notes[:8], help=remedy, location=location)
