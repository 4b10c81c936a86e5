"""A network for each further kind of layer or batch, at a size that people use."""

from typing import Any, NamedTuple

from netconf import layers
from netconf.builder import Builder, connect
from netconf.network import Configuration
from netconf.shapes import Convolutional, FeedForward, Recurrent
from netconf.updaters import RmsProp
from netconf.vertices import ElementWiseVertex


class Variant(NamedTuple):
    config: Configuration
    shape: tuple[int, ...]
    """Of the batch."""
    is_masked: bool = False
    density: float = 1
    """The share of the features that are not zero."""


def builder(**settings: Any) -> Builder:
    return Builder(updater=RmsProp(learning_rate=1e-4), activation="tanh", **settings)


def _sequences(*hidden: layers.Layer, **settings: Any) -> Variant:
    config = builder(**settings).chain(*hidden, layers.RnnOutputLayer(n_out=10), input=Recurrent(size=64))
    return Variant(config, (32, 64, 50))


def _dropout() -> Variant:
    hidden = [layers.DenseLayer(n_out=size, activation="relu", dropout=0.8) for size in (500, 100)]
    return Variant(builder().chain(*hidden, layers.OutputLayer(n_out=10), input=FeedForward(size=784)), (64, 784))


def _embedding() -> Variant:
    table = layers.EmbeddingSequenceLayer(n_in=10_000, n_out=64, activation="identity", has_bias=False)
    parts = table, layers.LastTimeStep(underlying=layers.LSTM(n_out=64)), layers.OutputLayer(n_out=2)
    return Variant(builder().chain(*parts, input=Recurrent(size=1)), (32, 1, 100))


def _conv1d() -> Variant:
    convolutions = [layers.Convolution1DLayer(n_out=64, kernel_size=5, activation="relu")] * 2
    head = layers.GlobalPoolingLayer(pooling_type="AVG"), layers.OutputLayer(n_out=10)
    return Variant(builder().chain(*convolutions, *head, input=Recurrent(size=16)), (32, 16, 200))


def _convolution(channels: int, activation: str) -> layers.Layer:
    return layers.ConvolutionLayer(n_out=channels, kernel_size=3, convolution_mode="Same", activation=activation)


_IMAGES, _IMAGE_BATCH = Convolutional(height=32, width=32, channels=3), (32, 3, 32, 32)
_POOLING = layers.SubsamplingLayer(kernel_size=2, stride=2)


def _batch_normalization() -> Variant:
    after = layers.BatchNormalization(), layers.ActivationLayer(activation="relu"), _POOLING
    blocks = [layer for channels in (32, 64) for layer in (_convolution(channels, "identity"), *after)]
    return Variant(builder().chain(*blocks, layers.OutputLayer(n_out=10), input=_IMAGES), _IMAGE_BATCH)


def _residual() -> Variant:
    vertices = {"stem": _convolution(32, "relu"), "sum0": _POOLING}
    for block in (1, 2):
        vertices |= {
            f"inner{block}": _convolution(32, "relu"),
            f"outer{block}": _convolution(32, "identity"),
            f"sum{block}": connect(ElementWiseVertex(op="Add"), f"sum{block - 1}", f"outer{block}"),
        }
    vertices |= {"mean": layers.GlobalPoolingLayer(pooling_type="AVG"), "out": layers.OutputLayer(n_out=10)}
    return Variant(builder().graph(inputs={"x": _IMAGES}, vertices=vertices), _IMAGE_BATCH)


def vgg() -> Variant:
    """Wide 3 x 3 convolutions, which suit cuDNN best. It is sized for a GPU."""
    blocks = [layer for channels in (64, 128, 256) for layer in (*[_convolution(channels, "relu")] * 2, _POOLING)]
    images = Convolutional(height=64, width=64, channels=3)
    return Variant(builder().chain(*blocks, layers.OutputLayer(n_out=10), input=images), (64, 3, 64, 64))


VARIANTS = {
    "graves": lambda: _sequences(*[layers.GravesLSTM(n_out=128)] * 2),
    "gru": lambda: _sequences(*[layers.GRU(n_out=128)] * 2),
    "simple": lambda: _sequences(*[layers.SimpleRnn(n_out=128)] * 2),
    "bidirectional": lambda: _sequences(layers.Bidirectional(fwd=layers.LSTM(n_out=128))),
    "masked": lambda: _sequences(*[layers.LSTM(n_out=128)] * 2)._replace(is_masked=True),
    "dropout": _dropout,
    "embedding": _embedding,
    "conv1d": _conv1d,
    "batchnorm": _batch_normalization,
    "residual": _residual,
    "attention": lambda: _sequences(*[layers.SelfAttentionLayer(n_out=128, n_heads=4)] * 2),
    "float64": lambda: _sequences(*[layers.LSTM(n_out=128)] * 2, data_type="DOUBLE"),
}
