"""Models that real Keras has just trained go through netconf, and on to real DL4J."""

import importlib
import importlib.util

import numpy as np
import pytest

from netconf import MultiLayerConfiguration
from netconf_runtime import Network
from netconf_runtime.keras import import_keras
from support.keras_files import FIXTURES, assert_gives_keras_outputs

pytestmark = [pytest.mark.keras, pytest.mark.usefixtures("plain_numpy")]


@pytest.fixture(scope="module")
def trained(keras, tmp_path_factory):
    """The .keras file of every model. Beside each are the same model as .h5, and its inputs and outputs."""
    models, folder = importlib.import_module("support.keras_models"), tmp_path_factory.mktemp("trained")
    for name in models.MODELS:
        models.record(name, folder / f"{name}.keras", folder / f"{name}.h5")
    return sorted(folder.glob("*.keras"))


def test_netconf_gives_the_outputs_of_keras(trained, subtests):
    for path in [*trained, *(path.with_suffix(".h5") for path in trained)]:
        with subtests.test(path.name):
            import_keras(path).save(path.with_suffix(".zip"))
            assert_gives_keras_outputs(Network.load(path.with_suffix(".zip")).output, path)


def in_dl4j(dl4j, net, path):
    net.save(path)
    serializer = dl4j.start().ModelSerializer
    is_chain = isinstance(net.config, MultiLayerConfiguration)
    model = (serializer.restoreMultiLayerNetwork if is_chain else serializer.restoreComputationGraph)(str(path))

    def output(x):
        results = model.output(*map(dl4j.to_nd, x if isinstance(x, list) else [x]))
        return [dl4j.to_numpy(y) for y in ([results] if is_chain else results)]

    return output


@pytest.mark.java
def test_dl4j_gives_the_outputs_of_keras(trained, dl4j, subtests, tmp_path):
    recorded = [path for path in FIXTURES.glob("keras2/*") if path.suffix != ".npz"]
    nets = {path: import_keras(path) for path in [*trained, *recorded]}
    nets = {path: net for path, net in nets.items() if "N812" not in [note.code for note in net.notes]}
    assert len(nets) >= 40
    for path, net in nets.items():
        with subtests.test(path.name):
            assert_gives_keras_outputs(in_dl4j(dl4j, net, tmp_path / "model.zip"), path)


@pytest.mark.java
def test_dl4j_starts_again_after_a_masked_step_inside_a_sequence(dl4j, tmp_path):
    output = in_dl4j(dl4j, import_keras(FIXTURES / "keras3" / "masked_lstm.keras"), tmp_path / "model.zip")
    x = np.random.default_rng(0).normal(size=(2, 3, 6)).astype("float32")
    x[..., 2] = 0
    np.testing.assert_allclose(output(x), output(x[..., 3:]), atol=1e-6)


@pytest.mark.parametrize(
    ("optimizer", "settings", "loss", "activation"),
    [
        ("SGD", {"momentum": 0.8, "nesterov": True}, "binary_crossentropy", "sigmoid"),
        ("Adagrad", {"clipnorm": 0.05}, "mse", "relu"),
        ("AdamW", {"weight_decay": 0.1, "clipvalue": 0.01}, "categorical_crossentropy", "softmax"),
        ("RMSprop", {"rho": 0.8, "epsilon": 1e-12}, "mae", "linear"),
    ],
)
def test_training_takes_the_steps_that_keras_takes(keras, tmp_path, optimizer, settings, loss, activation):
    keras.utils.set_random_seed(0)
    penalty = keras.regularizers.L1L2(0.001, 0.01)
    cell = keras.layers.LSTM(3, return_sequences=True, kernel_regularizer=penalty, recurrent_regularizer=penalty)
    last = keras.layers.Dense(2, activation, kernel_constraint=keras.constraints.MaxNorm(0.8))
    model = keras.Sequential([keras.Input((4, 2)), cell, last])
    if "clipnorm" in settings or "clipvalue" in settings:  # DL4J adds the penalties after it clips, and Keras before
        model = keras.Sequential([keras.Input((4, 2)), keras.layers.LSTM(3), last])
    rate = keras.optimizers.schedules.ExponentialDecay(0.02, 2, 0.5)
    model.compile(getattr(keras.optimizers, optimizer)(rate, **settings), loss)
    random = np.random.default_rng(0)
    x, y = random.normal(size=(5, 4, 2)), random.dirichlet([1, 1], (5, *model.output_shape[1:-1]))
    model.save(tmp_path / "before.keras")
    for _ in range(3):
        model.train_on_batch(x, y)
    model.save(tmp_path / "after.keras")
    net, after = import_keras(tmp_path / "before.keras"), import_keras(tmp_path / "after.keras")
    distance = np.abs(after.params - net.params).max()
    net.fit(np.moveaxis(x, -1, 1), np.moveaxis(y, -1, 1), epochs=3)
    assert not net.notes
    np.testing.assert_allclose(net.params, after.params, atol=0.01 * distance)
