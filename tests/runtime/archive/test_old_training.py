"""A file of an old release trains as that release trained it."""

import numpy as np
import pytest

import netconf
from netconf_runtime import Network
from support.configs import recorded_training

# DL4J's faults: Adam's bias correction was one step behind, and leaky ReLU had one slope forward and another backward.
MISTRAINED = {"0.5.0": ("adam", "adam_l1_l2", "leaky"), "0.7.1": ("leaky",)}


@pytest.mark.parametrize("release", ["0.5.0", "0.7.1", "0.8.0", "0.9.1", "1.0.0-beta2", "1.0.0-beta3"])
def test_outputs_scores_and_parameters_are_those_of_the_release(release):
    record = recorded_training(release)
    x, labels, params = (np.array(record[name], np.float32) for name in ("x", "labels", "params"))
    for name, case in record["cases"].items():
        net = Network(netconf.loads(case["json"]), "numpy", params)
        np.testing.assert_allclose(net.output(x), case["output"], atol=1e-5, err_msg=name)
        if name in MISTRAINED.get(release, ()):
            continue
        scores = net.fit(x, labels, epochs=4).scores
        np.testing.assert_allclose(net.params, case["params_after"], atol=1e-4, err_msg=name)
        if name != "whole_batch":  # from 0.6 to 0.9, its score was divided by the batch all the same
            np.testing.assert_allclose(scores, case["scores"], atol=1e-4, err_msg=name)
