"""`--set use_log_std`, which changes what a batch normalization stores."""

import json
from pathlib import Path

import numpy as np
import pytest

import netconf
from netconf_runtime import Network
from support.datafiles import network_of, run, write

X = np.random.default_rng(0).normal(2, 3, size=(8, 4))
Y = np.eye(2)[np.arange(8) % 2]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch, plain_numpy):
    monkeypatch.chdir(tmp_path)


def network(use_log_std):
    return network_of({"input": 4, "layers": [{"batch_norm": {"use_log_std": use_log_std}}, {"output": 2}]})


def dl4j_takes_logarithms(text):
    return "var" not in json.loads(text)["confs"][0]["variables"]


@pytest.mark.parametrize("wanted", [False, True])
def test_an_edited_file_lists_the_variables_by_which_dl4j_goes(wanted):
    write("net.json", network(not wanted).config.to_json())
    run(f"export net.json --set use_log_std={wanted} -o edited.json")
    assert dl4j_takes_logarithms(Path("edited.json").read_text()) == wanted
    assert dl4j_takes_logarithms(netconf.load("net.json").with_layer(0, use_log_std=wanted).to_json()) == wanted


@pytest.mark.parametrize("wanted", [False, True])
@pytest.mark.parametrize("command", ["export", "fit --epochs 1 --data d.npz --set learning_rate=0 --set decay=1"])
def test_a_trained_model_keeps_its_variances(wanted, command):
    net = network(not wanted)
    net.fit(X, Y, epochs=5)
    net.save("m.zip")
    np.savez("d.npz", features=X, labels=Y)
    run(f"{command} m.zip --set use_log_std={wanted} -o edited.zip")
    np.testing.assert_allclose(Network.load("edited.zip").output(X), net.output(X), atol=1e-5)
