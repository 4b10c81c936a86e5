import numpy as np
import pytest

import netconf
from netconf import formats
from netconf import keras_preprocessors as keras
from netconf import layers as nn
from netconf_runtime import Network
from support import cases
from support.slopes import assert_gradient_is_slope, labels_for


def test_beta7_has_them_in_another_package():
    config = cases.CASES["keras_reshapes"]()
    text = config.to_json(release="beta7")
    assert keras.PACKAGE not in text
    assert netconf.loads(text).to_json() == text
    assert netconf.loads(text).to_json(release="M2.1") == config.to_json()
    assert formats.source_release(netconf.loads(text)).label == "1.0.0-beta7"


def test_before_beta7_channels_come_first():
    reshape = keras.ReshapePreprocessor(source_shape=[4], target_shape=[1, 4], format="NCW")
    config = cases.chain(cases.VECTOR, reshape, cases.CELL, cases.STEPS_OUT)()
    old = config.to_json(release="beta7").replace('"format" : "NCW"', '"miniBatchSize" : 0')
    assert netconf.loads(old) == config
    with pytest.raises(netconf.NetconfError, match="ReshapePreprocessor"):
        config.to_json(release="beta2")


@pytest.mark.parametrize(
    ("preprocessor", "code"),
    [
        (keras.ReshapePreprocessor(source_shape=[4], target_shape=[5]), "N201"),
        (keras.ReshapePreprocessor(source_shape=[4], target_shape=[-1, 2]), "N205"),
        (keras.PermutePreprocessor(permutation_indices=[2]), "N205"),
        (keras.KerasFlattenRnnPreprocessor(depth=2, ts_length=2), "N202"),
    ],
)
def test_shape_errors(preprocessor, code):
    with pytest.raises(netconf.NetconfError) as refusal:
        cases.chain(cases.VECTOR, cases.DENSE, preprocessor, cases.OUT)()
    assert [problem.code for problem in refusal.value.diagnostics] == [code]


def test_the_gradient_passes_back_through_the_inverse_permutation():
    cycle = keras.PermutePreprocessor(permutation_indices=[2, 3, 1])
    net = Network(cases.chain(cases.IMAGE, cases.CONVOLUTION, cycle, cases.CONVOLUTION, cases.OUT)(), backend="numpy")
    x = cases.features(net)
    assert_gradient_is_slope(net, x, labels_for(net, x))


@pytest.mark.parametrize("name", ["keras_reshapes", "keras_permute"])
def test_a_file_that_does_not_state_its_input_predicts_the_same(name):
    net = cases.network(name)
    read = Network(netconf.loads(net.config.to_json()), backend="numpy")
    read.params = net.params
    x = cases.features(net)
    np.testing.assert_array_equal(read.output(x), net.output(x))


def test_stored_variances_are_listed_for_dl4j():
    config = cases.chain(cases.VECTOR, nn.BatchNormalization(use_log_std=False), cases.OUT)()
    assert config.confs[0].variables == ("gamma", "beta", "mean", "var")
    assert "initialized" not in config.to_short()
    unlisted = config.replace(confs=[conf.replace(variables=()) for conf in config.confs])
    assert unlisted.to_json(release="M2.1") == config.to_json()
