"""A run's folder: what was trained on what, how far it has come, and the models on the way.

Each model is replaced atomically, and the checkpoint holds its own progress, so a run may be killed at any moment.
"""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

from netconf.diagnostics import Location, NetconfError, error
from netconf.files import StrPath, write_text
from netconf.formats import load
from netconf_runtime.archive import Progress
from netconf_runtime.backend import BackendName
from netconf_runtime.network import Network
from netconf_runtime.training.listeners import Epoch
from netconf_runtime.training.snapshots import Snapshot

VERSION = 1


class Run:
    """With `only_if_stopped`, the folder is made only when training is interrupted or diverges."""

    def __init__(self, folder: StrPath, *, only_if_stopped: bool = False) -> None:
        self.folder, self.only_if_stopped = Path(folder), only_if_stopped
        self.record = self.folder / "run.json"
        self.configuration = self.folder / "configuration.json"
        self.history = self.folder / "history.jsonl"
        self.checkpoint = self.folder / "checkpoint.zip"
        self.best = self.folder / "best.zip"
        self.last_good = self.folder / "last_good.zip"
        self.stats = self.folder / "stats.sqlite"

    @property
    def files(self) -> list[Path]:
        return [self.record, self.configuration, self.history, self.checkpoint, self.best, self.last_good, self.stats]

    def latest(self, net: Network) -> Network:
        """The checkpoint of the run that began with `net`, or `net` itself if there is none yet."""
        if not self.checkpoint.exists():
            return net
        if load(self.configuration) != net.config:
            raise self.refusal("the run began with another configuration", "give the same file and the same --set")
        return Network.load(self.checkpoint, cast(BackendName, net.backend.name))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps other processes out. The system drops the lock of a killed process, so none goes stale."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder / ".lock", blocking=False)
        with self._using_files():
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                remedy = "wait for it or stop it, or name another folder"
                raise self.refusal("another process is training in this folder", remedy) from None
        try:
            yield
        finally:
            lock.release()

    def require_free(self) -> None:
        if any(path.exists() for path in self.files):
            raise self.refusal("the folder holds a run already", "pass --resume to go on with it, or name a new folder")

    def require_same(self, job: dict[str, Any]) -> None:
        with self._using_files():
            stored = json.loads(self.record.read_bytes())
            if stored["version"] > VERSION:
                raise self.refusal("a later netconf began this run", "upgrade netconf")
            if changed := [key for key, value in stored["job"].items() if job.get(key) != value]:
                began = ", ".join(key if "data" in key else f"{key} ({stored['job'][key]})" for key in changed)
                remedy = f"resume with what it began with, or start a new run from {self.checkpoint}"
                raise self.refusal(f"the run began with other {began.replace('_', ' ')}", remedy)

    def begin(self, configuration: str, job: dict[str, Any]) -> None:
        with self._using_files():
            self.folder.mkdir(parents=True, exist_ok=True)
        write_text(self.record, json.dumps({"version": VERSION, "job": job}, indent=2))
        write_text(self.configuration, configuration)
        self.rewind(0)

    def rewind(self, epoch: int) -> None:
        """Forgets what was logged after the checkpoint, and what a killed process left half written."""
        with self._using_files():
            lines = self.history.read_text(encoding="utf-8").splitlines(keepends=True) if self.history.exists() else []
            for leftover in self.folder.glob(".netconf-*.tmp"):
                leftover.unlink()
        write_text(self.history, "".join(line for line in lines[:epoch] if line.endswith("\n")))

    def log(self, epochs: Sequence[Epoch]) -> None:
        with self._using_files(), self.history.open("a", encoding="utf-8") as file:
            for epoch in epochs:
                figures = {
                    key: value for key, value in asdict(epoch).items() if value is not None and math.isfinite(value)
                }
                file.write(json.dumps(figures) + "\n")

    def save(self, net: Network, progress: Progress) -> None:
        metadata, net.metadata = net.metadata, replace(net.metadata, progress=progress)
        try:
            net.save(self.checkpoint)
        finally:
            net.metadata = metadata

    def read_best(self) -> Snapshot | None:
        if not self.best.exists():
            return None
        return Snapshot.of(Network.load(self.best, "numpy"))

    def refusal(self, message: str, remedy: str) -> NetconfError:
        return error("N701", message, help=remedy, location=Location(str(self.folder)))

    @contextmanager
    def _using_files(self) -> Iterator[None]:
        try:
            yield
        except OSError as problem:
            remedy = "name a folder that has room and may be written to"
            raise self.refusal(f"cannot use {problem.filename or 'the folder'}: {problem.strerror}", remedy) from None
        except (json.JSONDecodeError, LookupError, TypeError):
            raise self.refusal("run.json is damaged", f"start a new run from {self.checkpoint}") from None
