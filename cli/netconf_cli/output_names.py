"""The names given to `--output`. One that promises another format is refused before the work begins."""

from pathlib import Path
from typing import Annotated

import typer

from netconf.formats import source

STANDARD_OUTPUT = Path("-")
# Named here so that `--help` need not load the runtime.
DEPLOYMENT_SUFFIXES = ".onnx", ".keras", ".c", ".java", ".safetensors", ".npz", ".csv"
EXPORT_SUFFIXES = *source.SUFFIXES, ".zip", *DEPLOYMENT_SUFFIXES
KERAS_SUFFIXES = ".keras", ".h5", ".hdf5"
_FORMATS = {*EXPORT_SUFFIXES, *KERAS_SUFFIXES, ".gz", ".jsonl", ".npy", ".parquet", ".tsv", ".xls", ".xlsx"}


def _model_name(path: Path) -> Path:
    if path == STANDARD_OUTPUT or path.suffix.lower() in _FORMATS - {".zip"}:
        raise typer.BadParameter("the model is a zip, so end the name in .zip; `netconf export` converts from there")
    return path


def _table_name(path: Path) -> Path:
    if path.suffix.lower() in _FORMATS - {".csv"}:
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
