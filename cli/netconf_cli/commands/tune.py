"""`netconf tune`."""

import functools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netconf import formats
from netconf.diagnostics.options import use_flags
from netconf.files import refuse_overwriting
from netconf_cli import plugins
from netconf_cli import training_options as shared
from netconf_cli.commands.evaluate import as_text
from netconf_cli.console import remark, report
from netconf_cli.data_options import DataRequest, takes_data
from netconf_cli.loading import source_choices
from netconf_cli.models import Backend, save_trained
from netconf_cli.options import Defines, Force, NormalizerFiles, Overrides, Release, Which, section
from netconf_cli.output_names import ModelOutput
from netconf_cli.starting import Transfer, starting_model
from netconf_cli.streams import guard_streams, pipe_signal

if TYPE_CHECKING:
    from netconf_runtime.tuning import Result, Tuning

_SPACE = "A range or choices for a --set path or batch_size: lr=1e-4..0.1, n_out=8..64:8, activation=tanh,relu."
_METRICS = "What decides, on the validation data: loss, accuracy, f1, roc_auc, log_loss, mse, mae or r2."
_BEYOND_SEARCH = ("N730", "N739")  # advice on unscaled data, which spoils every trial alike
_option = section("The search")


@takes_data
def tune(
    data: DataRequest,
    output: ModelOutput,
    space: Annotated[list[str], _option("--try", f"{_SPACE} May be repeated.", metavar="PATH=VALUES")],
    file: shared.Start = None,
    trials: Annotated[int, _option("--trials", "How many the study has in the end. Raise it to go on.", min=1)] = 20,
    metric: Annotated[str, _option("--metric", _METRICS, metavar="NAME")] = "loss",
    prune: Annotated[bool, _option("--prune/--no-prune", "End trials early that fall behind.")] = True,
    workers: Annotated[int, _option("--workers", "Processes on this machine.", min=1, max=256)] = 1,
    study: Annotated[
        Path | None, _option("--study", "Keep the trials here. By default, MODEL.study.", metavar="FOLDER")
    ] = None,
    storage: Annotated[
        str | None, _option("--storage", "A database that machines share.", metavar="URL", envvar="NETCONF_STORAGE")
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="Passes over the data in each trial. By default, 10.")
    ] = None,
    batch_size: shared.BatchSize = None,
    normalize: shared.Normalize = None,
    shuffle: shared.Shuffle = None,
    sample_weight: shared.SampleWeight = None,
    class_weight: shared.ClassWeight = None,
    seed: Annotated[
        int | None, typer.Option(help="For the search, the order and the split. By default, the network's.")
    ] = None,
    overrides: Overrides = None,
    define: Defines = None,
    network: Which = None,
    release: Release = None,
    force: Force = False,
    backend: Backend = "auto",
    validation: shared.Validation = None,
    validation_labels: shared.ValidationLabels = None,
    patience: shared.Patience = None,
    checkpoint_every: shared.CheckpointEvery = 60,
    weights: shared.Weights = None,
    freeze: shared.Freeze = None,
    outputs: shared.Outputs = None,
    vectors: shared.Vectors = None,
    normalizer: NormalizerFiles = None,
) -> None:
    """Search for the settings with which a network trains best. Repeat the command to resume."""
    from netconf_runtime.backend.cores import share_cores
    from netconf_runtime.training.saving import require_room

    if workers > 1:
        share_cores(workers)
    folder = study or output.parent / f"{output.stem}.study"
    _require_free(output, folder, [file, weights])
    choices = source_choices(define, network, data)
    model = starting_model(
        file, overrides, backend, Transfer(weights, freeze, outputs, vectors, normalizer), choices, needs_loss=True
    )
    tuning = model.tuning(
        data.required(),
        data.labels,
        validation=shared.validation_source(validation),
        validation_labels=validation_labels,
        space=space,
        folder=folder,
        storage=storage,
        trials=trials,
        metric=metric,
        prune=prune,
        release=release,
        keep_weights=bool(weights or vectors) or bool(file and formats.is_model(file)),
        workers=workers,
        initializer=functools.partial(_prepare_worker, plugins.loaded),
        epochs=epochs,
        batch_size=batch_size,
        shuffle=shuffle,
        seed=seed,
        normalize=normalize and normalize.value,
        sample_weight=sample_weight,
        class_weight=shared.class_weights(class_weight),
        patience=patience,
        checkpoint_seconds=checkpoint_every,
        **data.options,
    )
    refuse_overwriting(output, [file, weights, *tuning.data.files, *tuning.held_out.files])
    require_room(tuning.net, output, force=force)
    tuning.search(functools.partial(_tell, metric))
    _conclude(tuning, output, release)


def _require_free(output: Path, folder: Path, inputs: list[Path | None]) -> None:
    """The output may go into the study's folder, which need not exist yet."""
    target, home = output.resolve(), folder.resolve()
    if target == home or (target.is_relative_to(home) and (target.parent != home or target.suffix != ".zip")):
        raise typer.BadParameter("in the study's folder, it must be NAME.zip", param_hint="--output")
    if target.parent != home:
        refuse_overwriting(output, inputs)


def _prepare_worker(names: list[str]) -> None:
    guard_streams()
    use_flags(True)
    for name in names:
        plugins.load_plugin(name)


def _tell(metric: str, result: "Result") -> None:
    figures = f"{metric} {result.value:.5g} in epoch {result.epoch}" if result.value is not None else ""
    settings = " ".join(result.settings) if result.outcome in ("running", "invalid") else ""
    remark(": ".join(filter(None, [f"trial {result.number} {result.outcome}", settings, figures, result.reason])))
    if number := pipe_signal():
        raise typer.Exit(128 + number)


def _conclude(tuning: "Tuning", output: Path, release: str | None) -> None:
    from netconf_runtime.evaluation import evaluate
    from netconf_runtime.stats import advise, read_run

    results = tuning.results()
    typer.echo(_table(results, tuning.metric))
    if (count := sum(result.outcome != "invalid" for result in results)) < tuning.trials:
        remark(f"the search ended after {count} trials, since it found no more candidates that are valid and new")
    best, configuration = tuning.best(), Path(tuning.folder, "best.json")
    save_trained(best.net, output, release)
    formats.save(best.config, configuration, release)
    remark(f"\ntrial {best.result.number} is the best, with {shlex.join(best.result.settings)}")
    remark(f"wrote {output} and {configuration}; `netconf ui {shlex.quote(str(tuning.folder))}` shows the trials")
    remark(f"on the {len(tuning.held_out):,} validation examples, which chose it and so flatter it:")
    typer.echo(f"\n{as_text(evaluate(best.net, tuning.held_out))}")
    if record := read_run(tuning.run_of(best.result.number).folder):
        report(each for each in advise(record) if each.code in _BEYOND_SEARCH)


def _table(results: list["Result"], metric: str) -> str:
    from netconf_runtime.evaluation.rows import text_table
    from netconf_runtime.tuning.standings import table

    rows = table(results, metric)
    lines = zip(text_table(rows, ".5g").splitlines(), ["", *(result.reason for result in results)], strict=True)
    return "\n".join(f"{line}  {reason}".rstrip() for line, reason in lines)
