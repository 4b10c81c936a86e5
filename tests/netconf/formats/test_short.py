import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import netconf
from netconf import formats
from netconf.formats.short_form.writing import to_short
from netconf.plan.order import UpdateOrder, update_order
from support import golden

CLEAN = """\
input: {recurrent: 3}
updater: {adam: 0.01}
layers:
  - lstm: {n_out: 4, activation: tanh}
  - global_pooling: AVG
  - output: 2
"""


@pytest.mark.parametrize("folder", ["core", "layers", "graph"])
def test_the_recordings_survive_the_short_form(folder):
    for path in golden.models(folder):
        config = netconf.load(path)
        text = config.to_short()
        assert repr(netconf.loads(text).to_data()) == repr(config.to_data()), path.name
        assert "exact:" not in text, path.name


def test_the_character_rnn_takes_eleven_lines():
    config = netconf.load(golden.folder("tutorials") / "char_beta2.json")
    assert len(config.to_short().splitlines()) == 11
    assert netconf.loads(config.to_short()) == config


def test_an_old_releases_order_of_updates_is_kept():
    config = netconf.load(golden.folder("releases/0.9.1") / "updater_rmsprop.zip")
    assert update_order(netconf.loads(config.to_short())) == update_order(config) != UpdateOrder()


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("lstm: {n_out: 4, activation: tanh}", "LSTM: {nOut: 4, activationFn: TANH}"),
        ("lstm: {n_out: 4, activation: tanh}", "lstm:\n    n_out: 4\n    activation: tanh"),
        ("lstm: {n_out: 4, activation: tanh}", "{activation: tanh, lstm: 4}"),
        ("global_pooling: AVG", "GlobalPoolingLayer: {pooling-type: avg}"),
        ("{adam: 0.01}", "{Adam: {learningRate: 1e-2}}"),
        ("layers:", "Layers:"),
        ("\n", "\r\n"),
    ],
)
def test_other_spellings_mean_the_same(clean, typed):
    assert netconf.loads(CLEAN.replace(clean, typed)) == netconf.loads(CLEAN)


def test_every_slip_is_reported_at_its_place_with_the_nearest_name():
    text = (
        CLEAN.replace("updater", "updatr").replace("n_out", "nuot").replace("AVG", "AVERG").replace("output", "outpt")
    )
    with pytest.raises(netconf.NetconfError) as raised:
        netconf.loads(text)
    found = [(each.location.line, each.help.split("`")[1]) for each in raised.value.diagnostics]
    assert found == [(2, "updater"), (4, "n_out"), (5, "AVG"), (6, "output")]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (CLEAN.replace("n_out: 4", "n_out: 4, n_in: 9"), (4, 28)),
        (CLEAN.replace("0.01", "-1"), (2, 17)),
        (CLEAN.replace("output: 2", "output: 0"), (6, 13)),
        (CLEAN + "dropout: 0.1", (7, 10)),
        ("inputs: {x: {feed_forward: 2}}\nvertices:\n  a: {dense: 2}\n  o: {output: 2, inputs: [a, b]}", (4, 30)),
    ],
)
def test_a_problem_in_the_network_is_placed_in_the_short_file(text, place):
    config = netconf.loads(text)
    (problem,) = formats.locate(config, netconf.validate(config))
    assert (problem.location.line, problem.location.column) == place


def test_files_past_the_limits_are_refused():
    with pytest.raises(netconf.NetconfError, match="N107"):
        netconf.loads(json.dumps({"layers": ["mask"] * 2001}))
    with pytest.raises(netconf.NetconfError, match="Bidirectional"):
        netconf.loads("layers: [" + "{bidirectional: " * 50 + "lstm" + "}" * 50 + "]")


def places(data):
    """Every container in the data, with each of its keys."""
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


ODD = [None, 0, -1, 10**30, 0.5, "NaN", True, "", "dense", [], [0], [[1], 2], {}, {"lstm": None}, {"@class": "x.Y"}]


@settings(max_examples=80)
@given(st.data())
def test_a_mutated_file_never_gives_a_traceback(data):
    short = to_short(netconf.load(data.draw(st.sampled_from(golden.models("layers", "graph")))))
    container, key = data.draw(st.sampled_from(list(places(short))))
    container[key] = data.draw(st.sampled_from(ODD))
    with contextlib.suppress(netconf.NetconfError):
        config = netconf.loads(json.dumps(short))
        assert all(problem.location for problem in formats.locate(config, netconf.validate(config)))
        assert str(config.summary())
