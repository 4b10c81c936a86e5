"""A data set: examples by number, served in batches."""

import itertools
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from netconf.diagnostics import Diagnostic, error
from netconf.pipeline.columns import Column
from netconf_runtime.archive.metadata import Metadata
from netconf_runtime.data.pipeline.features import Features
from netconf_runtime.data.pipeline.fitting import Fitting
from netconf_runtime.data.readers.files import reading
from netconf_runtime.data.series.origins import Origins
from netconf_runtime.data.series.sources import Corrections
from netconf_runtime.data.sources import Arrays, DataSource, ExampleBlock, Held, Sequences, spans_read, with_columns
from netconf_runtime.data.storage import PIECE_BYTES, Array
from netconf_runtime.data.weights import Weights
from netconf_runtime.normalizers import Normalizer

MOST_PER_PIECE = 16384
MOST_HELD_BYTES = 64 * 2**20


class Minibatch(NamedTuple):
    """The arguments of `Network.step`. A graph with several inputs or outputs gets lists."""

    x: Any
    y: Any = None
    feature_mask: Any = None
    label_mask: Any = None


@dataclass(frozen=True, eq=False)
class Rows:
    """A list of example numbers, held as runs of neighbours. Only the last run may be short.

    Large data is shuffled and split by runs, which keeps this list small and reads from disk few.
    """

    starts: Array
    run: int
    count: int

    @classmethod
    def all(cls, count: int) -> "Rows":
        run = min(max(count >> 17, 1), 64)
        return cls(np.arange(0, count, run), run, count)

    @classmethod
    def of(cls, numbers: Array) -> "Rows":
        return cls(numbers, 1, len(numbers))

    def between(self, start: int, stop: int) -> Array:
        runs, within = np.divmod(np.arange(start, min(stop, self.count)), self.run)
        return np.asarray(self.starts[runs] + within)

    def shuffled(self, random: np.random.Generator) -> "Rows":
        whole = self.count // self.run
        return replace(self, starts=np.concatenate([random.permutation(self.starts[:whole]), self.starts[whole:]]))

    def cut(self, share: float) -> tuple["Rows", "Rows"]:
        """The first runs, which hold about `share` of the examples, and the others; each part in rising order."""
        runs = min(max(round(share * len(self.starts)), 1), len(self.starts) - 1)
        first, rest = np.sort(self.starts[:runs]), np.sort(self.starts[runs:])
        return Rows(first, self.run, runs * self.run), Rows(rest, self.run, self.count - runs * self.run)

    def stratified(self, classes: Array, share: float, random: np.random.Generator) -> tuple["Rows", "Rows"] | None:
        """The examples that are left and a random `share` of each class. None if every class is too small."""
        order = np.lexsort((random.random(self.count), classes))
        own, sizes = classes[order], np.bincount(classes)
        rank = np.arange(self.count) - (np.cumsum(sizes) - sizes)[own]
        is_drawn = rank < np.minimum(np.round(share * sizes), sizes - 1)[own]
        left, drawn = (np.sort(self.between(0, self.count)[order[marks]]) for marks in (~is_drawn, is_drawn))
        return (Rows(left, 1, len(left)), Rows(drawn, 1, len(drawn))) if len(drawn) else None


@dataclass(frozen=True, eq=False)
class DataSet:
    """A source for each input and each output of a network. Unlabelled data has no `outputs`."""

    inputs: Sequence[DataSource]
    outputs: Sequence[DataSource]
    rows: Rows
    metadata: Metadata = field(default_factory=Metadata)  # what a model trained on this must remember
    names: Sequence[str] | None = None  # of the examples, where they are files or have IDs
    files: Sequence[Path] = ()
    notes: tuple[Diagnostic, ...] = ()
    on_disk: bool = False
    is_series: bool = False  # the examples follow each other in time
    origins: Origins | None = None  # of the examples, in a table of series
    scored_outputs: Sequence[DataSource] | None = None  # for evaluation, where `outputs` repeat labels across examples
    read_again: "Callable[[], DataSet] | None" = None
    dtype: Any = None  # into which batches are rounded once they are scaled; None leaves them as they were read
    features: Features | None = None  # of a table
    weights: Weights | None = None
    held_out: Rows | None = None  # the examples that `split` took from it
    reading: object = field(default_factory=object)  # which all parts of one reading share
    carried: Callable[[], Iterator[dict[str, Array]]] | None = None  # columns to copy to the output, piece by piece

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Data that is kept on disk is not sent to another process, but read again there."""
        if self.on_disk and self.read_again:
            return _read_again, (self.read_again, self.rows, self.metadata.features, self.weights)
        return super().__reduce_ex__(protocol)

    def __len__(self) -> int:
        return self.rows.count

    @property
    def is_padded(self) -> bool:
        """Whether batches of its features need a mask."""
        return any(
            source.lengths.min() < source.steps.max()
            if isinstance(source, Sequences)
            else isinstance(source, Arrays) and source.mask is not None
            for source in self.inputs
        )

    def split(self, validation: float, seed: int = 0, classes: Array | None = None) -> tuple["DataSet", "DataSet"]:
        """A training part and a validation part with that share: the end of each series, otherwise a random draw.

        Given each example's class, the draw takes that share of each, and never all of one.
        """
        if len(self) < 2 or not 0 < validation < 1:
            raise error(
                "N512",
                f"cannot hold out a share of {validation} from {len(self)} examples",
                help="give a share between 0 and 1, and at least two examples",
            )
        if self.origins and len(self.origins.timeline.lengths) > 1:
            training, held_out = map(Rows.of, self.origins.split(self.rows.between(0, len(self)), validation))
            if not held_out.count:
                raise error("N512", "no series is long enough to hold out its end", help="give more rows of each")
        else:
            rows = self.rows if self.is_series else self.rows.shuffled(_generator(seed))
            parts = None if classes is None else self.rows.stratified(classes, validation, _generator(seed))
            training, held_out = parts or rows.cut(1 - validation)
        return replace(self, rows=training).apart_from(held_out), replace(self, rows=held_out)

    def apart_from(self, held_out: Rows | None) -> "DataSet":
        """Without labels from those examples, into which the last training examples of a forecast look ahead."""
        if held_out is None:
            return self
        outputs = [each.before(held_out.starts) if isinstance(each, Corrections) else each for each in self.outputs]
        return replace(self, outputs=outputs, held_out=held_out)

    def encoded_by(self, columns: Sequence[Column]) -> "DataSet":
        """With these columns, such as a model's fitted ones, if they are those of the table or some of them."""
        places = None if not self.features or columns is self.metadata.features else self.features.places_of(columns)
        if not places:
            return self
        inputs = [with_columns(source, dict(zip(places, columns, strict=True))) for source in self.inputs]
        return replace(self, inputs=inputs, metadata=replace(self.metadata, features=tuple(columns)))

    def fitting(self) -> Fitting:
        """For fitting columns to the rows of these examples alone."""
        assert self.features
        used, size = np.zeros(len(self.features.cells), bool), self._piece_size(1)
        for start, source in itertools.product(range(0, len(self), size), self.inputs):
            firsts, ends = spans_read(source, self.rows.between(start, start + size))
            for step in range(int((ends - firsts).max())):
                used[np.minimum(firsts + step, ends - 1)] = True
        return Fitting(self.features.cells, used)

    def for_scoring(self) -> "DataSet":
        return replace(self, outputs=self.scored_outputs) if self.scored_outputs else self

    def batch_count(self, size: int) -> int:
        return -(-len(self) // size)

    def comfortable_batch_size(self) -> int:
        """A batch size for inference. It is small, since a network's activations far outweigh its inputs."""
        input_bytes = sum(source.example_bytes for source in self.inputs)
        return min(self._piece_size(1), max(2**16 // max(input_bytes, 1), 32), 1024)

    def blocks(self, rows: Array) -> tuple[list[ExampleBlock], list[ExampleBlock]]:
        inputs, outputs = ([source.take(rows) for source in side] for side in (self.inputs, self.outputs))
        if self.features:
            self.features.require_filled(self.metadata.features)
        return inputs, [self.weights.applied(block, rows) for block in outputs] if self.weights else outputs

    def pieces(self) -> Iterator[tuple[list[ExampleBlock], list[ExampleBlock]]]:
        """All examples in order, as they were read."""
        size = self._piece_size(1)
        return (self.blocks(self.rows.between(start, start + size)) for start in range(0, len(self), size))

    def scaled_if_small(self, normalizer: Normalizer | None) -> "DataSet | None":
        """A copy that is encoded and scaled once, if that takes little memory. It gives the same batches."""
        if self.rows.run > 1 or self.on_disk or len(self) * self._example_bytes > MOST_HELD_BYTES:
            return None
        inputs, outputs = self._scaled(self.rows.between(0, len(self)), normalizer)
        return DataSet(list(map(Held, inputs)), list(map(Held, outputs)), Rows.all(len(self)))

    def batches(
        self, size: int, *, normalizer: Normalizer | None = None, shuffle: Sequence[int] | None = None, skip: int = 0
    ) -> Iterator[Minibatch]:
        """One pass over the data, after the first `skip` batches. The numbers in `shuffle` seed the order."""

        # Gathering and scaling many batches at once keeps the cost per batch far below that of a small step.
        def piece(numbers: Array) -> list[Minibatch]:
            return _batches(*self._scaled(numbers, normalizer), size)

        if not self.on_disk:
            for numbers in self._numbers_by_piece(size, shuffle, skip):
                yield from piece(numbers)
            return
        with ThreadPoolExecutor(1, "netconf-prefetch") as reader:
            ready: list[Minibatch] = []
            for numbers in self._numbers_by_piece(size, shuffle, skip):
                coming = reader.submit(piece, numbers)
                yield from ready
                ready = coming.result()
            yield from ready

    def numbers(self, size: int, *, shuffle: Sequence[int] | None = None, skip: int = 0) -> Iterator[Array]:
        """The numbers of the examples in each batch that `batches` would give."""
        for numbers in self._numbers_by_piece(size, shuffle, skip):
            yield from np.split(numbers, range(size, len(numbers), size))

    def batch(self, numbers: Array, normalizer: Normalizer | None = None, *, among: Array | None = None) -> Minibatch:
        """The batch of these examples, padded as it would be `among` the examples of a larger one."""
        sides = self._scaled(numbers, normalizer)
        sequences = next((each for each in (*self.inputs, *self.outputs) if isinstance(each, Sequences)), None)
        if sequences and among is not None:
            steps = int(sequences.steps[among].max())
            sides = [block.padded(steps) for block in sides[0]], [block.padded(steps) for block in sides[1]]
        return _batches(*sides, len(numbers))[0]

    def digest(self, *, with_files: bool = True) -> str:
        """Tells data sets apart by their files, their size and their first examples, which show how they were read."""
        checksum = 0
        files = self.files if with_files else ()
        for path in files:
            with reading(path), path.open("rb") as file:
                while block := file.read(2**20):
                    checksum = zlib.crc32(block, checksum)
        for source in (*self.inputs, *self.outputs):
            checksum = zlib.crc32(source.take(self.rows.between(0, 16)).rounded(self.dtype).values.tobytes(), checksum)
        if self.weights and self.weights.examples is not None:
            checksum = zlib.crc32(self.weights.examples.tobytes(), checksum)
        return f"{len(self)} examples, checksum {checksum:08x}"

    def _numbers_by_piece(self, size: int, shuffle: Sequence[int] | None, skip: int) -> Iterator[Array]:
        rows = self.rows if shuffle is None else self.rows.shuffled(_generator(*shuffle))
        step = self._piece_size(size)
        for start in range(skip * size // step * step, len(self), step):
            numbers = rows.between(start, start + step)
            if shuffle is not None and rows.run > 1:
                _generator(*shuffle, start + 1).shuffle(numbers)
            if len(numbers := numbers[max(skip * size - start, 0) :]):
                yield numbers

    def _scaled(self, rows: Array, normalizer: Normalizer | None) -> tuple[list[ExampleBlock], list[ExampleBlock]]:
        inputs, outputs = self.blocks(rows)
        if normalizer:
            inputs, outputs = _mapped(inputs, normalizer.transform), _mapped(outputs, normalizer.transform_labels)
        return [block.rounded(self.dtype) for block in inputs], [block.rounded(self.dtype) for block in outputs]

    @property
    def _example_bytes(self) -> int:
        return sum(source.example_bytes for source in (*self.inputs, *self.outputs))

    def _piece_size(self, batch_size: int) -> int:
        examples = min(PIECE_BYTES // max(self._example_bytes, 1), MOST_PER_PIECE)
        return max(examples // batch_size, 1) * batch_size


def _read_again(read: Callable[[], DataSet], rows: Rows, columns: Sequence[Column], weights: Weights | None) -> DataSet:
    return replace(read().encoded_by(columns), rows=rows, weights=weights)


def _generator(*seeds: int) -> np.random.Generator:
    return np.random.default_rng([seed % 2**64 for seed in seeds])


def _batches(inputs: list[ExampleBlock], outputs: list[ExampleBlock], size: int) -> list[Minibatch]:
    features = _cut(inputs, size)
    labels = _cut(outputs, size) if outputs else [(None, None)] * len(features)
    return [Minibatch(x, y, x_mask, y_mask) for (x, x_mask), (y, y_mask) in zip(features, labels, strict=True)]


def _mapped(blocks: list[ExampleBlock], transform: Any) -> list[ExampleBlock]:
    arrays = transform([block.values for block in blocks], [block.mask for block in blocks])
    return [block._replace(values=values) for block, values in zip(blocks, arrays, strict=True)]


def _cut(blocks: list[ExampleBlock], size: int) -> Sequence[tuple[Any, Any]]:
    if len(blocks) == 1:
        return blocks[0].batches(size)
    return [
        ([values for values, _ in parts], [mask for _, mask in parts] if any(m is not None for _, m in parts) else None)
        for parts in zip(*(block.batches(size) for block in blocks), strict=True)
    ]
