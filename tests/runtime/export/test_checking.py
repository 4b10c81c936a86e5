"""What all formats share: the check, the all-or-nothing writing and the command."""

import itertools
import re
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import netconf
from netconf import NetconfError, layers
from netconf.plan import Plan
from netconf.preprocessors import Preprocessor
from netconf.shapes import Recurrent
from netconf.vertices import FrozenVertex, LayerVertex, PreprocessorVertex, Vertex
from netconf_cli.main import app
from netconf_runtime import Network
from netconf_runtime.export import export
from netconf_runtime.export.lowering.machine import RULES
from netconf_runtime.export.source.limits import REFUSED
from netconf_runtime.export.source.machine import LoopMachine
from netconf_runtime.export.targets import TARGETS
from netconf_runtime.normalizers import Normalizer, Scaling
from support import cases, exports, golden, small

FAMILIES = layers.Layer, Vertex, Preprocessor
# A plan holds what is inside these.
UNWRAPPED = {LayerVertex, PreprocessorVertex, FrozenVertex}
KERAS_LACKS = {
    *("SelfAttentionLayer", "LearnedSelfAttentionLayer", "RecurrentAttentionLayer", "AttentionVertex"),
    *("PrimaryCapsules", "CapsuleLayer", "CapsuleStrengthLayer", "LocallyConnected1D", "LocallyConnected2D"),
    *("LocalResponseNormalization", "SpaceToBatchLayer", "SpaceToDepthLayer", "OCNNOutputLayer", "Yolo2OutputLayer"),
    *("StackVertex", "UnstackVertex", "L2Vertex", "PermutePreprocessor"),
}


def built_in_classes():
    members = {member for family in FAMILIES for member in family.members.values()}
    return {member for member in members if member.__module__.startswith("netconf.")} - UNWRAPPED


def test_onnx_expresses_every_class():
    machine = pytest.importorskip("netconf_runtime.export.onnx.machine", reason="needs the `onnx` extra")
    assert len(built_in_classes()) > 80
    assert built_in_classes() - set(machine.Onnx.rules) == set()


def test_generated_code_expresses_or_refuses_every_class():
    assert built_in_classes() - set(LoopMachine.rules) == set()
    assert set(REFUSED).isdisjoint(RULES)


def refused_by_keras(config, path):
    """The paths of the steps that are refused. With weights of zero, peepholes are no obstacle."""
    try:
        export(Network(config, params=np.zeros(config.parameter_count)), path, check=False)
    except NetconfError as refusal:
        assert {fault.code for fault in refusal.diagnostics} == {"N323"}  # noqa: PT017
        return {fault.path for fault in refusal.diagnostics}
    return set()


def test_keras_expresses_or_refuses_every_class(tmp_path):
    """Its exporters also refuse by settings, so a class counts once a step that holds it has been converted."""
    unwritten = built_in_classes()
    recorded = map(netconf.load, golden.models(*exports.GOLDEN))
    for config in itertools.chain((cases.network(name).config for name in cases.CASES), recorded):
        steps = [(step.path, {type(part) for _, part in step.node.walk()}) for step in Plan.of(config).steps]
        if any(classes & unwritten for _, classes in steps):
            refused = refused_by_keras(config, tmp_path / "model.keras")
            unwritten.difference_update(*(classes for path, classes in steps if path not in refused))
    assert {each.__name__ for each in unwritten} == KERAS_LACKS


@pytest.mark.parametrize("file", ["model.onnx", pytest.param("model.c", marks=exports.needs_gcc)])
def test_a_mismatch_names_the_first_layer_that_differs(file, tmp_path, monkeypatch):
    if file.endswith("onnx"):
        pytest.importorskip("onnxruntime", reason="needs the `onnx` extra")
    monkeypatch.setitem(RULES, layers.ActivationLayer, lambda machine, node, ctx, x: x)
    net = small.network(cases.DENSE, layers.ActivationLayer(activation="cube"), cases.OUT, input=small.vectors())
    (tmp_path / file).write_text("as it was")
    with pytest.raises(NetconfError, match=r"N324.*first at layer 1\n"):
        export(net, tmp_path / file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["as it was"]


@pytest.mark.parametrize(("mean", "deviation"), [(0, 2e-5), (1e4, 1)])
def test_the_scale_of_labels_hides_no_mismatch(mean, deviation, tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime", reason="needs the `onnx` extra")
    net = small.network(cases.DENSE, layers.ActivationLayer(activation="cube"), cases.OUT, input=small.vectors())
    net.normalizer = Normalizer((None,), (Scaling("standardize", np.full(3, mean), np.full(3, deviation)),))
    exports.checked(net, tmp_path / "model.onnx")
    monkeypatch.setitem(RULES, layers.ActivationLayer, lambda machine, node, ctx, x: x)
    with pytest.raises(NetconfError, match="N324"):
        export(net, tmp_path / "model.onnx")


@exports.needs_gcc
def test_the_probes_hold_the_padding_that_a_network_looks_for(tmp_path, monkeypatch):
    monkeypatch.setitem(LoopMachine.rules, layers.MaskZeroLayer, lambda m, node, ctx, x: m.lower(node.inner, ctx, x))
    masked = layers.MaskZeroLayer(underlying=cases.CELL, masking_value=7)
    with pytest.raises(NetconfError, match=r"N324.*first at layer 0"):
        export(small.network(masked, cases.STEPS_OUT), tmp_path / "model.c")


@exports.needs_gcc
def test_a_normalizer_that_goes_by_step_is_folded_in_or_refused(tmp_path):
    net = small.network(input=Recurrent(size=3, format="NWC"))
    net.normalizer = Normalizer((Scaling("standardize", np.arange(3.0), np.arange(3.0) + 1, axis=1),))
    (note,) = exports.checked(net, tmp_path / "model.c").notes
    assert "scales each step differently" in str(note)
    with pytest.raises(NetconfError, match=r"N323.*the normalizer of `input` scales by step"):
        export(net, tmp_path / "model.keras", check=False)


def test_a_keras_model_is_sent_to_the_import():
    result = CliRunner().invoke(app, ["export", "model.keras", "-o", "model.c"])
    assert (result.exit_code, "netconf import" in result.output) == (2, True)


@pytest.mark.parametrize(("file", "reason"), [("model.c", "no C compiler"), ("Model.java", "no JDK")])
def test_without_a_compiler_it_says_that_it_could_not_check(file, reason, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    verdict = export(small.network(), tmp_path / file).verdict
    assert (verdict.difference, reason in str(verdict), (tmp_path / file).exists()) == (None, True, True)


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors.numpy", None)
    monkeypatch.delitem(sys.modules, "netconf_runtime.export.weights.safetensors", raising=False)
    with pytest.raises(NetconfError, match=r'pip install "\.\[safetensors\]"'):
        export(small.network(), tmp_path / "model.safetensors")


@pytest.mark.parametrize("obstacle", ["text", "folder"])
def test_a_header_that_is_in_the_way_stops_both_files(obstacle, tmp_path):
    header = tmp_path / "model.h"
    header.write_text("int mine;") if obstacle == "text" else header.mkdir()
    with pytest.raises(NetconfError, match=r"model\.h"):
        export(small.network(), tmp_path / "model.c", check=False)
    assert list(tmp_path.iterdir()) == [header]


def test_an_earlier_export_is_replaced(tmp_path):
    export(small.network(), tmp_path / "model.c", check=False)
    export(small.network(cases.OUT, input=small.vectors()), tmp_path / "model.c", check=False)
    assert "steps" not in (tmp_path / "model.h").read_text()


@pytest.mark.parametrize("file", ["model.onnx", "model.npz", "weights"])
@settings(max_examples=8)
@given(names=st.lists(st.text(min_size=1), min_size=3, max_size=3, unique=True))
@example(names=["a.h", "a", "a.h_mask"])
@example(names=["\0", "\0a", "../\n"])
def test_any_names_will_do(file, names, tmp_path_factory):
    if is_onnx := file.endswith("onnx"):
        pytest.importorskip("onnxruntime", reason="needs the `onnx` extra")
    config = cases.BUILDER.graph({names[0]: cases.SERIES}, {names[1]: cases.CELL, names[2]: cases.STEPS_OUT})
    exports.checked(Network(config), tmp_path_factory.mktemp("names") / file, masks=is_onnx, streaming=is_onnx)


def test_the_command_knows_every_suffix():
    assert set(re.findall(r" (\.\w+)", CliRunner().invoke(app, ["export", "--help"]).stdout)) == set(TARGETS) - {""}


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        (["-o", "w.NPZ"], 0, "the largest difference is 0"),
        (["-o", "weights/"], 0, "wrote weights"),
        (["-o", "m.c", "--no-check", "--shape", "3x5"], 0, "wrote m.c and m.h"),
        (["-o", "m.c", "--shape", "4,5"], 1, "N201"),
        (["-o", "m.c", "--shape", "3"], 1, "N321"),
        (["-o", "m.c", "--shape", "big"], 2, "--shape"),
        (["-o", "m.c", "--masks"], 1, "N321"),
        (["-o", "m.json", "--masks"], 2, "--masks"),
        (["-o", "m.npz", "--release", "beta7"], 2, "--release"),
        (["-o", "m.tflite"], 2, ".onnx"),
        (["-o", "nowhere/m.npz"], 1, "N690"),
        (["-o", "."], 1, "N326"),
    ],
)
def test_the_command(arguments, status, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.network().save("model.zip")
    result = CliRunner().invoke(app, ["export", "model.zip", *arguments], catch_exceptions=False)
    assert (result.exit_code, text in result.output) == (status, True), result.output
    assert status == 0 or [path.name for path in tmp_path.iterdir()] == ["model.zip"]
