import pytest
import yaml
from jsonschema import Draft202012Validator

import netconf
from netconf.formats.json_schema import json_schema
from netconf.templates import templates
from support import golden


@pytest.fixture(scope="module")
def full():
    return Draft202012Validator(json_schema(short=False))


@pytest.fixture(scope="module")
def short():
    return Draft202012Validator(json_schema(short=True))


def test_recordings_fit_the_schemas(full, short):
    for path in golden.models("core", "layers", "graph")[::9]:
        config = netconf.load(path)
        full.validate(config.to_data())
        short.validate(yaml.safe_load(config.to_short()))


def test_templates_fit_the_schema(short):
    for text in templates().values():
        short.validate(yaml.safe_load(text))


def test_a_wrong_field_does_not_fit(full, short):
    data = netconf.loads(templates()["classifier"]).to_data()
    data["confs"][0]["layer"]["nuot"] = 3
    assert not full.is_valid(data)
    assert not short.is_valid({"layers": [{"dense": {"nuot": 3}}]})
    assert not short.is_valid({"layers": [{"dense": 3}], "activation": "rellu"})
