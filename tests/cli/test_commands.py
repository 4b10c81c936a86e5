import json
from pathlib import Path

import numpy as np
import pytest

from netconf_runtime import Network
from netconf_runtime.data import read_data
from support import golden
from support.datafiles import TASKS, network, refusal, rows_of, run, whole, write, write_blobs, write_config

FIT = "fit net.json --data blobs.csv --label tree --normalize standardize --epochs 15 -o m.zip"


@pytest.fixture
def model():
    write_config(2, 3)
    write_blobs()
    run(FIT)


def test_a_table_is_fitted_evaluated_and_predicted(model):
    assert json.loads(run("evaluate m.zip --data blobs.csv --json").stdout)["accuracy"] == 1
    assert "top-2 accuracy" in run("evaluate m.zip --data blobs.csv --top-n 2 --roc").stdout
    by_name = rows_of(run("predict m.zip --data", write("new.csv", "note;WIDTH;height\nx;8;1000\ny;0;1008\n")))
    assert [row["class"] for row in by_name] == ["cedar", "birch"]
    expected = Network.load("m.zip").predict([[1000, 8]])[0]
    assert [float(by_name[0][f"p_{name}"]) for name in ("ash", "birch", "cedar")] == pytest.approx(expected, rel=1e-5)
    assert rows_of(run("predict m.zip --data", write("bare.csv", "1000,8\n1008,0\n"))) == by_name


def test_a_model_trains_further_with_what_it_remembers(model):
    run(
        "fit m.zip --epochs 1 --data",
        write("more.csv", "tree,width,height\nAsh,0,1000\n"),
        "-o",
        "n.zip",
        "--set",
        "lr=0.001",
    )
    before, after = Network.load("m.zip"), Network.load("n.zip")
    assert (after.iteration, after.epoch) == (before.iteration + 1, 16)
    assert after.metadata.class_names == ("ash", "birch", "cedar")
    assert after.normalizer.features[0].first.tolist() == before.normalizer.features[0].first.tolist()
    assert 0 < np.abs(after.params - before.params).max() < 0.002


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("fit broken.json --data blobs.csv --label tree -o out.zip", "broken.json:1"),
        ("fit net.json --data none.csv --label tree -o out.zip", "no such file"),
        ("fit net.json --data blobs.csv -o out.zip", "--label tree"),
        ("fit net.json --data bad.csv --label tree -o out.zip", "bad.csv:3:1"),
        ("fit net.json --data blobs.csv --label tree --ignore width -o out.zip", "`nin` to 1"),
        ("fit net.json --epochs 1 --data blobs.csv --label tree --patience 2 -o out.zip", "needs validation data"),
        ("fit net.json --data blobs.csv --label tree --release 0.4 -o out.zip", "N301"),
        ("fit net.json --epochs 1 --data blobs.txt --label tree -o blobs.txt", "overwrite the input"),
        ("fit m.zip --epochs 1 --data blobs.csv -o m.zip", "overwrite the input"),
        ("fit cut.zip --data blobs.csv -o out.zip", "cut short"),
        ("predict cut.zip --data blobs.csv", "cut short"),
        ("predict net.json --data blobs.csv", "`netconf fit`"),
        ("predict m.zip --data bad.csv -o out.csv", "bad.csv:3:1"),
        ("predict m.zip --data blobs.csv -o blobs.csv", "overwrite the input"),
        ("predict m.zip --data blobs.csv --ahead 2", "windows"),
        ("evaluate m.zip --data oak.csv", "`oak` in column `tree` is none of the model's categories"),
        ("generate m.zip", "one sequence to one sequence"),
    ],
)
def test_a_fault_gives_its_place_and_remedy_and_changes_no_file(command, told):
    write_config(2, 3)
    write_blobs()
    write_blobs("blobs.txt")
    run(FIT.replace("15", "1"))
    write("broken.json", "{")
    write("cut.zip", Path("m.zip").read_bytes()[:900])
    write("bad.csv", "height,width,tree\n1,2,ash\nx,3,birch\n4,5,cedar\n")
    write("oak.csv", "height,width,tree\n1,2,oak\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(command, status=1)
    assert told in result.stderr
    assert "help:" in result.stderr
    assert not result.stdout
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_best_model_of_a_run_takes_and_gives_raw_values():
    x = np.random.default_rng(0).uniform(990, 1010, (80, 2))
    np.savetxt("t.csv", np.c_[x, x.sum(1), x[:, 0] - 2000], delimiter=",", header="a,b,sum,low")
    write_config(2, 2, "values")
    options = "--normalize standardize --validation 0.25 --epochs 60 --run r -o m.zip"
    run(f"fit net.json --data t.csv --label sum,low {options}")
    (row,) = rows_of(run("predict r/best.zip --data", write("new.csv", "a,b\n1004,998\n")))
    assert (float(row["sum"]), float(row["low"])) == pytest.approx((2002, -996), abs=1.5)
    assert json.loads(run("evaluate r/best.zip --data t.csv --json").stdout)["macro"]["r2"] > 0.98


def test_one_sigmoid_output_has_two_named_classes():
    write_config(1, 1, "multilabel")
    write("t.csv", "x,y\n" + "-1,=no\n1,yes\n" * 8)
    run("fit net.json --data t.csv --label y --epochs 20 -o m.zip")
    assert [row["class"] for row in rows_of(run("predict m.zip --data t.csv"))[:2]] == ["'=no", "yes"]
    assert json.loads(run("evaluate m.zip --data t.csv --json").stdout)["macro"]["roc_auc"] == 1


def test_sequences_are_predicted_by_step_or_as_a_whole():
    write_config(1, 2, kind="rnn")
    write("s/a.csv", "v,y\n1,0\n2,1\n3,1\n")
    write("s/b.csv", "v,y\n4,0\n")
    run("fit net.json --epochs 1 --data s --label y -o m.zip")
    steps = rows_of(run("predict m.zip --data s"))
    assert [(row["sequence"], row["step"]) for row in steps] == [
        ("a.csv", "0"),
        ("a.csv", "1"),
        ("a.csv", "2"),
        ("b.csv", "0"),
    ]
    last = rows_of(run("predict m.zip --data s --per-sequence"))
    assert [row["p_1"] for row in last] == [steps[2]["p_1"], steps[3]["p_1"]]
    assert json.loads(run("evaluate m.zip --data s --json").stdout)["count"] == 4


def test_a_model_remembers_what_a_new_file_cannot_show():
    write_config(2, 2)
    run("fit net.json --header --label y -o years.zip --epochs 1 --data", write("t.csv", "2019,2020,y\n5,6,0\n7,8,1\n"))
    assert len(rows_of(run("predict years.zip --data", write("u.csv", "2020,2019\n6,5\n")))) == 1
    run(
        "fit net.json -o apart.zip --epochs 1 --data",
        write("x.csv", "0,1\n1,0\n"),
        "--labels",
        write("y.csv", "1\n0\n"),
    )
    assert "--labels" in run("evaluate apart.zip --data x.csv", status=1).stderr
    write_config(1, 2, kind="rnn")
    run("fit net.json --label 0 --ignore 1 -o rows.zip --epochs 1 --data", write("t.csv", "0,71,1,2,3\n1,72,3,2,1\n"))
    other_ids = write("u.csv", "81,1,2,3\n82,3,2,1\n")
    assert run("predict rows.zip --data t.csv").stdout == run("predict rows.zip --data", other_ids).stdout


def test_a_model_of_rows_knows_whether_new_rows_have_labels():
    write_config(1, 2, kind="rnn")
    run("fit net.json --label -1 -o m.zip --epochs 1 --data", write("t.csv", "1,2,3,0\n3,2,1,1\n"))
    assert (
        run("predict m.zip --data t.csv").stdout == run("predict m.zip --data", write("u.csv", "1,2,3\n3,2,1\n")).stdout
    )
    assert json.loads(run("evaluate m.zip --json --data", write("v.csv", "1,2,3,4,5,1\n")).stdout)["count"] == 1


@pytest.mark.parametrize(("n_in", "kind"), [(2, "rnn"), (2, "last"), (6, "dense")])
def test_a_forecast_feeds_its_predictions_back(n_in, kind):
    write_config(n_in, 2, "values", kind)
    series = "a,b\n" + "".join(f"{100 + step % 3},{step}\n" for step in range(12))
    run("fit net.json --window 3 --label b,a --normalize minmax -o m.zip --epochs 1 --data", write("t.csv", series))
    first, second = rows_of(run("predict m.zip --data t.csv --ahead 2"))
    *_, last = rows_of(run("predict m.zip --data", write("u.csv", f"{series}{first['a']},{first['b']}\n")))
    assert last["row"] == "14"
    assert (float(last["a"]), float(last["b"])) == pytest.approx((float(second["a"]), float(second["b"])), rel=1e-5)


def test_text_is_sampled_by_temperature_and_seed():
    write_config(4, 4, kind="rnn", backprop_type="TruncatedBPTT", tbptt_fwd_length=4, tbptt_back_length=4)
    run("fit net.json --epochs 10 --batch-size 8 --validation 0.1 -o m.zip --text", write("t.txt", "abc " * 150))
    assert run("generate m.zip --prime ab --length 7 --temperature 0").stdout == "abc abc a\n"
    hot = [run("generate m.zip --temperature 9 --seed", seed).stdout for seed in (1, 1, 2)]
    assert hot[0] == hot[1] != hot[2]
    assert "'z'" in run("generate m.zip --prime z", status=1).stderr
    assert json.loads(run("evaluate m.zip --text t.txt --json").stdout)["log_loss"] < 0.1


def test_a_model_from_dl4j_is_told_its_characters():
    network(3, 3, kind="rnn").save("m.zip")
    assert "--characters" in run("generate m.zip", status=1).stderr
    assert set(run("generate m.zip --characters xyz --seed 0").stdout) == set("xyz\n")


def test_a_graph_with_two_inputs_and_two_outputs():
    vertices = {
        "last": {"last_time_step": {"lstm": {"n_out": 8, "activation": "tanh"}}, "inputs": "series"},
        "both": {"merge": {}, "inputs": ["last", "facts"]},
        "kind": {"output": {"n_out": 2, **TASKS["classes"]}, "inputs": "both"},
        "price": {"output": {"n_out": 1, **TASKS["values"]}, "inputs": "both"},
    }
    inputs = {"series": {"recurrent": {"size": 1}}, "facts": {"feed_forward": {"size": 2}}}
    write("g.json", json.dumps({"updater": {"adam": 0.05}, "inputs": inputs, "vertices": vertices}))
    random = np.random.default_rng(0)
    series, facts, mask = (
        random.normal(size=(50, 1, 4)),
        random.normal(size=(50, 2)),
        np.arange(4) < random.integers(1, 5, (50, 1)),
    )
    labels = {"labels_kind": (facts[:, 0] > 0) * 1, "labels_1": 500 + 9 * facts[:, 1:]}
    np.savez("d.npz", features_series=series, features_1=facts, feature_mask=mask, **labels)
    run("fit g.json --data d.npz --normalize standardize --epochs 40 -o m.zip")
    figures = json.loads(run("evaluate m.zip --data d.npz --json").stdout)
    assert figures["kind"]["accuracy"] > 0.9
    assert figures["price"]["macro"]["r2"] > 0.9
    _, prices = Network.load("m.zip").predict([series, facts], mask)
    rows = rows_of(run("predict m.zip --data d.npz"))
    assert [float(row["price.output_0"]) for row in rows] == pytest.approx(prices[:, 0], rel=1e-5)

    write("t.csv", "id,v,a,b,kind,price\n1,1,2,3,x,5\n1,2,2,3,x,5\n2,3,4,5,y,6\n")
    run("fit g.json --epochs 1 --data t.csv --sequence-id id --label kind,price -o t.zip")
    assert list(rows_of(run("predict t.zip --data t.csv"))[1]) == [
        "sequence",
        "kind.class",
        "kind.p_x",
        "kind.p_y",
        "price.price",
    ]


def test_iris_through_the_commands_alone(shared):
    write_config(4, 3)
    options = "--label 4 --normalize standardize --validation 0.3 --batch-size 16 --epochs 30 -o m.zip"
    text = run(f"fit net.json {options} --data", shared / "data" / "iris.txt").stdout
    assert float(text.split("accuracy")[1].split()[0]) >= 0.93


def test_dl4j_s_control_chart_run_is_reproduced_from_files(shared):
    folder = golden.folder("tutorials")
    record, series = np.load(folder / "uci.npz"), np.loadtxt(shared / "data" / "synthetic_control.data")
    for part in ("train", "test"):
        np.savetxt(f"{part}.csv", np.c_[series, np.arange(600) // 100][record[f"{part}_rows"]], "%.8g", ",")
    figures = json.loads(run("evaluate --data test.csv --label -1 --json", folder / "uci_end.zip").stdout)
    assert figures["confusion"] == record["confusion"].tolist()
    options = "--data train.csv --label -1 --normalize standardize --batch-size 10 --no-shuffle --run r -o m.zip"
    run("fit --epochs 1", folder / "uci.json", *options.split())
    assert json.loads(Path("r/history.jsonl").read_text())["score"] == pytest.approx(
        record["scores"][:45].mean(), abs=1e-5
    )


@pytest.mark.parametrize("options", ["--label y --features a,y", "--labels y.csv", "--labels t.csv --label y"])
def test_a_label_among_the_features_is_refused(options):
    write_config(2, 1, "values")
    write("t.csv", "a,y\n1,5\n2,7\n")
    write("y.csv", "y\n5\n7\n")
    assert "`y` is among the features" in run(f"fit net.json --data t.csv {options} -o m.zip", status=1).stderr


def test_labels_may_be_all_the_features_or_share_only_their_name():
    write("t.csv", "a,y\n1,5\n2,7\n")
    assert whole(read_data(network(2, 2, "values"), "t.csv", features="a,y", label="a,y")).y[1].tolist() == [2, 7]
    assert whole(read_data(network(2, 1, "values"), "t.csv", write("next.csv", "y\n7\n9\n"))).y[1] == 9


@pytest.mark.parametrize("stream", [False, True])
def test_a_table_of_labels_in_another_order_is_refused(stream):
    net = network(1, 1, "values")
    write("x.csv", "id,a\np,1\nq,2\nr,3\n")
    assert whole(read_data(net, "x.csv", write("y.csv", "ID,y\np,5\nq,6\nr,7\n"), stream=stream)).y[2] == 7
    write("y.csv", "id,y\np,5\nr,7\nq,6\n")
    assert "y.csv:3:1" in refusal(read_data, net, "x.csv", "y.csv", label="y", stream=stream)


def test_a_model_of_rows_takes_a_file_of_steps_as_one_sequence():
    write_config(1, 2, kind="rnn")
    run("fit net.json --epochs 1 --data", write("rows.csv", "1,2,3,4,0\n4,3,2,1,1\n"), "--label", -1, "-o", "m.zip")
    (alone,) = rows_of(run("predict m.zip --data", write("f/0.csv", "1\n2\n3\n4\n")))
    assert float(alone["p_1"]) == pytest.approx(float(rows_of(run("predict m.zip --data rows.csv"))[0]["p_1"]))
    write("l/0.csv", "0\n")
    assert "overwrite the input" in run("predict m.zip --data f --labels l -o l/0.csv", status=1).stderr
    assert "'f/*.csv'" in run("predict m.zip --data f/%d.csv", status=1).stderr


@pytest.mark.parametrize(
    ("features", "labels", "options"),
    [
        ("id,a,b,c\np,1,2,3\nq,3,2,1\n", "id,y\nq,1\np,0\n", {}),
        ("id,a\np,1\np,2\nq,3\nq,4\n", "id,y\nq,1\nq,1\np,0\np,0\n", {"sequence_id": "id"}),
    ],
)
def test_labels_of_sequences_in_another_order_are_refused(features, labels, options):
    files = write("x.csv", features), write("y.csv", labels)
    assert "this label is for `q`" in refusal(read_data, network(1, 2, kind="rnn"), *files, label="y", **options)


def test_each_table_needs_as_many_labels_as_it_has_rows():
    for name, text in {"x/a": "1\n2\n", "x/b": "3\n", "y/a": "5\n", "y/b": "6\n7\n"}.items():
        write(f"{name}.csv", text)
    assert "has 2 rows, but" in refusal(read_data, network(1, 1, "values"), "x", "y")


def test_a_series_with_its_newest_row_first_is_not_learnt_backwards():
    net, series = network(1, 1, "values"), write("t.csv", "date,v\n2024-01-03,3\n2024-01-02,2\n2024-01-01,1\n")
    assert whole(read_data(net, series, window=1)).y.ravel().tolist() == [2, 3]
    assert whole(read_data(net, series, window=1, order_by="date")).y.ravel().tolist() == [2, 3]


def test_a_model_from_dl4j_is_told_its_classes():
    network(1, 2).save("m.zip")
    write("t.csv", "1\n2\n")
    assert run("predict m.zip --data t.csv --classes yes,no").stdout.startswith("class,p_yes,p_no\n")
    assert "need 3 outputs" in run("predict m.zip --data t.csv --classes a,b,c", status=1).stderr
