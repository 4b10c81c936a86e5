"""A network's outputs for a whole data set, and what they mean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from netconf.diagnostics import Location, error
from netconf.pipeline.columns import Column, names_of
from netconf_runtime.archive import Metadata
from netconf_runtime.data import DataSet
from netconf_runtime.data.columns import share_out
from netconf_runtime.data.labels import numbered
from netconf_runtime.data.ports import Port, Ports, Task
from netconf_runtime.data.scaling import normalizer_for
from netconf_runtime.data.series.sources import Horizons
from netconf_runtime.data.sources import at_last_step
from netconf_runtime.data.storage import Array
from netconf_runtime.engine.batch import listed
from netconf_runtime.network import Network


class BatchOutput(NamedTuple):
    """One output for one batch, in raw units. The mask marks the steps that have labels, or else features."""

    values: Array
    mask: Array | None
    labels: Any


class Meaning(NamedTuple):
    task: Task
    names: Sequence[str]  # of the classes, or of the outputs; empty if the outputs have none


def run_network(net: Network, data: DataSet) -> Iterator[list[BatchOutput]]:
    if isinstance(data.inputs[0], Horizons):
        raise error("N703", "the network's outputs only correct a first forecast", help="use `forecast`, or `Model`")
    ports, (normalizer, _) = Ports.of(net.plan), normalizer_for(net, data)
    count = len(ports.outputs)
    # The batches keep float64 for the normalizer, since an offset may be large beside the differences that matter.
    data = replace(data.encoded_by(net.metadata.features), dtype=None, weights=None)
    for x, y, feature_mask, label_mask in data.batches(data.comfortable_batch_size()):
        raw = normalizer.transform(x) if normalizer and not net.normalizer else x
        outputs = listed(net.predict(raw, feature_mask), count)
        labels, masks = ([None] * count if each is None else listed(each, count) for each in (y, label_mask))
        present = next((mask for mask in listed(feature_mask, len(ports.inputs)) if mask is not None), None)
        moves = present is not None and any(port.own_steps and port.is_sequence for port in ports.outputs)
        steps = net.output_masks(raw, feature_mask) if moves else [present] * count
        yield list(map(_result, ports.outputs, outputs, steps, labels, masks))


def _result(
    port: Port, values: Array, present: Array | None, labels: Array | None, label_mask: Array | None
) -> BatchOutput:
    if not port.is_sequence:
        return BatchOutput(values, label_mask, labels)
    shape = len(values), values.shape[port.time_axis]
    present = present if present is not None and present.shape == shape else None
    if labels is not None and labels.ndim == 2:
        labels, label_mask, *_ = at_last_step(labels, label_mask, np.ones(shape) if present is None else present, port)
    return BatchOutput(values, present if label_mask is None else label_mask, labels)


def meanings(net: Network, data: DataSet) -> list[Meaning]:
    return meanings_of(net, net.metadata.remembering(data.metadata))


def meanings_of(net: Network, known: Metadata) -> list[Meaning]:
    ports = Ports.of(net.plan).outputs
    if known.vocabulary:
        spare = numbered(ports[0].size or 0)[len(known.vocabulary) :]
        return [Meaning("classes", (*known.vocabulary, *(f"unused_{number}" for number in spare)))]
    if not known.labels:
        return [_meaning((), port) for port in ports]
    labels = known.labels
    if len(labels) == len(ports) == 1:
        return [_meaning(labels, ports[0])]
    shares = share_out(labels, ports, "label", Location("the model"))
    return [_meaning([labels[place] for place in share], port) for share, port in zip(shares, ports, strict=True)]


def _meaning(columns: Sequence[Column], port: Port) -> Meaning:
    if len(columns) == 1 and names_of(columns[0]):
        return Meaning("classes", names_of(columns[0]))
    if port.task == "multilabel" and port.size == 1:
        return Meaning("classes", numbered(2))
    names = [column.name for column in columns] or numbered(port.size or 0)
    return Meaning(port.task or "values", names)


def choose(scores: Array, threshold: float | None = None) -> Array:
    """The class that each row of probabilities stands for."""
    if threshold is not None and scores.shape[1] == 2:
        return np.asarray(scores[:, 1] > threshold, np.intp)
    return np.asarray(scores.argmax(1))
