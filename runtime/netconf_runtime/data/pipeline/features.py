"""The feature columns of a table as it was read, so that they can be fitted after it is split."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.pipeline.columns import Category, Column, Date, Words
from netconf_runtime.data.pipeline.encoder import has_fill
from netconf_runtime.data.pipeline.guessing import Guess, TaskGuess
from netconf_runtime.data.pipeline.parsing import Cells, Kind


def kind_of(column: Column) -> Kind:
    """How a column's cells are parsed."""
    kinds: dict[type, Kind] = {Category: "name", Date: "date", Words: "words"}
    return kinds.get(type(column), "number")


@dataclass(frozen=True, eq=False)
class Features:
    cells: Cells
    places: Sequence[int]
    stated: Sequence[Column]  # by the model, the recipe or a guess, with nothing fitted to this data
    # For each column with unknown values that nothing stands for yet, the error for the first.
    unfilled: Mapping[str, Callable[[], Diagnostic]] = field(default_factory=dict)
    guesses: Mapping[str, Guess] = field(default_factory=dict)  # by name, the ignored columns too
    recipe: Mapping[str, Column] = field(default_factory=dict)  # as it was when they were read
    resizes: bool = False  # the network is given the size that the fitted columns need
    task: TaskGuess | None = None
    settled: Mapping[str, tuple[Any, str]] = field(default_factory=dict)  # guessed options, each with its reason

    def places_of(self, columns: Sequence[Column]) -> list[int] | None:
        """None unless each column is there, in the same order, and parsed as it needs."""
        own = iter(zip(self.places, self.stated, strict=True))
        found = [
            next((place for place, old in own if (old.name, kind_of(old)) == (new.name, kind_of(new))), -1)
            for new in columns
        ]
        return None if -1 in found else found

    def require_filled(self, columns: Sequence[Column]) -> None:
        if not self.unfilled:  # as is usual, and this runs for each batch
            return
        if lacking := [each.name for each in columns if each.name in self.unfilled and not has_fill(each)]:
            raise NetconfError(*(self.unfilled[name]() for name in lacking))
