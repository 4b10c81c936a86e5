"""A zip remembers the shapes of its inputs, so that an export need not be told them."""

import zipfile
from pathlib import Path

import onnx
import pytest

import netconf
from netconf_runtime.archive import entries
from netconf_runtime.keras import import_keras
from support import TESTS
from support.datafiles import network_of, run

LENET = TESTS / "runtime/keras/fixtures/keras2/lenet.h5"
POOLED = [{"conv2d": {"n_out": 2, "kernel_size": 3}}, "global_pooling", {"output": 2}]
IMAGE = {"convolutional": {"height": 9, "width": 11, "channels": 1}}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_keras_model_keeps_its_shape_through_zips():
    (kind,) = import_keras(LENET).config.input_types
    run("import -o first.zip", LENET)
    run("export first.zip --set l2=0.1 -o m.zip")
    assert netconf.load("m.zip").input_types == (kind,)
    assert "N327" not in run("export m.zip -o m.c --no-check").stderr
    run("export m.zip -o m.keras --no-check")
    assert import_keras("m.keras").config.input_types == (kind,)


def onnx_shape(model):
    run(f"export {model} -o m.onnx")
    return [axis.dim_value or None for axis in onnx.load("m.onnx").graph.input[0].type.tensor_type.shape.dim][1:]


def test_a_free_length_stays_open_where_the_format_allows():
    network_of({"input": IMAGE, "layers": POOLED}).save("image.zip")
    assert onnx_shape("image.zip") == [1, None, None]
    run("export image.zip -o m.c --no-check")
    assert "x: [1][9][11]" in Path("m.h").read_text()
    steps = {"recurrent": {"size": 3, "length": 5}}
    network_of({"input": steps, "layers": [{"lstm": 2}, {"rnn_output": 2}]}).save("steps.zip")
    assert onnx_shape("steps.zip") == [3, None]
    run("export steps.zip -o m.c --streaming --no-check")


@pytest.mark.parametrize("stored", ["5", "[7]", '[{"@class": "x"}]', '[{"recurrent": 3}, {"recurrent": 3}]'])
def test_shapes_that_do_not_fit_are_passed_over(stored):
    network_of({"input": IMAGE, "layers": POOLED}).save("m.zip")
    with zipfile.ZipFile("m.zip") as file:
        found = {name: file.read(name) for name in file.namelist()}
    entries.write_entries("m.zip", found | {entries.METADATA: f'{{"input_types": {stored}}}'.encode()})
    assert netconf.load("m.zip").input_types is None
