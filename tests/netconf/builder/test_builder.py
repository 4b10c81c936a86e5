import pytest
from hypothesis import given, settings

import netconf
from netconf import activations
from netconf import layers as nn
from netconf.builder import Builder, connect
from netconf.formats import dumps_short
from netconf.preprocessors import RnnToCnnPreProcessor
from netconf.shapes import Convolutional, FeedForward, Recurrent
from netconf.updaters import Adam
from support import golden
from support.networks import networks


def test_the_tutorial_is_built_as_dl4j_built_it():
    recorded = (golden.folder("tutorials") / "char.json").read_text()
    builder = Builder(seed=123, activation=activations.TanH(), updater={"rmsprop": 0.001}, mini_batch=False)
    config = builder.chain(*[nn.LSTM(n_out=100)] * 3, nn.RnnOutputLayer(n_out=23), input=Recurrent(size=23))
    assert config.to_json() == recorded


def test_layers_inherit_only_what_they_do_not_set():
    first, second, last = (
        Builder(activation="relu", dropout=0.8, l2=0.1, updater=Adam())
        .chain(
            nn.DenseLayer(n_in=2, n_out=3, activation="sigmoid", dropout=None, l2=0),
            nn.DenseLayer(n_out=3, l1=0.5),
            nn.OutputLayer(n_out=2),
        )
        .layers
    )
    assert (first.activation, first.dropout, first.regularization) == (activations.Sigmoid(), None, ())
    assert (second.activation, second.dropout.p, second.updater) == (activations.ReLU(), 0.8, Adam())
    assert [penalty.value_at(0, 0) for penalty in second.regularization] == [0.5, 0.1]
    assert last.activation == activations.Softmax()


def test_a_given_preprocessor_replaces_the_inferred_one():
    frames = RnnToCnnPreProcessor(input_height=4, input_width=4, num_channels=1)
    parts = frames, nn.ConvolutionLayer(n_out=2, kernel_size=3), nn.LSTM(n_out=3), nn.RnnOutputLayer(n_out=2)
    config = Builder().chain(*parts, input=Recurrent(size=16))
    assert config.preprocessors[0] == frames
    assert config.layers[1].n_in == 2 * 2 * 2


def test_a_layer_with_several_inputs_gets_a_merge():
    inputs = {"a": FeedForward(size=2), "b": FeedForward(size=3)}
    config = Builder().graph(inputs, {"out": connect(nn.OutputLayer(n_out=2, name="other"), "a", "b")})
    assert config.vertex_inputs == {"out-merge": ("a", "b"), "out": ("out-merge",)}
    assert (config.network_outputs, config.layers[0].n_in, config.layers[0].name) == (("out",), 5, "out")


def test_a_wrong_network_is_refused():
    with pytest.raises(netconf.NetconfError, match="expects 5 inputs but receives 3"):
        Builder().chain(nn.DenseLayer(n_in=2, n_out=3), nn.OutputLayer(n_in=5, n_out=2))


def test_an_edit_refits_the_layers_and_preprocessors_after_it():
    def built(channels):
        parts = nn.ConvolutionLayer(n_out=channels), nn.BatchNormalization(), nn.OutputLayer(n_out=2)
        return Builder().chain(*parts, input=Convolutional(height=8, width=8, channels=1))

    assert built(3).with_layer(0, n_out=7) == built(7)
    assert netconf.loads(built(3).to_json()).with_layer("layer0", n_out=7) == built(7)


def test_an_edit_reaches_into_a_wrapper():
    def built(size, inputs=2):
        parts = nn.Bidirectional(fwd=nn.LSTM(n_out=size)), nn.RnnOutputLayer(n_out=2)
        return Builder().chain(*parts, input=Recurrent(size=inputs))

    assert built(3).with_layer(0, n_out=5) == built(5)
    assert built(3).with_layer(-2, n_in=4) == built(3, inputs=4)


@pytest.mark.parametrize(
    ("which", "changes", "code"), [(1, {"n_in": 9}, "N201"), (1, {"n_out": 1}, "N230"), (2, {}, "N208")]
)
def test_an_edit_that_breaks_the_network_is_refused(which, changes, code):
    config = Builder().chain(nn.DenseLayer(n_in=2, n_out=3), nn.OutputLayer(n_out=2))
    with pytest.raises(netconf.NetconfError, match=code):
        config.with_layer(which, **changes)


@settings(max_examples=10)
@given(networks)
def test_a_setting_of_the_network_changes_in_every_layer(config):
    changed = config.replace(seed=5, data_type="HALF").to_json()
    assert changed.count('"seed" : 5,') == changed.count('"seed"')
    assert changed.count('"HALF"') == changed.count('"dataType"')


@given(networks)
def test_any_network_survives_json_yaml_and_the_short_form(config):
    read = netconf.loads(config.to_json())
    for text in (config.to_yaml(), config.to_short(), read.to_short(), dumps_short(config, "json")):
        assert repr(netconf.loads(text).to_data()) == repr(config.to_data())
    assert "exact:" not in config.to_short()
