"""Training with no set number of epochs."""

import signal
from pathlib import Path

import numpy as np
import pytest

import netconf
from netconf_runtime import Model, Network
from netconf_runtime.data import read_data
from netconf_runtime.training.holdout import split
from support.datafiles import network, refusal, run, write, write_blobs, write_config

FIT = "fit net.json --data blobs.csv --label tree --normalize standardize --patience 3"


@pytest.fixture(autouse=True)
def _files(_in_a_folder_of_its_own):
    write_config(2, 3, dropout=0.8)
    write_blobs()


def noise(rows, label):
    random = np.random.default_rng(0)
    return {"a": random.normal(size=rows), "b": random.normal(size=rows), "y": label(random)}


def test_a_model_is_judged_on_held_out_rows_and_then_learns_them_too():
    training = Model("net.json").training("blobs.csv", label="tree", normalize="standardize", patience=3)
    history, best = training.fit(), training.validator.best_epoch
    assert history.epoch == best + 3
    assert (len(training.data), len(training.held_out), training.refitted_on) == (48, 12, 60)
    assert training.net.epoch == training.tested.epoch == best
    assert not np.array_equal(training.net.params, training.tested.params)
    assert [each.report()["accuracy"] for each in training.evaluations().values()] == [1]


def test_data_that_the_user_holds_out_is_never_trained_on():
    training = Model("net.json").training("blobs.csv", label="tree", normalize="minmax", validation=0.3, patience=2)
    training.fit()
    assert training.tested is training.net
    assert not training.refitted_on


@pytest.mark.parametrize("seed", range(5))
def test_each_class_gives_its_share_and_keeps_an_example(seed):
    sizes = [1, *np.random.default_rng(seed).integers(2, 60, 2)]
    classes = np.repeat(np.arange(3), sizes)
    data = read_data(net := network(2, 3), np.zeros((len(classes), 2)), np.eye(3)[classes])
    left, held = (part.rows.between(0, len(part)) for part in split(net, data, 0.2, seed, open_ended=True))
    assert sorted([*left, *held]) == list(range(len(classes)))
    assert np.bincount(classes[held], minlength=3).tolist() == [round(size / 5) for size in sizes]


def test_a_few_rows_are_all_learnt():
    write("xor.csv", "0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    model = Model(write_config(2, 2)).fit("xor.csv", label=-1, patience=10)
    assert model.evaluation is None
    assert model.evaluate("xor.csv").report()["accuracy"] == 1


@pytest.mark.parametrize("step", [5, -2], ids=["while validating", "on all rows"])
def test_a_stopped_run_resumes_to_the_same_model(step, monkeypatch):
    taken, real, due = [], Network.step, None

    def counted(net, *batch):
        taken.append(net.iteration)
        if len(taken) == due:
            signal.raise_signal(signal.SIGINT)
        return real(net, *batch)

    monkeypatch.setattr(Network, "step", counted)
    assert "on all 60 examples" in run(f"{FIT} -o whole.zip").stderr
    due = len(taken) + step % len(taken)
    run(f"{FIT} -o m.zip", status=130)
    run(f"{FIT} -o m.zip --resume")
    assert Path("m.zip").read_bytes() == Path("whole.zip").read_bytes()


@pytest.mark.parametrize(
    ("label", "rule"),
    [
        (lambda random: random.choice(["no", "yes"], 200, p=[0.8, 0.2]), "always answering `no`"),
        (lambda random: random.normal(size=200), "the mean"),
    ],
)
def test_a_model_that_has_learnt_nothing_says_so(label, rule):
    with pytest.warns(UserWarning, match=f"N705.*no better than {rule}"):
        Model().fit(noise(200, label), label="y", patience=2)


def test_a_recipe_with_epochs_holds_nothing_out():
    model = Model(netconf.load(write_config(2, 3, training={"epochs": 2}))).fit(
        "blobs.csv", label="tree", normalize="minmax"
    )
    assert (model.history.epoch, model.evaluation) == (2, None)


def test_without_held_out_rows_the_training_rows_show_that_nothing_is_learnt():
    with pytest.warns(UserWarning, match="N705.*even on its training data"):
        Model().fit(noise(200, lambda random: random.normal(size=200)), label="y", epochs=1)
    command = "fit net.json --data blobs.csv --label tree --normalize standardize -o m.zip --epochs"
    assert "N705" not in run(f"{command} 50").stderr


@pytest.mark.parametrize("classes", [np.arange(24) // 2, np.arange(24) // 23], ids=["pairs", "a lone example"])
def test_nothing_is_held_out_unless_two_classes_can_spare_examples(classes):
    data = read_data(net := network(2, 12), np.zeros((24, 2)), np.eye(12)[classes])
    assert split(net, data, None, 0, open_ended=True) == (data, None)


def test_a_trained_model_refuses_another_task_and_other_categories():
    table = noise(30, lambda random: random.choice(["no", "yes"], 30)) | {"b": np.arange(30) % 3}
    options = {"task": "classification", "categorical": "b"}
    model = Model(tell=list).fit(table, label="y", epochs=1, **options)
    assert len(model.predict(table, **options)["class"]) == 30
    assert "gives one of 2 classes" in refusal(model.predict, table, task="regression")
    assert "does not take `a` as categories" in refusal(model.predict, table, categorical="a")
