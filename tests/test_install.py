"""The package as a user gets it: installed into a fresh environment, and run away from the checkout."""

import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]


def run(*command, folder):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def built_wheel(folder):
    run("uv", "build", "--wheel", "--out-dir", folder, ROOT, folder=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_installed_copy_learns_the_sentence(source, tmp_path):
    shutil.copytree(ROOT / "examples" / "char_rnn", tmp_path, dirs_exist_ok=True)
    run("uv", "venv", "environment", folder=tmp_path)
    run("uv", "pip", "install", "--python", "environment", source(tmp_path), folder=tmp_path)
    netconf = tmp_path / "environment" / "bin" / "netconf"
    run(netconf, "fit", "char_beta2.json", "--text", "sentence.txt", "--epochs", "1001", "-o", "m.zip", folder=tmp_path)
    text = run(netconf, "generate", "m.zip", "--prime", "*", "--length", "100", "--temperature", "0", folder=tmp_path)
    assert text.strip() == (tmp_path / "sentence.txt").read_text().strip()
    assert len(list((tmp_path / "environment").rglob("netconf*/py.typed"))) == 3
