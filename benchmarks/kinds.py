"""Ten kinds of network, each a function of its sizes. A seed draws other sizes, which nothing was tuned to."""

import inspect
import random

from netconf import layers
from netconf.builder import Builder, connect
from netconf.shapes import Convolutional, FeedForward, Recurrent
from netconf.updaters import Adam
from netconf.vertices import ElementWiseVertex
from variety import Variant

_SPREAD = 1.5  # a drawn size is within this factor of the usual one
_BUILDER = Builder(updater=Adam(learning_rate=1e-4), activation="relu")
_HEAD = layers.GlobalPoolingLayer(pooling_type="AVG"), layers.OutputLayer(n_out=10)
_NORMALIZED = layers.BatchNormalization(), layers.ActivationLayer(activation="relu")


def _convolution(channels: int, kernel: int = 3, activation: str = "relu") -> layers.Layer:
    return layers.ConvolutionLayer(n_out=channels, kernel_size=kernel, convolution_mode="Same", activation=activation)


def _on_images(batch: int, channels: int, side: int, *hidden: layers.Layer) -> Variant:
    images = Convolutional(height=side, width=side, channels=channels)
    return Variant(_BUILDER.chain(*hidden, *_HEAD, input=images), (batch, channels, side, side))


def _on_sequences(batch: int, inputs: int, steps: int, *parts: layers.Layer) -> Variant:
    return Variant(_BUILDER.chain(*parts, input=Recurrent(size=inputs)), (batch, inputs, steps))


def stacks(batch: int = 8, side: int = 32, width: int = 64) -> Variant:
    """Pairs of 3 x 3 convolutions, as in VGG."""
    pooling = layers.SubsamplingLayer(kernel_size=2, stride=2)
    blocks = [layer for times in (1, 2, 4) for layer in (*[_convolution(width * times)] * 2, pooling)]
    return _on_images(batch, 3, side, *blocks)


def bottlenecks(batch: int = 8, side: int = 28, width: int = 64) -> Variant:
    """ResNet's blocks, with batch normalization and residual sums."""
    vertices = {"block0": _convolution(4 * width)}
    for block in (1, 2):
        narrow = [layer for kernel in (1, 3) for layer in (_convolution(width, kernel, "identity"), *_NORMALIZED)]
        branch = *narrow, _convolution(4 * width, 1, "identity"), layers.BatchNormalization()
        vertices |= {f"branch{block}_{index}": layer for index, layer in enumerate(branch)}
        vertices[f"sum{block}"] = connect(ElementWiseVertex(op="Add"), f"block{block - 1}", list(vertices)[-1])
        vertices[f"block{block}"] = layers.ActivationLayer(activation="relu")
    vertices |= zip(("mean", "out"), _HEAD, strict=True)
    images = Convolutional(height=side, width=side, channels=3)
    return Variant(_BUILDER.graph(inputs={"x": images}, vertices=vertices), (batch, 3, side, side))


def depthwise(batch: int = 8, side: int = 48, width: int = 32) -> Variant:
    """MobileNet's blocks."""
    hidden = [_convolution(width)]
    for stride, times in (1, 2), (2, 4), (1, 4), (2, 8):
        hidden += (
            layers.DepthwiseConvolution2D(kernel_size=3, stride=stride, padding=1, activation="identity"),
            *_NORMALIZED,
        )
        hidden += _convolution(width * times, 1, "identity"), *_NORMALIZED
    return _on_images(batch, 3, side, *hidden)


def decoder(batch: int = 8, side: int = 12, width: int = 32) -> Variant:
    """Upsampling and deconvolution."""
    doubling = layers.Deconvolution2D(n_out=width, kernel_size=4, stride=2, padding=1)
    hidden = _convolution(4 * width), layers.Upsampling2D(size=2), _convolution(2 * width), doubling
    return _on_images(batch, width, side, *hidden, _convolution(width))


def long_conv1d(batch: int = 16, steps: int = 1000, inputs: int = 8, width: int = 64) -> Variant:
    return _on_sequences(batch, inputs, steps, *[layers.Convolution1DLayer(n_out=width, kernel_size=5)] * 3, *_HEAD)


def long_attention(batch: int = 4, steps: int = 512, inputs: int = 64, heads: int = 4, head: int = 32) -> Variant:
    attention = layers.SelfAttentionLayer(n_out=heads * head, n_heads=heads)
    return _on_sequences(batch, inputs, steps, attention, attention, layers.RnnOutputLayer(n_out=10))


def wide_lstm(batch: int = 4, steps: int = 50, inputs: int = 128, width: int = 512) -> Variant:
    lstm = layers.LSTM(n_out=width, activation="tanh")
    return _on_sequences(batch, inputs, steps, lstm, lstm, layers.RnnOutputLayer(n_out=10))


def vocabulary(batch: int = 64, steps: int = 100, words: int = 100_000, width: int = 64) -> Variant:
    """The mean of a text's word vectors."""
    table = layers.EmbeddingSequenceLayer(n_in=words, n_out=width, activation="identity", has_bias=False)
    return _on_sequences(batch, 1, steps, table, *_HEAD)


def sparse(batch: int = 128, inputs: int = 20_000, width: int = 128) -> Variant:
    """Bags of words, in a dense array."""
    config = _BUILDER.chain(layers.DenseLayer(n_out=width), _HEAD[-1], input=FeedForward(size=inputs))
    return Variant(config, (batch, inputs), density=0.002)


def dense(batch: int = 256, inputs: int = 256, width: int = 256) -> Variant:
    config = _BUILDER.chain(*[layers.DenseLayer(n_out=width)] * 3, _HEAD[-1], input=FeedForward(size=inputs))
    return Variant(config, (batch, inputs))


_ALL = stacks, bottlenecks, depthwise, decoder, long_conv1d, long_attention, wide_lstm, vocabulary, sparse, dense
KINDS = {kind.__name__: kind for kind in _ALL}


def sizes(name: str, seed: int | None) -> dict[str, int]:
    """A kind's usual sizes, or with a seed others around them."""
    rng, spread = random.Random(f"{name} {seed}"), 1 if seed is None else _SPREAD
    usual = inspect.signature(KINDS[name]).parameters.values()
    return {size.name: round(size.default * spread ** rng.uniform(-1, 1)) for size in usual}
