"""`--classes`, `--top-n`, `--threshold` and `--roc` take effect, or are refused."""

import json

import numpy as np
import pytest

from support.datafiles import network, rows_of, run, write, write_blobs, write_config

TABLE = "a,b,x,y,z\n1,0,1,0,0\n0,1,0,1,0\n2,2,0,0,1\n"
FEATURES, LABELLED = "--data t.csv --features a,b", "--data t.csv --label x,y,z"


@pytest.fixture(autouse=True)
def _models(plain_numpy):
    write("t.csv", TABLE)
    for task in ("classes", "multilabel", "values"):
        network(2, 3, task).save(f"{task}.zip")


@pytest.mark.parametrize(
    "command",
    [
        f"evaluate multilabel.zip {LABELLED} --top-n 2",
        f"evaluate values.zip {LABELLED} --top-n 2",
        f"evaluate values.zip {LABELLED} --roc",
        f"evaluate values.zip {LABELLED} --threshold 0.3",
        f"evaluate classes.zip {LABELLED} --threshold 0.3",
        f"evaluate classes.zip {LABELLED} --classes p,q",
        f"predict classes.zip {FEATURES} --threshold 0.3",
        f"predict values.zip {FEATURES} --threshold 0.3",
    ],
)
def test_an_option_that_no_output_can_use_is_refused(command):
    result = run(command, status=1)
    assert "N704" in result.stderr
    assert command[command.rindex("--") :].split()[0] in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("options", ["--anomaly --threshold 0.3", "--ahead 2 --classes p,q,r"])
def test_scores_and_forecasts_have_no_classes(options):
    run(f"predict classes.zip {FEATURES} {options}", status=2)


@pytest.mark.parametrize(("task", "rows"), [("classes", "classes"), ("multilabel", "outputs"), ("values", "classes")])
def test_classes_names_one_hot_columns(task, rows):
    report = json.loads(run(f"evaluate {task}.zip {LABELLED} --classes p,q,r --json").stdout)
    assert (report["count"], [row["name"] for row in report[rows]]) == (3, ["p", "q", "r"])


def test_a_threshold_decides_each_of_several_outputs():
    rows = rows_of(run(f"predict multilabel.zip {FEATURES} --threshold 0.55"))
    decisions, odds = (
        np.array([[float(row[prefix + name]) for name in "012"] for row in rows]) for prefix in ("output_", "p_")
    )
    assert (decisions == (odds > 0.55)).all()
    assert 0 < decisions.mean() < 1


@pytest.mark.parametrize("command", ["evaluate", "predict"])
def test_a_model_keeps_its_own_names(command):
    run(f"fit {write_config(2, 3)} --epochs 1 --data {write_blobs()} --label tree -o m.zip")
    run(f"{command} m.zip --data blobs.csv --classes ash,birch,cedar")
    for classes in ("cedar,birch,ash", "ash,birch"):
        assert "ash, birch" in run(f"{command} m.zip --data blobs.csv --classes {classes}", status=1).stderr.replace(
            "`", ""
        )


def test_classes_that_a_model_knows_by_number_get_names():
    write("n.csv", "a,b,kind\n1,0,0\n0,1,1\n2,2,2\n")
    run(f"fit {write_config(2, 3)} --data n.csv --label kind --epochs 40 -o m.zip")
    assert [row["class"] for row in rows_of(run("predict m.zip --data n.csv --classes p,q,r"))] == ["p", "q", "r"]
    report = json.loads(run("evaluate m.zip --data n.csv --classes p,q,r --json").stdout)
    assert (report["accuracy"], [row["name"] for row in report["classes"]]) == (1, ["p", "q", "r"])
