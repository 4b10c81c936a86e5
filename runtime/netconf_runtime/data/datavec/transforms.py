"""DataVec's transforms, each as a change to the traces of a table's columns."""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from netconf_runtime.data.datavec.dialect import IS_MISSING, TIDYING, Json, Value, class_and_fields, from_writable
from netconf_runtime.data.datavec.tracing import Action, Line, Step, Trace
from netconf_runtime.data.readers.cells import is_missing, to_number

Traces = dict[str, Trace]  # by their names now, in order
MOST_STATES = 100_000
_ORDERS = {
    "LessThan": operator.lt,
    "LessOrEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterOrEqual": operator.ge,
}
# Each changes one column in a way that no pipeline has. That matters only if the column reaches the network.
_IN_PLACE = {
    *("AppendStringColumnTransform", "RemoveWhiteSpaceTransform", "StringToTimeTransform", "TimeMathOpTransform"),
    *("DoubleMathFunctionTransform", "FloatMathFunctionTransform", "Log2Normalizer"),
}


class Unsupported(Exception):
    """A transform of which netconf cannot even tell the columns."""


def applied(action: Action, fields: Json, traces: Traces) -> Traces:
    """The columns after one transform. `traces` may be changed."""
    if action.name in _OF_TABLES:
        return _OF_TABLES[action.name](action, fields, traces)
    if action.name not in _OF_COLUMNS.keys() | _IN_PLACE:
        raise Unsupported
    trace = traces[name := fields.get("columnName") or fields["columnToReplace"]]
    traces[name] = trace.lost(action) if action.name in _IN_PLACE else _OF_COLUMNS[action.name](action, fields, trace)
    return traces


def _remove(action: Action, fields: Json, traces: Traces) -> Traces:
    for name in dict.fromkeys(fields["columnsToRemove"]):
        del traces[name]
    return traces


def _keep(action: Action, fields: Json, traces: Traces) -> Traces:
    kept = set(fields["columnsToKeep"])
    return {name: trace for name, trace in traces.items() if name in kept}


def _rename(action: Action, fields: Json, traces: Traces) -> Traces:
    new = dict(zip(fields["oldNames"], fields["newNames"], strict=True))
    return named((new.get(name, name), trace) for name, trace in traces.items())


def _reorder(action: Action, fields: Json, traces: Traces) -> Traces:
    return {name: traces[name] for name in fields["newOrder"]} | traces


def _duplicate(action: Action, fields: Json, traces: Traces) -> Traces:
    """DataVec gives out the new names in the order of the table, not in that of the list."""
    copied = set(fields["columnsToDuplicate"])
    copies = dict(zip((name for name in traces if name in copied), fields["newColumnNames"], strict=True))
    return named((each, trace) for name, trace in traces.items() for each in (name, copies.get(name)) if each)


def _one_hot(action: Action, fields: Json, traces: Traces) -> Traces:
    whole = traces[name := fields["columnName"]]
    if action.name == "IntegerToOneHotTransform":
        numbers = range(fields["minValue"], fields["maxValue"] + 1)
        if len(numbers) > MOST_STATES:
            raise ValueError(f"it makes more than {MOST_STATES:,} columns")
        whole = _named_by_number(action, {"map": {number: str(number) for number in numbers}}, whole)
    parts = [(f"{name}[{state}]", part) for state, part in zip(whole.states, one_hot(action, whole), strict=True)]
    return named(pair for own in traces.items() for pair in (parts if own[0] == name else [own]))


def one_hot(action: Action, whole: Trace) -> list[Trace]:
    states = {state: state for state in whole.states}
    whole = replace(whole.then(action, lambda value: states[str(value)], None), is_closed=True)
    lost_by = whole.lost_by or (action if whole.hot else None)
    return [Trace(whole.source, "Integer", hot=(whole, state), lost_by=lost_by) for state in whole.states]


def named(pairs: Iterable[tuple[str, Trace]]) -> Traces:
    traces = dict(pairs := list(pairs))
    if len(traces) < len(pairs):
        raise ValueError("two columns have one name")
    return traces


def numbered(action: Action, fields: Json, trace: Trace) -> Trace:
    places = {state: place for place, state in enumerate(trace.states)}
    return replace(trace.then(action, lambda value: places[str(value)], None), kind="Integer", is_closed=True)


def _categorical(action: Action, fields: Json, trace: Trace) -> Trace:
    states = tuple(map(str, fields["stateNames"]))
    return replace(trace.then(action, lambda value: value, trace.line, states), kind="Categorical", states=states)


def _named_by_number(action: Action, fields: Json, trace: Trace) -> Trace:
    names = {int(number): str(name) for number, name in fields["map"].items()}
    if not trace.is_closed and (trace.line is None or trace.line.clips):  # countless numbers may share a name
        trace = trace.lost(trace.bent_by or action)
    found = trace.then(action, lambda value: names[int(value)], None, names)
    return replace(found, kind="Categorical", states=tuple(names.values()), is_closed=True)


def _converted(action: Action, fields: Json, trace: Trace) -> Trace:
    kind = action.name.removeprefix("ConvertTo").removesuffix("Transform")
    if kind == "Integer" and trace.kind in ("Double", "Float") and not trace.is_closed:  # which cuts off fractions
        return trace.lost(action)
    convert: Step = int if kind == "Integer" else str if kind == "String" else float
    return replace(trace.then(action, convert, trace.line), kind=kind, is_bounded=False)


def _scaled(action: Action, trace: Trace, slope: float, offset: float, number: Callable[[Value], Any] = float) -> Trace:
    line = trace.line and trace.line.scaled(slope, offset)
    scaled = trace.then(action, lambda value: number(value) * slope + offset, line)
    return replace(scaled, kind="Double" if number is float else trace.kind)


def _normalized(action: Action, fields: Json, trace: Trace) -> Trace:
    if action.name == "MinMaxNormalizer":
        trace = replace(trace, is_bounded=True)
        start, low = float(fields["newMin"]), float(fields["min"])
        center, spread = low, (float(fields["max"]) - low) / (float(fields["newMax"]) - start)
    else:
        start, center, spread = 0.0, float(fields["mean"]), float(fields.get("stdev", 1))
    return _scaled(action, trace, 1 / spread, start - center / spread) if spread else trace.lost(action)


def _arithmetic(action: Action, fields: Json, trace: Trace) -> Trace:
    number: Callable[[Value], Any] = int if action.name.startswith(("Integer", "Long")) else float
    name, scalar = fields["mathOp"], number(fields["scalar"])
    lines = {"Add": (1, scalar), "Subtract": (1, -scalar), "Multiply": (scalar, 0), "ReverseSubtract": (-1, scalar)}
    if number is float and scalar:
        lines["Divide"] = 1 / scalar, 0
    if name in lines:
        return _scaled(action, trace, *lines[name], number)
    if name not in ("ScalarMin", "ScalarMax"):
        return trace.lost(action)
    choose, side = (min, "high") if name == "ScalarMin" else (max, "low")
    line = trace.line and trace.line.clipped(**{side: scalar})
    return _by_range(action, trace, lambda value: choose(number(value), scalar), line)


def _by_range(action: Action, trace: Trace, step: Step, line: Line | None) -> Trace:
    """A step that treats whole ranges of numbers alike, which only a line or a closed list can describe."""
    return trace.then(action, step, line) if line or trace.is_closed else trace.lost(action)


def _mapped(action: Action, trace: Trace, changes: dict[str, Value]) -> Trace:
    (fill, *others), line = set(changes.values()) or {""}, trace.line
    line = line.filled(fill) if line and not others and all(map(is_missing, changes)) else None
    return trace.then(action, lambda value: changes.get(str(value), value), line, changes)


def _pooled(action: Action, fields: Json, trace: Trace) -> Trace:
    kept, other = dict.fromkeys(map(str, fields["exceptions"])), str(fields["newValue"])
    return trace.then(action, lambda value: str(value) if str(value) in kept else other, None, kept)


def _recased(action: Action, fields: Json, trace: Trace) -> Trace:
    change = str.upper if fields["caseType"] == "UPPER" else str.lower
    return trace.then(action, lambda value: change(str(value)), trace.line)


def _invalid_replaced(action: Action, trace: Trace, new: Value) -> Trace:
    if trace.kind == "Categorical":
        states = set(trace.states)
        return trace.then(action, lambda value: value if str(value) in states else new, None)
    if trace.is_bounded or trace.kind == "String":
        return trace.lost(action)
    line = trace.line and trace.line.filled(new)
    return trace.then(action, lambda value: new if math.isnan(to_number(str(value))) else value, line)


def _replaced(action: Action, fields: Json, trace: Trace) -> Trace:
    """Only a condition on the column itself is followed."""
    kind, condition = class_and_fields(fields["condition"])
    new = from_writable(fields.get("newValue") or fields["yesVal"])
    otherwise = from_writable(fields["noVal"]) if "noVal" in fields else None
    if condition.get("columnName") != fields["columnToReplace"]:
        return trace.lost(action)
    kind = kind.removesuffix("ColumnCondition")
    if otherwise is None and kind == "InvalidValue":
        return _invalid_replaced(action, trace, new)
    if otherwise is None and (kind in ("NaN", "NullWritable") or condition.get("regex") == IS_MISSING):
        return _mapped(action, trace, {"": new})
    if kind not in ("String", "Categorical", "Integer", "Long", "Float", "Double"):
        return trace.lost(action)
    read: Callable[[Value], Any] = str if kind in ("String", "Categorical") else float
    op, line = condition["op"], trace.line
    values = dict.fromkeys(map(read, condition["set"] if op.endswith("InSet") else [condition["value"]]))

    def step(value: Value) -> Value:
        holds = _ORDERS[op](read(value), *values) if op in _ORDERS else (read(value) in values) != op.startswith("Not")
        return new if holds else value if otherwise is None else otherwise

    if op in _ORDERS:
        clips = line and otherwise is None and new in values and read is float
        side = "low" if op.startswith("Less") else "high"
        return _by_range(action, trace, step, line.clipped(**{side: float(new)}) if line and clips else None)
    if read is str and otherwise is None and not op.startswith("Not"):
        return _mapped(action, trace, dict.fromkeys(values, new))
    if line and line.clips and not trace.is_closed:
        return trace.lost(action)
    return trace.then(action, step, None, values)


_OF_TABLES: dict[str, Callable[[Action, Json, Traces], Traces]] = {
    "RemoveColumnsTransform": _remove,
    "RemoveAllColumnsExceptForTransform": _keep,
    "RenameColumnsTransform": _rename,
    "ReorderColumnsTransform": _reorder,
    "DuplicateColumnsTransform": _duplicate,
    "CategoricalToOneHotTransform": _one_hot,
    "IntegerToOneHotTransform": _one_hot,
}
_OF_COLUMNS: dict[str, Callable[[Action, Json, Trace], Trace]] = {
    "CategoricalToIntegerTransform": numbered,
    "StringToCategoricalTransform": _categorical,
    "IntegerToCategoricalTransform": _named_by_number,
    **{f"ConvertTo{kind}": _converted for kind in ("Double", "Float", "Integer", "String", "StringTransform")},
    **{f"{kind}Normalizer": _normalized for kind in ("MinMax", "Standardize", "SubtractMean")},
    **{f"{kind}MathOpTransform": _arithmetic for kind in ("Double", "Float", "Integer", "Long")},
    "ConditionalReplaceValueTransform": _replaced,
    "ConditionalReplaceValueTransformWithDefault": _replaced,
    "MapAllStringsExceptListTransform": _pooled,
    "ChangeCaseStringTransform": _recased,
    "StringMapTransform": lambda action, fields, trace: _mapped(action, trace, fields["map"]),
    "ReplaceEmptyStringTransform": lambda action, fields, trace: _mapped(action, trace, {"": str(fields["value"])}),
    "ReplaceEmptyIntegerWithValueTransform": lambda action, fields, trace: _mapped(
        action, trace, {"": fields["value"]}
    ),
    "ReplaceInvalidWithIntegerTransform": lambda action, fields, trace: _invalid_replaced(
        action, trace, fields["value"]
    ),
    "ReplaceStringTransform": lambda action, fields, trace: trace if fields["map"] in TIDYING else trace.lost(action),
}
