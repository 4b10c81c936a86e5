"""Training beside real DL4J 1.0.0-M2.1, in settings that the recordings lack."""

import numpy as np
import pytest

from netconf import constraints, distributions, noise, regularization, schedules, updaters
from netconf.layers import (
    LSTM,
    Bidirectional,
    DenseLayer,
    DropoutLayer,
    GravesLSTM,
    LastTimeStep,
    OutputLayer,
    RnnOutputLayer,
    SimpleRnn,
)
from netconf_runtime import Network
from support import small

pytestmark = pytest.mark.java

STEPS = RnnOutputLayer(n_out=2, activation="softmax")
ROWS = OutputLayer(n_out=2, activation="softmax")
DENSE = {"layers": (DenseLayer(n_out=5), DenseLayer(n_out=4), ROWS), "input": small.vectors()}
FALLING = schedules.ExponentialSchedule(schedule_type="ITERATION", initial_value=0.05, gamma=0.8)

RESUMED = {
    "lstm with adam": {},
    "float32": {"data_type": "FLOAT"},
    "every recurrent layer": {"layers": (GravesLSTM(n_out=3), Bidirectional(fwd=SimpleRnn(n_out=2)), STEPS)},
    "last step": {"layers": (LastTimeStep(underlying=LSTM(n_out=3)), ROWS), "updater": updaters.Nadam()},
    "schedule": DENSE | {"updater": updaters.Nesterovs(learning_rate_schedule=FALLING)},
    "bias updater": DENSE | {"updater": updaters.AMSGrad(), "bias_updater": updaters.AdaDelta()},
    "penalties": DENSE | {"regularization": (regularization.L1Regularization(coefficient=FALLING),)},
    "clipped halves": {"layers": (Bidirectional(fwd=LSTM(n_out=2)), STEPS), "gradient_normalization": "ClipL2PerLayer"},
    "short back length": {"tbptt": 7, "tbptt_back_length": 3},
    "columns of unit norm": DENSE | {"constraints": (constraints.UnitNormConstraint(dimensions=(0,)),)},
    "bias of unit norm": {
        "layers": (
            DenseLayer(n_out=4, constraints=(constraints.UnitNormConstraint(params=("b",), dimensions=(0,)),)),
            ROWS,
        ),
        "input": small.vectors(),
    },
}

NOISY = {
    "dense": DENSE | {"dropout": 0.7},
    "gaussian dropout": DENSE | {"dropout": noise.GaussianDropout(rate=0.2)},
    "gaussian noise": DENSE | {"dropout": noise.GaussianNoise(stddev=0.3)},
    "alpha": DENSE | {"dropout": noise.AlphaDropout(p=0.8)},
    "weight noise": DENSE | {"weight_noise": noise.WeightNoise(distribution=distributions.NormalDistribution(std=0.1))},
    "lstm": {"layers": (LSTM(n_out=4, dropout=0.7), LSTM(n_out=3, dropout=0.7), STEPS)},
    "simple rnn": {"layers": (SimpleRnn(n_out=4), SimpleRnn(n_out=3, dropout=0.7), STEPS)},
    "spatial": {"layers": (LSTM(n_out=4), LSTM(n_out=3, dropout=noise.SpatialDropout(p=0.7)), STEPS)},
    "dropout layer": {"layers": (LSTM(n_out=4), DropoutLayer(dropout=0.7), LSTM(n_out=3), STEPS)},
    "dense between": {"layers": (LSTM(n_out=4), DenseLayer(n_out=3, dropout=0.7), LSTM(n_out=3, dropout=0.7), STEPS)},
    "last step": {"layers": (LastTimeStep(underlying=LSTM(n_out=3)), ROWS.replace(dropout=0.7))},
}


def built(case):
    settings = dict(case)
    net = small.network(*settings.pop("layers", ()), **settings)
    x, _ = small.batch((4, *(length or 7 for length in net.plan.inputs[0].type.shape)))
    _, y = small.batch(net.output(x).shape)
    return net, x.astype(net.dtype), y.astype(net.dtype)


def initialised(dl4j, net):
    java = dl4j.start()
    theirs = java.MultiLayerNetwork(java.MultiLayerConfiguration.fromJson(net.config.to_json()))
    theirs.init()
    return theirs


@pytest.mark.parametrize("name", RESUMED)
def test_dl4j_goes_on_from_a_model_that_netconf_trained(name, dl4j, tmp_path):
    net, x, y = built(RESUMED[name])
    tolerance = 1e-6 if net.dtype == np.float64 else 1e-5
    net.fit(x, y, epochs=3)
    net.save(tmp_path / "model.zip")
    theirs = dl4j.start().ModelSerializer.restoreMultiLayerNetwork(str(tmp_path / "model.zip"))
    np.testing.assert_allclose(dl4j.to_numpy(theirs.output(dl4j.to_nd(x))), net.output(x), atol=tolerance)
    for _ in range(3):
        theirs.fit(dl4j.to_nd(x), dl4j.to_nd(y))
        net.fit(x, y)
    np.testing.assert_allclose(dl4j.to_numpy(theirs.params()), net.params, atol=tolerance)


def test_dl4j_loads_a_trained_model_whose_updater_state_it_cannot_read(dl4j, tmp_path):
    net, x, y = built({"layers": (Bidirectional(fwd=LastTimeStep(underlying=LSTM(n_out=3))), ROWS)})
    net.fit(x, y)
    net.save(tmp_path / "model.zip")
    theirs = dl4j.start().ModelSerializer.restoreMultiLayerNetwork(str(tmp_path / "model.zip"))
    np.testing.assert_allclose(dl4j.to_numpy(theirs.output(dl4j.to_nd(x))), net.output(x), atol=1e-6)
    np.testing.assert_array_equal(Network.load(tmp_path / "model.zip").updater_state, net.updater_state)


@pytest.mark.parametrize("name", NOISY)
@pytest.mark.usefixtures("plain_numpy")
def test_the_seed_gives_the_noise_of_dl4j(name, dl4j):
    net, x, y = built(NOISY[name])
    theirs = initialised(dl4j, net)
    for _ in range(3):
        theirs.fit(dl4j.to_nd(x), dl4j.to_nd(y))
        assert net.step(x, y) == pytest.approx([theirs.score()], rel=1e-5)


@pytest.mark.usefixtures("plain_numpy")
def test_dl4j_drops_the_same_connections_but_trains_them_all_the_same(dl4j):
    net, x, y = built(DENSE | {"weight_noise": noise.DropConnect(weight_retain_prob=0.7)})
    theirs, before = initialised(dl4j, net), net.params.copy()
    theirs.fit(dl4j.to_nd(x), dl4j.to_nd(y))
    assert net.step(x, y) == pytest.approx([theirs.score()])
    kept, their_params = net.params != before, dl4j.to_numpy(theirs.params())
    np.testing.assert_allclose(their_params[kept], net.params[kept], atol=1e-6)
    assert (their_params != before)[~kept].any()


def test_adabelief_takes_the_steps_of_the_native_operation(dl4j):
    """DL4J cannot train a network with it, but the operation beneath works."""
    import jpype

    dl4j.start()

    net, x, y = built(DENSE | {"updater": updaters.AdaBelief(learning_rate=0.01), "mini_batch": False})
    operation = jpype.JClass("org.nd4j.linalg.api.ops.impl.updaters.AdaBeliefUpdater")
    java, (spread, mean) = dl4j.start(), (dl4j.to_nd(0 * net.params) for _ in range(2))
    for iteration in range(3):
        before, change = net.params.copy(), dl4j.to_nd(net.gradient(x, y))
        java.Nd4j.exec_(operation(change, spread, mean, 0.01, 0.9, 0.999, 1e-14, iteration))
        net.step(x, y)
        np.testing.assert_allclose(before - net.params, dl4j.to_numpy(change), atol=1e-8)
