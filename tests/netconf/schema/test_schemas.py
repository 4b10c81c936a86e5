import copy
import json
import math
import pickle
import zipfile

import pytest
from pydantic import ValidationError

import netconf
from netconf import activations, layers, schedules, updaters
from netconf.builder import Builder
from netconf.formats.short_form.condensing import condensed
from netconf.layers import FeedForwardLayer
from netconf.layers.reconstruction import Reconstruction
from netconf.network import MultiLayerConfiguration
from netconf.network.graph import ComputationGraphConfiguration
from netconf.schema import setting
from netconf.schema.tagged import Tagged
from support import golden
from support.networks import specimen

FAMILIES = {*Tagged.__subclasses__(), Reconstruction}
MEMBERS = [
    member for family in FAMILIES for member in family.members.values() if member.__module__.startswith("netconf.")
]


def test_every_recording_gives_back_its_data_in_jacksons_order():
    for path in golden.models("core", "layers", "graph"):
        data = json.loads(zipfile.ZipFile(path).read("configuration.json"))
        kind = MultiLayerConfiguration if "confs" in data else ComputationGraphConfiguration
        assert json.dumps(kind.model_validate(data).to_data()) == json.dumps(data), path.name


def test_every_class_is_described_and_survives_both_forms():
    for member in MEMBERS:
        assert member.__doc__, member
        assert all(field.description for field in member.model_fields.values()), member
        example = specimen(member)
        assert member.family.parse(example.to_data()) == example, member
        assert member.family.parse(condensed(example)) == example, member


def test_the_packages_export_every_layer_and_vertex():
    for package, family in ((layers, layers.Layer), (netconf.vertices, netconf.vertices.Vertex)):
        for member in (member for member in MEMBERS if member.family is family):
            assert getattr(package, member.__name__) is member
            assert member.__name__ in package.__all__


def test_nan_is_equal_to_itself_and_written_as_a_string():
    scheduled = updaters.Adam(learning_rate_schedule=0.1)
    assert math.isnan(scheduled.learning_rate)
    assert scheduled.to_data()["learningRate"] == "NaN"
    assert len({scheduled, updaters.Updater.parse(scheduled.to_data())}) == 1


def test_objects_are_frozen_and_copies_are_validated():
    layer = layers.DenseLayer(n_out=3)
    with pytest.raises(ValidationError):
        layer.n_out = 4
    with pytest.raises(ValidationError):
        layer.replace(n_out="many")
    assert layer.replace(activation="relu") == layers.DenseLayer(n_out=3, activation=activations.ReLU())


def test_origin_survives_copies_and_is_no_part_of_equality():
    config = Builder().chain(layers.OutputLayer(n_in=2, n_out=2))
    marked = config.with_origin("somewhere")
    assert marked == config
    assert config.origin is None
    assert marked.replace(epoch_count=3).origin == copy.deepcopy(marked).origin == "somewhere"


def test_an_unknown_class_is_kept_whole_and_named():
    data = Builder().chain(layers.DenseLayer(n_in=2, n_out=2), layers.OutputLayer(n_out=2)).to_data()
    data["confs"][0]["layer"] = {"@class": "com.example.Strange", "z": 1, "a": {"b": [None]}}
    config = MultiLayerConfiguration.model_validate(data)
    assert json.dumps(config.to_data()) == json.dumps(data)
    assert pickle.loads(pickle.dumps(config)) == config == netconf.loads(config.to_short())
    (problem,) = netconf.validate(config)
    assert problem.code == "N210"
    assert "com.example.Strange" in problem.message


def test_a_schema_can_be_registered_for_a_java_class(monkeypatch):
    monkeypatch.setattr(layers.Layer.members, "defined", dict(layers.Layer.members.items()))

    class Mine(FeedForwardLayer, java_class="com.example.Mine"):
        strength: float = setting(1.0, "How strong.")

    config = netconf.loads(Builder().chain(Mine(n_in=2, n_out=3, strength=2), layers.OutputLayer(n_out=2)).to_json())
    assert config.layers[0].strength == 2
    assert config.parameter_count == 9 + 8


def test_bidirectional_keeps_its_directions_together():
    layer = layers.Bidirectional(fwd=layers.LSTM(n_in=2, n_out=3)).replace(fwd=layers.GRU(n_in=2, n_out=4))
    assert layer.bwd == layer.fwd
    assert layer.to_data()["nout"] == 8
    with pytest.raises(ValidationError, match="another Bidirectional"):
        layers.Bidirectional(fwd=layer)


@pytest.mark.parametrize(
    ("schedule", "values"),
    [
        ({"exponential": {"initial_value": 1, "gamma": 0.5}}, [1, 0.5, 0.25, 0.125]),
        ({"inverse": {"initial_value": 1, "gamma": 1, "power": 2}}, [1, 1 / 4, 1 / 9, 1 / 16]),
        ({"poly": {"initial_value": 1, "power": 2, "max_iter": 2}}, [1, 2.25, 0, 0]),
        ({"step": {"initial_value": 1, "decay_rate": 0.1, "step": 2}}, [1, 1, 0.1, 0.1]),
        ({"map": {"values": {2: 5, 0: 1}}}, [1, 1, 5, 5]),
        ({"map": {"values": {0: 1, 1: 5}, "schedule_type": "epoch"}}, [1, 1, 1, 1]),
        ({"ramp": {"base_schedule": 3, "num_iter": 3}}, [1, 2, 3, 3]),
        ({"sigmoid": {"initial_value": 1, "gamma": -1e6, "step_size": 2}}, [1, 1, 0.5, 0]),
    ],
)
def test_schedules(schedule, values):
    parsed = schedules.Schedule.parse(schedule)
    assert [parsed.value_at(iteration, 0) for iteration in range(4)] == pytest.approx(values)
