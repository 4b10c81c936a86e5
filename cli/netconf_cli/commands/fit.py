"""`netconf fit`."""

import functools
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from netconf.files import refuse_overwriting
from netconf_cli import training_options as shared
from netconf_cli.commands.evaluate import as_text
from netconf_cli.console import remark, report
from netconf_cli.data_options import DataRequest, takes_data
from netconf_cli.models import Backend, save_trained
from netconf_cli.options import ConfigurationFile, Force, Overrides, Release, section
from netconf_cli.output_names import ModelOutput
from netconf_cli.ranks import Mpi, ranks_for
from netconf_cli.starting import Transfer, starting_network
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
    file: ConfigurationFile,
    data: DataRequest,
    output: ModelOutput,
    epochs: Annotated[int, typer.Option(min=0, help="Passes over the data.")] = 1,
    batch_size: shared.BatchSize = 32,
    normalize: shared.Normalize = None,
    shuffle: shared.Shuffle = True,
    seed: Annotated[int | None, typer.Option(help="For the order and the split. By default, the network's.")] = None,
    overrides: Overrides = None,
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
            "--keep", "The model to write. By default, the last; with --patience, the best.", metavar="last|best"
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
    pretrain: Annotated[bool, _pretraining_option("--pretrain", "First train each autoencoder layer alone.")] = False,
    pretrain_epochs: Annotated[
        int | None,
        _pretraining_option("--pretrain-epochs", "Passes for each such layer. By default, as many as --epochs.", min=1),
    ] = None,
) -> None:
    """Train a configuration from its seed, or train a model further."""
    from netconf_cli.progress import Display
    from netconf_runtime.engine.pretraining import has_only_autoencoders, needs_labels, pretrained_names
    from netconf_runtime.training.placement import on_fastest_backend
    from netconf_runtime.training.run import Run
    from netconf_runtime.training.saving import require_room
    from netconf_runtime.training.session import Training

    if not (epochs or pretrain_epochs):
        raise typer.BadParameter("give at least 1, or 0 together with --pretrain-epochs", param_hint="--epochs")
    data = data._replace(ranks=ranks_for(mpi))
    refuse_overwriting(output, [file, weights])
    net = starting_network(file, overrides, backend, release, Transfer(weights, freeze, outputs), needs_loss=epochs > 0)
    only_pretrains = not epochs or has_only_autoencoders(net.plan)
    if pretrain := pretrain or only_pretrains or pretrain_epochs is not None:
        pretrained_names(net.plan)
    watchers = {"patience": patience, "keep": keep, "run": run, "resume": resume, "ui": ui, "tensorboard": tensorboard}
    if only_pretrains and (idle := next(filter(watchers.get, watchers), None)):
        raise typer.BadParameter("it has no effect on a run that only pretrains", param_hint=f"--{idle}")
    labelled = needs_labels(net.plan) and not only_pretrains
    folder = Run(run) if run else Run.beside(output, resume)
    examples = data.read(folder.for_reading(net) if resume else net, labelled=labelled)
    held_out = shared.read_validation(net, examples, data, validation, validation_labels, labelled)
    inputs = [file, *examples.files, *getattr(held_out, "files", ())]
    refuse_overwriting(output, inputs)
    if output.resolve() in (path.resolve() for path in (folder.folder, *folder.files)):
        raise typer.BadParameter(f"the run uses the name {output} itself", param_hint="--output")
    require_room(net, output, force=force)
    if resume:
        for path in filter(Path.exists, folder.files):
            refuse_overwriting(path, inputs)
    if backend == "auto" and not data.ranks:
        net = on_fastest_backend(net, examples, batch_size)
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
        keep=cast(Any, keep and keep.value),
        run=folder,
        resume=resume,
        checkpoint_seconds=checkpoint_every,
        ranks=data.ranks,
        stop_signal=pipe_signal,
        pretrain_epochs=(pretrain_epochs or epochs) if pretrain else 0,
    )
    report(training.notes)
    device, ranks = "GPU" if net.backend.name == "cupy" else "CPU", data.ranks.size if data.ranks else 1
    remark(f"training on the {device}, with the back end {net.backend.name}" + f" and {ranks} ranks" * (ranks > 1))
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
    from netconf_runtime.evaluation import evaluate

    history = training.fit([Display(training.epochs, training.batches_per_epoch), *listeners])
    save_trained(training.net, output, release)
    best, epochs = training.validator, _epochs(history)
    remark(f"wrote {output} after {epochs}" + (f", score {history.epochs[-1].score:.5g}" if history.epochs else ""))
    if best.best_score is not None and best.best_epoch != history.epoch:
        kept = "the model written is that one" if training.keeps_best else "--keep best writes that model"
        score = "validation score" if training.held_out else "score"
        remark(f"epoch {best.best_epoch} had the best {score}, {best.best_score:.5g}: {kept}")
    if training.held_out and training.held_out.outputs:
        remark(f"on the {len(training.held_out):,} validation examples:")
        typer.echo(as_text(evaluate(training.net, training.held_out)))
