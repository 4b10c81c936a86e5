"""Networks whose output has other steps than their input."""

import csv

import numpy as np
import pandas as pd
import pytest

import netconf
from netconf import NetconfError
from netconf.checks import validate
from netconf_runtime import Network
from netconf_runtime.data import read_data
from netconf_runtime.evaluation import evaluate
from netconf_runtime.inference.csv_text import as_csv
from netconf_runtime.inference.predictions import predictions
from netconf_runtime.training.session import Training
from support.exports import codes

CONV = "{conv1d: {n_out: 3, kernel_size: 3}}"
CHANGERS = CONV, "{pool1d: 2}", "{cropping1d: [1, 2]}", "{upsampling1d: 2}", f"{{dense: 2}}, {CONV}"
LENGTHS = np.array([9, 4, 6, 7])
MASK = (np.arange(9) < LENGTHS[:, None]).astype(float)
X, CLASSES = np.random.default_rng(0).normal(size=(4, 1, 9)) * MASK[:, None], np.array([0, 1, 2, 1])
Y = np.eye(3)[CLASSES]

pytestmark = pytest.mark.usefixtures("plain_numpy")


def config(layers, more="", head="{lstm: 4}, {rnn_output: 3}"):
    settings = f"input: {{recurrent: 1}}, seed: 1, data_type: DOUBLE, activation: tanh, {more}"
    return netconf.loads(f"--- {{{settings} layers: [{layers}, {head}]}}")


def alone(net):
    """The last step of each sequence's output, without any padding."""
    return np.array([net.output(x[None, :, :length])[0, :, -1] for x, length in zip(X, LENGTHS, strict=True)])


@pytest.mark.parametrize("layers", CHANGERS)
@pytest.mark.parametrize("mask", [None, MASK, MASK[:, ::-1]], ids=["whole", "end", "start"])
def test_one_label_trains_as_under_last_time_step(layers, mask):
    net = Network(config(layers))
    peer = Network(config(layers, head="{last_time_step: {lstm: 4}}, {output: 3}"), params=net.params)
    assert net.score(X, Y, mask, [1, 0, 2, 1]) == pytest.approx(peer.score(X, Y, mask, [[1], [0], [2], [1]]))
    for _ in range(3):
        assert net.step(X, Y, mask) == pytest.approx(peer.step(X, Y, mask))
    np.testing.assert_allclose(net.params, peer.params, atol=1e-12)


def as_table(net):
    example, step = np.nonzero(MASK)
    frame = pd.DataFrame({"id": example, "x": X[example, 0, step], "kind": CLASSES[example]})
    return read_data(net, frame, sequence_id="id", label="kind", per_sequence=True)


def as_arrays(net, folder):
    np.savez(folder / "data.npz", features=X, labels=CLASSES, feature_mask=MASK)
    return read_data(net, folder / "data.npz")


@pytest.mark.parametrize("is_table", [True, False])
def test_data_with_one_label_is_trained_on_evaluated_and_predicted(is_table, tmp_path):
    net = Network(config(CONV, "updater: {adam: 0.1},"))
    data = as_table(net) if is_table else as_arrays(net, tmp_path)
    Training(net=net, data=data, epochs=30, normalize="none").fit()
    assert alone(net).argmax(1).tolist() == CLASSES.tolist()
    (evaluation,) = evaluate(net, data).values()
    assert evaluation.report()["accuracy"] == 1
    rows = csv.DictReader("".join(as_csv(predictions(net, data))).splitlines())
    np.testing.assert_allclose([[float(row[f"p_{kind}"]) for kind in range(3)] for row in rows], alone(net))


def test_a_label_for_each_step_of_the_input_is_refused_with_the_option_that_takes_the_last():
    with pytest.raises(NetconfError, match="per_sequence=True"):
        Network(config(CONV)).step(X, np.repeat(Y[..., None], 9, axis=-1))


def test_windows_of_a_series_are_labelled_at_their_end():
    net = Network(config(CONV, head="{rnn_output: {n_out: 1, activation: identity, loss: mse}}"))
    x, y, *_ = next(read_data(net, pd.DataFrame({"value": np.arange(8.0)}), window=5).batches(3))
    assert y.tolist() == [[5], [6], [7]]
    assert net.score(x, y) == pytest.approx(np.mean((net.output(x)[..., -1] - y) ** 2))


@pytest.mark.parametrize("window", [1, 4])
def test_truncated_bptt_needs_windows_that_keep_their_length(window):
    truncated = config(CONV, f"tbptt: {window},")
    assert [(problem.code, problem.message[:7]) for problem in validate(truncated)] == [("N240", "layer 0")]
    with pytest.raises(NetconfError, match="N240"):
        Network(truncated).step(X, Y)


@pytest.mark.parametrize(
    ("layers", "more", "steps"),
    [
        (f"{CONV}, {{zero_padding1d: [2, 0]}}", "tbptt: 4,", 9),  # the last window has one step
        (f"{{dense: 2}}, {CONV}", "", 2),  # rows have no length that a plan could check
        ("{dense: 2}, {pool1d: 3}", "", 2),
        ("{dense: 2}, {cropping1d: [1, 2]}", "", 2),
    ],
)
def test_too_few_steps_never_reach_a_kernel(layers, more, steps):
    with pytest.raises(NetconfError, match=r"layer \d") as failure:
        Network(config(layers, more)).step(X[..., :steps], Y)
    assert codes(failure) == ["N204"]
