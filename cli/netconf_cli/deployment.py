"""The part of `netconf export` that writes formats other than DL4J's."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from netconf import NetconfError, formats
from netconf.checks import TRAINING_ERRORS
from netconf.files import refuse_overwriting
from netconf_cli.console import remark, report
from netconf_cli.loading import load_checked
from netconf_cli.models import load_model
from netconf_cli.options import section

if TYPE_CHECKING:
    from netconf_runtime import Network

FLAGS = "--masks, --streaming, --shape, --no-normalizer and --no-check"

_option = section("Formats other than DL4J's")
Masks = Annotated[bool, _option("--masks", "ONNX: take a mask with each sequence.")]
Streaming = Annotated[
    bool, _option("--streaming", "ONNX: take and give the recurrent state. C and Java: fail unless they can stream.")
]
Shapes = Annotated[
    list[str] | None,
    _option("--shape", "The shape of one example, once for each input; ? stays open.", metavar="1,28,28"),
]
Normalizer = Annotated[bool, _option("--normalizer/--no-normalizer", "Fold the model's normalizer into the export.")]
Check = Annotated[bool, _option("--check/--no-check", "Compare the export with the network on probe inputs.")]


class Options(NamedTuple):
    masks: bool = False
    streaming: bool = False
    shapes: list[str] | None = None
    normalizer: bool = True
    check: bool = True


def deploy(file: Path, output: Path, overrides: list[str] | None, options: Options, force: bool) -> None:
    from netconf_runtime.export import export

    shapes = [_shape(text) for text in options.shapes] if options.shapes else None
    if not output.is_dir():
        refuse_overwriting(output, [file])
    net = _network(file, overrides)
    try:
        result = export(
            net,
            output,
            masks=options.masks,
            streaming=options.streaming,
            normalizer=options.normalizer,
            input_shapes=shapes,
            check=options.check,
            force=force,
        )
    except NetconfError as problem:
        raise NetconfError(*formats.locate(net.config, problem.diagnostics)) from None
    report(result.notes)
    remark(f"wrote {' and '.join(map(str, result.files))}")
    typer.echo(result.verdict)


def _shape(text: str) -> list[int | None]:
    lengths = re.split(r"\s*[,xX ]\s*", text.strip(" ()[]").rstrip(","))
    if not all(re.fullmatch(r"\?|[0-9]{1,9}", length) for length in lengths):
        raise typer.BadParameter("write lengths with commas between them, as in 1,28,28", param_hint="--shape")
    return [None if length == "?" else int(length) for length in lengths]


def _network(file: Path, overrides: list[str] | None) -> "Network":
    from netconf_runtime import Network
    from netconf_runtime.archive.variances import carried_over

    if not formats.is_model(file):
        net = Network(load_checked(file, overrides, TRAINING_ERRORS), backend="numpy")
        remark(f"{file} holds no weights, so these are the untrained ones of its seed")
        return net
    model = load_model(file, "numpy")
    if not overrides:
        return model
    config = load_checked(file, overrides, TRAINING_ERRORS)
    net = Network(config, "numpy", carried_over(model.params, model.config, config))
    net.normalizer, net.metadata = model.normalizer, model.metadata
    return net
