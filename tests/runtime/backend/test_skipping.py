"""Products that skip zeros."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from support.parts import InParts

lengths = st.one_of(st.integers(1, 40), st.sampled_from([97, 257, 530]))
densities = st.sampled_from([0, 0.003, 0.05, 0.125])


def sparse(rng, shape, density):
    return (rng.normal(size=shape) * (rng.random(shape) < density)).astype(np.float32)


@given(lengths, lengths, lengths, densities, st.integers(1, 7))
def test_a_sparse_input_gives_the_bits_of_the_whole_product(rows, depth, columns, density, parts):
    rng = np.random.default_rng(0)
    x, weights = sparse(rng, (rows, depth), density), sparse(rng, (depth, columns), 1)
    x[rows // 2] = 1
    whole = InParts("float32", 1).affine(np.asfortranarray(x), weights, weights[0])  # columns are never searched
    np.testing.assert_array_equal(InParts("float32", parts).affine(x, weights, weights[0]), whole)
    np.testing.assert_allclose(whole, x.astype(float) @ weights + weights[0], atol=1e-4)


@given(lengths, lengths, lengths, densities, st.integers(2, 7))
def test_the_gradient_of_the_weights_that_it_meets(rows, depth, columns, density, parts):
    rng = np.random.default_rng(0)
    x, dz = sparse(rng, (rows, depth), density), sparse(rng, (rows, columns), 1)
    alone, shared = (np.full((depth, columns), np.nan, np.float32, order="F") for _ in range(2))
    InParts("float32", 1).matmul(x.T, dz, alone)
    InParts("float32", parts).matmul(x.T, dz, shared)
    np.testing.assert_array_equal(shared, alone)
    np.testing.assert_allclose(alone, x.T.astype(float) @ dz, atol=1e-4)


def test_nan_is_not_skipped():
    x = np.zeros((8, 100), np.float32)
    x[3, 70] = np.nan
    y = InParts("float32", 1).matmul(x, np.ones((100, 5), np.float32))
    assert np.isnan(y).all(axis=1).tolist() == [row == 3 for row in range(8)]
