"""The command as a process, with terminals and pipes that close, a full disk, and what Windows does to it."""

import os
import select
import subprocess
import sys
import time
import types
from pathlib import Path

import pytest
import typer.core

import netconf
from netconf_cli import main
from netconf_runtime import Network
from netconf_runtime.stats import read_run
from netconf_runtime.tuning import workers
from support.datafiles import run, write, write_blobs, write_config

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full and a pseudo-terminal")

NETCONF = str(Path(sys.executable).with_name("netconf"))
FIT = "fit net.json --epochs 1 --data blobs.csv --label tree --normalize standardize -o m.zip"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_config(2, 3)
    write_blobs()


def process(command, **streams):
    return subprocess.run([NETCONF, *command.split()], timeout=120, **streams)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["predict m.zip --data blobs.csv", "summary net.json", "--help"])
def test_results_that_cannot_be_written_are_an_error(command):
    run(FIT)
    with Path("/dev/full").open("wb") as full:
        result = process(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith(
        "error[N690]: cannot write the file: No space left on device\n  --> standard output"
    )
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_a_log_that_cannot_be_written_costs_no_model():
    with Path("/dev/full").open("wb") as full:
        assert process(f"{FIT} --epochs 3", stderr=full).returncode == 0
    assert Network.load("m.zip").epoch == 3


@pytest.mark.slow
def test_a_closed_pipe_leaves_a_checkpoint():
    reader, writer = os.pipe()
    os.close(reader)
    assert process(f"{FIT} --epochs 1000000", stderr=writer).returncode == 141
    os.close(writer)
    assert Network.load("m.run/checkpoint.zip").iteration == 1


@pytest.mark.slow
def test_a_closed_pipe_leaves_the_weights_of_pretraining():
    write_config(2, 2, layers=[{"auto_encoder": {"n_out": 1}}])
    reader, writer = os.pipe()
    os.close(reader)
    command = "fit net.json --data blobs.csv --ignore tree --epochs 1000000 -o m.zip"
    assert process(command, stderr=writer).returncode == 141
    os.close(writer)
    assert (Network.load("m.stopped.zip").params != Network(netconf.load("net.json")).params).any()


@pytest.mark.slow
def test_a_closed_terminal_leaves_a_checkpoint_and_the_statistics():
    terminal, inside = os.openpty()
    command = ["setsid", "--ctty", NETCONF, *FIT.split(), "--epochs", "1000000"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdin=inside, stdout=inside, stderr=inside, env=environment) as training:
        try:
            shown, deadline = b"", time.monotonic() + 120
            while b"score" not in shown and time.monotonic() < deadline:
                shown += os.read(terminal, 4096) if select.select([terminal], [], [], 1)[0] else b""
            os.close(terminal)
            assert training.wait(60) == 129
        finally:
            training.kill()
            os.close(inside)
    assert read_run("m.run").status.iteration == Network.load("m.run/checkpoint.zip").iteration > 0


@pytest.mark.slow
def test_piped_results_are_utf_8_whatever_the_code_page():
    write("blobs.csv", Path("blobs.csv").read_text().replace("cedar", "杉"))
    run(FIT)
    result = process(
        "evaluate m.zip --data blobs.csv", capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert "杉" in result.stdout.decode()


def test_on_windows_a_pattern_reaches_the_command_whole(monkeypatch, capsys):
    for name in ("parts/a.csv", "parts/b.csv"):
        write_blobs(name)
    write_config(2, 3, name="other.json")
    monkeypatch.setattr(typer.core, "os", types.SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(main, "guard_streams", lambda: None)
    monkeypatch.setattr(sys, "argv", ["netconf", "validate", "*.json", "--data", "parts/*.csv", "--label", "tree"])
    with pytest.raises(SystemExit, match="0"):
        main.main()
    assert capsys.readouterr().out == "net.json: ok\nother.json: ok\n"


def test_a_dismissed_worker_gets_a_signal_that_it_can_handle(monkeypatch):
    """On Windows, `os.kill` ends a process at once."""
    raised = []
    monkeypatch.delattr(os, "kill")
    monkeypatch.setattr(workers.signal, "raise_signal", raised.append)
    with Path(os.devnull).open() as closed:
        monkeypatch.setattr(sys, "stdin", closed)
        workers._stop_when_dismissed()
    assert raised == [workers.signal.SIGTERM]
