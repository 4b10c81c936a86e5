"""Graphs with several inputs and outputs, masks, truncated BPTT and streaming."""

import numpy as np
import pytest

from netconf import NetconfError
from netconf import vertices as v
from netconf.builder import connect
from netconf_runtime import Network
from support import cases, small
from support.cases import CELL, DENSE, MEAN, OUT, SERIES, STEPS_OUT, VECTOR
from support.slopes import assert_gradient_is_slope

RNG = np.random.default_rng(0)
TABLE, SEQUENCES = RNG.normal(size=(4, 4)), RNG.normal(size=(4, 3, 7))
MASK = np.arange(7) < np.array([[7], [3], [5], [1]])
# A table's row goes with every step of its sequence.
CONDITIONED = cases.graph(
    {"table": VECTOR, "series": SERIES},
    ["steps", "whole"],
    dense=connect(DENSE, "table"),
    repeated=v.DuplicateToTimeSeriesVertex(input_name="series"),
    cell=connect(CELL, "repeated", "series"),
    steps=STEPS_OUT,
    whole=connect(OUT, "dense"),
)
LABELS = [small.batch(classes=3)[1], np.eye(3)[[0, 1, 2, 0]]]


def two_series(vertex, *rest):
    later = {f"after{index}": layer for index, layer in enumerate(rest)}
    cells = {f"cell_{name}": connect(CELL, name) for name in "ab"}
    return Network(
        cases.graph({"a": SERIES, "b": SERIES}, **cells, vertex=connect(vertex, *cells), **later)(), "reference"
    )


def test_two_inputs_and_two_outputs_with_masks_have_a_true_gradient():
    masks = {"feature_mask": [None, MASK], "label_mask": [None, np.array([[1], [0], [1], [1]])]}
    assert_gradient_is_slope(Network(CONDITIONED(), "reference"), [TABLE, SEQUENCES], LABELS, **masks)


def test_a_graph_streams_beside_an_input_that_is_no_sequence():
    net = Network(CONDITIONED(), "reference")
    steps, whole = net.output([TABLE, SEQUENCES])
    pieces = [net.rnn_time_step([TABLE, part]) for part in np.split(SEQUENCES, [1, 4], axis=2)]
    np.testing.assert_allclose(np.concatenate([first for first, _ in pieces], axis=2), steps)
    np.testing.assert_allclose(pieces[-1][1], whole)


def test_an_input_may_give_only_the_number_of_steps():
    repeated = v.DuplicateToTimeSeriesVertex(input_name="series")
    config = cases.graph(
        {"table": VECTOR, "series": SERIES}, dense=connect(DENSE, "table"), each=repeated, out=STEPS_OUT
    )
    assert Network(config(), "reference").output([TABLE, SEQUENCES]).shape == (4, 3, 7)


def test_truncated_bptt_carries_the_state_from_window_to_window():
    still = CONDITIONED().replace(backprop_type="TruncatedBPTT", tbptt_fwd_length=3, tbptt_back_length=3)
    for name in ("dense", "cell", "steps", "whole"):
        still = still.with_layer(name, updater={"sgd": 1e-300})
    net, masks = Network(still, "reference"), ([None, MASK], [None, np.zeros((4, 1))])
    scores = net.step([TABLE, SEQUENCES], LABELS, *masks)
    assert len(scores) == 3
    assert sum(scores) == pytest.approx(net.score([TABLE, SEQUENCES], LABELS, *masks))


def test_a_graph_trains_as_the_chain_of_its_layers_does():
    layers = {"first": CELL.replace(dropout=0.8), "dense": DENSE, "out": STEPS_OUT}
    settings = {"backprop_type": "TruncatedBPTT", "tbptt_fwd_length": 3, "tbptt_back_length": 2}
    builders = cases.chain(SERIES, *layers.values()), cases.graph({"in": SERIES}, **layers)
    chain, graph = (Network(build().replace(**settings), "reference") for build in builders)
    for net in (chain, graph):
        net.fit(SEQUENCES, LABELS[0], MASK, epochs=2)
    np.testing.assert_array_equal(graph.params, chain.params)


@pytest.mark.parametrize("vertex", [v.MergeVertex(), v.ElementWiseVertex(op="Add")])
def test_a_step_counts_if_either_input_has_it_and_the_other_gives_zeros(vertex):
    inputs = {"a": SERIES, "b": SERIES}
    net = Network(cases.graph(inputs, vertex=connect(vertex, *inputs), cell=CELL, mean=MEAN, out=OUT)(), "reference")
    shorter = MASK & (np.arange(7) < 2)
    found = net.output([SEQUENCES, SEQUENCES], [shorter, MASK])
    np.testing.assert_allclose(found, net.output([SEQUENCES * shorter[:, None], SEQUENCES], [MASK, MASK]))


def test_stacked_sequences_may_differ_in_length():
    net = two_series(v.StackVertex(), CELL, v.LastTimeStepVertex(), v.UnstackVertex(from_=1, stack_size=2), OUT)
    short = SEQUENCES[..., :3]
    np.testing.assert_allclose(net.output([SEQUENCES, short]), net.output([short, short]))


@pytest.mark.parametrize("vertex", [v.MergeVertex(), v.ElementWiseVertex(), v.L2Vertex()])
def test_sequences_of_different_lengths_are_not_joined(vertex):
    with pytest.raises(NetconfError, match="vertex `vertex`"):
        two_series(vertex, OUT).output([SEQUENCES, SEQUENCES[..., :3]])


def test_a_reshape_with_a_fixed_batch_says_how_to_free_it():
    net = Network(cases.through(VECTOR, DENSE, v.ReshapeVertex(new_shape=[3, 4]), OUT)(), "reference")
    with pytest.raises(NetconfError, match=r"(?s)N440.*\[4, 4\].*write -1"):
        net.output(TABLE)


@pytest.mark.parametrize(
    "name", ["reversed", "self_attention_heads", "recurrent_attention_heads", "graves_bidirectional"]
)
def test_what_looks_ahead_refuses_to_stream(name):
    with pytest.raises(NetconfError, match="have not come yet"):
        cases.network(name).rnn_time_step(SEQUENCES)
