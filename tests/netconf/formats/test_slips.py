"""Mistakes as people type them: none is read as something else, and each gets a remedy that works."""

import re

import pytest

import netconf
from netconf import overrides
from netconf.validation import check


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
        (short(hidden="dense: {neurons: 8}"), "`n_out`"),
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


THREE_LAYERS = "input: 4\nlayers:\n- dense: 8\n- dense: 6\n- output: 3\n"


def codes(tmp_path, text):
    (tmp_path / "net").write_text(text)
    return [problem.code for problem in check(tmp_path / "net").diagnostics]


@pytest.mark.parametrize("key", ["nout", "biasInit", "learningRate", "activationFn", "seed", "backpropType"])
def test_an_unreadable_field_hides_no_other_layer_s_fault_and_causes_none(tmp_path, key):
    text = re.sub(
        rf'"{key}" : (\{{[^}}]*\}}|[^,\n]*)', f'"{key}" : [ [ ] ]', netconf.loads(THREE_LAYERS).to_json(), count=1
    )
    assert codes(tmp_path, text) == ["N105"]
    assert sorted(codes(tmp_path, text.replace('"nin" : 6', '"nin" : 5'))) == ["N105", "N201"]


def test_an_unreadable_layer_of_the_short_form_hides_no_other_s_fault(tmp_path):
    text = THREE_LAYERS.replace("dense: 8", "dense: eight")
    assert codes(tmp_path, text) == ["N105"]
    assert codes(tmp_path, text.replace("output: 3", "output: {n_in: 5, n_out: 3}")) == ["N105", "N201"]
