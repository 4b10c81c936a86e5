"""What is particular to embeddings, masks, GRU, frozen layers and the one-class output."""

import numpy as np
import pytest

from netconf import NetconfError
from netconf import layers as nn
from netconf.shapes import FeedForward, Recurrent
from netconf_runtime import Network
from netconf_runtime.layers.parameters import view
from support import cases, small
from support.cases import CELL, DENSE, OUT, SERIES, STEPS_OUT, VECTOR

INDICES, CLASSES = np.array([[0, 5, 2, 2], [1, 1, 3, 4]]), np.eye(3)[:2]


@pytest.mark.parametrize("index", [6, -1, 0.5])
@pytest.mark.parametrize("method", ["output", "score", "gradient", "step"])
def test_an_index_outside_the_vocabulary_is_refused(method, index):
    net = cases.network("embedded_rows")
    before, x = net.params.copy(), np.where(INDICES == 3, index, INDICES)
    with pytest.raises(NetconfError, match=f"layer 0 has a vocabulary of 6, but an index is {index}"):
        getattr(net, method)(*[x] if method == "output" else [x, CLASSES])
    np.testing.assert_array_equal(net.params, before)


@pytest.mark.parametrize("name", ["embedded_rows", "embedded_series"])
def test_indices_may_have_a_feature_axis_or_not(name):
    net = cases.network(name)
    np.testing.assert_array_equal(net.output(INDICES), net.output(INDICES[:, None]))


def test_rows_of_indices_stream_and_are_cut_into_windows():
    config = cases.chain(FeedForward(), nn.EmbeddingSequenceLayer(n_in=6, n_out=3), CELL, STEPS_OUT)()
    net = Network(config.replace(backprop_type="TruncatedBPTT", tbptt_fwd_length=3, tbptt_back_length=3), "reference")
    whole = net.output(INDICES)
    pieces = [net.rnn_time_step(part) for part in np.split(INDICES, 2, axis=1)]
    np.testing.assert_allclose(np.concatenate(pieces, axis=2), whole)
    assert len(net.step(INDICES, whole)) == 2


def test_the_last_step_is_found_by_the_masking_value():
    net = Network(
        cases.chain(SERIES, nn.LastTimeStep(underlying=nn.MaskZeroLayer(underlying=CELL)), OUT)(), "reference"
    )
    x, _ = small.batch()
    np.testing.assert_allclose(net.output(np.pad(x, [(0, 0), (0, 0), (1, 2)])), net.output(x))


def test_an_embedding_may_be_masked_by_its_index():
    layer = nn.MaskZeroLayer(underlying=nn.EmbeddingSequenceLayer(n_in=6, n_out=3))
    net = Network(cases.chain(Recurrent(size=1), layer)(), "reference")
    np.testing.assert_array_equal(net.output(INDICES[:, None]).any(axis=1), INDICES != 0)


def textbook_gru(x, W, RW, b, rb):
    """torch.nn.GRU's equations, with the columns in the order update, reset, candidate."""
    h, outputs = np.zeros((len(x), len(RW))), []
    for step in x.transpose(2, 0, 1):
        (xz, xr, xn), (hz, hr, hn) = np.split(step @ W + b, 3, axis=1), np.split(h @ RW + rb, 3, axis=1)
        z, r = 1 / (1 + np.exp(-xz - hz)), 1 / (1 + np.exp(-xr - hr))
        h = (1 - z) * np.tanh(xn + r * hn) + z * h
        outputs.append(h)
    return np.stack(outputs, axis=2)


@pytest.mark.parametrize("bidirectional", [False, True])
def test_gru_follows_its_equations(bidirectional):
    layer = nn.Bidirectional(fwd=nn.GRU(n_out=4)) if bidirectional else nn.GRU(n_out=4)
    net, (x, _) = Network(cases.chain(SERIES, layer)(), "reference"), small.batch()
    net.params = np.random.default_rng(0).normal(size=net.plan.size)
    arrays = [view(net.params, param) for param in net.plan.params]
    expected = textbook_gru(x, *arrays[:4])
    if bidirectional:
        expected = np.concatenate([expected, textbook_gru(x[..., ::-1], *arrays[4:])[..., ::-1]], axis=1)
    np.testing.assert_allclose(net.output(x), expected, atol=1e-12)


def test_a_gru_that_resets_first_has_true_gradients_and_streams():
    net = Network(cases.pooled(nn.GRU(n_out=2, reset_after=False))(), "reference")
    random = np.random.default_rng(0)
    x, y, mask = random.normal(size=(2, 3, 4)), np.eye(3)[:2], np.array([[1, 1, 1, 0], [0, 1, 1, 1]])
    start, direction = net.params.copy(), random.normal(size=net.plan.size)
    net.fit(x, y, feature_mask=mask)
    slope, scores = (start - net.params) @ direction / 0.05, []
    for step in (1e-6, -1e-6):
        net.params = start + step * direction
        scores.append(net.score(x, y, feature_mask=mask))
    assert slope == pytest.approx((scores[0] - scores[1]) / 2e-6, 1e-5)
    net = Network(cases.chain(cases.SERIES, nn.GRU(n_out=2, reset_after=False), cases.STEPS_OUT)(), "reference")
    np.testing.assert_allclose(
        np.concatenate([net.rnn_time_step(x[..., :1]), net.rnn_time_step(x[..., 1:])], 2), net.output(x)
    )


def test_a_gru_is_refused_for_a_dl4j_release(tmp_path):
    with pytest.raises(NetconfError, match="GRU"):
        cases.network("bidirectional_gru").save(tmp_path / "model.zip", "M2.1")


@pytest.mark.parametrize(
    ("frozen", "changes"),
    [
        (nn.FrozenLayer(layer=nn.BatchNormalization()), [False, False, True]),
        (nn.FrozenLayerWithBackprop(underlying=nn.BatchNormalization()), [True, False, True]),
    ],
)
def test_a_frozen_layer_keeps_its_weights_and_statistics(frozen, changes):
    net = Network(cases.chain(VECTOR, DENSE, frozen, OUT)(), "reference")
    before = net.params.copy()
    net.fit(*small.batch((5, 4), classes=3))
    assert [(net.params != before)[step.slice].any() for step in net.plan.steps] == changes


def test_a_one_class_network_needs_no_labels_and_puts_a_share_nu_over_its_threshold(tmp_path):
    net = cases.network("one_class")
    x = cases.features(net, examples=200)
    net.fit(x, epochs=40, batch_size=200)
    net.save(tmp_path / "model.zip")
    assert (Network.load(tmp_path / "model.zip", "reference").anomaly_scores(x) > 0).mean() == pytest.approx(
        0.3, abs=0.05
    )


def test_other_outputs_need_labels():
    with pytest.raises(NetconfError, match="needs labels"):
        cases.network("element_wise").fit(np.ones((2, 4)))
