"""From the traces that one raw column leaves at the end of a process to the netconf column that does the same."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from netconf.pipeline.columns import MISSING, Category, Column, Number
from netconf_runtime.data.datavec.dialect import Value
from netconf_runtime.data.datavec.tracing import STRANGERS, Action, Line, Trace
from netconf_runtime.data.datavec.transforms import numbered, one_hot
from netconf_runtime.data.ports import Port
from netconf_runtime.data.readers.cells import as_text, category, fold, is_missing, to_number

_IMPLIED = Action("Schema", -1)


class Inexpressible(Exception):
    """Why no column of netconf does this, and the transform at fault if it is one alone."""

    def __init__(self, reason: str, action: Action | None = None) -> None:
        self.reason, self.action = reason, action


def feature(traces: Sequence[Trace]) -> Column:
    """`traces` are neighbours that come from one raw column."""
    trace = _only(traces)
    if trace is None or _is_names(trace):
        return _one_hot(traces if trace is None else one_hot(_IMPLIED, trace))
    if not (line := trace.line):
        return _numbered(trace)
    found: dict[str, Any] = {} if line.fill is None else {"missing": line.fill, "fill": line.fill}
    if (line.slope, line.offset) != (1, 0):
        found |= {"scale": "standard", "center": line.raw(0), "spread": 1 / line.slope}
    found |= {side: bound for side, bound in (("low", line.low), ("high", line.high)) if math.isfinite(bound)}
    return Number(name=trace.source, flag=False, **found)


def label(traces: Sequence[Trace], port: Port) -> Column:
    trace, name = _only(traces), traces[0].source
    has_classes = port.task == "classes" or (port.task == "multilabel" and port.size == 1)
    if trace is None:
        found = _one_hot(traces)
        if found.dropped or found.other:
            raise Inexpressible("a label needs a column for each of its classes")
        return found
    if not has_classes:
        if trace.line != Line() or _is_names(trace):
            raise Inexpressible("it is a label, which netconf scales only with a normalizer", trace.bent_by)
        return Number(name=name)
    if trace.line and not trace.line.clips and not _is_names(trace):
        names = [as_text(trace.line.raw(number)) for number in range(max(port.size or 0, 2))]
        return Category(name=name, categories=tuple(names), as_index=port.width == 1)
    found = _numbered(numbered(_IMPLIED, {}, trace) if _is_names(trace) else trace)
    if found.center or found.spread or found.fill is not None:
        raise Inexpressible("a label's classes must be listed, and numbered 0, 1, 2 and so on", trace.bent_by)
    return found.replace(as_index=port.width == 1)


def _only(traces: Sequence[Trace]) -> Trace | None:
    """The single trace, or None for the parts of one one-hot vector."""
    if lost_by := next((each.lost_by for each in traces if each.lost_by), None):
        raise Inexpressible("netconf has no such step", lost_by)
    wholes = {each.hot and each.hot[0] for each in traces}
    if len(wholes) > 1 or (len(traces) > 1 and None in wholes):
        raise Inexpressible("it is used twice, and a pipeline takes each column once")
    return None if traces[0].hot else traces[0]


def _is_names(trace: Trace) -> bool:
    """Whether it ends as categories that are no numbers, as in a bare Schema."""
    if trace.kind != "Categorical":
        return False
    results = (trace.result(cell) for cell in trace.spellings)
    return any(isinstance(each, str) and math.isnan(to_number(each)) for each in results)


def _outcomes(trace: Trace, read: Callable[[Value], Any]) -> tuple[dict[Any, list[str]], Any]:
    """The raw cells that give each result, and the result of all other cells, or None if there is none."""
    low, high = map(trace.result, STRANGERS)
    if low != high and not trace.is_closed:
        raise Inexpressible("it neither scales the numbers upwards nor lists their values", trace.bent_by)
    groups: dict[Any, dict[str, str]] = {}  # of names that differ only in letter case, the last mentioned is kept
    outcomes: dict[str, Any] = {}
    for cell in dict.fromkeys((*trace.spellings, MISSING)):
        result, name = trace.result(cell), category(cell)
        if result is None or (result := read(result)) != result:
            continue
        if outcomes.setdefault(name, result) == result:
            groups.setdefault(result, {})[fold(name)] = name
        elif cell == name:
            raise Inexpressible(f"it tells spellings of `{name}` apart that netconf takes for one")
    tidied = {result: _with_one_missing(list(names.values())) for result, names in groups.items()}
    return tidied, read(low) if low == high and low is not None else None


def _with_one_missing(names: list[str]) -> list[str]:
    return [*(name for name in names if not is_missing(name)), MISSING] if MISSING in names else names


def _names(groups: Sequence[list[str]]) -> dict[str, Any]:
    aliases = {alias: name for name, *others in groups for alias in others}
    return {"categories": [group[0] for group in groups], "aliases": aliases or None}


def _one_hot(parts: Sequence[Trace]) -> Category:
    wholes, states = zip(*(part.hot for part in parts if part.hot), strict=True)
    if len(set(states)) < len(states) or any((part.result(0), part.result(1)) != (0, 1) for part in parts):
        raise Inexpressible("a part of its one-hot vector is repeated or changed")
    groups, other = _outcomes(wholes[0], str)
    kept = [groups.pop(state, None) for state in states]
    groups.pop(other, None)
    dropped = [name for names in groups.values() for name in names]
    if has_other := other in states:
        if other != states[-1] or dropped:
            raise Inexpressible("the category of all other names must be the last, and none may be removed")
        kept.pop()
    listed = [names for names in kept if names]
    if len(listed) < len(kept):
        raise Inexpressible("one of its categories can never occur")
    if not {fold(name) for names in listed for name in names}.isdisjoint(map(fold, dropped)):
        raise Inexpressible("a removed category differs from a kept one only in letter case")
    return Category(name=wholes[0].source, other=has_other, dropped=tuple(dropped), **_names(listed))


def _numbered(trace: Trace) -> Category:
    groups, other = _outcomes(trace, lambda value: to_number(str(value)))
    if other is not None and math.isnan(other):
        other = None
    numbers = sorted(groups)
    step = (numbers[-1] - numbers[0]) / (len(numbers) - 1) if len(numbers) > 1 else 1.0
    if not numbers or not np.allclose(np.diff(numbers), step, 1e-9, 0) or other not in (None, *numbers):
        raise Inexpressible("its categories get numbers that are not evenly spaced", trace.bent_by)
    scaling = {} if (numbers[0], step) == (0, 1) else {"center": -numbers[0] / step, "spread": 1 / step}
    fill = None if other is None else numbers.index(other)
    return Category(name=trace.source, as_index=True, fill=fill, **scaling, **_names([groups[n] for n in numbers]))
