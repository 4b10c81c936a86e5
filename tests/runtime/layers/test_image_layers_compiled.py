"""In float32 and on kernels, each image layer trains as its definition does in float64."""

import numpy as np
import pytest

from netconf_runtime import Network
from support import images
from support.slopes import labels_for

pytestmark = pytest.mark.slow


def assert_trains_alike(config, x, y=None, **masks):
    exact = images.perturbed(config)
    y = labels_for(exact, x) if y is None else y
    expected = exact.gradient(x, y, **masks)
    net = Network(config.replace(data_type="FLOAT"), backend="numpy", params=exact.params)
    net.step(x, y, **masks)  # from here on it uses the kernels
    net.params = exact.params
    np.testing.assert_allclose(net.gradient(x, y, **masks), expected, rtol=0, atol=1e-4 * abs(expected).max())


@pytest.mark.parametrize("seed", [0, 3])
@pytest.mark.parametrize("name", images.LAYERS)
def test_layer(name, seed):
    config, x = images.draw(name, seed)
    assert_trains_alike(config, x, feature_mask=images.ragged_mask(x, seed % 2) if seed else None)


@pytest.mark.parametrize("name", images.HEADS)
def test_loss(name):
    config, x, y, mask = images.HEADS[name](False)
    assert_trains_alike(config, x, y, label_mask=mask)
