import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netconf import NetconfError
from netconf import layers as nn
from netconf.shapes import FeedForward
from netconf_runtime.export import export
from netconf_runtime.normalizers import Normalizer, Scaling
from support import cases, exports, golden, images, small
from support.records import load_recorded

onnx = pytest.importorskip("onnx", reason="needs the `onnx` extra")
onnxruntime = pytest.importorskip("onnxruntime", reason="needs the `onnx` extra")

STEPS_OUT = nn.RnnOutputLayer(n_out=2, activation="softmax")
SAMPLE = "core/lstm_bidirectional_concat", "layers/conv1d_masked", "layers/video_cnn_rnn", "graph/seq2seq"


def runner(path):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    names = [port.name for port in session.get_inputs()]
    return lambda *arrays: session.run(None, {name: np.float32(x) for name, x in zip(names, arrays, strict=True)})


def operators(path):
    return {node.op_type for node in onnx.load(path).graph.node}


def assert_gives_the_record(model, record, path):
    net, record = load_recorded(model), dict(np.load(record))
    inputs, mask = exports.inputs_of(net, record), record.get("feature_mask")
    export(net, path, masks=mask is not None, normalizer=False, check=False)
    exports.assert_recorded_outputs(runner(path)(*inputs, *([] if mask is None else [mask])), record)
    if "streamed" in record:
        export(net, path, streaming=True, check=False)
        step, (x,), outputs = runner(path), inputs, []
        widths = [port.type.tensor_type.shape.dim[1].dim_value for port in onnx.load(path).graph.input[1:]]
        states = [np.zeros((len(x), width)) for width in widths]
        for piece in np.split(x, [1, 4], axis=2):
            y, *states = step(piece, *states)
            outputs.append(y)
        exports.assert_recorded_outputs([np.concatenate(outputs, axis=2)], {"y0": record["streamed"]})


@pytest.mark.parametrize("name", SAMPLE)
def test_a_sample_gives_the_record(name, tmp_path):
    folder, _, stem = name.partition("/")
    model = golden.folder(folder) / f"{stem}.zip"
    assert_gives_the_record(model, model.with_suffix(".npz"), tmp_path / "model.onnx")


@pytest.mark.slow
@pytest.mark.parametrize("folder", [*exports.GOLDEN, *exports.RELEASES, "corpus"])
def test_every_model_gives_its_record(folder, tmp_path, request):
    models = exports.corpus(request.getfixturevalue("shared")) if folder == "corpus" else exports.recorded(folder)
    faults = {}
    for model, record in models:
        try:
            assert_gives_the_record(model, record, tmp_path / "model.onnx")
        except Exception as fault:
            faults[model.stem] = str(fault)[:300]
    assert faults == {}


@pytest.mark.slow
@pytest.mark.parametrize("name", cases.CASES)
def test_what_the_records_lack(name, tmp_path):
    net, path = cases.network(name), tmp_path / "model.onnx"
    for masks in (False, True)[: 1 + (name in cases.SEQUENCES)]:
        exports.checked(net, path, masks=masks)
        onnx.checker.check_model(path, full_check=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", images.LAYERS)
def test_windows_of_any_geometry(name, tmp_path):
    slides = name in ("conv1d", "pool1d")
    for seed in range(24 if slides else 6):
        config, _ = images.draw(name, seed, fixed=seed % 3 == 0)
        for masks in (False, True)[: 1 + (name.endswith("1d") and name != "local1d")]:
            exports.checked(images.perturbed(config), tmp_path / "model.onnx", masks=masks)


@pytest.mark.parametrize(
    ("layer", "operator"),
    [
        (nn.LSTM(n_out=4), "LSTM"),
        (nn.GravesLSTM(n_out=4), "Scan"),
        (nn.LSTM(n_out=4, gate_activation="hardsigmoid"), "Scan"),
        (nn.LSTM(n_out=4, activation="softsign"), "Scan"),
        (nn.GRU(n_out=4), "GRU"),
        (nn.SimpleRnn(n_out=4, activation="relu"), "RNN"),
        (nn.GravesLSTM(n_out=4, activation="swish"), "Scan"),
        (nn.GRU(n_out=4, activation="elu"), "Scan"),
        (nn.SimpleRnn(n_out=4, has_layer_norm=True), "Scan"),
    ],
)
def test_cells_are_native_where_runtimes_agree(layer, operator, tmp_path):
    net, path = images.perturbed(small.network(layer, STEPS_OUT).config), tmp_path / "model.onnx"
    for masks, streaming in (True, False), (False, True), (True, True):
        exports.checked(net, path, masks=masks, streaming=streaming)
        (cell,) = (node for node in onnx.load(path).graph.node if node.op_type in ("LSTM", "GRU", "RNN", "Scan"))
        assert cell.op_type == ("Scan" if masks and streaming else operator)
        assert cell.op_type == "Scan" or not any(cell.input[4:5] + cell.input[7:])  # lengths and peepholes


def test_peepholes_of_zero_need_no_loop(tmp_path):
    net = small.network(nn.GravesLSTM(n_out=4, weight_init_recurrent="zero"), STEPS_OUT)
    exports.checked(net, tmp_path / "model.onnx")
    assert "LSTM" in operators(tmp_path / "model.onnx")


def test_a_loop_reads_only_constants_from_outside(tmp_path):
    exports.checked(cases.network("recurrent_attention_heads"), tmp_path / "model.onnx", masks=True)
    graph = onnx.load(tmp_path / "model.onnx").graph
    (body,) = (each.g for node in graph.node for each in node.attribute if each.name == "body")
    computed = {name for node in graph.node for name in node.output} | {port.name for port in graph.input}
    assert computed.isdisjoint(name for node in body.node for name in node.input)


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    convolution = nn.Convolution1DLayer(n_out=3, kernel_size=3, stride=2, convolution_mode="Same")
    cells = nn.Bidirectional(fwd=nn.LSTM(n_out=3)), convolution, nn.LastTimeStep(underlying=nn.GRU(n_out=3))
    net = images.perturbed(small.network(*cells, nn.OutputLayer(n_out=2, activation="softmax")).config)
    export(net, path := tmp_path_factory.mktemp("masked") / "model.onnx", masks=True)
    return net, runner(path)


@settings(max_examples=20)
@given(before=st.integers(0, 4), steps=st.integers(1, 6), after=st.integers(0, 4))
def test_padding_never_changes_a_result(masked, before, steps, after):
    net, run = masked
    x = np.random.default_rng(steps).normal(size=(1, 3, steps))
    padded = np.pad(x, [(0, 0), (0, 0), (before, after)], constant_values=np.nan)
    np.testing.assert_allclose(run(padded, ~np.isnan(padded[:, 0]))[0], net.output(x), atol=1e-5)


def test_a_causal_convolution_streams(tmp_path):
    convolution = nn.Convolution1DLayer(n_out=3, kernel_size=3, dilation=2, convolution_mode="Causal")
    exports.checked(small.network(convolution, STEPS_OUT), tmp_path / "model.onnx", streaming=True)


def test_the_normalizer_is_folded_in(tmp_path):
    net, path, (x, _) = small.network(), tmp_path / "model.onnx", small.batch()
    features = Scaling("standardize", np.array([10.0, -3, 0]), np.array([2.0, 0.5, 7]))
    net.normalizer = Normalizer((features,), (Scaling("minmax", np.array([1.0, 2]), np.array([5.0, 9]), (-1, 1)),))
    for normalizer, wanted in ((True, net.predict(x)), (False, net.output(x))):
        exports.checked(net, path, normalizer=normalizer)
        np.testing.assert_allclose(runner(path)(x)[0], wanted, atol=1e-5)


def test_the_names_of_inputs_and_outputs(tmp_path):
    export(small.network(), tmp_path / "model.onnx", masks=True, streaming=True)
    graph = onnx.load(tmp_path / "model.onnx").graph
    assert [port.name for port in graph.input] == ["input", "mask", "layer0.h", "layer0.c"]
    assert [port.name for port in graph.output] == ["output", "layer0.h.next", "layer0.c.next"]


def test_any_size_of_batch_and_any_length(tmp_path):
    export(net := small.network(), tmp_path / "model.onnx")
    run = runner(tmp_path / "model.onnx")
    for examples, steps in itertools.product((1, 5), (1, 30)):
        x, _ = small.batch((examples, 3, steps))
        np.testing.assert_allclose(run(x)[0], net.output(x), atol=1e-5)


@pytest.mark.parametrize("index", [-1, 6, 1.5, np.nan])
def test_an_index_outside_the_vocabulary_is_an_error(index, tmp_path):
    layers = nn.EmbeddingLayer(n_in=6, n_out=3), nn.OutputLayer(n_out=2, activation="softmax")
    export(small.network(*layers, input=FeedForward(size=1)), tmp_path / "model.onnx", check=False)
    with pytest.raises(Exception, match="out of"):
        runner(tmp_path / "model.onnx")([[index]])


def test_streaming_names_every_layer_that_looks_ahead(tmp_path):
    layers = nn.Bidirectional(fwd=nn.LSTM(n_out=2)), nn.LSTM(n_out=2), nn.GlobalPoolingLayer()
    with pytest.raises(NetconfError, match=r"(?s)layer 0 is bidirectional.*layer 2 works across steps") as failure:
        export(small.network(*layers, cases.OUT), tmp_path / "model.onnx", streaming=True)
    assert exports.codes(failure) == ["N323", "N323"]
    assert list(tmp_path.iterdir()) == []
