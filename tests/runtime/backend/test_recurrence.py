"""Threads share a recurrence by examples or in turns, and the bits are the same."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netconf_runtime.backend import Backend
from netconf_runtime.backend.cpu import CompiledBackend, launcher, recurrence
from netconf_runtime.backend.cpu.threads import ThreadPool
from netconf_runtime.backend.cpu.throttle import Throttle
from netconf_runtime.formulas.expression import Level, row_sum
from netconf_runtime.formulas.program import Formula

CELLS = {
    "masked": Formula(lambda a, b, mask: a * mask - b, Level.ELEMENT, Level.ELEMENT, Level.ROW),
    "by rows": Formula(lambda a, b, mask: a * mask - row_sum(b) / 100, Level.ELEMENT, Level.ELEMENT, Level.ROW),
}
POOL = ThreadPool(16)


def scanned(backend, cell, steps, examples, units, blocks):
    rng = np.random.default_rng(0)
    z = backend.asarray(rng.normal(size=(steps, examples, 2 * units)))
    mask, h = backend.asarray(rng.random((steps, examples, 1))), backend.empty((steps, examples, units))
    matrix = backend.asarray(rng.normal(size=(units, blocks * units)) / units)
    inputs = z[..., :units], z[..., units:], mask
    backend.scan(CELLS[cell].forward, inputs, [h], h[:-1], matrix, z[1:, :, : blocks * units])
    return h


@pytest.mark.parametrize("cell", ["masked", pytest.param("by rows", marks=pytest.mark.slow)])
@settings(max_examples=20)
@given(
    sizes=st.tuples(st.integers(1, 4), st.integers(1, 20), st.integers(1, 150), st.integers(1, 2)),
    parts=st.tuples(st.integers(1, 16), st.integers(1, 16)),
)
def test_turns_give_the_bits_of_a_single_thread(cell, sizes, parts):
    backend = CompiledBackend("float32")
    backend.threads = 1
    alone = scanned(backend, cell, *sizes)
    np.testing.assert_allclose(alone, scanned(Backend("float32"), cell, *sizes), atol=1e-4)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(launcher, "thread_pool", POOL)
        patch.setattr(Throttle, "review", lambda *_: None)
        patch.setattr(recurrence, "_parts_of_turns", lambda *_: parts)
        np.testing.assert_array_equal(scanned(backend, cell, *sizes), alone)


@pytest.mark.parametrize(
    ("threads", "examples", "units", "divided"),
    [(1, 4, 512, None), (2, 1, 100, None), (2, 32, 500, None), (2, 4, 512, True), (16, 32, 500, True)],
)
def test_only_a_large_matrix_with_few_examples_for_each_thread_is_divided(threads, examples, units, divided):
    parts = recurrence._parts_of_turns(threads, examples, 150 * examples * units, 4 * units**2, 4)
    assert (parts and parts[1] > threads // 2) == divided
