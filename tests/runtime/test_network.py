"""`Network` as its users meet it: shapes, masks, streaming, resuming and failing."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netconf import NetconfError
from netconf.builder import Builder, connect
from netconf.layers import GRU, LSTM, Bidirectional, DenseLayer, LastTimeStep, OutputLayer, RnnOutputLayer, SimpleRnn
from netconf.shapes import Recurrent
from netconf.updaters import Sgd
from netconf_runtime import DivergenceError, Network
from netconf_runtime.normalizers import Normalizer, Scaling
from support import small

CLASSIFY = OutputLayer(n_out=2, activation="softmax")
CLASSIFY_STEPS = RnnOutputLayer(n_out=2, activation="softmax")


def test_swapped_axes_are_recognised():
    with pytest.raises(NetconfError, match=r"(?s)\[batch, 6 features, steps\].*\[1, 10, 6\].*moveaxis.*NWC"):
        small.network(input=Recurrent(size=6)).output(np.zeros((1, 10, 6)))


def test_a_matrix_for_an_lstm_is_given_both_readings():
    with pytest.raises(NetconfError, match=r"(?s)one sequence of 5 steps.*5 sequences of 100 steps"):
        small.network().output(np.zeros((5, 100)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net, x, y: net.output([[1, 2], [3]]), "no array of numbers"),
        (lambda net, x, y: net.output(x[:0]), "at least one example"),
        (lambda net, x, y: net.output(x, np.ones((7, 4))), r"mask has shape \[7, 4\], not \[4, 7\]"),
        (lambda net, x, y: net.output(x, np.ones((4, 7)) * [[1], [1], [0], [1]]), "example 2 .* masked at every step"),
        (lambda net, x, y: net.fit(x, y[:3]), r"labels of shape \[4, 2, 7\], not \[3, 2, 7\]"),
        (lambda net, x, y: net.fit(x, y.transpose(0, 2, 1)), "swap the axes"),
        (lambda net, x, y: net.fit(x, y[:, :1]), "one-hot"),
        (lambda net, x, y: net.fit([[1, 2], [3]], y, batch_size=2), "no array of numbers"),
        (lambda net, x, y: net.fit(x[:0], y[:0], batch_size=2), "with 0 examples"),
        (lambda net, x, y: net.fit(x, None), "labels"),
        (lambda net, x, y: net.score(x, None), "needs labels"),
        (lambda net, x, y: net.score(x, y[:, :0]), r"not of shape \[4, 0, 7\]"),
        (lambda net, x, y: net.output(x, np.full((4, 7), 255)), "feature mask holds 255"),
        (lambda net, x, y: net.step(x, y, np.full((4, 7), 0.5)), "feature mask holds 0.5"),
        (lambda net, x, y: net.step(x, y, None, np.full((4, 7), np.nan)), "label mask holds NaN"),
        (lambda net, x, y: net.rnn_time_step([[1, 2], [3]]), "no array of numbers"),
        (lambda net, x, y: net.fit(x, y, epochs=-1), "`epochs` is -1"),
        (lambda net, x, y: net.fit(x, y, batch_size=2.5), "`batch_size` is 2.5"),
        (lambda net, x, y: setattr(net, "iteration", -1), "`iteration` is -1"),
        (lambda net, x, y: setattr(net, "params", "abc"), "no array of numbers"),
        (lambda net, x, y: Network("network.json"), "netconf.load"),
        (lambda net, x, y: setattr(net, "params", [1, 2]), "138 parameters, not 2"),
        (lambda net, x, y: Network(net.config, backend="tpu"), "no back end `tpu`"),
    ],
)
def test_wrong_arguments_are_explained(call, message):
    with pytest.raises(NetconfError, match=message):
        call(small.network(), *small.batch())


def test_a_class_number_out_of_range_is_refused():
    net = small.network(OutputLayer(n_out=3, activation="softmax", loss="sparse_mcxent"), input=small.vectors())
    with pytest.raises(NetconfError, match="3 classes, but a label is 3"):
        net.fit(np.zeros((2, 3)), [0, 3])


def test_one_label_for_a_sequence_goes_to_its_last_step():
    net, (x, y) = small.network(), small.batch()
    lengths = np.array([7, 3, 5, 1])
    feature_mask, label_mask = np.arange(7) < lengths[:, None], np.arange(7) == lengths[:, None] - 1
    expected = net.score(x, y, feature_mask, label_mask)
    assert net.score(x, y[range(4), :, lengths - 1], feature_mask) == pytest.approx(expected)


@given(st.lists(st.booleans(), min_size=7, max_size=7).filter(any), st.sampled_from([0, 1e9, np.nan]))
def test_padding_anywhere_changes_nothing(kept, filler):
    net = small.network(Bidirectional(fwd=LSTM(n_out=3)), DenseLayer(n_out=3), SimpleRnn(n_out=2), CLASSIFY_STEPS)
    x, y = small.batch((1, 3, 7))
    mask = np.array([kept])
    padded = [np.where(mask, array, filler) for array in (x, y)]
    np.testing.assert_allclose(net.output(padded[0], mask)[..., kept], net.output(x[..., kept]), atol=1e-12)
    np.testing.assert_allclose(net.gradient(*padded, mask), net.gradient(x[..., kept], y[..., kept]), atol=1e-12)


@pytest.mark.parametrize(("window", "steps", "updates"), [(100, 20, 1), (8, 10, 2)])
def test_short_and_leftover_windows_train(window, steps, updates):
    net = small.network(tbptt=window)
    scores = net.fit(*small.batch((2, 3, steps)), np.ones((2, steps))).scores
    assert len(scores) == net.iteration == updates
    assert min(scores) > 0


@given(st.lists(st.integers(1, 4), min_size=1, max_size=5))
def test_streaming_in_any_pieces_gives_the_whole_output(sizes):
    net = small.network()
    x, _ = small.batch((2, 3, sum(sizes)))
    pieces = [net.rnn_time_step(piece) for piece in np.split(x, np.cumsum(sizes)[:-1], axis=2)]
    np.testing.assert_allclose(np.concatenate(pieces, axis=2), net.output(x), atol=1e-12)


def test_streaming_matrices_through_last_time_step():
    net, (x, _) = small.network(LastTimeStep(underlying=LSTM(n_out=4)), CLASSIFY), small.batch()
    *_, last = [net.rnn_time_step(x[..., step]) for step in range(7)]
    np.testing.assert_allclose(last, net.output(x), atol=1e-12)


def test_a_stream_keeps_its_batch_size_until_it_is_cleared():
    net, (x, _) = small.network(), small.batch()
    net.rnn_time_step(x)
    with pytest.raises(NetconfError, match=r"(?s)4 sequences.* has 2.*rnn_clear_previous_state"):
        net.rnn_time_step(x[:2])
    net.rnn_clear_previous_state()
    np.testing.assert_allclose(net.rnn_time_step(x[:2]), net.output(x[:2]))


def test_changing_a_streamed_result_leaves_the_stream_alone():
    net, (x, _) = small.network(GRU(n_out=3)), small.batch()
    net.rnn_time_step(x[..., :4])[...] = 9
    np.testing.assert_allclose(net.rnn_time_step(x[..., 4:]), net.output(x)[..., 4:])


def test_training_leaves_the_stream_alone():
    net, (x, y) = small.network(updater=Sgd(learning_rate=0), tbptt=3), small.batch()
    net.rnn_time_step(x[..., :4])
    net.fit(x, y)
    np.testing.assert_allclose(net.rnn_time_step(x[..., 4:]), net.output(x)[..., 4:])


def test_a_bidirectional_layer_refuses_to_stream():
    with pytest.raises(NetconfError, match="bidirectional"):
        small.network(Bidirectional(fwd=LSTM(n_out=3)), CLASSIFY_STEPS).rnn_time_step(small.batch()[0])


def test_a_save_in_the_middle_of_training_changes_nothing(tmp_path):
    unbroken, broken, batch = small.network(dropout=0.7), small.network(dropout=0.7), small.batch()
    unbroken.fit(*batch, epochs=10)
    broken.fit(*batch, epochs=5)
    broken.save(tmp_path / "half.zip")
    resumed = Network.load(tmp_path / "half.zip", "reference")
    resumed.fit(*batch, epochs=5)
    np.testing.assert_array_equal(resumed.params, unbroken.params)
    assert (resumed.iteration, resumed.epoch) == (10, 10)


def test_nothing_changes_the_callers_arrays_or_earlier_results():
    net, (x, y) = small.network(dropout=0.5), small.batch()
    x = np.ascontiguousarray(x.transpose(2, 0, 1)).transpose(1, 2, 0)  # taken without a copy
    arrays = [x, y, net.output(x), net.gradient(x, y)]
    before = [array.copy() for array in arrays]
    net.fit(x, y, epochs=2)
    net.output(x + 1)
    np.testing.assert_equal(arrays, before)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x, y: (x * np.nan, y), "features hold NaN"),
        (lambda x, y: (x, y * np.inf), "labels hold NaN"),
        (lambda x, y: (x * 1e120, y), "output of layer 1 is not finite"),
    ],
)
def test_divergence_names_its_cause_and_keeps_the_model(spoil, message):
    layers = DenseLayer(n_out=3, activation="identity"), DenseLayer(n_out=3, activation="cube"), CLASSIFY
    net, (x, y) = small.network(*layers, input=small.vectors()), small.batch((4, 3))
    net.fit(x, y)
    params, state = net.params.copy(), net.updater_state.copy()
    with np.errstate(all="ignore"), pytest.raises(DivergenceError, match=f"iteration 1: .*{message}"):
        net.fit(*spoil(x, y))
    np.testing.assert_equal([net.params, net.updater_state, net.iteration], [params, state, 1])


def test_nan_under_a_mask_is_not_blamed_for_divergence():
    net = small.network(OutputLayer(n_out=1, activation="identity", loss="mse"), input=small.vectors())
    with np.errstate(all="ignore"), pytest.raises(DivergenceError, match="the loss of layer 0"):
        net.step(np.ones((2, 3)), [1e200, np.nan], None, [1, 0])


def test_predict_takes_lists_at_full_precision_and_refuses_ragged_ones():
    net = small.network(CLASSIFY, input=small.vectors(2), data_type="FLOAT")
    net.normalizer = Normalizer((Scaling("standardize", np.full(2, 1e9), np.ones(2)),))
    np.testing.assert_allclose(net.predict([[10**9 + 1, 10**9 - 1]]), net.output([[1, -1]]), atol=1e-5)
    with pytest.raises(NetconfError, match="no array of numbers"):
        net.predict([[1, 2], [3]])


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_goes_on_alike_and_alone(duplicate):
    net, (x, y) = small.network(dropout=0.7), small.batch()
    net.fit(x, y, epochs=2)
    net.rnn_time_step(x)
    first, second = (
        [each.rnn_time_step(x), each.step(x, y), each.params.copy(), each.iteration, each.epoch]
        for each in (duplicate(net), net)
    )
    np.testing.assert_equal(first, second)


@given(st.lists(st.integers(0, 2), max_size=12))
def test_streams_of_one_network_take_turns_without_meeting(turns):
    net = small.network()
    steps, done = [net.stream().step, net.stream().step, net.rnn_time_step], [0, 0, 0]
    xs = [small.batch((examples, 3, 12), seed=examples)[0] for examples in (2, 2, 3)]
    xs[1] = -xs[1]
    for turn in turns:
        x, step = xs[turn], done[turn]
        np.testing.assert_allclose(steps[turn](x[..., step]), net.output(x)[..., step])
        done[turn] += 1


def test_a_stream_can_be_branched_and_reset():
    net, (x, _) = small.network(), small.batch()
    stream = net.stream()
    stream.step(x[..., :4])
    for each in (copy.copy(stream), stream):
        np.testing.assert_allclose(each.step(x[..., 4:]), net.output(x)[..., 4:])
    stream.reset()
    np.testing.assert_allclose(stream.step(x[:2]), net.output(x[:2]))


def test_a_wrong_shape_in_a_stream_is_not_taken_for_other_sequences():
    net = small.network()
    net.rnn_time_step(np.zeros((1, 3)))
    with pytest.raises(NetconfError, match="N403"):
        net.rnn_time_step(np.zeros(3))
    with pytest.raises(NetconfError, match="N406"):
        net.rnn_time_step(np.zeros((2, 3)))


def test_an_empty_list_is_not_taken_for_no_masks():
    vertices = {"out": connect(small.RnnOutputLayer(n_out=2), "a", "b")}
    net = Network(Builder().graph(inputs=dict.fromkeys("ab", Recurrent(size=3)), vertices=vertices), "reference")
    with pytest.raises(NetconfError, match="0 feature masks for 2"):
        net.output([np.zeros((1, 3, 4))] * 2, [])
