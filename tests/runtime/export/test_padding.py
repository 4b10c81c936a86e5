"""Padding in exports. Generated code skips the steps that a MaskZeroLayer takes for it."""

import numpy as np
import pytest

from netconf import layers as nn
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.targets import target_of
from netconf_runtime.keras import import_keras
from netconf_runtime.normalizers import Normalizer, Scaling
from support import TESTS, cases, exports, small

MARKER = -1.5
LSTM = nn.GravesLSTM(n_out=2)


def masked(layer):
    return nn.MaskZeroLayer(underlying=layer, masking_value=MARKER)


LAYERS = {
    "steps": (masked(LSTM), cases.CELL, cases.STEPS_OUT),
    "last_inside": (masked(nn.LastTimeStep(underlying=nn.GRU(n_out=2))), cases.OUT),
    "last_outside": (nn.LastTimeStep(underlying=masked(LSTM)), cases.OUT),
    "both_ways": (masked(nn.Bidirectional(fwd=LSTM)), cases.STEPS_OUT),
    "last_of_both_ways": (nn.LastTimeStep(underlying=nn.Bidirectional(fwd=masked(LSTM), mode="ADD")), cases.OUT),
    "graves_both_ways": (masked(nn.GravesBidirectionalLSTM(n_out=2)), cases.STEPS_OUT),
    **{kind: (masked(nn.GlobalPoolingLayer(pooling_type=kind)), cases.OUT) for kind in ("AVG", "MAX", "PNORM")},
}


def assert_padding_is_skipped(name, path):
    net = small.network(*LAYERS[name])
    net.params = net.params + np.random.default_rng(0).uniform(0, 0.3, net.params.shape)
    x = small.batch()[0].astype(np.float32)
    x[0, :, 4:] = x[1, :, [0, 3]] = x[2] = x[3, :2] = MARKER  # the last example has no padding
    exports.checked(net, path)
    job = Job.of(net, None, normalizer=False, masks=False, streaming=False)
    ((y,),) = target_of(path).load().run(job, path, [Probe([x], [None])])
    np.testing.assert_allclose(y, net.output(x), atol=1e-5)


@exports.needs_gcc
@pytest.mark.slow
@pytest.mark.parametrize("name", LAYERS)
def test_c_skips_padding_wherever_it_lies(name, tmp_path):
    assert_padding_is_skipped(name, tmp_path / "model.c")
    exports.compile_strictly(tmp_path / "model.c", "-fsyntax-only")


@exports.needs_jdk
@pytest.mark.java
@pytest.mark.parametrize("name", ["last_inside", "AVG"])
def test_java_skips_padding_wherever_it_lies(name, tmp_path):
    assert_padding_is_skipped(name, tmp_path / "Model.java")


@exports.needs_gcc
@pytest.mark.slow
@pytest.mark.parametrize("file", ["keras3/masked_through_dense.keras", "keras2/masked_both_ways.h5"])
def test_a_masked_keras_model_goes_on_to_c(file, tmp_path):
    exports.checked(import_keras(TESTS / "runtime/keras/fixtures" / file), tmp_path / "model.c")


@pytest.mark.parametrize("stride", [1, 2])
def test_padded_steps_stay_zero_under_scaled_labels(stride, tmp_path):
    convolution = nn.Convolution1DLayer(n_out=2, kernel_size=2, stride=stride, convolution_mode="Same")
    net = small.network(convolution, nn.RnnOutputLayer(n_out=2, activation="identity", loss="mse"))
    x, mask = small.batch()[0], np.arange(7) < np.array([[7], [4], [2], [6]])
    bare = net.output(x, mask)
    net.normalizer = Normalizer((None,), (Scaling("standardize", np.full(2, 50.0), np.full(2, 3.0)),))
    assert 0 < (bare == 0).mean() < 1
    np.testing.assert_allclose(net.predict(x, mask), np.where(bare == 0, 0, 3 * bare + 50))
    exports.checked(net, tmp_path / "model.onnx", masks=True)
