"""Reading and writing Java source. `tests/dl4j/test_java_source.py` compares the results with real DL4J."""

import json
import lzma
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings

import netconf
from netconf import NetconfError
from netconf.formats import source_release
from netconf.formats.java.reading import Program
from netconf.formats.java.writing import builder_source
from netconf.formats.releases import Release
from netconf.formats.source import Choices, from_file
from netconf.shapes import Convolutional, FeedForward
from netconf.validation import check
from support.networks import networks

SOURCES = Path(__file__).parent / "java"
HEAD = "new OutputLayer.Builder().nOut(2).build()"


def chain(first="nIn(3).nOut(4)", shared="", before="", head=HEAD):
    builder = f"new NeuralNetConfiguration.Builder(){shared}.list()"
    return f"{before}\nObject c = {builder}\n.layer(new DenseLayer.Builder().{first}.build())\n.layer({head}).build();"


def read(text, **choices):
    return netconf.loads(text, "A.java", **choices)


def fault(text, **choices):
    with pytest.raises(NetconfError) as failure:
        read(text, **choices)
    return failure.value.diagnostics[0]


def asked(text, **choices):
    found = fault(text, **choices)
    assert found.code == "N123"
    return [note.split("`")[1] for note in found.notes]


def problems(text):
    Path("A.java").write_text(text)
    return check("A.java").diagnostics


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("7 / 2 + -7 % 4", 0),
        ("(int) 3.9 + (int) -0.5", 3),
        ("Integer.MAX_VALUE + 1", -(2**31)),
        ("1L << 40", 2**40),
        ("010 + 0xF_F", 263),
        ("(long) (0.1f * 1e10)", 1000000014),
        ('"ab".length() > 1 ? Math.round(2.5) : 0', 3),
        ("new int[][] {{1}, {2, 5}}[1][1]", 5),
    ],
)
def test_arithmetic_is_javas(expression, value):
    assert read(chain(shared=f".seed({expression})")).settings.seed == value


@pytest.mark.slow
def test_idioms_give_what_real_dl4j_does():
    """The recordings are DL4J's JSON, which `tests/dl4j/test_java_source.py` keeps true."""
    shutil.copytree(SOURCES, ".", dirs_exist_ok=True)
    for release, made in json.loads(lzma.decompress((SOURCES / "recorded.json.xz").read_bytes())).items():
        Path("build.gradle").write_text(f"implementation 'org.deeplearning4j:deeplearning4j-core:{release}'")
        for file in {name.partition(".")[0] for name in made}:
            program = Program(from_file(f"{file}.java"), Choices(), has_files=True)
            ours = {f"{file}.{each.names[0]}": program.read(i)[0] for i, each in enumerate(program.networks)}
            assert ours == {name: netconf.loads(text) for name, text in made.items() if name.startswith(file)}


def test_every_unknown_value_is_listed_and_can_be_defined():
    before = "int n = data.columns(); double rate = Double.parseDouble(args[0]);"
    text = chain("nIn(n * 2).nOut(Other.WIDTH).activation(pick(1))", ".updater(new Adam(rate))", before)
    assert asked(text) == ["n", "Other.WIDTH", "pick(1)", "rate"]
    layer = read(text, define={"n": 3, "Other.WIDTH": "2 * 4", "pick(1)": "RELU", "rate": 0.5}).layers[0]
    assert (layer.n_in, layer.n_out, layer.activation.short_name(), layer.updater.learning_rate) == (6, 8, "relu", 0.5)


@pytest.mark.parametrize(
    "before",
    [
        "int n = 4; if (args.length > 0) n = 5;",
        "int n = 4; while (more()) n++;",
        "int n = 0; for (int i = 0; i < 1000000000; i++) n = i % 2 + 1;",
        "int[] a = {4}; fill(a); int n = a[0];",
        "int[] a = {4}; items.forEach(x -> a[0]++); int n = a[0];",
        "List<Integer> a = new ArrayList<>(); if (flag) a.add(1); int n = a.size();",
    ],
)
def test_what_may_have_changed_is_not_guessed(before):
    assert fault(chain("nIn(3).nOut(n)", before=before)).code in ("N123", "N126")


def test_a_field_that_another_method_changes_is_unknown():
    body = chain("nIn(kept).nOut(width + names.size())")
    text = f"""class A {{ int kept = 3, width = 4; List<String> names = new ArrayList<>();
        void widen() {{ width = 9; names.add("a"); }} void make() {{ {body} }} }}"""
    assert asked(text) == ["width", "names.size()"]


def test_a_field_that_constructors_disagree_on_can_be_defined():
    body = chain("nIn(3).nOut(width)")
    text = f"class A {{ int width = 4; A() {{}} A(int width) {{ this.width = width; }} void make() {{ {body} }} }}"
    assert asked(text) == ["width"]
    assert read(text, define={"width": 6}).layers[0].n_out == 6


def test_a_loop_asks_for_its_whole_array():
    text = f"""class A {{ Object make(int[] widths, boolean wide) {{
        ListBuilder list = new NeuralNetConfiguration.Builder().list().setInputType(InputType.feedForward(2));
        for (int i = 0; i < widths.length; i++) list.layer(new DenseLayer.Builder().nOut(widths[i]).build());
        return list.layer({HEAD}).build(); }} }}"""
    assert asked(text) == ["widths"]
    assert [layer.n_out for layer in read(text, define={"widths": [5, 6]}).layers] == [5, 6, 2]


def test_the_data_gives_sizes_wherever_their_names_are_used():
    text = chain("nIn(rows * columns).nOut(2 * classes)", head="new OutputLayer.Builder().nOut(classes).build()")
    config = read(text, sizes=lambda: (FeedForward(size=7), 3))
    assert [(layer.n_in, layer.n_out) for layer in config.layers] == [(7, 6), (6, 3)]
    text = chain("nOut(4)").replace(").build();", ").setInputType(InputType.convolutional(h, w, 3)).build();")
    assert read(text, sizes=lambda: (Convolutional(height=4, width=5, channels=3), 2)).layers[0].n_in == 60


def test_one_of_several_networks_is_chosen_by_number_or_name():
    text = f"class A {{ void small() {{ {chain()} }} void large() {{ {chain('nIn(3).nOut(40)')} }} }}"
    assert fault(text).notes == ("1: small, line 4", "2: large, line 7")
    assert read(text, network=2) == read(text, network="large") != read(text, network="small")
    assert fault(text, network="huge").code == "N122"


@pytest.mark.parametrize(
    ("text", "code", "pointed_at"),
    [
        (chain("nIn(3).nout(4)"), "N124", "nout"),
        (chain(shared=".kernelSize(3)"), "N124", "kernelSize"),
        (chain("nIn(3).nOut(4).activation(Activation.RELUU)"), "N105", "activation"),
        (chain(head="new RBM.Builder().build()"), "N125", "new RBM"),
        (chain(head="5, " + HEAD), "N128", "list"),
        (chain("nIn(3).nOut(0)"), "N212", "nOut"),
        (chain(head="new OutputLayer.Builder().nOut(2).activation(Activation.RELU).build()"), "N230", "activation"),
        (chain(shared=".updater(new Nesterovs(0.005))"), "N127", "new Nesterovs"),
        (chain("nIn(3).nOut(4).l2(0)", ".l2(0.1)"), "N127", "l2(0)"),
        (chain(head="new OutputLayer.Builder().nIn(9).nOut(2).build()"), "N127", "nIn(9)"),
        (chain(shared=".iterations(1).l2(0.1).activation(Activation.SOFTMAX)"), "N127", "l2"),
        ("var b = new NeuralNetConfiguration.Builder().list(); Zoo.add(b); b.build();", "N126", "Zoo.add"),
        ("class A { void f() { int x = ; } }", "N120", ""),
    ],
)
def test_diagnostics_point_into_the_java(text, code, pointed_at):
    place = next(found for found in problems(text) if found.code == code).location
    assert text.split("\n")[place.line - 1][place.column - 1 :].startswith(pointed_at)


@pytest.mark.parametrize(
    ("files", "release"),
    [
        ({}, Release.M2_1),
        (
            {"pom.xml": "<v>1.0.0-beta2</v><artifactId>deeplearning4j-nn</artifactId>\n<version>${v}</version>"},
            Release.BETA2,
        ),
        (
            {"build.gradle.kts": 'val v = "0.9.1"\nimplementation("org.deeplearning4j:deeplearning4j-core:$v")'},
            Release.V0_9,
        ),
        (
            {
                "build.gradle": "compile name: 'deeplearning4j-core', version: \"${v}\"",
                "gradle.properties": "v=1.0.0-beta7",
            },
            Release.BETA7,
        ),
    ],
)
def test_the_release_is_that_of_the_build_file(files, release):
    Path("src").mkdir()
    for name, text in (files | {"src/A.java": chain()}).items():
        Path(name).write_text(text)
    assert source_release(netconf.load("src/A.java")) is release


def test_without_a_build_file_the_calls_show_the_release():
    assert source_release(read(chain(shared=".learningRate(0.2)"))) is Release.V0_9
    Path("build.gradle").write_text("implementation 'org.deeplearning4j:deeplearning4j-core:1.0.0-M2.1'")
    assert [found.code for found in problems(chain(shared=".learningRate(0.2)"))] == ["N124"]


def test_constants_come_from_other_packages_in_any_character_set():
    Path("a/b").mkdir(parents=True)
    Path("a/b/Sizes.java").write_bytes(b"package a.b; /* \xe9 */ public interface Sizes { int WIDE = 6; }")
    Path("a/A.java").write_text("package a; import static a.b.Sizes.WIDE;" + chain("nIn(3).nOut(WIDE)"))
    assert netconf.load("a/A.java").layers[0].n_out == 6


def test_other_languages_are_refused_by_name():
    with pytest.raises(NetconfError, match="reads no Scala"):
        netconf.loads("object A", "A.scala")


@pytest.mark.parametrize(
    "text",
    [
        chain(before="int n = " + "(" * 2000 + "1" + ")" * 2000 + ";"),
        "// " + "x" * 2**20,
        pytest.param(
            f"var b = new NeuralNetConfiguration.Builder().list(); while (true) b.layer({HEAD});",
            marks=pytest.mark.slow,
        ),
    ],
    ids=["deep", "long", "endless"],
)
def test_the_work_is_bounded(text):
    assert fault(text).code == "N107"


def test_the_short_form_takes_the_builders_names():
    java = "iterations: 1\ntBPTTLength: 5\nlayers: [{output: {nIn: 2, units: 3, lossFunction: mse}}]"
    assert netconf.loads(java) == netconf.loads("tbptt: 5\nlayers: [{output: {n_in: 2, n_out: 3, loss: mse}}]")
    with pytest.raises(NetconfError, match="times the epochs"):
        netconf.loads(java.replace("iterations: 1", "iterations: 5"))


@settings(max_examples=8)
@given(networks)
def test_a_network_written_as_java_is_read_as_itself(config):
    assert netconf.loads(builder_source(config, "Net")[0], "Net.java") == config


@pytest.mark.slow
@settings(max_examples=100)
@given(networks)
def test_many_networks_written_as_java_are_read_as_themselves(config):
    assert netconf.loads(builder_source(config, "Net")[0], "Net.java") == config
