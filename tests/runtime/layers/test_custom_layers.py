"""A layer of the user's own, on the models of DL4J's CustomLayerExample."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from netconf import NetconfError
from netconf.layers import Layer
from netconf_cli.plugins import load_plugin
from netconf_runtime import Network
from netconf_runtime.archive.nd4j import DataInput
from netconf_runtime.layers.registry import IMPLEMENTATIONS
from support import ROOT
from support.datafiles import rows_of, run
from support.slopes import assert_gradient_is_slope, labels_for

PLUGIN = str(ROOT / "examples/custom_layer/two_activations.py")
MODELS = "corpus/models/KonduitAI__dl4j-test-resources__CustomLayerExample_"
VARIANTS = [f"100b{beta}_{kind}" for beta in "346" for kind in ("float", "double", "half") if beta + kind != "3half"]


@pytest.fixture(autouse=True)
def _forgetting_plugins():
    registries = Layer.members.defined, IMPLEMENTATIONS
    list(Layer.members)
    before = [dict(registry) for registry in registries]
    yield
    for registry, content in zip(registries, before, strict=True):
        registry.clear()
        registry.update(content)


def recorded(shared, part, variant):
    folder = shared / "corpus/reference/regression_testing" / variant.removeprefix("Graph_").partition("_")[0]
    name = (
        "Graph_Output_100a"
        if (part, variant) == ("Output", "Graph_100a")
        else f"{part}_{variant.removeprefix('Graph_')}"
    )
    return DataInput((folder / f"CustomLayerExample_{name}.bin").read_bytes()).array()


@pytest.mark.parametrize("variant", ["100a", "Graph_100a", *VARIANTS])
def test_the_example_gives_the_outputs_of_dl4j(shared, variant):
    load_plugin(PLUGIN)
    found = Network.load(shared / f"{MODELS}{variant}.zip").output(recorded(shared, "Input", variant))
    # DL4J computed the last in half precision, where netconf only stores in it.
    np.testing.assert_allclose(found, recorded(shared, "Output", variant), atol=1e-3 if "half" in variant else 1e-6)


def test_it_has_a_true_gradient_and_is_saved_under_its_java_name(shared, tmp_path):
    load_plugin(PLUGIN)
    net, x = Network.load(shared / f"{MODELS}100b6_double.zip"), recorded(shared, "Input", "100b6_double")
    assert_gradient_is_slope(net, x, labels_for(net, x))
    net.save(tmp_path / "copy.zip")
    assert "customlayer100a.CustomLayer" in Network.load(tmp_path / "copy.zip").config.to_json()


def test_the_command_needs_to_be_given_the_plugin(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(shared / f"{MODELS}100b6_float.zip", "model.zip")
    np.save("x.npy", recorded(shared, "Input", "100b6_float"))
    assert "--plugin" in run("predict model.zip --data x.npy", status=1).stderr
    rows = rows_of(run("--plugin", PLUGIN, "predict", "model.zip", "--data", "x.npy"))
    np.testing.assert_allclose(
        [float(row["p_0"]) for row in rows], recorded(shared, "Output", "100b6_float")[:, 0], 1e-5
    )


@pytest.mark.parametrize("name", ["absent.py", "absent.module", "", "broken.py"])
def test_a_plugin_that_cannot_be_loaded_is_reported(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("broken.py").write_text("def (")
    with pytest.raises(NetconfError, match="N446"):
        load_plugin(name)
    assert "N446" in run("--plugin", name, "explain", "N446", status=1).stderr
