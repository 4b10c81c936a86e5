"""Keras models as DL4J networks, with neither Keras nor TensorFlow installed."""

import os
from dataclasses import replace
from pathlib import Path

from netconf.diagnostics import Location, NetconfError
from netconf.files import StrPath
from netconf_runtime.backend import BackendName
from netconf_runtime.keras.importing import convert
from netconf_runtime.keras.pictures import picture_of
from netconf_runtime.keras.reading.files import open_model
from netconf_runtime.network import Network

__all__ = ["import_keras"]


def import_keras(path: StrPath, *, probabilities: bool = False, backend: BackendName = "auto") -> Network:
    """The network in a .keras file, an .h5 file or Keras's JSON. It takes and gives arrays in DL4J's axes.

    Its `notes` say where it differs from the Keras model. With `probabilities`, an output whose loss takes logits
    gets its softmax or sigmoid, without which DL4J cannot train it.
    """
    try:
        with open_model(Path(path)) as (model, weights):
            net = convert(model, weights, probabilities, backend)
            net.metadata = replace(net.metadata, picture=picture_of(model, net))
            return net
    except NetconfError as problem:
        here = Location(os.fspath(path))
        raise NetconfError(*(replace(each, location=each.location or here) for each in problem.diagnostics)) from None
