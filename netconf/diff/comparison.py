"""Comparing networks setting by setting, and printing each difference."""

import difflib
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from netconf.diagnostics import JsonPath, format_path
from netconf.diff.meaning import CLASS, network_meaning, weight_orders
from netconf.network import Configuration


@dataclass(frozen=True)
class Difference:
    """None stands for something that is not there. A layer has its index in the second network, if it is there."""

    path: JsonPath
    old: Any
    new: Any

    def __str__(self) -> str:
        place = format_path(self.path)
        if self.old is None:
            return f"+ {place}: {brief(self.new)}"
        if self.new is None:
            return f"- {place}: {brief(self.old)}"
        return f"~ {place}: {brief(self.old)} -> {brief(self.new)}"

    def to_data(self) -> dict[str, Any]:
        return {**vars(self), "path": format_path(self.path)}


def differences(old: Configuration, new: Configuration) -> list[Difference]:
    return [*_compare(network_meaning(old), network_meaning(new), ()), *_reordered(old, new)]


def data_differences(old: Any, new: Any, path: JsonPath) -> list[Difference]:
    """The same for any JSON data, which lies at `path`."""
    return list(_compare(old, new, path))


def _reordered(old: Configuration, new: Configuration) -> Iterator[Difference]:
    """Graphs with the same vertices in another order draw other initial weights, and lay them out otherwise."""
    before, after = weight_orders(old), weight_orders(new)
    for key in sorted(before.keys() & after.keys()):
        if before[key] != after[key] and sorted(before[key]) == sorted(after[key]):
            yield Difference((key,), before[key], after[key])


def _compare(old: Any, new: Any, path: JsonPath) -> Iterator[Difference]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict) and _comparable(old, new):
        for key in old | new:
            yield from _compare(old.get(key), new.get(key), (*path, key))
    elif _lists_objects(old) and _lists_objects(new):
        for before, after in _aligned(old, new):
            index = before if after is None else after
            sides = (None if at is None else items[at] for at, items in ((before, old), (after, new)))
            yield from _compare(next(sides), next(sides), (*path, index or 0))
    else:
        yield Difference(path, old, new)


def side_by_side(configs: Sequence[Configuration]) -> dict[JsonPath, list[Any]]:
    """What each network has, or None, at every path where they do not all agree. Lists are matched by position."""
    return dict(_disagreements(list(map(network_meaning, configs)), ()))


def _disagreements(values: list[Any], path: JsonPath) -> Iterator[tuple[JsonPath, list[Any]]]:
    if all(value == values[0] for value in values):
        return
    first, *others = present = [value for value in values if value is not None]
    if others and all(isinstance(value, dict) and _comparable(first, value) for value in present):
        for key in dict.fromkeys(itertools.chain(*present)):
            yield from _disagreements([(value or {}).get(key) for value in values], (*path, key))
    elif others and all(map(_lists_objects, present)):
        for index, items in enumerate(itertools.zip_longest(*(value or () for value in values))):
            yield from _disagreements(list(items), (*path, index))
    else:
        yield path, values


def _lists_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _comparable(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Layers of different classes still share most settings. Small objects read better whole."""
    return old.get(CLASS) == new.get(CLASS) or ("nout" in old and "nout" in new)


def _aligned(old: list[Any], new: list[Any]) -> Iterator[tuple[int | None, int | None]]:
    """Pairs of indices, so that one inserted layer is one difference."""
    if len(old) == len(new):
        yield from ((index, index) for index in range(len(old)))
        return
    before, after = [[(item.get(CLASS), str(item.get("nout"))) for item in items] for items in (old, new)]
    for _, old_start, old_stop, new_start, new_stop in difflib.SequenceMatcher(None, before, after).get_opcodes():
        yield from itertools.zip_longest(range(old_start, old_stop), range(new_start, new_stop))


def brief(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(brief, value))}]"
    if not isinstance(value, dict):
        return value if isinstance(value, str) else json.dumps(value)
    sizes = [key for key in ("nin", "nout") if value.get(key)]
    shown = sizes if "nout" in value else [key for key in value if key != CLASS]
    settings = ", ".join(f"{key}={brief(value[key])}" for key in shown)
    return f"{value.get(CLASS, '')}({settings})".removesuffix("()")
