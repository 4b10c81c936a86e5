"""Winograd's convolution agrees with the direct one, whatever the tiles, the margins and the number of threads."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netconf_runtime.backend import Backend, Pointwise
from netconf_runtime.backend.cpu import sliding, winograd
from netconf_runtime.backend.epilogue import SUM
from netconf_runtime.backend.windows import Windows
from netconf_runtime.formulas.winograd import ROOTS, transforms
from support.parts import InParts

MARGINS = st.tuples(st.integers(0, 3), st.integers(0, 3))
# The kernel and the tile.
TILINGS = [
    ((3, 3), (2, 2)),
    *(
        pytest.param(*tiling, marks=pytest.mark.slow)
        for tiling in [((3, 3), (4, 4)), ((5, 5), (2, 2)), ((2, 3), (3, 2)), ((5, 1), (4, 1)), ((1, 7), (1, 2))]
    ),
]


def windows_for(shape, kernel, margins):
    margins = [(0, 0), *margins][-len(shape) :]
    places = tuple(length + sum(margin) for length, margin in zip(shape, margins, strict=True))
    ones = (1,) * len(shape)
    return Windows(places, (1, *kernel)[-len(shape) :], ones, ones, margins)


def results(backend, windows, inputs, outputs):
    rng = np.random.default_rng(0)
    shapes = (*windows.unpadded, inputs), (*windows.counts, outputs), (len(windows.taps), inputs, outputs)
    x, y, weights = (backend.asarray(rng.normal(size=shape)) for shape in shapes)
    return [
        backend.sliding.convolve(windows, x, weights, weights[0, 0], (Pointwise(SUM, (y,)),)),
        backend.sliding.deconvolve(windows, y, weights),
        backend.sliding.correlate(windows, x, y, by_channel=False),
    ]


@pytest.mark.parametrize("size", ROOTS)
def test_the_transforms_are_exact(size):
    rng = np.random.default_rng(0)
    for taps in range(2, size):
        chosen, patch, kernel = (
            transforms((size + 1 - taps, 1), (taps, 1)),
            rng.normal(size=size),
            rng.normal(size=taps),
        )
        points = np.concatenate(Backend("float64").apply(chosen.input, *patch[:, None])) * (chosen.kernel @ kernel)
        tile = np.concatenate(Backend("float64").apply(chosen.output, *points[:, None]))
        np.testing.assert_allclose(tile, np.correlate(patch, kernel), atol=1e-12)


@pytest.mark.parametrize(("kernel", "tile"), TILINGS)
@settings(max_examples=15)
@given(st.integers(0, 5), st.tuples(*[st.integers(7, 30)] * 2), st.tuples(MARGINS, MARGINS), *[st.integers(1, 70)] * 2)
def test_it_agrees_with_the_definition(kernel, tile, examples, extent, margins, inputs, outputs):
    def forced(windows, channels, weight_cost, share=1, transposed=False, keeps_zeros=False):
        return winograd.Tiling.of(windows, tile, transposed)

    problem = windows_for((examples, *extent) if examples else extent, kernel, margins), inputs, outputs
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sliding, "choose_tiling", forced)
        patch.setattr(winograd, "_SUMMED_BYTES", 0)
        alone, *shared = (results(InParts("float32", parts), *problem) for parts in (1, 3, 16))
    for index, expected in enumerate(results(Backend("float64"), *problem)):
        np.testing.assert_allclose(alone[index], expected, rtol=0, atol=1e-5 * abs(expected).max())
        for each in shared:
            np.testing.assert_array_equal(each[index], alone[index])


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "kernel"), [((8, 28, 28), (3, 3)), ((600, 16), (5, 1))])
def test_in_training_a_window_of_zeros_gives_exactly_zero(shape, kernel):
    """Noise there would open half of the ReLUs over an empty background, which DL4J leaves shut."""
    rng, backend, windows = np.random.default_rng(0), InParts("float32", 2), windows_for(shape, kernel, [(0, 0)] * 2)
    x = backend.asarray(rng.normal(size=(*shape, 64)) * (rng.random((*shape, 1)) < 0.1))
    weights = backend.asarray(rng.normal(size=(len(windows.taps), 64, 64)))
    assert winograd.choose_tiling(windows, (64, 64), 48, keeps_zeros=True)
    is_empty = Backend("float32").sliding.maximum(windows, abs(x)).max(axis=-1) == 0
    assert is_empty.any()
    assert not backend.sliding.convolve(windows, x, weights)[is_empty].any()
