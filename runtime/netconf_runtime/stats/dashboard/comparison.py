"""Which of several runs wrote the best model, and what was done differently in them."""

from collections.abc import Mapping
from typing import Any

from netconf.diagnostics import Diagnostic, option
from netconf.diff import brief
from netconf_runtime.stats.dashboard.settings import differing_settings
from netconf_runtime.stats.dashboard.sources import Reading


def comparison(runs: Mapping[str, Reading]) -> dict[str, Any] | None:
    if len(runs) < 2:
        return None
    settings = [_training_settings(run) for run in runs.values()]
    rows = dict(differing_settings(tuple(run.record.description.configuration for run in runs.values())))
    recipes = [run.record.description.reading.get("columns", {}) for run in runs.values()]
    for column in dict.fromkeys(column for recipe in recipes for column in recipe):
        if len({*(values := [brief(recipe.get(column, "")) for recipe in recipes])}) > 1:
            rows[f"data.columns.{column}"] = values
    unknown = []
    for name in dict.fromkeys(name for each in settings for name in each):
        if len({each[name] for each in settings if name in each}) > 1:
            rows[name] = [each.get(name, "unknown") for each in settings]
        elif not all(name in each for each in settings):
            unknown.append(name)
    return {
        "runs": list(runs),
        "measures": _measures([run.record.evaluations for run in runs.values()]),
        "warnings": [each.to_data() for each in _unlike_validation(runs)],
        "differences": [{"path": path, "values": values} for path, values in rows.items()],
        "unknown": unknown,
    }


def _training_settings(run: Reading) -> dict[str, str]:
    """All that is known of how a run was trained, besides its configuration. Early runs recorded less."""
    description, status = run.record.description, run.record.status
    measured = {
        "Epochs": status.planned_epochs or (status.state == "finished" and status.epoch),
        "Batch size": status.batch_size,
        "Normalizer": description.model.get("Normalizer"),
    }
    settings = {name: value for name, value in measured.items() if value}
    options = status.settings | description.reading | run.job
    if options.pop("open_ended", False):
        settings["Epochs"] = "while it gains"
        options["validation"] = options["validation"] or "automatic"
    names = {"seed": "Seed of the split and order", "data": "Training data", "weights": "Initial weights"}
    for key in sorted(options.keys() - {"batch_size", "normalize", "columns"}):  # which have rows of their own
        settings[names.get(key) or key.replace("_", " ").capitalize()] = options[key]
    return {name: "none" if value is None else brief(value) for name, value in settings.items()}


def _measures(evaluations: list[list[Any]]) -> list[dict[str, Any]]:
    """For each output, the written models' accuracy or RMSE, which no normalizer, loss or penalty scales."""
    columns: dict[tuple[int, str], list[float | None]] = {}
    for run, outputs in enumerate(evaluations):
        for place, found in enumerate(outputs):
            name, value = (
                ("RMSE", found["macro"]["rmse"]) if found["kind"] == "regression" else ("Accuracy", found["accuracy"])
            )
            columns.setdefault((place, name), [None] * len(evaluations))[run] = value
    measures = []
    for (place, name), values in columns.items():
        sign, known = 1 if name == "RMSE" else -1, [value for value in values if value is not None]
        best = min(known, key=lambda value: sign * value) if len(known) > 1 else None
        title = f"{name}, output {place + 1}" if max(map(len, evaluations)) > 1 else name
        measures.append({"name": title, "sign": sign, "values": values, "best": best})
    return measures


def _unlike_validation(runs: Mapping[str, Reading]) -> list[Diagnostic]:
    groups: dict[str, list[str]] = {}  # by the name of the first member
    for name, run in runs.items():
        if run.record.evaluations:
            groups.setdefault(next((first for first in groups if _same_data(runs[first], run)), name), []).append(name)
    if len(groups) < 2:
        return []
    notes = tuple(
        f"set {at}, with {runs[first].record.evaluations[0]['count']:,} evaluated: {', '.join(names)}"
        for at, (first, names) in enumerate(groups.items(), 1)
    )
    message = "the models were evaluated on different validation data, so the best may only have had easier examples"
    remedy = f"train them with the same {option('seed')} and {option('validation')}"
    if len({run.record.status.settings.get("open_ended", False) for run in runs.values()}) > 1:  # which split otherwise
        remedy += f", and all with or all without {option('epochs')}"
    remedy += ", or evaluate them all on one file"
    return [Diagnostic("N744", "warning", message, notes=notes, help=remedy)]


def _same_data(*runs: Reading) -> bool:
    """By the best sign that all have. Early runs have only the job's checksum, which depends on the preparation too."""
    found = [run.record.evaluations[0] for run in runs]
    signs = [each.get("data") for each in found], [run.job.get("validation_data") for run in runs]
    return len({*next(filter(all, signs), [each["count"] for each in found])}) == 1
