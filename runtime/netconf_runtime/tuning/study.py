"""A study's trials as its workers share them. Each is a trial of Optuna's, and keeps its number if its worker dies."""

import json
import time
import uuid
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import optuna
from optuna.trial import FrozenTrial, TrialState

import netconf
from netconf.diagnostics import Location, NetconfError, error, option
from netconf.diff import differences
from netconf.files import write_text
from netconf.formats import NATIVE
from netconf_runtime.tuning.storage import Database

VERSION = 1
MOST_DEATHS = 3  # with no epoch between them; then the candidate is taken for the cause, as when it is too large

Outcome = Literal["finished", "pruned", "running", "diverged", "failed", "invalid"]
Proposer = Callable[[list[FrozenTrial]], FrozenTrial | None]


class Result(NamedTuple):
    number: int
    outcome: Outcome
    settings: list[str]  # overrides, and perhaps `batch_size`
    value: float | None = None  # of the metric, in the best epoch
    epoch: int | None = None
    reason: str = ""

    @classmethod
    def of(cls, trial: FrozenTrial) -> "Result":
        ending = trial.user_attrs.get("ending") if trial.state.is_finished() else None
        outcome, *figures = ending or ["failed" if trial.state.is_finished() else "running"]
        return cls(trial.number, outcome, trial.user_attrs.get("settings", []), *figures)


def clear_deaths(trial: optuna.Trial) -> None:
    """Resets the count of workers that died in this trial, once it has made progress."""
    if trial.user_attrs["deaths"]:
        trial.set_user_attr("deaths", 0)


class Study:
    """Opens or begins a study, named after its folder. One that began with another `start` or `job` is refused."""

    def __init__(
        self, folder: Path, url: str | None, start: netconf.Configuration, job: dict[str, Any], **options: Any
    ) -> None:
        self._folder, self._name = folder, folder.resolve().name if url else "study"
        self._marker = folder / "study.json"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if [*folder.glob("best.json"), *folder.glob("trial-*")] and not self._marker.exists():
                raise self._refusal("the folder holds files that a study would overwrite")
        except OSError as problem:
            raise self._refusal(f"cannot make the folder: {problem.strerror}") from None
        file = folder / "study.sqlite"
        if self._marker.exists() and not (url or file.exists()):  # before an empty database is left there
            raise self._foreign()
        self.storage = Database(url or file)
        with self.storage.failing_clearly(), self.storage.exclusively():
            self._study = optuna.create_study(
                storage=self.storage.optuna, study_name=self._name, load_if_exists=True, **options
            )
            self._require_same(start, job)
            self._id = self.storage.optuna.get_study_id_from_name(self._name)

    def _require_same(self, start: netconf.Configuration, job: dict[str, Any]) -> None:
        is_new = not (self._study.user_attrs or self._study.trials)
        own = {"version": VERSION, "id": uuid.uuid4().hex, "configuration": start.to_json(NATIVE), "job": job}
        stored: Any = own if is_new else self._study.user_attrs.get("netconf")
        if not stored:
            raise self._refusal(f"the storage has a study `{self._name}` that is not netconf's")
        if stored["version"] > VERSION:
            raise self._refusal("a later netconf began this study", "upgrade netconf")
        if self._marker.exists() and stored["id"].encode() not in self._marker.read_bytes():
            raise self._foreign()
        changed = {key.replace("_", " "): f"was {value}" for key, value in stored["job"].items() if job[key] != value}
        if found := differences(netconf.loads(stored["configuration"]), start):
            changed["configuration"] = str(found[0])
        if changed:
            message = f"this search differs from the study in its {', '.join(changed)}"
            notes = [f"{name}: {difference}" for name, difference in changed.items()]
            raise self._refusal(message, "repeat what the study began with", notes)
        if is_new:
            self._study.set_user_attr("netconf", own)
        if not self._marker.exists():
            write_text(self._marker, json.dumps({"version": VERSION, "id": stored["id"]}))

    def results(self) -> list[Result]:
        with self.storage.failing_clearly():
            return list(map(Result.of, self._study.get_trials(deepcopy=False)))

    def work(self, total: int, propose: Proposer, run: Callable[[optuna.Trial], Result]) -> Generator[Result]:
        """Gives each trial as it begins and as it ends here. Waits for those of other workers, which may yet die."""
        while True:
            with self.storage.failing_clearly(), ExitStack() as held:
                with self.storage.exclusively():
                    number = self._abandoned(held)
                    if number is None and self._count() < total:
                        number = self._added(propose, held)
                        total = 0 if number is None else total
                    if number is None and not self._running():
                        return
                if number is None:
                    time.sleep(0.5)
                    continue
                yield (result := self.results()[number])
                if result.outcome == "running":
                    yield self._attempt(number, run)

    @contextmanager
    def holding(self, number: int) -> Iterator[None]:
        """Keeps other workers out of a trial's folder."""
        with self.storage.failing_clearly(), self.storage.exclusively(self._lock_name(number)):
            yield

    def _lock_name(self, number: int) -> str:
        return f"{self._name} {number}"

    def _running(self) -> list[int]:
        return [trial.number for trial in self._study.get_trials(deepcopy=False, states=[TrialState.RUNNING])]

    def _count(self) -> int:
        return sum(result.outcome != "invalid" for result in self.results())

    def _abandoned(self, held: ExitStack) -> int | None:
        for number in self._running():
            # Its worker may have finished it meanwhile.
            if self.storage.try_lock(self._lock_name(number), held) and number in self._running():
                return number
        return None

    def _added(self, propose: Proposer, held: ExitStack) -> int | None:
        trials = self._study.get_trials(deepcopy=False)
        if (proposal := propose(trials)) is None:
            return None
        held.enter_context(self.holding(len(trials)))
        self._study.add_trial(proposal)  # in one transaction, so that no trial is ever without its settings
        return len(trials)

    def _attempt(self, number: int, run: Callable[[optuna.Trial], Result]) -> Result:
        """Runs a trial. The worker's death is counted in advance, and taken back if it survives."""
        trial = optuna.Trial(self._study, self.storage.optuna.get_trial_id_from_study_id_trial_number(self._id, number))
        if (deaths := trial.user_attrs.get("deaths", 0)) >= MOST_DEATHS:
            result = Result(number, "failed", trial.user_attrs["settings"], reason=f"{deaths} workers died of it")
        else:
            trial.set_user_attr("deaths", deaths + 1)
            try:
                result = run(trial)
            finally:
                clear_deaths(trial)
        trial.set_user_attr("ending", [result.outcome, result.value, result.epoch, result.reason])
        if result.outcome == "finished":
            self._study.tell(trial, result.value)
        else:  # the sampler learns to avoid what was pruned, but would ignore what failed
            self._study.tell(trial, state=TrialState.PRUNED)
        return result

    def _foreign(self) -> NetconfError:
        remedy = f"give the {option('storage')} that it began with"
        return self._refusal("the folder has the study.json of a study in another storage", remedy)

    def _refusal(self, message: str, remedy: str = "", notes: list[str] | None = None) -> NetconfError:
        """An error whose remedy ends with the one that always works: another folder."""
        remedy = f"{remedy}, or " * bool(remedy) + f"name another folder with {option('folder')}"
        return error("N751", message, notes=notes or (), help=remedy, location=Location(str(self._folder)))
