"""Keras's files, recorded or written out here, for tests that run without Keras."""

import json
from pathlib import Path

import numpy as np
import pytest

from netconf import NetconfError
from netconf_runtime.keras import import_keras
from support.records import numbered

FIXTURES = Path(__file__).parents[1] / "runtime/keras/fixtures"


def layer(kind, **config):
    return {"class_name": kind, "config": config}


def dense(units, **config):
    return layer("Dense", **{"units": units, "kernel_regularizer": None, "bias_regularizer": None, **config})


def architecture(folder, shape, *layers, **training):
    """The JSON of a Sequential model, whose layers are called l0, l1..."""
    named = [each | {"config": {"name": f"l{index}", **each["config"]}} for index, each in enumerate(layers)]
    model = layer("Sequential", layers=[layer("InputLayer", name="x", batch_shape=[None, *shape]), *named])
    path = folder / "model.json"
    path.write_text(json.dumps(model | {"compile_config": training}))
    return path


def refusal(path):
    with pytest.raises(NetconfError) as caught:
        import_keras(path)
    return caught.value.diagnostics


def assert_gives_keras_outputs(outputs_for, model, tolerance=1e-5):
    """For the record beside the model's file."""
    record = np.load(model.with_suffix(".npz"))
    outputs, expected = (
        arrays if isinstance(arrays, list) else [arrays]
        for arrays in (outputs_for(numbered(record, "x")), numbered(record, "y"))
    )
    for found, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance, equal_nan=False, strict=True)
