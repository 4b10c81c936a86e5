"""Finding the runs to show, and reading each again only when it may have changed."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from netconf.files import StrPath
from netconf_runtime.stats.dashboard.run import run_data
from netconf_runtime.stats.record import Record, locate, read_run
from netconf_runtime.stats.storage import FILE_NAME, StatsDatabase
from netconf_runtime.training.run import Run

_DEPTH = 2  # of folders in which runs and studies are looked for


class LiveRun(Protocol):
    """A run that this process records, as a `StatsListener` does."""

    storage: StatsDatabase

    def read(self) -> Record | None: ...


Source = LiveRun | StrPath
"""A listener, the folder of a run or of a study, or a folder of such folders."""


class Reading(NamedTuple):
    record: Record
    data: dict[str, Any]  # for the page
    job: dict[str, Any]  # what its run.json says of the data and the training, if it has one


class RunReader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.path = locate(source) if isinstance(source, str | os.PathLike) else source.storage.path
        self.folder = self.path and self.path.resolve().parent
        self.latest: Reading | None = None
        self._stamp: object = None

    def refresh(self) -> None:
        """Raises if the run cannot be read, and `latest` then stays as it was."""
        if not isinstance(self._source, str | os.PathLike):
            stamp, record = None, self._source.read()
        elif (stamp := _stamp(locate(self._source))) and stamp == self._stamp:
            return
        else:
            record = read_run(self._source)
        self.latest = Reading(record, run_data(record), _job(self.folder)) if record else None
        self._stamp = stamp if record and record.status.state != "training" else None


def _stamp(file: Path) -> object:
    """What changes with a database that is closed. An open one changes in its log, and has no stamp."""
    facts = file.stat()
    return None if Path(f"{file}-wal").exists() else (facts.st_ino, facts.st_mtime_ns, facts.st_size)


def _job(folder: Path | None) -> dict[str, Any]:
    with suppress(OSError, ValueError, LookupError, TypeError):  # the statistics are whole without it
        if folder:
            stored = json.loads(Run(folder).record.read_bytes())
            return {**stored["job"], **({"weights": stored["weights"]} if "weights" in stored else {})}
    return {}


def is_study(folder: Path) -> bool:
    return os.path.isfile(folder / "study.json")  # noqa: PTH113 (Path's own raises in a folder that is forbidden)


def is_run(path: Path) -> bool:
    return os.path.isfile(path / FILE_NAME)  # noqa: PTH113


def found_in(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    """The folders of runs and of studies, with `run2` before `run10`."""
    if is_study(folder) or is_run(folder):
        yield folder
    if is_study(folder) or (depth > 0 and not is_run(folder)):
        with suppress(OSError), os.scandir(folder) as entries:
            names = [entry.name for entry in entries if entry.is_dir() and not entry.name.startswith(".")]
            for name in sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)):
                yield from found_in(folder / name, 0 if is_study(folder) else depth - 1)
