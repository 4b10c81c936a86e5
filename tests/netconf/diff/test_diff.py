import json

import netconf
from netconf.diff import differences
from support import golden
from support.configs import tutorial


def between(old, new):
    return [str(difference) for difference in differences(old, new)]


def chain(*layers):
    return netconf.loads(json.dumps({"input": {"feed_forward": 4}, "layers": [*layers, {"output": 3}]}))


def test_the_same_network_of_two_releases_has_no_differences():
    assert between(netconf.loads(tutorial("char_beta2")), netconf.loads(tutorial("char"))) == []
    for release in ("0.9.1", "1.0.0-beta2", "1.0.0-beta7"):
        old = netconf.load(golden.folder(f"releases/{release}") / "conv_truncate.zip")
        new = netconf.load(golden.folder("layers") / "conv_truncate.zip")
        assert between(old, new) == ["~ dataType: FLOAT -> DOUBLE"]


def test_settings_that_change_no_result_are_passed_over():
    config = netconf.loads(tutorial("uci"))
    assert between(config, config.replace(iteration_count=9, cache_mode="HOST", tbptt_fwd_length=3)) == []
    assert between(config, config.replace(backprop_type="TruncatedBPTT"))[0].startswith("~ backpropType")


def test_an_inserted_layer_is_one_difference():
    old, new = chain({"dense": 8}, {"dense": 5}), chain({"dense": 8}, {"dropout": 0.9}, {"dense": 5})
    assert between(old, new) == ["+ layers[1]: DropoutLayer"]
    assert between(new, old) == ["- layers[1]: DropoutLayer"]


def test_a_changed_class_keeps_its_other_settings_out_of_the_way():
    old = netconf.loads(tutorial("uci"))
    new = netconf.loads(tutorial("uci").replace("layers.LSTM", "layers.GravesLSTM"))
    assert between(old, new) == ["~ layers[0].@class: LSTM -> GravesLSTM"]


def test_the_order_of_a_vertexs_inputs_matters():
    graph = netconf.load(golden.folder("graph") / "merge.zip")
    swapped = graph.replace(vertex_inputs=graph.vertex_inputs | {"v": ("a", "z")})
    assert between(graph, swapped) == ["~ layers.v.inputs: [z, a] -> [a, z]"]
