"""Real DL4J predicts the same from the zip of each recipe that `init` writes."""

import numpy as np
import pytest

from netconf_runtime import Model
from netconf_runtime.data import read_data
from support.java import Twin
from support.recipes import CASES

pytestmark = pytest.mark.java


@pytest.mark.parametrize("name", CASES)
def test_dl4j_predicts_the_same(dl4j, name, tmp_path):
    data, options = CASES[name]()
    net = Model().fit(data, epochs=2, **options).network
    x, _, mask, _ = read_data(net, data, **options).batch(np.arange(6), net.normalizer)
    (found,), own = Twin(dl4j, net, tmp_path).outputs(x, mask), net.output(x, mask)
    counted = 1 if mask is None or own.ndim == 2 else mask[:, None]
    np.testing.assert_allclose(found * counted, own * counted, atol=1e-5)
