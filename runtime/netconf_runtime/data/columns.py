"""Sharing columns out among a network's inputs and outputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from netconf.diagnostics import Location, NetconfError, error, option
from netconf.pipeline.columns import Category, Column, names_of
from netconf_runtime.data.pipeline.parsing import Cells
from netconf_runtime.data.ports import Port
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.sources import Records, as_index
from netconf_runtime.data.storage import Array


@dataclass(frozen=True)
class Side:
    """The features or the labels: some columns of parsed cells."""

    cells: Cells
    places: Sequence[int]
    columns: Sequence[Column]
    location: Location
    masks_gaps: bool = False

    def __len__(self) -> int:
        return len(self.cells)

    def reordered(self, rows: Array | None) -> Self:
        return replace(self, cells=self.cells.reordered(rows))

    def records(self, ports: Sequence[Port], role: str, dtype: Any, repeats: int = 1) -> list[Records]:
        """The columns divided among the ports. `dtype` is that of classes, which no normalizer scales."""
        found = []
        for port, share in zip(ports, share_out(self.columns, ports, role, self.location, repeats), strict=True):
            own = [as_index(self.columns[at]) if port.indices else self.columns[at] for at in share]
            exact = dtype if all(isinstance(column, Category) for column in own) else np.float64
            found.append(Records(self.cells, [self.places[at] for at in share], own, exact, masks_gaps=self.masks_gaps))
        return found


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
        named = [column for column in columns[start:place] if isinstance(column, Category)]
        most = (port.size if port.indices else 2) or math.inf
        crowded = any(len(each.values) > most for each in named if port.indices or (each.as_index and role == "label"))
        lone = role == "label" and any(len(each.values) < 2 for each in named)
        if filled != (wanted or filled) or not filled or crowded or lone:
            raise _size_error(columns[start:place], port, role, location, repeats)
        shares.append(list(range(start, place)))
    return shares


def input_remedy(size: int) -> str:
    return f"set the first layer's `nin` to {size} (in the short form, the size of `input`)"


def _size_error(columns: Sequence[Column], port: Port, role: str, location: Location, repeats: int) -> NetconfError:
    total = sum(max(len(names_of(column)), column.width) for column in columns) * repeats
    wanted = port.size if port.indices else port_width(port)
    notes = [f"the {role} columns are {listed(column.name for column in columns) or 'used up'}"]
    notes += [
        f"`{column.name}` has {len(names):,} categories: {listed(names, 8)}"
        for column in columns
        if (names := names_of(column))
    ]
    if repeats > 1:
        notes.append(f"each of the window's {repeats} steps gives its own values")
    if role == "label" and total < 2 and len(columns) == 1 and names_of(columns[0]):
        message, remedy = "the labels have only one class", f"choose another {option('label')}, or give more rows"
    elif role == "label" and wanted is None:
        message = "of several label columns, each must hold numbers or just two names"
        remedy = f"name one with {option('label')}, or write a graph with an output for each"
    elif role == "label":
        message = f"the labels need {total} outputs, but `{port.name}` has {wanted}"
        remedy = f"choose the columns with {option('label')}, or set that layer's `nout` to {total}"
    elif wanted is None and columns:
        message, remedy = "the features give no inputs", f"lower `min_count`, or name others with {option('features')}"
    elif wanted is None:
        message = f"no column is left for `{port.name}`"
        remedy = "state the size of each input, under `inputs` in the short form; or give the data as .npz"
    else:
        message = f"the features are {total} values, but the network takes {wanted}"
        remedy = f"choose the columns with {option('features')} or {option('ignore')}, or {input_remedy(total)}"
    return error("N506", message, notes=notes[:8], help=remedy, location=location)
