import http.client
import json
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from netconf.diagnostics import error
from netconf_runtime.stats import StatsListener
from netconf_runtime.stats.dashboard import Dashboard
from netconf_runtime.ui import Server
from support.datafiles import network, network_of, run, short_form, write, write_blobs, write_config
from support.recorded import HOSTILE_NAME, record


def ask(url, path="/data", method="GET", **headers):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def compared(*runs):
    return json.loads(Dashboard(runs).to_json())["comparison"]


def differences(*runs):
    return {row["path"]: row["values"] for row in compared(*runs)["differences"]}


def test_the_server_only_reads_its_runs_and_only_for_this_machine():
    record("run")
    with Server("run", port=0) as server:
        assert urlsplit(server.url).hostname == "127.0.0.1"
        assert ask(server.url, "/")[1].startswith("<!doctype html>")
        assert ask(server.url, Host="localhost:1234")[0] == 200
        assert ask(server.url, Host="rebound.example")[0] == 400
        assert {ask(server.url, method=method)[0] for method in ("POST", "PUT", "DELETE")} == {405}
        assert {ask(server.url, path)[0] for path in ("/stats.sqlite", "/run/stats.sqlite", "/../run")} == {404}
        Path("run/stats.sqlite").unlink()
        data = json.loads(ask(server.url)[1])
        assert [each["name"] for each in data["runs"]] == ["run"]
        assert data["problems"][0]["message"] == "cannot read run: the folder has no stats.sqlite"


def test_a_busy_port_is_passed_over():
    with Server(StatsListener(), port=0) as first, Server(StatsListener(), port=urlsplit(first.url).port) as second:
        assert urlsplit(second.url).port > urlsplit(first.url).port
        assert json.loads(ask(second.url)[1])["runs"] == []


def test_runs_are_told_apart_and_compared():
    record("slow/run", network(4, 3, updater={"adam": 0.001}))
    record("fast/run")
    with Server("slow/run", "fast/run", port=0) as server:
        data = json.loads(ask(server.url)[1])
    assert [each["name"] for each in data["runs"]] == ["slow/run", "fast/run"]
    assert data["comparison"]["differences"][0] == {
        "path": "layers[0].updater.learning_rate",
        "values": ["0.001", "0.05"],
    }


def test_batch_size_and_normalizer_are_compared_where_they_are_known():
    command = f"fit {write_config(2, 3)} --epochs 1 --data {write_blobs()} --label tree -o m.zip"
    run(f"{command} --run plain --batch-size 7")
    run(f"{command} --run scaled --batch-size 16 --normalize minmax")
    run(f"{command} --run scaled --batch-size 16 --normalize minmax --resume")
    run(f"{command} --run old")
    with closing(sqlite3.connect("old/stats.sqlite")) as db, db:
        db.execute("UPDATE facts SET json = json_remove(json, '$.batch_size', '$.model.Normalizer')")
    assert compared("plain", "scaled", "old")["differences"] == [
        {"path": "Batch size", "values": ["7", "16", "unknown"]},
        {"path": "Normalizer", "values": ["none", "minmax", "unknown"]},
    ]
    assert differences("plain", "old") == {}
    assert compared("plain", "old")["unknown"] == ["Batch size", "Normalizer"]


def test_each_of_three_runs_shows_its_own_settings():
    updaters = {"slow": {"adam": 0.001}, "fast": {"adam": 0.05}, "plain": {"sgd": 0.1}}
    for name, updater in updaters.items():
        layers = [{"output": 3}] if name == "plain" else [{"dense": 3}, {"output": 3}]
        record(name, network_of({"input": {"feed_forward": 4}, "updater": updater, "layers": layers}), epochs=1)
    rows = differences(*updaters)
    assert [re.match(r"[^,)]*", value)[0] for value in rows["layers[0].updater"]] == [
        "Adam(learning_rate=0.001",
        "Adam(learning_rate=0.05",
        "Sgd(learning_rate=0.1",
    ]
    assert rows["layers[1].updater.learning_rate"] == ["0.001", "0.05", ""]


def test_fit_serves_its_run_with_the_evaluation(monkeypatch):
    served = []
    close = Server.close
    monkeypatch.setattr("netconf_cli.watching._LAST_LOOK", 0)
    monkeypatch.setattr(Server, "close", lambda server: (served.append(ask(server.url)[1]), close(server)))
    command = f"fit {write_config(2, 3)} --data {write_blobs()} --label tree --normalize standardize --validation 0.25"
    assert re.search(r"http://127\.0\.0\.1:\d+/", run(f"{command} --epochs 15 -o m.zip --ui --port 0").stderr)
    ((evaluation,),) = [each["evaluations"] for each in json.loads(served[0])["runs"]]
    assert [row["name"] for row in evaluation["rows"]] == ["ash", "birch", "cedar"]
    assert (sum(row["true_positives"] for row in evaluation["rows"]), evaluation["mistakes"]) == (15, [])
    assert [(curve["recall"][0], curve["recall"][-1]) for curve in evaluation["curves"]] == [(0, 1)] * 3


def test_a_report_keeps_names_as_text():
    data = short_form(4, 3)
    data["layers"][0]["dense"]["name"] = HOSTILE_NAME
    record("run", network_of(data))
    run("report run -o report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page
    assert str(Path.cwd()) not in page


def test_a_report_replaces_only_a_report():
    net, _, _ = record("run")
    net.save("model.zip")
    Path("link.html").symlink_to("model.zip")
    for name in ("model.zip", "link.html", "run/stats.sqlite", write("mine.html", "<!doctype html><p>mine")):
        before = Path(name).read_bytes()
        assert "N723" in run(f"report run -o {name}", status=1).stderr
        assert Path(name).read_bytes() == before
    assert ".html" in run("report run -o new.zip", status=1).stderr
    for _ in range(2):
        run("report run -o report.html")


def test_a_run_with_nothing_in_it_gets_no_report():
    record("run")
    write("empty/stats.sqlite", "")
    assert re.search(r"N720.*nothing.*\n.*empty", run("report run empty -o report.html", status=1).stderr)
    assert not Path("report.html").exists()


def test_a_missing_extra_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("netconf_runtime.ui")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert re.search(r"N721.*uvicorn.*\n.*\[ui\]", run("ui run", status=1).stderr)


def test_runs_that_differ_only_in_their_training_are_not_called_the_same():
    command = f"fit {write_config(2, 3)} --data {write_blobs()} --label tree --epochs 1 -o m.zip --validation"
    run(f"{command} 0.2 --run first")
    for name, options, path, is_unlike in [
        ("longer", "0.2 --epochs 2", "Epochs", False),
        ("seeded", "0.2 --seed 9", "Seed of the split and order", True),
        ("split", "0.4", "Validation", True),
        ("reordered", "0.2 --features width,height", "Features", False),
    ]:
        run(f"{command} {options} --run {name}")
        assert path in differences("first", name)
        assert [each["code"] for each in compared("first", name)["warnings"]] == ["N744"] * is_unlike


def test_a_folder_stands_for_the_runs_that_it_holds_and_gains():
    for name in ("runs/take10", "runs/take2", "runs/other/take1"):
        record(name, epochs=1)
    runs = Dashboard(["runs"])
    assert [each["name"] for each in json.loads(runs.to_json())["runs"]] == ["other/take1", "take2", "take10"]
    Path("runs/take2").rename("runs/take20")
    write("runs/broken/stats.sqlite", "no database" * 100)
    data = json.loads(runs.to_json())
    assert [each["name"] for each in data["runs"]] == ["other/take1", "take10", "take20"]
    assert [each["message"][:18] for each in data["problems"]] == ["cannot read broken"]


def test_a_reason_for_stopping_does_not_name_the_home_folder():
    _, stats, _ = record(epochs=1)
    stats.record_failure(error("N702", "stopped", help=f"repeat it with `--run {Path.home() / 'run'}`"))
    failure = json.loads(Dashboard([stats]).to_json())["runs"][0]["status"]["failure"]
    assert failure["help"] == f"repeat it with `--run {Path('~/run')}`"


def test_the_same_rows_prepared_otherwise_are_compared_without_a_warning():
    command = f"--data {write_blobs()} --label tree --validation 0.2 --epochs 1 -o m.zip"
    for missing in ("mean", "median"):
        config = write_config(2, 3, data={"columns": {"width": {"number": {"missing": missing}}}})
        run(f"fit {config} {command} --run {missing}")
    assert "data.columns.width" in differences("mean", "median")
    assert compared("mean", "median")["warnings"] == []
