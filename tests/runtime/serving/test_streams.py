import numpy as np
import pytest

from netconf.layers import LSTM, Bidirectional, Convolution1DLayer, LastTimeStep, OutputLayer, RnnOutputLayer
from netconf.shapes import Recurrent
from netconf_runtime import Model
from netconf_runtime.serving import Limits, Server
from netconf_runtime.serving.limits import Refusal
from netconf_runtime.serving.streams import Stepper, Streams
from support import small
from support.serving import about, ask

STEPS = [{"level": 100 + 7.5 * (step % 5), "valve": ["open", "shut"][step % 3 > 0]} for step in range(12)]
NUMBER = RnnOutputLayer(n_out=1, activation="identity", loss="mse")


def opened(server):
    status, answer = ask(server, "/streams")
    assert status == 201
    return f"/streams/{answer['id']}"


def without(name, rows):
    return [{key: value for key, value in row.items() if key != name} for row in rows]


def test_each_client_has_its_own_state_and_gets_what_predict_gives():
    rows = [row | {"flow": 50.0 + step * step, "run": step // 6} for step, row in enumerate(STEPS)]
    model = Model(small.network(LSTM(n_out=4), NUMBER))
    model.fit(rows, label="flow", sequence_id="run", normalize="standardize", epochs=1)
    with Server(model, port=0) as server:
        first, second, found = opened(server), opened(server), [[], []]
        for start, stop in (0, 1), (1, 4), (4, 6):
            assert ask(server, first, [STEPS[0] | {"level": "high"}])[0] == 422  # which changes nothing
            found[0] += ask(server, first, STEPS[start:stop])[1]
            found[1] += ask(server, second, STEPS[6 + start : 6 + stop])[1]
        assert found[0] + found[1] == about(without("sequence", model.predict(rows)))
        assert ask(server, body=rows) == (200, about(model.predict(rows)))
        assert [ask(server, first, method="DELETE")[0], ask(server, first, STEPS)[0]] == [204, 404]
        assert ask(server, "/streams", **{"Sec-Fetch-Site": "cross-site"})[0] == 403


def test_a_model_of_windows_is_given_the_latest_window():
    series = [{"level": row["level"]} for row in STEPS]
    model = Model(small.network(LSTM(n_out=4), NUMBER, input=Recurrent(size=1)))
    model.fit(series, window=4, normalize="standardize", epochs=1)
    with Server(model, port=0) as server:
        stream = opened(server)
        found = [row for part in (series[:1], series[1:7], series[7:]) for row in ask(server, stream, part)[1]]
        assert [row["step"] for row in found] == list(range(3, 12))
        assert without("step", found) == about(without("row", model.predict(series)))
        assert ask(server, "/predict?ahead=3", series) == (200, about(model.predict(series, ahead=3)))


@pytest.mark.parametrize("window", [1, 3])
def test_a_stream_takes_a_missing_number_from_the_row_before_as_predict_does(window):
    model = Model(small.network(LSTM(n_out=4), NUMBER, input=Recurrent(size=3)))
    model.fit(STEPS, label="level", window=window, normalize="standardize", epochs=1)
    series = [row | {"level": None} if step in (0, 3, 4, 5, 8) else row for step, row in enumerate(STEPS)]
    with Server(model, port=0) as server:
        stream = opened(server)
        found = [row for part in (series[:3], series[3:5], series[5:]) for row in ask(server, stream, part)[1]]
        assert without("step", found) == about(without("row", ask(server, body=series)[1]))


def test_a_text_model_takes_characters():
    net = small.network(LSTM(n_out=4), RnnOutputLayer(n_out=3, activation="softmax"))
    with Server(Model(net), port=0, characters="abc") as server:
        stream = opened(server)
        found = [row["p_c"] for part in (b"ab", b"c") for row in ask(server, stream, part, "text/plain")[1]]
        np.testing.assert_allclose(found, net.output(np.eye(3)[None])[0, 2])
        assert [ask(server, stream, b"z", "text/plain")[0], ask(server, stream, [[1, 0, 0]])[0]] == [422, 415]


@pytest.mark.parametrize(
    ("layers", "has_streams"),
    [
        ((LastTimeStep(underlying=LSTM(n_out=4)), OutputLayer(n_out=2, activation="softmax")), True),
        ((Bidirectional(fwd=LSTM(n_out=4)), NUMBER), False),
        ((Convolution1DLayer(n_out=4, kernel_size=3, convolution_mode="Same"), NUMBER), False),
    ],
)
def test_only_a_model_that_carries_its_state_has_streams(layers, has_streams):
    assert bool(Stepper.of(small.network(*layers), {})) == has_streams


def test_streams_are_bounded_in_number_and_age():
    now = [0]
    streams = Streams(Stepper(small.network(), {}), Limits(max_streams=2, stream_seconds=10), lambda: now[0])
    busy, idle = streams.open(), streams.open()
    with pytest.raises(Refusal, match="2 streams are open"):
        streams.open()
    now[0] = 8
    kept = streams.find(busy)
    now[0] = 11
    streams.open()
    assert streams.find(busy) is kept
    with pytest.raises(Refusal, match="no such stream"):
        streams.find(idle)
