"""The pipeline travels with ONNX, C and Java."""

# ruff: noqa: RUF001

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netconf
from netconf import NetconfError
from netconf.pipeline.columns import Category, Date, Number, Words
from netconf.pipeline.pictures import Picture
from netconf_runtime import Model, Network
from netconf_runtime.export import export, spellings
from netconf_runtime.export.source.naming import c_string, members, remark
from netconf_runtime.normalizers import Normalizer, Scaling
from support.exports import checked, codes, compile_strictly, needs_gcc, needs_jdk
from support.raw_rows import model_of, predicted, run_export

onnxruntime = pytest.importorskip("onnxruntime")

ONNX, C = "m.onnx", pytest.param("m.c", marks=[needs_gcc, pytest.mark.slow])
JAVA = pytest.param("M.java", marks=[needs_jdk, pytest.mark.java])
NAMES = (
    "",
    "a",
    "A",
    "3",
    "-4",
    "NA",
    "St.",
    "Straße",
    "İzmir",
    "kırmızı",
    "Émile",
    "x y",
    '*/"\\u000a??/',
    "東京",
    "[a|b]",
)
WORDS = "a", "i", "n", "stanbul", "οδος", "οδοσ", "café", "x_1", "µg", "μg", "東京", "1σ"
COLUMNS = (
    Number(name="time", fill=1.7e9),
    Number(name="class", scale="robust", bins=2, edges=(0, 1, 5), fill=1, center=1, spread=2, flag=True),
    Date(name="a b", cycles=("day", "year"), fill=1.7e9, center=1.7e9, spread=1e7, flag=True),
    Category(name="a_b", categories=NAMES, other=True),
    Category(name="*/ \\u000a ??/", categories=("low", "mid", "high"), ordered=True),
    Category(name="output", categories=("x", "y")),
    Words(name="名", words=WORDS, weights=tuple(np.linspace(1, 3, len(WORDS)))),
)
CELLS = (
    ["1700000000.25", "1700000001.5", "", "NA"],
    ["0.5", "-3", "1e6", "?", "4"],
    ["2024-02-29", "2023-11-14 22:13:20", "", "2023-11-14T22:13:20+02:00", "1969-07-20"],
    [*NAMES, " a ", "3.0", "'3'", "-4.00", "3.5", "na", " NA", "null", "st", "ST..", "STRASSE", "straße", "İZMIR"]  # noqa: RUF005
    + ["KIRMIZI", "éMILE", "E\u0301mile", "X Y\u00a0", "a|b", "new", "."],
    ["low", "HIGH", "", "other"],
    ["x", "Y", "", "z"],
    ["İstanbul'a", "ΟΔΟΣ, οδοσ", "CAFÉ—café😀x_1", "n/a", "", "n/a a", "µg", "μG 東京", "1Σ", "cafés", "\n"],
)


@pytest.fixture
def net():
    net = model_of(*COLUMNS)
    first, second = np.tile([[0.0], [1.0]], sum(column.width for column in COLUMNS))
    first[0], second[-1] = 1.7e9, 0.5
    net.normalizer = Normalizer((Scaling("standardize", first, second),))
    return net


@pytest.mark.parametrize("name", [ONNX, C, JAVA])
def test_every_kind_of_column_and_spelling_gives_the_models_prediction(net, name):
    cells = {each.name: [own[row % len(own)] for row in range(40)] for each, own in zip(COLUMNS, CELLS, strict=True)}
    assert "on raw rows" in str(checked(net, name).verdict)
    (found,) = run_export(net, Path(name).absolute(), cells)
    np.testing.assert_allclose(found, predicted(Model(net, tell=list), cells), rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", [ONNX, C, JAVA])
def test_a_graph_with_an_embedding_and_two_outputs_takes_rows(name):
    text = """
    inputs: {numbers: 2, town: 1}
    vertices:
      embedded: {embedding: {n_in: 3, n_out: 2}, inputs: town}
      joined: {merge: {}, inputs: [numbers, embedded]}
      kind: {output: {n_out: 1, activation: sigmoid, loss: xent}, inputs: joined}
      size: {output: {n_out: 1, activation: identity, loss: mse}, inputs: joined}
    outputs: [kind, size]
    """
    town = Category(name="town", categories=("a", "b", "c"), as_index=True, fill=1)
    labels = Category(name="kind", categories=("no", "yes"), as_index=True), Number(name="size")
    checked(model_of(Number(name="x"), Number(name="y", fill=2), town, text=text, labels=labels), name)


LAYERS = {
    "last step": "layers: [{last_time_step: {lstm: 4}}, {output: 2}]",
    "every step": "layers: [{lstm: 4}, {rnn_output: 2}]",
}
STEPS = {
    "id": list("aaabbbccc"),
    "size": ["1.5", "", "9", "2", "3", "4", "-1", "0", "7"],
    "colour": ["red", "blue", "", "RED", "blue", "blue", "red", "red", "blue"],
    "kind": list("xxxyyyxxx"),
}


def trained_on_steps(layers):
    text = "data: {label: kind, sequence_id: id}\ninput: {recurrent: 1}\n" + layers
    return Model(netconf.loads(text), "reference", tell=list).fit(STEPS, epochs=1, normalize="standardize")


@pytest.mark.parametrize("name", [ONNX, C, JAVA])
@pytest.mark.parametrize("layers", LAYERS)
def test_each_step_of_a_sequence_is_encoded(name, layers):
    model = trained_on_steps(LAYERS[layers])
    checked(model.network, name)
    (found,) = run_export(model.network, Path(name).absolute(), STEPS, steps=3)
    wanted = model.predict(STEPS)["p_y"]
    found = found[:, 1] if found.ndim == 2 or len(wanted) > 3 else found[:, 1, -1]
    np.testing.assert_allclose(found.ravel(), wanted, rtol=0, atol=1e-6)


@pytest.mark.parametrize("option", ["masks", "streaming"])
def test_onnx_masks_and_streams_raw_steps(option):
    checked(trained_on_steps(LAYERS["every step"]).network, ONNX, **{option: True})


@pytest.mark.parametrize("name", [ONNX, C, JAVA])
def test_steps_may_be_of_a_fixed_number_with_their_features_last(name):
    text = "input: {recurrent: {size: 3, length: 5, format: NWC}}\nlayers: [{lstm: 4}, {rnn_output: 2}]"
    checked(
        model_of(COLUMNS[1].replace(bins=0, edges=None, flag=False), COLUMNS[5], kind="groups", text=text),
        name,
        input_shapes=[(5, 3)],
    )


@pytest.mark.parametrize("name", [ONNX, C])
def test_a_sequence_of_names_goes_into_an_embedding(name):
    text = "layers: [{embedding_sequence: {n_in: 2, n_out: 3}}, {last_time_step: {lstm: 2}}, {output: 2}]"
    checked(model_of(COLUMNS[5].replace(as_index=True, fill=0), kind="groups", text=text), name)


@pytest.mark.parametrize("name", [ONNX, C, JAVA])
def test_a_window_takes_a_missing_number_from_the_row_before(name):
    rows = [{"level": 100 + 7.5 * (step % 5), "valve": ["open", "shut"][step % 3 > 0]} for step in range(12)]
    text = "input: {recurrent: 3}\nlayers: [{simple_rnn: 3}, {rnn_output: {n_out: 1, activation: identity, loss: mse}}]"
    model = Model(Network(netconf.loads(text), "reference"))
    model.fit(rows, label="level", window=4, normalize="standardize", epochs=1)
    checked(model.network, name)
    if name == ONNX:
        window = {"level": [None, 130.0, None, None], "valve": ["open"] * 4}
        from netconf_runtime.export.onnx import run_columns

        (found,) = run_columns(name, {column: [cells] for column, cells in window.items()})
        assert found[0, 0, -1] == pytest.approx(model.predict(window)["level"][0], rel=1e-6)


def test_a_window_in_one_vector_is_refused_unless_its_numbers_are_plain():
    with pytest.raises(NetconfError, match=r"(?s)N329.*`output`.*encoded=True"):
        export(model_of(COLUMNS[5], kind="windows", text="input: 6\nlayers: [{output: 2}]"), ONNX)
    (note,) = export(model_of(COLUMNS[0], kind="windows", text="input: 6\nlayers: [{output: 2}]"), ONNX).notes
    assert "arrays of `time`" in note.message


@pytest.mark.slow
@pytest.mark.parametrize("name", [ONNX, C, JAVA])
def test_thousands_of_columns_categories_and_words_fit(name):
    numbers = (Number(name=f"x {index}", fill=1, scale="standard", center=1, spread=2) for index in range(4000))
    names = tuple(f"name{index * 7919}" for index in range(9000))
    checked(model_of(*numbers, Category(name="c", categories=names), Words(name="w", words=names)), name)


@needs_gcc
@pytest.mark.slow
@pytest.mark.parametrize("chosen", [slice(None), slice(1), slice(5, 6), slice(6, 7)])
def test_the_c_compiles_without_a_warning(chosen):
    export(model_of(*COLUMNS[chosen]), "m.c", check=False)
    compile_strictly(Path("m.c").absolute(), "-c", "-O2")
    subprocess.run(["g++", "-fsyntax-only", "-x", "c++", "m.h"], check=True)


@needs_jdk
@pytest.mark.java
def test_a_class_of_another_package_uses_the_typed_row():
    net = model_of(*COLUMNS[:3], COLUMNS[5])
    checked(net, "Row.java", package="com.example.record")
    Path("App.java").write_text("""package app;
    import com.example.record.Row;
    public class App {
        static void refuse(Runnable call) {
            try { call.run(); } catch (IllegalArgumentException problem) { System.out.println(problem.getMessage()); }
        }
        public static void main(String[] arguments) {
            Row.Input row = new Row.Input().time(3).class_(null).aB(java.time.LocalDate.of(2024, 2, 29));
            refuse(() -> Row.predict(row));
            refuse(() -> row.set("a b", "01/02/2024"));
            refuse(() -> row.set("time", "3f"));
            Row.Prediction found = Row.predict(row.output("X"));
            System.out.println(found.className + "\\n" + found.get("no"));
        }
    }""")
    subprocess.run(
        ["javac", "-Xlint:all,-options", "-Werror", "--release", "8", "-d", ".", "Row.java", "App.java"], check=True
    )
    *refusals, name, share = subprocess.check_output(["java", "app.App"], text=True).splitlines()
    wanted = Model(net).predict({"time": 3, "class": None, "a b": "2024-02-29", "output": "x"})
    assert (name, float(share)) == (wanted["class"], pytest.approx(wanted["p_no"], abs=1e-6))
    assert [text.split(" is ")[1][:10] for text in refusals] == ["not set", "not a date", "not a numb"]


@pytest.mark.parametrize("cells", [{"x": None}, {"x": "many"}, {"day": 1.7e12}])
def test_onnx_refuses_a_value_that_it_would_misread(cells):
    export(model_of(Number(name="x"), COLUMNS[2].replace(name="day")), ONNX, check=False)
    values = {"x": 1, "day": 1.7e9} | {name: np.inf if cell == "many" else cell for name, cell in cells.items()}
    feed = {name: np.array([[value]], np.float64) for name, value in values.items()}
    with pytest.raises(Exception, match="out of range or has no value"):
        onnxruntime.InferenceSession(ONNX).run(None, feed)


def test_an_onnx_file_runs_on_pythons_values():
    from netconf_runtime.export.onnx import run_columns

    net, table = model_of(*COLUMNS[1:4]), {"class": [None, 2], "a b": ["1 Feb 2024", None], "a_b": [3.0, None]}
    export(net, ONNX, check=False)
    np.testing.assert_allclose(run_columns(ONNX, table)[0], predicted(Model(net), table), atol=1e-6)
    with pytest.raises(NetconfError, match="lacks `a b`, `a_b`"):
        run_columns(ONNX, {"class": [1]})


def test_the_check_finds_a_fault_in_the_pipeline(monkeypatch):
    monkeypatch.setattr(spellings, "similar_names", lambda _: spellings.Lexicon({}, {}))
    with pytest.raises(NetconfError) as failure:
        export(model_of(COLUMNS[5]), ONNX)
    assert codes(failure) == ["N324"]


def test_encoded_gives_the_networks_own_input(net):
    assert not checked(net, ONNX, encoded=True).notes
    assert [port.name for port in onnxruntime.InferenceSession(ONNX).get_inputs()] == ["input"]


def test_keras_refuses_the_columns_by_name_and_weights_warn():
    net = model_of(COLUMNS[0], COLUMNS[5])
    with pytest.raises(NetconfError, match=r"(?s)N329.*cannot encode `output`.*encoded=True"):
        export(net, "m.keras")
    assert [(note.code, note.severity) for note in export(net, "m.npz").notes] == [("N330", "warning")]
    assert not export(net, "m.npz", encoded=True).notes


def test_pictures_are_stated():
    net = model_of(
        text="input: {convolutional: {height: 4, width: 6, channels: 3}}\nlayers: [{output: 2}]", kind="images"
    )
    net.metadata = replace(net.metadata, picture=Picture(size=(4, 6), channel_order="bgr"))
    net.normalizer = Normalizer((Scaling.of_pixels(),))
    (note,) = export(net, ONNX).notes
    facts = json.loads(onnxruntime.InferenceSession(ONNX).get_modelmeta().custom_metadata_map["picture"])
    assert (facts["size"], facts["channel_order"], facts["pixels"]) == ([4, 6], "bgr", "0..255")
    export(net, "m.c", check=False)
    assert facts["description"] in note.message
    assert facts["description"] in Path("m.h").read_text()


@pytest.mark.parametrize(
    ("name", "package"), [("M.java", "a b"), ("M.java", "a.class"), ("M.java", "a."), ("m.c", "a")]
)
def test_a_wrong_package_is_refused(name, package):
    with pytest.raises(NetconfError) as failure:
        export(model_of(COLUMNS[0]), name, package=package)
    assert codes(failure) == ["N321"]


@given(st.lists(st.text(max_size=6) | st.sampled_from(["a", "A", "a_1", "a 2", "int", "int_", "0", "column0"])))
def test_any_names_stay_text(names):
    found = members(names, "_".join, {"int"})
    assert len(set(found) - {"int"}) == len(names)
    assert all(member.isascii() and member.isidentifier() for member in found)
    for name in names:
        assert set(remark(name)).isdisjoint("*/\\?@<&\n")
        assert c_string(name)[1:-1].encode().decode("unicode_escape").encode("latin-1") == name.encode()
