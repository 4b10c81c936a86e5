"""What each release stored opens, and gives what it gave then. An archive here is never written again."""

import csv
import io
import json
from pathlib import Path

import pytest

from netconf_runtime.stats import read_run
from netconf_runtime.ui.studies import dashboard
from support.datafiles import rows_of, run
from support.golden import unpack

PUMPS = "pumps.yaml --data pumps.csv --label condition --normalize standardize --validation 0.2"


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def _stored_files(request, tmp_path, monkeypatch):
    unpack(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)


def agrees(now, then):
    try:
        return float(now) == pytest.approx(float(then), rel=1e-3, abs=1e-4)
    except ValueError:
        return now == then


def assert_predicts(arguments, name):
    """A later release may add columns."""
    expected = csv.DictReader(io.StringIO(Path(f"{name}.expected").read_text()))
    for now, then in zip(rows_of(run(f"predict {arguments}")), expected, strict=True):
        assert all(agrees(now[key], then[key]) for key in then), (now, then)


@pytest.mark.parametrize(
    ("name", "data"),
    [("pumps", "pumps.csv"), ("demand", "demand.csv --ahead 6"), ("pictures", "pictures"), ("visits", "visits.csv")],
)
def test_a_model_predicts_as_it_did(name, data):
    assert_predicts(f"{name}.zip --data {data}", name)


def test_a_model_of_text_writes_as_it_did():
    assert run("generate text.zip --prime * --length 40 --temperature 0").stdout == Path("text.expected").read_text()


def test_a_run_goes_on_as_it_would_have():
    before = read_run("pumps.run")
    run(f"fit {PUMPS} --epochs 8 --run pumps.run --resume -o resumed.zip")
    assert_predicts("resumed.zip --data pumps.csv", "pumps_after_8")
    after = read_run("pumps.run")
    assert (after.status.epoch, after.status.began) == (8, before.status.began)
    assert after.description == before.description


def test_a_study_goes_on():
    result = run(f"tune {PUMPS} --try learning_rate=1e-3..0.1 --trials 3 --epochs 2 -o tuned.zip")
    assert [line.split()[1] for line in result.stderr.splitlines() if " running" in line] == ["2"]
    assert result.stdout.count("finished") == 3


@pytest.mark.parametrize(("folder", "name"), [("pumps.run", "pumps.run"), ("tuned.study", "trial-001")])
def test_statistics_are_reported(folder, name):
    run(f"report {folder} -o report.html")
    assert name in Path("report.html").read_text(encoding="utf-8")


def test_a_study_and_a_run_are_ranked():
    data = json.loads(dashboard(["tuned.study", "pumps.run"]).to_json())
    (study,), (measure,) = data["studies"], data["comparison"]["measures"]
    assert [trial["outcome"] for trial in study["trials"]] == ["finished"] * 2
    assert data["comparison"]["runs"] == ["pumps.run", study["trials"][0]["run"]]
    (evaluation,) = data["runs"][0]["evaluations"]
    assert 1 - sum(count for *_, count in evaluation["mistakes"]) / 60 == pytest.approx(measure["values"][0])
