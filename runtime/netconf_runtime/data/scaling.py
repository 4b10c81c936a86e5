"""Fitting a normalizer to a data set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netconf.diagnostics import Diagnostic, error, option
from netconf.pipeline.columns import Column, Number
from netconf.pipeline.pictures import Picture
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.sources import DataSource
from netconf_runtime.network import Network
from netconf_runtime.normalizers import Kind, Normalizer, Scaling, Statistics

FAR_FROM_ONE = 50


def fit_normalizer(data: DataSet, ports: Ports, kind: Kind) -> tuple[Normalizer | None, list[Diagnostic]]:
    """Scales the features and labels that are numbers as they stood in the data. All else stays as it is.

    Give it the training part alone.
    """
    if kind == "image":
        if len(ports.inputs) > 1:
            raise error("N512", "DL4J scales pixels for one input only", help="use standardize or minmax")
        return _pixel_normalizer(data.metadata.picture or Picture()), []
    sources, own_ports = (*data.inputs, *data.outputs), (*ports.inputs, *ports.outputs)
    wanted = [_holds_numbers(source, port) for source, port in zip(sources, own_ports, strict=False)]
    if not any(wanted):
        return None, []
    found = [Statistics(port.axis) if scaled else None for port, scaled in zip(own_ports, wanted, strict=False)]
    for inputs, outputs in data.pieces():
        for statistics, block in zip(found, (*inputs, *outputs), strict=True):
            if statistics:
                statistics.add(block.values, block.mask)
    scalings: list[Scaling | None] = []
    notes: list[Diagnostic] = []
    for source, statistics in zip(sources, found, strict=True):
        if not statistics or not statistics.count:
            scalings.append(None)
            continue
        scaling, names = statistics.scaling(kind, ports.dtype), _names(source, len(statistics.constant))
        numeric = np.array([name is not None for name in names])
        scalings.append(replace(scaling, first=scaling.first * numeric, second=np.where(numeric, scaling.second, 1)))
        if constant := dict.fromkeys(
            name for name, same in zip(names, statistics.constant, strict=True) if same and name
        ):
            message = f"the same value stands in every training row of {listed(constant)}"
            remedy = "the network can learn nothing from such a column"
            notes.append(Diagnostic("N511", "warning", message, help=remedy))
    features, labels = tuple(scalings[: len(data.inputs)]), tuple(scalings[len(data.inputs) :])
    return (Normalizer(features, labels if any(labels) else ()) if any(scalings) else None), notes


def _holds_numbers(source: DataSource, port: Port) -> bool:
    has_numbers = not source.columns or any(map(_is_raw, source.columns))
    return has_numbers and not port.indices and (port.task is None or port.is_unbounded)


def _is_raw(column: Column) -> bool:
    return isinstance(column, Number) and column.is_raw


def _names(source: DataSource, width: int) -> Sequence[str | None]:
    """The name of each value along the feature axis, or None where the pipeline has scaled it."""
    named = [
        column.name if _is_raw(column) and not at else None for column in source.columns for at in range(column.width)
    ]
    return named or [f"feature {index}" for index in range(width)]


def normalizer_for(net: Network, data: DataSet) -> tuple[Normalizer | None, list[Diagnostic]]:
    """The model's normalizer, or else the scaling of pixels that is stated. DL4J's iterators scale them to 0..1."""
    picture, layout = data.metadata.picture, data.metadata.layout
    if picture is None:
        return net.normalizer, []
    if net.normalizer:
        is_idle = picture.scale not in (None, (net.metadata.picture or Picture()).scale)
        message = f"{option('pixel_scale')} has no effect, since the model has a normalizer"
        return net.normalizer, [Diagnostic("N511", "warning", message, help="leave it out")] if is_idle else []
    if picture.scale:
        return (None if picture.scale == "none" else _pixel_normalizer(picture)), []
    if net.metadata.layout or not (layout and layout.kind == "images"):
        return None, []
    message = "the model has no normalizer, so pixels are scaled to lie between 0 and 1"
    remedy = f"if it was trained otherwise, pass {option('pixel_scale', '-1..1')} or none"
    return _pixel_normalizer(picture), [Diagnostic("N510", "note", message, help=remedy)]


def _pixel_normalizer(picture: Picture) -> Normalizer:
    return Normalizer((Scaling.of_pixels(picture.brightest, (-1.0 if picture.scale == "-1..1" else 0.0, 1.0)),))


def unscaled_features(data: DataSet, ports: Ports) -> list[Diagnostic]:
    """A warning for data that a network will hardly learn without a normalizer."""
    if data.metadata.picture and data.metadata.picture.scale == "none":
        return []
    inputs, _ = next(data.pieces())
    peaks = (
        np.nanmax(np.abs(block.values)) for block, port in zip(inputs, ports.inputs, strict=True) if not port.indices
    )
    if (peak := max(peaks, default=0)) < FAR_FROM_ONE:
        return []
    message = f"the features are as large as {peak:.4g}, and are not scaled"
    remedy = f"pass {option('normalize', 'standardize')}, or {option('normalize', 'none')} to keep them so"
    return [Diagnostic("N511", "warning", message, help=remedy)]
