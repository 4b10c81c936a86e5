"""Real DL4J computes the same corrections from a forecast's zip."""

import numpy as np
import pytest

from netconf_runtime import Model
from netconf_runtime.data import read_data
from support.datafiles import whole
from support.java import Twin

pytestmark = [pytest.mark.java, pytest.mark.usefixtures("plain_numpy")]


@pytest.mark.parametrize("rows", [100, 700], ids=["linear", "with a hidden layer"])
def test_the_network_of_a_forecast(rows, dl4j, tmp_path):
    table = {"v": np.random.default_rng(0).normal(size=rows).cumsum()}
    net = Model(backend="numpy").fit(table, label="v", ahead=5, epochs=3).network
    x = whole(read_data(net, table)).x[:8]
    assert np.abs(net.output(x)).max() > 1e-3
    np.testing.assert_allclose(Twin(dl4j, net, tmp_path).outputs(x)[0], net.output(x), atol=1e-5)
