"""Layers, vertices and pretraining beside real DL4J 1.0.0-M2.1, in settings that the recordings lack."""

import numpy as np
import pytest

from netconf import layers as nn
from netconf import vertices as v
from netconf_runtime import Network
from netconf_runtime.engine.batch import listed
from netconf_runtime.layers.random import Generator
from support import cases
from support.java import Twin
from support.slopes import labels_for

pytestmark = [pytest.mark.java, pytest.mark.usefixtures("plain_numpy")]

CANNOT_RUN = ("gru", "bidirectional_gru", "learned_attention")
# DL4J fails to train these, or takes a gradient that is not the slope of its score.
WRONG_GRADIENTS = (
    *("self_attention", "recurrent_attention", "attention_vertex", "capsules"),
    *("deep_one_class", "normalized_steps", "frozen_normalization", "frozen_vertex", "output_that_is_read"),
)
RUNNABLE = [name for name in cases.CASES if not name.startswith(CANNOT_RUN)]
VARIATIONAL = [name for name in cases.AUTOENCODERS if "autoencoder" not in name]
NOISE = {"dropout": 0.6, "weight_noise": {"weight_noise": {"distribution": {"normal": 0.3}}}}
NOISY = {
    "embedding": lambda **noise: cases.chain(
        cases.FeedForward(size=1), nn.EmbeddingLayer(n_in=5, n_out=2, **noise), cases.OUT
    ),
    "element_wise": lambda **noise: cases.chain(
        cases.VECTOR, cases.DENSE, nn.ElementWiseMultiplicationLayer(**noise), cases.OUT
    ),
    "repeat": lambda **noise: cases.chain(cases.VECTOR, nn.RepeatVector(n=2, **noise), cases.STEPS_OUT),
    "graves": lambda **noise: cases.pooled(nn.GravesBidirectionalLSTM(n_out=2, **noise)),
    "distributed": lambda **noise: cases.pooled(nn.TimeDistributed(underlying=cases.DENSE.replace(**noise))),
    "frozen": lambda **noise: cases.chain(cases.VECTOR, nn.FrozenLayer(layer=cases.DENSE.replace(**noise)), cases.OUT),
    "autoencoder": lambda **noise: cases.chain(cases.VECTOR, nn.AutoEncoder(n_out=2, **noise), cases.OUT),
    "variational": lambda **noise: cases.variational("gaussian", **noise),
    "center": lambda **noise: cases.chain(
        cases.VECTOR, nn.CenterLossOutputLayer(n_out=2, activation="softmax", **noise)
    ),
    "one_class": lambda **noise: cases.chain(cases.VECTOR, nn.OCNNOutputLayer(hidden_size=2, **noise)),
}
FOR_VECTORS = cases.DENSE.replace(dropout=0.6), cases.OUT
FOR_SERIES = cases.CELL.replace(dropout=0.6), cases.STEPS_OUT
DROPPED = {
    "merge": cases.joining(cases.VECTOR, cases.DENSE, v.MergeVertex(), *FOR_VECTORS),
    "merged_series": cases.joining(cases.SERIES, cases.CELL, v.MergeVertex(), *FOR_SERIES),
    "added_series": cases.joining(cases.SERIES, cases.CELL, v.ElementWiseVertex(), *FOR_SERIES),
    "last_step": cases.through(cases.SERIES, cases.CELL, v.LastTimeStepVertex(mask_input="in"), *FOR_VECTORS),
    "reverse": cases.through(cases.SERIES, cases.CELL, v.ReverseTimeSeriesVertex(), *FOR_SERIES),
    "embedding": cases.chain(cases.Recurrent(size=1), nn.EmbeddingSequenceLayer(n_in=6, n_out=3), *FOR_SERIES),
    "variational": cases.chain(cases.VECTOR, nn.VariationalAutoencoder(n_out=3), *FOR_VECTORS),
    "mask": cases.chain(cases.SERIES, cases.CELL, nn.MaskLayer(), *FOR_SERIES),
}


def in_a_type_that_dl4j_runs(name):
    """Its L2NormalizeVertex takes sequences and images only in float32."""
    is_single = name.startswith("normalized")
    net = cases.network(name, data_type="FLOAT" if is_single else "DOUBLE")
    return net, cases.features(net).astype(net.dtype), 1e-5 if is_single else 1e-7


@pytest.mark.parametrize("name", RUNNABLE)
def test_dl4j_predicts_the_same(name, dl4j, tmp_path):
    net, x, tolerance = in_a_type_that_dl4j_runs(name)
    outputs = listed(net.output(x), len(net.plan.outputs))
    for ours, theirs in zip(outputs, Twin(dl4j, net, tmp_path).outputs(x), strict=True):
        np.testing.assert_allclose(ours, theirs[:, None] if theirs.ndim == 1 else theirs, atol=tolerance)


@pytest.mark.parametrize("name", [name for name in RUNNABLE if not name.startswith(WRONG_GRADIENTS)])
def test_dl4j_trains_the_same(name, dl4j, tmp_path):
    net, x, tolerance = in_a_type_that_dl4j_runs(name)
    twin, y = Twin(dl4j, net, tmp_path), net.output(1 - x if x.max() < 1 else x[::-1])
    for _ in range(2):
        twin.step(x, y)
        net.step(x, y)
    np.testing.assert_allclose(net.params, twin.params, atol=tolerance)


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize("name", NOISY)
def test_noise_acts_where_it_does_in_dl4j(name, noise, dl4j, tmp_path):
    if (name, noise) == ("one_class", "dropout"):
        pytest.skip("DL4J fails to train it")
    noisy, quiet = (Network(NOISY[name](**given)()) for given in ({noise: NOISE[noise]}, {}))
    quiet.params = noisy.params
    x = cases.features(quiet)
    y, twin = labels_for(quiet, x), Twin(dl4j, noisy, tmp_path)
    calm = pytest.approx(quiet.score(x, y), rel=1e-7)
    assert (noisy.step(x, y)[0] == calm) == (twin.step(x, y) == calm)


@pytest.mark.parametrize("name", DROPPED)
def test_dropout_after_a_node_drops_what_dl4j_drops(name, dl4j, tmp_path):
    net = Network(DROPPED[name]())
    x, twin = cases.features(net), Twin(dl4j, net, tmp_path)
    y = net.output(x[::-1])
    twin.reseed()
    net.engine.random = Generator.seeded(net.plan.seed)
    assert net.step(x, y) == pytest.approx([twin.step(x, y)])


@pytest.mark.parametrize("name", VARIATIONAL)
def test_pretraining_takes_the_steps_of_dl4j(name, dl4j, tmp_path):
    is_single = name == "gaussian"  # DL4J takes several samples only in float32
    net = cases.network(name, data_type="FLOAT" if is_single else "DOUBLE")
    net = net.transfer(net.config.with_layer(0, updater={"adam": 0.01}, l2=0.1))
    x, twin = cases.features(net).astype(net.dtype), Twin(dl4j, net, tmp_path)
    twin.reseed()
    net.engine.random = Generator.seeded(net.plan.seed)
    for _ in range(3):
        twin.model.pretrainLayer(0, dl4j.to_nd(x))
        assert net.autoencoder().step(x) == pytest.approx(
            [twin.model.getLayer(0).score()], rel=1e-5 if is_single else 1e-6
        )
    np.testing.assert_allclose(net.params, twin.params, atol=1e-5 if is_single else 1e-6)


@pytest.mark.parametrize("name", VARIATIONAL)
def test_reconstruction_is_that_of_dl4j(name, dl4j, tmp_path):
    net = cases.network(name)
    x, ours, twin = cases.features(net, examples=1), net.autoencoder(), Twin(dl4j, net, tmp_path)
    theirs, codes = twin.model.getLayer(0), ours.encode(x)
    np.testing.assert_allclose(ours.decode(codes), dl4j.to_numpy(theirs.generateAtMeanGivenZ(dl4j.to_nd(codes))), 1e-6)
    twin.reseed()
    if theirs.hasLossFunction():
        found, expected = ours.scores(x), theirs.reconstructionError(dl4j.to_nd(x))
    else:  # one sample for one example takes the same draws
        found, expected = ours.log_probability(x, samples=1), theirs.reconstructionLogProbability(dl4j.to_nd(x), 1)
    np.testing.assert_allclose(found, dl4j.to_numpy(expected).ravel(), 1e-5)


@pytest.mark.parametrize("name", ["element_wise", "merged_images"])
def test_dl4j_trains_a_transferred_model_alike(name, dl4j, tmp_path):
    net = cases.network(name).transfer(freeze=-2, head=[cases.DENSE, cases.OUT.replace(n_out=2)])
    x, twin = cases.features(net), Twin(dl4j, net, tmp_path)
    y = labels_for(net, x)
    assert net.step(x, y) == pytest.approx([twin.step(x, y)])
    np.testing.assert_allclose(net.params, twin.params, atol=1e-7)
