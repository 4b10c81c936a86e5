"""Transfer learning, pretraining and anomaly scores from the command."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest

from netconf_cli.progress import Display
from netconf_runtime import Network
from support.datafiles import rows_of, run, short_form, write, write_blobs, write_config

pytestmark = pytest.mark.usefixtures("plain_numpy")

VARIATIONAL = {"vae": {"n_out": 1, "encoder_layer_sizes": [8], "decoder_layer_sizes": [8], "activation": "tanh"}}
CLASSIFIER = {"output": {"n_out": 3, "activation": "softmax"}}
FIT = "fit net.json --epochs 1 --data blobs.csv --normalize standardize -o model.zip"


@pytest.fixture(autouse=True)
def _blobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_blobs()


def write_layers(*layers):
    write("net.json", json.dumps(short_form(2, 3, layers=layers)))


def first_layer(model):
    net = Network.load(model)
    return net.params[net.plan.steps[0].slice]


@pytest.fixture
def trained():
    write_config(2, 3)
    run(f"{FIT} --label tree --epochs 20")


@pytest.mark.parametrize(
    "start", ["model.zip --outputs 2", "model.zip --set layers.1.n_out=2", "two.json --weights model.zip"]
)
@pytest.mark.usefixtures("trained")
def test_a_new_head_learns_new_classes_on_frozen_weights(start):
    write_config(2, 2, name="two.json")
    text = Path("blobs.csv").read_text().replace("tree", "kind").replace("cedar", "needles")
    write("kinds.csv", text.replace("ash", "leaves").replace("birch", "leaves"))
    result = run(f"fit {start} --freeze 0 --data kinds.csv --label kind --epochs 20 -o new.zip")
    assert "new weights were drawn for layer 1" in result.stderr
    np.testing.assert_array_equal(first_layer("new.zip"), first_layer("model.zip"))
    classes = [row["class"] for row in rows_of(run("predict new.zip --data kinds.csv"))]
    assert classes == ["leaves", "leaves", "needles"] * 20


@pytest.mark.usefixtures("trained")
def test_the_model_that_gives_the_weights_is_not_overwritten():
    before = Path("model.zip").read_bytes()
    run(f"{FIT} --label tree --weights model.zip", status=1)
    assert Path("model.zip").read_bytes() == before


@pytest.mark.parametrize("flags", ["", "--pretrain --validation 0.2"])
def test_an_autoencoder_trains_without_labels_and_finds_an_anomaly(flags):
    write_layers(VARIATIONAL)
    assert "pretrained layer 0 for 60 epochs" in run(f"{FIT} --ignore tree --epochs 60 {flags}").stderr
    write("new.csv", "width,height\n0,1000\n8,1000\n30,960\n")
    *usual, odd = (float(row["anomaly_score"]) for row in rows_of(run("predict model.zip --data new.csv --anomaly")))
    assert odd > 2 * max(usual)


def test_a_one_class_network_trains_without_labels():
    write_layers({"ocnn_output": {"hidden_size": 4, "nu": 0.2, "activation": "sigmoid"}})
    run(f"{FIT} --ignore tree --epochs 5 --validation 0.2")
    assert len(rows_of(run("predict model.zip --data blobs.csv --anomaly"))) == 60


def test_pretraining_comes_before_training_with_labels_or_alone():
    write_layers(VARIATIONAL, CLASSIFIER)
    run(f"{FIT} --label tree --pretrain --epochs 3")
    assert Network.load("model.zip").epoch == 3
    run(f"{FIT} --ignore tree --pretrain-epochs 3 --epochs 0 -o coded.zip")
    run("fit coded.zip --data blobs.csv --label tree --epochs 3 -o later.zip")
    np.testing.assert_array_equal(Network.load("later.zip").params, Network.load("model.zip").params)


@pytest.mark.parametrize(
    ("layers", "flags", "status", "message"),
    [
        ([CLASSIFIER], "--label tree --pretrain", 1, "no layer to pretrain"),
        ([CLASSIFIER], "--label tree --epochs 0", 2, "--pretrain-epochs"),
        ([VARIATIONAL], "--ignore tree --run folder", 2, "only pretrains"),
    ],
)
def test_misuse_is_explained(layers, flags, status, message):
    write_layers(*layers)
    assert message in run(f"{FIT} {flags}", status=status).stderr


@pytest.mark.parametrize("method", ["CONJUGATE_GRADIENT", "LBFGS"])
def test_a_model_for_another_optimizer_predicts_and_fit_names_the_override(method):
    write_config(2, 3, optimization_algo=method)
    override = "--set optimization_algo=STOCHASTIC_GRADIENT_DESCENT"
    assert run(f"{FIT} --label tree", status=1).stderr.count(override) == 1
    run(f"{FIT} --label tree {override}")
    net = Network.load("model.zip")
    Network(net.config.replace(optimization_algo=method), params=net.params).save("other.zip")
    assert len(rows_of(run("predict other.zip --data blobs.csv --ignore tree"))) == 60


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_interrupted_pretraining_keeps_its_weights_and_the_earlier_model(number, monkeypatch):
    write_layers(VARIATIONAL)
    assert "on the CPU, with the back end reference" in run(f"{FIT} --ignore tree --epochs 2").stderr
    earlier = [Path("other_model.zip"), Path("other_model.stopped.zip")]
    for path in earlier:
        path.write_text("earlier")
    with monkeypatch.context() as patch:
        patch.setattr(Display, "epoch_done", lambda _, net, history: history.epoch == 2 and signal.raise_signal(number))
        stopped = run(f"{FIT} --ignore tree --epochs 9 -o other_model.zip", status=128 + number)
    assert "other_model.stopped2.zip" in stopped.stderr
    assert {path.read_text() for path in earlier} == {"earlier"}
    np.testing.assert_array_equal(Network.load("other_model.stopped2.zip").params, Network.load("model.zip").params)
    run("fit other_model.stopped2.zip --epochs 1 --data blobs.csv --ignore tree -o later.zip")


def test_a_resumed_run_tells_that_its_pretraining_stands():
    write_layers(VARIATIONAL, CLASSIFIER)
    command = f"{FIT} --label tree --pretrain --run r --resume"
    run(f"{command} --epochs 2")
    assert "N701" not in run(f"{command} --epochs 3 --pretrain-epochs 2").stderr
    assert "began with --pretrain-epochs 2" in run(f"{command} --epochs 4").stderr
