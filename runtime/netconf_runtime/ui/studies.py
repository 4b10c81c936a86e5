"""Studies as the page's scripts take them. Optuna is loaded only if there is one to show."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netconf_runtime.stats.dashboard import Dashboard, Source

if TYPE_CHECKING:
    from netconf_runtime.tuning.standings import StudyReader


def dashboard(sources: Sequence[Source], storage: str | None = None) -> Dashboard:
    """The runs, with the results of the studies among them."""

    @functools.cache
    def reader(folder: Path, marker_time: int) -> "StudyReader":
        """The time tells a new study from a deleted one of the same name."""
        from netconf_runtime.tuning.standings import StudyReader

        return StudyReader(folder, storage)

    return Dashboard(sources, lambda folder: _study_data(reader(folder, (folder / "study.json").stat().st_mtime_ns)))


def _study_data(reader: "StudyReader") -> dict[str, Any]:
    from netconf_runtime.tuning.metrics import SIGNS
    from netconf_runtime.tuning.standings import table

    metric, results, importance, logarithmic = reader.read()
    headings, *rows = table(results, metric)
    return {
        "metric": metric,
        "sign": SIGNS[metric],
        "headings": headings,
        "trials": [result._asdict() | {"cells": row} for result, row in zip(results, rows, strict=True)],
        "importance": list(importance.items()),
        "logarithmic": logarithmic,
    }
