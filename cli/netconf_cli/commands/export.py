"""`netconf export`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from netconf import Diagnostic, formats
from netconf.checks import TRAINING_ERRORS
from netconf.diagnostics import once_each
from netconf.files import refuse_overwriting
from netconf_cli import deployment, exporters
from netconf_cli.console import remark, report
from netconf_cli.loading import load_checked
from netconf_cli.options import ConfigurationFile, Force, Overrides, Release
from netconf_cli.output_names import DEPLOYMENT_SUFFIXES, EXPORT_SUFFIXES, KERAS_SUFFIXES, STANDARD_OUTPUT

_SUFFIXES = ", ".join(EXPORT_SUFFIXES)
# A network that cannot be trained, or has a class that netconf does not know, can still be written.
_TOLERATED = {*TRAINING_ERRORS, "N210"}


def export(
    file: ConfigurationFile,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="OUT", help=f"A name ending in {_SUFFIXES}; a folder, for CSV; or - to print."
        ),
    ],
    release: Release = None,
    written_by: Annotated[
        str | None,
        typer.Option(metavar="RELEASE", help="The release that saved FILE, where its weights depend on that."),
    ] = None,
    short: Annotated[bool, typer.Option("--short", help="Write the short form.")] = False,
    overrides: Overrides = None,
    force: Force = False,
    masks: deployment.Masks = False,
    streaming: deployment.Streaming = False,
    shapes: deployment.Shapes = None,
    normalizer: deployment.Normalizer = True,
    check: deployment.Check = True,
) -> None:
    """Convert to ONNX, Keras, C, Java, weights or a DL4J release. The output's suffix chooses the format."""
    if file.suffix.lower() in KERAS_SUFFIXES:
        raise typer.BadParameter("a Keras model goes through `netconf import` first", param_hint="FILE")
    printing = output == STANDARD_OUTPUT
    exporter = exporters.configuration if printing else exporters.EXPORTERS.get(output.suffix.lower())
    if exporter is None and output.suffix.lower() not in ("", *DEPLOYMENT_SUFFIXES):
        raise typer.BadParameter(f"the name must end in one of {_SUFFIXES}", param_hint="--output")
    if short and (release or exporter is not exporters.configuration):
        raise typer.BadParameter("the short form is YAML or JSON, and belongs to no release", param_hint="--short")
    if written_by and not (exporter is exporters.model and formats.is_model(file)):
        raise typer.BadParameter("it converts a model zip into another; export from that", param_hint="--written-by")
    options = deployment.Options(masks, streaming, shapes, normalizer, check)
    if exporter is None:
        if release:
            raise typer.BadParameter("only DL4J's own formats have releases", param_hint="--release")
        deployment.deploy(file, output, overrides, options, force)
        return
    if options != deployment.Options():
        raise typer.BadParameter(f"{deployment.FLAGS} do not apply to DL4J's own formats", param_hint="--output")
    if not printing:
        refuse_overwriting(output, [file])
    config = load_checked(file, overrides, _TOLERATED)
    changes = exporter(exporters.Export(file, config, output, release, short, written_by, overrides, force))
    report(formats.locate(config, once_each(change for change in changes if change.severity != "note")))
    _list([change for change in changes if change.severity == "note"])
    if not printing:
        remark(f"wrote {output}")


def _list(notes: list[Diagnostic]) -> None:
    for message, count in Counter(note.message for note in notes).items():
        remark(f"changed: {message}" + (f" ({count} times)" if count > 1 else ""))
