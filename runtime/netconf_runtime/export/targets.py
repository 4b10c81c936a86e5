"""Every format of export, by suffix. A new one is a module that follows `Writer`, and a row of TARGETS."""

import importlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol, cast

from netconf.diagnostics import Diagnostic, Location, error
from netconf.formats.source import SUFFIXES
from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.staging import SIGNATURE
from netconf_runtime.extras import installation


class Writer(Protocol):
    def write(self, job: Job, path: Path) -> Iterable[Diagnostic] | None:
        """Write the job's plan, whose outputs may be any of its steps. All that appears beside `path` is published.

        Gives any warnings. Refuses by way of `Refusals`.
        """

    def run(self, job: Job, path: Path, probes: Sequence[Probe]) -> list[list[Array]]:
        """For each probe, the outputs of what `write` wrote, in DL4J's axes. Raises Unchecked where it cannot run."""


@dataclass(frozen=True)
class ExportTarget:
    name: str
    module: str | None = None
    """Its `Writer`. DL4J's own formats have none, since they hold the network as it is."""
    runtime: str = ""
    """What runs it in the check."""
    extra: str | None = None
    options: tuple[str, ...] = ()
    needs_fixed_sizes: bool = False
    mark: bytes = SIGNATURE.encode()
    """What the writer leaves near the start or end of each file, and other programs do not."""
    takes: Literal["rows", "rows and arrays", "arrays", "nothing"] = "nothing"
    """What the export of a table's model is called with. Weights compute nothing."""

    def load(self) -> Writer:
        try:
            return cast(Writer, importlib.import_module(f"netconf_runtime.export.{self.module}"))
        except ModuleNotFoundError as missing:
            if self.extra is None or (missing.name or "").startswith("netconf"):
                raise
            message = f"writing {self.name} needs the package `{missing.name}`"
            raise error("N322", message, help=installation(self.extra)) from None


MODEL_ZIP = ExportTarget("a model zip", options=("release",))
_CSV = ExportTarget("a folder of CSV files", "weights.csv_folder", "the weights read back")
_ONNX_PRODUCER = b"\x12\x07netconf"
TARGETS = {
    **dict.fromkeys(SUFFIXES, ExportTarget("a configuration", options=("release", "short"))),
    ".zip": MODEL_ZIP,
    ".onnx": ExportTarget(
        "ONNX", "onnx", "ONNX Runtime", "onnx", ("masks", "streaming"), mark=_ONNX_PRODUCER, takes="rows"
    ),
    ".keras": ExportTarget("Keras", "keras", "Keras", "keras", takes="arrays"),
    ".c": ExportTarget(
        "C", "source.c", "the compiled C", options=("streaming",), needs_fixed_sizes=True, takes="rows and arrays"
    ),
    ".java": ExportTarget(
        "Java",
        "source.java",
        "the compiled Java",
        options=("streaming", "package"),
        needs_fixed_sizes=True,
        takes="rows and arrays",
    ),
    ".safetensors": ExportTarget(
        "safetensors", "weights.safetensors", "the weights read back", "safetensors", mark=b'{"netconf.'
    ),
    ".npz": ExportTarget("NumPy's format", "weights.npz", "the weights read back"),
    ".csv": _CSV,
    "": _CSV,
}


def target_of(path: Path) -> ExportTarget:
    if path.suffix.lower() not in TARGETS:
        raise error(
            "N320",
            f"netconf exports no format that ends in `{path.suffix}`",
            help=f"use one of {', '.join(filter(None, TARGETS))}, or no suffix for a folder of CSV files",
            location=Location(str(path)),
        )
    return TARGETS[path.suffix.lower()]
