"""Autoencoders: pretraining, reconstruction and anomaly scores."""

import numpy as np
import pytest

from netconf import NetconfError
from netconf import layers as nn
from netconf_runtime import Network
from netconf_runtime.normalizers import Normalizer, Scaling
from support import cases, small
from support.slopes import STEP

# Points near a line, and one far from it.
USUAL = np.random.default_rng(0).random((64, 1)) * [0.8, 0.6, -0.7, 0.2] + [0.1, 0.2, 0.85, 0.4]
ODD = np.array([[0.9, 0.1, 0.9, 0.95]])


@pytest.mark.parametrize("name", cases.AUTOENCODERS)
def test_the_gradient_of_pretraining_is_the_slope_of_its_loss(name):
    net = cases.network(name)
    engine = net.autoencoder().engine
    batch = net.engine.intake(net.backend, cases.features(net), np.array([[1], [0], [1]]))

    def loss(params):
        net.params = params
        return float(engine.loss(net.backend, batch, training=True))

    start, rng = net.params.copy(), np.random.default_rng(0)
    loss(start)
    gradient = engine.gradient.copy()
    for param in engine.plan.steps[-1].params:
        direction = np.zeros_like(start)
        direction[param.slice] = rng.normal(size=param.size)
        slope = (loss(start + STEP * direction) - loss(start - STEP * direction)) / (2 * STEP)
        assert gradient[param.slice] @ direction[param.slice] == pytest.approx(slope, rel=1e-5, abs=1e-8), param.name


@pytest.mark.parametrize(
    "layer",
    [
        nn.AutoEncoder(n_out=2, activation="sigmoid", corruption_level=0.05, loss_function="MSE"),
        nn.AutoEncoder(n_out=2, corruption_level=0),
        nn.VariationalAutoencoder(
            n_out=1, encoder_layer_sizes=[8], decoder_layer_sizes=[8], output_distribution="gaussian"
        ),
    ],
)
def test_an_odd_example_has_the_highest_score(layer, tmp_path):
    net = small.network(layer, input=small.vectors(4))
    net.pretrain(USUAL, epochs=300)
    net.save(tmp_path / "model.zip")
    *usual, odd = Network.load(tmp_path / "model.zip", "reference").anomaly_scores(np.vstack([USUAL, ODD]))
    assert odd > max(usual)


def test_each_layer_trains_alone_and_the_networks_own_training_is_untouched():
    net = small.network(
        cases.DENSE, nn.AutoEncoder(n_out=3), nn.AutoEncoder(n_out=2), cases.OUT, input=small.vectors(4)
    )
    before = net.params.copy()
    net.autoencoder(2).fit(USUAL)
    assert [(net.params != before)[step.slice].any() for step in net.plan.steps] == [False, False, True, False]
    histories = net.pretrain(USUAL, epochs=2, batch_size=16)
    assert {name: len(history.scores) for name, history in histories.items()} == {"layer1": 8, "layer2": 8}
    assert (net.iteration, net.epoch, net.updater_state.any()) == (0, 0, False)


def test_training_with_labels_leaves_the_decoder_alone_and_does_not_penalize_it():
    net = cases.network("gaussian")
    net, y = net.transfer(net.config.with_layer(0, l2=0.1)), np.eye(3)[np.arange(64) % 3]
    net.pretrain(USUAL)
    decoder = np.concatenate([np.arange(net.plan.size)[p.slice] for p in net.plan.params if p.pretrain_only])
    score = net.score(USUAL, y)
    net.params[decoder] = 5
    assert net.step(USUAL, y) == pytest.approx([score])
    assert (net.params[decoder] == 5).all()


def test_a_score_does_not_depend_on_the_other_examples():
    net = cases.network("composite")
    np.testing.assert_allclose(net.anomaly_scores(USUAL)[[7, 2]], net.anomaly_scores(USUAL[[7, 2]]))


def test_anomaly_scores_take_raw_values():
    net = cases.network("bernoulli")
    net.normalizer = Normalizer((Scaling.of_pixels(),))
    np.testing.assert_allclose(net.anomaly_scores(USUAL * 255), -net.autoencoder().log_probability(USUAL))


def test_a_sequence_scores_the_mean_of_its_steps():
    net, (x, _) = small.network(nn.AutoEncoder(n_out=2), cases.STEPS_OUT), small.batch()
    mask = np.arange(7) < np.array([[7], [3], [5], [1]])
    alone = [net.anomaly_scores(x[[index], :, :length])[0] for index, length in enumerate(mask.sum(axis=1))]
    np.testing.assert_allclose(net.anomaly_scores(x, mask), alone)


@pytest.mark.parametrize(
    ("name", "call", "message"),
    [
        ("element_wise", lambda net: net.pretrain(USUAL), "no layer to pretrain"),
        ("element_wise", lambda net: net.anomaly_scores(USUAL), "has no autoencoder"),
        ("autoencoder", lambda net: net.autoencoder(1), "layer 1 is no autoencoder"),
        ("autoencoder", lambda net: net.transfer(freeze=0).pretrain(USUAL), "not frozen"),
        ("plain_loss", lambda net: net.autoencoder().log_probability(USUAL), "gives no probability"),
        ("gaussian", lambda net: net.autoencoder().decode(USUAL), r"decodes arrays of \[batch, 2\]"),
        ("gaussian", lambda net: net.pretrain(USUAL * np.nan), "features hold NaN"),
    ],
)
def test_misuse_is_explained(name, call, message):
    with pytest.raises(NetconfError, match=message):
        call(cases.network(name))
