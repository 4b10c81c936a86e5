"""A fitted pipeline and a network: it takes what the user has, and gives named columns."""

import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import netconf
from netconf import overrides as overriding
from netconf.diagnostics import Diagnostic, UsageError, error, option
from netconf.files import StrPath
from netconf.formats import is_model
from netconf.network import Configuration
from netconf.summary import Summary
from netconf_runtime.archive.summary import summarize
from netconf_runtime.archive.writing import require_savable, stored_name
from netconf_runtime.backend import BackendName
from netconf_runtime.data import DataOptions, DataSet, describe_data, read_data
from netconf_runtime.data.pipeline.parsing import parsing_once
from netconf_runtime.data.reading import Request, read_requested
from netconf_runtime.data.scaling import normalizer_for
from netconf_runtime.engine.listeners import BaseListener, History
from netconf_runtime.engine.pretraining import has_only_autoencoders, needs_labels, pretrained_names
from netconf_runtime.evaluation import Evaluation, evaluate
from netconf_runtime.evaluation.forecasts import after_training
from netconf_runtime.evaluation.permutation import permutation_importance
from netconf_runtime.inference.forecasts import forecast_columns
from netconf_runtime.inference.options import refuse_idle, refuse_other_task, with_class_names
from netconf_runtime.inference.outputs import meanings
from netconf_runtime.inference.predictions import Columns, anomalies, joined, predictions
from netconf_runtime.inference.rows import RowPredictor
from netconf_runtime.network import Network
from netconf_runtime.training.options import completed_reading, for_reading, recipe_of, remembering, settings_for

if TYPE_CHECKING:
    from netconf_runtime.export import Report
    from netconf_runtime.training.session import Training
    from netconf_runtime.tuning import Tuning

Tell = Callable[[Iterable[Diagnostic]], None]
MOST_ROWS_ONE_BY_ONE = 256
PRETRAIN_EPOCHS = 20  # where no number of epochs is given


def warn(notes: Iterable[Diagnostic]) -> None:
    for note in notes:
        if note.severity == "warning":
            warnings.warn(str(note), stacklevel=2)


class Model:
    """A network with the preparation of its data. The keywords of its methods are the options of the commands."""

    def __init__(
        self,
        source: StrPath | Configuration | Network | None = None,
        backend: BackendName = "auto",
        *,
        overrides: Sequence[str] = (),
        tell: Tell = warn,
    ) -> None:
        """`source` is a configuration or a model. Without one, `fit` takes what `netconf init` would write.

        `overrides` are changes such as "learning_rate=0.01". `tell` gets notes and warnings as they arise.
        """
        self.notes: list[Diagnostic] = []  # of the latest call that read data
        self.history: History | None = None  # of the latest `fit`
        self.evaluation: Evaluation | dict[str, Evaluation] | None = None  # on the data that it held out
        self._backend, self._overrides, self._tell = backend, overrides, tell
        self._network: Network | None = None
        self._rows: RowPredictor | None = None
        if isinstance(source, str | os.PathLike):
            source = Network.load(source, backend) if is_model(source) else netconf.load(source)
            self._note(getattr(source, "notes", ()))
        if isinstance(source, Network):
            self._network = source.with_config(overriding.apply(source.config, overrides)) if overrides else source
        elif source is not None:
            self._network = Network(overriding.apply(source, overrides), backend)

    @classmethod
    def load(cls, path: StrPath, backend: BackendName = "auto", **options: Any) -> Self:
        """Open a model zip of netconf or DL4J. `options` are those of `Network.load`."""
        model = cls(Network.load(path, backend, **options), backend)
        model._note(model.network.notes)
        return model

    @property
    def network(self) -> Network:
        if self._network is None:
            raise error("N411", "the model has no network yet", help="call `fit`, or give `Model` a configuration")
        return self._network

    def fit(
        self, data: Any, labels: Any = None, *, listeners: Sequence[BaseListener[Network]] = (), **options: Any
    ) -> Self:
        """Fit the pipeline, unless the model has one, and train. `options` override the recipe.

        Without `epochs`, here or in the recipe, training goes on for as long as held-out data gains.
        """
        training = self.training(data, labels, **options)
        if training.epochs != 0:
            self.history = training.fit(listeners)
            self._note(training.shortfalls(evaluations := training.evaluations()))
            self.evaluation = _one_or_all(evaluations) if evaluations else None
        else:
            training.pretrain()
        return self

    @parsing_once()
    def training(
        self, data: Any, labels: Any = None, *, pretrain: bool = False, release: str | None = None, **options: Any
    ) -> "Training":
        """All of `fit` up to the first step. Its network is this model's from now on.

        It refuses a network that `release`, or else the model's own release, cannot load. `save` then writes for that.
        """
        from netconf_runtime.training.placement import on_fastest_backend
        from netconf_runtime.training.preparation import fitted_to
        from netconf_runtime.training.run import Run
        from netconf_runtime.training.session import Training

        net, reading, settings = self._begun(data, labels, options, Training)
        self._note(require_savable(net.to_archive(), release))
        epochs = settings.setdefault("epochs", None)
        if has_only_autoencoders(net.plan):
            pretrain, settings["epochs"] = True, 0
        if pretrain or "pretrain_epochs" in settings:
            pretrained_names(net.plan)
            settings.setdefault("pretrain_epochs", PRETRAIN_EPOCHS if epochs is None else epochs)
        if isinstance(folder := settings.get("run"), str | os.PathLike):
            settings["run"] = Run(folder)
        run: Run | None = settings.get("run") if settings.get("resume") else None
        # A checkpoint knows how its data was read. A recipe must first find the size with which its run began.
        if run and not recipe_of(net).data:
            net, run = run.latest(net), None
        examples = self._read_for_training(net, data, labels, reading, settings)
        held_out = settings.get("validation"), settings.get("seed", net.plan.seed)
        net, examples = fitted_to(net, examples, *held_out, open_ended=settings["epochs"] is None)
        net = run.latest(net) if run else net
        if self._backend == "auto" and not settings.get("ranks"):
            net = on_fastest_backend(net, examples, settings.get("batch_size", Training.batch_size))
        if release:
            net.metadata = replace(net.metadata, release=stored_name(release))
        training = Training(net=remembering(net, reading, settings), data=examples, **settings)
        self._network = training.net
        self._note(training.notes)
        return training

    @parsing_once()
    def tuning(self, data: Any, labels: Any = None, **options: Any) -> "Tuning":
        """A search that starts from this model. `options` are those of `fit` and the fields of `Tuning`."""
        from netconf_runtime.tuning.search import Tuning, earlier_trial

        net, reading, settings = self._begun(data, labels, options, Tuning)
        self._note(require_savable(net.to_archive(), settings.get("release")))
        # As in `training`, the trials of a study that goes on know how its data was read.
        earlier = None if recipe_of(net).data else earlier_trial(settings.get("folder", ""))
        examples = self._read_for_training(earlier or net, data, labels, reading, settings)
        tuning = Tuning(net=remembering(net, reading, settings), data=examples, **settings)
        self._network = net
        self._note(tuning.notes)
        return tuning

    def predict(self, data: Any, **options: Any) -> Any:
        """The columns of `netconf predict`: a frame for a frame, rows for rows, and otherwise a dict of arrays."""
        is_row = _is_row(data)
        rows = [data] if is_row else data if _are_rows(data) else None
        found = self._predict_rows(rows) if rows and len(rows) <= MOST_ROWS_ONE_BY_ONE and not options else None
        if found is None:
            columns = joined(self.predictions(rows or data, **options))
            if not rows:
                return _like(data, columns, keeps_rows="ahead" not in columns)
            cells = zip(*(column.tolist() for column in columns.values()), strict=True)
            found = [dict(zip(columns, row, strict=True)) for row in cells]
        return found[0] if is_row and len(found) == 1 else found

    def predictions(
        self,
        data: Any,
        *,
        threshold: float | None = None,
        ahead: int | None = None,
        anomaly: bool = False,
        **options: Any,
    ) -> Iterator[Columns]:
        """`predict` piece by piece, for data of any size."""
        if anomaly and ahead:
            raise UsageError.of(
                "N704", f"{option('anomaly', True)} and {option('ahead')} exclude each other", help="give one"
            )
        if (anomaly or ahead) and (threshold is not None or options.get("classes")):
            idle = option("classes" if threshold is None else "threshold")
            raise UsageError.of("N704", f"{idle} has no effect on forecasts and anomaly scores", help="leave it out")
        if ahead is not None:
            DataOptions.given({"ahead": ahead})
        examples = self._read(data, None, options, labelled=False)
        if not anomaly and (ahead := ahead or examples.metadata.ahead):
            refuse_idle(meanings(self.network, examples), threshold=threshold)
            return iter([forecast_columns(self.network, examples, ahead)])
        return anomalies(self.network, examples) if anomaly else predictions(self.network, examples, threshold)

    def evaluate(
        self,
        data: Any,
        labels: Any = None,
        *,
        top_n: int = 1,
        threshold: float | None = None,
        roc: bool = False,
        importance: bool = False,
        **options: Any,
    ) -> Evaluation | dict[str, Evaluation]:
        """The evaluation, to print or to `report()`. A graph with several outputs gives one for each, by name.

        With `importance`, it also says how much the error rises when each raw column is shuffled.
        """
        examples = self._read(data, labels, options, labelled=True)
        if ahead := examples.metadata.ahead:
            examples, notes = after_training(self.network, examples, ahead)
            self._note(notes)
        refuse_idle(meanings(self.network, examples), top_n=top_n, threshold=threshold, roc=roc)
        found = evaluate(self.network, examples, top_n=top_n, threshold=threshold, roc=roc)
        for name, each in permutation_importance(self.network, examples).items() if importance else ():
            found[name].importance = each
        return _one_or_all(found)

    def save(self, path: StrPath, release: str | None = None) -> None:
        """Write a model zip that DL4J loads, with the pipeline and the recipe inside."""
        self.network.save(path, release)

    def export(self, path: StrPath, **options: Any) -> "Report":
        """Write the format of the path's suffix. `options` are those of `netconf_runtime.export.export`."""
        from netconf_runtime.export import export

        return export(self.network, path, **options)

    def summary(self) -> Summary:
        """The layers, columns, classes, scaling and training settings, to print or show in a notebook."""
        return summarize(self.network.config, self.network.metadata, self.network.normalizer)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_rows": None}

    def _note(self, notes: Iterable[Diagnostic]) -> None:
        self.notes += (fresh := [note for note in notes if note not in self.notes])
        self._tell(fresh)

    def _predict_rows(self, rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]] | None:
        net = self.network
        if not self._rows or self._rows.net is not net or self._rows.columns is not net.metadata.features:
            self._rows = RowPredictor.of(net)
        return self._rows(rows) if self._rows else None

    def _read(self, data: Any, labels: Any, options: Mapping[str, Any], *, labelled: bool) -> DataSet:
        if options.get("sample_weight") is not None:
            raise UsageError.of("N512", f"{option('sample_weight')} counts only in training", help="leave it out")
        request, self.notes = Request.of(self.network, None, options), []
        examples = read_requested(self.network, request, data, labels, labelled=labelled)
        examples = with_class_names(self.network, examples, request.options.classes)
        refuse_other_task(self.network, examples, request.options.task)
        self._note([*examples.notes, *normalizer_for(self.network, examples)[1]])
        return examples

    def _begun(
        self, data: Any, labels: Any, options: Mapping[str, Any], job: Any
    ) -> tuple[Network, dict[str, Any], dict[str, Any]]:
        """The network, made if there is none; the options of reading; and those of the job, over the recipe's."""
        reading, self.notes = for_reading(options, job), []
        if (net := self._network) is None:
            found = describe_data(data, labels, **reading)
            self._note(found.notes)
            net = Network(overriding.apply(netconf.loads(found.recipe), self._overrides), self._backend)
        return net, completed_reading(net, reading, has_own_labels=labels is not None), settings_for(net, options, job)

    def _read_for_training(
        self, net: Network, data: Any, labels: Any, options: Mapping[str, Any], settings: dict[str, Any]
    ) -> DataSet:
        """It also reads the validation data in `settings`, unless that is a share."""
        reader: Any = settings["ranks"].read_data if "ranks" in settings else read_data
        labelled = needs_labels(net.plan) and settings.get("epochs") != 0
        read = functools.partial(reader, net, labelled=labelled, resizes=bool(recipe_of(net).data), **options)
        examples: DataSet = read(data, labels)
        self._note(examples.notes)
        source, own_labels = settings.get("validation"), settings.pop("validation_labels", None)
        if isinstance(source, int | float | DataSet | None):
            if own_labels is not None:
                raise UsageError.of(
                    "N512",
                    f"{option('validation_labels')} needs validation data",
                    help=f"name it with {option('validation')}",
                )
        elif labels is not None and own_labels is None:
            raise UsageError.of(
                "N512", "the validation data needs its labels too", help=f"pass {option('validation_labels')}"
            )
        else:
            settings["validation"] = read(source, own_labels, like=examples)
            self._note(settings["validation"].notes)
        return examples


def _one_or_all(by_output: dict[str, Evaluation]) -> Evaluation | dict[str, Evaluation]:
    return by_output if len(by_output) > 1 else next(iter(by_output.values()))


def _is_row(data: Any) -> bool:
    """Whether it is a dict of single values, and not of columns."""
    return type(data) is dict and all(type(cell) is str or not hasattr(cell, "__len__") for cell in data.values())


def _are_rows(data: Any) -> bool:
    return type(data) is list and bool(data) and isinstance(data[0], Mapping)


def _like(data: Any, columns: Columns, keeps_rows: bool) -> Any:
    """A frame of the same library as the data, if that is one."""
    library = type(data).__module__.partition(".")[0]
    if library == "polars":
        return sys.modules[library].DataFrame(
            {name: cells.tolist() if cells.dtype == object else cells for name, cells in columns.items()}
        )
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        is_row_for_row = (
            keeps_rows and not columns.keys() & {"sequence", "row"} and len(data) == len(next(iter(columns.values())))
        )
        return pandas.DataFrame(columns, index=data.index if is_row_for_row else None)
    return columns
