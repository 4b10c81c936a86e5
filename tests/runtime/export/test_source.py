"""Generated C and Java, compiled and run for real."""

import re
import subprocess

import numpy as np
import pytest

from netconf import NetconfError
from netconf import layers as nn
from netconf.builder import connect
from netconf.shapes import Convolutional, FeedForward, Recurrent
from netconf.vertices import MergeVertex, ReshapeVertex
from netconf_runtime import Network
from netconf_runtime.export import export
from netconf_runtime.normalizers import Normalizer, Scaling
from support import cases, exports, golden, images, small
from support.exports import needs_gcc, needs_jdk
from support.records import load_recorded

# The recorded networks that the code refuses.
REFUSED = {
    *("attention_vertex", "recurrent_attention", "self_attention", "self_attention_unprojected", "capsules", "yolo2"),
    *("locally_connected", "locally_connected1d", "space_to_batch", "space_to_depth"),
    *("l2_distance", "stack_unstack"),
}
JAVA_SAMPLE = {
    *("lstm_bidirectional_concat", "graves_last_label", "embedding_sequence", "video_cnn_rnn", "conv1d_causal"),
    *("separable_same", "deconv_same", "pool_pnorm_same", "batch_norm_conv", "local_response", "seq2seq"),
    *("two_inputs_two_outputs", "conv3d_same", "global_max_masked", "prelu_image"),
}
SMALL_LENET = nn.ConvolutionLayer(n_out=2, kernel_size=5), nn.SubsamplingLayer(kernel_size=2, stride=2), cases.OUT


def run_c(folder, program):
    (folder / "main.c").write_text(f'#include <stdio.h>\n#include "model.h"\nint main(void) {{\n{program}\n}}')
    exports.compile_strictly(folder / "model.c", "main.c", "-O2", "-lm", "-o", "main")
    return np.array(subprocess.check_output([folder / "main"]).split(), float)


def one_of_each(models):
    """Many recorded networks differ only in how they train, and so give the same code but for its numbers."""

    def kind(model):
        plan = load_recorded(model).plan
        ignored = "updater|regulariz|constraint|dropout|noise|init|loss|gradient|name"
        nodes = [{k: v for k, v in step.node if not re.search(ignored, k)} for step in plan.steps]
        return repr([[type(step.node) for step in plan.steps], nodes])

    return list({kind(model): (model, record) for model, record in models}.values())


def refused_among(models, path):
    refused, faults = set(), {}
    for model, record in models:
        try:
            if not exports.code_gives_the_record(load_recorded(model), dict(np.load(record)), path):
                refused.add(model.stem)
            elif path.suffix == ".c":
                exports.compile_strictly(path, "-fsyntax-only")
        except Exception as fault:
            faults[model.stem] = str(fault)[:300]
    assert faults == {}
    return refused


@needs_gcc
@pytest.mark.slow
@pytest.mark.parametrize("folder", exports.GOLDEN)
def test_c_gives_the_records(folder, tmp_path):
    models = one_of_each(exports.recorded(folder))
    assert refused_among(models, tmp_path / "model.c") == REFUSED & {model.stem for model, _ in models}


@needs_gcc
@pytest.mark.slow
def test_c_gives_the_corpus_its_outputs(shared, tmp_path):
    assert refused_among(exports.corpus(shared), tmp_path / "model.c") == set()


@needs_jdk
@pytest.mark.java
def test_java_gives_the_records(tmp_path):
    models = [(model, record) for model, record in exports.recorded(*exports.GOLDEN) if model.stem in JAVA_SAMPLE]
    assert len(models) == len(JAVA_SAMPLE)
    assert refused_among(models, tmp_path / "Model.java") == set()


@needs_jdk
@pytest.mark.java
def test_java_gives_the_corpus_its_outputs(shared, tmp_path):
    assert refused_among(exports.corpus(shared), tmp_path / "Model.java") == set()


@needs_gcc
@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in images.LAYERS if not name.startswith(("local1", "local2", "space"))])
def test_windows_of_any_geometry(name, tmp_path):
    for seed in range(6 if name in ("conv1d", "pool1d") else 2):
        config, x = images.draw(name, seed)
        shapes = None if x.ndim == 3 else [x.shape[1:]]
        exports.checked(images.perturbed(config), tmp_path / "model.c", input_shapes=shapes)
        exports.compile_strictly(tmp_path / "model.c", "-O2", "-c")


@needs_gcc
@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *(
            "bidirectional_gru",
            "time_distributed",
            "embedded_series",
            "embedded_rows",
            "subset_of_series",
            "duplicated",
        ),
        *("embedded_channels_last", "repeated_channels_last", "one_class", "dense_between_cells", "row_as_volume"),
        *("composed_preprocessors", "merged_images", "output_that_is_read", "element_wise", "reshaped_to_series"),
    ],
)
def test_what_the_records_lack(name, tmp_path):
    exports.checked(cases.network(name), tmp_path / "model.c")
    exports.compile_strictly(tmp_path / "model.c", "-O2", "-c")


@needs_gcc
@pytest.mark.slow
@pytest.mark.parametrize("format", ["NCW", "NWC"])
@pytest.mark.parametrize(("shape", "out"), [((-1, 12), cases.OUT), ((-1, 2, 6), cases.STEPS_OUT)])
def test_reshaping_by_column_as_the_keras_import_does(format, shape, out, tmp_path):
    series = Recurrent(size=3, length=4, format=format)
    nodes = {"cell": nn.SimpleRnn(n_out=3), "flat": ReshapeVertex(new_shape=shape, reshape_order="f"), "out": out}
    net = Network(cases.BUILDER.graph({"in": series}, nodes))
    exports.checked(net, tmp_path / "model.c", input_shapes=[series.shape])


@needs_gcc
def test_a_program_predicts_and_streams_with_static_memory(tmp_path):
    net = Network.load(golden.folder("core") / "lstm_tbptt.zip")
    size = net.plan.inputs[0].type.size
    net.normalizer = Normalizer((Scaling("standardize", np.arange(size) / 3, np.arange(size) + 1.0),))
    export(net, tmp_path / "model.c", check=False)
    found = run_c(
        tmp_path,
        """static float x[MODEL_X_SIZE(4)], y[MODEL_Y_SIZE(4)], work[MODEL_WORK_SIZE(2 + 2)];
        static model_state state;
        for (int i = 0; i < MODEL_X_SIZE(4); i++) x[i] = 2;
        if (model_predict(x, 4, y, work) != 0 || model_predict(x, 0, y, work) != -1) return 1;
        for (int i = 0; i < MODEL_Y_SIZE(1); i++) printf("%.8f ", y[4 * i + 3]);
        model_step(&state, x, y);
        model_reset(&state);
        for (int step = 0; step < 4; step++) model_step(&state, x, y);
        for (int i = 0; i < MODEL_Y_SIZE(1); i++) printf("%.8f ", y[i]);""",
    )
    np.testing.assert_allclose(found, np.tile(net.predict(np.full((1, size, 4), 2.0))[0, :, 3], 2), atol=1e-6)
    exports.compile_strictly(tmp_path / "model.c", "-c")
    needed = subprocess.check_output(["nm", "-u", "model.o"], cwd=tmp_path, text=True).split()[1::2]
    assert {name.strip("_") for name in needed} <= {
        "memset",
        "stack_chk_fail",
        "stack_chk_guard",
        "GLOBAL_OFFSET_TABLE",
    }


@needs_gcc
def test_extreme_values_and_wrong_indices(tmp_path):
    layers = nn.EmbeddingLayer(n_in=7, n_out=1), nn.LossLayer(activation="tanh", loss="mse")
    net = small.network(*layers, input=FeedForward(size=1))
    net.params = values = np.array([1e-6, -0.3, 45, -1e30, np.inf, -np.inf, np.nan])
    export(net, tmp_path / "model.c", check=False)
    found = run_c(
        tmp_path,
        """float y, work[MODEL_WORK_SIZE], wrong[] = {-1, 7, 0.5f, 1e30f};
        for (float x = 0; x < 7; x++) { model_predict(&x, &y, work); printf("%.9g ", y); }
        for (int i = 0; i < 4; i++) if (model_predict(wrong + i, &y, work) != -1) return 1;""",
    )
    np.testing.assert_allclose(found, np.tanh(values), rtol=1e-6)


def as_from_dl4j(net):
    """DL4J's files do not record the size of an input image."""
    return Network(net.config.with_input_types(None), params=net.params)


@needs_gcc
def test_an_image_size_that_is_guessed_is_reported(tmp_path):
    net = as_from_dl4j(small.network(*SMALL_LENET, input=Convolutional(height=28, width=12, channels=1)))
    (warning,) = exports.checked(net, tmp_path / "model.c").notes
    assert (warning.code, warning.message.endswith("1 x 28 x 12")) == ("N327", True)
    assert export(net, tmp_path / "model.c", input_shapes=[(1, 29, 13)], check=False).notes == ()
    assert "x: [1][29][13]" in (tmp_path / "model.h").read_text()


@needs_gcc
def test_two_sequences_that_are_joined_stream_together(tmp_path):
    nodes = {"both": connect(MergeVertex(), "a", "b"), "cell": cases.CELL, "out": cases.STEPS_OUT}
    net = Network(cases.BUILDER.graph({"a": cases.SERIES, "b": cases.SERIES}, nodes))
    net.normalizer = Normalizer((Scaling("standardize", np.ones(3), np.full(3, 2.0)),) * 2)  # it tells their sizes
    exports.checked(net, tmp_path / "model.c", streaming=True)
    program = """float x[MODEL_X1_SIZE(3)] = {0}, y[MODEL_Y_SIZE(3)], work[MODEL_WORK_SIZE(3)];
        printf("%d %d", model_predict(x, x, 3, 3, y, work), model_predict(x, x, 3, 2, y, work));"""
    assert list(run_c(tmp_path, program)) == [0, -1]


@needs_gcc
def test_sequences_of_a_stated_length_still_stream(tmp_path):
    exports.checked(small.network(), tmp_path / "model.c", input_shapes=[(3, 5)], streaming=True)
    assert "steps" not in (tmp_path / "model.h").read_text()


def test_an_image_of_any_size_needs_its_shape(tmp_path):
    net = as_from_dl4j(small.network(cases.CONVOLUTION, cases.MEAN, cases.OUT, input=cases.IMAGE))
    with pytest.raises(NetconfError, match="input_shapes="):
        export(net, tmp_path / "model.c")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("file", ["model.c", "Model.java"])
def test_names_from_the_users_file_never_become_code(file, tmp_path):
    name = 'hostile */ "; \\u000a #include <hostile>\n'
    nodes = {name: nn.LSTM(n_out=2, name=name), f"{name}2": cases.STEPS_OUT}
    export(Network(cases.BUILDER.graph({f"{name}0": cases.SERIES}, nodes)), tmp_path / file, check=False)
    assert not any("hostile" in path.read_text() for path in tmp_path.iterdir())


@pytest.mark.parametrize("file", ["model.c", "Model.java"])
def test_a_refusal_names_all_the_layers_at_fault(file, tmp_path):
    attention = nn.SelfAttentionLayer(n_out=4)
    layers = attention, cases.CELL, nn.MaskZeroLayer(underlying=attention), cases.STEPS_OUT
    with pytest.raises(NetconfError) as failure:
        export(small.network(*layers), tmp_path / file)
    assert [diagnostic.path for diagnostic in failure.value.diagnostics] == [("confs", n, "layer") for n in (0, 2)]
    assert list(tmp_path.iterdir()) == []


def test_code_that_cannot_stream_says_so(tmp_path):
    net = cases.network("gru")
    (note,) = export(net, tmp_path / "model.c", check=False).notes
    assert (note.code, "model_step" in (tmp_path / "model.h").read_text()) == ("N328", False)
    with pytest.raises(NetconfError, match="layer 2 works across steps"):
        export(net, tmp_path / "model.c", streaming=True)


@needs_jdk
@pytest.mark.java
@pytest.mark.parametrize("file", ["Wide.java", "2 my-model.java", "int.java"])
def test_java_takes_many_weights_and_any_file_name(file, tmp_path):
    net = small.network(nn.DenseLayer(n_out=700), cases.OUT, input=FeedForward(size=700))
    exports.checked(net, tmp_path / file)
    subprocess.run(["javac", "--release", "8", "-Xlint:all,-options", "-Werror", file], cwd=tmp_path, check=True)
