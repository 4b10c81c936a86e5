"""DL4J's own integration test of a convolutional network. Those on MNIST and on Shakespeare lack their data here."""

import numpy as np
import pytest

from netconf_runtime import Network
from netconf_runtime.archive.nd4j import DataInput
from netconf_runtime.layers.random import Generator, memory_positions


@pytest.fixture
def net(shared):
    return Network.load(
        shared / "corpus/models/KonduitAI__dl4j-test-resources__integration_Cnn3dSynthetic.zip", "reference"
    )


@pytest.fixture
def folder(shared):
    return shared / "corpus/reference/integration/Cnn3dSynthetic"


@pytest.fixture
def batch(net):
    """What ND4J's generator and then Java's draw from the seed 12345."""
    positions = memory_positions(net.backend, (2, 3, 8, 8, 8), range(5))
    return Generator.seeded(12345).uniform(net.backend, positions), np.eye(10)[[1, 0]]


def assert_as_stored(values, path):
    stored = DataInput(path.read_bytes()).array().reshape(values.shape)
    np.testing.assert_allclose(values, stored, rtol=0, atol=1e-5 * np.abs(stored).max())


def test_predictions(net, folder, batch):
    assert_as_stored(net.output(batch[0]), folder / "predictions/output_0_0.bin")


def test_gradient(net, folder, batch):
    assert_as_stored(net.gradient(*batch), folder / "flattenedGradients.bin")


def test_training_curve_and_trained_parameters(net, folder, batch):
    curve = np.loadtxt(folder / "trainingCurve.csv", delimiter=",", ndmin=1)
    np.testing.assert_allclose(net.fit(*batch).scores, curve, rtol=1e-5)
    assert_as_stored(net.params, folder / "paramsPostTrain.bin")
