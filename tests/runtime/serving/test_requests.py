import csv
import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netconf.diagnostics import NetconfError
from netconf_runtime import Model
from netconf_runtime.serving import Limits, Server
from support import ROOT
from support.datafiles import network, run
from support.pictures import draw, noise, pooled
from support.serving import about, ask, connect

PUMPS = ROOT / "examples" / "table" / "pumps.csv"
ROW = {"fluid": "water", "temperature": 45.8, "vibration": 2.06, "speed": 1906}


@pytest.fixture(scope="module")
def model():
    return Model(PUMPS.with_suffix(".yaml"), "reference").fit(
        PUMPS, label="condition", ignore="id", normalize="standardize", epochs=1
    )


@pytest.fixture(scope="module")
def server(model):
    with Server(model, port=0, limits=Limits(max_request_mib=1 / 16, max_rows=1000, max_cells=5000)) as running:
        yield running


def test_rows_are_answered_as_by_the_model(server, model):
    rows = [ROW, ROW | {"fluid": "lava", "speed": None}]
    assert ask(server, body=rows) == (200, model.predict(rows))
    assert ask(server, body=ROW) == (200, model.predict(ROW))
    assert ask(server, body=[list(ROW.values())]) == (200, about(model.predict([ROW])))
    assert ask(server, "/predict?carry=id", ROW | {"id": "P-1"}) == (200, *about([{"id": "P-1"} | model.predict(ROW)]))


def test_csv_is_answered_as_by_the_command(server, model, plain_numpy):
    model.save("m.zip")
    expected = run("predict m.zip --data", str(PUMPS)).stdout
    assert ask(server, body=PUMPS.read_bytes(), kind="text/csv") == (200, expected)
    _, rows = ask(server, body=PUMPS.read_bytes(), kind="text/csv; charset=utf-8", Accept="application/json")
    assert [row["class"] for row in rows] == [row["class"] for row in csv.DictReader(expected.splitlines())]


@pytest.mark.parametrize(
    ("body", "kind", "place"),
    [
        ([ROW, ROW | {"speed": "fast"}], "application/json", (2, 4)),
        (b"fluid,temperature,vibration,speed\nwater,1,2,3\nwater,1,2,fast\n", "text/csv", (3, 4)),
    ],
)
def test_a_bad_row_is_told_with_its_place(server, body, kind, place):
    status, answer = ask(server, body=body, kind=kind)
    (problem,) = answer["errors"]
    assert (status, problem["row"], problem["column"]) == (422, *place)
    assert problem["message"] == "`fast` in column `speed` is not a number"


def test_no_request_names_a_file(server):
    name = str(PUMPS)
    for body in name, [name], [[name]], {"data": name}, {"features": name}, {"features": [name]}:
        assert ask(server, body=body)[0] == 422
    assert ask(server, body=name.encode(), kind="text/csv")[0] == 422
    assert ask(server, f"/predict?labels={name}", [ROW])[0] == 422
    assert ask(server, "/docs/../../__init__.py", method="GET")[0] == 404


VALUES = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5)
NAMES = st.sampled_from([*ROW, "features", "features_mask", ""])


@given(st.recursive(VALUES, lambda inner: st.lists(inner, max_size=6) | st.dictionaries(NAMES, inner), max_leaves=9))
def test_any_json_gets_an_answer_or_a_reason(server, body):
    assert ask(server, body=json.dumps(body).encode())[0] in (200, 422)


@pytest.mark.parametrize(
    ("body", "kind", "status"),
    [
        (b"{", "application/json", 400),
        (b"[" * 9000, "application/json", 400),
        (b"", "text/csv", 400),
        (b"\xff\x00\x01", "text/csv", 422),
        (b"a=1", "application/x-www-form-urlencoded", 415),
        (b"x", "image/png", 415),
        (b" " * (2**16 + 1), "application/json", 413),
        ([[1]] * 1001, "application/json", 413),
        (b"1\n" * 1002, "text/csv", 413),
        ([{str(name): 1} for name in range(100)], "application/json", 413),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_wrong_request_gets_its_status_and_a_remedy(server, body, kind, status):
    found, answer = ask(server, body=body, kind=kind)
    assert (found, bool(answer["errors"][0]["help"])) == (status, True)
    assert "netconf-" not in json.dumps(answer)


def test_a_body_of_no_stated_length_is_limited_too(server):
    with connect(server.url) as connection:
        connection.request("POST", "/predict", iter([b" " * 2**15] * 3))
        assert connection.getresponse().status == 413


def test_it_answers_only_on_this_machine_and_under_its_names(server, model):
    assert server.url.startswith("http://127.0.0.1:")
    assert ask(server, "/health", method="GET", Host="localhost") == (200, {"status": "ok"})
    assert ask(server, "/health", method="GET", Host="elsewhere.test")[0] == 400
    with pytest.raises(NetconfError, match="N760"):
        Server(model, port=int(server.url.rpartition(":")[2]))
    with pytest.raises(NetconfError, match="N704"):
        Server(model, port=0, threshold=0.5)


def test_the_openapi_document_has_the_columns(server):
    _, document = ask(server, "/openapi.json", method="GET")
    row, prediction = (document["components"]["schemas"][name] for name in ("Row", "Prediction"))
    assert row["properties"]["fluid"]["x-categories"] == ["oil", "slurry", "water"]
    _, answer = ask(server, body={name: each["example"] for name, each in row["properties"].items()})
    jsonschema.validate(ROW, row)
    jsonschema.validate(
        answer, prediction | {"additionalProperties": False, "required": list(prediction["properties"])}
    )
    assert list(document["paths"]) == ["/predict", "/health"]


def test_a_picture_is_answered_as_its_file_is(plain_numpy):
    model = Model(pooled(6, 5, 3))
    draw("a.png", noise(12, 9, 3))
    expected = {name: cells[0].item() for name, cells in model.predict("a.png").items() if name != "file"}
    with Server(model, port=0, limits=Limits(max_pixels=200)) as server:
        assert ask(server, body=Path("a.png").read_bytes(), kind="image/png") == (200, about([expected]))
        status, answer = ask(server, body=Path("a.png").read_bytes()[:60], kind="image/png")
        assert (status, "netconf-" in json.dumps(answer)) == (422, False)
        draw("large.png", noise(20, 20, 3))
        assert ask(server, body=Path("large.png").read_bytes(), kind="image/png")[0] == 413


def test_a_model_without_a_pipeline_takes_numbers_and_guesses_no_categories(plain_numpy):
    net, x = network(3, 2), [[0.5, 1, 2], [3, 4.5, -1]]
    with Server(Model(net), port=0, classes=["no", "yes"]) as server:
        for body in x, {"features": x}:
            np.testing.assert_allclose([row["p_yes"] for row in ask(server, body=body)[1]], net.output(x)[:, 1], 1e-6)
        assert ask(server, body=[{"a": 0.5, "b": "x"}, {"a": 1.5, "b": "y"}] * 3)[0] == 422


@pytest.mark.slow
def test_sigterm_lets_a_request_finish(model):
    model.save("m.zip")
    command = [Path(sys.executable).with_name("netconf"), "serve", "m.zip", "--port", "0", "--backend", "reference"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url, body = process.stdout.readline().strip(), json.dumps([ROW]).encode()
            with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), 30) as client:
                head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
                client.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
                assert b"100 Continue" in client.recv(100)
                process.send_signal(signal.SIGTERM)
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(1)
                client.sendall(body)
                answer = client.makefile("rb").read()
            assert json.loads(answer.partition(b"\r\n\r\n")[2]) == about(model.predict([ROW]))
            assert process.wait(30) == 0
        finally:
            process.kill()


@pytest.mark.browser
def test_the_page_works_without_other_hosts(server):
    import shutil

    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        page, fetched = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(server.url)
        for button in "/predict", "Try it out", "Execute":
            page.get_by_text(button).first.click()
        expect(page.locator(".live-responses-table")).to_contain_text("p_healthy", timeout=30_000)
    assert all(url.startswith((server.url, "data:")) for url in fetched)
