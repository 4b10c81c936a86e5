"""`netconf export`."""

import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netconf import Configuration, Diagnostic, NetconfError, formats
from netconf.checks import TRAINING_ERRORS
from netconf.diagnostics import once_each
from netconf.files import refuse_overwriting
from netconf.formats.exporting import changes_on_export, export_builder, export_configuration, recipe_left_out
from netconf.formats.source import syntax_of
from netconf_cli.console import remark, report
from netconf_cli.loading import load_checked, source_choices
from netconf_cli.options import (
    ConfigurationFile,
    Defines,
    Force,
    NormalizerFiles,
    Overrides,
    Release,
    Which,
    parsed_shape,
    section,
)
from netconf_cli.output_names import KERAS_SUFFIXES, STANDARD_OUTPUT

if TYPE_CHECKING:
    from netconf_runtime import Network
    from netconf_runtime.archive import Archive

_OUTPUTS = (
    "A name ending in .json, .yaml, .yml, .zip, .onnx, .keras, .c, .java, .safetensors, .npz, .csv; "
    "a folder, for CSV; or - to print."
)
_option = section("Formats other than DL4J's")


def export(
    file: ConfigurationFile,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help=_OUTPUTS)],
    release: Release = None,
    written_by: Annotated[
        str | None,
        typer.Option(metavar="RELEASE", help="The release that saved FILE, where its weights depend on that."),
    ] = None,
    short: Annotated[bool, typer.Option("--short", help="Write the short form.")] = False,
    builder: Annotated[bool, typer.Option("--builder", help="Write Java source that calls DL4J's builder.")] = False,
    overrides: Overrides = None,
    define: Defines = None,
    network: Which = None,
    force: Force = False,
    encoded: Annotated[bool, _option("--encoded", "Take the network's own arrays, and not raw columns.")] = False,
    package: Annotated[str | None, _option("--package", "Java: the class's package.", metavar="NAME")] = None,
    masks: Annotated[bool, _option("--masks", "ONNX: take a mask with each sequence.")] = False,
    streaming: Annotated[
        bool,
        _option("--streaming", "ONNX: take and give the recurrent state. C and Java: fail unless they can stream."),
    ] = False,
    shapes: Annotated[
        list[str] | None,
        _option("--shape", "The shape of one example, once for each input; ? stays open.", metavar="1,28,28"),
    ] = None,
    normalizer: NormalizerFiles = None,
    no_normalizer: Annotated[bool, _option("--no-normalizer", "Leave the model's normalizer out.")] = False,
    check: Annotated[
        bool, _option("--check/--no-check", "Compare the export with the network on probe inputs.")
    ] = True,
) -> None:
    """Convert to ONNX, Keras, C, Java, weights or a DL4J release. The output's suffix chooses the format."""
    is_text, is_zip = output == STANDARD_OUTPUT or bool(syntax_of(output)), output.suffix.lower() == ".zip"
    is_own = is_text or is_zip
    if file.suffix.lower() in KERAS_SUFFIXES:
        raise typer.BadParameter("a Keras model goes through `netconf import` first", param_hint="FILE")
    if short and (release or not is_text):
        raise typer.BadParameter("the short form is YAML or JSON, and belongs to no release", param_hint="--short")
    if builder and (output.suffix != ".java" or encoded or masks or streaming or normalizer):
        raise typer.BadParameter("it writes a configuration to a name that ends in .java", param_hint="--builder")
    if written_by and not (is_zip and formats.is_model(file)):
        raise typer.BadParameter("it converts a model zip into another; export from that", param_hint="--written-by")
    if normalizer and (is_text or no_normalizer or not formats.is_model(file)):
        raise typer.BadParameter("it goes from a model zip into an export that can hold it", param_hint="--normalizer")
    if release and not is_own:
        raise typer.BadParameter("only DL4J's own formats have releases", param_hint="--release")
    if is_own and (encoded or package or masks or streaming or shapes or no_normalizer or not check):
        flags = "--encoded, --package, --masks, --streaming, --shape, --no-normalizer and --no-check"
        raise typer.BadParameter(f"{flags} do not apply to DL4J's own formats", param_hint="--output")
    if output != STANDARD_OUTPUT and (is_own or not output.is_dir()):
        refuse_overwriting(output, [file])
    # DL4J's own formats can also hold a class that netconf does not know.
    tolerated = {*TRAINING_ERRORS, "N210"} if is_own else TRAINING_ERRORS
    input_shapes = [parsed_shape(text) for text in shapes] if shapes else None
    load = functools.partial(load_checked, file, overrides, tolerated, choices=source_choices(define, network))
    if is_text:  # which needs no runtime, and is spared the time to import it
        _export_text(load(), output, release, short, force)
        return
    if builder:
        report(export_builder(load(), output, package=package, input_shapes=input_shapes, force=force))
        remark(f"wrote {output}")
        return

    from netconf_runtime import export as exporting

    if output.suffix.lower() not in exporting.TARGETS:
        suffixes = ", ".join(filter(None, exporting.TARGETS))
        raise typer.BadParameter(f"the name must end in one of {suffixes}", param_hint="--output")
    config = load()
    model, notes = _model(file, config, overrides, written_by, normalizer, keeps_state=is_zip)
    try:
        result = exporting.export(
            model,
            output,
            encoded=encoded,
            package=package,
            masks=masks,
            streaming=streaming,
            normalizer=not no_normalizer,
            input_shapes=input_shapes,
            check=check,
            release=release,
            force=force,
        )
    except NetconfError as problem:
        raise NetconfError(*formats.locate(config, problem.diagnostics)) from None
    if is_zip:
        _report_changes(config, [*notes, *result.notes])
    else:
        report([*notes, *result.notes])
        if not formats.is_model(file):
            remark(f"{file} holds no weights, so these are the untrained ones of its seed")
    remark(f"wrote {' and '.join(map(str, result.files))}")
    if not is_zip or result.verdict.runtime:
        typer.echo(result.verdict)


def _export_text(config: Configuration, output: Path, release: str | None, short: bool, force: bool) -> None:
    if output == STANDARD_OUTPUT:
        text = formats.dumps_short(config) if short else formats.dumps(config, release=release)
        typer.echo(text, nl=not text.endswith("\n"))
    else:
        export_configuration(config, output, release, short, force)
    _report_changes(config, changes_on_export(config, release, short))
    report([] if short else recipe_left_out(config))
    if output != STANDARD_OUTPUT:
        remark(f"wrote {output}")


def _model(
    file: Path,
    config: Configuration,
    overrides: list[str] | None,
    written_by: str | None,
    normalizer: list[str] | None,
    keeps_state: bool,
) -> tuple["Network | Archive", Sequence[Diagnostic]]:
    """With the notes on reading it. A bare configuration gets the weights of its seed."""
    from netconf.overrides import apply
    from netconf_runtime import Network
    from netconf_runtime.archive import read_archive

    if not formats.is_model(file):
        return Network(config, "numpy"), ()
    stored = read_archive(file, written_by=written_by, normalizer=normalizer, updater_state=keeps_state)
    if not overrides:
        return stored, stored.notes
    changed = stored.with_config(apply(stored.config, overrides))  # not `config`: `written_by` may change the layers
    return changed, (*stored.notes, *changed.notes)


def _report_changes(config: Configuration, changes: Sequence[Diagnostic]) -> None:
    report(formats.locate(config, once_each(change for change in changes if change.severity != "note")))
    for message, count in Counter(change.message for change in changes if change.severity == "note").items():
        remark(f"changed: {message}" + (f" ({count} times)" if count > 1 else ""))
