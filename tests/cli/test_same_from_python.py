"""What a command does, one call from Python does too."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import netconf
from netconf.overrides import apply
from netconf_runtime import Network
from netconf_runtime.data import read_data
from netconf_runtime.export import export
from netconf_runtime.training.session import Training
from netconf_runtime.ui import write_report
from support.datafiles import network, network_of, refusal, run, short_form, whole, write, write_blobs, write_config

X = np.random.default_rng(0).normal(size=(9, 2))
Y = np.eye(3)[np.arange(9) % 3]
DATA = "--data blobs.csv --label tree --normalize standardize"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch, plain_numpy):
    monkeypatch.chdir(tmp_path)
    write_blobs()


def trained(**more):
    net = network(2, 3, **more)
    net.fit(X, Y, epochs=2)
    return net


@pytest.mark.parametrize(
    ("suffix", "flags", "options"),
    [
        (".zip", "", {}),
        (".zip", "--release beta7", {"release": "beta7"}),
        (".json", "", {}),
        (".yaml", "--short", {"short": True}),
    ],
)
def test_export_writes_dl4js_own_formats(suffix, flags, options):
    trained().save("m.zip")
    run(f"export m.zip -o command{suffix} {flags}")
    (file,) = export(Network.load("m.zip"), f"python{suffix}", **options).files
    assert file.read_bytes() == Path(f"command{suffix}").read_bytes()


@pytest.mark.parametrize("name", ["theirs.zip", "theirs.yaml"])
def test_export_replaces_anothers_file_only_by_force(name):
    write(name, "# mine")
    assert "`force=True`" in refusal(export, trained(), name)
    assert Path(name).read_text() == "# mine"
    export(trained(), name, force=True)
    assert netconf.load(name).layers == trained().config.layers


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("m.zip", {"normalizer": False}),
        ("m.zip", {"short": True}),
        ("m.json", {"masks": True}),
        ("m.json", {"short": True, "release": "beta7"}),
        ("m.npz", {"release": "beta7"}),
    ],
)
def test_export_refuses_an_option_of_another_format(name, options):
    assert "N321" in refusal(export, trained(), name, **options)
    assert not Path(name).exists()


@settings(max_examples=8)
@given(st.sets(st.sampled_from(["lr=0.2", "l2=0.1", "seed=5", "updater=nesterovs"])))
def test_changed_settings_keep_the_weights_and_any_state_that_fits(changes):
    old = trained()
    new = old.with_config(apply(old.config, sorted(changes)))
    assert np.array_equal(new.params, old.params)
    assert not np.shares_memory(new.params, old.params)
    assert new.iteration == old.iteration
    if "updater=nesterovs" in changes:
        assert not new.updater_state.any()
        assert "state was dropped" in new.notes[0].message
    else:
        assert np.array_equal(new.updater_state, old.updater_state)
        assert not new.notes


def test_training_goes_on_alike_however_the_settings_are_changed():
    trained(dropout=0.7).save("m.zip")
    run("export m.zip --set lr=0.01 -o changed.zip")
    run(f"fit changed.zip --epochs 1 {DATA} -o first.zip")
    run(f"fit m.zip --set lr=0.01 --epochs 1 {DATA} -o second.zip")
    assert Path("first.zip").read_bytes() == Path("second.zip").read_bytes()


def test_weights_of_other_shapes_are_refused_even_if_they_are_as_many():
    layers = [{"conv2d": {"n_out": 1, "kernel_size": [2, 3]}}, {"output": 2}]
    net = network_of({"input": {"convolutional": {"height": 5, "width": 5, "channels": 1}}, "layers": layers})
    turned = apply(net.config, ["kernel_size=[3, 2]"])
    assert Network(turned).plan.size == net.plan.size
    assert "`Network.transfer`" in refusal(net.with_config, turned)


def test_training_pretrains():
    layers = [{"autoencoder": {"n_out": 2, "activation": "tanh"}}, {"output": 3}]
    write("net.json", json.dumps(short_form(2, 3, layers=layers)))
    run(f"fit net.json {DATA} --pretrain-epochs 3 --epochs 2 -o m.zip")
    net = Network(netconf.load("net.json"))
    data = read_data(net, "blobs.csv", label="tree")
    Training(net=net, data=data, normalize="standardize", pretrain_epochs=3, epochs=2).fit()
    assert net.autoencoder().epoch == 3
    assert np.array_equal(net.params, Network.load("m.zip").params)


def test_pretraining_needs_no_labels_and_tells_the_validation_score():
    net, told = network(2, 3, layers=[{"autoencoder": {"n_out": 1, "activation": "tanh"}}]), []
    data = read_data(net, "blobs.csv", labelled=False, ignore="tree")
    training = Training(net=net, data=data, validation=0.25, normalize="standardize", pretrain_epochs=2)
    training.pretrain(tell=lambda name, history: told.append(history))
    (history,) = told
    assert history.epochs[-1].validation_score == pytest.approx(net.anomaly_scores(whole(training.held_out).x).mean())


def test_validation_data_is_read_like_the_training_data():
    net, few = network(2, 3), write("few.csv", "width,height,tree\n1,2,cedar\n")
    x, y, *_ = whole(read_data(net, few, like=read_data(net, "blobs.csv", label="tree")))
    assert (x.tolist(), y.tolist()) == ([[2, 1]], [[0, 0, 1]])


@pytest.mark.parametrize("stream", [False, True])
def test_data_can_be_sent_to_a_worker(stream):
    _, part = read_data(network(2, 3), "blobs.csv", label="tree", stream=stream).split(0.25)
    copy = pickle.loads(pickle.dumps(part))
    assert copy.on_disk == stream
    assert np.array_equal(whole(copy).x, whole(part).x)


def test_a_study_stands_for_its_trials_in_a_report():
    run(f"tune {write_config(2, 3)} {DATA} --try lr=0.01,0.1 --epochs 1 -o m.zip")
    write_report("report.html", "m.study")
    assert "trial-001" in Path("report.html").read_text(encoding="utf-8")
