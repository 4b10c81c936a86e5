"""The names given to `--output`. One that promises another format is refused before the work begins."""

import re
from pathlib import Path
from typing import Annotated

import typer

STANDARD_OUTPUT = Path("-")
KERAS_SUFFIXES = ".keras", ".h5", ".hdf5"
_WELL_KNOWN = re.compile(r"\.(c|csv|gz|h5|hdf5|java|jsonl?|keras|np[yz]|onnx|parquet|safetensors|tsv|xlsx?|ya?ml|zip)")


def _promises_other_than(suffix: str, path: Path) -> bool:
    return path.suffix.lower() != suffix and bool(_WELL_KNOWN.fullmatch(path.suffix.lower()))


def _model_name(path: Path) -> Path:
    if path == STANDARD_OUTPUT or _promises_other_than(".zip", path):
        raise typer.BadParameter("the model is a zip, so end the name in .zip; `netconf export` converts from there")
    return path


def _table_name(path: Path) -> Path:
    if _promises_other_than(".csv", path):
        raise typer.BadParameter("the result is CSV, so end the name in .csv")
    return path


ModelOutput = Annotated[
    Path, typer.Option("--output", "-o", metavar="MODEL", callback=_model_name, help="The model zip to write.")
]
TableOutput = Annotated[
    Path,
    typer.Option(
        "--output", "-o", metavar="FILE", callback=_table_name, help="A .csv file. By default, it is printed."
    ),
]
