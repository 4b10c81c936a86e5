"""Copying between arrays whose axes lie in different orders, where NumPy misses the cache at every element."""

import numpy as np

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.team import job, run_parts, share

_RANK = 5
_LINE = 16  # elements


def arranged(target: Array, source: Array) -> list[Array] | None:
    """Views that `copy` takes, unless there is nothing to transpose."""
    target, source = target.squeeze(), source.squeeze()
    axes = sorted(range(target.ndim), key=lambda axis: -abs(source.strides[axis]))
    along = min(axes, key=lambda axis: abs(target.strides[axis]))
    if along == axes[-1] or len(axes) > _RANK:
        return None
    axes.remove(along)
    missing = tuple(range(1, _RANK - len(axes)))
    return [np.expand_dims(array.transpose(*axes, along), missing) for array in (target, source)]


@job
def _copy_part(part: int, parts: int, target: Array, source: Array) -> None:
    """It writes a cache line at a time, and so reads that many streams, each in the order of its memory."""
    first, second, third, fourth, along = target.shape
    top, bottom = share(part, parts, first, 1)
    for start in range(0, along, _LINE):
        to, of = target[top:bottom, :, :, :, start : start + _LINE], source[top:bottom, :, :, :, start : start + _LINE]
        for i in range(len(to)):
            for j in range(second):
                for k in range(third):
                    for m in range(fourth):
                        for n in range(to.shape[4]):
                            to[i, j, k, m, n] = of[i, j, k, m, n]


def copy(board: Array, parts: int, target: Array, source: Array) -> None:
    run_parts(board, _copy_part((target, source)), parts)
