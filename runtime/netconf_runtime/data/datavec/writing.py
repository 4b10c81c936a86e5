"""A fitted pipeline as a TransformProcess, in the JSON that DataVec reads from 1.0.0-beta3 on."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from netconf.diagnostics import error
from netconf.pipeline.columns import MISSING, SOFT_LIMIT, Category, Column, Number, Slot
from netconf_runtime.archive.metadata import Metadata
from netconf_runtime.data.datavec.dialect import IS_MISSING, TIDYING, Json, double_writable, tagged
from netconf_runtime.data.readers import cells

OTHER = "(other)"
_BY_ROW = "table", "files", "groups"  # the layouts in which each row gives its inputs alone


def transform_process(known: Metadata, *, labelled: bool = True) -> Json:
    """From rows of the training table to the network's inputs, and then any labels. The normalizer comes after it.

    Unless `labelled`, its rows lack the label columns, as those that a service gets.
    """
    if not (known.features and known.layout and known.layout.columns) or known.layout.kind not in _BY_ROW:
        remedy = "DataVec prepares the rows of a table; export the model to Java for other data"
        raise error("N534", "the model has no pipeline for the rows of a table", help=remedy)
    if others := [each for each in known.features if not isinstance(each, Number | Category)]:
        kinds = cells.listed(f"{each.name}: {each.short_name()}" for each in others)
        remedy = "export the model to Java, whose encoder takes all kinds; or train it without such columns"
        raise error("N534", f"DataVec cannot express the columns {kinds}", help=remedy)
    labels = () if known.layout.labels_apart else known.labels
    used = {column.name: column for column in (*known.features, *labels)}
    left_out = set() if labelled else {column.name for column in labels}
    names = [name or f"column {place}" for place, name in enumerate(known.layout.columns) if name not in left_out]
    process, outputs = _Process(names), []
    for column in known.features:
        outputs += process.feature(column)
    for column in labels if labelled else ():
        outputs += process.label(column)
    process.add("column.RemoveAllColumnsExceptForTransform", columnsToKeep=outputs)
    process.add("column.ReorderColumnsTransform", newOrder=outputs)
    kinds_of = ("Double" if isinstance(used.get(name), Number) else "String" for name in names)
    columns = [tagged(f"metadata.{kind}MetaData", name=name) for name, kind in zip(names, kinds_of, strict=True)]
    return {"actionList": process.actions, "initialSchema": tagged("schema.Schema", columns=columns)}


class _Process:
    def __init__(self, names: Sequence[str]) -> None:
        self.actions: list[Json] = []
        self._taken = set(names)

    def add(self, path: str, **fields: Any) -> None:
        self.actions.append({"transform": tagged(f"transform.{path}", **fields)})

    def feature(self, column: Column) -> list[str]:
        """Adds its transforms, and gives the names of its inputs."""
        name = column.name
        if isinstance(column, Category):
            return self._category(column)
        names = [name, *(self._fresh(f"{name} {place}") for place in range(1, column.width))]
        for copy in names[1:]:
            self.add("column.DuplicateColumnsTransform", columnsToDuplicate=[name], newColumnNames=[copy])
        for own, slot in zip(names, column.slots, strict=True):
            self._slot(
                own, slot, tagged("condition.string.StringRegexColumnCondition", columnName=own, regex=IS_MISSING)
            )
        return names

    def label(self, column: Column) -> list[str]:
        if isinstance(column, Category):
            self._states(column, pools=False)
            self.add("categorical.CategoricalToIntegerTransform", columnName=column.name)
        return [column.name]

    def _fresh(self, name: str) -> str:
        while name in self._taken:
            name += "'"
        self._taken.add(name)
        return name

    def _category(self, column: Category) -> list[str]:
        name, count = column.name, len(column.values)
        if column.is_one_hot:
            states = self._states(column, pools=True)
            self.add("categorical.CategoricalToOneHotTransform", columnName=name)
            return [f"{name}[{state}]" for state in (*states[:count], *states[-1:] * column.other)]
        (slot,) = column.slots
        self._states(column, pools=slot.fill is not None)
        self.add("categorical.CategoricalToIntegerTransform", columnName=name)
        self._slot(
            name, slot, tagged("condition.column.DoubleColumnCondition", columnName=name, op="Equal", value=count)
        )
        return [name]

    def _states(self, column: Category, *, pools: bool) -> list[str]:
        """Makes it a categorical column, which reads names as netconf does. If it `pools`, its last state is OTHER."""
        name, places = column.name, column.places
        for change in TIDYING:
            self.add("string.ReplaceStringTransform", columnName=name, map=change)
        folds = len({each.lower() for each in places}) == len(places)
        if folds:
            self.add("string.ChangeCaseStringTransform", columnName=name, caseType="LOWER")
        states = [*column.values, *(column.dropped if column.is_one_hot else ())]
        changes = dict.fromkeys(_missing_spellings(folds), states[places[MISSING]]) if MISSING in places else {}
        changes |= {each.lower() if folds else each: states[place] for each, place in places.items()}
        changes |= {each.lower(): each for each in states[len(column.values) :] if folds}
        if changes := {old: new for old, new in changes.items() if old != new}:
            self.add("string.StringMapTransform", columnName=name, map=changes)
        if pools:
            other = OTHER + "'" * max((len(each) for each in states if each.startswith(OTHER)), default=0)
            self.add("string.MapAllStringsExceptListTransform", columnName=name, newValue=other, exceptions=states)
            states = [*states, other]
        self.add("categorical.StringToCategoricalTransform", columnName=name, stateNames=states)
        return states

    def _slot(self, name: str, slot: Slot, is_missing: Json) -> None:
        replacing = {"columnToReplace": name, "condition": is_missing}
        if slot.curve == "flag":
            yes, no = double_writable(1.0), double_writable(0.0)
            self.add("condition.ConditionalReplaceValueTransformWithDefault", **replacing, yesVal=yes, noVal=no)
            return
        if slot.fill is not None:
            self.add("condition.ConditionalReplaceValueTransform", **replacing, newValue=double_writable(slot.fill))
        self.add("doubletransform.ConvertToDouble", columnName=name)
        if (slot.center, slot.spread) != (0, 1):
            self.add("doubletransform.StandardizeNormalizer", columnName=name, mean=slot.center, stdev=slot.spread)
        for operation, bound in ("ScalarMax", slot.low), ("ScalarMin", slot.high):
            if math.isfinite(bound):
                self._arithmetic(name, operation, bound)
        if slot.curve == "soft":  # z / sqrt(1 + (z / c)^2) is c sin(atan(z / c))
            self._arithmetic(name, "Divide", SOFT_LIMIT)
            for function in "ATAN", "SIN":
                self.add("doubletransform.DoubleMathFunctionTransform", columnName=name, mathFunction=function)
            self._arithmetic(name, "Multiply", SOFT_LIMIT)

    def _arithmetic(self, name: str, operation: str, scalar: float) -> None:
        self.add("doubletransform.DoubleMathOpTransform", columnName=name, mathOp=operation, scalar=scalar)


def _missing_spellings(only_lower_case: bool) -> Iterator[str]:
    for spelling in sorted(cells.MISSING):
        yield from [spelling] if only_lower_case else [spelling, spelling.upper(), spelling.replace("nan", "NaN")]
