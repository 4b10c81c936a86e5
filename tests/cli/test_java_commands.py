"""The commands on Java source."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

import netconf
from netconf_cli.main import app

TRAIN = """class Train { static Object make(int inputs, int classes) {
    return new NeuralNetConfiguration.Builder().list()
        .layer(new DenseLayer.Builder().nIn(inputs).nOut(4).build())
        .layer(new OutputLayer.Builder().nOut(classes).build()).build(); } }"""
SIZES = "--define inputs=2 --define classes=3"


def run(command, code=0):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(autouse=True)
def _source(_in_a_folder_of_its_own):
    Path("Train.java").write_text(TRAIN)


def test_the_error_gives_the_flags_to_add():
    assert "add --define inputs=VALUE --define classes=VALUE" in run("validate Train.java", 1).stderr
    run("validate Train.java --define inputs", 2)
    assert "is no unknown value" in run(f"validate Train.java {SIZES} --define other=1").stderr


@pytest.mark.slow
@pytest.mark.usefixtures("plain_numpy")
def test_fit_takes_the_sizes_from_the_data():
    Path("t.csv").write_text("x,y,kind\n" + "0.5,1.5,a\n1.5,2.5,b\n2.5,0.5,c\n" * 4)
    run("fit Train.java --epochs 1 --data t.csv --label kind -o m.zip")
    assert [(layer.n_in, layer.n_out) for layer in netconf.load("m.zip").layers] == [(2, 4), (4, 3)]


def test_a_folder_gives_every_network():
    Path("project/target").mkdir(parents=True)
    two = TRAIN.replace("} }", "} void a() { make(1, 2); make(1, 0); } }")
    files = {"Two.java": two, "target/Two.java": two, "pom.xml": "", "Other.java": "class {", "a.json": "{}"}
    for name, text in (files | {"n.yaml": "layers: [{output: {n_in: 2, n_out: 2}}]"}).items():
        Path("project", name).write_text(text)
    lines = ["project/Two.java (1: a > make): ok", "project/Two.java (2: a > make): 1 error", "project/n.yaml: ok"]
    assert run("validate project", 1).stdout.splitlines() == lines


def test_export_writes_builder_calls_and_keeps_an_edited_class():
    Path("src/main/java/com/example").mkdir(parents=True)
    output = Path("src/main/java/com/example/Net.java")
    for _ in range(2):
        run(f"export Train.java {SIZES} -o {output} --builder")
    assert "package com.example;" in output.read_text()
    run(f"diff Train.java {output} {SIZES} --exit-code")
    output.write_text(output.read_text().replace("nOut(4)", "nOut(5)"))
    assert "N326" in run(f"export Train.java {SIZES} -o {output} --builder", 1).stderr
    assert "nOut(5)" in output.read_text()


def test_a_folder_follows_shared_settings_and_warns_of_a_file_without_a_network():
    Path("p").mkdir()
    start = "new NeuralNetConfiguration.Builder()"
    Path("p/Base.java").write_text(f"class Base {{ static Object start() {{ return {start}; }} }}")
    Path("p/Note.java").write_text(f"class Note {{ /* {start} */ }}")
    Path("p/Train.java").write_text(TRAIN.replace(start, "Base.start()"))
    assert run(f"validate p {SIZES}").stdout.splitlines() == ["p/Base.java: 1 warning", "p/Train.java: ok"]
    run(f"validate p {SIZES} --strict", 1)


def test_the_builders_class_goes_into_the_package_that_is_named():
    run(f"export Train.java {SIZES} -o Net.java --builder --package com.example")
    assert "package com.example;" in Path("Net.java").read_text()
    assert "Java package" in run(f"export Train.java {SIZES} -o Net.java --builder --package a.int", 1).stderr
