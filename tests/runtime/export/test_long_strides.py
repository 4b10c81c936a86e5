"""Under a stride much longer than the window, DL4J's mode Same skips the first places. ONNX and Keras skip none."""

import numpy as np
import pytest

from netconf import NetconfError
from netconf_runtime.export import export
from netconf_runtime.keras import import_keras
from support import exports, images
from support.keras_files import architecture, layer, refusal

SLIDING = "conv1d", "conv2d", "conv3d", "depthwise", "separable", "pool1d", "pool2d", "pool3d"


def network(name, seed, fixed=True):
    """With lengths of 6 to 9, of which 0 to 3 places are skipped."""
    window = {"kernel_size": 1 + seed % 2, "stride": (9, 4, 5)[seed % 3], "dilation": 1, "padding": 0}
    window |= {"pooling_type": ("MAX", "AVG")[seed % 2]} if name.startswith("pool") else {}
    window |= {"avg_pool_include_pad_in_divisor": False} if name in ("pool1d", "pool2d") else {}
    config, x = images.draw(name, seed, fixed, convolution_mode="Same", **window)
    return images.perturbed(config), [x.shape[1:]]


@pytest.mark.parametrize("name", [*SLIDING, "local1d", "local2d", "deconv2d", "deconv3d"])
def test_onnx_skips_as_dl4j_does(name, tmp_path):
    pytest.importorskip("onnxruntime", reason="needs the `onnx` extra")
    for seed in range(1 + name.startswith("deconv"), 4):
        net, _ = network(name, seed, fixed=seed < 2)
        for masks in {False, name in ("conv1d", "pool1d")}:
            exports.checked(net, tmp_path / "model.onnx", masks=masks)


@exports.needs_gcc
@pytest.mark.parametrize("name", ["conv1d", "pool1d", "conv2d", "deconv2d"])
def test_c_skips_as_dl4j_does(name, tmp_path):
    exports.checked(network(name, seed=0)[0], tmp_path / "model.c")


@pytest.mark.keras
@pytest.mark.usefixtures("plain_numpy")
@pytest.mark.parametrize("name", SLIDING)
def test_keras_agrees_in_both_directions(name, tmp_path):
    for seed in range(4):
        net, shapes = network(name, seed)
        exports.checked(net, tmp_path / "model.keras", input_shapes=shapes)
        if seed % 2 == 0:  # an imported model has its channels first
            x = np.random.default_rng(0).normal(size=(2, *shapes[0]))
            np.testing.assert_allclose(import_keras(tmp_path / "model.keras").output(x), net.output(x), atol=1e-5)


def test_an_export_to_keras_needs_the_length(tmp_path):
    with pytest.raises(NetconfError, match=r"(?s)N323.*stride.*shape"):
        export(network("conv1d", seed=0)[0], tmp_path / "model.keras", check=False)


@pytest.mark.parametrize(("steps", "size", "wanted"), [(10, 2, [1, 6]), (10, 1, [0, 5]), (None, 1, [0, 5])])
def test_an_imported_window_starts_at_the_first_step(steps, size, wanted, tmp_path):
    pooling = layer("MaxPooling1D", pool_size=[size], strides=[5], padding="same")
    net = import_keras(architecture(tmp_path, [steps, 1], pooling))
    assert net.output(np.arange(10.0).reshape(1, 1, 10)).ravel().tolist() == wanted


def test_an_import_needs_the_length(tmp_path):
    pooling = layer("MaxPooling1D", pool_size=[2], strides=[5], padding="same")
    (problem,) = refusal(architecture(tmp_path, [None, 1], pooling))
    assert (problem.code, "stride" in problem.message) == ("N805", True)
