"""The help, and the mistakes of somebody who has not read it."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from netconf_cli.main import app
from support.datafiles import network, write, write_blobs, write_config

COMMANDS = get_command(app).commands


def run(line):
    return CliRunner().invoke(app, shlex.split(line), prog_name="netconf", terminal_width=80, catch_exceptions=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_blobs()
    write_config(2, 3)
    network(2, 3).save("m.zip")
    write("words.txt", "A line of text, and no table.")


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_fits_a_terminal_and_names_every_option(name):
    text = run(f"{name} --help").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "<" not in text
    options = {option for each in COMMANDS[name].params for option in each.opts if option.startswith("-")}
    assert options <= set(text.replace(",", " ").split())
    example = shlex.split(text.splitlines()[-1])
    assert example[:2] == ["netconf", name]
    assert {word for word in example if word.startswith("--")} <= options


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("fit net.json --data blobs.csv --label tree -o out.onnx", "end the name in .zip"),
        ("fit net.json --data blobs.csv --label tree -o -", "end the name in .zip"),
        ("predict m.zip --data blobs.csv --ignore tree -o out.xlsx", "end the name in .csv"),
        ("fit net.json --data blobs.csv --labels tree -o out.zip", "a column of labels goes in --label"),
        ("fit net.json --data blobs.csv --label y.csv -o out.zip", "one of labels in --labels"),
        ("fit net.json --data words.txt -o out.zip", "plain text goes in --text"),
        ("validate net.json --label tree", "name the data with --data"),
        ("init --label tree", "name the data with --data"),
        ("predict m.zip blobs.csv", "Data goes in --data"),
        ("summary net.json m.zip", "Unexpected argument 'm.zip'"),
        ("validate net.json --data blobs.csv --label tree --ignore width", "the size of `input`"),
        ("init blobs.csv", "write --data blobs.csv"),
    ],
)
def test_a_mistake_gets_its_remedy_and_writes_nothing(line, remedy):
    before = set(Path().iterdir())
    result = run(line)
    assert result.exit_code
    assert remedy in result.stderr
    assert set(Path().iterdir()) == before


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("line", ["init", "predict m.zip --data blobs.csv --ignore tree"])
def test_a_dash_prints(line):
    assert run(f"{line} -o -").stdout == run(line).stdout != ""
    assert not Path("-").exists()


@pytest.mark.usefixtures("folder", "plain_numpy")
def test_a_table_with_other_names_is_told_the_models():
    run("fit net.json --epochs 1 --data blobs.csv --label tree --normalize standardize -o m.zip")
    write("new.csv", "tall,wide\n1000,0\n")
    assert "trained with `height`, `width`" in run("predict m.zip --data new.csv").stderr
    assert run("predict m.zip --data new.csv --features tall,wide").exit_code == 0


@pytest.mark.usefixtures("folder", "plain_numpy")
def test_ignoring_is_offered_only_where_it_helps():
    run("fit net.json --epochs 1 --data blobs.csv --label tree --normalize standardize -o m.zip")
    write("gaps.csv", "height,width,tree\n1,wide,ash\n3,4,birch\n5,6,cedar\n")
    assert "--ignore width" in run("validate net.json --data gaps.csv --label tree").stderr
    assert "help: correct it\n" in run("predict m.zip --data gaps.csv").stderr
    assert "`width` is read despite --ignore" in run("predict m.zip --data blobs.csv --ignore width").stderr
    assert not run("predict m.zip --data blobs.csv --ignore tree,absent").stderr


@pytest.mark.usefixtures("folder")
def test_an_option_for_tables_does_not_pass_unnoticed_with_arrays():
    np.savez("d.npz", features=np.eye(3, 2), labels=np.arange(3))
    assert not run("validate net.json --data d.npz").stderr
    assert "--ignore has no effect on arrays" in run("validate net.json --data d.npz --ignore 0").stderr
