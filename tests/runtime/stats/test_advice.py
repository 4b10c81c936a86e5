"""Networks broken on purpose. That the examples get no advice is tested where they are run."""

import json
import re

import numpy as np
import pytest

import netconf.overrides
from netconf_runtime import DivergenceError, Network
from netconf_runtime.stats import StatsListener
from support import ROOT
from support.datafiles import network, network_of, run, write_blobs, write_config
from support.recorded import blobs

OUTPUT = {"output": {"n_out": 3, "activation": "softmax", "loss": "mcxent"}}


def chain(*hidden, **settings):
    layers = [*({"dense": {"n_out": 16} | layer} for layer in hidden), OUTPUT]
    usual = {"seed": 1, "activation": "tanh", "updater": {"adam": 0.003}, "input": {"feed_forward": 4}}
    return network_of(usual | settings | {"layers": layers})


def advice_for(net, data=None):
    stats = StatsListener()
    net.fit(*data or blobs(), epochs=40, batch_size=32, listeners=[stats])
    return {each.code: each for each in stats.advice()}


def settings_of(advice):
    return [each for found in re.findall(r"apply\(config, (\[.*?\])\)", advice.help) for each in json.loads(found)]


def following(advice, net):
    settings = settings_of(advice)
    assert settings
    return Network(netconf.overrides.apply(net.config, settings))


WIDE_START = {"distribution": {"normal": {"std": 3}}}
BROKEN = {
    "exploding": ("N731", "layer 6", lambda: chain(*[{}] * 6, activation="relu", weight_init=WIDE_START)),
    "vanishing": ("N732", "layer 1", lambda: chain(*[{}] * 9, activation="sigmoid")),
    "zeros": ("N732", "layer 0", lambda: chain({}, activation="relu", weight_init="zero")),
    "dead": ("N733", "layer 1", lambda: chain({}, {"activation": "relu", "bias_init": -5})),
    "large": ("N734", "layer 1", lambda: chain({}, {"updater": {"rmsprop": 0.05}})),
    "small": ("N735", "layer 0", lambda: chain({"updater": {"sgd": 1e-5}}, {})),
    "numbers for names": ("N735", "`2`", lambda: chain({"name": "1"}, {"name": "2", "updater": {"sgd": 1e-6}})),
    "two rates": ("N735", "layer 0", lambda: chain({"updater": {"sgd": 1e-7}}, updater={"adam": 1e-5})),
    "no rate": ("N735", "layer 0", lambda: chain({"updater": {"ada_delta": {"epsilon": 1e-14}}})),
    "rising": ("N736", "layer", lambda: chain({}, updater={"sgd": 40})),
    "flat": ("N737", "layer", lambda: chain({}, updater={"adam": 3e-5})),
}


@pytest.mark.parametrize(("code", "layer", "build"), BROKEN.values(), ids=BROKEN)
def test_a_broken_network_is_told_the_layer_and_a_setting_that_cures_it(code, layer, build):
    advice = advice_for(build())[code]
    assert layer in str(advice)
    assert code not in advice_for(following(advice, build()))


def test_a_warm_up_is_judged_by_its_peak():
    schedule = {"map": {"schedule_type": "ITERATION", "values": {0: 1e-6, 5: 0.3}}}
    net = chain({}, updater={"rmsprop": {"learning_rate_schedule": schedule}})
    assert settings_of(advice_for(net)["N734"]) == ["learning_rate=0.002"]


def test_a_flat_score_is_traced_to_the_blocked_gradient():
    advice = advice_for(chain({}, weight_init="zero"))
    assert settings_of(advice["N737"]) == settings_of(advice["N732"]) == ["weight_init=xavier"]


def test_a_sound_network_gets_none():
    assert advice_for(chain({}, {"activation": "relu"})) == {}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_updates_as_large_as_a_sound_lstms_are_let_pass(seed):
    """The example char_rnn has such ratios in many samples, and rounding decides in which."""
    stats = StatsListener()
    chain({}, {"updater": {"rmsprop": 0.006}}, seed=seed).fit(*blobs(), epochs=40, batch_size=32, listeners=[stats])
    record = stats.read()
    assert record.ratio(record.description.layers[2])[-2:].min() > 1.2e-2
    assert stats.advice() == []


def test_a_model_that_has_converged_is_not_called_flat():
    net = chain({}, updater={"adam": 0.01})
    advice_for(net)
    assert advice_for(net) == {}


@pytest.mark.parametrize(("name", "path"), [("my layer", "layers.my layer."), ("encoder.0", "layers.1.")])
def test_frozen_layers_and_those_of_graphs(name, path):
    vertices = {
        "fixed": {"frozen": {"dense": 8}},
        name: {"dense": {"n_out": 8, "updater": {"sgd": 1e-6}}},
        "out": OUTPUT,
    }
    data = {
        "inputs": {"x": {"feed_forward": 4}},
        "activation": "tanh",
        "updater": {"adam": 0.003},
        "vertices": vertices,
    }
    (advice,) = advice_for(network_of(data)).values()
    assert name in advice.message
    assert settings_of(advice)[0].startswith(path)
    assert advice_for(following(advice, network_of(data))) == {}


def test_fit_tells_of_unscaled_input():
    command = f"fit {write_config(2, 3)} --epochs 1 --data {write_blobs()} --label tree -o m.zip"
    assert "N730]: the input is not scaled" in run(command).stderr
    assert "N730" not in run(f"{command} --normalize standardize").stderr


@pytest.mark.parametrize("scale", [100, 1e5])
def test_fit_tells_of_unscaled_labels_and_not_of_their_symptoms(scale):
    x, y = blobs()
    np.savez("prices.npz", features=x, labels=scale * (3 + y))
    command = f"fit {write_config(4, 3, 'values', updater={'adam': 0.003})} --data prices.npz --epochs 40 -o m.zip"
    assert re.findall(r"\[(N73.)\]", run(command).stderr) == ["N739"]
    assert "N73" not in run(f"{command} --normalize standardize").stderr


def test_labels_are_scaled_only_for_an_unbounded_output():
    x, y = blobs()
    np.savez("prices.npz", features=x, labels=100 * (3 + y))
    config = write_config(4, 3, "values")
    command = f"fit {config} --epochs 1 --data prices.npz --normalize minmax --set layers.1.activation=relu -o m.zip"
    remedy = "--set layers.1.activation=identity --normalize standardize"
    assert f"try {remedy}" in run(command).stderr
    assert "N739" not in run(f"{command} {remedy}").stderr


@pytest.mark.filterwarnings("ignore:overflow")
def test_fit_gives_advice_after_divergence_too():
    x, y = blobs()
    np.savez("large.npz", features=1000 * x, labels=y)
    config = write_config(4, 3, "values", updater={"sgd": 10})
    result = run(f"fit {config} --data large.npz --epochs 50 -o m.zip", status=1)
    assert re.findall(r"\[(N407|N73.)\]", result.stderr) == ["N407", "N730", "N731", "N736"]


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
def test_a_run_that_diverges_between_two_samples_is_told_a_rate_that_cures_it():
    x, y = blobs()
    layers = [{"dense": 16}, {"dense": 16}, {"output": {"n_out": 3, "activation": "identity", "loss": "mse"}}]
    data = {
        "seed": 1,
        "activation": "identity",
        "updater": {"sgd": 0.1},
        "input": {"feed_forward": 4},
        "layers": layers,
    }
    net, stats = network_of(data), StatsListener(every=1000)
    with pytest.raises(DivergenceError):
        net.fit(x, 100 * y, epochs=40, batch_size=32, listeners=[stats])
    labels, advice = stats.advice()
    assert (labels.code, advice.code) == ("N739", "N736")
    assert "changes fastest" in str(advice)
    assert "N736" not in advice_for(following(advice, net), (x, 100 * y))


def test_fit_tells_of_overfitting_unless_it_keeps_the_best():
    x, y = blobs(60, features=30)
    np.savez("noise.npz", features=x, labels=np.random.default_rng(1).permutation(y))
    command = f"fit {write_config(30, 3)} --data noise.npz --validation 0.5 --epochs 30 -o m.zip"
    assert re.search(r"N738.*\n.*layer 0.*\n.*--set layers.0.l2=", run(command).stderr)
    assert "N738" not in run(f"{command} --keep best").stderr
    assert netconf.overrides.apply(network(30, 3).config, ["layers.0.l2=0.01"]).layers[0].regularization


def last_score_and_remedies(command):
    printed = run(command).stderr
    remedies = set(re.findall(r"\[N73.\].*?help: try (.*?)\n", printed, re.DOTALL))
    return float(re.search(r"epochs, score (.*)", printed)[1]), remedies


@pytest.mark.parametrize(
    "settings",
    [
        {"updater": {"adam": 1e-6}},
        {"updater": {"sgd": 1e-5}},
        {"updater": {"sgd": 100}},
        {"updater": {"adam": 5}, "activation": "relu"},
    ],
    ids=str,
)
def test_a_wrong_rate_gets_one_remedy_and_following_it_helps(settings):
    advice = advice_for(net := chain({}, {}, **settings))
    assert len({each.help for each in advice.values()}) == 1
    cured = following(next(iter(advice.values())), chain({}, {}, **settings))
    assert advice_for(cured) == {}
    assert cured.score(*blobs()) < 0.85 * net.score(*blobs())


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.5, 0.05])
def test_the_character_model_learns_at_the_rate_that_it_is_told(rate):
    example = ROOT / "examples" / "char_rnn"
    command = f"fit {example / 'char_beta2.json'} --text {example / 'sentence.txt'} --epochs 400 -o m.zip"
    before, (remedy,) = last_score_and_remedies(f"{command} --set learning_rate={rate}")
    assert re.fullmatch(r"--set learning_rate=\S+", remedy)
    after, remedies = last_score_and_remedies(f"{command} {remedy}")
    assert after < min(0.75 * before, 200)
    assert not remedies
