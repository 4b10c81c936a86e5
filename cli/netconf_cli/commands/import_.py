"""`netconf import`."""

from pathlib import Path
from typing import Annotated

import typer

from netconf.files import refuse_overwriting
from netconf.shapes import InputType
from netconf_cli.console import remark, report
from netconf_cli.options import Force, Release, parsed_shape
from netconf_cli.output_names import ModelOutput

_AXES = {0: ["features"], 1: ["features", "steps"], 2: ["channels", "height", "width"]}
_VOLUME = ["channels", "depth", "height", "width"]


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An .onnx, .keras or .h5 file, or Keras's JSON.")],
    output: ModelOutput,
    weights: Annotated[
        Path | None,
        typer.Option("--weights", metavar="FILE", help="From Keras's save_weights, or netconf's .npz or .safetensors."),
    ] = None,
    shapes: Annotated[
        list[str] | None,
        typer.Option("--shape", metavar="3,224,224", help="For ONNX: the shape of one example, once for each input."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add the softmax or sigmoid to outputs that give logits.")
    ] = False,
    release: Release = None,
    force: Force = False,
) -> None:
    """Turn an ONNX or Keras model into a DL4J model zip."""
    from netconf_runtime.importing import import_model
    from netconf_runtime.training.saving import refuse_replacing_model

    refuse_overwriting(output, [file, weights] if weights else [file])
    input_shapes = [parsed_shape(text) for text in shapes or ()]
    net = import_model(file, weights=weights, probabilities=probabilities, input_shapes=input_shapes, backend="numpy")
    if not force:
        refuse_replacing_model(output, by=net)
    net.save(output, release)
    report(net.notes)
    remark(f"wrote {output} with {net.plan.size:,} parameters")
    for name, kind in zip(net.config.input_names, net.config.input_types or (), strict=False):
        remark(f"`{name}` takes arrays of [batch, {_axes(kind)}]")


def _axes(kind: InputType) -> str:
    names = _AXES.get(len(kind.extent), _VOLUME)
    return ", ".join(f"{name} {length}" if length else name for name, length in zip(names, kind.shape, strict=True))
