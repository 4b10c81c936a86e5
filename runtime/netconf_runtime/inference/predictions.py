"""Predictions as named columns, a batch at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from netconf.diagnostics import error, option
from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.data.scaling import normalizer_for
from netconf_runtime.data.series.origins import Origins
from netconf_runtime.data.sources import last_steps
from netconf_runtime.data.storage import Array
from netconf_runtime.inference.options import refuse_idle
from netconf_runtime.inference.outputs import BatchOutput, Meaning, choose, meanings, run_network
from netconf_runtime.network import Network

Columns = dict[str, Array]


class Decoder:
    """Turns rows of one output into columns. Classes come with their probabilities."""

    def __init__(self, meaning: Meaning, threshold: float | None = None, prefix: str = "") -> None:
        self._task, self._threshold, self._prefix = meaning.task, threshold, prefix
        self._classes = _as_values(meaning.names)
        numbered = "output_" * bool(meaning.names and meaning.names[0].isdigit())
        self._own = [prefix + numbered + name for name in meaning.names]
        self._probabilities = [f"{prefix}p_{name}" for name in meaning.names]

    def __call__(self, values: Array) -> Columns:
        if self._task == "classes" and values.shape[1] == 1:
            values = np.hstack([1 - values, values])
        if values.shape[1] != len(self._own):  # an image, say, with its values in DL4J's order
            if self._threshold is not None and self._task != "values":
                message = f"{option('threshold')} is for rows of probabilities, and an image's are written as they are"
                raise error("N704", message, help=f"leave out {option('threshold')}")
            return {f"{self._prefix}output_{index}": column for index, column in enumerate(values.T)}
        if self._task == "values":
            return dict(zip(self._own, values.T, strict=True))
        columns: Columns = {}
        if self._task == "classes":
            columns[f"{self._prefix}class"] = self._classes[choose(values, self._threshold)]
        elif self._threshold is not None:
            columns.update(zip(self._own, (self._threshold < values.T).astype(np.int8), strict=True))
        columns.update(zip(self._probabilities, values.T, strict=True))
        return columns


def _as_values(names: Sequence[str]) -> Array:
    """Classes that are whole numbers or truth values are given back as such, so that they equal their labels."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
        return np.array(list(map(int, names)))
    return np.array(names) == "true" if set(names) == {"false", "true"} else np.array(names, object)


def predictions(net: Network, data: DataSet, threshold: float | None = None) -> Iterator[Columns]:
    """A row for each example, or for each step where the model labels steps."""
    ports, kinds, layout = Ports.of(net.plan).outputs, meanings(net, data), data.metadata.layout
    refuse_idle(kinds, threshold=threshold)
    decoders = [
        Decoder(kind, threshold, f"{port.name}." * (len(ports) > 1)) for kind, port in zip(kinds, ports, strict=True)
    ]
    last_only = data.origins is not None or bool(layout and layout.per_sequence)
    names, carried, done = None if data.names is None else np.array(data.names, object), _Carried(data), 0
    for results in run_network(net, data):
        numbers = data.rows.between(done, done + len(results[0].values))
        example, step = _rows(results, ports, last_only)
        columns: Columns = {}
        if data.origins:
            columns["row"] = data.origins.timeline.past.ages[data.origins.steps[numbers]] + 2
        elif names is not None or step is not None:
            title = "sequence" if step is not None or (layout and layout.kind == "groups") else "file"
            columns[title] = (numbers if names is None else names[numbers])[example]
        if step is not None:
            columns["step"] = step
        for port, decoder, result in zip(ports, decoders, results, strict=True):
            columns = beside(columns, decoder(_values(result, port, example, step, last_only)))
        if data.origins:
            columns |= beside(series_columns(data.origins, numbers, 1), columns)
        yield beside({name: cells[example] for name, cells in carried.next(len(numbers)).items()}, columns)
        done += len(numbers)


def series_columns(origins: Origins, examples: Array, ahead: int) -> Columns:
    """The series and the time of each of the `ahead` steps after each example, as far as the table has them."""
    timeline, owners = origins.timeline, np.repeat(origins.owners(examples), ahead)
    columns = {name: _as_values(cells.tolist())[owners] for name, cells in timeline.keys.items()}
    if timeline.times and timeline.interval:
        columns[timeline.times.name] = timeline.spelt(timeline.times_after(origins.steps[examples], ahead).ravel())
    return columns


def anomalies(net: Network, data: DataSet) -> Iterator[Columns]:
    """A row for each example, with a score that is higher the more unusual it is."""
    (normalizer, _), carried, done = normalizer_for(net, data), _Carried(data), 0
    data = data.encoded_by(net.metadata.features)
    for x, _, mask, _ in data.batches(data.comfortable_batch_size(), normalizer=normalizer):
        scores, columns = net.anomaly_scores(x, mask, scale=False), Columns()
        if data.names is not None:
            columns["example"] = np.array([data.names[n] for n in data.rows.between(done, done + len(scores))], object)
        yield beside(carried.next(len(scores)), columns | {"anomaly_score": scores})
        done += len(scores)


def beside(given: Columns, predicted: Columns) -> Columns:
    """Both, in this order. A given column that has a predicted one's name, as the true label may, gets a prefix."""
    return {f"given_{name}" if name in predicted else name: cells for name, cells in given.items()} | predicted


def joined(pieces: Iterable[Columns]) -> Columns:
    first, *rest = pieces
    return {name: np.concatenate([piece[name] for piece in (first, *rest)]) for name in first}


class _Carried:
    """The columns that are copied from the table, in step with the batches."""

    def __init__(self, data: DataSet) -> None:
        self._pieces, self._ready = data.carried() if data.carried else None, Columns()

    def next(self, count: int) -> Columns:
        while self._pieces and len(next(iter(self._ready.values()), ())) < count:
            self._ready = joined(filter(None, [self._ready, next(self._pieces)]))
        taken = {name: cells[:count] for name, cells in self._ready.items()}
        self._ready = {name: cells[count:] for name, cells in self._ready.items()}
        return taken


def _rows(results: Sequence[BatchOutput], ports: Sequence[Port], last_only: bool) -> tuple[Array, Array | None]:
    """The example of each row, and its step if rows are steps."""
    sequences = [(result, port) for result, port in zip(results, ports, strict=True) if port.is_sequence]
    lengths = {result.values.shape[port.time_axis] for result, port in sequences}
    if last_only or len(lengths) != 1:
        return np.arange(len(results[0].values)), None
    mask = sequences[0][0].mask
    example, step = np.nonzero(np.ones((len(results[0].values), *lengths)) if mask is None else mask)
    return example, step


def _values(result: BatchOutput, port: Port, example: Array, step: Array | None, last_only: bool) -> Array:
    if port.is_sequence and (last_only or step is not None):
        chosen = step if step is not None else -1 if result.mask is None else last_steps(result.mask)
        return np.asarray(np.moveaxis(result.values, port.axis, -1)[example, chosen])
    return np.asarray(result.values.reshape(len(result.values), -1)[example])
