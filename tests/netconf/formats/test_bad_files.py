import contextlib
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import netconf
from netconf.formats.limits import MAX_BYTES, MAX_DEPTH, MAX_LAYERS, MAX_VALUES
from netconf.validation import check
from support import golden
from support.configs import pointed_at, problems, recorded_training, text_of, tutorial


def refusal_of(path):
    with pytest.raises(netconf.NetconfError) as refusal:
        netconf.load(path)
    (problem,) = refusal.value.diagnostics
    assert str(path) in problem.location.file
    assert problem.help
    return problem


@pytest.mark.parametrize(
    ("old", "new", "code", "place", "remedy"),
    [
        ('"nout" : 10', '"nuot" : 10', "N104", '"nuot"', "`nout`"),
        ('"learningRate"', '"learningRat"', "N104", '"learningRat"', "`learningRate`"),
        ('"nout" : 10', '"nout" : 10, "learningRate" : 0.1', "N104", '"learningRate"', "`iupdater`"),
        ('"confs"', '"cnofs"', "N104", '"cnofs"', "`confs`"),
        ('"nout" : 10', '"nout" : "ten"', "N105", '"ten"', "whole number"),
        ('"nout" : 10', '"nout" : 2.5', "N105", "2.5", "whole number"),
        ('"Standard"', '"Standrad"', "N105", '"Standrad"', "`Standard`"),
        ('"nout" : 10', '"nout" : 10, "nout" : 11', "N106", '"nout" : 11', "remove"),
        ('"nout" : 10', '"nout" : 10, "nOut" : 11', "N106", '"nOut"', "remove"),
        ('"nout" : 10,', '"nout" : 10, // size', "N102", "// size", "comments"),
        ('"nout" : 10', "'nout' : 10", "N102", "'nout'", "double quotes"),
        ('"nout" : 10,', '"nout" : 10 "a" : 1,', "N102", '"a"', "comma"),
        ('"layer0"', '"\\ud800"', "N102", "\\ud800", "escape"),
    ],
)
def test_a_slip_has_its_code_place_and_remedy(old, new, code, place, remedy):
    text = tutorial("uci").replace(old, new, 1)
    (problem,) = problems(text)
    assert problem.code == code
    assert pointed_at(text, problem).startswith(place)
    assert remedy in problem.help


@pytest.mark.parametrize(
    ("old", "new", "code", "place"),
    [
        ("nout: 10", "nuot: 10", "N104", "nuot"),
        ('layerName: "layer0"\n    nin: 1', 'layerName: "é😀"\n    nin: one', "N105", "one"),
        ("nout: 10", "nout: 10\n    nout: 11", "N106", "nout: 11"),
        ("nout: 10", "nout: *size", "N102", "*size"),
        ("    nout: 10", "\tnout: 10", "N102", "\tnout"),
    ],
)
def test_slips_in_yaml_have_their_places_too(old, new, code, place):
    text = netconf.loads(tutorial("uci")).to_yaml().replace(old, new, 1)
    (problem,) = problems(text, "net.yaml")
    assert problem.code == code
    assert pointed_at(text, problem).startswith(place)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"nout"', '"nOut"'), ('"nout"', '"n_out"'), ('"activationFn"', '"ActivationFN"'), ('"Standard"', '"standard"')],
)
def test_letter_case_does_not_matter(old, new):
    assert netconf.loads(tutorial("uci").replace(old, new)) == netconf.loads(tutorial("uci"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed: 1\nlayers:\n\t- dense: 3\n", "tabs"),
        ("seed:\xa01\nlayers: []\n", "no-break"),
        ("```\nlayers: []\n```", "```"),
    ],
)
def test_yaml_spoilt_by_copying_is_refused_with_the_cause(text, cause):
    assert cause in problems(text, "net.yaml")[0].help


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_windows_encodings_are_read(encoding):
    config = netconf.loads(tutorial("uci"))
    assert (
        netconf.loads(config.to_json().encode(encoding)) == netconf.loads(config.to_yaml().encode(encoding)) == config
    )


def test_yaml_aliases_and_merges_share_settings():
    text = """
    confs:
    - layer: !<org.deeplearning4j.nn.conf.layers.DenseLayer> &dense
        nin: 2
        nout: 2
        iupdater: !<org.nd4j.linalg.learning.config.Adam> {learningRate: 1e-2}
    - layer: {<<: *dense, nout: 3}
    """
    first, second = netconf.loads(text).layers
    assert second == first.replace(n_out=3)
    assert second.updater.learning_rate == 0.01


def test_one_slip_hides_no_other_problem(tmp_path):
    text = tutorial("char_beta2").replace('"nout" : 100', '"nuot" : 90', 1).replace('"seed"', '"seed" : 1, "seed"', 1)
    (tmp_path / "net.json").write_text(text)
    found = check(tmp_path / "net.json").diagnostics
    assert [problem.code for problem in found] == ["N104", "N106", "N201"]
    assert pointed_at(text, found[-1]).startswith("100")


@pytest.mark.parametrize("text", ["", "[]", "3", '{"weights": []}', "a,b\n1,2\n"])
def test_other_files_are_no_configurations(text):
    assert problems(text, "file")[0].code == "N103"


def test_missing_files_folders_and_binary_files(tmp_path):
    (tmp_path / "weights.bin").write_bytes(bytes(range(128, 256)))
    assert [refusal_of(tmp_path / name).code for name in ("absent.json", "", "weights.bin")] == ["N101", "N101", "N102"]


def test_a_zip_cut_short_or_without_a_configuration(tmp_path):
    whole = golden.models("core")[0].read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[: len(whole) // 2])
    with zipfile.ZipFile(tmp_path / "nested.zip", "w") as archive:
        archive.writestr("model/configuration.json", tutorial("uci"))
    assert [refusal_of(tmp_path / name).code for name in ("cut.zip", "nested.zip")] == ["N108", "N108"]


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
ALIAS_TOWER = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2 * MAX_DEPTH))


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("long.json", lambda: " " * (MAX_BYTES + 1)),
        ("many.json", lambda: "[" + "[]," * MAX_VALUES + "0]"),
        ("deep.json", lambda: "[" * 100_000 + "]" * 100_000),
        ("just_too_deep.json", lambda: '{"a":' * (MAX_DEPTH + 1) + "0" + "}" * (MAX_DEPTH + 1)),
        ("deep.yaml", lambda: "[" * 100_000),
        ("layers.json", lambda: json.dumps({"confs": [{}] * (MAX_LAYERS + 1)})),
        ("doubling.yaml", lambda: "layers:\n- " + "{bidirectional: " * 40 + "{lstm: 2}" + "}" * 40),
        ("weights.json", lambda: '{"confs": [{"layer": {"output": {"nout": 2000000000, "lossFunction": "MSE"}}}]}'),
        ("bomb.yaml", lambda: ALIAS_BOMB),
        ("tower.yaml", lambda: ALIAS_TOWER),
    ],
)
def test_input_past_a_limit_is_refused(name, make):
    assert problems(make(), name)[0].code == "N107"


@pytest.mark.parametrize(("method", "code"), [(zipfile.ZIP_DEFLATED, "N107"), (zipfile.ZIP_BZIP2, "N108")])
def test_a_zip_bomb_is_refused(tmp_path, method, code):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", method) as archive:
        archive.writestr("configuration.json", b" " * (MAX_BYTES + 1))
    assert refusal_of(tmp_path / "bomb.zip").code == code


def samples():
    old = [recorded_training(release)["cases"]["adam_l1_l2"]["json"] for release in ("0.5.0", "0.9.1", "1.0.0-beta2")]
    return [*old, tutorial("uci"), text_of(golden.folder("releases/1.0.0-beta2") / "merge.zip")]


def places(data):
    if not isinstance(data, dict | list):
        return
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        yield from places(data[key])


def survives(text, path):
    """Whatever is refused has a place, and whatever is read can be checked and written."""
    path.write_bytes(text)
    config, found = check(path)
    assert all(problem.location for problem in found)
    assert config is not None or any(problem.severity == "error" for problem in found)
    if config is None:
        return
    for release in (None, "beta2"):
        with contextlib.suppress(netconf.NetconfError):
            config.to_json(release)


JUNK = [None, True, -1, 0, 2e9, 10**30, "", "x", "NaN", "Poly", [], {}, [[]], [{}], {"a": {}}, {"@class": "a.B"}]


@settings(max_examples=150)
@given(st.data())
def test_mutated_values_never_give_a_traceback(tmp_path_factory, draws):
    data = json.loads(draws.draw(st.sampled_from(samples())))
    spots = list(places(data))
    holder, key = spots[draws.draw(st.integers(0, len(spots) - 1))]
    if draws.draw(st.booleans()):
        holder[key] = draws.draw(st.sampled_from(JUNK))
    else:
        del holder[key]
    survives(json.dumps(data).encode(), tmp_path_factory.getbasetemp() / "mutant.json")


@settings(max_examples=150)
@given(st.sampled_from([".zip", ".yaml"]), st.integers(0, 999), st.integers(0, 3000), st.binary(max_size=3))
def test_damaged_bytes_never_give_a_traceback(tmp_path_factory, suffix, per_mille, lost, put):
    whole = (golden.folder("core") / f"float32{suffix}").read_bytes()
    start = len(whole) * per_mille // 1000
    survives(whole[:start] + put + whole[start + lost :], tmp_path_factory.getbasetemp() / f"damaged{suffix}")
