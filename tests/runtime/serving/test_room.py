"""Small requests that would take much memory or time."""

import json
from pathlib import Path

import pytest

from netconf import loads
from netconf.layers import LSTM, RnnOutputLayer, SelfAttentionLayer
from netconf_runtime import Model, Network
from netconf_runtime.serving import Limits, Server
from netconf_runtime.serving.limits import Refusal
from netconf_runtime.serving.service import Question, Service
from support import small
from support.datafiles import network
from support.pictures import draw, noise
from support.serving import about, ask

pytestmark = pytest.mark.usefixtures("plain_numpy")

NUMBER = RnnOutputLayer(n_out=1, activation="identity", loss="mse")


def answer(model, body, kind="application/json", **limits):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return json.loads(Service(model, Limits(**limits), {}).predict(Question(body, kind)))


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (b"1," * 1003 + b"1\n", "text/csv"),
        ([[1] * 1004], "application/json"),
        (dict.fromkeys(range(1004), 1), "application/json"),
    ],
    ids=["csv", "by position", "by name"],
)
def test_a_table_that_is_far_too_wide_is_not_read(body, kind):
    with pytest.raises(Refusal, match="more than 1,003 columns"):
        answer(Model(network(3, 2)), body, kind)


@pytest.mark.parametrize(
    ("layer", "steps"), [(LSTM(n_out=16), 60), (SelfAttentionLayer(n_out=2, n_heads=2, project_input=True), 25)]
)
def test_a_sequence_is_limited_by_its_activations(layer, steps):
    model = Model(small.network(layer, NUMBER))
    assert len(answer(model, {"features": [[[0.5] * 10] * 3]}, max_activations=1000)) == 10
    with pytest.raises(Refusal, match="1,000 activations"):
        answer(model, {"features": [[[0.5] * steps] * 3]}, max_activations=1000)


def test_the_steps_of_a_stream_are_limited_too():
    with Server(Model(small.network(LSTM(n_out=16), NUMBER)), port=0, limits=Limits(max_activations=1000)) as server:
        stream = f"/streams/{ask(server, '/streams')[1]['id']}"
        assert [ask(server, stream, [[0.5] * 3] * steps)[0] for steps in (60, 10)] == [413, 200]


def test_padding_counts():
    even = [{"run": step // 5, "a": step % 3 + 0.5, "b": step % 4 + 0.5, "c": step % 2 + 0.5} for step in range(30)]
    model = Model(small.network(LSTM(n_out=16), NUMBER))
    model.fit([row | {"y": row["a"] * row["b"]} for row in even], label="y", sequence_id="run", epochs=1)
    assert len(answer(model, even, max_activations=1000)) == 30
    with pytest.raises(Refusal, match="activations"):
        answer(model, [row | {"run": min(step, 15)} for step, row in enumerate(even)], max_activations=1000)


def test_a_picture_that_is_not_resized_is_limited_by_its_activations():
    layers = "[{conv2d: {n_in: 3, n_out: 8, kernel_size: 1}}, {global_pooling: AVG}, {output: 2}]"
    model = Model(Network(loads(f"layers: {layers}")))
    draw("small.png", noise(5, 5, 3)), draw("large.png", noise(10, 10, 3))
    assert len(answer(model, Path("small.png").read_bytes(), "image/png", max_activations=1000)) == 1
    with pytest.raises(Refusal, match="activations"):
        answer(model, Path("large.png").read_bytes(), "image/png", max_activations=1000)


def test_a_forecast_is_served_and_limited_before_it_is_made():
    rows = [
        {"shop": shop, "year": 2020 + step // 12, "month": step % 12 + 1, "sales": 50.5 + step % 12 * len(shop)}
        for shop in ("north", "east")
        for step in range(36)
    ]
    model = Model().fit(rows, label="sales", ahead=3, epochs=1)
    with Server(model, port=0, limits=Limits(max_rows=100)) as server:
        assert ask(server, body=rows) == (200, about(model.predict(rows)))
        assert [ask(server, f"/predict?ahead={ahead}", rows)[0] for ahead in (50, 51)] == [200, 413]
        schemas = ask(server, "/openapi.json", method="GET")[1]["components"]["schemas"]
    assert schemas["Row"]["required"] == list(rows[0])
    assert list(schemas["Prediction"]["properties"]) == ["ahead", "sales"]
