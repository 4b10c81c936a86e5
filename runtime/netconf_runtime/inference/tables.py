"""Predictions as CSV text, a batch at a time."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from netconf.diagnostics import error, option
from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.data.readers.cells import to_number
from netconf_runtime.data.scaling import normalizer_for
from netconf_runtime.data.sources import last_steps
from netconf_runtime.data.storage import Array
from netconf_runtime.inference.forecasts import forecast
from netconf_runtime.inference.options import refuse_idle
from netconf_runtime.inference.outputs import BatchOutput, Meaning, choose, meanings, run_network
from netconf_runtime.network import Network

Columns = list[tuple[str, Array]]


def predictions_csv(net: Network, data: DataSet, threshold: float | None = None) -> Iterator[str]:
    """A row for each example, or for each step where the model labels steps. Classes come with their probabilities."""
    ports, kinds, layout = Ports.of(net.plan).outputs, meanings(net, data), data.metadata.layout
    refuse_idle(kinds, threshold=threshold)
    window = layout.window if layout and layout.kind == "windows" else None
    last_only = window is not None or bool(layout and layout.per_sequence)
    names = None if data.names is None else np.array(list(map(_text, data.names)), object)
    done = 0
    for results in run_network(net, data):
        numbers = data.rows.between(done, done + len(results[0].values))
        example, step = _rows(results, ports, last_only)
        columns: Columns = []
        if window is not None:
            columns.append(("row", numbers + window + 1))
        elif names is not None or step is not None:
            title = "sequence" if step is not None or (layout and layout.kind == "groups") else "file"
            columns.append((title, (numbers if names is None else names[numbers])[example]))
        if step is not None:
            columns.append(("step", step))
        for port, meaning, result in zip(ports, kinds, results, strict=True):
            prefix = f"{port.name}." if len(ports) > 1 else ""
            own = _columns(_values(result, port, example, step, last_only), meaning, threshold)
            columns += [(prefix + name, values) for name, values in own]
        yield _csv(columns, with_header=not done)
        done += len(numbers)


def anomalies_csv(net: Network, data: DataSet) -> Iterator[str]:
    """A row for each example, with a score that is higher the more unusual it is."""
    (normalizer, _), done = normalizer_for(net, data), 0
    for x, _, mask, _ in data.batches(data.comfortable_batch_size(), normalizer=normalizer):
        scores = net.anomaly_scores(x, mask, scale=False)
        columns: Columns = [("anomaly_score", scores)]
        if data.names is not None:
            names = [_text(data.names[number]) for number in data.rows.between(done, done + len(scores))]
            columns.insert(0, ("example", np.array(names, object)))
        yield _csv(columns, with_header=not done)
        done += len(scores)


def forecast_csv(net: Network, data: DataSet, ahead: int) -> str:
    names, values = forecast(net, data, ahead)
    return _csv([("ahead", np.arange(1, ahead + 1)), *zip(names, values.T, strict=True)], with_header=True)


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


def _columns(values: Array, meaning: Meaning, threshold: float | None) -> Columns:
    if meaning.task == "classes" and values.shape[1] == 1:
        values = np.hstack([1 - values, values])
    if values.shape[1] != len(meaning.names):  # an image, say, with its values in DL4J's order
        if threshold is not None and meaning.task != "values":
            message = f"{option('threshold')} is for rows of probabilities, and an image's are written as they are"
            raise error("N704", message, help=f"leave out {option('threshold')}")
        return [(f"output_{index}", column) for index, column in enumerate(values.T)]
    named = list(zip(meaning.names, values.T, strict=True))
    prefix = "output_" * meaning.names[0].isdigit()
    if meaning.task == "values":
        return [(prefix + name, column) for name, column in named]
    decisions: Columns = []
    if meaning.task == "classes":
        decisions = [("class", np.array(list(map(_text, meaning.names)), object)[choose(values, threshold)])]
    elif threshold is not None:
        decisions = [(prefix + name, (column > threshold).astype(np.int8)) for name, column in named]
    return [*decisions, *((f"p_{name}", column) for name, column in named)]


def _text(text: str) -> str:
    """A cell that stays text in a spreadsheet, where one that starts like a formula would be run."""
    if len(text) > 1 and text.startswith(("=", "+", "-", "@", "\t", "\r")) and not math.isfinite(to_number(text)):
        text = "'" + text
    needs_quotes = text != text.strip() or any(mark in text for mark in ',;"\n\r\t')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def _csv(columns: Columns, *, with_header: bool) -> str:
    styles = {"float32": "%.8g", "float64": "%.15g"}
    row = ",".join(styles.get(values.dtype.name, "%s") for _, values in columns) + "\n"
    cells = itertools.chain.from_iterable(zip(*(values.tolist() for _, values in columns), strict=True))
    header = ",".join(_text(name) for name, _ in columns) + "\n" if with_header else ""
    return header + row * len(columns[0][1]) % tuple(cells)
