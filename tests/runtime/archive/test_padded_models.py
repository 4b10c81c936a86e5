"""Models that were trained on sequences of unequal length. `tests/dl4j` runs the same ones in DL4J."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import netconf
from netconf.padding import for_padded_batches
from netconf.shapes import Recurrent
from netconf.templates import templates
from netconf.templates.sizing import for_data
from netconf_cli.main import app
from netconf_runtime import Network
from support import padded
from support.padded import MASK, X, Y

pytestmark = pytest.mark.usefixtures("plain_numpy")


def repacked(path, change):
    with zipfile.ZipFile(path) as file:
        entries = {name: file.read(name) for name in file.namelist()}
    with zipfile.ZipFile(path, "w") as file:
        for name, data in change(entries).items():
            file.writestr(name, data)
    return Network.load(path)


@pytest.mark.parametrize("name", padded.REWRITTEN)
def test_the_form_for_dl4j_predicts_the_same_and_netconf_gets_its_own_back(name, tmp_path):
    net, path = padded.trained(padded.REWRITTEN[name]), tmp_path / "model.zip"
    net.save(path)
    loaded = Network.load(path)
    assert loaded.config == netconf.load(path) == net.config
    loaded.save(tmp_path / "again.zip")
    assert (tmp_path / "again.zip").read_bytes() == path.read_bytes()
    form = repacked(path, lambda entries: {name: data for name, data in entries.items() if "netconf" not in name})
    assert form.config != net.config
    np.testing.assert_allclose(form.output(X, MASK), net.output(X, MASK), atol=1e-6)
    assert loaded.step(X, Y, MASK) == net.step(X, Y, MASK)
    np.testing.assert_array_equal(loaded.params, net.params)


def test_an_edit_of_dl4js_entries_is_not_passed_over(tmp_path):
    padded.trained(padded.REWRITTEN["bidirectional"]).save(path := tmp_path / "model.zip")
    entry = "configuration.json"
    net = repacked(path, lambda entries: entries | {entry: entries[entry].replace(b'"AVG"', b'"MAX"')})
    assert net.config.layers[1].pooling_type == "MAX"
    net.save(path)
    assert not any("trained" in name for name in zipfile.ZipFile(path).namelist())


def test_a_model_that_saw_no_padding_is_saved_as_it_is(tmp_path):
    net = Network(netconf.loads(padded.text(padded.REWRITTEN["bidirectional"])))
    net.step(X, Y)
    net.save(tmp_path / "model.zip")
    assert b"Graves" not in zipfile.ZipFile(tmp_path / "model.zip").read("configuration.json")


def test_templates_and_init_need_no_other_form():
    made = [for_data(Recurrent(size=2), 3, "classes", 100, label_per_step=each) for each in (False, True)]
    for text in *templates().values(), *made, *map(padded.text, padded.SOUND.values()):
        config = netconf.loads(text)
        assert for_padded_batches(config) == (config, [])


@pytest.mark.parametrize("name", padded.LEAKING)
@pytest.mark.parametrize("lengths", [(8, 5), (5, 5)])
def test_a_layer_without_a_form_is_named_where_lengths_differ(name, lengths, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layers, label = padded.LEAKING[name]
    rows = (f"{kind},{step},{step % 3},{kind}\n" for kind, length in enumerate(lengths) for step in range(length))
    Path("data.csv").write_text("id,a,b,kind\n" + "".join(rows))
    Path("net.yaml").write_text(padded.text(layers))
    for command in ["validate"], ["fit", "-o", "model.zip"]:
        options = ["net.yaml", "--data", "data.csv", "--label", "kind", "--sequence-id", "id"]
        result = CliRunner().invoke(app, command + options)
        said = " ".join(result.stderr.split())
        assert result.exit_code == 0, said
        assert (f"DL4J runs {label} wrongly" in said and "unpadded sequences" in said) == (lengths == (8, 5))


@pytest.mark.parametrize(("release", "warns"), [("M2.1", False), ("beta2", True)])
@pytest.mark.parametrize("command", ["export model.zip", "fit model.zip --epochs 1 --data data.npz"])
def test_saving_for_an_old_release_warns_of_its_masks(command, release, warns, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    padded.trained(padded.SOUND["simple"]).save("model.zip")
    np.savez("data.npz", features=X, labels=Y)
    result = CliRunner().invoke(app, f"{command} --release {release} -o out.zip")
    assert (result.exit_code, "N520" in result.stderr) == (0, warns)
