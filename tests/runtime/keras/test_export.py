import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netconf import NetconfError, layers
from netconf.builder import Builder, connect
from netconf.shapes import Convolutional, FeedForward, Recurrent
from netconf.vertices import MergeVertex
from netconf_runtime import Network
from netconf_runtime.export import export
from netconf_runtime.keras import import_keras
from netconf_runtime.layers.parameters import view

SIZES = st.integers(1, 4)


def without_shapes(config):
    """As DL4J's own files are."""
    return Network(config.with_input_types(None))


@st.composite
def configurations(draw):
    builder = Builder(activation=draw(st.sampled_from(["tanh", "softsign"])), updater="adam", l2=0.02)
    output = layers.OutputLayer(n_out=3, dropout=0.75)
    if draw(st.booleans()):
        cell = draw(st.sampled_from([layers.LSTM, layers.GRU, layers.SimpleRnn]))(n_out=draw(SIZES))
        stack = layers.Bidirectional(fwd=cell), layers.LastTimeStep(underlying=cell)
        return builder.chain(*stack, output, input=Recurrent(size=draw(SIZES), length=5))
    kind = draw(st.sampled_from([layers.ConvolutionLayer, layers.SeparableConvolution2D, layers.Deconvolution2D]))
    convolution = kind(n_out=draw(SIZES), kernel_size=(draw(SIZES), draw(SIZES)))
    image = Convolutional(height=5, width=6, channels=draw(SIZES))
    return builder.chain(convolution, layers.BatchNormalization(), output, input=image)


@settings(max_examples=12)
@given(configurations())
def test_an_export_imports_as_the_same_function(tmp_path_factory, config):
    path, random = tmp_path_factory.getbasetemp() / "round_trip.keras", np.random.default_rng(0)
    net, shape = Network(config), config.input_types[0].shape
    net.params = net.params + random.uniform(0, 0.2, net.params.shape)
    export(net, path, input_shapes=[shape], check=False)
    back, x = import_keras(path), random.normal(size=(3, *shape))
    np.testing.assert_allclose(back.output(x), net.output(x), atol=1e-5)
    assert back.config.layers[-2].dropout.p == 0.75
    for field in ("updater", "regularization", "loss"):
        assert getattr(back.config.layers[-1], field) == getattr(config.layers[-1], field)


def test_a_learnt_scale_for_each_input_comes_back():
    scale = layers.ElementWiseMultiplicationLayer(n_in=3, n_out=3, activation="tanh")
    net = Network(Builder().chain(scale, layers.OutputLayer(n_out=2), input=FeedForward(size=3)))
    net.params, x = np.linspace(-1, 1, net.params.size), np.linspace(-2, 2, 12).reshape(4, 3)
    export(net, "m.keras", check=False)
    np.testing.assert_allclose(import_keras("m.keras").output(x), net.output(x), atol=1e-6)


def test_the_size_of_a_merged_input_is_worked_out(tmp_path):
    nodes = {
        "dense": connect(layers.DenseLayer(n_out=4), "a"),
        "both": connect(MergeVertex(), "dense", "b"),
        "out": layers.OutputLayer(n_out=2),
    }
    net = without_shapes(Builder().graph({"a": FeedForward(size=3), "b": FeedForward(size=5)}, nodes))
    export(net, tmp_path / "model.keras", check=False)
    assert [kind.size for kind in import_keras(tmp_path / "model.keras").config.input_types] == [3, 5]


def test_merged_inputs_of_unknown_sizes_need_their_shapes(tmp_path):
    nodes = {"both": connect(MergeVertex(), "a", "b"), "out": layers.OutputLayer(n_in=8, n_out=2)}
    config = Builder().graph({"a": FeedForward(size=3), "b": FeedForward(size=5)}, nodes)
    with pytest.raises(NetconfError, match="input_shapes="):
        export(without_shapes(config), tmp_path / "model.keras", check=False)
    export(Network(config), tmp_path / "model.keras", check=False)


@pytest.mark.parametrize("cell", [layers.GravesLSTM, layers.GravesBidirectionalLSTM])
def test_peepholes_of_zero_are_no_obstacle(cell, tmp_path):
    net = Network(
        Builder(activation="tanh").chain(cell(n_out=2), layers.RnnOutputLayer(n_out=2), input=Recurrent(size=3))
    )
    for param in net.plan.params:
        if param.name.startswith("RW"):
            view(net.params, param)[:, -3:] = 0
    export(net, tmp_path / "model.keras", check=False)
    x = np.random.default_rng(0).normal(size=(2, 3, 5))
    np.testing.assert_allclose(import_keras(tmp_path / "model.keras").output(x), net.output(x), atol=1e-5)


def test_slopes_for_each_pixel_need_the_size_of_the_image(tmp_path):
    parts = layers.ConvolutionLayer(n_out=2, kernel_size=2), layers.PReLULayer(), layers.OutputLayer(n_out=2)
    net = without_shapes(Builder().chain(*parts, input=Convolutional(height=4, width=5, channels=1)))
    with pytest.raises(NetconfError, match="input_shapes="):
        export(net, tmp_path / "model.keras", check=False)
    export(net, tmp_path / "model.keras", input_shapes=[(1, 4, 5)], check=False)


def test_every_layer_that_keras_lacks_is_named_and_no_file_is_left(tmp_path):
    parts = (
        layers.GravesLSTM(n_out=2),
        layers.GlobalPoolingLayer(pooling_type="PNORM", pnorm=3),
        layers.OutputLayer(n_out=2),
    )
    with pytest.raises(NetconfError) as caught:
        export(Network(Builder().chain(*parts, input=Recurrent(size=2))), tmp_path / "model.keras")
    first, second = (problem.message for problem in caught.value.diagnostics)
    assert "layer 0 has peepholes" in first
    assert "layer 1 pools" in second
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("layer", "input", "dropouts"),
    [
        (layers.DenseLayer(n_out=2), FeedForward(size=3), 1),
        (layers.AutoEncoder(n_out=2), FeedForward(size=3), 0),
        (layers.RepeatVector(n=2), FeedForward(size=3), 1),
        (layers.Upsampling1D(size=2), Recurrent(size=3, length=4), 1),
        (layers.GravesBidirectionalLSTM(n_out=2), Recurrent(size=3, length=4), 0),
    ],
)
def test_dropout_is_exported_where_it_acts(tmp_path, layer, input, dropouts):
    net = Network(Builder(activation="tanh", dropout=0.75).chain(layer, input=input))
    net.params = np.zeros_like(net.params)  # Keras takes peepholes only if they are zero
    export(net, tmp_path / "model.keras", check=False)
    with zipfile.ZipFile(tmp_path / "model.keras") as archive:
        written = json.loads(archive.read("config.json"))["config"]["layers"]
    assert [each["class_name"] for each in written].count("Dropout") == dropouts
