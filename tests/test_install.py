"""The package as a user gets it: installed into a fresh environment, and run away from the checkout."""

import itertools
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]
# What the README names without showing its command.
EXTRAS = """
for format in onnx keras safetensors; do netconf export pumps.zip -o pumps.$format --encoded; done
netconf export pumps.zip -o pumps.onnx
netconf import pumps.keras -o imported.zip
netconf init --data examples/table/pumps.csv --label condition -o net.yaml
netconf tune net.yaml --data examples/table/pumps.csv --label condition --try lr=1e-3..0.1 --trials 2 -o tuned.zip
netconf report tuned.study -o report.html
netconf fit pumps.zip --data examples/table/pumps.csv --ui --port 0 --tensorboard logs -o further.zip
"""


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


def test_the_readme_runs_at_the_lowest_bounds(tmp_path):
    """With the oldest release that pyproject.toml allows of each dependency, those of the extras included."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [needs for name, needs in project["optional-dependencies"].items() if not name.startswith("cuda")]
    requirements = [built_wheel(tmp_path), *project["dependencies"], *itertools.chain(*extras)]
    run("uv", "venv", "--python", sys.executable, "environment", folder=tmp_path)
    run("uv", "pip", "install", "--python", "environment", "--resolution=lowest-direct", *requirements, folder=tmp_path)
    programs = tmp_path / "environment" / "bin"

    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    scripts = "".join(code.replace("uv run ", "") for language, code in blocks if language == "sh")
    printed = run("bash", "-ec", f"PATH={shlex.quote(str(programs))}:$PATH\n{scripts}{EXTRAS}", folder=tmp_path)
    assert (tmp_path / "examples/char_rnn/sentence.txt").read_text().strip() in printed
    for code in (code for language, code in blocks if language == "python"):
        run(programs / "python", "-c", code, folder=tmp_path)

    for arguments in (["fit"], ["fit", "net.yaml", "--data", "examples/table/pumps.csv"]):
        slip = subprocess.run([programs / "netconf", *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert (slip.returncode, "Missing" in slip.stderr) == (2, True), slip.stderr
