"""Sources: each gives one input or output of a network for any choice of examples, in DL4J's axes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from netconf.pipeline.columns import Category, Column
from netconf_runtime.data.pipeline.encoder import Encoder, translation
from netconf_runtime.data.pipeline.parsing import Cells
from netconf_runtime.data.ports import Port
from netconf_runtime.data.storage import Array, Store, row_bytes


class ExampleBlock(NamedTuple):
    """Many examples of one source. Where netconf padded them, `steps` holds their own lengths."""

    values: Array
    mask: Array | None = None
    steps: Array | None = None
    time_axis: int = 2

    def padded(self, steps: int) -> "ExampleBlock":
        """The block padded to this many steps."""
        if self.steps is None or steps == self.values.shape[self.time_axis]:
            return self
        more, count = (0, steps - self.values.shape[self.time_axis]), len(self.values)
        mask = np.ones((count, steps - more[1]), self.values.dtype) if self.mask is None else self.mask
        values = np.pad(self.values, [more if axis == self.time_axis else (0, 0) for axis in range(self.values.ndim)])
        return ExampleBlock(values, np.pad(mask, [(0, 0), more]), np.full(count, steps), self.time_axis)

    def rounded(self, dtype: Any) -> "ExampleBlock":
        if dtype is None:
            return self
        mask = None if self.mask is None else self.mask.astype(dtype, copy=False)
        return self._replace(values=self.values.astype(dtype, copy=False), mask=mask)

    def batches(self, size: int) -> list[tuple[Array, Array | None]]:
        """Views of `size` examples, each padded only as far as its own longest example needs."""
        values, mask, starts = self.values, self.mask, range(0, len(self.values), size)
        if mask is None:
            return [(values[start : start + size], None) for start in starts]
        if self.steps is None:
            return [(values[start : start + size], mask[start : start + size]) for start in starts]
        longest = np.maximum.reduceat(self.steps, starts).tolist()
        fewest_present = np.minimum.reduceat((mask == 1).sum(1), starts).tolist()
        between = (slice(None),) * (self.time_axis - 1)
        return [
            (
                values[slice(start, start + size), *between, slice(steps)],
                mask[start : start + size, :steps] if present < steps else None,
            )
            for start, steps, present in zip(starts, longest, fewest_present, strict=True)
        ]


class DataSource(Protocol):
    @property
    def columns(self) -> Sequence[Column]:
        """The columns along the feature axis, where the data has any."""

    @property
    def example_bytes(self) -> int:
        """The most memory that one example takes."""

    def take(self, rows: Array) -> ExampleBlock: ...


@dataclass(frozen=True)
class Counting:
    """Stands for the array `first, first + 1, ...`, and takes no memory."""

    first: int = 0

    def __getitem__(self, rows: Array) -> Array:
        return rows + self.first


Positions = Array | Counting


@dataclass(frozen=True, eq=False)
class Arrays:
    """Examples that are arrays already."""

    values: Store
    mask: Store | None = None
    dtype: Any = None
    axes: tuple[int, ...] | None = None  # the order into which the stored axes are put
    columns: Sequence[Column] = ()

    @property
    def example_bytes(self) -> int:
        return row_bytes(self.values) // self.values.dtype.itemsize * 4

    def take(self, rows: Array) -> ExampleBlock:
        values = np.asarray(self.values[rows], self.dtype).transpose(self.axes or range(self.values.ndim))
        mask = None if self.mask is None else np.asarray(self.mask[rows], self.dtype)
        return ExampleBlock(values[:, None] if values.ndim == 1 else values, mask)


@dataclass(frozen=True, eq=False)
class Held:
    """Examples that have been gathered once already."""

    block: ExampleBlock
    columns: Sequence[Column] = ()

    @property
    def example_bytes(self) -> int:
        return math.prod(self.block.values.shape[1:]) * 4

    def take(self, rows: Array) -> ExampleBlock:
        values, mask, steps, time_axis = self.block
        mask, steps = (None if each is None else each[rows] for each in (mask, steps))
        return ExampleBlock(values[rows], mask, steps, time_axis)


@dataclass(frozen=True, eq=False)
class Records:
    """Vectors made from the columns at `places` in parsed cells. By default they are float64, for a normalizer."""

    cells: Cells
    places: Sequence[int]
    columns: Sequence[Column]
    dtype: Any = np.float64
    positions: Positions = Counting()  # the row of each example
    masks_gaps: bool = False  # for labels, of which some are missing

    @property
    def width(self) -> int:
        return self._encoder.width

    @property
    def example_bytes(self) -> int:
        return self.width * 4

    def values(self, rows: Array) -> Array:
        """Before they are encoded: numbers, and the places of names among their categories."""
        values = self.cells.matrix[self.positions[rows]].take(self.places, 1)
        for at, codes in self._codes.items():
            if self.places[at] not in self.cells.texts:
                values[:, at] = codes[values[:, at].astype(np.intp)]
        return values

    def take(self, rows: Array) -> ExampleBlock:
        values, words = self.values(rows), []
        for at, codes in self._codes.items():
            if texts := self.cells.texts.get(self.places[at]):
                owners, found = texts.of(values[:, at].astype(np.intp))
                known = (found := codes[found]) >= 0
                words.append((owners[known], found[known]))
        if not self.masks_gaps:
            return ExampleBlock(self._encoder(values, words))
        present = ~np.isnan(values).any(1, keepdims=True)
        return ExampleBlock(self._encoder(np.where(present, values, 0)), present.astype(self.dtype))

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.columns, self.dtype)

    @cached_property
    def _codes(self) -> dict[int, Array]:
        """For each column of names or words, the model's code for each of the data's own."""
        pairs = enumerate(zip(self.places, self.columns, strict=True))
        return {at: codes for at, pair in pairs if (codes := translation(self.cells, *pair)) is not None}


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequences of neighbouring records. Example `i` has `lengths[i]` of them, padded to `steps[i]`."""

    records: Records
    starts: Positions
    lengths: Array
    steps: Array
    port: Port
    align_end: bool = True

    @property
    def columns(self) -> Sequence[Column]:
        return self.records.columns

    @property
    def example_bytes(self) -> int:
        return self.records.example_bytes * int(self.steps.max())

    def take(self, rows: Array) -> ExampleBlock:
        lengths, steps = self.lengths[rows], self.steps[rows]
        first = steps - lengths if self.align_end else np.zeros_like(steps)
        own_step = np.arange(steps.max()) - first[:, None]
        present = (own_step >= 0) & (own_step < lengths[:, None])
        found, counted, *_ = self.records.take((self.starts[rows][:, None] + own_step)[present])
        if present.all() and counted is None:
            values, mask = found.reshape(*present.shape, -1), None
        else:
            values, mask = np.zeros((*present.shape, found.shape[1]), found.dtype), present.astype(found.dtype)
            values[present], mask[present] = found, 1 if counted is None else counted[:, 0]
        if self.port.channels_last or self.port.squeezed:
            return ExampleBlock(values[..., 0] if self.port.squeezed else values, mask, steps, time_axis=1)
        return ExampleBlock(values.transpose(0, 2, 1), mask, steps)


@dataclass(frozen=True, eq=False)
class Reshaped:
    """Another source's examples, of which none is padded, in another shape."""

    source: DataSource
    shape: tuple[int, ...]
    repeats: int = 0  # of the other's columns along the feature axis

    @property
    def columns(self) -> Sequence[Column]:
        return list(self.source.columns) * self.repeats

    @property
    def example_bytes(self) -> int:
        return self.source.example_bytes

    def take(self, rows: Array) -> ExampleBlock:
        return ExampleBlock(self.source.take(rows).values.reshape(len(rows), *self.shape))


@dataclass(frozen=True, eq=False)
class AtLastStep:
    """One label for each of the sequences in `features`, as a sequence that is masked at all other steps."""

    labels: DataSource
    features: Arrays
    feature_port: Port
    port: Port

    @property
    def columns(self) -> Sequence[Column]:
        return self.labels.columns

    @property
    def steps(self) -> int:
        return int(self.features.take(np.zeros(1, np.intp)).values.shape[self.feature_port.time_axis])

    @property
    def example_bytes(self) -> int:
        return self.labels.example_bytes * self.steps

    def take(self, rows: Array) -> ExampleBlock:
        labels, counted, *_ = self.labels.take(rows)
        present = np.ones((len(rows), self.steps)) if self.features.mask is None else self.features.mask[rows]
        return at_last_step(labels, counted, present, self.port)


def with_columns(source: DataSource, columns: Mapping[int, Column]) -> DataSource:
    """A table's source with these columns at their places. Those at other places are dropped."""
    if isinstance(source, Records):
        kept = [(place, old) for place, old in zip(source.places, source.columns, strict=True) if place in columns]
        own = [as_index(columns[place]) if getattr(old, "as_index", False) else columns[place] for place, old in kept]
        return replace(source, places=[place for place, _ in kept], columns=own)
    if isinstance(source, Sequences):
        return replace(source, records=cast(Records, with_columns(source.records, columns)))
    wrapper = cast(Reshaped, source)
    return replace(wrapper, source=with_columns(wrapper.source, columns))


def as_index(column: Column) -> Column:
    return column.model_copy(update={"as_index": True}) if isinstance(column, Category) else column


def spans_read(source: DataSource, examples: Array) -> tuple[Array, Array]:
    """The first row of the table from which each of those examples is made, and the row after its last."""
    if isinstance(source, Sequences):
        return source.starts[examples], source.starts[examples] + source.lengths[examples]
    if isinstance(source, Records):
        return source.positions[examples], source.positions[examples] + 1
    return spans_read(cast(Reshaped, source).source, examples)


def at_last_step(labels: Array, counted: Array | None, present: Array, port: Port) -> ExampleBlock:
    """Sequences with each label at the last of the steps that are `present`, and masked at all others."""
    last = np.arange(len(labels)), last_steps(present)
    values, mask = np.zeros((*present.shape, labels.shape[1]), labels.dtype), np.zeros(present.shape, labels.dtype)
    values[last], mask[last] = labels, 1 if counted is None else counted.reshape(len(labels), -1).min(1)
    return ExampleBlock(values if port.channels_last else values.transpose(0, 2, 1), mask)


def last_steps(mask: Array) -> Array:
    return np.asarray(mask.shape[1] - 1 - (mask[:, ::-1] != 0).argmax(1))
