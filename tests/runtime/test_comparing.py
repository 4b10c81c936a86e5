import copy
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from netconf.layers import DenseLayer, OutputLayer
from netconf.pipeline.columns import Category, Number
from netconf_runtime import Model
from netconf_runtime.comparing import compare
from netconf_runtime.comparing.gaps import Agreement
from support import ROOT, small
from support.datafiles import network, refusal, run, write

pytestmark = pytest.mark.usefixtures("plain_numpy")
PUMPS = ROOT / "examples" / "table" / "pumps.csv"


@pytest.fixture(scope="module")
def model():
    options = {"label": "condition", "ignore": "id", "normalize": "standardize", "epochs": 1}
    return Model(PUMPS.with_suffix(".yaml"), "reference").fit(PUMPS, **options)


def places(comparison):
    return [each.to_data()["path"] for each in comparison.differences]


def with_feature(model, place, **changes):
    net, features = copy.deepcopy(model.network), list(model.network.metadata.features)
    features[place] = features[place].replace(**changes)
    net.metadata = replace(net.metadata, features=tuple(features))
    return net


def test_a_retrained_model_differs_and_a_copy_does_not(model):
    model.save("a.zip")
    run("export a.zip -o old.zip --release beta3")
    assert "agree within" in run("diff a.zip old.zip --exit-code --only weights --only predictions").stderr
    Model.load("a.zip").fit(PUMPS, epochs=1).save("b.zip")
    found = json.loads(run("diff a.zip b.zip --json --exit-code --data", PUMPS, status=1).stdout)
    assert [each["path"].partition(".")[0] for each in found] == ["weights"] * 4 + ["predictions"]
    before, after = (Model.load(name).predict(PUMPS) for name in ("a.zip", "b.zip"))
    largest = max(np.abs(before[name] - after[name]).max() for name in before if name != "class")
    assert abs(found[-1]["new"] - found[-1]["old"]) == pytest.approx(largest)
    assert found[-1]["classes_changed"] == (before["class"] != after["class"]).sum()
    run("diff a.zip b.zip --exit-code --only config")
    run("diff a.zip b.zip --exit-code --only predictions --tolerance 1")


def test_normalizers_and_pipelines_are_compared(model):
    scaled = copy.deepcopy(model.network)
    scaled.normalizer.features[0].first[-1] += 100
    assert places(compare(model, scaled)) == ["normalizer.features[0].mean", "predictions"]
    swapped = with_feature(model, 0, categories=["water", "slurry", "oil"])
    assert places(compare(model, swapped)) == ["pipeline.features.fluid.categories", "predictions"]
    filled = with_feature(model, 1, fill=0)  # which only a row with a gap shows
    assert places(compare(model, filled)) == ["pipeline.features.temperature.fill", "predictions"]
    assert places(compare(model, filled, PUMPS)) == ["pipeline.features.temperature.fill"]


def test_networks_of_other_inputs_are_compared_as_far_as_they_can_be():
    found = compare(network(3, 2), network(4, 2))
    assert places(found)[:2] == ["layers[0].nin", "weights.layer0.W"]
    assert [note.code for note in found.notes] == ["N766"]
    assert refusal(compare, network(3, 2), network(4, 2), only=["predictions"])


def test_layers_with_other_names_keep_their_weights():
    first, second = (
        small.network(DenseLayer(n_out=3, name=name), OutputLayer(n_out=2), input=small.vectors()) for name in "ab"
    )
    assert places(compare(first, second, only=["weights", "predictions"])) == []


@pytest.mark.slow
@pytest.mark.parametrize("encoded", [False, True])
@pytest.mark.parametrize("data", [None, PUMPS])
def test_the_other_side_may_be_onnx(model, encoded, data):
    model.export("m.onnx", encoded=encoded, check=False)
    assert places(compare("m.onnx", model, data)) == []
    changed = copy.deepcopy(model.network)
    changed.params[-1] += 0.01
    assert places(compare(changed, "m.onnx", data)) == ["predictions"]


@pytest.mark.parametrize("options", [{}, {"masks": True}, {"streaming": True}])
def test_onnx_is_given_sequences_of_unequal_length(options):
    model = Model(network(2, 2, kind="rnn"))
    model.export("m.onnx", check=False, **options)
    rows = [{"run": step // 4, "a": step * 0.37 % 1, "b": 0.5 - step % 3} for step in range(7)]
    assert places(compare(model, "m.onnx")) == []
    found = compare(model, "m.onnx", rows, sequence_id="run")
    assert (places(found), found.predictions.rows) == ([], 7)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["m.onnx", "m.c", pytest.param("M.java", marks=pytest.mark.java)])
def test_the_columns_of_datavec_reach_the_exports(model, name):
    net = with_feature(model, 0, aliases={"": "water", "brine": "water"}, dropped=["air"])
    ranked = Category(name="speed", categories=["low", "mid", "high"], as_index=True, center=1, spread=0.001)
    clipped = Number(name="vibration", flag=False, low=1, high=3)
    net.metadata = replace(net.metadata, features=(*net.metadata.features[:2], clipped, ranked))
    assert Model(net).export(name).verdict.difference < 1e-5
    Model(net).export("m.onnx", check=False)
    rows = {"fluid": ["Brine", "NA", "air"], "temperature": [40] * 3, "vibration": [0, 2, 9], "speed": ranked.values}
    assert places(compare(net, "m.onnx", rows)) == []


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"masks": True}, {"streaming": True}])
def test_onnx_is_given_the_raw_steps_of_sequences(options):
    steps = [3, 1, 2, 0, 6, 4, 5]
    rows = [{"run": t // 4, "t": t, "a": t * 0.37 % 1, "valve": ["open", "shut"][t % 3 > 0], "y": t % 2} for t in steps]
    model = Model(network(3, 2, kind="rnn")).fit(rows, label="y", sequence_id="run", order_by="t", epochs=1)
    model.export("m.onnx", check=False, **options)
    assert [places(compare(model, "m.onnx", data)) for data in (None, rows)] == [[], []]
    changed = with_feature(model, 1, categories=["shut", "open"])
    assert [places(compare(changed, "m.onnx", data)) for data in (None, rows)] == [["predictions"]] * 2


def test_models_with_a_layer_that_only_java_has_are_compared_by_checksums(shared):
    old, new = (next(shared.glob(f"corpus/*/*CustomLayerExample_100b{n}_float.zip")) for n in (4, 6))
    assert ("weights" in places(compare(old, new)), places(compare(old, old))) == (True, [])


def test_what_cannot_be_compared_is_refused(model):
    model.save("m.zip")
    write("bad.onnx", "no model")
    assert "N766" in run("diff m.zip bad.onnx", status=1).stderr
    run("diff bad.onnx bad.onnx", status=2)
    run("diff m.zip m.zip --only colour", status=2)
    run("diff m.zip", PUMPS.with_suffix(".yaml"), "--data", PUMPS, status=2)


@given(arrays(np.float32, 5))
def test_numbers_agree_with_themselves_and_not_with_nan(values):
    assert not Agreement.of({"y": values}, {"y": values.copy()}, 0, 1).differences
    found = Agreement.of({"y": values}, {"y": np.full(5, np.nan)}, 1e-5, 1).differences
    assert sum(each.changed for each in found) == (~np.isnan(values)).sum()


def test_forecasts_of_other_lengths_differ_in_their_rows():
    (found,) = Agreement.of({"y": np.zeros(12)}, {"y": np.zeros(6)}, 1e-5, 1).differences
    assert str(found) == "~ predictions.rows: 12 -> 6"
