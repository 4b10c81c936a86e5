"""Memory that is used again from one training step to the next."""

import math
import weakref
from collections import defaultdict
from collections.abc import Iterator
from typing import Self

import numpy as np

from netconf_runtime.backend.base import Array

_ALIGNMENT = 64  # a cache line
_SMALL = 1 << 16  # bytes; malloc keeps blocks below this by itself


def aligned(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Array:
    """A new array that starts at a cache line."""
    raw = np.empty(math.prod(shape) * dtype.itemsize + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % _ALIGNMENT)


class MemoryPool:
    """Hands out arrays, and takes a block back when the last view of it is gone.

    malloc returns large blocks to the system, and touching fresh pages costs as much as computing on them.
    """

    def __init__(self, dtype: np.dtype[np.generic]) -> None:
        self._dtype = dtype
        self._blocks: defaultdict[int, list[memoryview]] = defaultdict(list)
        self._free: defaultdict[int, list[memoryview]] = defaultdict(list)

    def empty(self, shape: tuple[int, ...], however_small: bool) -> Array:
        count = math.prod(shape)
        size = count * self._dtype.itemsize
        if size < _SMALL and not however_small:
            return np.empty(shape, self._dtype)
        # Few sizes, so that changing batch shapes find blocks to use. Pages that nobody touches cost nothing.
        size = max(1 << (size - 1).bit_length(), _ALIGNMENT)
        free = self._free[size]
        try:
            block = free.pop()
        except IndexError:
            block = aligned((size,), np.dtype(np.uint8)).data
            self._blocks[size].append(block)
        lease = np.frombuffer(block, self._dtype, count)  # the base of every view that is taken from it
        weakref.finalize(lease, free.append, block).atexit = False
        return lease.reshape(shape)

    def release(self, most: int) -> bool:
        """If the blocks have more than so many bytes, let go of them all. Those in use are freed with their arrays."""
        if sum(size * len(blocks) for size, blocks in list(self._blocks.items())) <= most:
            return False
        former, self._blocks, self._free = self._free, defaultdict(list), defaultdict(list)
        for free in list(former.values()):
            free.clear()
        return True

    def reclaim(self) -> None:
        """Take back every block now. Arrays that still use one will return it to a list that is no longer read."""
        self._free = defaultdict(list, {size: blocks.copy() for size, blocks in self._blocks.items()})


class Address(int):
    """Where an array starts. It keeps that array alive, and the operands that the array points to."""

    targets: tuple[object, ...]

    def __new__(cls, array: Array, operands: tuple[object, ...]) -> Self:
        address = super().__new__(cls, array.ctypes.data)
        address.targets = array, *operands
        return address


def memory_of(operand: object) -> Iterator[object]:
    """What keeps the arrays in an operand valid, yet lets a pool hand their blocks out again later in the pass."""
    if isinstance(operand, Address):
        yield from memory_of(operand.targets)
    elif isinstance(operand, tuple):
        for item in operand:
            yield from memory_of(item)
    elif isinstance(operand, np.ndarray) and operand.base is not None:
        yield from memory_of(operand.base)
    else:
        yield operand
