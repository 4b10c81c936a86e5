"""One run as the page's scripts take it."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.stats.advice import advise
from netconf_runtime.stats.dashboard.settings import layer_settings
from netconf_runtime.stats.description import LayerFacts, RunDescription
from netconf_runtime.stats.record import Record, Status

_KILLED = "the process has ended without a word, as when it is killed or runs out of memory"
_AFTER_A_KILL = "if the run's folder has a checkpoint, resume from there"


def run_data(record: Record) -> dict[str, Any]:
    description, scores = record.description, record.scores
    return {
        **description.model_dump(include={"model", "hardware", "versions"}),
        "status": _status(record.status),
        "advice": [each.to_data() for each in advise(record)],
        "scores": {name: _numbers(getattr(scores, name)) for name in ("iteration", "median", "low", "high")},
        "first_score": record.opening[:1].tolist(),
        "epochs": _columns(record.epochs, "number", "iteration", "score", "validation"),
        "unlike_scores": _unlike_scores(description),
        "pace": _columns(record.pace, "iteration", "seconds", "examples", "memory"),
        "sampled": record.sampled.tolist(),
        "layers": [_layer(record, *pair) for pair in zip(description.layers, record.signals.T, strict=True)],
        "evaluations": list(map(_evaluation, record.evaluations)),
    }


def without_home(text: str) -> str:
    """A report is made to be passed on, so its paths should not name the user's home folder."""
    return re.sub(rf"(?<![\w./]){re.escape(str(Path.home()))}(?=[/\\])", "~", text)


def _status(status: Status) -> dict[str, Any]:
    data = status.model_dump(exclude={"cause", "failure", "process"})
    if status.was_killed:
        return data | {"state": "stopped", "failure": {"message": _KILLED, "help": _AFTER_A_KILL}}
    if status.state != "stopped":
        return data
    told = status.failure or {"message": status.cause}
    texts = {key: without_home(told.get(key) or "") for key in ("code", "message", "help")}
    return data | {"failure": texts | {"notes": list(map(without_home, told.get("notes", ())))}}


def _unlike_scores(description: RunDescription) -> str:
    """Why the training score must not share an axis with that of validation, if that is so."""
    reading, has_steps = description.reading, description.layers[-1].kind.startswith("Rnn")
    if has_steps and reading.get("window") and not reading["per_sequence"]:
        return "it adds up the steps of a window, where validation scores only the last"
    if description.model.get("Truncated BPTT"):
        return "it is that of a truncated part, where validation scores the whole sequence"
    return "it may add up other steps than validation does" if has_steps and not reading else ""


def _evaluation(stored: dict[str, Any]) -> dict[str, Any]:
    """Early runs stored the whole confusion matrix in place of the mistakes."""
    if not (matrix := stored.get("confusion")):
        return stored
    mistakes = [(a, b, count) for a, row in enumerate(matrix) for b, count in enumerate(row) if count and a != b]
    return stored | {"confusion": None, "mistakes": sorted(mistakes, key=lambda each: -each[2])}


def _layer(record: Record, layer: LayerFacts, signal: Array) -> dict[str, Any]:
    data = layer.model_dump(include={"name", "kind", "shape", "inputs"})
    data["settings"] = layer_settings(record.description.configuration, layer.settings)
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
