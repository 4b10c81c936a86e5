"""Winograd's minimal filtering: `m` outputs of a kernel of `r` taps from `m + r - 1` products, along each of two axes.

A tile of the input and the kernel are each transformed to so many points, where they are multiplied. A third transform
takes the products to a tile of the output. The matrices are those of polynomial interpolation (Toom and Cook).
"""

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from netconf_runtime.formulas.derivatives import gradients
from netconf_runtime.formulas.expression import Expr
from netconf_runtime.formulas.program import Program, Recorder

Matrix = NDArray[np.float64]

# By the number of points, which are these with both signs, zero and infinity. Those for six round least.
ROOTS = {4: (1,), 6: (0.625, 1.5), 8: (1, 2, 0.5)}


class Transforms(NamedTuple):
    """Tiles and points are numbered row by row."""

    input: Program
    output: Program
    output_transposed: Program
    kernel: Matrix
    """[point, tap]"""


@functools.cache
def transforms(tile: tuple[int, int], kernel: tuple[int, int]) -> Transforms:
    for_input, for_output, for_kernel = zip(*map(_matrices, tile, kernel), strict=True)
    (to_points, _, points), (spreading, outputs, spread) = _separable(*for_input), _separable(*for_output)
    from_points = Recorder()
    gathered = gradients(spread, from_points.arrays(len(spread)), outputs)
    programs = to_points.program(points), from_points.program(gathered), spreading.program(spread)
    return Transforms(*programs, np.kron(*for_kernel))


def _matrices(outputs: int, taps: int) -> tuple[Matrix, Matrix, Matrix]:
    """From an input, an output and a kernel to the points, along one axis."""
    if taps == 1:
        return np.eye(1), np.eye(1), np.eye(1)
    size = outputs + taps - 1
    roots = np.array([0, *(sign * root for root in ROOTS[size] for sign in (1, -1))], np.float64)
    others = [np.delete(roots, index) for index in range(size - 1)]
    for_input = [*(np.append(polynomial.polyfromroots(each), 0) for each in others), polynomial.polyfromroots(roots)]
    for_output, for_kernel = (np.vstack([polynomial.polyvander(roots, n - 1), np.eye(n)[-1]]) for n in (outputs, taps))
    for_kernel[:-1] /= np.prod(roots[:, None] - others, axis=1, keepdims=True)
    return np.array(for_input), for_output, for_kernel


def _separable(down: Matrix, across: Matrix) -> tuple[Recorder, list[Expr], list[Expr]]:
    """The inputs and outputs of `down @ tile @ across.T`."""
    recorder, width = Recorder(), across.shape[1]
    tile = recorder.arrays(down.shape[1] * width)
    columns = [_product(down, tile[column::width]) for column in range(width)]
    return recorder, tile, [value for row in zip(*columns, strict=True) for value in _product(across, row)]


def _product(matrix: Matrix, vector: Sequence[Expr]) -> list[Expr]:
    """Rows for opposite roots differ only in the sign of every other term, so they share their two partial sums."""

    @functools.cache
    def total(*terms: tuple[Any, int]) -> Expr:
        return functools.reduce(operator.add, (vector[i] if factor == 1 else vector[i] * factor for factor, i in terms))

    def half(row: list[float], parity: int) -> list[Expr]:
        terms = [(factor, i) for i, factor in enumerate(row) if factor and i % 2 == parity]
        if terms and terms[-1][0] < 0:
            return [-total(*((-factor, i) for factor, i in terms))]
        return [total(*terms)] if terms else []

    return [functools.reduce(operator.add, half(row, 0) + half(row, 1)) for row in matrix.tolist()]
