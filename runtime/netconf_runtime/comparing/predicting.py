"""The predictions of two models, or of a model and an ONNX file, for the same data or probes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from netconf.diagnostics import NetconfError, error, option
from netconf.pipeline.columns import Date, Measured
from netconf_runtime.archive import Archive
from netconf_runtime.comparing.exported import Exported
from netconf_runtime.comparing.gaps import Agreement
from netconf_runtime.data import read_data
from netconf_runtime.data.pipeline.encoder import has_fill
from netconf_runtime.data.pipeline.features import Features
from netconf_runtime.data.sources import spans_read
from netconf_runtime.engine.batch import listed, unlisted
from netconf_runtime.export.encoding import Encoding
from netconf_runtime.export.extents import with_implied_features, with_stated_sizes
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.pipeline import with_pipeline
from netconf_runtime.export.probes import Unchecked, probes_for
from netconf_runtime.export.row_probes import row_probes
from netconf_runtime.export.targets import TARGETS
from netconf_runtime.inference.predictions import Columns, joined
from netconf_runtime.model import Model, Tell
from netconf_runtime.network import Network

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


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
    names, is_table = tuple(each.name for each in net.columns), _takes_rows(net)
    examples = read_data(net, data, labelled=False, **{**options, "carry": names if is_table else ()})
    if not examples.features:
        raise error("N766", "the file takes raw columns", help=f"give {option('data')} a table")
    cells = _as_read(examples.features)
    if examples.carried:  # so that the file's own splitting of words is checked
        texts = joined(examples.carried())
        cells = texts | {each.name: cells[each.name] for each in examples.features.stated if isinstance(each, Measured)}
    net.expect(cells, *spans_read(examples.inputs[0], np.arange(len(examples))))
    return joined(Model(net, tell=tell).predictions(data, **options))


def _as_read(features: Features) -> Columns:
    """Each column's cells in the order of the steps, and without the file's own ways, such as decimal commas."""
    parsed, found = features.cells, Columns()
    for place, column in zip(features.places, features.stated, strict=True):
        values = parsed.column(place)
        if isinstance(column, Date):
            values = np.array(["" if np.isnan(x) else (_EPOCH + timedelta(seconds=x)).isoformat() for x in values])
        elif place in parsed.spellings:
            values = np.array(parsed.spellings[place], object)[values.astype(np.intp)]
        elif texts := parsed.texts.get(place):
            owners, words = texts.of(values.astype(np.intp))
            values = np.full(len(values), "", object)
            np.add.at(values, owners, np.array([f"{word} " for word in texts.words], object)[words])
        found[column.name] = values
    return found


def _takes_rows(net: Network) -> bool:
    if isinstance(net, Exported) and not net.columns:
        return False
    known = net.metadata
    return bool(known.features and known.layout and known.layout.kind == "table" and not known.picture)


def _probe_rows(nets: Sequence[Network]) -> dict[str, list[str]]:
    """Half of the rows suit each model's columns. A column has no gaps if either model refuses them."""
    halves, strict = [], dict[str, Sequence[str]]()
    for net in nets:
        encoding, (probe, *_) = _raw_probes(net)
        halves.append(cells := {name: np.ravel(own).tolist() for name, own in (probe.rows or {}).items()})
        strict |= {each.name: cells[each.name] for each in encoding.columns if not has_fill(each)}
    first, second = halves
    before, after = {**second, **first, **strict}, {**first, **second, **strict}
    return {name: [*cells, *after[name][::-1]] for name, cells in before.items()}


def _for_arrays(nets: Sequence[Network]) -> list[Columns]:
    """Batches may differ in their steps, so each example's outputs are laid in a row, and padded with zeros."""
    export = next((net for net in nets if isinstance(net, Exported)), None)
    probes, found = _raw_probes(export)[1] if export and export.columns else _array_probes(nets[0], export), []
    for net in nets:
        batches = [
            export.predict_columns(probe.rows)
            if export and net is export and probe.rows
            else listed(net.predict(unlisted(probe.inputs)), len(net.plan.outputs))
            for probe in probes
        ]
        names = net.plan.outputs if len(net.plan.outputs) > 1 else ["output"]
        found.append({name: _stacked(own) for name, own in zip(names, zip(*batches, strict=True), strict=True)})
    return found


def _raw_probes(net: Network) -> tuple[Encoding, list[Probe]]:
    job, _ = with_pipeline(_job(net), net, TARGETS[".onnx"], encoded=False)
    if not job.encoding:
        raise _no_probes("the file takes raw columns, but the model has no pipeline for them")
    return job.encoding, row_probes(job, job.encoding)


def _array_probes(net: Network, export: Exported | None) -> list[Probe]:
    job = _job(net)
    if export:
        with suppress(NetconfError):  # if its shapes do not suit, running it tells why
            job = Job.of(net, export.shapes, normalizer=True, masks=False, streaming=False)
    try:
        return probes_for(with_implied_features(job))
    except Unchecked:
        raise _no_probes("no size of input was found that the network takes") from None


def _stacked(batches: Sequence[Any]) -> Any:
    rows = [y.reshape(len(y), -1) for y in batches]
    width = max(each.shape[1] for each in rows)
    return np.vstack([np.pad(each, [(0, 0), (0, width - each.shape[1])]) for each in rows])


def _job(net: Network) -> Job:
    return with_stated_sizes(Job.of(net, None, normalizer=True, masks=False, streaming=False), fixes_images=True)


def _no_probes(reason: str) -> NetconfError:
    return error("N766", reason, help=f"give {option('data')} that both take")
