"""Small ONNX files, written here in ONNX's own text form."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from netconf import NetconfError, layers, losses
from netconf_cli.main import app
from netconf_runtime import Network
from netconf_runtime.importing import import_model

pytestmark = pytest.mark.usefixtures("plain_numpy")


def model(signature, nodes, **shapes):
    made = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17]> g {signature} {{ {nodes} }}')
    for name, shape in shapes.items():
        weights = np.random.default_rng(0).normal(size=shape).astype(np.float32)
        made.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    return made


def saved(made, **options):
    onnx.save(made, "model.onnx", **options)
    return Path("model.onnx")


def refusal(path, **options):
    with pytest.raises(NetconfError) as caught:
        import_model(path, **options)
    return caught.value.diagnostics


def mlp(end="Identity"):
    nodes = f"a = MatMul(x, W) b = Add(a, B) s = Sigmoid(b) h = Mul(b, s) z = Gemm(h, V) y = {end}(z)"
    return model("(float[N, 4] x) => (float[N, 3] y)", nodes, W=(4, 5), B=(5,), V=(5, 3))


def cnn():
    nodes = "c = Conv<pads = [1, 1, 1, 1]>(x, K) r = Relu(c) f = Flatten(r) y = Gemm(f, V)"
    return model("(float[N, 3, H, W] x) => (float[N, 2] y)", nodes, K=(2, 3, 3, 3), V=(40, 2))


def test_the_command_writes_layers_that_train_on():
    result = CliRunner().invoke(app, ["import", str(saved(mlp("Softmax"))), "-o", "m.zip"])
    assert "checked with ONNX Runtime" in result.stderr
    net, x, y = Network.load("m.zip"), np.eye(4)[:3], np.eye(3)
    hidden, output = net.config.layers
    assert (type(hidden), hidden.activation.short_name(), hidden.has_bias) == (layers.DenseLayer, "swish", True)
    assert (type(output), output.loss) == (layers.OutputLayer, losses.MCXENT())
    before = net.score(x, y)
    net.fit(x, y, epochs=3)
    assert net.score(x, y) < before


@pytest.mark.parametrize("end", ["Identity", "LogSoftmax"])
def test_probabilities_add_the_softmax_and_its_loss(end):
    plain, trainable = (import_model(saved(mlp(end)), probabilities=each) for each in (False, True))
    odds = np.exp(plain.output(np.eye(4)))
    np.testing.assert_allclose(trainable.output(np.eye(4)), odds / odds.sum(1, keepdims=True), rtol=1e-4)
    assert trainable.config.layers[-1].loss == losses.MCXENT()


def test_open_lengths_that_a_layer_fixes_must_be_stated():
    assert "input_shapes" in str(refusal(saved(cnn()))[0])
    assert refusal("model.onnx", input_shapes=[(1, 4, 5)])[0].code == "N624"
    net = import_model("model.onnx", input_shapes=[(3, 4, 5)])
    assert (net.metadata.picture.size, net.metadata.picture.channel_order) == ((4, 5), "rgb")


def test_a_sequence_with_time_first_gets_dl4js_axes_and_keeps_its_length_open():
    nodes = "all, y = LSTM<hidden_size = 2>(x, W, R)"
    net = import_model(saved(model("(float[T, N, 3] x) => (float[1, N, 2] y)", nodes, W=(1, 8, 3), R=(1, 8, 2))))
    assert net.output(np.ones((4, 3, 7))).shape == (4, 2)
    assert any("in the order 1, 2, 0" in note.message for note in net.notes)


def test_every_refused_node_is_named_and_nothing_is_written():
    nodes = "a = Sin(x) b = Gemm(a, W) c = Exp(b) d = Gemm(c, W) e = Div(d, x) y = Cos(e)"
    result = CliRunner().invoke(
        app, ["import", str(saved(model("(float[N, 2] x) => (float[N, 2] y)", nodes, W=(2, 2)))), "-o", "m.zip"]
    )
    assert (result.exit_code, result.stderr.count("error[N623]")) == (1, 4)
    assert all(node in result.stderr for node in ("`a` (Sin)", "`c` (Exp)", "`e` (Div)", "`y` (Cos)"))
    assert not Path("m.zip").exists()


@pytest.mark.parametrize(
    ("nodes", "code"),
    [
        ("i = Cast<to = 7>(x) f = Cast<to = 1>(i) y = Gemm(f, W)", "N625"),
        ("m = ReduceMean<axes = [0]>(x) d = Sub(x, m) y = Gemm(d, W)", "N623"),
        ("n = Constant<value_ints = [99999, 99999, 2]>() c = ConstantOfShape(n) y = Add(x, c)", "N623"),
    ],
    ids=["rounds", "mixes examples", "huge constant"],
)
def test_what_would_differ_or_fill_the_memory_is_refused(nodes, code):
    assert refusal(saved(model("(float[N, 2] x) => (float[N, 2] y)", nodes, W=(2, 2))))[0].code == code


@pytest.mark.parametrize(
    "nodes",
    [
        "c = Constant<value_float = -999.0>() z = Constant<value_float = 0.0>() e = Equal(x, c) h = Where(e, z, x)",
        "c = Constant<value_float = 0.0>() e = Equal(x, c) n = Not(e) h = Cast<to = 1>(n)",
        "c = Constant<value_float = 1e8>() e = Less(x, c) h = Where(e, x, c)",
    ],
    ids=["missing values", "mask", "far limit"],
)
def test_a_comparison_that_random_inputs_never_meet_is_not_dropped(nodes):
    problems = refusal(saved(model("(float[N, 2] x) => (float[N, 2] y)", f"{nodes} y = Gemm(h, W)", W=(2, 2))))
    assert "node `e`" in problems[0].message


@pytest.mark.parametrize(("low", "high"), [(-1e7, 1e7), (-1e5, 3.0), (-1e5, -0.01), (-3e38, 1e5), (-3e38, 3e38)])
def test_far_limits_hold_and_cost_no_digits(low, high):
    nodes = f"a = Constant<value_float = {low}>() b = Constant<value_float = {high}>() y = Clip(x, a, b)"
    net = import_model(saved(model("(float[N, 4] x) => (float[N, 4] y)", nodes)))
    x = np.array([[-1e9, -0.123, 0.123, 1e9]], np.float32)
    np.testing.assert_allclose(net.output(x), x.clip(low, high), rtol=1e-6)


def test_an_open_length_that_is_cut_short_must_be_stated():
    nodes = (
        "a = Constant<value_ints = [0]>() b = Constant<value_ints = [200]>() c = Constant<value_ints = [2]>()"
        " s = Slice(x, a, b, c) y = ReduceMean<axes = [2], keepdims = 0>(s)"
    )
    path = saved(model("(float[N, 2, T] x) => (float[N, 2] y)", nodes))
    assert "input_shapes" in refusal(path)[0].help
    x = np.arange(460.0).reshape(1, 2, 230)
    np.testing.assert_allclose(import_model(path, input_shapes=[(2, 230)]).output(x), x[..., :200].mean(2))


def test_probabilities_replace_a_log_softmax_that_follows_an_activation():
    made = model("(float[1, 4] x) => (float[1, 3] y)", "z = Gemm(x, W) r = Relu(z) y = LogSoftmax(r)", W=(4, 3))
    plain, trainable = (import_model(saved(made), probabilities=each) for each in (False, True))
    np.testing.assert_allclose(trainable.output(np.eye(4)), np.exp(plain.output(np.eye(4))), rtol=1e-4)


def test_external_data_is_read_only_from_the_models_folder():
    expected = import_model(saved(mlp())).params
    made = onnx.load(
        saved(mlp(), save_as_external_data=True, location="weights", size_threshold=0), load_external_data=False
    )
    np.testing.assert_array_equal(import_model("model.onnx").params, expected)
    (inner := Path("inner/model.onnx")).parent.mkdir()
    Path("inner/link").symlink_to("../weights")
    for location, code in {
        "weights": "N620",
        "link": "N621",
        "../weights": "N621",
        str(Path.cwd() / "weights"): "N621",
    }.items():
        for tensor in made.graph.initializer:
            tensor.external_data[0].value = location
        inner.write_bytes(made.SerializeToString())
        assert refusal(inner)[0].code == code


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("onnx") / "model.onnx"


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_a_cut_or_changed_file_gives_a_network_or_a_message(scratch, seed):
    random, data = np.random.default_rng(seed), bytearray(mlp().SerializeToString())
    data[random.integers(len(data))] = random.integers(256)
    scratch.write_bytes(data if seed % 4 else data[: random.integers(len(data))])
    try:
        outcome = import_model(scratch).plan.steps
    except NetconfError as problem:
        outcome = problem.diagnostics[0].help
    assert outcome
