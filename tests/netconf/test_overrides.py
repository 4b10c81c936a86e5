import pytest

import netconf
from netconf.diff import differences
from netconf.overrides import apply
from netconf.plan.order import update_order
from support import golden
from support.configs import recorded_training, tutorial


def changed(config, *settings):
    return [str(difference) for difference in differences(config, apply(config, settings))]


@pytest.fixture(scope="module")
def uci():
    return netconf.loads(tutorial("uci"))


@pytest.mark.parametrize("path", ["lr", "learning_rate", "learningRate", "updater.learning_rate", "layers.*.lr"])
def test_a_bare_field_is_set_in_every_layer(uci, path):
    assert [layer.updater.learning_rate for layer in apply(uci, [f"{path}=1e-2"]).layers] == [0.01, 0.01]


@pytest.mark.parametrize("path", ["layers.1", "layers[-1]", "1", "layer1", "layers.layer1", "confs[1].layer.iupdater"])
def test_a_layer_is_named_by_its_number_or_its_name(uci, path):
    assert changed(uci, f"{path}.learningRate=0.5") == ["~ layers[1].iupdater.learningRate: 0.1 -> 0.5"]


def test_a_new_size_is_carried_into_the_next_layer_and_spares_the_output(uci):
    expected = ["~ layers[0].nout: 10 -> 32", "~ layers[1].nin: 10 -> 32"]
    assert changed(uci, "layers.0.n_out=32") == changed(uci, "nOut=32") == expected
    assert changed(uci, "activation=relu") == ["~ layers[0].activationFn: ActivationTanH -> ActivationReLU"]
    assert changed(uci, "layers.1.n_in=7") == ["~ layers[1].nin: 10 -> 7"]


def test_values_are_written_as_in_the_short_form(uci):
    config = apply(uci, ["updater={adam: 0.003}", "0.dropout=0.8", "l2=1e-4", "tbptt=30", "dtype=double", "seed=7"])
    assert config.layers[1].updater == netconf.updaters.Adam(learning_rate=0.003)
    assert config.layers[0].dropout.p == 0.8
    assert config.layers[1].regularization[0].to_data()["l2"]["value"] == 1e-4
    assert (config.backprop_type, config.tbptt_back_length) == ("TruncatedBPTT", 30)
    assert {(conf.seed, conf.data_type) for conf in config.confs} == {(7, config.data_type)} == {(7, "DOUBLE")}
    assert apply(config, ["l2=0"]).layers[0].regularization == ()


def test_a_rate_takes_the_place_of_a_schedule():
    config = apply(netconf.load(golden.folder("core") / "schedule_map.zip"), ["lr=0.3"])
    assert {layer.updater.rate_at(2, 0) for layer in config.layers} == {0.3}


def test_wrapped_layers_and_vertices_are_reached():
    wrapped = apply(netconf.load(golden.folder("core") / "lstm_bidirectional_concat.zip"), ["0.dropout=0.9"]).layers[0]
    assert (wrapped.fwd.dropout.p, wrapped.bwd.dropout.p, wrapped.dropout) == (0.9, 0.9, None)
    graph = netconf.load(golden.folder("graph") / "merge.zip")
    assert changed(graph, "z.bias_init=1") == ["~ layers.z.biasInit: 0.0 -> 1.0"]


def test_an_old_file_stays_old_and_its_l2_keeps_its_meaning():
    config = apply(netconf.loads(recorded_training("1.0.0-beta2")["cases"]["sgd"]["json"]), ["l2=0.1"])
    assert update_order(config).divide_last
    assert config.to_json() == recorded_training("1.0.0-beta2")["cases"]["l2"]["json"]


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("learning_rat=0.1", "`learningRate`"),
        ("layers.5.n_out=3", "there are 2"),
        ("layers.0.n_out=many", "whole number"),
        ("activation=rleu", "`relu`"),
        ("seed", "PATH=VALUE"),
        ("seed=", "PATH=VALUE"),
        ("layers=3", "a list"),
    ],
)
def test_a_wrong_override_is_refused_with_a_remedy(uci, setting, expected):
    with pytest.raises(netconf.NetconfError, match="N109") as refusal:
        apply(uci, [setting])
    assert expected in str(refusal.value)


def test_a_field_of_two_kinds_of_owner_must_be_qualified(uci):
    config = apply(uci, ["updater=adam", "0.constraints=[{max_norm: 2}]"])
    with pytest.raises(netconf.NetconfError, match="the constraint or the updater"):
        apply(config, ["epsilon=0.1"])
    assert len(changed(config, "updater.epsilon=0.1")) == 2
