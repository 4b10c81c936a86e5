import csv
import json

import pytest

import netconf
from netconf import formats
from netconf.diff import differences
from netconf.formats import Release
from netconf.plan import Plan
from netconf.plan.order import UpdateOrder, update_order
from support import golden
from support.configs import pointed_at, problems, recorded_training, text_of, tutorial

RELEASES = {
    "0.5.0": Release.V0_5,
    "0.7.1": Release.V0_7,
    "0.8.0": Release.V0_8,
    "0.9.1": Release.V0_9,
    "1.0.0-beta2": Release.BETA2,
    "1.0.0-beta3": Release.BETA3,
}


def old_text(case, release="0.8.0"):
    return recorded_training(release)["cases"][case]["json"]


def edited(release="0.8.0", settings=(), **layer):
    data = json.loads(old_text("sgd", release))
    data["confs"][0].update(settings)
    data["confs"][0]["layer"]["dense"].update(layer)
    return netconf.loads(json.dumps(data))


def warnings(config):
    return [change for change in formats.changes(config) if change.severity == "warning"]


@pytest.mark.parametrize("release", RELEASES)
def test_each_release_is_recognised_and_read_without_noise_in_either_syntax(release):
    for case in recorded_training(release)["cases"].values():
        config = netconf.loads(case["json"])
        assert formats.source_release(config) is RELEASES[release]
        assert netconf.loads(case["yaml"]) == config
        assert warnings(config) == []


def test_files_of_0_9_are_written_as_m2_1_and_keep_their_meaning():
    for model in golden.models("releases/0.9.1"):
        config = netconf.load(model)
        again = netconf.loads(config.to_json())
        assert again == config
        assert formats.source_release(again) is Release.M2_1
        assert update_order(again) == update_order(config)


def test_the_corpus_loads_with_dl4js_parameter_counts(shared):
    with (shared / "corpus/expected/index.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    for row in rows:
        path = shared / "corpus" / row["file"]
        if row["params"]:
            params = [param for link in netconf.load(path).links() for param in getattr(link.node, "params", tuple)()]
            assert sum(param.size for param in params) == int(row["params"]), row["file"]
        elif row["custom"] == "yes":
            config = netconf.load(path)
            assert netconf.loads(config.to_json()) == config
            assert "CustomLayer" in netconf.validate(config)[0].message
        else:
            assert [problem.code for problem in problems(path.read_text())] == ["N305"]


def test_a_wrapper_inside_bidirectional_is_upgraded_and_a_slip_in_it_is_found():
    model = golden.folder("releases/1.0.0-beta2") / "lstm_bidirectional_concat.zip"
    data = json.loads(text_of(model))
    layer = data["confs"][0]["layer"]
    for side in ("fwd", "bwd"):
        layer[side] = {"LSTM": {key: value for key, value in layer[side].items() if key != "@class"}}
    assert netconf.loads(json.dumps(data)) == netconf.loads(text_of(model))

    layer["bwd"]["LSTM"]["nout"] = "three"
    text = json.dumps(data, indent=2)
    (problem,) = problems(text)
    assert problem.path == ("confs", 0, "layer", "bwd", "nout")
    assert pointed_at(text, problem).startswith('"three"')


def test_an_upsampling_size_is_a_number_or_a_list():
    def sized(size):
        return netconf.loads(json.dumps({"confs": [{"layer": {"Upsampling2D": {"size": size}}}]}))

    assert sized(2) == sized([2, 2])


def test_an_output_layer_takes_its_order_of_axes_from_the_layer_before():
    data = json.loads(tutorial("uci"))
    data["confs"][0]["layer"]["rnnDataFormat"] = "NWC"
    data["confs"][1]["layer"]["rnnDataFormat"] = None
    written = json.loads(netconf.loads(json.dumps(data)).to_json())
    assert written["confs"][1]["layer"]["rnnDataFormat"] == "NWC"


def test_a_dropout_number_is_the_share_kept_and_zero_is_none():
    assert edited(dropOut=0.8).layers[0].dropout.to_data()["p"] == 0.8
    assert edited(dropOut=0.0).layers[0].dropout is None
    connected = edited(settings={"useDropConnect": True}, dropOut=0.8).layers[0]
    assert connected.dropout is None
    assert connected.weight_noise.to_data()["weightRetainProb"] == 0.8


@pytest.mark.parametrize(
    ("policy", "rate_at"),
    [
        ("Exponential", lambda i: 0.05 * 0.5**i),
        ("Inverse", lambda i: 0.05 / (1 + 0.5 * i) ** 2),
        ("Step", lambda i: 0.05 * 0.5 ** (i // 4)),
        ("Sigmoid", lambda i: 0.05 / (1 + 2.718281828459045 ** (-0.5 * (i - 4)))),
        ("Poly", lambda i: 0.05 * (1 - i / 10) ** 2),
        ("TorchStep", lambda i: 0.05 * 0.5 ** ((i >= 2) + (i >= 4))),
    ],
)
def test_a_policy_becomes_the_curve_that_dl4j_documented(policy, rate_at):
    settings = {"lrPolicyDecayRate": 0.5, "lrPolicyPower": 2, "lrPolicySteps": 4, "numIterations": 10}
    config = edited(settings={"learningRatePolicy": policy, **settings})
    rates = [config.layers[0].updater.rate_at(iteration, 0) for iteration in range(10)]
    assert rates == pytest.approx([rate_at(iteration) for iteration in range(10)])


def test_what_cannot_be_kept_is_a_warning():
    assert "1000 updates" in warnings(edited(settings={"numIterations": 1000}))[0].message
    assert "biasLearningRate" in warnings(edited("0.9.1", biasLearningRate=0.3))[0].message


def test_a_slip_in_an_old_file_is_found_under_its_old_name():
    for old, new in [('"tanh"', '"tahn"'), ('"SGD"', '"SDG"'), ('"XAVIER"', '"XAVEIR"'), ('"nout" : 5', '"nuot" : 5')]:
        text = old_text("sgd", "0.5.0").replace(old, new, 1)
        (problem,) = problems(text)
        assert pointed_at(text, problem).startswith(new)
        assert old.split('"')[1].lower() in problem.help.lower()


def test_a_stray_key_in_an_old_file_is_only_a_warning():
    config = edited(zzzScratch=1)
    assert [warning.code for warning in warnings(config)] == ["N104"]
    assert differences(config, edited()) == []


@pytest.mark.parametrize(
    ("release", "case", "order"),
    [
        ("0.9.1", "sgd", UpdateOrder()),
        ("0.9.1", "adam", UpdateOrder(divide_last=True)),
        ("1.0.0-beta2", "l1", UpdateOrder(l1_last=True, divide_last=True)),
        ("1.0.0-beta2", "whole_batch", UpdateOrder(l1_last=True)),
        ("1.0.0-beta3", "adam", UpdateOrder()),
        ("1.0.0-beta3", "l1", UpdateOrder(l1_last=True)),
    ],
)
def test_the_old_order_of_an_update_is_kept_unless_a_later_release_is_named(release, case, order):
    config = netconf.loads(old_text(case, release))
    assert update_order(config) == order
    assert update_order(netconf.loads(config.to_json(formats.NATIVE))) == order
    assert update_order(netconf.loads(config.to_json("M2.1"))) == UpdateOrder()
    warned = [change.code for change in formats.convert(config, "M2.1").changes]
    assert warned == (["N304"] if any(order) else [])


def test_an_old_zip_gives_its_data_type_by_its_parameters(shared):
    models = shared / "corpus/models"
    for kind in ("float", "double"):
        config = netconf.load(next(models.glob(f"*CustomLayerExample_100b3_{kind}.zip")))
        assert config.data_type == kind.upper()


@pytest.mark.parametrize(
    ("case", "release", "name"),
    [
        ("core/activation_mish", "beta2", "ActivationMish"),
        ("core/dense_layer_norm", "beta2", "hasLayerNorm"),
        ("layers/conv1d_causal", "beta2", "Causal"),
        ("layers/pool_avg_same", "beta2", "avgPoolIncludePadInDivisor"),
        ("layers/space_to_depth", "beta2", "SpaceToDepthLayer"),
    ],
)
def test_what_a_release_cannot_express_is_refused_by_name(case, release, name):
    folder, stem = case.split("/")
    with pytest.raises(netconf.NetconfError, match=rf"N302.*{name}") as refusal:
        netconf.load(golden.folder(folder) / f"{stem}.zip").to_json(release)
    assert refusal.value.diagnostics[0].location.line


def test_netconfs_gru_is_written_only_when_no_release_is_named():
    gru = {"@class": "netconf.layers.GRU", "nin": 2, "nout": 3}
    config = netconf.loads(json.dumps({"confs": [{"layer": gru}]}))
    assert Plan.of(netconf.loads(config.to_json())).size == Plan.of(config).size
    with pytest.raises(netconf.NetconfError, match=r"M2\.1 has no GRU"):
        config.to_json("M2.1")


def test_an_unknown_release_is_refused_with_the_choices():
    with pytest.raises(netconf.NetconfError, match=r"(?s)N301.*0\.9\.1, alpha.*beta7"):
        netconf.loads(tutorial("uci")).to_json("0.4")
