import json
import signal
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest

import netconf
from netconf_runtime import Network
from netconf_runtime.data import read_data
from netconf_runtime.evaluation import evaluate
from netconf_runtime.tuning import Tuning, sampling, study
from netconf_runtime.tuning.metrics import cost
from support.datafiles import network, refusal, run, write, write_blobs, write_config
from support.golden import unpack

pytestmark = pytest.mark.usefixtures("plain_numpy")

DATA = "--data blobs.csv --label tree --normalize standardize --epochs 2"
TUNE = f"tune net.json {DATA} --try lr=1e-3..0.1"


def tuning(*space, net=None, **options):
    net = net or network(2, 3)
    options = {"folder": "s", "epochs": 2, "normalize": "standardize"} | options
    return Tuning(net=net, data=read_data(net, "blobs.csv", label="tree"), space=space, **options)


def table(result):
    return [line.split() for line in result.stdout.partition("\n\n")[0].splitlines()[1:]]


def test_the_best_model_is_what_fit_gives_for_the_best_configuration():
    rows = table(run(f"{TUNE} --try n_out=4..16 --trials 3 --study s -o s/m.zip"))
    assert [row[4:] for row in rows if row[0] == "0"] == [["0.05", "8"]]
    assert sorted(rows, key=lambda row: float(row[2])) == rows
    run(f"fit s/best.json {DATA} --validation 0.2 --keep best -o again.zip")
    np.testing.assert_array_equal(Network.load("s/m.zip").params, Network.load("again.zip").params)


@pytest.mark.slow
def test_a_study_opens_as_its_trials():
    run(f"{TUNE} --trials 2 -o m.zip")
    run("report m.study -o trials.html")
    assert "trial-001" in Path("trials.html").read_text()


def test_a_study_of_version_1_goes_on():
    """Every later release must open this one, whose second trial was interrupted."""
    unpack(Path(__file__).with_name("study_v1.tar.xz"), ".")
    result = run(f"{TUNE} --batch-size 12 --trials 2 -o m.zip")
    assert sorted(row[:2] for row in table(result)) == [["0", "finished"], ["1", "finished"]]
    assert "trial 0 running" not in result.stderr


def test_a_study_of_a_later_version_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(study, "VERSION", study.VERSION + 1)
        tuning("lr=1e-3..0.1")
    assert "upgrade netconf" in refusal(tuning, "lr=1e-3..0.1")


@pytest.mark.slow
def test_trials_share_one_split_and_a_small_space_is_tried_once():
    result = run(f"tune net.json {DATA} --try seed=5,6 -o m.zip")
    assert sorted(row[4] for row in table(result)) == ["5", "6"]
    assert "ended after 2 trials" in result.stderr
    first, second = (json.loads(path.read_text()) for path in Path("m.study").glob("trial-*/run.json"))
    assert first == second


@pytest.mark.filterwarnings("ignore:overflow")
def test_invalid_and_diverging_candidates_are_recorded_and_survived():
    search = tuning("updater={sgd: 1e30},{sgd: 0.1}", "layers.-1.n_out=3,4", "activation=identity,relu", trials=4)
    search.search()
    results = search.results()
    assert [each.outcome for each in results[:2]] == ["finished"] * 2
    assert {each.outcome for each in results[2:]} == {"diverged", "invalid"}
    for each in results:
        is_invalid = "layers.-1.n_out=4" in each.settings
        assert each.reason.startswith("N404") == is_invalid == (not search.run_of(each.number).folder.exists())


def test_a_space_without_a_valid_candidate_ends(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_INVALID", 3)
    result = run(f"{TUNE} --try layers.-1.n_out=4..9 -o m.zip", status=1)
    assert [row[1] for row in table(result)] == ["invalid"] * 3
    assert "no trial has finished" in result.stderr


@pytest.mark.slow
def test_poor_trials_are_pruned():
    search = tuning("lr=1e-5..0.1", trials=8, epochs=3, metric="accuracy")
    search.search()
    results = search.results()
    assert results[0].value == pytest.approx(1)
    assert results[-1].outcome == "pruned"
    assert len(search.run_of(results[-1].number).history.read_text().splitlines()) < 3
    assert search.best().result == results[0]


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "loss"])
def test_metrics_agree_with_evaluate_and_ignore_penalties(metric):
    net = network(2, 3, l2=10)
    data = read_data(net, "blobs.csv", label="tree")
    (report,) = (each.report() for each in evaluate(net, data).values())
    expected = -report["accuracy"] if metric == "accuracy" else report["log_loss"]
    assert cost(metric, net, data, 1) == pytest.approx(expected, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("step", [3, 7], ids=["in a trial", "as it ends"])
def test_ctrl_c_and_more_trials_give_the_unbroken_search(step, monkeypatch):
    whole = run(f"{TUNE} --batch-size 12 --trials 3 -o whole.zip")
    run(f"{TUNE} --batch-size 12 --trials 1 -o m.zip")
    real = Network.step

    def interrupted(net, *batch):
        if net.iteration == step:
            signal.raise_signal(signal.SIGINT)
        return real(net, *batch)

    with monkeypatch.context() as patch:
        patch.setattr(Network, "step", interrupted)
        assert "repeat the command to" in run(f"{TUNE} --batch-size 12 --trials 2 -o m.zip", status=130).stderr
    assert run(f"{TUNE} --batch-size 12 --trials 3 -o m.zip").stdout == whole.stdout
    assert Path("m.zip").read_bytes() == Path("whole.zip").read_bytes()


@pytest.mark.slow
def test_a_study_goes_on_only_with_what_it_began_with():
    command = f"{TUNE} --trials 1 -o m.zip"
    run(command)
    for change, name in [
        ("--try n_out=4,8", "in its search space"),
        ("--set l2=0.1", "in its configuration"),
        ("--metric f1 --epochs 3", "in its metric, epochs"),
        ("--storage sqlite:///other.db", "another storage"),
    ]:
        assert name in run(f"{command} {change}", status=1).stderr
    write_blobs(seed=1)
    assert "in its data" in run(command, status=1).stderr


@pytest.mark.slow
def test_a_model_keeps_its_weights():
    run(f"fit net.json {DATA} -o first.zip")
    run(f"tune first.zip {DATA} --freeze 0 --try lr=0.01,0.02 --trials 1 -o m.zip")
    before, after = (Network.load(name).params for name in ("first.zip", "m.zip"))
    assert (before == after).tolist() == [True] * 24 + [False] * 27


@pytest.mark.slow
def test_a_best_trial_from_another_machine_is_trained_again():
    here, there = (tuning("lr=1e-3..0.1", folder=f"{name}/s", storage="sqlite:///db", trials=1) for name in "ab")
    there.search()
    np.testing.assert_array_equal(here.best().net.params, there.best().net.params)
    assert here.best().config == netconf.load("a/s/trial-000/configuration.json")


def test_a_study_goes_on_from_a_copy_in_another_database():
    old, new = "sqlite:///old.db", "sqlite:///new.db"
    before = table(run(f"{TUNE} --trials 1 -o best.zip --storage {old}"))
    assert optuna.get_all_study_names(old) == ["best.study"]
    optuna.copy_study(from_study_name="best.study", from_storage=old, to_storage=new)
    after = table(run(f"{TUNE} --trials 2 -o best.zip --storage {new}"))
    assert len(after) == 2
    assert before[0] in after


def test_a_search_on_unscaled_data_says_so():
    command = TUNE.replace("--normalize standardize", "")
    assert "N730" in run(f"{command} --trials 1 -o m.zip").stderr


def test_a_folder_of_another_study_is_left_as_it_is():
    Path("theirs").mkdir()
    Path("theirs/study.json").write_text("{}")
    assert "study.json" in run(f"{TUNE} --study theirs -o m.zip", status=1).stderr
    assert [path.name for path in Path("theirs").iterdir()] == ["study.json"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--metric mse", "outputs have no mse"),
        ("--metric acuracy", "choose from"),
        ("--try loss=mcxent,kld", "different kinds of loss"),
        ("--study .", "would overwrite"),
        ("--study blobs.csv", "cannot make the folder"),
        ("--validation held.txt -o held.txt", "would overwrite the input"),
        ("--storage postgresql:/me:hunter2@here", "no URL"),
        ("--storage postgresql://me:hun@hunter2@here/db", "%40"),
        ("--storage postgresql+nothing://me:hunter2@/db?password=hunter2", "cannot use the study's storage"),
        ("--storage mysql+pymysql://me:hunter2@here/db", "optuna.copy_study"),
        ("--storage mariadb://me:hun@hunter2@here/db", "optuna.copy_study"),
        ("--storage sqlite:///blobs.csv", "not a database"),
    ],
)
def test_refusals(more, message):
    write("best.json", "mine")
    write("held.txt", Path("blobs.csv").read_text())
    output = run(f"{TUNE} -o m.zip {more}", status=1).output
    assert message in output
    assert "hunter2" not in output
    assert Path("best.json").read_text() == "mine"


def test_the_missing_extra_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("netconf_runtime.tuning")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "[tune]" in run(f"{TUNE} -o m.zip", status=1).stderr


@pytest.mark.java
def test_dl4j_loads_the_best_model_and_configuration(dl4j):
    import jpype

    write_config(2, 3, l2=1e-4)
    run(f"{TUNE} --try n_out=9..16 --try updater=adam,nesterovs --trials 2 -o m.zip")
    java, net, x = dl4j.start(), Network.load("m.zip"), np.float32([[0.5, -1], [2, 0]])
    theirs = java.ModelSerializer.restoreMultiLayerNetwork(str(Path("m.zip").resolve()))
    np.testing.assert_allclose(dl4j.to_numpy(theirs.output(dl4j.to_nd(x))), net.output(x), rtol=1e-5)
    configurations = jpype.JClass("org.deeplearning4j.nn.conf.MultiLayerConfiguration")
    fresh = java.MultiLayerNetwork(configurations.fromJson(Path("m.study/best.json").read_text()))
    fresh.init()
    assert fresh.numParams() == net.params.size
