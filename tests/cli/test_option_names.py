"""A message names an option by its keyword in Python, and by its flag in the command."""

import ast
import inspect
import re

import pytest
import typer.main

from netconf.diagnostics import option, override
from netconf.diagnostics.options import use_flags
from netconf.formats.source import Choices
from netconf_cli.main import app
from netconf_runtime import Model, inference, serving
from netconf_runtime.comparing import compare
from netconf_runtime.data import DataOptions, read_data
from netconf_runtime.evaluation import evaluate
from netconf_runtime.export import export
from netconf_runtime.keras import import_keras
from netconf_runtime.training.session import Training
from netconf_runtime.tuning import Tuning
from netconf_runtime.ui import Server
from support import ROOT
from support.datafiles import network, refusal, run, write, write_config

# One file spells the flags, and the other gives some to a compiler.
EXEMPT = ("diagnostics/options.py", "gpu/kernels.py")


@pytest.fixture(scope="module")
def library():
    paths = [path for package in ("netconf", "runtime") for path in (ROOT / package).rglob("*.py")]
    return {path: ast.parse(path.read_bytes()) for path in paths if not path.as_posix().endswith(EXEMPT)}


@pytest.fixture
def in_the_command():
    previous = use_flags(True)
    yield
    use_flags(previous)


def calls(tree, name):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and getattr(node.func, "id", "") == name]


def texts(node):
    """The strings that Python's users may be shown: no docstrings, and nothing worded for the command."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if not (is_docstring or (isinstance(node, ast.keyword) and node.arg == "command")):
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


def test_the_library_names_a_flag_only_within_a_whole_command(library):
    found = [
        f"{path.name}: {text}"
        for path, tree in library.items()
        for text in texts(tree)
        if re.search(r"(?<![\w-])--[a-z]", re.sub(r"`netconf [^`]*`", "", text))
    ]
    assert not found


@pytest.mark.usefixtures("in_the_command")
def test_each_option_named_is_both_a_keyword_and_a_flag(library):
    takers = (
        Model.evaluate,
        Model.predictions,
        Model.evaluate,
        Model.training,
        read_data,
        Training,
        Tuning,
        Server,
        serving.Server,
        serving.Limits,
        compare,
        evaluate,
        export,
        import_keras,
        inference.forecast,
        Choices,
    )
    keywords = {name for taker in takers for name in inspect.signature(taker).parameters}
    keywords |= {*DataOptions.model_fields, "validation_labels"}
    commands = typer.main.get_command(app).commands.values()
    flags = {flag for command in commands for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    named = [
        [getattr(each, "value", None) for each in call.args]
        for tree in library.values()
        for call in calls(tree, "option")
    ]
    named = [(keyword, False if value == [False] else None) for keyword, *value in named if isinstance(keyword, str)]
    assert len(named) > 50
    assert {keyword for keyword, _ in named} <= keywords
    assert {option(*each) for each in named} <= flags


def test_one_fault_is_worded_for_each_kind_of_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("t.csv", "a,b c,y\n1,x,0\n2,3,1\n")
    assert "--ignore 'b c'" in run("validate --data t.csv --label y", write_config(2, 2), status=1).stderr
    assert '`ignore="b c"`' in refusal(read_data, network(2, 2), "t.csv", label="y")


def test_spellings():
    def all_of_them():
        return [option("order_by"), option("header", False), option("ahead", 1), option("space"), override("l2=0.01")]

    assert all_of_them() == [
        "`order_by=`",
        "`header=False`",
        "`ahead=1`",
        "`space=`",
        '`netconf.overrides.apply(config, ["l2=0.01"])`',
    ]
    previous = use_flags(True)
    flags = all_of_them()
    use_flags(previous)
    assert flags == ["--order-by", "--no-header", "--ahead 1", "--try", "--set l2=0.01"]
