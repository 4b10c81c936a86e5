"""Runs as one HTML file, which opens offline."""

from pathlib import Path

from netconf.files import StrPath, refuse_overwriting, write_text
from netconf_runtime.training.run import Run
from netconf_runtime.ui.document import document
from netconf_runtime.ui.runs import Runs, Source


def write_report(output: StrPath, *sources: Source) -> None:
    runs = Runs(sources)
    refuse_overwriting(output, [kept for file in runs.files for kept in _files_of_run(file)])
    write_text(output, document(data=runs.to_json()))


def _files_of_run(stats: Path) -> list[Path]:
    """The statistics of a live or killed run are in SQLite's log, beside the database."""
    logs = [Path(f"{stats.resolve()}-{ending}") for ending in ("wal", "shm")]
    return [stats, *logs, stats.parent / ".lock", *Run(stats.parent).files]
