import functools
import pickle

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

import netconf
from netconf_runtime import Model, Network
from netconf_runtime.data import read_data
from netconf_runtime.training.session import Training
from support.datafiles import network, refusal, rows_of, run, whole, write

pytestmark = pytest.mark.usefixtures("plain_numpy")

RECIPE = """\
data:
  label: kind
  columns:
    id: ignore
    size: {number: {scale: robust, bins: 3}}
    time: number
    colour: {category: {min_count: 3}}
    grade: {category: {categories: [low, mid, high], ordered: true}}
    day: date
    note: words
training: {epochs: 1, normalize: standardize}
layers: [{dense: 4}, {output: 2}]
"""


def pets(count=60, seed=0):
    random = np.random.default_rng(seed)

    def pick(*values):
        return [values[index] for index in random.integers(len(values), size=count)]

    return pd.DataFrame(
        {
            "id": [f"p{row}" for row in range(count)],
            "size": np.where(random.random(count) < 0.2, np.nan, random.normal(5, 2, count).round(2)),
            "time": 1.7e9 + random.integers(400, size=count) * 0.75,
            "colour": pick("red", "red", "blue", "blue", None, f"odd{seed}"),
            "grade": pick("low", "mid", "high", None),
            "day": pick("2021-03-04", "2021-03-05 10:00", "2022-06-30 18:30:00+02:00", None),
            "note": pick("Purrs, and purrs!", "barks at the moon", "purrs at night", f"word{seed}", None),
            "kind": pick("cat", "dog"),
        }
    )


def fitted(table=None, **options):
    return Model(netconf.loads(RECIPE), "reference").fit(pets() if table is None else table, **options)


shared_model = functools.cache(fitted)


def as_file(table, suffix):
    if suffix == "parquet":
        duckdb.from_df(table).write_parquet("t.parquet")
    elif suffix == "xlsx":
        table.to_excel("t.xlsx", index=False)
    else:
        table.to_csv(f"t.{suffix}", index=False, sep="\t" if suffix == "tsv" else ",", na_rep="NA")
    return f"t.{suffix}"


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.integers(0, 29), min_size=1, max_size=8),
    st.permutations(list(pets(1))),
    st.sampled_from(["frame", "rows", "csv", "csv.gz", "tsv", "parquet", "xlsx"]),
    st.booleans(),
)
def test_a_row_s_prediction_depends_on_nothing_but_the_row(rows, columns, form, stream):
    model, table = shared_model(), pets(30, seed=1)
    some = table.iloc[rows][columns]
    if form == "rows":
        found = [row["p_cat"] for row in model.predict(some.to_dict("records"))]
    else:
        found = model.predict(some if form == "frame" else as_file(some, form), stream=stream)["p_cat"]
    np.testing.assert_allclose(found, model.predict(table)["p_cat"].iloc[rows], atol=1e-6)


@pytest.mark.parametrize("stream", [False, True])
def test_nothing_is_fitted_on_validation_rows(stream):
    table = pets()
    training = Model(netconf.loads(RECIPE), "reference").training(table, validation=0.25)
    held_out = training.held_out.rows.between(0, 15)
    changed = table.copy()
    changed.iloc[held_out, 1:-1] = pets(15, seed=5).iloc[:, 1:-1].assign(size=1e6, time=np.nan, day="1999-01-01")
    first, second = (fitted(as_file(each, "csv"), validation=0.25, stream=stream) for each in (table, changed))
    assert first.network.metadata == second.network.metadata
    np.testing.assert_array_equal(first.network.params, second.network.params)


def test_the_inputs_are_what_the_docs_say():
    table = {"size": [1, None, 3, 8], "colour": ["Red", "red", "", "blue"], "y": [0, 1, 0, 1]}
    net = Model(netconf.loads("data: {label: y}\nlayers: [{output: 2}]")).fit(table, epochs=1).network
    assert net.normalizer is None
    later = read_data(net, {"colour": ["NA", "green", " RED"], "size": ["?", 2, 4]}, labelled=False)
    assert whole(later).x.tolist() == [[3, 1, 1, 0, 0], [2, 0, 0, 0, 0], [4, 0, 0, 1, 0]]
    (note,) = later.notes
    assert all(part in note.message for part in ("1 in `size`", "1 in `colour`"))


def test_words_are_weighted_as_scikit_learn_does():
    net = fitted().network
    (start,) = [sum(each.width for each in net.metadata.features[:-1])]
    theirs = TfidfVectorizer(binary=True, min_df=2, token_pattern=r"\w+").fit_transform(pets()["note"].fillna(""))
    np.testing.assert_allclose(whole(read_data(net, pets())).x[:, start:], theirs.toarray(), atol=1e-4)


def test_a_large_offset_is_scaled_before_it_is_rounded():
    times = {"t": 1.7e9 + 0.75 * np.arange(400), "y": np.arange(400) % 2}
    model = Model(network(1, 2)).fit(times, label="y", normalize="standardize", epochs=1)
    assert len(set(model.predict(times)["p_0"])) > 390


def test_a_frame_gives_a_frame_and_a_row_a_row():
    model, table = shared_model(), pets().set_axis(range(100, 160))
    frame = model.predict(table, carry="id")
    assert (list(frame), list(frame.index)) == (["id", "class", "p_cat", "p_dog"], list(table.index))
    row = table.iloc[0].to_dict()
    assert model.predict(row) == pytest.approx(frame.iloc[0, 1:].to_dict())
    assert model.predict({name.upper(): cell for name, cell in row.items()}) == pytest.approx(model.predict(row))
    assert ":1:2" in refusal(model.predict, row | {"size": "big"})
    assert "no column `size`, `day`" in refusal(model.predict, table.drop(columns=["size", "day"]))


def test_classes_come_back_as_they_were_given():
    for labels in ([1, 2] * 30, [True, False] * 30):
        table = pets().assign(kind=labels)
        assert set(fitted(table, task="classification").predict(table)["class"]) <= set(labels)


def test_a_saved_or_copied_model_predicts_the_same_and_knows_its_recipe():
    model = fitted(batch_size=8)
    model.save("m.zip")
    for other in (Model.load("m.zip", "reference"), Model("m.zip", "reference"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(other.predict(pets(seed=2)), model.predict(pets(seed=2)))
    assert netconf.load("m.zip").recipe.training.batch_size == 8


def test_further_training_keeps_the_pipeline():
    model = fitted()
    columns = model.network.metadata.features
    assert model.fit(pets(seed=3)).network.metadata.features == columns
    assert model.network.epoch == 2


def test_a_network_refuses_a_frame():
    frame, net = pd.DataFrame({"a": [1.0], "b": [2.0]}), network(2, 2)
    for call in (net.predict, net.output, lambda x: net.fit(x, [[0, 1]]), lambda x: net.score(x, [[0, 1]])):
        assert "`Model`" in refusal(call, frame)


def test_data_that_was_read_before_training_gets_the_fitted_columns():
    net = network(1, 2)
    data = read_data(net, {"a": [1, None, 3, 9], "y": [0, 1, 0, 1]}, label="y")
    Training(net=net, data=data).fit()
    assert whole(data.encoded_by(net.metadata.features)).x.ravel().tolist() == [1, 3, 3, 9]


def test_rows_without_a_label_are_left_out_and_counted():
    table = pets()
    table.loc[[3, 4], "kind"] = None
    training = (model := Model(netconf.loads(RECIPE))).training(table, sample_weight=np.arange(60))
    assert "2 of 60 rows have no label" in "".join(note.message for note in model.notes)
    assert training.data.weights.examples[2:4].tolist() == [2, 5]


def test_a_weight_is_a_repeated_row():
    table = {"a": [1.0, 2.0, 4.0], "w": [1, 3, 0], "y": [0, 1, 1]}
    repeated = {"a": [1.0, 2.0, 2.0, 2.0], "y": [0, 1, 1, 1]}
    weighted = Model(network(1, 2)).training(
        {key: cells[:2] for key, cells in table.items()}, label="y", sample_weight="w"
    )
    by_class = Model(network(1, 2)).training({"a": [1.0, 2.0], "y": [0, 1]}, label="y", class_weight={1: 3})
    expected = network(1, 2).score(*whole(read_data(network(1, 2), repeated, label="y")))
    for training in (weighted, by_class):
        assert training.net.score(*whole(training.data)) == pytest.approx(expected)
    balanced = Model(network(1, 2)).training(repeated, label="y", class_weight="balanced")
    assert whole(balanced.data).label_mask.ravel().tolist() == pytest.approx([2, 2 / 3, 2 / 3, 2 / 3])
    assert "no class" in refusal(Model(network(1, 2)).fit, repeated, label="y", class_weight={"eel": 2})


def test_validation_data_that_repeats_the_training_data_is_named():
    with pytest.warns(UserWarning, match="20 of the 20 validation examples"):
        fitted(validation=pets()[:20])
    assert not [note for note in fitted(validation=pets(seed=4)).notes if note.code == "N511"]


def test_a_label_that_is_constant_in_each_sequence_counts_once():
    table = {"id": [1, 1, 1, 2, 2], "v": [1, 2, 3, 4, 5], "y": ["a", "a", "a", "b", "b"]}
    read = functools.partial(read_data, network(1, 2, kind="rnn"), table, label="y", sequence_id="id")
    assert (whole(read()).label_mask.sum(), whole(read(per_sequence=False)).label_mask.sum()) == (2, 5)


@pytest.mark.parametrize("idle", [{"align": "end"}, {"characters": "ab"}, {"channels_last": True}, {"epohcs": 2}])
def test_an_option_without_effect_is_refused(idle):
    assert next(iter(idle)) in refusal(fitted, **idle)


def test_fit_without_a_file_does_what_init_writes():
    as_file(pets(), "csv")
    run("init --data t.csv --label kind -o net.yaml")
    run("fit net.yaml --data t.csv --epochs 1 -o one.zip")
    run("fit --data t.csv --label kind --epochs 1 -o other.zip")
    np.testing.assert_array_equal(Network.load("one.zip").params, Network.load("other.zip").params)
    first, *_ = rows_of(run("predict one.zip --data t.csv --carry id,kind"))
    assert list(first)[:3] == ["id", "kind", "class"]


def test_a_recipe_s_run_resumes_exactly():
    write("net.yaml", RECIPE)
    options = f"net.yaml --data {as_file(pets(), 'csv')} --validation 0.3 --class-weight cat=2"
    run(f"fit {options} --epochs 3 -o whole.zip")
    run(f"fit {options} --epochs 1 --run r -o part.zip")
    run(f"fit {options} --epochs 3 --run r --resume -o part.zip")
    np.testing.assert_array_equal(Network.load("whole.zip").params, Network.load("part.zip").params)


@pytest.mark.slow
def test_a_search_can_change_a_column():
    space = ["data.columns.note=words,ignore"]
    tuning = Model(netconf.loads(RECIPE), "reference").tuning(pets(), space=space, folder="study", trials=2)
    tuning.search()
    assert len({len(Network.load(tuning.run_of(number).checkpoint).metadata.features) for number in (0, 1)}) == 2
