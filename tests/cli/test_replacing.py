"""What a command may replace without --force: its own earlier output, and never trained weights with initial ones."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

import netconf
from netconf_runtime import Network
from netconf_runtime.export import export
from support import TESTS
from support.datafiles import refusal, run, write, write_blobs, write_config

FIT = "fit net.json --epochs 1 --data blobs.csv --label tree"
KERAS = TESTS / "runtime/keras/fixtures/keras3/nested.keras"
SUFFIXES = [".json", ".yaml", ".zip", ".c", ".java", ".onnx", ".keras", ".safetensors", ".npz"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch, plain_numpy):
    monkeypatch.chdir(tmp_path)
    write_config(2, 3)
    write_blobs()


def assert_needs_force(command, name, told):
    before = Path(name).read_bytes()
    message = run(f"{command} -o {name}", status=1).stderr
    assert told in message
    assert "--force" in message
    assert Path(name).read_bytes() == before
    run(f"{command} -o {name} --force")
    assert Path(name).read_bytes() != before


def export_command(suffix):
    return "export net.json" + " --no-check" * (suffix not in (".json", ".yaml", ".zip"))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_export_replaces_its_own_file_or_an_empty_one_and_no_other(suffix):
    command = export_command(suffix)
    assert_needs_force(command, write(f"mine{suffix}", "years of work"), "netconf did not write")
    for name in (f"mine{suffix}", write(f"empty{suffix}", "")):
        before = Path(name).read_bytes()
        run(f"{command} --set seed=2 -o {name}")
        assert Path(name).read_bytes() != before


@pytest.mark.parametrize("form", ["", "--short", "--release beta2", "--release beta7"])
@pytest.mark.parametrize("name", ["out.json", "out.yaml"])
def test_an_exported_configuration_is_replaced_until_it_is_edited(name, form):
    for seed in (2, 3):
        run(f"export net.json {form} --set seed={seed} -o {name}")
    assert Network(netconf.load(name)).plan.seed == 3
    write(name, "# why\n" * name.endswith("yaml") + Path(name).read_text().replace("{", "{ ", 1))
    assert_needs_force("export net.json", name, "netconf did not write")


def test_other_programs_files_of_the_same_format_are_kept():
    np.savez("data.npz", **{"0/W": np.zeros(3)})
    for name in ("data.npz", write("real.keras", KERAS.read_bytes())):
        assert_needs_force("export net.json --no-check", name, "netconf did not write")
    net = Network(netconf.load("net.json"))
    assert "N326" in refusal(export, net, write("mine.c", "int main;"), check=False)
    assert not Path("mine.h").exists()


def test_not_even_force_deletes_a_folder():
    notes = write("folder/notes.txt", "mine")
    run("export net.json -o folder --force", status=1)
    assert notes.read_text() == "mine"


@pytest.mark.parametrize("source", ["export net.json", "export initial.zip", "import architecture.json"])
@pytest.mark.parametrize("maker", [FIT, f"import {KERAS}"])
def test_initial_weights_do_not_replace_trained_ones(maker, source):
    run("export net.json -o initial.zip")
    write("architecture.json", zipfile.ZipFile(KERAS).read("config.json"))
    run(f"{maker} -o trained.zip")
    assert_needs_force(source, "trained.zip", "a trained model with initial weights")


def test_trained_weights_replace_any_model_that_netconf_wrote():
    run(f"{FIT} -o a.zip")
    run(f"{FIT} --epochs 2 -o b.zip")
    run("export a.zip -o b.zip")
    assert Network.load("b.zip").epoch == 1


@pytest.mark.parametrize("command", [FIT, f"import {KERAS}", "export net.json"])
def test_a_zip_of_other_things_is_kept(command):
    with zipfile.ZipFile("photos.zip", "w") as file:
        file.writestr("a.png", "a picture")
    assert_needs_force(command, "photos.zip", "netconf did not write")
