"""The page that shows runs. This file gathers the data that its scripts draw."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from pydantic_core import to_json

import netconf
from netconf.diagnostics import Location, error, format_path
from netconf.diff import brief, side_by_side
from netconf.files import StrPath
from netconf_runtime.backend import Array
from netconf_runtime.stats.advice import advise
from netconf_runtime.stats.description import LayerFacts
from netconf_runtime.stats.record import Record, locate, read_run
from netconf_runtime.stats.storage import StatsDatabase


class LiveRun(Protocol):
    """A run that this process records, as a `StatsListener` does."""

    storage: StatsDatabase

    def read(self) -> Record | None: ...


Source = LiveRun | StrPath
"""A listener, or the folder of a run."""


class Dashboard:
    """The runs on one page. Folders are checked at once, so that a wrong one is refused before anything is shown."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        paths = [locate(each) if isinstance(each, str | os.PathLike) else each.storage.path for each in sources]
        self._names = _names([path and path.resolve().parent for path in paths])
        self._locations = [Location(str(path)) if path else None for path in paths]

    def require_begun(self) -> None:
        """Refuse a run that has recorded nothing, for a page that cannot wait for it."""
        for source, location in zip(self._sources, self._locations, strict=True):
            if _read(source) is None:
                remedy = "wait until its training has begun, or give another run"
                raise error("N720", "nothing has been recorded of this run", help=remedy, location=location)

    def to_json(self) -> str:
        begun = {name: record for name, record in zip(self._names, map(_read, self._sources), strict=True) if record}
        data = {
            "runs": [{"name": name, **_run(record)} for name, record in begun.items()],
            "differences": [
                *_differences(tuple(record.description.configuration for record in begun.values())),
                *_differences_in_training([*begun.values()]),
            ],
        }
        return to_json(data, inf_nan_mode="null").decode()


def _read(source: Source) -> Record | None:
    return read_run(source) if isinstance(source, str | os.PathLike) else source.read()


def _names(folders: list[Path | None]) -> list[str]:
    """As much of each path as tells the runs apart, and no more: a report should not give away a home folder."""
    known = [folder for folder in folders if folder]
    root = os.path.commonpath([folder.parent for folder in known]) if len({each.anchor for each in known}) == 1 else ""
    names = [(folder.relative_to(root).as_posix() if root else folder.name) if folder else "run" for folder in folders]
    names = [name.encode(errors="replace").decode() for name in names]
    return [name if names.count(name) == 1 else f"{name} ({place})" for place, name in enumerate(names, 1)]


def _run(record: Record) -> dict[str, Any]:
    description = record.description
    return {
        **description.model_dump(include={"model", "hardware", "versions"}),
        "status": record.status,
        "advice": [each.to_data() for each in advise(record)],
        "scores": {name: _numbers(values) for name, values in record.scores._asdict().items()},
        "epochs": _columns(record.epochs, "number", "iteration", "score", "validation"),
        "pace": _columns(record.pace, "iteration", "seconds", "examples", "memory"),
        "sampled": record.sampled.tolist(),
        "layers": [_layer(record, *pair) for pair in zip(description.layers, record.signals.T, strict=True)],
        "evaluations": record.evaluations,
    }


def _layer(record: Record, layer: LayerFacts, signal: Array) -> dict[str, Any]:
    data = layer.model_dump(include={"name", "kind", "shape", "inputs"})
    data["settings"] = {key: brief(value) for key, value in layer.settings.items() if key != "@class"}
    shown = () if layer.wants_label_scaling else ("mean", "deviation", "dead")  # labels are no activations
    data |= {name: _numbers(signal[name]) for name in shown if np.isfinite(signal[name]).any()}
    if layer.weights:
        data["ratio"] = _numbers(record.ratio(layer))
        data["gradient"] = _numbers(record.spread(layer, "gradient"))
        data["update"] = _numbers(record.spread(layer, "update"))
    data["arrays"] = []
    for array in sorted(layer.arrays, key=lambda array: not array.is_weight):  # a convolution lists its bias first
        figures = record.arrays[:, array.column]
        with np.errstate(all="ignore"):
            curves = {"ratio": figures["change"] / figures["magnitude"], "rate": figures["rate"]}
        data["arrays"].append(
            array.model_dump(include={"name", "shape", "size", "trained", "has_rate"})
            | {name: _numbers(values) for name, values in curves.items()}
            | {"histograms": record.histograms[array.column] if record.histograms else [None, None]}
        )
    return data


def _columns(rows: Array, *names: str) -> dict[str, list[float]]:
    return dict(zip(names, map(_numbers, rows.T), strict=True))


def _numbers(values: Array) -> list[float]:
    """Whole numbers as they are, and others to five digits, which makes the JSON a third as long."""
    exact = values.astype(np.float64)
    with np.errstate(all="ignore"):
        scale = 10 ** np.clip(4 - np.floor(np.log10(abs(exact))), 0, 300)
        rounded: list[float] = (np.rint(exact * scale) / scale).tolist()
    return rounded


def _differences_in_training(records: list[Record]) -> list[dict[str, Any]]:
    """A row for each training setting on which the runs disagree. Old runs, which lack these, agree with any."""
    rows: dict[str, list[object]] = {
        "Batch size": [record.status.batch_size for record in records],
        "Normalizer": [record.description.model.get("Normalizer") for record in records],
    }
    return [
        {"path": name, "values": [str(value or "unknown") for value in values]}
        for name, values in rows.items()
        if len({*values} - {None}) > 1
    ]


@functools.lru_cache(maxsize=4)
def _differences(configurations: tuple[str, ...]) -> list[dict[str, Any]]:
    """A row for each setting on which the runs do not all agree."""
    if len(configurations) < 2:
        return []
    return [
        {"path": format_path(path), "values": ["" if value is None else brief(value) for value in values]}
        for path, values in side_by_side(list(map(netconf.loads, configurations))).items()
    ]
