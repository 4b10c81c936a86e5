"""A fitted pipeline that meets other kinds of data, a new head or a changed recipe."""

import functools

import numpy as np
import pandas as pd
import pytest

import netconf
from netconf_runtime import Model
from support.datafiles import refusal

pytestmark = pytest.mark.usefixtures("plain_numpy")

RECIPE = """\
data: {label: kind, columns: {size: {number: {scale: standard}}, age: number, site: ignore}}
training: {epochs: 1, class_weight: {cat: 2}}
layers: [{dense: 4}, {output: 2}]
"""
random = np.random.default_rng(0)
PETS = pd.DataFrame(
    {
        "size": random.normal(500, 100, 24),
        "age": random.integers(2, size=24),
        "site": random.choice(["north", "east", "west"], 24),
        "kind": random.choice(["cat", "dog"], 24),
    }
)
NUMBERS = PETS[["size", "age"]]


@functools.cache
def trained():
    return Model(netconf.loads(RECIPE), "reference").fit(PETS)


def columns_of(model):
    known = model.network.metadata
    return [column.name for column in known.features], [column.name for column in known.labels]


@pytest.mark.parametrize("table", [NUMBERS, PETS])
def test_an_array_of_raw_rows_goes_through_the_pipeline(table):
    np.testing.assert_array_equal(trained().predict(table.to_numpy())["p_cat"], trained().predict(PETS)["p_cat"])


def test_arrays_that_would_skip_the_pipeline_are_refused():
    np.save("x.npy", NUMBERS.to_numpy())
    assert "prepares `size`" in refusal(trained().predict, "x.npy")


def test_an_array_may_have_names_as_labels():
    model = Model(backend="reference").fit(NUMBERS.to_numpy(), list(PETS["kind"]), epochs=1)
    assert list(model.predict(NUMBERS.to_numpy())) == ["class", "p_cat", "p_dog"]


def test_an_array_s_labels_1_and_2_are_two_classes():
    x, y = NUMBERS.to_numpy(), np.arange(24) % 2 + 1
    model = Model(backend="reference").fit(x, y, epochs=1)
    found = model.predict(x)
    assert list(found) == ["class", "p_1", "p_2"]
    assert model.evaluate(x[::2], y[::2]).report()["accuracy"] == np.mean(found["class"][::2] == 1)


def test_an_array_may_have_gaps():
    x = NUMBERS.mask(NUMBERS > 600).to_numpy()
    assert np.isfinite(Model(backend="reference").fit(x, PETS["age"], epochs=1).predict(x)["p_1"]).all()


def test_names_as_labels_of_other_arrays_are_explained():
    assert "not all numbers" in refusal(Model().fit, np.ones((24, 2, 3)), PETS["kind"])


def test_a_table_is_divided_among_inputs_that_are_merged():
    graph = "inputs: {p: {feed_forward: 2}, q: {feed_forward: 3}}\nvertices: {out: {output: 2, inputs: [p, q]}}"
    model = Model(netconf.loads(graph), "reference").fit(PETS, label="kind", epochs=1, normalize="standardize")
    sites = PETS["site"].to_numpy()[:, None] == ["east", "north", "west"]
    expected = model.network.predict([NUMBERS.to_numpy(), sites])
    np.testing.assert_allclose(model.predict(PETS)[["p_cat", "p_dog"]], expected, rtol=1e-5)


def test_a_label_that_is_still_in_the_frame_is_refused():
    assert "`kind` is among the features" in refusal(Model().fit, PETS, PETS["kind"])


def test_a_refused_fit_leaves_no_guesses_behind():
    model = Model(backend="reference")
    refusal(model.fit, PETS, label="kind", class_weight={"bird": 2})
    assert columns_of(model.fit(PETS, label="size", epochs=1))[1] == ["size"]


def test_a_new_head_forgets_the_former_classes():
    model = Model(trained().network.transfer(outputs=3)).fit(PETS, label="site")
    again = Model(model.network.config, "reference").fit(PETS)
    assert columns_of(model) == columns_of(again) == (["size", "age"], ["site"])


def test_a_new_head_cannot_predict_one_of_its_features():
    assert "among the features" in refusal(Model(trained().network.transfer(outputs=2)).fit, PETS, label="age")


def test_a_recipe_without_an_input_keeps_the_weights_and_the_pipeline():
    net = trained().network.transfer(netconf.loads(RECIPE))
    np.testing.assert_array_equal(net.params, trained().network.params)
    assert net.metadata.features == trained().network.metadata.features


@pytest.mark.parametrize(
    ("change", "columns"),
    [("data.columns.age=ignore", (["size"], ["kind"])), ("data.label=home", (["size", "age"], ["home"]))],
)
def test_changed_columns_are_refused_in_place_and_obeyed_in_a_transfer(change, columns):
    net = trained().network
    assert "cannot be changed" in refusal(Model, net, overrides=[change])
    changed = net.transfer(netconf.overrides.apply(net.config, [change]))
    table = PETS.assign(home=["in", "out"] * 12) if "home" in change else PETS
    assert columns_of(Model(changed).fit(table)) == columns


def test_carried_columns_keep_their_types():
    assert trained().predict(PETS, carry="age")["age"].equals(PETS["age"])


def test_durations_are_seconds():
    waits = PETS.assign(size=pd.to_timedelta(PETS["size"].round(), "s"))
    expected = trained().predict(PETS.assign(size=PETS["size"].round()))
    assert trained().predict(waits).equals(expected)
    assert trained().predict(waits.iloc[0].to_dict())["p_cat"] == pytest.approx(expected["p_cat"][0])


def test_columns_may_be_called_features():
    table = {"features_0": PETS["size"], "features_1": PETS["age"]}
    model = Model(backend="reference").fit(table | {"kind": PETS["kind"]}, label="kind", epochs=1)
    assert len(model.predict(table)["class"]) == len(PETS)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"label": "site,kind"}, "just two names"), ({"label": "kind", "sample_weight": ["x"] * 24}, "a number of 0")],
)
def test_wrong_labels_and_weights_are_explained(options, words):
    assert words in refusal(Model().fit, PETS, **options)
