"""`netconf fit`."""

import functools
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netconf.files import refuse_overwriting
from netconf_cli import training_options as shared
from netconf_cli.commands.evaluate import as_text
from netconf_cli.console import remark, report
from netconf_cli.data_options import DataRequest, takes_data
from netconf_cli.loading import source_choices
from netconf_cli.models import Backend, save_trained
from netconf_cli.options import Defines, Force, NormalizerFiles, Overrides, Release, Which, section
from netconf_cli.output_names import ModelOutput
from netconf_cli.ranks import Mpi, ranks_for
from netconf_cli.starting import Transfer, starting_model
from netconf_cli.streams import pipe_signal
from netconf_cli.training_options import run_option
from netconf_cli.watching import Port, TensorBoard, Ui, watching

if TYPE_CHECKING:
    from netconf.plan import Plan
    from netconf_runtime.training import History, Listener
    from netconf_runtime.training.session import Training

Keep = StrEnum("Keep", ["last", "best"])
_pretraining_option = section("Pretraining")


@takes_data
def fit(
    data: DataRequest,
    output: ModelOutput,
    file: shared.Start = None,
    epochs: Annotated[
        int | None, typer.Option(min=0, help="Passes over the data. By default, as long as held-out data gains.")
    ] = None,
    batch_size: shared.BatchSize = None,
    normalize: shared.Normalize = None,
    shuffle: shared.Shuffle = None,
    sample_weight: shared.SampleWeight = None,
    class_weight: shared.ClassWeight = None,
    seed: Annotated[int | None, typer.Option(help="For the order and the split. By default, the network's.")] = None,
    overrides: Overrides = None,
    define: Defines = None,
    network: Which = None,
    release: Release = None,
    force: Force = False,
    backend: Backend = "auto",
    mpi: Mpi = None,
    validation: shared.Validation = None,
    validation_labels: shared.ValidationLabels = None,
    patience: shared.Patience = None,
    keep: Annotated[
        Keep | None,
        run_option(
            "--keep", "The model to write. By default, the best; with --epochs alone, the last.", metavar="last|best"
        ),
    ] = None,
    run: Annotated[Path | None, run_option("--run", "Keep checkpoints and statistics here.", metavar="FOLDER")] = None,
    resume: Annotated[bool, run_option("--resume", "Go on from the run's checkpoint, if it has one.")] = False,
    checkpoint_every: shared.CheckpointEvery = 60,
    ui: Ui = False,
    port: Port = 9000,
    tensorboard: TensorBoard = None,
    weights: shared.Weights = None,
    freeze: shared.Freeze = None,
    outputs: shared.Outputs = None,
    vectors: shared.Vectors = None,
    normalizer: NormalizerFiles = None,
    pretrain: Annotated[bool, _pretraining_option("--pretrain", "First train each autoencoder layer alone.")] = False,
    pretrain_epochs: Annotated[
        int | None,
        _pretraining_option("--pretrain-epochs", "Passes for each such layer. By default, --epochs, or 20.", min=1),
    ] = None,
) -> None:
    """Train a network on data, or train a model further. Options override the recipe."""
    from netconf_cli.progress import Display
    from netconf_runtime.training.run import Run
    from netconf_runtime.training.saving import require_room

    if epochs == 0 and not pretrain_epochs:
        raise typer.BadParameter("give at least 1, or 0 together with --pretrain-epochs", param_hint="--epochs")
    ranks = ranks_for(mpi)
    refuse_overwriting(output, [file, weights])
    choices = source_choices(define, network, data)
    model = starting_model(
        file,
        overrides,
        backend,
        Transfer(weights, freeze, outputs, vectors, normalizer),
        choices,
        needs_loss=epochs != 0,
    )
    folder = Run(run) if run else Run.beside(output, resume)
    if output.resolve() in (path.resolve() for path in (folder.folder, *folder.files)):
        raise typer.BadParameter(f"the run uses the name {output} itself", param_hint="--output")
    training = model.training(
        data.required(),
        data.labels,
        validation=shared.validation_source(validation),
        validation_labels=validation_labels,
        epochs=epochs,
        batch_size=batch_size,
        shuffle=shuffle,
        seed=seed,
        normalize=normalize and normalize.value,
        sample_weight=sample_weight,
        class_weight=shared.class_weights(class_weight),
        patience=patience,
        keep=keep and keep.value,
        run=folder,
        resume=resume,
        checkpoint_seconds=checkpoint_every,
        ranks=ranks,
        stop_signal=pipe_signal,
        release=release,
        pretrain=pretrain,
        pretrain_epochs=pretrain_epochs,
        **data.options,
    )
    net, only_pretrains = training.net, training.epochs == 0
    watchers = {"patience": patience, "keep": keep, "run": run, "resume": resume, "ui": ui, "tensorboard": tensorboard}
    if only_pretrains and (idle := next(filter(watchers.get, watchers), None)):
        raise typer.BadParameter("it has no effect on a run that only pretrains", param_hint=f"--{idle}")
    inputs = [file, *training.data.files, *getattr(training.held_out, "files", ())]
    for path in (output, *filter(Path.exists, folder.files if resume else ())):
        refuse_overwriting(path, inputs)
    require_room(net, output, force=force)
    device, count = "GPU" if net.backend.name == "cupy" else "CPU", ranks.size if ranks else 1
    remark(f"training on the {device}, with the back end {net.backend.name}" + f" and {count} ranks" * (count > 1))
    display = Display(training.pretrain_epochs, training.batches_per_epoch)
    training.pretrain([display], tell=functools.partial(_tell_pretrained, net.plan), stopped_beside=output)
    if only_pretrains:
        save_trained(net, output, release)
        remark(f"wrote {output}")
    else:
        with watching(training, ui, port, tensorboard) as listeners:
            _train(training, listeners, output, release)


def _tell_pretrained(plan: "Plan", name: str, history: "History") -> None:
    last = history.epochs[-1]
    figures = f"score {last.score:.5g}"
    if last.validation_score is not None:
        figures += f", mean anomaly score in validation {last.validation_score:.5g}"
    remark(f"pretrained {plan.step(name).label} for {_epochs(history)}: {figures}")


def _epochs(history: "History") -> str:
    return f"{history.epoch} epoch{'s' * (history.epoch != 1)}"


def _train(training: "Training", listeners: list["Listener"], output: Path, release: str | None) -> None:
    from netconf_cli.progress import Display

    batches = training.batches_per_epoch
    history = training.fit(
        [Display(training.epochs, batches), *listeners], [Display(None, batches, "on all examples, ")]
    )
    save_trained(training.net, output, release)
    best, epochs = training.validator, _epochs(history)
    remark(f"wrote {output} after {epochs}" + (f", score {history.epochs[-1].score:.5g}" if history.epochs else ""))
    if training.refitted_on:
        again = f"the model written was trained again for that long, on all {training.refitted_on:,} examples"
        remark(f"epoch {best.best_epoch} had the best validation score, {best.best_score:.5g}: {again}")
    elif best.best_score is not None and best.best_epoch != history.epoch:
        kept = "the model written is that one" if training.keeps_best else "--keep best writes that model"
        score = "validation score" if training.held_out else "score"
        remark(f"epoch {best.best_epoch} had the best {score}, {best.best_score:.5g}: {kept}")
    if evaluations := training.evaluations():
        before = ", before it was trained on them" * bool(training.refitted_on)
        remark(f"on the {len(training.held_out or ()):,} validation examples{before}:")
        typer.echo(as_text(evaluations))
    report(training.shortfalls(evaluations))
