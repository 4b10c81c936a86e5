import http.client
import json
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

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
        assert ask(server.url) == (503, "the folder has no stats.sqlite")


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
    assert data["differences"][0] == {"path": "layers[0].iupdater.learningRate", "values": ["0.001", "0.05"]}


def test_batch_size_and_normalizer_are_compared_where_they_are_known():
    command = f"fit {write_config(2, 3)} --epochs 1 --data {write_blobs()} --label tree -o m.zip"
    run(f"{command} --run plain --batch-size 7")
    run(f"{command} --run scaled --batch-size 16 --normalize minmax")
    run(f"{command} --run scaled --batch-size 16 --normalize minmax --resume")
    run(f"{command} --run old")
    with closing(sqlite3.connect("old/stats.sqlite")) as db, db:
        db.execute("UPDATE facts SET json = json_remove(json, '$.batch_size', '$.model.Normalizer')")
    assert json.loads(Dashboard(["plain", "scaled", "old"]).to_json())["differences"] == [
        {"path": "Batch size", "values": ["7", "16", "unknown"]},
        {"path": "Normalizer", "values": ["none", "minmax", "unknown"]},
    ]
    assert json.loads(Dashboard(["plain", "old"]).to_json())["differences"] == []


def test_each_of_three_runs_shows_its_own_settings():
    updaters = {"slow": {"adam": 0.001}, "fast": {"adam": 0.05}, "plain": {"sgd": 0.1}}
    for name, updater in updaters.items():
        layers = [{"output": 3}] if name == "plain" else [{"dense": 3}, {"output": 3}]
        record(name, network_of({"input": {"feed_forward": 4}, "updater": updater, "layers": layers}), epochs=1)
    rows = {row["path"]: row["values"] for row in json.loads(Dashboard(list(updaters)).to_json())["differences"]}
    assert [re.match(r"[^,)]*", value)[0] for value in rows["layers[0].iupdater"]] == [
        "Adam(learningRate=0.001",
        "Adam(learningRate=0.05",
        "Sgd(learningRate=0.1",
    ]
    assert rows["layers[1].iupdater.learningRate"] == ["0.001", "0.05", ""]


def test_fit_serves_its_run_with_the_evaluation(monkeypatch):
    served = []
    close = Server.close
    monkeypatch.setattr("netconf_cli.watching._LAST_LOOK", 0)
    monkeypatch.setattr(Server, "close", lambda server: (served.append(ask(server.url)[1]), close(server)))
    command = f"fit {write_config(2, 3)} --data {write_blobs()} --label tree --normalize standardize --validation 0.25"
    assert re.search(r"http://127\.0\.0\.1:\d+/", run(f"{command} --epochs 15 -o m.zip --ui --port 0").stderr)
    ((evaluation,),) = [each["evaluations"] for each in json.loads(served[0])["runs"]]
    assert [row["name"] for row in evaluation["rows"]] == ["ash", "birch", "cedar"]
    assert sum(evaluation["confusion"][index][index] for index in range(3)) == 15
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
