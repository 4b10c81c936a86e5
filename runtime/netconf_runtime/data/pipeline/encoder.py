"""Applying fitted columns: from the values of cells to a network's inputs, with no I/O."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from netconf.pipeline.columns import MISSING, SOFT_LIMIT, Category, Column, Measured, Slot, Words
from netconf_runtime.data.pipeline.parsing import Cells
from netconf_runtime.data.readers.cells import category, fold, is_missing
from netconf_runtime.data.storage import Array

FoundWords = tuple[Array, Array]  # for each word that a row has of the vocabulary, the row and the word's place
_CELLS_AT_ONCE = 2**15  # which stay in the processor's cache through all the stages


def look_alikes(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[fold(name)].append(name)
    return groups


def coder(column: Category) -> Callable[[str], float]:
    """Gives a spelling's place among the categories, or NaN. Letter case counts only where it tells two apart."""
    exact = column.places
    alike = look_alikes(exact)

    def code(spelling: str) -> float:
        if spelling in exact:
            return exact[spelling]
        name = category(spelling)
        close = [name] if name in exact else [MISSING] if is_missing(name) else alike.get(fold(name), [])
        return exact.get(close[0], math.nan) if len(close) == 1 else math.nan

    return code


def has_fill(column: Column) -> bool:
    """Whether the column can encode a cell whose value it does not know."""
    needs_one = isinstance(column, Measured) or (isinstance(column, Category) and column.as_index)
    return not needs_one or column.slots[0].fill is not None


def translation(cells: Cells, place: int, column: Column) -> Array | None:
    """The column's code for each spelling in the cells, or NaN; or for each word, or -1. None for numbers."""
    if isinstance(column, Words):
        known = word_places(column)
        return np.array([known.get(word, -1) for word in cells.texts[place].words], np.intp)
    if isinstance(column, Category) and place in cells.spellings:
        return np.array(list(map(coder(column), cells.spellings[place])), np.float64)
    return None


class Encoder:
    """Computes all the columns' inputs at once, so that a single row costs a few calls of NumPy."""

    def __init__(self, columns: Sequence[Column], dtype: Any = np.float64) -> None:
        self._dtype = dtype
        *starts, self.width = itertools.accumulate((column.width for column in columns), initial=0)
        placed = [
            (place, starts[place] + offset, slot)
            for place, column in enumerate(columns)
            for offset, slot in enumerate(column.slots)
        ]
        self._sources, self._targets = (np.array([each[side] for each in placed], np.intp) for side in (0, 1))
        self._slots = _Slots([slot for *_, slot in placed])
        self._has_only_slots = self.width == len(placed)
        self._rows_at_once = _CELLS_AT_ONCE // max(len(placed), 1) + 1

        hot = {at: each for at, each in enumerate(columns) if isinstance(each, Category) and each.is_one_hot}
        self._hot = np.array(list(hot), np.intp)
        self._hot_starts = np.array([starts[place] for place in hot], np.float64)
        self._hot_others = np.array([len(each.values) if each.other else np.nan for each in hot.values()])

        self._bags = [
            (start, np.array(column.weights or (1.0,) * column.width))
            for start, column in zip(starts, columns, strict=True)
            if isinstance(column, Words)
        ]

    def __call__(self, values: Array, words: Sequence[FoundWords] = ()) -> Array:
        """`values` has a number, seconds or a category's place for each column, and NaN where that is unknown."""
        size, step = len(values) * self.width, self._rows_at_once
        # The spare cell takes the mark of an unknown name.
        flat = np.empty(size + 1) if self._has_only_slots else np.zeros(size + 1, self._dtype)
        inputs = flat[:size].reshape(len(values), self.width)
        targets = slice(None) if self._has_only_slots else self._targets
        for start in range(0, len(values) if len(self._targets) else 0, step):
            sources = values[start : start + step].take(self._sources, 1).astype(np.float64, copy=False)
            inputs[start : start + step, targets] = self._slots(sources)
        if len(self._hot):
            marked = np.fmin(values.take(self._hot, 1), self._hot_others) + self._hot_starts
            marked += np.arange(0.0, size, self.width)[:, None]
            flat[np.fmin(marked, size).astype(np.intp)] = 1
        for (start, weights), (rows, places) in zip(self._bags, words, strict=True):
            found = weights[places]
            inputs[rows, start + places] = found / np.sqrt(np.bincount(rows, found * found))[rows]
        return inputs


class _Slots:
    """Many `Slot`s side by side. Each stage runs only if one of them needs it."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        def vector(field: str) -> Array:
            return np.array([getattr(slot, field) for slot in slots], np.float64)

        self._fill, self._center, self._spread, self._low, self._high = map(
            vector, ("fill", "center", "spread", "low", "high")
        )
        self._scales = bool(self._center.any() or (self._spread != 1).any())
        self._clips = bool(np.isfinite([self._low, self._high]).any())
        curves = np.array([slot.curve for slot in slots])
        self._soft, self._wave, self._flag = np.flatnonzero(curves == "soft"), curves == "wave", curves == "flag"
        self._waves, self._flags = bool(self._wave.any()), bool(self._flag.any())

    def __call__(self, z: Array) -> Array:
        """Turns the values of the columns into inputs, in place."""
        missing = np.isnan(z)
        np.copyto(z, self._fill, where=missing)
        if self._scales:
            z -= self._center
            z /= self._spread
        if self._clips:
            np.minimum(np.maximum(z, self._low, out=z), self._high, out=z)
        if len(self._soft):
            soft = z.take(self._soft, 1)
            z[:, self._soft] = soft / np.sqrt(1 + np.square(soft * (1 / SOFT_LIMIT)))
        if self._waves:
            np.sin(z, out=z, where=self._wave)
        if self._flags:
            np.copyto(z, missing, where=self._flag)
        return z


def word_places(column: Words) -> dict[str, int]:
    return {word: place for place, word in enumerate(column.words or ())}
