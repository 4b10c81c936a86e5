"""Which recorded calls can run side by side. A weight's gradient, for one, holds up nothing but the update."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from netconf_runtime.backend.base import Array, Call

LANES = 4
_MOST_COMPARED = 256  # calls; after so many, all lanes meet


class Footprint(NamedTuple):
    """The memory that a call touches. It is the call's last operand."""

    ranges: Array
    """A row for each array: its first byte, its end, and whether it is written."""
    alive: list[Any]
    """The arrays that would otherwise be freed."""


def byte_range(array: Any) -> tuple[int, int]:
    reaches = [(length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True)]
    first = array.data.ptr + sum(reach for reach in reaches if reach < 0)
    return first, first + sum(map(abs, reaches)) + array.itemsize


def scheduled(calls: Sequence[Call]) -> Iterator[tuple[int, list[int]]]:
    """For each call: its lane, and the calls in other lanes that it must wait for."""
    tails, lanes = [-1] * LANES, list[int]()
    for index, needed in enumerate(_dependencies(calls)):
        latest = {lanes[other]: other for other in needed}
        # It follows a call that it needs anyway, or else takes the lane that has been idle the longest.
        followed = [lane for lane, other in latest.items() if tails[lane] == other]
        lane = max(followed, key=tails.__getitem__) if followed else min(range(LANES), key=tails.__getitem__)
        tails[lane] = index
        lanes.append(lane)
        yield lane, [other for each, other in latest.items() if each != lane]


def _dependencies(calls: Sequence[Call]) -> Iterator[list[int]]:
    """For each call, in rising order, the earlier ones that write what it touches or touch what it writes."""
    everything = np.array([[0, np.iinfo(np.int64).max, True]])
    ranges, owners = np.empty((0, 3), np.int64), np.empty(0, np.int64)
    for index, (_, operands) in enumerate(calls):
        is_known = operands and isinstance(operands[-1], Footprint) and (index + 1) % _MOST_COMPARED
        own = operands[-1].ranges if is_known else everything
        (first, end, writes), (other_first, other_end, other_writes) = own.T[:, :, None], ranges.T
        clashes = (first < other_end) & (other_first < end) & ((writes | other_writes) > 0)
        yield np.unique(owners[clashes.any(axis=0)]).tolist()
        kept = slice(None if is_known else 0)
        ranges, owners = np.concatenate([ranges[kept], own]), np.append(owners[kept], [index] * len(own))
