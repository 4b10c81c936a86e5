"""Models that were trained elsewhere, as DL4J networks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import netconf
from netconf.diagnostics import error, option
from netconf.files import StrPath
from netconf.formats.file_kinds import DL4J_MODEL, KERAS, ONNX, kind_of, naming_the_kind
from netconf.shapes import Length
from netconf_runtime.archive import read_archive
from netconf_runtime.backend import BackendName
from netconf_runtime.draft.conversion import located
from netconf_runtime.extras import needing
from netconf_runtime.importing.weights import SUFFIXES, load_weights
from netconf_runtime.keras import import_keras
from netconf_runtime.network import Network

__all__ = ["import_model"]


def import_model(
    path: StrPath,
    *,
    weights: StrPath | None = None,
    probabilities: bool = False,
    input_shapes: Sequence[Sequence[Length]] | None = None,
    backend: BackendName = "auto",
) -> Network:
    """The network in an ONNX or Keras file. It takes and gives arrays in DL4J's axes, and its `notes` say what differs.

    `weights` is a file from Keras's `save_weights`, or an .npz or .safetensors file with netconf's names. With one of
    those two, `path` may also be a configuration of DL4J's. With `probabilities`, an output that gives logits gets its
    softmax or sigmoid, without which DL4J cannot train it. `input_shapes` fixes lengths that an ONNX file leaves open.
    """
    source, by_name = Path(path), weights is not None and Path(weights).suffix.lower() in SUFFIXES
    is_onnx = source.suffix.lower() == ".onnx" or kind_of(source) is ONNX
    if input_shapes and not is_onnx:
        raise error(
            "N624", f"{option('input_shapes')} is for ONNX files", help="in Keras, give `keras.Input` the shape"
        )
    if is_onnx and weights and not by_name:
        raise error("N629", "an ONNX model takes no weights of Keras's", help=f"leave out {option('weights')}")
    if is_onnx:
        net = _from_onnx(source, input_shapes, probabilities, backend)
    elif by_name and not _is_keras(source):
        net = _untrained(source, backend)
    else:
        net = import_keras(source, weights=None if by_name else weights, probabilities=probabilities, backend=backend)
    if weights and by_name:
        with located(weights):
            load_weights(net, Path(weights))
        net.notes = tuple(note for note in net.notes if note.code not in ("N816", "N628"))
    return net


def _is_keras(path: Path) -> bool:
    """Only Keras's JSON begins by naming a class."""
    with suppress(OSError), path.open("rb") as file:
        return kind_of(path) in KERAS or b'"class_name"' in file.read(4096).replace(b"\0", b"")
    return False


def _untrained(path: Path, backend: BackendName) -> Network:
    """A model keeps its columns and classes, but not the state of its training."""
    if kind_of(path) is not DL4J_MODEL:
        return Network(netconf.load(path), backend)
    archive = read_archive(path, updater_state=False)
    net = Network(archive.config, backend)
    net.metadata = replace(archive.metadata, random_state=None, progress=None)
    return net


def _from_onnx(
    path: Path, shapes: Sequence[Sequence[Length]] | None, probabilities: bool, backend: BackendName
) -> Network:
    with needing("onnx", "importing ONNX"):
        from netconf_runtime.importing.onnx.files import read, validity
        from netconf_runtime.importing.onnx.importer import Importer
    with located(path), naming_the_kind([path], wanted=[ONNX]), validity():
        return Importer(read(path), shapes, probabilities).network(backend)
