"""What netconf has trained on padded batches predicts the same on them in real DL4J."""

import numpy as np
import pytest

from support import padded
from support.java import Twin
from support.padded import MASK, X, Y, counted

pytestmark = [pytest.mark.java, pytest.mark.usefixtures("plain_numpy")]

RIGHT = padded.REWRITTEN | padded.SOUND


@pytest.mark.parametrize("name", RIGHT)
def test_padding_changes_nothing(name, dl4j, tmp_path):
    net = padded.trained(RIGHT[name])
    twin = Twin(dl4j, net, tmp_path)
    np.testing.assert_allclose(counted(twin.outputs(X, MASK)[0]), net.output(X, MASK), atol=1e-5)
    np.testing.assert_allclose(twin.outputs(X[:1])[0], net.output(X[:1]), atol=1e-5)


def test_dl4j_trains_the_form_further(dl4j, tmp_path):
    twin = Twin(dl4j, padded.trained(RIGHT["bidirectional"]), tmp_path)
    scores = [twin.step(X, Y) for _ in range(5)]
    assert scores[-1] < scores[0]


@pytest.mark.parametrize("name", padded.LEAKING)
def test_a_layer_that_is_named_needs_unpadded_sequences(name, dl4j, tmp_path):
    net = padded.trained(padded.LEAKING[name][0])
    twin, wanted = Twin(dl4j, net, tmp_path), net.output(X, MASK)
    assert abs(twin.outputs(X, MASK)[0] - wanted).max() > 1e-4
    np.testing.assert_allclose(twin.outputs(X[2:, :, :4])[0], wanted[2:], atol=1e-5)
