"""Steps that run as an epilogue give the bits that they give one by one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netconf import layers
from netconf.builder import Builder, connect
from netconf.shapes import Convolutional, FeedForward, Recurrent
from netconf.vertices import ElementWiseVertex
from netconf_runtime import Network
from netconf_runtime.engine import executor
from netconf_runtime.engine.fusion import fuse

SAME = {"n_out": 3, "kernel_size": 3, "convolution_mode": "Same"}
IMAGE_HEADS = [
    layers.ConvolutionLayer(**SAME),
    layers.SeparableConvolution2D(**SAME, activation="relu"),
    layers.Deconvolution2D(**SAME, activation="identity"),
    layers.DepthwiseConvolution2D(kernel_size=1),
]
# The input's type and shape, the layers that take an epilogue, and what comes before the output layer.
FAMILIES = [
    (FeedForward(size=3), (5, 3), [layers.DenseLayer(n_out=3, has_layer_norm=norm) for norm in (False, True)], []),
    (Convolutional(height=4, width=5, channels=3), (2, 3, 4, 5), IMAGE_HEADS, [layers.GlobalPoolingLayer()]),
    (Recurrent(size=3), (2, 3, 6), [layers.Convolution1DLayer(**SAME)], [layers.GlobalPoolingLayer()]),
]
LINKS = [layers.BatchNormalization(), layers.DropoutLayer(dropout=0.7), layers.ActivationLayer(activation="relu")]
LINKS += [layers.ActivationLayer(activation="sigmoid", dropout=0.8)]
LINKS += [ElementWiseVertex(op=op) for op in ("Add", "Product", "Subtract")]


@st.composite
def graphs(draw):
    kind, shape, heads, ending = draw(st.sampled_from(FAMILIES))
    nodes, frozen = draw(st.lists(st.sampled_from(heads * 2 + LINKS), max_size=6)), draw(st.integers(0, 7))
    names, vertices = ["x"], {}
    for index, node in enumerate([draw(st.sampled_from(heads)), *nodes]):
        if isinstance(node, ElementWiseVertex):
            vertex = connect(node, *draw(st.permutations([names[-1], draw(st.sampled_from(names))])))
        else:
            vertex = layers.FrozenLayer(layer=node) if index < frozen else node
        names.append(f"step{index}")
        vertices[names[-1]] = vertex
    vertices |= {f"end{index}": layer for index, layer in enumerate([*ending, layers.OutputLayer(n_out=2)])}
    mask = np.tri(2, 6, 3) if isinstance(kind, Recurrent) and draw(st.booleans()) else None
    return Builder(activation="tanh").graph(inputs={"x": kind}, vertices=vertices), shape, mask


def assert_fusing_changes_nothing(backend, config, shape, mask):
    x, y = np.random.default_rng(0).normal(size=shape), np.eye(2)[np.arange(shape[0]) % 2]

    def history():
        net = Network(config, backend)
        net.params += np.random.default_rng(1).random(net.params.size) / 4
        return [[net.step(x, y, mask), net.output(x, mask), net.score(x, y, mask)] for _ in range(2)]

    fused = history()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(executor, "fuse", lambda plan, stages, training: stages)
        np.testing.assert_equal(fused, history())


@given(graphs())
def test_on_numpy(graph):
    assert_fusing_changes_nothing("reference", *graph)


@pytest.mark.slow
@settings(max_examples=15)
@given(graphs())
def test_on_the_kernels(graph):
    assert_fusing_changes_nothing("numpy", *graph)


def test_a_residual_block_is_one_stage():
    vertices = {"convolution": IMAGE_HEADS[0], "norm": LINKS[0], "sum": connect(LINKS[4], "x", "norm"), "end": LINKS[2]}
    engine = Network(Builder().graph(inputs={"x": FAMILIES[1][0]}, vertices=vertices), "reference").engine
    (stage,) = fuse(engine.plan, engine.executor.stages, training=False)
    assert (stage.step.name, stage.step.inputs) == ("end", ("x", "x"))
