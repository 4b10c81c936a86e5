"""Differences between many numbers, each told in one line."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netconf.diagnostics import JsonPath, format_path
from netconf.diff import Difference
from netconf_runtime.backend import Array


@dataclass(frozen=True)
class Gap(Difference):
    """`old` and `new` are the pair of numbers that lie furthest apart."""

    changed: int
    total: int
    unit: str = "values"
    where: str = ""  # that pair's place
    classes_changed: int = 0

    def __str__(self) -> str:
        counts = f"{self.changed:,} of {self.total:,} {self.unit} differ"
        counts += f", {self.classes_changed:,} in their class" * bool(self.classes_changed)
        largest = f"by up to {abs(self.new - self.old):.2g} ({self.where}{self.old:.8g} -> {self.new:.8g})"
        return f"~ {format_path(self.path)}: {counts}, {largest}"

    def to_data(self) -> dict[str, Any]:
        numbers = {side: x if math.isfinite(x) else str(x) for side, x in (("old", self.old), ("new", self.new))}
        return super().to_data() | numbers | {"where": self.where.rstrip(": ")}


def distances(old: Array, new: Array) -> Array:
    """0 where both are NaN or the same infinity, and infinite where only one is."""
    with np.errstate(all="ignore"):
        apart = np.nan_to_num(np.abs(np.subtract(old, new, dtype=np.float64)), nan=np.inf, posinf=np.inf)
    return np.where((old == new) | (np.isnan(old) & np.isnan(new)), 0, apart)


def array_differences(path: JsonPath, old: Array | None, new: Array | None) -> list[Difference]:
    """Any change counts."""
    if old is None or new is None or old.shape != new.shape:
        sizes = [None if each is None else " x ".join(map(str, each.shape)) for each in (old, new)]
        return [Difference(path, *sizes)] * (sizes[0] != sizes[1])
    if not (apart := distances(old, new)).any():
        return []
    at = apart.argmax()
    return [Gap(path, float(old.flat[at]), float(new.flat[at]), int(np.count_nonzero(apart)), apart.size)]


@dataclass(frozen=True)
class Agreement:
    """Of two sets of predictions."""

    rows: int
    largest: float
    differences: list[Difference]
    on_probes: bool = False

    def __str__(self) -> str:
        rows = f"{self.rows:,} {'probes' if self.on_probes else 'rows'}"
        return f"the predictions for {rows} {'differ' if self.differences else f'agree within {self.largest:.2g}'}"

    @classmethod
    def of(cls, old: Mapping[str, Array], new: Mapping[str, Array], tolerance: float, floor: float) -> "Agreement":
        """Columns are matched by name, or else by place. A column's scale is its largest value, or `floor`."""
        path, rows = ("predictions",), len(next(iter(old.values())))
        if rows != (others := len(next(iter(new.values())))):
            return cls(rows, math.inf, [Difference((*path, "rows"), rows, others)])
        if old.keys() != new.keys():
            if len(old) != len(new):
                return cls(rows, math.inf, [Difference((*path, "columns"), list(old), list(new))])
            new = {name: cells for (name, own), cells in zip(old.items(), new.values(), strict=True) if _is_real(own)}
        if name := next((name for name in new if old[name].shape != new[name].shape), None):
            return cls(rows, math.inf, array_differences((*path, name), old[name], new[name]))
        changed, largest, worst = np.zeros(rows, bool), 0.0, (0.0, "", 0)
        for name in (name for name in old if name in new and _is_real(old[name]) and _is_real(new[name])):
            apart, values = distances(old[name], new[name]), old[name]
            beyond = np.where(apart > tolerance * np.abs(values[np.isfinite(values)]).max(initial=floor), apart, 0)
            if len(beyond) == rows:  # not so for an output that has a row for each step
                changed |= beyond.reshape(rows, -1).any(1)
            largest, worst = max(largest, float(apart.max())), max(worst, (beyond.max(), name, int(beyond.argmax())))
        size, name, at = worst
        if not size:
            return cls(rows, largest, [])
        where = f"{name} in row {at // old[name][0].size + 1:,}: "
        gap = Gap(path, float(old[name].flat[at]), float(new[name].flat[at]), int(changed.sum()), rows, "rows", where)
        switched = sum(old[name] != new[name] for name in new if name.rpartition(".")[2] == "class")
        return cls(rows, largest, [replace(gap, classes_changed=int(np.count_nonzero(switched)))])


def _is_real(column: Array) -> bool:
    return column.dtype.kind == "f"
