"""Mistakes as people type them: none is read as something else, and each gets a remedy that works."""

import pytest

import netconf
from netconf import overrides


def short(top="", hidden="dense: 8", output="output: 3"):
    return f"input: 4\n{top}\nlayers:\n- {hidden}\n- {output}\n"


def problems(text):
    try:
        return netconf.validate(netconf.loads(text))
    except netconf.NetconfError as refusal:
        return refusal.diagnostics


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        (short(hidden="dense: true"), "whole number"),
        (short("seed: yes"), "whole number"),
        (short("dropout: true"), "a number"),
        (short("learning_rate: 0.01"), "updater: {adam: 0.01}"),
        (short("optimizer: adam"), "`updater`"),
        (short("updater: {adam: 0,01}"), "short form"),
        (short(hidden="dense: {units: 8}"), "`n_out`"),
        (short("updater: {adadelta: 0.01}"), "no rate"),
        (short("updater: {adam: {learning_rate: {fixed: 0.1}}}"), "learning_rate_schedule"),
        (short(hidden="conv2d: {n_out: 2, padding: same}"), "convolution_mode: same"),
        (short(hidden="last_time_step: {lstm: 4}\n  dropout: 0.8"), "the layer inside"),
        (short(hidden="{'@class': org.deeplearning4j.nn.conf.layers.LTSM}", output="loss: mse"), "layers.LSTM`"),
        (short(hidden="dense"), "the layer's outputs"),
        (short(hidden="relu"), "activation: relu"),
        (short(hidden="flatten"), "remove it"),
        (short(output="output: {n_out: 3, loss: mean_squared_error}"), "`mse`"),
        (short(output="output: {n_out: 3, loss: cross_entropy}"), "`mcxent`"),
        (short(output="output: {n_out: 1, loss: mse}"), "identity"),
        ('{"class_name": "Sequential", "config": {}}', "netconf import"),
    ],
)
def test_one_slip_gives_one_remedy(text, remedy):
    (problem,) = problems(text)
    assert remedy in problem.help


@pytest.mark.parametrize("off", ["0", "no", "none"])
def test_dropout_is_turned_off(off):
    plain = netconf.loads(short())
    assert netconf.loads(short(f"dropout: {off}")) == plain
    assert overrides.apply(netconf.loads(short("dropout: 0.8")), [f"dropout={off}"]) == plain


@pytest.mark.parametrize("added", ['"l2": 0.5', '"updater": "SGD", "learningRate": 0.5', '"gainInit": true'])
def test_an_old_or_wrong_key_in_todays_json_is_an_error(added):
    text = netconf.loads(short("l2: 0.1")).to_json().replace('"gainInit" : 1.0', added, 1)
    assert {problem.severity for problem in problems(text)} == {"error"}
