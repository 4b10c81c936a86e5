"""How a study stands: its trials in order, the table that `tune` and the UI show, and which settings matter."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

import optuna
from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances
from optuna.trial import FrozenTrial, create_trial

from netconf.diagnostics import Location, NetconfError, error, option
from netconf_runtime.tuning.metrics import SIGNS
from netconf_runtime.tuning.storage import Database
from netconf_runtime.tuning.study import VERSION, Outcome, Result

FEWEST_FOR_IMPORTANCE = 6  # trials
_FEWEST_GOOD = 5  # as Optuna advises; its usual tenth of a small study is one or two trials, which agree by chance


def ranked(results: Iterable[Result], metric: str) -> list[Result]:
    """The best first. A trial that did not finish comes after all that did."""
    order = get_args(Outcome).index
    return sorted(results, key=lambda each: (order(each.outcome), SIGNS[metric] * (each.value or 0)))


def table(results: Sequence[Result], metric: str) -> list[list[object]]:
    """The headings, and a row for each trial. Settings have the names under which they were searched."""
    settings = [dict(setting.split("=", 1) for setting in result.settings) for result in results]
    paths = list(dict.fromkeys(path for each in settings for path in each))
    rows: list[list[object]] = [["trial", "outcome", metric, "epoch", *paths]]
    for result, values in zip(results, settings, strict=True):
        rows.append([str(result.number), result.outcome, result.value, result.epoch, *map(values.get, paths)])
    return rows


def importance(trials: Sequence[FrozenTrial]) -> dict[str, float]:
    """How much each setting tells the first of these ranked trials from the rest, in shares, by Optuna's PED-ANOVA.

    Optuna would leave out pruned and diverged trials, which show best what does harm. So each counts by its rank.
    """
    ranks = optuna.create_study()
    for rank, trial in enumerate(trials):
        ranks.add_trial(create_trial(params=trial.params, distributions=trial.distributions, value=rank))
    good = min(max(0.1, _FEWEST_GOOD / len(trials)), 0.5)
    return get_param_importances(ranks, evaluator=PedAnovaImportanceEvaluator(target_quantile=good))


class Standings(NamedTuple):
    metric: str
    results: list[Result]  # the best first
    importance: dict[str, float]  # by setting; empty while too few trials have ended
    logarithmic: list[str]  # the settings that are drawn on such a scale


class StudyReader:
    """Reads a study while others search in it, and writes nothing. `url` is for one whose folder has no database."""

    def __init__(self, folder: Path, url: str | None = None) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._folder, file = folder, folder / "study.sqlite"
        address, name = (file, "study") if file.exists() else (url, folder.resolve().name)
        if not address:
            raise self._elsewhere()
        self._storage = Database(address, read_only=True)
        with self._storage.failing_clearly():
            if name not in optuna.get_all_study_names(self._storage.optuna):
                raise self._elsewhere()
            self._study = optuna.load_study(study_name=name, storage=self._storage.optuna)
            stored = self._study.user_attrs.get("netconf")
            if not stored or stored["id"].encode() not in (folder / "study.json").read_bytes():
                raise self._elsewhere()
        if stored["version"] > VERSION:
            raise self._storage.refusal("a later netconf began this study", "upgrade netconf")
        self._metric = stored["job"]["metric"]
        self._weighed: list[int] = []
        self._importance: dict[str, float] = {}

    def read(self) -> Standings:
        with self._storage.failing_clearly():
            trials = self._study.get_trials(deepcopy=False)
            results = ranked(map(Result.of, trials), self._metric)
        ended = [result.number for result in results if result.outcome in ("finished", "pruned", "diverged")]
        if len(ended) >= FEWEST_FOR_IMPORTANCE and ended != self._weighed:
            self._weighed, self._importance = ended, importance([trials[number] for number in ended])
        ranges = trials[0].distributions if trials else {}
        logarithmic = [path for path, values in ranges.items() if getattr(values, "log", False)]
        return Standings(self._metric, results, self._importance, logarithmic)

    def _elsewhere(self) -> NetconfError:
        remedy = f"give the {option('storage')} that the search used"
        return error(
            "N745", "the study's results are in another storage", help=remedy, location=Location(str(self._folder))
        )
