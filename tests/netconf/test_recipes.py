import jsonschema
import pytest
import yaml

import netconf
from netconf import overrides
from netconf.diff import differences
from netconf.formats.json_schema import json_schema
from netconf.pipeline.columns import Category, Ignore
from support.datafiles import refusal, run, write

TEXT = """\
data:
  label: Survived
  columns:
    Id: ignore
    pm2.5: {number: {missing: mean}}
    Size: {category: {categories: [1, 2, more], ordered: true}}
    Name: words
training: {validation: 0.2, patience: 20, class_weight: {0: 1, 1: 3}}
layers: [{dense: 8}, {output: 2}]
"""


def test_a_recipe_is_written_back_and_stays_out_of_dl4j_s_json():
    config = netconf.loads(TEXT)
    assert netconf.validate(config) == []
    assert netconf.loads(config.to_short()).recipe == config.recipe
    assert config.with_layer(0, n_out=4).recipe == config.recipe
    assert "Survived" not in config.to_json()


def test_an_export_without_the_recipe_says_so():
    write("net.yaml", TEXT)
    assert "provisional" in run("export net.yaml -o net.json").stderr
    assert "N330" not in run("export net.yaml --short -o short.yaml").stderr


def test_the_input_may_be_left_out_of_a_recurrent_network_too():
    assert netconf.loads(TEXT.replace("dense", "lstm")).input_types[0].shape == (3, None)


def test_overrides_and_differences_reach_into_it():
    config = netconf.loads(TEXT)
    changed = overrides.apply(config, ["data.columns.pm2.5=ignore", "columns.Sex=category", "epochs=3"])
    assert (changed.recipe.data.columns["pm2.5"], changed.recipe.data.columns["Sex"]) == (Ignore(), Category())
    assert [each.path[-1] for each in differences(config, changed)] == ["pm2.5", "Sex", "epochs"]
    assert "patience" in refusal(overrides.apply, config, ["training.patiense=3"])


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("patience", "patiense", "8:29|did you mean `patience`"),
        ("words", "wrods", "7:11|did you mean `words`"),
        ("mean", "meen", "5:31|median, mean or a number"),
        ("0.2", "2", "less than 1"),
        ("categories: [1, 2, more], ", "", "give the order"),
        ("more", "2", "listed twice"),
    ],
)
def test_a_slip_has_one_error_with_its_place(old, new, told):
    message = refusal(netconf.loads, TEXT.replace(old, new))
    assert message.count("error[") == 1
    assert all(part in message for part in told.split("|")), message


def test_the_json_schema_knows_it():
    validator, data = jsonschema.Draft202012Validator(json_schema(short=True)), yaml.safe_load(TEXT)
    data["data"]["columns"]["Size"]["category"]["categories"] = ["a", "b"]
    assert validator.is_valid(data)
    assert not validator.is_valid(data | {"training": {"patiense": 3}})
