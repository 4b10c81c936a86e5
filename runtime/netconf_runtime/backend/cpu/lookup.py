"""Picking rows of a column-major matrix, and the transpose of that. A few columns at a time stay in the cache."""

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.jobs import share

_COLUMNS = 8


def lookup(part: int, parts: int, matrix: Array, indices: Array, rows: Array, backward: bool) -> None:
    left, right = share(part, parts, matrix.shape[1], 2 * _COLUMNS)
    for start in range(left, right, _COLUMNS):
        stop = min(start + _COLUMNS, right)
        for column in range(start, stop if backward else start):
            for row in range(len(matrix)):
                matrix[row, column] = 0
        for i in range(len(indices)):
            for column in range(start, stop):
                if backward:
                    matrix[indices[i], column] += rows[i, column]
                else:
                    rows[i, column] = matrix[indices[i], column]
