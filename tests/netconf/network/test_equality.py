"""Whatever changes a result is a field, and so takes part in equality."""

import json

import pytest

import netconf
from netconf import formats, overrides
from netconf.diff import differences
from netconf.plan import Plan
from support import golden
from support.configs import recorded_training, tutorial

OLD = netconf.loads(tutorial("char_beta2")).replace(mini_batch=True)
GRAPH = """
inputs: {x: {feed_forward: 2}}
vertices:
  a: {dense: 2, inputs: x}
  b: {dense: 3, inputs: x}
  y: {output: 2, inputs: [a, b]}
"""


def rebuilt(config):
    return type(config).model_validate(config.to_data())


def test_the_order_of_an_update_is_a_field():
    assert OLD.update_order == "1.0.0-beta2"
    assert Plan.of(rebuilt(OLD)).divide_last
    today = overrides.apply(OLD, ["update_order=1.0.0-M2.1"])
    assert today != OLD
    assert not Plan.of(today).divide_last
    assert list(map(str, differences(OLD, today))) == ["- netconfUpdateOrder: 1.0.0-beta2"]


@pytest.mark.parametrize("order", ["1.0.0-beta2", "1.0.0-beta3", "1.0.0-M2.1"])
@pytest.mark.parametrize("name", ["char_beta2", "uci"])
def test_every_form_keeps_the_order(name, order):
    config = netconf.loads(tutorial(name)).replace(update_order=order)
    for text in (config.to_json(), config.to_yaml(), config.to_short(), config.to_json(formats.NATIVE)):
        assert netconf.loads(text) == config


def test_the_short_form_still_takes_the_key_of_the_json():
    assert netconf.loads(GRAPH + "netconfUpdateOrder: 1.0.0-beta3").update_order == "1.0.0-beta3"


def test_an_order_that_changes_nothing_is_no_difference():
    config = netconf.loads(tutorial("char_beta2"))
    assert differences(config, config.replace(update_order="1.0.0-M2.1")) == []


def test_a_rebuilt_configuration_has_the_same_plan_before_and_after_edits():
    releases = ("0.5.0", "0.9.1", "1.0.0-beta2", "1.0.0-beta3")
    configs = [netconf.loads(case["json"]) for each in releases for case in recorded_training(each)["cases"].values()]
    for config in [*configs, *map(netconf.load, golden.models("graph", "random/0.9.1"))]:
        assert rebuilt(config) == config
        for settings in ([], ["updater=adam", "l2=0.1", "l1=0.01"]):
            assert Plan.of(overrides.apply(rebuilt(config), settings)) == Plan.of(overrides.apply(config, settings))


def test_the_order_of_a_graphs_vertices_counts():
    graph = netconf.loads(GRAPH)
    reordered = netconf.loads(
        json.dumps(graph.to_data() | {"vertices": dict(reversed(graph.to_data()["vertices"].items()))})
    )
    assert reordered != graph
    assert len({graph, rebuilt(graph)}) == 1
    assert "~ vertices: [a, b, y] -> [y, b, a]" in map(str, differences(graph, reordered))
    restated = graph.in_order(["b", "a", "y-merge", "y"])
    assert list(map(str, differences(graph, restated))) == ["~ topologicalOrderStr: [a, b, y] -> [b, a, y]"]
