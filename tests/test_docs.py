"""Runs the examples in the README and the docs, a page at a time, in a folder that holds a copy of examples/.

A `python` block is run, sharing the page's namespace. A `sh` block is run if it has only `netconf` and `cd` commands.
A `yaml` or `json` block is checked if it is a whole configuration, and saved if it opens with a comment `# NAME.yaml`.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import netconf
from netconf_cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WHOLE_CONFIGURATION = re.compile(
    r'^(layers|vertices|confs):|\A\{.*"(layers|vertices|confs)" ?:', re.MULTILINE | re.DOTALL
)


def check_configuration(text):
    if name := re.match(r"# (\S+\.ya?ml)\b", text):
        Path(name[1]).write_text(text)
    if WHOLE_CONFIGURATION.search(text):
        assert [str(found) for found in netconf.validate(netconf.loads(text)) if found.severity == "error"] == []


def run_commands(text):
    lines = [shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines()]
    commands = [words for words in lines if words]
    if any(words[0] not in ("netconf", "cd") or {"|", "&&", "&"} & set(words) for words in commands):
        return
    for program, *words in commands:
        if program == "cd":
            os.chdir(words[0])
            continue
        *arguments, redirection, target = words if ">" in words else [*words, None, None]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, f"netconf {shlex.join(words)}\n{result.stderr}"
        if redirection:
            Path(target).write_text(result.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            # Blank lines in front make a traceback give the page's own line numbers.
            exec(compile("\n" * text.count("\n", 0, block.start(2)) + code, page, "exec"), namespace)
        elif language in ("yaml", "json"):
            check_configuration(code)
        elif language == "sh":
            run_commands(code)
