import json

import pytest
from typer.testing import CliRunner

import netconf
from netconf.shapes import Convolutional, Convolutional3D, FeedForward, Recurrent
from netconf.templates import templates
from netconf.templates.sizing import for_data
from netconf_cli.main import app


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("name", templates())
def test_every_template_is_sound_and_listed(name):
    assert netconf.validate(netconf.loads(run("init", name).stdout)) == []
    assert name in run("init", "--list").stdout


@pytest.mark.parametrize("task", ["classes", "multilabel", "values"])
@pytest.mark.parametrize(
    "input",
    [
        FeedForward(size=7),
        Recurrent(size=2),
        Convolutional(height=1, width=90, channels=1),
        Convolutional(height=28, width=28, channels=1),
        Convolutional(height=480, width=640, channels=3),
        Convolutional3D(depth=9, height=16, width=16, channels=1),
    ],
    ids=str,
)
def test_a_network_for_data_is_sound(input, task):
    config = netconf.loads(for_data(input, 3, task, examples=100))
    assert netconf.validate(config) == []
    assert config.parameter_count < 1_000_000


def test_a_network_from_a_table_suits_it(tmp_path):
    table, network = tmp_path / "pets.csv", tmp_path / "net.yaml"
    table.write_text("legs,weight,kind\n" + "4,3.5,cat\n2,0.1,bird\n0,0.2,fish\n" * 3)
    assert run("init", "--data", table, "--label", "kind", "-o", network).exit_code == 0
    first, *_, last = netconf.load(network).layers
    assert (first.n_in, last.n_out) == (2, 3)
    assert run("validate", network, "--strict", "--data", table, "--label", "kind").exit_code == 0


def test_an_existing_file_is_kept(tmp_path):
    (mine := tmp_path / "mine.yaml").write_text("mine")
    result = run("init", "-o", mine)
    assert (result.exit_code, mine.read_text()) == (1, "mine")


def test_an_unknown_template_is_wrong_usage():
    assert run("init", "lenat").exit_code == 2


def test_schema_prints_both_forms():
    assert len(json.loads(run("schema").stdout)["anyOf"]) == 4
