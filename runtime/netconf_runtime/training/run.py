"""A run's folder: what was trained on what, how far it has come, and the models on the way.

Each model is replaced atomically, and the checkpoint holds its own progress, so a run may be killed at any moment.
"""

import functools
import hashlib
import itertools
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from netconf.diagnostics import Location, NetconfError, error, option, wording
from netconf.files import StrPath, WriteError, write_text
from netconf.formats import NATIVE, load
from netconf.plan.order import update_order
from netconf_runtime.archive import RunProgress, write_archive
from netconf_runtime.archive.entries import AVERAGE, parsing
from netconf_runtime.archive.nd4j import FormatError
from netconf_runtime.data.storage import Array
from netconf_runtime.layers.parameters import unfrozen
from netconf_runtime.network import Network
from netconf_runtime.training import Epoch
from netconf_runtime.training.snapshots import Snapshot, with_frozen

VERSION = 1
SEEDED = "from the seed"


class RunOrigin(NamedTuple):
    """How a run began. What it did not record is None."""

    configuration: str
    weights: str | None
    pretrain_epochs: int | None


def origin_of(net: Network, pretrain_epochs: int = 0) -> Callable[[], RunOrigin]:
    """Remembers the network as it is now. The slow part waits, since most runs never write a folder.

    A seed's weights get no checksum, because their last bits may differ between machines.
    """
    config, checksum = net.config, _checksum(net)

    @functools.cache
    def origin() -> RunOrigin:
        is_seeded = not config.iteration_count and checksum == _checksum(Network(config, "numpy"))
        return RunOrigin(config.to_json(NATIVE), SEEDED if is_seeded else checksum, pretrain_epochs)

    return origin


def _checksum(net: Network) -> str:
    return f"checksum {hashlib.sha256(net.params.data).hexdigest()[:16]}"


def take_average(net: Network, resumed: "Run | None") -> Array | None:
    """Removes a checkpoint's mean of the weights from the network. A `resumed` run gets that of the unfrozen ones."""
    entries = dict(net.metadata.other_entries)
    stored = entries.pop(AVERAGE, None)
    net.metadata = replace(net.metadata, other_entries=entries)
    if stored is None or resumed is None:
        return None
    with parsing(resumed.checkpoint, AVERAGE):
        if len(stored) != 8 * net.plan.size:
            raise FormatError(f"it has {len(stored):,} bytes, where the weights need {8 * net.plan.size:,}")
    return np.frombuffer(stored, "<f8")[unfrozen(net.plan)].astype(net.dtype)


class Run:
    """The folder of a run. With `only_if_stopped`, it is made only when training is interrupted or diverges."""

    def __init__(self, folder: StrPath, *, only_if_stopped: bool = False) -> None:
        self.folder, self.only_if_stopped = Path(folder), only_if_stopped
        self.record = self.folder / "run.json"
        self.configuration = self.folder / "configuration.json"
        self.history = self.folder / "history.jsonl"
        self.checkpoint = self.folder / "checkpoint.zip"
        self.best = self.folder / "best.zip"
        self.former_best = self.folder / "former_best.zip"
        self.last_good = self.folder / "last_good.zip"
        self.start = self.folder / "start.zip"
        self.stats = self.folder / "stats.sqlite"

    @classmethod
    def beside(cls, model: Path, resume: bool = False) -> "Run":
        """The first free folder of `MODEL.run`, `MODEL.run2`..., or to `resume` the last one used."""
        names = (model.with_name(f"{model.stem}.run{number if number > 1 else ''}") for number in itertools.count(1))
        used = None
        while (folder := next(names)).exists():
            used = folder
        return cls(used) if resume and used else cls(folder, only_if_stopped=True)

    @property
    def files(self) -> list[Path]:
        models = self.checkpoint, self.best, self.former_best, self.last_good, self.start
        return [self.record, self.configuration, self.history, *models, self.stats]

    def latest(self, net: Network) -> Network:
        """The checkpoint of the run that began with `net`, or `net` itself if there is none yet."""
        if not self.checkpoint.exists():
            return net
        began = load(self.configuration)
        if update_order(began) == update_order(net.config):  # 0.1.0 stored no order that changes nothing
            began = began.replace(update_order=net.config.update_order)
        if began != net.config:
            same = wording(python="the same one", command="the same file and the same --set")
            remedy = f"give {same}, or a copy of {self.configuration}"
            raise self.refusal("the run began with another configuration", remedy)
        if (weights := self.origin().weights) and weights != origin_of(net)().weights:
            start = wording(python="the network", command="the model or --weights")
            remedy = f"give {start} that it began with, or name a new folder"
            raise self.refusal("the run began with other weights", remedy)
        return Network.load(self.checkpoint, net.backend.name)

    def origin(self) -> RunOrigin:
        with self._using_files():
            record, configuration = json.loads(self.record.read_bytes()), self.configuration.read_text(encoding="utf-8")
            return RunOrigin(configuration, record.get("weights"), record.get("pretrain_epochs"))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Locks the folder against other processes. The system drops the lock of a killed process."""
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
            remedy = f"pass {option('resume', True)} to go on with it, or name a new folder"
            raise self.refusal("the folder holds a run already", remedy)

    def require_same(self, job: dict[str, Any]) -> None:
        with self._using_files():
            stored = json.loads(self.record.read_bytes())
            if stored["version"] > VERSION:
                raise self.refusal("a later netconf began this run", "upgrade netconf")
            if changed := [key for key, value in stored["job"].items() if job.get(key) != value]:
                began = ", ".join(key if "data" in key else f"{key} ({stored['job'][key]})" for key in changed)
                remedy = f"resume with what it began with, or start a new run from {self.checkpoint}"
                raise self.refusal(f"the run began with other {began.replace('_', ' ')}", remedy)

    def begin(self, origin: RunOrigin, job: dict[str, Any], history: str = "") -> None:
        with self._using_files():
            self.folder.mkdir(parents=True, exist_ok=True)
            self.former_best.unlink(missing_ok=True)
        record = {"version": VERSION, "job": job, "weights": origin.weights, "pretrain_epochs": origin.pretrain_epochs}
        write_text(self.record, json.dumps(record, indent=2))
        write_text(self.configuration, origin.configuration)
        self._clear_up(history)

    def rewind(self, epoch: int) -> str:
        """Forgets what was logged after the checkpoint, and gives the rest."""
        with self._using_files():
            lines = self.history.read_text(encoding="utf-8").splitlines(keepends=True) if self.history.exists() else []
        history = "".join(line for line in lines[:epoch] if line.endswith("\n"))
        self._clear_up(history)
        return history

    def _clear_up(self, history: str) -> None:
        with self._using_files():
            for leftover in self.folder.glob(".netconf-*.tmp"):  # half written by a process that was killed
                leftover.unlink()
        write_text(self.history, history)

    def log(self, epochs: Sequence[Epoch]) -> None:
        with self._using_files(), self.history.open("a", encoding="utf-8") as file:
            for epoch in epochs:
                figures = {
                    key: value for key, value in asdict(epoch).items() if value is not None and math.isfinite(value)
                }
                file.write(json.dumps(figures) + "\n")

    def save(self, net: Network, progress: RunProgress, average: Array | None = None) -> None:
        archive = net.to_archive()
        more = {} if average is None else {AVERAGE: with_frozen(net, average).astype("<f8").tobytes()}
        metadata = replace(archive.metadata, progress=progress, other_entries=archive.metadata.other_entries | more)
        write_archive(self.checkpoint, replace(archive, metadata=metadata), NATIVE)

    def set_best_aside(self) -> None:
        """Rename the best model, to make room for a better one that was scored only because its epoch was the last."""
        with self._using_files():
            if self.best.exists():
                self.best.replace(self.former_best)

    def read_best(self) -> Snapshot | None:
        """The best from which the run goes on, which is the one set aside if there is one."""
        with self._using_files():
            if self.former_best.exists():
                self.former_best.replace(self.best)
        if not self.best.exists():
            return None
        return Snapshot.of(Network.load(self.best, "numpy"))

    def how_to_resume(self) -> str:
        return wording(
            python=f"train `run.latest(net)` with `run=Run({str(self.folder)!r}), resume=True`",
            command=f"repeat the command with `--run {self.folder} --resume`",
        )

    def refusal(self, message: str, remedy: str) -> NetconfError:
        return error("N701", message, help=remedy, location=Location(str(self.folder)))

    @contextmanager
    def _using_files(self) -> Iterator[None]:
        try:
            yield
        except OSError as problem:
            remedy = "name a folder that has room and may be written to"
            refusal = self.refusal(f"cannot use {problem.filename or 'the folder'}: {problem.strerror}", remedy)
            raise WriteError(*refusal.diagnostics) from None
        except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, AttributeError):
            raise self.refusal("run.json is damaged", f"start a new run from {self.checkpoint}") from None
