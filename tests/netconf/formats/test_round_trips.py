import json
import math
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import netconf
from netconf import formats
from netconf.formats import json_text, yaml_text
from netconf.formats.source import Source
from support import golden
from support.configs import text_of, tutorial


@pytest.mark.parametrize("folder", ["core", "layers", "graph", "releases/1.0.0-beta7", "releases/1.0.0-beta2"])
def test_files_of_writable_releases_come_back_byte_for_byte(folder):
    changed = [model.stem for model in golden.models(folder) if netconf.load(model).to_json() != text_of(model)]
    assert changed == []


@pytest.mark.parametrize("name", ["char", "char_beta2", "uci"])
@pytest.mark.parametrize(("line_end", "last"), [("\n", ""), ("\r\n", ""), ("\n", "\n"), ("\r\n", "\r\n")])
def test_line_ends_are_kept(name, line_end, last):
    text = tutorial(name).replace("\n", line_end) + last
    assert netconf.loads(text).to_json() == text


def test_the_two_tutorials_convert_into_each_other():
    assert netconf.loads(tutorial("char_beta2")).to_json("1.0.0-M2.1") == tutorial("char")
    assert netconf.loads(tutorial("char")).to_json("beta2") == tutorial("char_beta2")


@pytest.mark.parametrize("case", ["core/float32", "graph/merge", "layers/conv_flat_input"])
def test_yaml_equals_its_json_and_is_written_as_dl4j_writes_it(case):
    folder, name = case.split("/")
    path = golden.folder(folder) / f"{name}.yaml"
    config = netconf.load(path.with_suffix(".zip"))
    assert netconf.load(path) == config
    assert config.to_yaml() == path.read_text()


def test_every_recorded_class_survives_yaml():
    configs = map(netconf.load, golden.models("layers", "graph") + golden.models("core")[::4])
    assert all(netconf.loads(config.to_yaml()) == config for config in configs)


def test_a_class_that_is_not_dl4js_survives():
    text = tutorial("uci").replace("org.deeplearning4j.nn.conf.layers.LSTM", "com.example.Cell")
    text = text.replace('"nin" : 1,', '"nin" : 1,\n      "momentum" : [ 1.0E-5, { } ],')
    config = netconf.loads(text)
    assert config.to_json() == text
    assert netconf.loads(config.to_yaml()) == config


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (0.001, "0.001"),
        (0.0001, "1.0E-4"),
        (1.25e-8, "1.25E-8"),
        (9999999.0, "9999999.0"),
        (-1e7, "-1.0E7"),
        (0.0, "0.0"),
    ],
)
def test_doubles_are_printed_as_java_prints_them(number, text):
    assert json_text.java_double(number) == text


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_printed_doubles_read_back_exactly(number):
    text = json_text.java_double(number)
    assert re.fullmatch(r"-?\d+\.\d+(E-?\d+)?", text)
    assert float(text) == number
    assert math.copysign(1, float(text)) == math.copysign(1, number)


SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e30, 1e30) | st.text(max_size=8)
KEYS = st.text(max_size=6) | st.sampled_from(["no", "null", "1", "1e3", "a: b", "#", "type", "@class", "values"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3))


@pytest.mark.parametrize(("syntax", "name"), [(json_text, "a.json"), (yaml_text, "a.yaml")])
@given(data=st.dictionaries(KEYS, VALUES, min_size=1, max_size=4))
@example(data={"": {"@class": 0.0}, "<<": []})
def test_any_data_survives_either_syntax(syntax, name, data):
    assert syntax.parse(Source(name, syntax.dump(data))).data == data


@given(st.dictionaries(KEYS, VALUES, max_size=4), st.sampled_from([None, 2]))
def test_each_json_value_is_found_at_its_place(data, indent):
    text = json.dumps(data, indent=indent)
    for spot in json_text.spots(Source("a.json", text)):
        value = data
        for key in spot.path:
            value = value[key]
        assert json.JSONDecoder().raw_decode(text, spot.value)[0] == value


def test_save_takes_the_syntax_from_the_name(tmp_path):
    config = netconf.loads(tutorial("uci"))
    formats.save(config, tmp_path / "a.yml")
    formats.save(config, tmp_path / "a.json", "beta7")
    assert (tmp_path / "a.yml").read_text() == config.to_yaml()
    assert (tmp_path / "a.json").read_text() == config.to_json("beta7")
