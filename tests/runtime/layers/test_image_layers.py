"""Image and convolutional layers in settings that the recordings lack."""

import numpy as np
import pytest

from netconf import NetconfError, layers, preprocessors, shapes
from netconf.builder import Builder
from netconf_runtime import Network
from support import images
from support.slopes import assert_gradient_is_slope, labels_for

BUILDER = Builder(data_type="DOUBLE")
# These give no result for an example of another size, or mix the examples of a batch.
NEED_ONE_SIZE = ("local", "prelu", "space_to_batch")


def random(*shape):
    return np.random.default_rng(0).normal(size=shape)


def padded_batch(x, channels_last, seed):
    """Each example's own part of `x`, the batch with NaN around those parts, and its mask."""
    rng = np.random.default_rng(seed)
    extent = x.shape[1:-1] if channels_last else x.shape[2:]
    regions = [[slice(start := rng.integers(2) * 2, start + rng.choice([6, 8])) for _ in extent] for _ in x]
    regions = [(*region, slice(None)) if channels_last else (slice(None), *region) for region in regions]
    large = [11 + (len(extent) == 2)] * len(extent)
    values = rng.normal(size=(len(x), *large, 2) if channels_last else (len(x), 2, *large))
    batch = np.full(values.shape, np.nan)
    for example, source, region in zip(batch, values, regions, strict=True):
        example[region] = source[region]
    mask = np.isfinite(batch).all(axis=-1 if channels_last else 1, keepdims=len(extent) > 1)
    return [example[region][None] for example, region in zip(batch, regions, strict=True)], batch, mask


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", images.LAYERS)
def test_gradient_is_the_slope_of_the_loss(name, seed):
    config, x = images.draw(name, seed)
    net = images.perturbed(config)
    mask = images.ragged_mask(x, seed % 2) if seed >= 2 else None
    assert_gradient_is_slope(net, x, labels_for(net, x), feature_mask=mask)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", [name for name in images.LAYERS if not name.startswith(NEED_ONE_SIZE)])
def test_padding_changes_no_result(name, seed):
    config, x = images.draw(name, seed, fixed=False)
    net = images.perturbed(config)
    alone, batch, mask = padded_batch(x, seed % 2, seed)
    np.testing.assert_allclose(net.output(batch, mask), np.concatenate([net.output(each) for each in alone]))
    if not name.startswith("batch_norm"):
        y = np.eye(2)[[0, 1, 0]]
        gradients = [net.gradient(each, label[None]) for each, label in zip(alone, y, strict=True)]
        np.testing.assert_allclose(net.gradient(batch, y, mask), sum(gradients), atol=1e-10)


def test_batch_statistics_leave_out_padding():
    head = layers.BatchNormalization(), layers.RnnOutputLayer(n_out=2)
    net = images.perturbed(BUILDER.chain(images.pointwise(1), *head, input=shapes.Recurrent(size=2)))
    x, mask = random(2, 2, 7), np.arange(7) < np.array([[7], [3]])
    (y,) = labels_for(net, x)
    joined = [np.concatenate([array[:1], array[1:, :, :3]], axis=2) for array in (x, y)]
    np.testing.assert_allclose(net.gradient(x, y, mask), net.gradient(*joined), atol=1e-12)


def test_a_constant_channel_trains_for_ever():
    config = Builder().chain(
        layers.BatchNormalization(decay=0.01), layers.OutputLayer(n_out=2), input=shapes.FeedForward(size=2)
    )
    net = Network(config, "reference")
    net.fit([[1, 0], [1, 1]], np.eye(2), epochs=40)
    assert np.isfinite(net.params).all()


def test_a_sequence_shorter_than_the_kernel_keeps_one_window():
    parts = layers.Convolution1DLayer(n_out=3, kernel_size=4), layers.GlobalPoolingLayer(), layers.OutputLayer(n_out=2)
    net = images.perturbed(BUILDER.chain(*parts, input=shapes.Recurrent(size=2)))
    x = np.pad(random(1, 2, 2), [(0, 0), (0, 0), (5, 2)])
    np.testing.assert_allclose(net.output(x[..., :7], x[:, 0, :7] != 0), net.output(x[..., 5:]))


def convolving_steps(mode):
    convolution = layers.Convolution1DLayer(n_out=3, kernel_size=3, dilation=2, convolution_mode=mode)
    parts = convolution, images.pointwise(1), layers.RnnOutputLayer(n_out=2)
    return images.perturbed(BUILDER.chain(*parts, input=shapes.Recurrent(size=2)))


def test_a_causal_convolution_streams():
    net, x = convolving_steps("Causal"), random(3, 2, 9)
    pieces = [net.rnn_time_step(piece) for piece in np.split(x, [1, 3], axis=2)]
    np.testing.assert_allclose(np.concatenate(pieces, axis=2), net.output(x))


def test_a_convolution_that_looks_ahead_refuses_to_stream():
    with pytest.raises(NetconfError, match="N406"):
        convolving_steps("Same").rnn_time_step(random(3, 2, 9))


@pytest.mark.parametrize("kind", ["MAX", "AVG", "SUM", "PNORM"])
def test_a_window_that_holds_only_padding_gives_zero(kind):
    pooling = layers.SubsamplingLayer(pooling_type=kind, pnorm=2, kernel_size=1, stride=1, padding=1)
    net, x = (
        Network(BUILDER.chain(pooling, input=images.input_type((3, 4), False)), "reference"),
        abs(random(2, 2, 3, 4)),
    )
    np.testing.assert_allclose(net.output(x), np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]))


def test_global_pooling_refuses_the_axis_of_channels():
    config = BUILDER.chain(images.pointwise(2), layers.GlobalPoolingLayer(), input=images.input_type((4, 4), False))
    last = config.confs[1].replace(layer=config.layers[1].replace(pooling_dimensions=(1, 3)))
    with pytest.raises(NetconfError, match="N420"):
        Network(config.replace(confs=(config.confs[0], last)), "reference")


@pytest.mark.parametrize("name", images.HEADS)
@pytest.mark.parametrize("channels_last", [False, True])
def test_the_gradient_of_an_image_loss_is_its_slope(name, channels_last):
    config, x, y, mask = images.HEADS[name](channels_last)
    net = images.perturbed(config)
    assert_gradient_is_slope(net, x, y)
    assert_gradient_is_slope(net, x, y, label_mask=mask)


def test_yolo_says_what_its_labels_hold():
    config, x, y, _ = images.HEADS["yolo2"](False)
    with pytest.raises(NetconfError, match=r"(?s)N421.*\[3, 7, 4, 5\], not \[3, 6, 4, 5\].*corners"):
        Network(config, "reference").score(x, y[:, 1:])


@pytest.mark.parametrize("flat_input", [False, True])
def test_images_may_come_flat_or_whole(flat_input):
    if flat_input:
        first, kind = images.pointwise(2), shapes.ConvolutionalFlat(height=3, width=4, channels=2)
    else:
        first, kind = layers.DenseLayer(n_out=3), images.input_type((3, 4), False)
    net, x = Network(BUILDER.chain(first, layers.OutputLayer(n_out=2), input=kind), "reference"), random(5, 2, 3, 4)
    np.testing.assert_array_equal(net.output(x), net.output(x.reshape(5, -1)))


@pytest.mark.parametrize("pooled", [False, True])
def test_masked_frames_of_a_video_change_nothing(pooled):
    size = {"input_height": 4, "input_width": 5, "num_channels": 2}
    frames = [preprocessors.RnnToCnnPreProcessor(**size), layers.ConvolutionLayer(n_out=3, kernel_size=2)]
    frames += [layers.GlobalPoolingLayer(), layers.DenseLayer(n_out=3)] * pooled
    parts = *frames, layers.Bidirectional(fwd=layers.LSTM(n_out=3)), layers.RnnOutputLayer(n_out=2)
    net = images.perturbed(BUILDER.chain(*parts, input=shapes.Recurrent(size=40)))
    x, mask = random(2, 40, 6), np.arange(6) < np.array([[6], [4]])
    np.testing.assert_allclose(net.output(x, mask)[1:, :, :4], net.output(x[1:, :, :4]))
    assert_gradient_is_slope(net, x, labels_for(net, x), feature_mask=mask)


def test_preprocessors_compose():
    rows = preprocessors.CnnToFeedForwardPreProcessor(input_height=3, input_width=4, num_channels=4)
    image = preprocessors.FeedForwardToCnnPreProcessor(input_height=2, input_width=3, num_channels=8)
    parts = images.pointwise(2), rows, image, layers.ActivationLayer(activation="identity")
    net = Network(
        BUILDER.chain(*parts, layers.CnnLossLayer(loss="l2"), input=images.input_type((3, 4), False)), "reference"
    )
    x = random(2, 2, 3, 4)
    first = Network(BUILDER.chain(parts[0], input=images.input_type((3, 4), False)), "reference", params=net.params)
    np.testing.assert_array_equal(net.output(x), first.output(x).reshape(2, 8, 2, 3))
    assert_gradient_is_slope(net, x, labels_for(net, x))


@pytest.mark.parametrize("name", images.HEADS)
def test_a_loss_without_labels_says_so(name):
    config, x, *_ = images.HEADS[name](False)
    with pytest.raises(NetconfError, match="needs labels"):
        images.perturbed(config).gradient(x, None)
