"""`netconf fit`."""

import itertools
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from netconf import NetconfError, formats
from netconf.files import refuse_overwriting
from netconf_cli.commands.evaluate import as_text
from netconf_cli.console import remark, report
from netconf_cli.data_options import DataRequest, takes_data
from netconf_cli.loading import load_checked
from netconf_cli.models import Backend, load_model
from netconf_cli.options import ConfigurationFile, Overrides, Release

if TYPE_CHECKING:
    from netconf_runtime import Network
    from netconf_runtime.data import DataSet
    from netconf_runtime.training.run import Run
    from netconf_runtime.training.session import Training

Normalize = StrEnum("Normalize", ["standardize", "minmax", "image", "none"])


def _run_option(name: str, text: str, **more: Any) -> Any:
    return typer.Option(name, help=text, rich_help_panel="Validation and checkpoints", **more)


@takes_data
def fit(
    file: ConfigurationFile,
    data: DataRequest,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model zip to write.")],
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the data.")] = 1,
    batch_size: Annotated[int, typer.Option(min=1, help="Examples in one update.")] = 32,
    normalize: Annotated[
        Normalize | None, typer.Option(help="Scale the features, and labels that are numbers. The model keeps this.")
    ] = None,
    shuffle: Annotated[bool, typer.Option(help="Take the examples in a new order in each epoch.")] = True,
    seed: Annotated[int | None, typer.Option(help="For the order and the split. By default, the network's.")] = None,
    overrides: Overrides = None,
    release: Release = None,
    backend: Backend = "auto",
    validation: Annotated[
        str | None, _run_option("--validation", "A share to hold out, such as 0.2; or data.", metavar="SHARE|PATH")
    ] = None,
    validation_labels: Annotated[
        str | None, _run_option("--validation-labels", "The labels of that data, if apart.", metavar="PATH")
    ] = None,
    patience: Annotated[
        int | None,
        _run_option("--patience", "Stop after so many epochs with no gain, and write the best model.", min=1),
    ] = None,
    run: Annotated[
        Path | None, _run_option("--run", "Keep checkpoints and the history here.", metavar="FOLDER")
    ] = None,
    resume: Annotated[bool, _run_option("--resume", "Go on from the run's checkpoint, if it has one.")] = False,
    checkpoint_every: Annotated[
        float, _run_option("--checkpoint-every", "Seconds between checkpoints.", metavar="SECONDS", min=0)
    ] = 60,
) -> None:
    """Train a configuration from its seed, or train a model further."""
    from netconf_runtime.training.session import Training

    refuse_overwriting(output, [file])
    net = _network(file, overrides, backend, release)
    examples = data.read(net)
    held_out = _validation(net, examples, data, validation, validation_labels)
    folder = _run_folder(run, output, resume)
    inputs = [file, *examples.files, *getattr(held_out, "files", ())]
    refuse_overwriting(output, inputs)
    if output.resolve() in (path.resolve() for path in folder.files):
        raise typer.BadParameter(f"the run keeps a file of its own as {output}", param_hint="--output")
    for path in filter(Path.exists, folder.files) if resume else ():
        refuse_overwriting(path, inputs)
    training = Training(
        net=folder.latest(net) if resume else net,
        data=examples,
        validation=held_out,
        epochs=epochs,
        batch_size=batch_size,
        shuffle=shuffle,
        seed=seed,
        normalize=cast(Any, normalize and normalize.value),
        patience=patience,
        run=folder,
        resume=resume,
        checkpoint_seconds=checkpoint_every,
    )
    report(training.notes)
    _train(training, output, release)


def _network(file: Path, overrides: list[str] | None, backend: str, release: str | None) -> "Network":
    """Whatever would stop training, or the saving of its result, is found before the work begins."""
    from netconf.checks import require_runnable
    from netconf_runtime import Network

    config = load_checked(file, overrides)
    try:
        require_runnable(config, training=True)
    except NetconfError as problem:
        raise NetconfError(*formats.locate(config, problem.diagnostics)) from None
    if release:
        report(change for change in formats.convert(config, release).changes if change.severity != "note")
    if not formats.is_model(file):
        return Network(config, cast(Any, backend))
    stored = load_model(file, backend)
    if not overrides:
        return stored
    net = Network(config, cast(Any, backend), stored.params)
    net.normalizer, net.metadata = stored.normalizer, stored.metadata
    if _state_layout(net) == _state_layout(stored):
        net.updater_state = stored.updater_state
    else:
        remark("the updaters have changed, so their state starts afresh")
    return net


def _state_layout(net: "Network") -> list[object]:
    return [(type(block.updater), block.slice) for block in net.plan.blocks]


def _validation(
    net: "Network", examples: "DataSet", data: DataRequest, source: str | None, labels: str | None
) -> "DataSet | float | None":
    if source is None:
        return None
    if source.replace(".", "", 1).isdecimal() and not Path(source).exists():
        return float(source)
    if data.labels and not labels:
        raise typer.BadParameter("the validation data needs its labels too", param_hint="--validation-labels")
    stored, net.metadata = net.metadata, net.metadata.remembering(examples.metadata)
    try:
        return data._replace(source=[source], labels=labels).read(net)
    finally:
        net.metadata = stored


def _run_folder(named: Path | None, output: Path, resume: bool) -> "Run":
    """Without --run, a stopped run goes into the first free folder of `MODEL.run`, `MODEL.run2`..."""
    from netconf_runtime.training.run import Run

    if named:
        return Run(named)
    names = (output.parent / f"{output.stem}.run{number if number > 1 else ''}" for number in itertools.count(1))
    used = list(itertools.takewhile(Path.exists, names))
    if resume and used:
        return Run(used[-1])
    return Run(output.parent / f"{output.stem}.run{len(used) + 1 if used else ''}", only_if_stopped=True)


def _train(training: "Training", output: Path, release: str | None) -> None:
    from netconf_cli.progress import showing_progress
    from netconf_runtime.evaluation import evaluate
    from netconf_runtime.training.checkpoints import Interrupted

    try:
        with showing_progress(training.epochs, training.batches_per_epoch) as display:
            history = training.fit([display])
    except Interrupted as stop:
        report(stop.diagnostics)
        raise typer.Exit(128 + stop.signal_number) from None
    training.net.save(output, release)
    score = f", score {history.epochs[-1].score:.5g}" if history.epochs else ""
    remark(f"wrote {output} after {history.epoch} epoch{'s' * (history.epoch != 1)}{score}")
    if training.held_out:
        kept = "the model is that of this epoch" if training.patience else "--patience would keep that model"
        best = training.validator
        if best.best_score is not None and best.best_epoch != history.epoch:
            remark(f"the best validation score was {best.best_score:.5g}, after epoch {best.best_epoch}: {kept}")
        remark(f"on the {len(training.held_out):,} validation examples:")
        typer.echo(as_text(evaluate(training.net, training.held_out)))
