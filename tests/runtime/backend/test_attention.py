"""Attention in tiles and in blocks, against attention on all the scores at once."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netconf_runtime.backend import Backend
from netconf_runtime.backend.cpu import CompiledBackend

COMPILED, EXACT = CompiledBackend("float32"), Backend("float64")
steps = st.integers(1, 20) | st.sampled_from([32, 33, 49, 97, 150])
sizes = st.integers(1, 9) | st.sampled_from([16, 25, 50])


@st.composite
def problems(draw):
    """The heads, and then queries, keys, values, a mask and the gradient of the result."""
    examples, heads, queries, keys, size, value_size = map(draw, [st.integers(1, 3)] * 2 + [steps, steps, sizes, sizes])
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))

    def sequences(length, size):
        """In any layout: whole, a window of a wider array, backward in time, or with gaps."""
        wide = rng.standard_normal((length, examples, 2, heads * size), np.float32)
        layouts = wide[:, :, 0].copy(), wide[:, :, 0], wide[::-1, :, 0], wide.reshape(length, examples, -1)[..., ::2]
        return layouts[rng.integers(4)]

    # A share of 0 masks a whole sequence.
    mask = (rng.random((keys, examples, 1)) < rng.choice([0, 0.5, 0.9], (examples, 1))).astype(np.float32)
    inputs = sequences(queries, size), sequences(keys, size), sequences(keys, value_size)
    return heads, [*inputs, mask if draw(st.booleans()) else None, sequences(queries, value_size)]


def results(backend, heads, arrays):
    *inputs, dy = (None if array is None else backend.asarray(array) for array in arrays)
    mean, backward = backend.attend(heads, *inputs)
    return [mean, *backward(dy)]


def assert_agrees(backend, problem, tolerance):
    for actual, expected in zip(results(backend, *problem), results(EXACT, *problem), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * abs(expected).max(initial=1))


@given(problems())
def test_tiles(problem):
    assert_agrees(COMPILED, problem, 2e-5)


@pytest.mark.slow
@given(problems())
def test_tiles_in_float64(problem):
    assert_agrees(CompiledBackend("float64"), problem, 1e-12)


@settings(max_examples=15)
@given(problems(), st.integers(1, 3000))
def test_blocks_on_the_plain_back_end(problem, most_scores):
    backend = Backend("float64")
    backend.most_scores = most_scores
    assert_agrees(backend, problem, 1e-12)


class Eager(CompiledBackend):
    def _worth(self, work):
        return self.threads


@settings(max_examples=15)
@given(problems(), st.sampled_from([2, 3, 16]))
def test_any_number_of_parts_gives_the_same_bits(problem, parts):
    alone, shared = Eager("float32"), Eager("float32")
    alone.threads, shared.threads = 1, parts
    np.testing.assert_equal(results(shared, *problem), results(alone, *problem))


@pytest.mark.parametrize("kind", [Backend, CompiledBackend])
def test_memory_grows_no_faster_than_the_length(kind):
    def peak(length):
        backend, x = kind("float32"), np.ones((length, 1, 4), np.float32)
        backend.most_scores = 1 << 16
        tracemalloc.start()
        try:
            results(backend, 1, [x, x, x, None, x])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(64)  # loads the kernels
    assert peak(1024) < 5 * peak(256)
