"""A search from start to end: candidates, the training of each, and the best model."""

import functools
import hashlib
import math
import signal
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

import optuna
from optuna.study import StudyDirection

from netconf import Configuration
from netconf.checks import require_runnable
from netconf.diagnostics import Diagnostic, NetconfError, error, option, wording
from netconf.files import StrPath
from netconf.formats import NATIVE
from netconf.formats.short_form.condensing import condensed
from netconf.pipeline.recipe import ClassWeight
from netconf.plan import Plan
from netconf_runtime.archive.writing import require_savable
from netconf_runtime.data import DataSet
from netconf_runtime.engine.divergence import DivergenceError
from netconf_runtime.network import Network
from netconf_runtime.normalizers import Kind
from netconf_runtime.stats import StatsListener
from netconf_runtime.training import History, Listener, StopTraining
from netconf_runtime.training.preparation import fitted_to
from netconf_runtime.training.run import Run
from netconf_runtime.training.session import Training
from netconf_runtime.training.signals import Interrupted
from netconf_runtime.training.snapshots import Validator
from netconf_runtime.tuning.metrics import SIGNS, cost, loss_units
from netconf_runtime.tuning.sampling import TrialSampler
from netconf_runtime.tuning.space import Candidate, Space, configured
from netconf_runtime.tuning.standings import ranked
from netconf_runtime.tuning.study import Outcome, Result, Study, clear_deaths
from netconf_runtime.tuning.workers import Tell, more_workers

REVIEWS = 10  # the times in a trial at which it is compared with the others
SPARED = 0.3  # the share of its epochs before the first


class Best(NamedTuple):
    result: Result
    config: Configuration  # as it was before training
    net: Network  # as it was in its best epoch


@dataclass(kw_only=True)
class Tuning:
    """Creating one opens the study, or begins it. Any number of processes may `search` in the same."""

    net: Network  # the starting point, which stays as it is
    data: DataSet
    space: Sequence[str]  # each a PATH=VALUES; see the module `space`
    folder: StrPath
    storage: str | None = field(default=None, repr=False)  # a URL; by default a file in the folder
    trials: int = 20  # in all, those of other workers and earlier runs included
    metric: str = "loss"
    prune: bool = True
    keep_weights: bool = False  # candidates start from the network's weights wherever they fit, not from their seed
    release: str | None = None  # that the best will be saved for; a candidate that it lacks is invalid
    workers: int = 1  # processes, this one included
    initializer: Callable[[], None] | None = None  # what each further process calls first, as to load custom layers
    # As in Training.
    validation: DataSet | float = 0.2
    epochs: int = 10
    batch_size: int = 32
    shuffle: bool = True
    seed: int | None = None
    normalize: Kind | Literal["none"] | None = None
    class_weight: ClassWeight | None = None
    patience: int | None = None
    checkpoint_seconds: float = 60

    held_out: DataSet = field(init=False)
    notes: list[Diagnostic] = field(init=False)

    def __post_init__(self) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        if self.metric not in SIGNS:
            raise error("N750", f"there is no metric `{self.metric}`", help=f"choose from {', '.join(SIGNS)}")
        self._sign, self._signal_number = SIGNS[self.metric], 0
        self._seed = self.net.plan.seed if self.seed is None else self.seed  # one split, even if `seed` is searched
        self._space = Space(Candidate(self.net.config, self.batch_size), self.space)
        if self.metric == "loss":
            self._require_one_loss()
        start = self._training(())
        self.held_out, self.notes = cast(DataSet, start.held_out), start.notes
        cost(self.metric, start.net, self.held_out, 0)  # raises before the study binds anyone to it
        direction = StudyDirection.MINIMIZE if self._sign > 0 else StudyDirection.MAXIMIZE
        self._sampler = TrialSampler(self._space, self._seed, direction, self._fingerprint)
        job = start.job() | {name: getattr(self, name) for name in ("metric", "epochs", "patience")}
        job["search_space"] = " ".join(sorted(text.replace(" ", "") for text in self.space))
        job["weights"] = _checksum(self.net.params.tobytes()) if self.keep_weights else None
        job["columns"] = (
            str(condensed(recipe.data.columns)) if (recipe := self.net.config.recipe) and recipe.data else None
        )
        pruner = optuna.pruners.MedianPruner(n_warmup_steps=round(SPARED * self.epochs))
        config = self.net.config.with_recipe(None)  # the study keeps DL4J's JSON
        self._study = Study(Path(self.folder), self.storage, config, job, direction=direction, pruner=pruner)

    def search(self, tell: Tell = lambda _: None) -> None:
        """Runs trials until there are enough, or no new candidate. `tell` hears as each begins and ends."""
        self._signal_number, lock = 0, threading.Lock()

        def tell_in_turn(result: Result) -> None:
            with lock:
                tell(result)

        options = {each.name: getattr(self, each.name) for each in fields(self) if each.init}
        job = functools.partial(_search_alone, options | {"workers": 1, "initializer": None})
        with (
            more_workers(self.workers, self.initializer, job, tell_in_turn),
            closing(self._study.work(self.trials, self._sampler.propose, self._run)) as results,
        ):
            for result in results:
                tell_in_turn(result)
                if self._signal_number:  # it came as the trial was ending anyway
                    raise self._interruption(self._signal_number)

    def results(self) -> list[Result]:
        """The results of all trials, the best first."""
        return ranked(self._study.results(), self.metric)

    def best(self) -> Best:
        """The best trial with its network, which is trained again if its folder is on another machine."""
        results = self.results()
        if not results or results[0].outcome != "finished":
            notes = [f"trial {each.number} {each.outcome}: {each.reason}" for each in results[:3]]
            remedy = f"search other ranges, in a new {option('folder')}"
            raise error("N753", "no trial has finished", notes=notes, help=remedy)
        with self._study.holding(results[0].number):
            training = self._training(results[0].settings, self.run_of(results[0].number))
            self._fit(training)
        return Best(
            results[0], self._start(configured(self._space.start, results[0].settings).config)[0].config, training.net
        )

    def run_of(self, number: int) -> Run:
        return Run(Path(self.folder, f"trial-{number:03}"))

    def _start(self, config: Configuration) -> tuple[Network, DataSet]:
        require_runnable(config, training=True)
        net = self.net.transfer(config) if self.keep_weights else Network(config, self.net.backend.name)
        net.normalizer = net.normalizer if self.keep_weights else self.net.normalizer
        return fitted_to(net, self.data, self.validation, self._seed)

    def _training(self, settings: Sequence[str], run: Run | None = None) -> Training:
        config, batch_size = configured(self._space.start, settings)
        net, data = self._start(config)
        shared = ("validation", "epochs", "shuffle", "normalize", "class_weight", "patience", "checkpoint_seconds")
        return Training(
            net=run.latest(net) if run else net,
            data=data,
            batch_size=batch_size,
            seed=self._seed,
            keep="best",
            cost=functools.partial(cost, self.metric),
            run=run,
            resume=True,
            rescues=False,  # the study would not find the trial elsewhere
            **{name: getattr(self, name) for name in shared},
        )

    def _fingerprint(self, settings: Sequence[str]) -> str:
        """A checksum of the candidate. Raises if it is unsound in itself, or does not fit the data."""
        config, batch_size = configured(self._space.start, settings)
        net, data = self._start(config)
        require_savable(net.to_archive(), self.release)
        net.score(*data.batch(data.rows.between(0, 2)))
        columns = f" {condensed(config.recipe.data)}" if config.recipe else ""
        return _checksum(f"{config.to_json(NATIVE)} {batch_size}{columns}".encode())

    def _require_one_loss(self) -> None:
        units = []
        for variant in self._space.variants:
            with suppress(NetconfError):  # it will be an invalid trial
                units.append(loss_units(Plan.of(variant.config)))
        if any(each != units[0] for each in units):
            remedy = f"compare them by a {option('metric')} such as accuracy or mse"
            raise error("N750", "the candidates have different kinds of loss", help=remedy)

    def _run(self, trial: optuna.Trial) -> Result:
        result = Result(trial.number, "finished", trial.user_attrs["settings"])
        try:
            training = self._training(result.settings, self.run_of(trial.number))
            review = _Review(trial, training.validator, self._sign, self.epochs, self.prune)
            self._fit(training, review)
        except NetconfError as failure:
            if not (problem := failure.diagnostics[0]).code.startswith(("N2", "N4")):  # not the network's fault
                raise
            outcome: Outcome = "diverged" if isinstance(failure, DivergenceError) else "failed"
            return result._replace(outcome=outcome, reason=f"{problem.code}: {problem.message}")
        if (least := training.validator.best_score) is None:
            return result._replace(outcome="failed", reason=f"the {self.metric} was never a number")
        outcome = "pruned" if review.has_pruned else "finished"
        return result._replace(outcome=outcome, value=self._sign * least, epoch=training.validator.best_epoch)

    def _fit(self, training: Training, *listeners: Listener) -> None:
        with closing(StatsListener(cast(Run, training.run).folder, resume=True, keeps_best=True)) as stats:
            try:
                training.fit([stats, *listeners])
            except Interrupted:
                stats.record_failure(interruption := self._interruption(training.signal_number))
                raise interruption from None
            finally:
                self._signal_number = training.signal_number
            stats.evaluate(training.net, self.held_out, spare_seconds=0)

    def _interruption(self, signal_number: int) -> Interrupted:
        message = f"the search was stopped by {signal.Signals(signal_number).name}"
        remedy = f"repeat the {wording(python='search', command='command')} to go on from here"
        return Interrupted.by(signal_number, message, remedy, self.folder)


def earlier_trial(folder: StrPath) -> Network | None:
    """The network of a trial in the study's folder, if there is one."""
    checkpoints = (Run(trial).checkpoint for trial in sorted(Path(folder).glob("trial-*")))
    return next((Network.load(path, "numpy") for path in checkpoints if path.exists()), None)


def _search_alone(options: dict[str, Any], tell: Tell) -> None:
    Tuning(**options).search(tell)


@dataclass
class _Review(Listener):
    """Ends a trial whose best so far is worse than the median of the finished trials at that epoch."""

    trial: optuna.Trial
    validator: Validator
    sign: int
    epochs: int
    may_prune: bool
    has_pruned: bool = False

    def epoch_done(self, net: Network, history: History) -> None:
        clear_deaths(self.trial)
        if history.epoch % math.ceil(self.epochs / REVIEWS):
            return
        least = self.validator.best_score
        with warnings.catch_warnings(action="ignore"):  # a trial that was taken over reports some epochs again
            self.trial.report(math.nan if least is None else self.sign * least, history.epoch)
        if self.may_prune and history.epoch < self.epochs and self.trial.should_prune():
            self.has_pruned = True
            raise StopTraining


def _checksum(content: bytes) -> str:
    return f"checksum {hashlib.sha256(content).hexdigest()[:16]}"
