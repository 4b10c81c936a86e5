"""Whole networks give on the compiled kernels what they give on NumPy, through any sequence of calls."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netconf import NetconfError
from netconf import layers as nn
from netconf.builder import Builder
from netconf.layers.embedding import BaseEmbedding
from netconf.plan import Plan
from netconf.shapes import Recurrent
from netconf_runtime import Network
from netconf_runtime.backend.cpu import CompiledBackend
from support import networks
from support.cases import CASES, MEAN, OUT, STEPS_OUT
from support.slopes import labels_for

CALLS = ("step", "gradient", "score", "output", "rnn_time_step", "rnn_clear_previous_state")
TOLERANCES = {"float32": 2e-3, "float64": 1e-7}  # of the largest value

attention = st.builds(nn.SelfAttentionLayer, n_out=st.just(4), n_heads=st.integers(1, 2), head_size=st.integers(1, 8))
cell = st.builds(nn.LSTM, n_out=networks.sizes)
sequence_layers = st.one_of(
    attention,
    cell,
    st.builds(nn.MaskZeroLayer, underlying=attention | cell),
    st.builds(nn.RecurrentAttentionLayer, n_out=networks.sizes),
)


@st.composite
def attending(draw):
    """Networks that share a few kernels."""
    layers = draw(st.lists(sequence_layers, min_size=1, max_size=2))
    builder = Builder(seed=draw(st.integers(0, 99)), data_type="DOUBLE", activation="tanh", updater={"sgd": 0.05})
    if draw(st.booleans()):
        return builder.chain(*layers, MEAN, OUT, input=Recurrent(size=2))
    return builder.replace(tbptt=draw(st.sampled_from([2, 3, 100]))).chain(*layers, STEPS_OUT, input=Recurrent(size=2))


def states_its_input_sizes(config):
    return all(source.type.shape[0] for source in Plan.of(config).inputs)


def pair(config):
    compiled, plain = Network(config), Network(config, "reference")
    assert isinstance(compiled.engine.device.tuned, CompiledBackend)
    return compiled, plain


def features_and_mask(rng, plan, source, examples, steps, image):
    lengths = source.type.shape
    x = rng.random((examples, lengths[0], *image) if len(lengths) == 3 else (examples, *(n or steps for n in lengths)))
    if isinstance(first := plan.steps[0].node, BaseEmbedding):
        x = np.floor(x * first.n_in)
    if not isinstance(source.type, Recurrent):
        return x, None
    ragged = np.arange(x.shape[-1]) < rng.integers(1, x.shape[-1], (examples, 1), endpoint=True)
    holes = (rng.random(ragged.shape) < 0.5) | (np.arange(x.shape[-1]) == rng.integers(x.shape[-1]))
    x[0] *= rng.random() < 0.8  # MaskZero then masks a whole sequence
    return x, [None, ragged, ragged[:, ::-1], holes][rng.integers(4)]


def outcome(net, call, x, y, masks):
    arguments = {"output": (x, masks), "rnn_time_step": (x,), "rnn_clear_previous_state": ()}.get(call, (x, y, masks))
    try:
        result = getattr(net, call)(*arguments)
    except NetconfError as failure:
        return failure.diagnostics[0].code
    parts = [] if result is None else result if isinstance(result, list) else [result]
    return np.concatenate([[], *map(np.ravel, parts)])


def assert_close(actual, expected, dtype):
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCES[dtype.name] * abs(expected).max(initial=1))


def assert_calls_agree(config, seed, image=(5, 5)):
    """Two shapes take turns, so that later calls replay earlier ones on other data and masks."""
    rng, (compiled, plain) = np.random.default_rng(seed), pair(config)
    shapes = rng.integers(2, 8, (2, 2))
    for call in ("step", *rng.choice(CALLS, 7)):
        shape = rng.choice(shapes)
        inputs = [features_and_mask(rng, plain.plan, source, *shape, image) for source in plain.plan.inputs]
        x, masks = map(list, zip(*inputs, strict=True))
        y = labels_for(plain, x)
        actual, expected = (outcome(net, call, x, y, masks) for net in (compiled, plain))
        if isinstance(expected, str) or isinstance(actual, str):
            assert call != "output"
            assert actual == expected
        else:
            assert_close(actual, expected, plain.dtype)
        assert_close(compiled.updater_state, plain.updater_state, plain.dtype)
        assert_close(compiled.params, plain.params, plain.dtype)
        compiled.params, compiled.updater_state = plain.params, plain.updater_state  # roundings must not pile up


@pytest.mark.slow
@given(attending(), st.integers(0, 2**32))
def test_attention_and_recurrence(config, seed):
    assert_calls_agree(config, seed)


@pytest.mark.slow
@settings(max_examples=100)
@given(networks.networks.filter(states_its_input_sizes), st.integers(0, 2**32))
def test_random_chains_and_graphs(config, seed):
    # In float32, Adam and its kin blow a gradient that is only rounding up to a whole step.
    assert_calls_agree(config.replace(data_type="DOUBLE"), seed, image=(6, 5))


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_each_layer_in_float32(name):
    assert_calls_agree(CASES[name]().replace(data_type="FLOAT"), seed=len(name))


@pytest.mark.parametrize("outlier", [0, 1e5, -1e9])
def test_attention_on_a_wholly_masked_window_and_on_a_huge_input(outlier):
    layer = nn.SelfAttentionLayer(n_out=8, n_heads=1, head_size=8)
    compiled, plain = pair(Builder(seed=1, tbptt=3).chain(layer, STEPS_OUT, input=Recurrent(size=2)))
    x, mask = np.random.default_rng(0).normal(size=(2, 2, 5)), np.arange(5) < np.array([[5], [2]])
    x[0, 0, 1] = outlier
    assert_close(compiled.output(x, mask), plain.output(x, mask), plain.dtype)
    y = np.full((2, 3, 5), 1 / 3)
    assert compiled.step(x, y, mask) == pytest.approx(plain.step(x, y, mask), rel=1e-3)
