"""Baselines and permutation importance."""

import json

import numpy as np
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier

from netconf_runtime import Model
from netconf_runtime.evaluation import Classification, MultiLabelClassification, Regression
from support.datafiles import run, write, write_config


@pytest.mark.parametrize("seed", range(3))
def test_the_commonest_class_scores_as_scikit_learn_s_dummy(seed):
    classes = np.random.default_rng(seed).choice(3, 50, p=[0.2, 0.6, 0.2])
    shares = DummyClassifier().fit(classes, classes).predict_proba(classes)
    (found := Classification("abc")).add(np.eye(3)[classes], shares)
    expected = {"class": "b", "accuracy": np.mean(classes == 1), "log_loss": metrics.log_loss(classes, shares)}
    assert found.report()["baselines"] == {"commonest_class": pytest.approx(expected)}
    assert "always answering `b`" in found.shortfall()
    assert "commonest class" in str(found)


def test_each_output_has_its_commonest_answer():
    labels = np.array([[1, 0], [1, 0], [1, 0], [0, 0]])
    (found := MultiLabelClassification()).add(labels, labels)
    assert found.report()["baselines"] == {"commonest_answers": {"accuracy": 7 / 8}}
    assert found.shortfall() is None


def test_a_forecast_brings_its_own_baselines():
    labels = np.arange(100.0)[:, None]
    (found := Regression()).add(labels, labels + 2, baselines={"naive": labels - 1})
    baselines = found.report()["baselines"]
    assert baselines["mean"]["rmse"] == pytest.approx(labels.std())
    assert baselines["naive"] == {"mse": 1, "mae": 1, "rmse": 1}
    assert found.shortfall() == "the naive forecast: its RMSE is 2 against 1"


def test_importance_is_by_raw_column_and_has_the_size_that_theory_gives():
    random = np.random.default_rng(0)
    size, kind, idle = random.normal(size=600), random.integers(3, size=600), random.normal(size=600)
    table = {"idle": idle, "kind": np.array(list("xyz"))[kind], "size": size, "y": 3 * size + kind}
    model = Model(
        write_config(5, 1, task="values", layers=[{"output": {"n_out": 1, "activation": "identity", "loss": "mse"}}])
    )
    model.fit(table, label="y", epochs=20)
    found = model.evaluate(table, importance=True).report()["importance"]
    expected = {"size": 2**0.5 * 3 * size.std(), "kind": 2**0.5 * kind.std(), "idle": 0}
    assert [column["name"] for column in found["columns"]] == list(expected)
    assert [column["rise"] for column in found["columns"]] == pytest.approx(list(expected.values()), rel=0.05, abs=0.01)


def test_importance_shuffles_whole_sequences_of_any_length():
    rows = (f"{n},{n % 2},{step % 2},{'ab'[n % 2]}\n" for n in range(20) for step in range(2 + n % 3))
    write("s.csv", "id,telling,idle,y\n" + "".join(rows))
    run(f"fit {write_config(2, 2, kind='last')} --data s.csv --sequence-id id --label y --epochs 30 -o m.zip")
    telling, idle = json.loads(run("evaluate m.zip --data s.csv --importance --json").stdout)["importance"]["columns"]
    assert telling["name"] == "telling"
    assert telling["rise"] > 1 > 10 * abs(idle["rise"])
