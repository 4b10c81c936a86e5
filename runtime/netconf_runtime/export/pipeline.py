"""Decides what an export takes: raw rows where it can, and otherwise arrays, of which it says what they must hold."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netconf.diagnostics import Diagnostic, Location, NetconfError, error, option
from netconf.pipeline.columns import Column, Measured, Number, Slot
from netconf.pipeline.pictures import Picture
from netconf_runtime.backend import Array
from netconf_runtime.data.columns import share_out
from netconf_runtime.data.pictures import DL4J_ORDERS
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.sources import as_index
from netconf_runtime.export.encoding import Encoding
from netconf_runtime.export.job import Job, linear_map, scales_features
from netconf_runtime.export.targets import ExportTarget
from netconf_runtime.inference.outputs import meanings_of
from netconf_runtime.network import Network
from netconf_runtime.normalizers import Scaling


def with_pipeline(job: Job, net: Network, target: ExportTarget, encoded: bool) -> tuple[Job, list[Diagnostic]]:
    """The job with the model's columns, unless it is to take `encoded` arrays. Raises where they would be lost."""
    known, notes = net.metadata, []
    if picture := _picture(job, net):
        job = replace(job, picture=picture)
        notes += [Diagnostic("N331", "note", f"the export takes {picture['description']}")] * (
            target.takes != "nothing"
        )
    if encoded or not known.features:
        return job, notes
    kind = known.layout.kind if known.layout and not picture else None
    if kind == "horizons" and target.takes != "nothing":
        message = f"{target.name} cannot hold the moving averages from which this forecast starts"
        remedy = f"export a model that was trained with {option('window')}"
        raise error("N525", message, help=f"{remedy}; {option('encoded', True)} writes the network alone")
    if kind == "horizons":
        return job, [
            Diagnostic("N525", "warning", "these weights only correct a first forecast, which is not exported")
        ]
    prepared = [column.name for column in known.features if not _is_plain(column)]
    # An array of plain numbers is raw already, and suits long sequences and streams better than rows do.
    has_rows = kind == "table" or bool(kind in ("files", "groups", "windows") and prepared and _sequence(job))
    if has_rows and target.takes in ("rows", "rows and arrays"):
        meanings = dict(zip(job.plan.outputs, meanings_of(net, known), strict=True))
        encoding = _encoding(job, known.features, target)
        if kind == "windows" and job.streaming and target.takes == "rows":
            notes.append(Diagnostic("N330", "note", "the stream fills in no value from the row before"))
        elif kind == "windows":
            held = [index for index, column in enumerate(encoding.columns) if isinstance(column, Measured)]
            encoding = replace(encoding, held=held)
        return replace(job, encoding=encoding, meanings=meanings), notes
    if not prepared:
        names = listed(column.name for column in known.features)
        message = f"the export takes arrays of {names}, in this order, and fills in no missing value"
        return job, notes or [Diagnostic("N330", "note", message)] * (target.takes != "nothing")
    remedy = f"pass {option('encoded', True)} and encode the columns yourself, as `netconf summary` shows them"
    remedy += "; or export to ONNX, C or Java, which take raw rows" * has_rows
    if target.takes == "nothing":
        message = f"the weights are for encoded inputs, and the file does not hold the encoding of {listed(prepared)}"
        return job, [Diagnostic("N330", "warning", message, help=remedy)]
    problem = "it cannot encode" if has_rows else "rows are encoded only for a table or one sequence, so not"
    raise error("N329", f"cannot export to {target.name}: {problem} {listed(prepared)}", help=remedy)


def _sequence(job: Job) -> Port | None:
    """The network's input, if that is one sequence whose steps are all scaled alike."""
    (port, *others), scaling = Ports.of(job.plan).inputs, job.feature_scaling(job.plan.inputs[0].name)
    is_even = not scaling or (not port.squeezed and scales_features(scaling, job.plan.inputs[0].type))
    return port if port.is_sequence and is_even and not others else None


def _is_plain(column: Column) -> bool:
    return isinstance(column, Number) and column.slots == (Slot(fill=column.fill),)


def _encoding(job: Job, features: Sequence[Column], target: ExportTarget) -> Encoding:
    refusal, remedy = f"cannot export to {target.name}", f"pass {option('encoded', True)} to export the network alone"
    if unclear := [name for name, count in Counter(each.name for each in features).items() if count > 1 or not name]:
        raise error("N329", f"{refusal}: each column needs a name of its own, unlike {listed(unclear)}", help=remedy)
    ports, columns, shapes = Ports.of(job.plan).inputs, list[Column](), []
    try:
        shares = share_out(features, ports, "feature", Location("the model"))
    except NetconfError as problem:
        raise error("N329", f"{refusal}: {problem.diagnostics[0].message}", help=remedy) from None
    for port, share in zip(ports, shares, strict=True):
        columns += (own := [as_index(features[at]) if port.indices else features[at] for at in share])
        shapes.append(_shape(port, sum(column.width for column in own)))
    scalings = (_scaling(job.feature_scaling(port.name), shape) for port, shape in zip(ports, shapes, strict=True))
    return Encoding(columns, shapes, np.hstack(list(scalings)), _sequence(job))


def _shape(port: Port, width: int) -> tuple[int, ...]:
    return tuple(length or 1 for length in port.shape) if len(port.extent) > 1 else (width,)


def _scaling(scaling: Scaling | None, shape: tuple[int, ...]) -> Array:
    """The origin, factor and shift of each value of an example."""
    if scaling is None:
        return np.tile([[0.0], [1.0], [0.0]], math.prod(shape))
    scaling = scaling if shape[1:] else replace(scaling, axis=1)
    scaling.apply(np.zeros((0, *shape)))  # fails as a prediction would, if the normalizer does not fit
    along = [1] * (len(shape) + 1)
    along[scaling.axis] = -1
    return np.array([np.broadcast_to(each.reshape(along), (1, *shape)).ravel() for each in linear_map(scaling)])


def _picture(job: Job, net: Network) -> dict[str, object] | None:
    """What a caller must know to turn a picture into the export's input."""
    port, known = Ports.of(job.plan).inputs[0], net.metadata
    if not (known.picture or known.has_unrecorded_pictures):
        return None
    picture = known.picture or Picture(resizing="antialiased", channel_order="rgba" if port.size == 4 else None)
    size = picture.size or port.picture_size
    from_table = known.layout and known.layout.kind == "table"
    order = picture.channel_order or (None if from_table else DL4J_ORDERS.get(port.size))
    if net.normalizer:
        pixels = f"0..{picture.brightest}" if job.normalizer.features else "as the model's normalizer scales them"
    else:
        scale = picture.scale or ("none" if known.layout else "0..1")
        pixels = f"0..{picture.brightest}" if scale == "none" else scale
    is_last = port.channels_last if port.extent else picture.channels_last
    axes = "height, width, channel" if is_last else "channel, height, width"
    shown = f"{size[0]} high and {size[1]} wide ({picture.resizing} resizing)" if size else "of any size"
    description = f"pictures {shown}, as [{axes}]" + f" in {order}" * bool(order) + f", with pixels {pixels}"
    facts = {"size": size, "axes": axes.split(", "), "channel_order": order, "resizing": picture.resizing}
    return facts | {"pixels": pixels, "description": description}
