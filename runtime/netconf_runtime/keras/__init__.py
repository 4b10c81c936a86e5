"""Keras models as DL4J networks, with neither Keras nor TensorFlow installed."""

from pathlib import Path

from netconf.diagnostics import Diagnostic, option
from netconf.files import StrPath
from netconf_runtime.backend import BackendName
from netconf_runtime.draft.conversion import located
from netconf_runtime.keras.importing import convert
from netconf_runtime.keras.reading.files import open_model
from netconf_runtime.network import Network

__all__ = ["import_keras"]


def import_keras(
    path: StrPath, *, weights: StrPath | None = None, probabilities: bool = False, backend: BackendName = "auto"
) -> Network:
    """The network in a .keras file, an .h5 file or Keras's JSON. It takes and gives arrays in DL4J's axes.

    `weights` is a file from `save_weights`. The network's `notes` say where it differs from the Keras model. With
    `probabilities`, an output whose loss takes logits gets its softmax or sigmoid, without which DL4J cannot train it.
    """
    with located(path), open_model(Path(path), Path(weights) if weights else None) as (model, arrays):
        net = convert(model, arrays, probabilities, backend)
    if arrays is None:
        net.notes = *net.notes, _random_weights(Path(path))
    return net


def _random_weights(path: Path) -> Diagnostic:
    beside = [each for suffix in ("h5", "hdf5") for each in sorted(path.parent.glob(f"*.{suffix}"))]
    likeliest = max(beside, key=lambda each: (each.name.startswith(path.stem), "weight" in each.name), default=None)
    remedy = f"give the file of `save_weights` as {option('weights')}"
    if likeliest:
        remedy = f"if {likeliest.name} beside it has them, import with {option('weights', str(likeliest))}"
    return Diagnostic("N816", "warning", "the file holds no weights, so the network has random ones", help=remedy)
