"""The page that shows runs. This file gathers the data that its scripts draw."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from netconf.diagnostics import Location, NetconfError, error
from netconf_runtime.stats.dashboard.comparison import comparison
from netconf_runtime.stats.dashboard.run import without_home
from netconf_runtime.stats.dashboard.sources import Reading, RunReader, Source, found_in, is_run, is_study

__all__ = ["Dashboard", "Source"]


class Dashboard:
    """The runs on one page. A wrong source is refused at once; one that goes wrong later costs only a notice.

    `read_study` gives the results of the study in a folder. Without it, trials are shown as plain runs.
    """

    def __init__(self, sources: Sequence[Source], read_study: Callable[[Path], dict[str, Any]] | None = None) -> None:
        self._read_study, self._lock = read_study, threading.Lock()
        folders = list(map(_folder_of_runs, sources))
        self._searched = [folder for folder in folders if folder]
        self._named = [RunReader(source) for source, folder in zip(sources, folders, strict=True) if not folder]
        self._found: dict[Path, RunReader] = {}
        for run in self._named:
            run.refresh()
        homes = [*self._searched, *(run.folder.parent for run in self._named if run.folder)]
        self._root = Path(os.path.commonpath(homes)) if len({each.anchor for each in homes}) == 1 else None

    def require_begun(self) -> None:
        """Refuse a run that has recorded nothing, for a page that cannot wait for it."""
        for run in self._named:
            if run.latest is None:
                remedy = "wait until its training has begun, or give another run"
                location = Location(str(run.path)) if run.path else None
                raise error("N720", "nothing has been recorded of this run", help=remedy, location=location)

    def to_json(self, *, snapshot: bool = False) -> str:
        """With `snapshot`, the data says when it was taken."""
        with self._lock:
            self._problems: list[dict[str, Any]] = []
            folders = [*dict.fromkeys(each for folder in self._searched for each in found_in(folder))]
            runs = self._read_runs([*filter(is_run, folders)])
            studies = [study for folder in filter(is_study, folders) if (study := self._study(folder, runs))]
            outcomes = self._outcomes(runs, studies)
            # A study has its own table and its own metric, so only its winner meets other runs.
            losers = {trial["run"] for study in studies for trial in study["trials"] if not trial["is_best"]}
            data = {
                "runs": [{"name": name, "outcome": outcomes.get(name), **run.data} for name, run in runs.items()],
                "studies": studies,
                "comparison": comparison({name: run for name, run in runs.items() if name not in losers}),
                "problems": self._problems,
                "taken": time.time() if snapshot else None,
            }
        return to_json(data, inf_nan_mode="null").decode()

    def _read_runs(self, folders: list[Path]) -> dict[str, Reading]:
        known, self._found = self._found, {}
        for each in folders:
            with self._noting_failure(each):
                if all(run.folder != each for run in self._named):
                    self._found[each] = known.get(each) or RunReader(each)
        readers = [*((run.folder, run) for run in self._named), *self._found.items()]
        names, runs = [self._name(folder) for folder, _ in readers], {}
        for place, (name, (folder, run)) in enumerate(zip(names, readers, strict=True), 1):
            with self._noting_failure(folder, "the page shows it as it was" if run.latest else ""):
                run.refresh()
            if run.latest:
                runs[name if names.count(name) == 1 else f"{name} ({place})"] = run.latest
        return runs

    def _study(self, folder: Path, runs: dict[str, Reading]) -> dict[str, Any] | None:
        with self._noting_failure(folder):
            if self._read_study:
                study = self._read_study(folder)
                for place, trial in enumerate(study["trials"]):
                    name = self._name(folder / f"trial-{trial['number']:03}")
                    trial["run"] = name if name in runs else None
                    trial["is_best"] = place == 0 and trial["outcome"] == "finished"
                return study | {"name": self._name(folder)}
        return None

    def _outcomes(self, runs: dict[str, Reading], studies: list[dict[str, Any]]) -> dict[str, str]:
        """How each trial ended, by its run's name. A trial that is shown without its study is looked up too."""
        told, homes = len(self._problems), {run.folder.parent for run in self._named if run.folder}
        others = [self._study(folder, runs) for folder in filter(is_study, homes)]
        del self._problems[told:]
        return {trial["run"]: trial["outcome"] for study in (*studies, *others) if study for trial in study["trials"]}

    def _name(self, folder: Path | None) -> str:
        """As much of the path as tells the runs apart, and no more: a report should not give away a home folder."""
        if folder is None:
            return "run"
        name = folder.name
        with suppress(ValueError):
            name = folder.relative_to(self._root).as_posix() if self._root not in (None, folder) else name
        return name.encode(errors="replace").decode()

    @contextmanager
    def _noting_failure(self, folder: Path | None, note: str = "") -> Iterator[None]:
        try:
            yield
        except (NetconfError, OSError) as problem:
            first = problem.diagnostics[0] if isinstance(problem, NetconfError) else None
            message = without_home(first.message) if first else getattr(problem, "strerror", "")
            told = {"message": f"cannot read {self._name(folder)}: {message}", "notes": [note] if note else []}
            self._problems.append(told | ({"code": first.code, "help": first.help} if first else {}))


def _folder_of_runs(source: Source) -> Path | None:
    """The source as a folder to search, unless it stands for one run."""
    if isinstance(source, str | os.PathLike) and not is_run(folder := Path(source)) and any(found_in(folder)):
        return folder.resolve()
    return None
