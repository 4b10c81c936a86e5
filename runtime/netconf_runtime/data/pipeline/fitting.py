"""Fitting columns to the training rows. Only what a column leaves at None is filled in.

There are two stages. `shaped` settles how many inputs a column gives, which a network must know before it is built.
`measured` settles the statistics, and changes no width.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from netconf.pipeline.columns import DAY, MISSING, PERIODS, Category, Column, Cycle, Date, Measured, Number, Words
from netconf_runtime.data.pipeline.encoder import coder, has_fill, look_alikes, word_places
from netconf_runtime.data.pipeline.parsing import Cells
from netconf_runtime.data.readers.cells import category, is_missing, natural
from netconf_runtime.data.storage import Array, spans

MOST_SAMPLED_ROWS = 2**16  # for quantiles
MOST_SAMPLED_CELLS = 2**23
ROWS_AT_ONCE = 2**14


class Fitting:
    """The rows of `cells` that `rows` marks, or by default all."""

    def __init__(self, cells: Cells, rows: Array | None = None) -> None:
        self._cells, self._rows = cells, rows
        self._sample: Array | None = None
        self._has_gaps: Array | None = None

    def shaped(self, place: int, column: Column) -> Column:
        if isinstance(column, Category) and column.categories is None:
            return self._with_categories(place, column)
        if isinstance(column, Words) and column.words is None:
            counts = self._word_counts(place)
            common = sorted((-count, word) for word, count in counts.items() if count >= column.min_count)
            return column.replace(words=sorted(word for _, word in common[: column.most]))
        found: dict[str, object] = {}
        if isinstance(column, Measured) and column.flag is None:
            found["flag"] = self._any_missing(place)
        if isinstance(column, Number) and column.bins and column.edges is None:
            found["bins"] = max(len(np.unique(self._quantiles(place, column.bins))) - 1, 0)
        if isinstance(column, Date):
            found["day_first"] = self._cells.day_first.get(place, column.day_first)
            found["cycles"] = _cycles(self._values(place)) if column.cycles is None else column.cycles
        return column.model_copy(update=found) if found else column

    def measured(self, place: int, column: Column) -> Column:
        if is_fitted(column):
            return column
        if isinstance(column, Words):
            counts, rows = self._word_counts(place), len(self._cells) if self._rows is None else self._rows.sum()
            frequencies = np.array([counts[word] for word in word_places(column)])
            return column.replace(weights=(1 + np.log((1 + rows) / (1 + frequencies))).round(4).tolist())
        if isinstance(column, Category):
            codes = map(coder(column), (name for name, _ in self._name_counts(place).most_common()))
            return column.replace(fill=next((code for code in codes if code >= 0), 0))
        values, found = self._values(place), dict[str, object]()
        method = column.missing if isinstance(column, Number) else "median"
        fill = np.median(values) if method == "median" else values.mean() if method == "mean" else method
        if (scale := column.scale if isinstance(column, Number) else "robust") != "none":
            low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
            center, spread = (median, high - low or np.ptp(values) / 2) if scale == "robust" else _moments(values)
            found = {"center": float(center), "spread": float(spread) or 1.0}
        if isinstance(column, Number) and column.bins:
            found["edges"] = self._edges(place, column.bins)
        stated = {name: value for name in found if (value := getattr(column, name)) is not None}
        return column.model_copy(update=found | stated | {"fill": float(fill)})

    def _with_categories(self, place: int, column: Category) -> Category:
        counts = self._name_counts(place)
        common = sorted((-count, name) for name, count in counts.items() if count >= column.min_count)
        kept = sorted(sorted(name for _, name in common[: column.most]), key=natural)
        return column.replace(categories=kept, other=len(kept) < len(counts))

    def _name_counts(self, place: int) -> Counter[str]:
        return count_names(self._cells.spellings[place], self._cells.counts(place, self._rows))

    def _word_counts(self, place: int) -> Counter[str]:
        texts, numbers = self._cells.texts[place], self._cells.column(place).astype(np.intp)
        numbers = numbers if self._rows is None else numbers[self._rows]
        counts = np.zeros(len(texts.words), np.intp)
        for start in range(0, len(numbers), ROWS_AT_ONCE):
            counts += np.bincount(texts.of(numbers[start : start + ROWS_AT_ONCE])[1], minlength=len(counts))
        return Counter(dict(zip(texts.words, counts.tolist(), strict=True)))

    def _any_missing(self, place: int) -> bool:
        if self._has_gaps is None:
            matrix, rows = self._cells.matrix, self._rows
            self._has_gaps = np.zeros(matrix.shape[1], bool)
            for span in spans(matrix):
                if (gaps := np.isnan(matrix[span])).any():
                    self._has_gaps |= gaps[slice(None) if rows is None else rows[span]].any(0)
        return bool(self._has_gaps[place])

    def _values(self, place: int) -> Array:
        """The values that are there in a sample of the rows. There is at least one."""
        if self._sample is None:
            self._sample = np.asfortranarray(sample_rows(self._cells, self._rows))
        values = self._sample[:, place]
        present = values[~np.isnan(values)]
        return present if len(present) else np.zeros(1)

    def _quantiles(self, place: int, bins: int) -> Array:
        return np.quantile(self._values(place), np.linspace(0, 1, bins + 1), method="inverted_cdf")

    def _edges(self, place: int, bins: int) -> tuple[float, ...]:
        """Where many values are equal, so are some quantiles. Finer ones then take their place."""
        found = np.unique(self._quantiles(place, bins))
        if len(found) <= bins:
            finer = np.unique(self._quantiles(place, 16 * bins))
            found = finer[np.linspace(0, len(finer) - 1, bins + 1).round().astype(np.intp)]
        return tuple(found.tolist())


def is_fitted(column: Column) -> bool:
    return column.weights is not None if isinstance(column, Words) else has_fill(column)


def sample_rows(cells: Cells, rows: Array | None = None) -> Array:
    """All the rows that `rows` marks or, of large data, a seeded draw of them."""
    count = len(cells) if rows is None else int(rows.sum())
    most = max(min(MOST_SAMPLED_ROWS, MOST_SAMPLED_CELLS // cells.matrix.shape[1]), 1024)
    chosen = np.arange(count) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))
    return cells.matrix[chosen if rows is None else np.flatnonzero(rows)[chosen]]


def count_names(spellings: Sequence[str], counts: Array) -> Counter[str]:
    """Spellings that differ only in letter case are one name, spelt in the commonest way. `a` and `A` are two."""
    spelt = Counter[str]()
    for spelling, count in zip(spellings, counts.tolist(), strict=True):
        if count:
            spelt[MISSING if is_missing(spelling) else category(spelling)] += count
    names = Counter[str]()
    for folded, group in look_alikes(sorted(spelt)).items():
        commonest = max(group, key=spelt.__getitem__)
        for name in group:
            names[commonest if len(folded) > 1 else name] += spelt[name]
    return names


def _moments(values: Array) -> tuple[float, float]:
    return float(values.mean()), float(values.std())


def _cycles(seconds: Array) -> tuple[Cycle, ...]:
    """Those that the data covers at least once, and in steps that are fine enough to show them."""
    moments = np.unique(seconds)
    step = np.diff(moments).min(initial=np.inf)
    shown: dict[Cycle, bool] = {
        "day": len(np.unique(moments % DAY)) > 2,
        "week": step < 3 * DAY and np.ptp(moments) >= PERIODS["week"],
        "year": step < 100 * DAY and np.ptp(moments) >= 0.9 * PERIODS["year"],
    }
    return tuple(cycle for cycle, is_shown in shown.items() if is_shown)
