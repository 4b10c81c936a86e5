import csv

import numpy as np
import pytest

import netconf
from netconf.network.hashing import in_hash_order
from netconf.plan import Plan
from netconf.shapes import Convolutional
from support import golden


def fits(kind, array):
    lengths = zip(kind.shape, array.shape[1:], strict=True)
    return all(stated in (None, actual) for stated, actual in lengths)


@pytest.mark.parametrize("folder", ["core", "layers", "graph"])
def test_sizes_and_shapes_are_those_that_dl4j_recorded(folder):
    for path in golden.models(folder):
        plan, record = Plan.of(netconf.load(path)), np.load(path.with_suffix(".npz"))
        sizes = {"init": plan.size, "gradient": plan.size, "updater_after": plan.state_size}
        assert all(record[key].size == size for key, size in sizes.items() if key in record), path.name
        assert all(fits(each.type, record[f"x{i}"]) for i, each in enumerate(plan.inputs)), path.name
        assert all(fits(plan.step(name).output_type, record[f"y{i}"]) for i, name in enumerate(plan.outputs)), path.name


def test_the_corpus_has_dl4js_parameter_counts(shared):
    with (shared / "corpus/expected/index.tsv").open() as index:
        counted = [row for row in csv.DictReader(index, delimiter="\t") if row["params"]]
    assert counted
    for row in counted:
        assert netconf.load(shared / "corpus" / row["file"]).parameter_count == int(row["params"]), row["file"]


def test_a_graph_without_a_stored_order_gets_dl4js():
    for path in golden.models("graph"):
        config = netconf.load(path)
        blank = config.replace(topological_order=None, topological_order_str=None)
        assert [link.name for link in blank.links()] == [link.name for link in config.links()], path.name


def test_hash_order_wraps_round_the_table():
    assert in_hash_order([15, 16, 2]) == [16, 2, 15]
    assert in_hash_order(["W", "RW"]) == ["RW", "W"]


def test_blocks_break_where_the_updater_changes():
    text = """
    input: {feed_forward: 2}
    updater: adam
    layers: [{dense: 3}, {dense: {n_out: 3, bias_updater: nesterovs}}, {frozen: {dense: 3}}, {output: 2}]
    """
    blocks = Plan.of(netconf.loads(text)).blocks
    assert [(type(block.updater).__name__, block.slice, block.state) for block in blocks] == [
        ("Adam", slice(0, 18), slice(0, 36)),
        ("Nesterovs", slice(18, 21), slice(36, 39)),
        ("NoOp", slice(21, 33), slice(39, 39)),
        ("Adam", slice(33, 41), slice(39, 55)),
    ]


def test_gru_has_kerass_arrays_in_each_direction():
    plan = Plan.of(
        netconf.loads("{input: {recurrent: 2}, layers: [{bidirectional: {gru: 4}}, {rnn_output: 3}]}", "n.yaml")
    )
    shapes = {"W": (2, 12), "RW": (4, 12), "b": (12,), "rb": (12,)}
    expected = [(prefix + name, shape) for prefix in "fb" for name, shape in shapes.items()]
    assert [(param.name, param.shape) for param in plan.steps[0].params] == expected


def test_given_input_types_fix_the_open_lengths():
    config = netconf.loads("layers: [{conv2d: {n_in: 1, n_out: 2}}, global_pooling, {output: 2}]")
    assert Plan.of(config).steps[0].output_type.shape == (2, None, None)
    assert Plan.of(config, [Convolutional(height=9, width=7, channels=1)]).steps[0].output_type.shape == (2, 5, 3)
    with pytest.raises(netconf.NetconfError, match="N204"):
        Plan.of(config, [Convolutional(height=4, width=7, channels=1)])
