"""Java source against javac and real DL4J."""

import json
import lzma
import shutil

import pytest
from hypothesis import given, settings

import netconf
from netconf.formats.java import api
from netconf.formats.java.writing import builder_source
from netconf.layers import Layer
from netconf.layers.wrappers import Wrapper
from netconf.schema.builder_names import builder_names
from support import ROOT
from support.javac import built_by_dl4j
from support.networks import networks

pytestmark = pytest.mark.java

SOURCES = ROOT / "tests/netconf/formats/java"


@pytest.mark.parametrize(("release", "own"), [("0.9.1", "Old"), ("1.0.0-beta7", "New"), ("1.0.0-M2.1", "New")])
def test_each_idiom_gives_dl4js_configuration(dl4j, tmp_path, release, own):
    shutil.copytree(SOURCES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "build.gradle").write_text(f"implementation 'org.deeplearning4j:deeplearning4j-core:{release}'")
    made = built_by_dl4j(dl4j.jars(release), [tmp_path / f"{name}.java" for name in ("Idioms", own)], tmp_path)
    assert made == json.loads(lzma.decompress((SOURCES / "recorded.json.xz").read_bytes()))[release]
    for name, text in made.items():
        file, method = name.split(".")
        assert netconf.load(f"{file}.java", network=method) == netconf.loads(text), name


def test_written_java_compiles_and_gives_the_same_json(dl4j, tmp_path):
    configs = []
    settings(max_examples=40)(given(networks)(lambda config: configs.append(config)))()
    files = [tmp_path / f"Net{index}.java" for index in range(len(configs))]
    for file, config in zip(files, configs, strict=True):
        file.write_text(builder_source(config, file.stem)[0])
    made = built_by_dl4j(dl4j.jars(), files, tmp_path)
    for file, config in zip(files, configs, strict=True):
        assert made[f"{file.stem}.configuration"] == config.to_json(), file.read_text()


def test_the_names_of_calls_are_dl4js(dl4j):
    j = dl4j.start()
    missing = {}
    for name, schema in api.classes().items():
        if issubclass(schema, Layer) and not issubclass(schema, Wrapper) and hasattr(getattr(j, name), "Builder"):
            theirs = {str(method.getName()) for method in getattr(j, name).Builder.class_.getMethods()}
            missing[name] = {methods[0] for methods in builder_names(schema).values() if methods} - theirs
    assert {name: methods for name, methods in missing.items() if methods} == {}
