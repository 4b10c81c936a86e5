"""Training on a data set, with a normalizer, validation, early stopping and a run that can be resumed."""

import functools
import signal
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from netconf.diagnostics import Diagnostic, error, option
from netconf.files import WriteError
from netconf.padding import for_padded_batches
from netconf.pipeline.recipe import ClassWeight
from netconf_runtime.archive import RunProgress
from netconf_runtime.data import DataSet, Minibatch
from netconf_runtime.data.dataset import Rows
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.scaling import fit_normalizer, normalizer_for, unscaled_features
from netconf_runtime.data.series.sources import Horizons
from netconf_runtime.engine.divergence import DivergenceError
from netconf_runtime.engine.learner import Learner
from netconf_runtime.engine.listeners import BaseListener, History
from netconf_runtime.engine.loop import Step, run_epochs
from netconf_runtime.engine.pretraining import pretrained_names
from netconf_runtime.evaluation import Evaluation, evaluate
from netconf_runtime.evaluation.baselines import baseline_warnings
from netconf_runtime.evaluation.score import mean_score
from netconf_runtime.network import Network
from netconf_runtime.normalizers import Kind
from netconf_runtime.training import open_ended
from netconf_runtime.training.checkpoints import Checkpoints
from netconf_runtime.training.holdout import split
from netconf_runtime.training.preparation import hidden_scaling, repeats, weights_for, with_statistics
from netconf_runtime.training.run import Run, RunOrigin, origin_of, take_average
from netconf_runtime.training.saving import rescue, save_stopped, with_note
from netconf_runtime.training.signals import Interrupted, StopRequest
from netconf_runtime.training.snapshots import (
    RESCORE_EVERY,
    Average,
    Cost,
    EarlyStopping,
    LastGood,
    Snapshot,
    Validator,
)

if TYPE_CHECKING:
    from netconf_runtime.mpi import Ranks

MOST_SAMPLED = 1000  # training examples, on which a model meets the baseline where none are held out


@dataclass(kw_only=True)
class Training:
    """What to train on, and how. Creating one splits the data, and fits its preparation; `fit` trains."""

    net: Network
    data: DataSet
    validation: DataSet | float | None = None  # a data set, or the share of `data` to hold out
    epochs: int | None = 1  # in all, those before a resumption included; None goes on while held-out data gains
    batch_size: int = 32
    shuffle: bool = True
    seed: int | None = None  # of the split and the order; by default the configuration's
    normalize: Kind | Literal["none"] | None = None  # a model that has a normalizer keeps it
    class_weight: ClassWeight | None = None
    patience: int | None = None  # epochs without a better validation score, after which training stops
    keep: Literal["last", "best"] | None = None  # the network that `fit` leaves; with `patience`, by default the best
    cost: Cost | None = None  # on the validation data, for `patience` and `keep`
    run: Run | None = None
    resume: bool = False
    checkpoint_seconds: float = 60
    ranks: "Ranks | None" = None  # which share each batch, and have read the data
    rescues: bool = True  # a run whose folder cannot be written any more is saved in another, which `run` then names
    stop_signal: Callable[[], int] = lambda: 0  # asked after each batch; any but 0 stops training as that signal would
    pretrain_epochs: int = 0  # for each autoencoder layer, before the `epochs`

    held_out: DataSet | None = field(init=False)
    refitted_on: int = field(init=False, default=0)  # examples, if `fit` trained again with the held-out ones
    notes: list[Diagnostic] = field(init=False, default_factory=list)
    signal_number: int = field(init=False, default=0)  # one that came during `fit`, even if too late to stop it

    def __post_init__(self) -> None:
        if self.patience is not None and self.validation is None and self.epochs is not None:
            remedy = f"pass {option('validation', 0.2)}, or other data"
            raise error("N512", "early stopping needs validation data", help=remedy)
        if self.ranks:
            self.ranks.require_divisible(self.net, self.batch_size)
        self._seed = self.net.plan.seed if self.seed is None else self.seed
        self._prepare_data()
        self._prepare_network()
        self._average = take_average(self.net, self.run if self._progress else None)
        self._choose_what_to_keep()
        self._is_pretrained = not self.pretrain_epochs or self._progress is not None
        self._origin = origin_of(self.net, self.pretrain_epochs)
        if self.run and self._progress:
            self._warn_of_the_past(self.run.origin(), self._progress)

    def _choose_what_to_keep(self) -> None:
        self._tested: Network | None = None
        if self.epochs is None:
            self.keeps_best = self.keep != "last"
            average = Average(self._average) if self.keeps_best else None
            self.validator = open_ended.validator(self.net, self.data, self.held_out, self.cost, average)
            return
        # Learning one short text by heart, the score leaps up now and then, at epochs that rounding decides.
        by_heart = bool(self.data.metadata.vocabulary) and len(self.data) == 1 and self.held_out is None
        self.keeps_best = self.keep == "best" or (self.keep is None and (by_heart or self.patience is not None))
        score = self.ranks.mean_score if self.ranks else mean_score
        has_best = self._progress is not None and self._progress.best_score is not None  # which must not go stale
        if self.held_out is None and (self.keeps_best or has_best):
            self.validator = Validator(self.data, score, every=RESCORE_EVERY)
        else:
            self.validator = Validator(self.held_out, score, cost=self.cost)

    def _patience(self) -> int | None:
        if self.epochs is not None or self.patience is not None:
            return self.patience
        return open_ended.patience(self.batches_per_epoch, self.held_out)

    def _warn_of_the_past(self, origin: RunOrigin, done: RunProgress) -> None:
        """Where a resumed run cannot be the one that these options would have given from the start."""
        remedy = "for the result of an unbroken run, begin a new one"
        warn = functools.partial(Diagnostic, "N701", "warning", help=remedy)
        if self.epochs is not None and (done.epoch, done.batch) > (self.epochs, 0):
            self.notes.append(warn(f"the run is past {option('epochs', self.epochs)} already, and is not taken back"))
        if origin.pretrain_epochs not in (None, self.pretrain_epochs):
            began = option("pretrain_epochs", origin.pretrain_epochs)
            self.notes.append(warn(f"the run began with {began}, which stands"))
        if self.keeps_best and self.held_out is None and done.best_score is None and done.epoch >= RESCORE_EVERY:
            best = option("keep", "best")
            self.notes.append(warn(f"the run began without {best}, so no epoch before {done.epoch} can be kept"))

    def _prepare_data(self) -> None:
        whole = self.data.encoded_by(self.net.metadata.features)
        data, held_out = split(self.net, whole, self.validation, self._seed, open_ended=self.epochs is None)
        data = with_statistics(data)
        self.data = replace(data, weights=weights_for(self.net, data, self.class_weight))
        takes_rows = len(data.inputs) == 1 and not isinstance(data.inputs[0], Horizons)
        self.notes += hidden_scaling(data.metadata.features) if takes_rows else ()
        self._whole = replace(data, rows=whole.rows, outputs=whole.outputs, held_out=None)
        if held_out is not None:
            held_out = held_out.encoded_by(data.metadata.features)
            weights, is_apart = self.data.weights, isinstance(self.validation, DataSet)
            self.notes += repeats(data, held_out) if is_apart else ()
            held_out = replace(held_out, weights=replace(weights, examples=None) if weights and is_apart else weights)
        self.held_out = held_out

    def _prepare_network(self) -> None:
        net, ports = self.net, Ports.of(self.net.plan)
        self._progress = net.metadata.progress if self.resume and self.run and self.run.checkpoint.exists() else None
        if net.normalizer is None and self._progress is None:
            if self.normalize is None:
                net.normalizer, _ = normalizer_for(net, self.data)
                self.notes += [] if net.normalizer else unscaled_features(self.data, ports)
            elif self.normalize != "none":
                net.normalizer, notes = fit_normalizer(self.data, ports, self.normalize)
                self.notes += notes
        elif self.normalize and self._progress is None:
            self.notes.append(Diagnostic("N510", "note", "the model keeps the normalizer that it has"))
        net.metadata = replace(net.metadata.remembering(self.data.metadata), progress=None)
        if self.data.is_padded:
            net.metadata = replace(net.metadata, padded=True)
            self.notes += for_padded_batches(net.config).leaks

    @property
    def batches_per_epoch(self) -> int:
        return self.data.batch_count(self.batch_size)

    @property
    def tested(self) -> Network:
        """The network that has never seen `held_out`: `net`, or a copy from before it was trained on that too."""
        return self._tested or self.net

    def evaluations(self) -> dict[str, Evaluation]:
        """Of each output on the held-out data, after `fit`. There are none without such data, or without labels."""
        return evaluate(self.tested, self.held_out) if self.held_out and self.held_out.outputs else {}

    def shortfalls(self, evaluations: Mapping[str, Evaluation]) -> list[Diagnostic]:
        """Warnings of outputs that a baseline matches: in `evaluations`, or without any, on some training examples."""
        if evaluations or not (self.data.outputs and self.data.metadata.labels):
            return list(baseline_warnings(evaluations))
        sample = Rows.of(np.sort(next(self.data.numbers(MOST_SAMPLED, shuffle=[self._seed]))))
        return list(baseline_warnings(evaluate(self.net, replace(self.data, rows=sample)), held_out=False))

    def fit(
        self, listeners: Sequence[BaseListener[Network]] = (), refit_listeners: Sequence[BaseListener[Network]] = ()
    ) -> History:
        """`refit_listeners` hear of the second run, on all examples, that follows where some were held out unasked."""
        with self.run.claimed() if self.run and not self.run.only_if_stopped else nullcontext():
            self.pretrain()
            return self._fit(listeners, refit_listeners)

    def pretrain(
        self,
        listeners: Sequence[BaseListener[Learner]] = (),
        *,
        tell: Callable[[str, History], None] = lambda name, history: None,
        stopped_beside: Path | None = None,
    ) -> None:
        """Trains each autoencoder layer in turn for `pretrain_epochs`, unless that is done. It needs no labels.

        `tell` gets each layer's name and history, whose last validation score is the mean anomaly score. Given a
        model's path as `stopped_beside`, a signal to stop saves the weights so far as `MODEL.stopped.zip`.
        """
        if self._is_pretrained:
            return
        stop = self._stop_request()
        with stop.catching_signals() if stopped_beside else nullcontext():
            for name in pretrained_names(self.net.plan):
                history = self._pretrain_layer(name, [*listeners, stop])
                if number := stop.signal_number:
                    kept = stopped_beside and save_stopped(self.net, stopped_beside)
                    remedy = "the weights so far are kept; train that model to go on from them"
                    raise Interrupted.by(
                        number, f"pretraining was stopped by {signal.Signals(number).name}", remedy, kept
                    )
                tell(name, history)
        self._is_pretrained = True

    def _pretrain_layer(self, name: str, listeners: Sequence[BaseListener[Learner]]) -> History:
        layer, held_out = self.net.autoencoder(name), self.held_out
        step = self._shared_step(name) or layer.step
        history = run_epochs(
            layer, lambda skip: self.batches(skip, layer.epoch), self.pretrain_epochs, listeners, step=step
        )
        if held_out and history.epoch == self.pretrain_epochs:
            batches = held_out.batches(held_out.comfortable_batch_size(), normalizer=self.net.normalizer)
            total = sum(float(layer.scores(x, mask).sum()) for x, _, mask, _ in batches)
            history.epochs[-1].validation_score = total / len(held_out)
        return history

    def _fit(
        self, listeners: Sequence[BaseListener[Network]], refit_listeners: Sequence[BaseListener[Network]]
    ) -> History:
        net, done = self.net, self._progress
        history = History([], [], done.epoch, done.batch, done.score_sum, done.score_count) if done else History()
        history.batches, history.settings = self.batches_per_epoch, self._settings()
        stopping, last_good = EarlyStopping(self.validator, self._patience()), LastGood(net)
        keeper, stop = None, self._stop_request()
        first = self._start_of_refit()
        if self.run:
            pace = self.checkpoint_seconds, self.batches_per_epoch
            keeper = Checkpoints(self.run, self._origin, self.job, self.validator, *pace, stop, first)
            keeper.start(done, self.resume)
        everyone = [last_good, self.validator.average, self.validator, *listeners, keeper, stopping]
        planned = open_ended.MOST_EPOCHS if self.epochs is None else self.epochs
        epochs = history.epoch if stopping.is_due(history) else planned
        with stop.catching_signals() if keeper else nullcontext():
            try:
                run_epochs(
                    net, self.batches, epochs, [*filter(None, everyone)], history=history, step=self._shared_step()
                )
                if keeper and not keeper.run.only_if_stopped:
                    keeper.save(net, history)
                told = [one for each in listeners for one in each.for_refit()] if first else []
                told += [*refit_listeners, *[stop] * bool(keeper)]
                refitted = first and open_ended.refit(net, first, self._fit_on_all, told)
                if first and keeper and stop.signal_number:
                    keeper.pause(net, history, f"epoch {history.epoch}, before the run on all examples was done")
            except DivergenceError as failure:
                raise self._diverged(failure, history, last_good, keeper) from None
            except WriteError as failure:
                raise self._rescued(failure, history, keeper) from None
            finally:
                self.signal_number = stop.signal_number
            if self.keeps_best:
                self._keep_best(history, keeper)
            if refitted and self.held_out and (tested := open_ended.adopt(net, refitted, self.held_out)):
                self._tested, self.refitted_on = tested, len(self._whole)
        return history

    def _start_of_refit(self) -> Snapshot | None:
        """The network before training, if data was held out unasked, and too much of it to do without."""
        if not (self.validation is None and self.keeps_best and open_ended.loses_too_much(self.held_out, self._whole)):
            return None
        is_resumed = self.run and self._progress and self.run.start.exists()
        return Snapshot.of(Network.load(self.run.start, "numpy") if self.run and is_resumed else self.net)

    def _fit_on_all(self, net: Network, listeners: Sequence[BaseListener[Network]]) -> History:
        """For as many epochs as were best. It writes no checkpoints: a resumed run repeats it."""
        return Training(
            net=net,
            data=self._whole,
            batch_size=self.batch_size,
            shuffle=self.shuffle,
            seed=self._seed,
            normalize="none",
            class_weight=self.class_weight,
            epochs=self.validator.best_epoch,
            keep="last",
            ranks=self.ranks,
        ).fit(listeners)

    def _keep_best(self, history: History, keeper: Checkpoints | None) -> None:
        self.validator.judge_last(self.net, history)
        if keeper:
            with suppress(WriteError):  # the caller is about to save the same model
                keeper.save_last_as_best(self.net)
        if self.validator.best:
            self.validator.best.restore(self.net)

    def _rescued(self, failure: WriteError, history: History, keeper: Checkpoints | None) -> WriteError:
        if not (keeper and self.rescues):
            return failure
        self.run = Run(rescue(failure, lambda folder: keeper.move(folder, self.net, history)))
        remedy = f"{self.run.how_to_resume()} to go on"
        return with_note(failure, f"nothing is lost: the run was saved with {self.run.checkpoint}; {remedy}")

    def _shared_step(self, layer: str | None = None) -> Step | None:
        """With `ranks`, what takes `batches` in place of the network's own step, or that of a layer to pretrain."""
        return self.ranks.steps(self.net, self.data, layer) if self.ranks else None

    def _stop_request(self) -> StopRequest:
        return StopRequest(lambda: (self.ranks.signal if self.ranks else 0) or self.stop_signal())

    def batches(self, skip: int, epoch: int | None = None) -> Iterable[Sequence[Any]]:
        """In the order for this epoch, which is by default the network's. For `ranks`, only the examples' numbers."""
        is_shuffled = self.shuffle and self.batches_per_epoch > 1
        order = (self._seed, (self.net.epoch if epoch is None else epoch) + 1) if is_shuffled else None
        if self.ranks:
            return zip(self.data.numbers(self.batch_size, shuffle=order, skip=skip))
        if self.batches_per_epoch == 1:
            return self._only_batch[skip:]
        data, normalizer = (self._scaled, None) if self._scaled else (self.data, self.net.normalizer)
        return data.batches(self.batch_size, normalizer=normalizer, shuffle=order, skip=skip)

    @functools.cached_property
    def _scaled(self) -> DataSet | None:
        return self.data.scaled_if_small(self.net.normalizer)

    @functools.cached_property
    def _only_batch(self) -> list[Minibatch]:
        return list(self.data.batches(self.batch_size, normalizer=self.net.normalizer))

    def _settings(self) -> dict[str, object]:
        held_out = self.validation if isinstance(self.validation, float | None) else "other data"
        own = {"seed": self._seed, "validation": held_out, "keep": "best" if self.keeps_best else "last"}
        own |= {"patience": self._patience(), "open_ended": self.epochs is None}
        return {name: getattr(self, name) for name in ("shuffle", "pretrain_epochs")} | own

    def job(self) -> dict[str, Any]:
        """All that must stay the same for a resumed run to be exact."""
        settings = {name: getattr(self, name) for name in ("batch_size", "shuffle", "normalize", "class_weight")}
        validation = self.held_out and self.held_out.digest(with_files=isinstance(self.validation, DataSet))
        return settings | {"seed": self._seed, "data": self.data.digest(), "validation_data": validation}

    def _diverged(
        self, failure: DivergenceError, history: History, last_good: LastGood, keeper: Checkpoints | None
    ) -> DivergenceError:
        """Puts the last good network back, and says where it is."""
        last_good.good.restore(self.net)
        kept = f"the last good model is that of iteration {last_good.good.iteration}"
        if keeper:
            with suppress(WriteError):  # the divergence is the news
                keeper.save_best(self.net, history)
                last_good.good.save(self.net, keeper.run.last_good)
                kept += f", saved as {keeper.run.last_good}"
        where = f"this was batch {history.batch + 1} of epoch {history.epoch + 1}"
        return DivergenceError(*(replace(each, notes=(where, *each.notes, kept)) for each in failure.diagnostics))
