"""The predictions of two models, or of a model and an ONNX file, for the same data or probes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from netconf.diagnostics import NetconfError, error, option
from netconf.pipeline.columns import Number
from netconf_runtime.archive import Archive
from netconf_runtime.comparing.exported import Exported
from netconf_runtime.comparing.gaps import Agreement
from netconf_runtime.data import read_data
from netconf_runtime.data.pipeline.encoder import has_fill
from netconf_runtime.engine.batch import listed, unlisted
from netconf_runtime.export.extents import with_implied_features, with_stated_sizes
from netconf_runtime.export.job import Job
from netconf_runtime.export.pipeline import with_pipeline
from netconf_runtime.export.probes import Unchecked, probes_for
from netconf_runtime.export.row_probes import row_probes
from netconf_runtime.export.targets import TARGETS
from netconf_runtime.inference.options import with_class_names
from netconf_runtime.inference.outputs import meanings
from netconf_runtime.inference.predictions import Columns, Decoder, joined
from netconf_runtime.model import Model, Tell
from netconf_runtime.network import Network


def agreement(
    old: Archive | Path, new: Archive | Path, data: Any, tolerance: float, options: Mapping[str, Any], tell: Tell
) -> Agreement:
    """At least one of the two is a model, and a path is that of an ONNX file."""
    model = next(each for each in (old, new) if isinstance(each, Archive))
    nets = [
        Exported.from_archive(model, "reference").running(each)
        if isinstance(each, Path)
        else Network.from_archive(each)
        for each in (old, new)
    ]
    if data is not None:
        before, after = (_for_data(net, data, options, tell) for net in nets)
    elif all(map(_takes_rows, nets)):
        rows = _probe_rows(nets)
        before, after = (_for_data(net, rows, {}, lambda notes: None) for net in nets)
    else:
        before, after = _for_arrays(nets)
    # Labels that are tiny would hide any difference under a scale of 1.
    spreads = [float(each.spread.min()) for each in (model.normalizer.labels if model.normalizer else ()) if each]
    return replace(Agreement.of(before, after, tolerance, min([1.0, *spreads])), on_probes=data is None)


def _for_data(net: Network, data: Any, options: Mapping[str, Any], tell: Tell) -> Columns:
    if not (isinstance(net, Exported) and net.columns):
        return joined(Model(net, tell=tell).predictions(data, **options))
    examples = read_data(net, data, labelled=False, **{**options, "carry": tuple(each.name for each in net.columns)})
    assert examples.carried
    assert examples.features
    cells, parsed = joined(examples.carried()), examples.features
    for place, column in zip(parsed.places, parsed.stated, strict=True):
        if isinstance(column, Number):  # as they were read, say with decimal commas
            cells[column.name] = parsed.cells.column(place)
    outputs, kinds = (
        net.predict_columns(cells),
        meanings(net, with_class_names(net, examples, options.get("classes", ()))),
    )
    columns = Columns()
    for name, meaning, y in zip(net.plan.outputs, kinds, outputs, strict=False):
        columns |= Decoder(meaning, prefix=f"{name}." * (len(kinds) > 1))(y.reshape(len(y), -1))
    return columns


def _takes_rows(net: Network) -> bool:
    if isinstance(net, Exported):
        return bool(net.columns)
    known = net.metadata
    return bool(known.features and known.layout and known.layout.kind == "table" and not known.picture)


def _probe_rows(nets: Sequence[Network]) -> dict[str, list[str]]:
    """Half of the rows suit each model's columns. A column has no gaps if either model refuses them."""
    halves, strict = [], dict[str, Sequence[str]]()
    for net in nets:
        job, _ = with_pipeline(_job(net), net, TARGETS[".onnx"], encoded=False)
        if not job.encoding:
            raise _no_probes("the file takes raw columns, but the model has no pipeline for a table")
        halves.append(cells := row_probes(job.encoding)[0].rows or {})
        strict |= {each.name: cells[each.name] for each in job.encoding.columns if not has_fill(each)}
    first, second = halves
    before, after = {**second, **first, **strict}, {**first, **second, **strict}
    return {name: [*cells, *after[name][::-1]] for name, cells in before.items()}


def _for_arrays(nets: Sequence[Network]) -> list[Columns]:
    """Batches may differ in their steps, so each example's outputs are laid in a row, and padded with zeros."""
    job = _job(nets[0])
    for net in nets:
        if isinstance(net, Exported):
            if net.columns:
                raise _no_probes("the file takes raw columns, but the model has no pipeline for a table")
            with suppress(NetconfError):  # if its shapes do not suit, running it tells why
                job = Job.of(net, net.shapes, normalizer=True, masks=False, streaming=False)
    try:
        probes = probes_for(with_implied_features(job))
    except Unchecked:
        raise _no_probes("no size of input was found that the network takes") from None
    found = []
    for net in nets:
        batches = [listed(net.predict(unlisted(probe.inputs)), len(net.plan.outputs)) for probe in probes]
        names = net.plan.outputs if len(net.plan.outputs) > 1 else ["output"]
        found.append({name: _stacked(own) for name, own in zip(names, zip(*batches, strict=True), strict=True)})
    return found


def _stacked(batches: Sequence[Any]) -> Any:
    rows = [y.reshape(len(y), -1) for y in batches]
    width = max(each.shape[1] for each in rows)
    return np.vstack([np.pad(each, [(0, 0), (0, width - each.shape[1])]) for each in rows])


def _job(net: Network) -> Job:
    return with_stated_sizes(Job.of(net, None, normalizer=True, masks=False, streaming=False), fixes_images=True)


def _no_probes(reason: str) -> NetconfError:
    return error("N766", reason, help=f"give {option('data')} that both take")
