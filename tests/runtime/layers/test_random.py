"""DL4J's generator, and the laws of what is drawn from it."""

from dataclasses import replace

import numpy as np
import pytest

from netconf import distributions, noise
from netconf.layers import DenseLayer, DropoutLayer, LossLayer, OutputLayer
from netconf_runtime.backend import Backend
from netconf_runtime.layers.random import Generator, parameter_positions
from support import small

HOST = Backend("float64")


def positions(*shape):
    return np.arange(np.prod(shape), dtype=np.uint32).reshape(shape)


def test_the_stream_of_seed_123():
    random = Generator.seeded(123)
    np.testing.assert_allclose(random.uniform(HOST, positions(7))[:3], [0.29160392, 0.7323724, 0.49368656], 1e-7)
    assert (random.high, random.low) == (0x482D642A, 0x08079F79)
    np.testing.assert_allclose(Generator.seeded(123).normal(HOST, positions(8))[:2], [0.9655644, -0.4574004], 1e-6)


def test_binomial_values_have_their_mean_and_variance():
    law = distributions.BinomialDistribution(number_of_trials=5, probability_of_success=0.4)
    values = Generator.seeded(1).sample(HOST, law, positions(50_000))
    assert set(values) == set(range(6))
    assert (values.mean(), values.var()) == pytest.approx((2, 1.2), rel=0.03)


@pytest.mark.parametrize("shape", [(4, 9), (9, 4), (5, 5)])
def test_orthogonal_matrices_are_orthogonal(shape):
    values = Generator.seeded(1).sample(HOST, distributions.OrthogonalDistribution(gain=2), positions(*shape))
    np.testing.assert_allclose(np.linalg.svd(values, compute_uv=False), 2)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "law",
    [
        distributions.NormalDistribution(mean=1, std=2),
        distributions.TruncatedNormalDistribution(mean=0, std=1),
        distributions.BinomialDistribution(number_of_trials=3, probability_of_success=0.4),
        distributions.OrthogonalDistribution(gain=1),
    ],
)
def test_pieces_hold_the_values_of_one_draw(law, order):
    weights = DenseLayer(n_in=23_001, n_out=3).params()[0]
    weights, whole, by_piece = replace(weights, order=order), Generator.seeded(5), Generator.seeded(5)
    wanted, pieces = whole.sample(HOST, law, parameter_positions(HOST, weights)), by_piece.pieces(HOST, law, weights)
    assert by_piece == whole
    np.testing.assert_array_equal(np.concatenate(list(pieces)), wanted.ravel(order))


def test_alpha_dropout_keeps_the_mean_and_variance_of_its_input():
    layers = DropoutLayer(dropout=noise.AlphaDropout(p=0.8)), LossLayer(activation="identity", loss="l2")
    net = small.network(
        DenseLayer(n_out=50, activation="identity", weight_init="identity"), *layers, input=small.vectors(50)
    )
    x = np.random.default_rng(0).normal(size=(2000, 50))
    assert net.step(x, np.zeros_like(x))[0] / 50 == pytest.approx(1, rel=0.02)


def test_noise_is_for_training_alone():
    noisy = {"dropout": 0.5, "weight_noise": noise.DropConnect(weight_retain_prob=0.5, apply_to_biases=True)}
    layers = DenseLayer(n_out=4, bias_init=1.0), OutputLayer(n_out=2, activation="softmax")
    net, quiet = small.network(*layers, input=small.vectors(), **noisy), small.network(*layers, input=small.vectors())
    x, y = small.batch((4, 3))
    assert net.score(x, y) == quiet.score(x, y)
    assert net.step(x, y) != quiet.step(x, y)
