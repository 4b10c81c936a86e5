"""Real DL4J on seeded image networks that no recording holds."""

import numpy as np
import pytest

from netconf import layers
from netconf.builder import Builder
from netconf.shapes import Convolutional
from netconf_runtime import Network
from support import images
from support.slopes import labels_for

pytestmark = pytest.mark.java

# What DL4J fails on, or gets wrong. Finite differences stand in for it there.
NEVER_RUNS = ("batch_norm1d", "batch_norm3d")
RUNS_ONLY_CHANNELS_FIRST = (
    "local1d",
    "global1d",
    "global3d",
    "padding1d",
    "padding3d",
    "cropping1d",
    "cropping3d",
    "upsampling1d",
)
NO_GRADIENT = ("local1d", "local2d", "prelu2d")
NO_DROPOUT = ("prelu2d", "space_to_batch")
CASES = [
    (name, seed)
    for name in images.LAYERS
    for seed in range(0, 8, 2 if name in RUNS_ONLY_CHANNELS_FIRST else 1)
    if name not in NEVER_RUNS
]


@pytest.fixture
def restored(dl4j, tmp_path):
    def restore(net):
        net.save(tmp_path / "model.zip")
        return dl4j.start().ModelSerializer.restoreMultiLayerNetwork(str(tmp_path / "model.zip"))

    return restore


def assert_same(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-7)


def gradient_of(dl4j, model, x, y, label_mask=None):
    model.setInput(dl4j.to_nd(x))
    model.setLabels(dl4j.to_nd(y))
    model.setLayerMaskArrays(None, dl4j.to_nd(label_mask))
    model.computeGradientAndScore()
    return dl4j.to_numpy(model.getGradientsViewArray()).ravel()


def initialised(dl4j, restored, config):
    model = dl4j.start().MultiLayerNetwork(restored(Network(config, "reference")).getLayerWiseConfigurations())
    model.init()
    return model


@pytest.mark.parametrize(("name", "seed"), CASES)
def test_weights_outputs_and_gradient_are_dl4js(dl4j, restored, name, seed):
    config, x = images.draw(name, seed, **({"padding": 0} if name == "pool1d" else {}))
    assert_same(
        Network(config, "reference").params, dl4j.to_numpy(initialised(dl4j, restored, config).params()).ravel()
    )
    net = images.perturbed(config)
    model = restored(net)
    assert_same(net.output(x), dl4j.to_numpy(model.output(dl4j.to_nd(x))))
    channels_last_fails = x.ndim == 3 or getattr(config.layers[1], "lock_gamma_beta", False)
    if name not in NO_GRADIENT and not (seed % 2 and channels_last_fails):
        (y,) = labels_for(net, x)
        assert_same(net.gradient(x, y), gradient_of(dl4j, model, x, y))


@pytest.mark.parametrize("name", ["conv1d", "conv3d", "deconv2d", "deconv3d", "pool2d", "pool3d"])
@pytest.mark.parametrize(("kernel", "stride"), [(1, 3), (2, 5)])
def test_same_mode_skips_places_under_a_long_stride(dl4j, restored, name, kernel, stride):
    config, x = images.draw(name, 2, kernel_size=kernel, stride=stride, dilation=1, padding=0, convolution_mode="Same")
    net = images.perturbed(config)
    assert_same(net.output(x), dl4j.to_numpy(restored(net).output(dl4j.to_nd(x))))


@pytest.mark.parametrize("name", [name for name in images.LAYERS if name not in (*NEVER_RUNS, *NO_DROPOUT)])
@pytest.mark.parametrize("index", [1, 2])
def test_dropout_drops_what_dl4j_drops(dl4j, restored, name, index):
    config, x = images.draw(name, 2)
    confs = list(config.confs)
    confs[index] = confs[index].replace(layer=confs[index].layer.replace(dropout=0.7))
    config = config.replace(confs=confs)
    model, net = initialised(dl4j, restored, config), Network(config, "reference")
    (y,) = labels_for(net, x)
    last = net.plan.steps[-1].slice  # several of DL4J's layers leave dropout out of their input's gradient
    assert_same(net.gradient(x, y)[last], gradient_of(dl4j, model, x, y)[last])


@pytest.mark.parametrize("name", images.HEADS)
@pytest.mark.parametrize("channels_last", [False, True])
def test_image_losses_are_dl4js(dl4j, restored, name, channels_last):
    config, x, y, mask = images.HEADS[name](channels_last)
    mask = None if name == "yolo2" or (name, channels_last) == ("cnn_loss", True) else mask  # DL4J takes none there
    net = images.perturbed(config)
    model = restored(net)
    assert_same(net.output(x), dl4j.to_numpy(model.output(dl4j.to_nd(x))))
    assert_same(net.gradient(x, y, label_mask=mask), gradient_of(dl4j, model, x, y, mask))


@pytest.mark.parametrize(("gamma", "beta"), [(2, 0), (1, 0.5), (2, 0.5)])
def test_a_locked_scale_and_shift_mean_what_they_do_in_dl4j(dl4j, restored, gamma, beta):
    layer = layers.BatchNormalization(lock_gamma_beta=True, gamma=gamma, beta=beta)
    net = images.perturbed(
        Builder(data_type="DOUBLE").chain(images.pointwise(2), layer, input=images.input_type((3, 4), False))
    )
    x = np.random.default_rng(0).normal(size=(2, 2, 3, 4))
    assert_same(net.output(x), dl4j.to_numpy(restored(net).output(dl4j.to_nd(x))))


@pytest.mark.parametrize("data_type", ["FLOAT", "DOUBLE"])
def test_wide_convolutions_on_an_empty_background_are_dl4js(dl4j, restored, data_type):
    """Wide enough for Winograd's transforms. The biases start at zero, so most ReLUs sit exactly on their kink."""
    wide = layers.ConvolutionLayer(n_out=64, kernel_size=3, convolution_mode="Same", activation="relu")
    parts = wide, wide, layers.SubsamplingLayer(kernel_size=2, stride=2), wide, layers.OutputLayer(n_out=3)
    net = Network(Builder(data_type=data_type).chain(*parts, input=Convolutional(height=22, width=22, channels=1)))
    x, y = np.zeros((6, 1, 22, 22), net.dtype), np.eye(3, dtype=net.dtype)[[0, 1, 2] * 2]
    x[..., 7:13, 9:12] = np.random.default_rng(0).random((6, 1, 6, 3))
    model = restored(net)
    assert net.engine.device.tuned
    outputs = net.output(x), dl4j.to_numpy(model.output(dl4j.to_nd(x)))
    for ours, theirs in outputs, (net.gradient(x, y), gradient_of(dl4j, model, x, y)):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-5 * abs(theirs).max())
