"""Runs an export in real Keras."""

import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from netconf_runtime.backend import Array
from netconf_runtime.export.checking import failure
from netconf_runtime.export.probes import Unchecked

_BACKENDS = "tensorflow", "jax", "torch"


def predict(path: Path, batches: Sequence[Sequence[Array]]) -> list[list[Array]]:
    keras = _keras()
    try:
        # A GPU may round products to fewer digits than the check allows.
        with warnings.catch_warnings(action="ignore"), keras.device("cpu:0"):
            model = keras.saving.load_model(path)
            results = [model.predict_on_batch(list(inputs) if inputs[1:] else inputs[0]) for inputs in batches]
    except Exception as problem:  # each back end has exceptions of its own
        raise failure("Keras", problem) from problem
    return [list(result) if isinstance(result, list | tuple) else [result] for result in results]


def _keras() -> Any:
    # Keras takes TensorFlow unless it is told otherwise, even where that is missing.
    backend = next(filter(find_spec, _BACKENDS), None)
    if backend and backend != "tensorflow" and "keras" not in sys.modules:
        os.environ.setdefault("KERAS_BACKEND", backend)
    try:
        keras = importlib.import_module("keras")
    except ImportError:
        keras = None
    if not getattr(keras, "__version__", "").startswith("3"):
        raise Unchecked("that needs Keras 3 and a back end: `pip install keras jax`")
    return keras
