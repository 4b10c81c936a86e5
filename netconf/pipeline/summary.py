"""What is done with the data round a network: its columns, classes, scaling and training settings."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from netconf.pipeline.columns import Category, Column, Date, Ignore, Measured, Number, Words
from netconf.pipeline.recipe import Recipe
from netconf.schema import Schema, plain

HEADINGS = ["Column", "Kind", "Inputs", "Preparation"]
_MOST_NAMES, _MOST_COLUMNS = 12, 100


@dataclass(frozen=True)
class DataSummary:
    """Of a recipe, or of a model, whose columns are fitted."""

    columns: Sequence[Column] = ()
    is_fitted: bool = False
    labels: Sequence[str] = ()
    classes: Sequence[str] = ()
    normalizer: str | None = None
    scaled: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """What the normalizer subtracts from a column of numbers, and what it then divides by."""
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By section: `reading`, `pictures` and `training`."""

    @classmethod
    def of(cls, recipe: Recipe | None) -> Self:
        data, training = (recipe.data, recipe.training) if recipe else (None, None)
        reading = {name: value for name, value in stated(data).items() if name not in ("label", "classes", "columns")}
        settings = {"reading": reading, "training": stated(training)}
        if data is None:
            return cls(settings=settings)
        columns = [column.model_copy(update={"name": name}) for name, column in data.columns.items()]
        labels = list(map(str, data.label if isinstance(data.label, tuple) else [data.label]))
        return cls(columns, labels=labels, classes=data.classes, settings=settings)

    def to_data(self) -> dict[str, object]:
        columns = [
            column.to_data()
            | ({"first_input": start, "inputs": column.width} if self.is_fitted else {})
            | ({"normalizer": self.scaled[column.name]} if column.name in self.scaled else {})
            for column, start in zip(self.columns, self._starts(), strict=False)
        ]
        facts = {"columns": columns, "labels": self.labels, "classes": self.classes, "normalizer": self.normalizer}
        return {name: value for name, value in {**facts, **self.settings}.items() if value}

    def table(self) -> list[list[str]]:
        """With its headings. It is empty if there are no columns."""
        rows = [
            [column.name, column.java_class, self._inputs(column, start), "; ".join(self._preparation(column))]
            for column, start in zip(self.columns[:_MOST_COLUMNS], self._starts(), strict=False)
        ]
        if (rest := len(self.columns) - _MOST_COLUMNS) > 0:
            rows.append([f"and {rest:,} more", "", "", ""])
        return [row if self.is_fitted else row[:2] + row[3:] for row in (HEADINGS, *rows)] if rows else []

    def lines(self) -> list[str]:
        labels = (name + f", scaled as {self._scaling(name)}" * (name in self.scaled) for name in self.labels)
        facts = {"Labels": _listed(labels), "Classes": _listed(self.classes), "Normalizer": self.normalizer}
        for section, values in self.settings.items():
            facts[section.title()] = "; ".join(f"{name} {_shown(value)}" for name, value in values.items())
        return [f"{title}: {text}" for title, text in facts.items() if text]

    def _starts(self) -> Iterator[int]:
        return itertools.accumulate((column.width for column in self.columns), initial=0)

    def _inputs(self, column: Column, start: int) -> str:
        return f"{start}..{start + column.width - 1}" if column.width > 1 else str(start) * column.width

    def _scaling(self, name: str) -> str:
        return _formula(*self.scaled.get(name, (0, 1)))

    def _preparation(self, column: Column) -> Iterator[str]:
        if not self.is_fitted or isinstance(column, Ignore):
            yield from (f"{name} {_shown(value)}" for name, value in stated(column).items() if name != "name")
        elif isinstance(column, Words):
            yield f"TF-IDF of {column.width:,} words"
        elif isinstance(column, Category):
            form = "index" if column.as_index else "rank from -1 to 1" if column.ordered else "one-hot"
            yield f"{form} of {_listed(column.values)}" + ", then all others" * (column.other and column.is_one_hot)
            if column.as_index and (column.center or column.spread):
                yield _formula(column.center or 0.0, column.spread or 1.0)
            if column.aliases:
                yield _listed([f"{alias or 'missing'} as {name}" for alias, name in column.aliases.items()])
            if column.dropped:
                yield f"zeros for {_listed(column.dropped)}"
        elif isinstance(column, Measured):
            yield from self._measured(column)

    def _measured(self, column: Measured) -> Iterator[str]:
        slot = column.slots[0]
        if isinstance(column, Number):
            yield from (
                f"at {side} {x:.6g}" for side, x in (("least", column.low), ("most", column.high)) if x is not None
            )
        if column.center is not None:
            yield _formula(slot.center, slot.spread) + " with outliers bent in" * (slot.curve == "soft")
        if column.name in self.scaled:
            yield f"normalizer {self._scaling(column.name)}"
        if isinstance(column, Number) and column.bins:
            yield f"{column.bins} bins"
        if isinstance(column, Date) and column.cycles:
            yield f"cycles of {_listed(column.cycles)}"
        if column.fill is not None:
            yield f"{column.fill:.10g} if missing" + ", with a flag" * bool(column.flag)


def stated(section: Schema | None) -> dict[str, Any]:
    """The fields that do not have their defaults."""
    fields = section.__pydantic_fields__ if section else {}
    return {name: plain(getattr(section, name)) for name in fields if getattr(section, name) != fields[name].default}


def _formula(center: float, spread: float) -> str:
    return f"(x {'+' if center < 0 else '-'} {abs(center):.6g}) / {spread:.6g}"


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return _listed(f"{name}: {each}" for name, each in value.items())
    if isinstance(value, list | tuple):
        return _listed(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _listed(names: Iterable[str]) -> str:
    shown = [name or "(missing)" for name in names]
    return ", ".join(shown[:_MOST_NAMES]) + f" and {len(shown) - _MOST_NAMES:,} more" * (len(shown) > _MOST_NAMES)
