"""Seeded networks around one image layer, in settings that the recordings lack."""

import numpy as np

from netconf import layers, shapes
from netconf.builder import Builder
from netconf_runtime import Network

MODES = ("Truncate", "Same")
POOLS = ("MAX", "AVG", "PNORM")
FORMATS = {1: ("NCW", "NWC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}
CONVOLUTIONS = {1: layers.Convolution1DLayer, 2: layers.ConvolutionLayer, 3: layers.Convolution3D}


class Draw:
    """Random settings for a layer with `rank` axes of time or space."""

    def __init__(self, rank, seed):
        self.rank = rank
        self.rng = np.random.default_rng(seed)

    def one(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def numbers(self, least, most, count=None):
        return tuple(self.rng.integers(least, most + 1, count or self.rank).tolist())

    def window(self, *modes):
        mode = self.one(*MODES, *modes)
        settings = {"kernel_size": self.numbers(2, 3), "stride": self.numbers(1, 3), "dilation": self.numbers(1, 2)}
        if mode == "Truncate":
            settings["padding"] = self.numbers(0, 1)
        settings = {name: value[0] if self.rank == 1 else value for name, value in settings.items()}
        return settings | {"convolution_mode": mode}

    def weighted(self, *modes):
        return self.window(*modes) | {"has_bias": self.one(True, False), "activation": "tanh"}

    def pooling(self):
        return self.window() | {
            "pooling_type": self.one(*POOLS),
            "pnorm": self.one(2, 3),
            "avg_pool_include_pad_in_divisor": self.one(True, False),
        }

    def global_pooling(self):
        return layers.GlobalPoolingLayer(pooling_type=self.one(*POOLS, "SUM"), pnorm=self.one(1, 2, 3))

    def batch_norm(self):
        locks = self.one(True, False)
        return layers.BatchNormalization(use_log_std=self.one(True, False), lock_gamma_beta=locks, gamma=1.5, beta=0.2)


# By name: the rank of the input, and how to draw the layer.
LAYERS = {
    "conv1d": (1, lambda d: layers.Convolution1DLayer(n_out=3, **d.weighted("Causal"))),
    "conv2d": (2, lambda d: layers.ConvolutionLayer(n_out=3, **d.weighted())),
    "conv3d": (3, lambda d: layers.Convolution3D(n_out=3, **d.weighted())),
    "deconv2d": (2, lambda d: layers.Deconvolution2D(n_out=3, **d.weighted())),
    "deconv3d": (3, lambda d: layers.Deconvolution3D(n_out=3, **d.weighted())),
    "depthwise": (2, lambda d: layers.DepthwiseConvolution2D(depth_multiplier=d.one(1, 3), **d.weighted())),
    "separable": (2, lambda d: layers.SeparableConvolution2D(n_out=3, depth_multiplier=d.one(1, 3), **d.weighted())),
    "local1d": (1, lambda d: layers.LocallyConnected1D(n_out=3, **d.weighted())),
    "local2d": (2, lambda d: layers.LocallyConnected2D(n_out=3, **d.weighted())),
    "pool1d": (1, lambda d: layers.Subsampling1DLayer(**d.pooling())),
    "pool2d": (2, lambda d: layers.SubsamplingLayer(**d.pooling())),
    "pool3d": (3, lambda d: layers.Subsampling3DLayer(pooling_type=d.one("MAX", "AVG", "SUM"), **d.window())),
    "global1d": (1, Draw.global_pooling),
    "global2d": (2, Draw.global_pooling),
    "global3d": (3, Draw.global_pooling),
    "padding1d": (1, lambda d: layers.ZeroPadding1DLayer(padding=d.numbers(0, 2, 2))),
    "padding2d": (2, lambda d: layers.ZeroPaddingLayer(padding=d.numbers(0, 2, 4))),
    "padding3d": (3, lambda d: layers.ZeroPadding3DLayer(padding=d.numbers(0, 2, 6))),
    "cropping1d": (1, lambda d: layers.Cropping1D(cropping=d.numbers(0, 2, 2))),
    "cropping2d": (2, lambda d: layers.Cropping2D(cropping=d.numbers(0, 2, 4))),
    "cropping3d": (3, lambda d: layers.Cropping3D(cropping=d.numbers(0, 2, 6))),
    "upsampling1d": (1, lambda d: layers.Upsampling1D(size=d.one(2, 3))),
    "upsampling2d": (2, lambda d: layers.Upsampling2D(size=d.numbers(1, 3))),
    "upsampling3d": (3, lambda d: layers.Upsampling3D(size=d.numbers(1, 2))),
    "space_to_depth": (2, lambda d: layers.SpaceToDepthLayer(block_size=2)),
    "space_to_batch": (2, lambda d: layers.SpaceToBatchLayer(blocks=(2, d.one(1, 2)), padding=((1, 1), (0, 2)))),
    "batch_norm1d": (1, Draw.batch_norm),
    "batch_norm2d": (2, Draw.batch_norm),
    "batch_norm3d": (3, Draw.batch_norm),
    "local_response": (2, lambda d: layers.LocalResponseNormalization(n=d.one(2, 3, 5), beta=d.one(0.75, 0.6))),
    "prelu1d": (1, lambda d: layers.PReLULayer(shared_axes=d.one(None, (1,), (2,)))),
    "prelu2d": (2, lambda d: layers.PReLULayer(shared_axes=d.one(None, (1,), (2, 3), (1, 2)))),
}


def input_type(extent, channels_last, channels=2):
    kind = shapes.KINDS[len(extent) + 1](format=FORMATS[len(extent)][channels_last])
    return kind.with_extent(extent).with_features(channels)


def pointwise(rank, outputs=4):
    """A first layer, whose gradient tests the input gradient of the next."""
    return CONVOLUTIONS[rank](n_out=outputs, kernel_size=1, activation="tanh")


def perturbed(config, backend="reference"):
    """A network in which no bias is zero and no gain is one."""
    net = Network(config, backend)
    net.params += np.random.default_rng(0).uniform(-0.3, 0.3, net.params.shape)
    return net


def draw(name, seed, fixed=True, **settings):
    """A configuration and a batch for it. Odd seeds have the channels last. Unless `fixed`, any lengths fit."""
    rank, make = LAYERS[name]
    drawn = Draw(rank, seed)
    layer = make(drawn).replace(**settings)
    extent = [length + length % 2 if name.startswith("space") else length for length in drawn.numbers(6, 9)]
    kind = input_type(extent, seed % 2)
    is_sequence = rank == 1 and not name.startswith("global")
    pooled = [] if fixed or name.startswith("global") else [layers.GlobalPoolingLayer(pooling_type="PNORM")]
    head = (layers.RnnOutputLayer if is_sequence and fixed else layers.OutputLayer)(
        n_out=2, activation="identity", loss="l2"
    )
    builder = Builder(data_type="DOUBLE", seed=seed + 1)
    config = builder.chain(pointwise(rank), layer, *pooled, head, input=kind)
    return config, drawn.rng.normal(size=(3, *kind.shape))


def ragged_mask(x, channels_last):
    """It hides the far corner of each example, and more of each next one."""
    near = np.indices(x.shape).sum(axis=0) < sum(x.shape) // 2
    return near.any(axis=-1 if channels_last else 1, keepdims=x.ndim > 3)


def _scored(head, channels, labels, channels_last):
    """A configuration, features, these labels (given with their channels last), and a label mask."""
    rng, extent = np.random.default_rng(0), labels.shape[1:-1]
    kind = input_type(extent, channels_last)
    config = Builder(data_type="DOUBLE").chain(pointwise(len(extent), channels), head, input=kind)
    mask = 1.0 * (rng.random((*labels.shape[:-1], 1)) < 0.6)
    labels, mask = (array if channels_last else np.moveaxis(array, -1, 1) for array in (labels, mask))
    return config, rng.normal(size=(len(labels), *kind.shape)), labels, mask


def _segmentation(head, *extent):
    labels = np.eye(3)[np.random.default_rng(1).integers(3, size=(2, *extent))]
    return lambda channels_last: _scored(head(activation="softmax", loss="mcxent"), 3, labels, channels_last)


def _detection(channels_last):
    rng, labels = np.random.default_rng(1), np.zeros((3, 4, 5, 7))
    for example, row, column in zip(*np.nonzero(rng.random(labels.shape[:-1]) < 0.3), strict=True):
        centre, size = rng.random(2) + np.array([column, row]), rng.uniform(0.3, 3, 2)
        labels[example, row, column] = *(centre - size / 2), *(centre + size / 2), *np.eye(3)[rng.integers(3)]
    head = layers.Yolo2OutputLayer(
        bounding_boxes=[[1, 2], [2.5, 1]], lambda_no_obj=0.3, loss_class_predictions="mcxent"
    )
    return _scored(head, 16, labels, channels_last)


HEADS = {
    "cnn_loss": _segmentation(layers.CnnLossLayer, 4, 5),
    "cnn3d_loss": _segmentation(layers.Cnn3DLossLayer, 2, 4, 5),
    "yolo2": _detection,
}
