"""Each example's README gives commands and perhaps their output. Those are what is run."""

import contextlib
import io
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import ROOT
from support.datafiles import run, write

EXAMPLES = ROOT / "examples"


@pytest.fixture
def follow(monkeypatch):
    def run_readme(name, *replacements):
        shutil.copytree(EXAMPLES / name, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.png"))
        blocks = dict(re.findall(r"^```(\w*)\n(.*?)^```", Path("README.md").read_text(), re.DOTALL | re.MULTILINE))
        commands, printed = blocks["sh"].replace("\\\n", ""), io.StringIO()
        for old, new in replacements:
            commands = commands.replace(old, new)
        for program, *arguments in map(shlex.split, commands.splitlines()):
            if program == "netconf":
                result = run("", *arguments)
                assert "[N73" not in result.stderr, "a healthy example gets no advice"
                printed.write(result.stdout)
                continue
            if program in ("javac", "java"):
                printed.write(subprocess.check_output([program, *arguments], text=True))
                continue
            if arguments == ["plot.py"]:
                pytest.importorskip("matplotlib")
            monkeypatch.setattr("sys.argv", arguments)
            with contextlib.redirect_stdout(printed):
                runpy.run_path(arguments[0], run_name="__main__")
        assert blocks.get("", "") in printed.getvalue()
        return printed.getvalue()

    return run_readme


def accuracy(text):
    return float(text.split("accuracy")[1].split()[0])


def test_char_rnn(follow):
    assert follow("char_rnn") == Path("sentence.txt").read_text()


def test_not_gate(follow):
    assert follow("not_gate").endswith("weight -5.67, bias 2.72, outputs 0.94 and 0.05\n")


def test_control_charts(follow):
    printed = follow("control_charts")
    assert accuracy(printed) >= 0.95
    assert all(word in printed for word in ("precision", "recall", "f1", "actual \\ predicted", "upward shift"))


def test_control_charts_on_the_real_series(follow, shared):
    source = shlex.quote(str(shared / "data" / "synthetic_control.data"))
    assert accuracy(follow("control_charts", ("prepare.py", f"prepare.py {source}"))) >= 0.95


def test_table(follow):
    assert accuracy(follow("table")) >= 0.85
    assert Path("pumps.png").exists()


@pytest.mark.java
def test_java_service(follow):
    assert follow("java_service").endswith("billing\ntechnical\n")


def test_forecast(follow):
    follow("forecast")
    past, ahead = (np.loadtxt(name, delimiter=",", skiprows=1, usecols=1) for name in ("demand.csv", "forecast.csv"))
    assert np.corrcoef(past[-48:], ahead)[0, 1] > 0.9
    assert Path("forecast.png").exists()


def test_text(follow):
    corpus = write("corpus.txt", "The cat sat on the mat.\n" * 25).read_text()
    assert set(follow("text")[-305:]) <= set(corpus)
    assert Path("scores.png").exists()
