"""DL4J's random generator, so that a seed gives DL4J's initial weights and DL4J's dropout."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from netconf import distributions
from netconf.layers.params import ParamSpec
from netconf_runtime.backend import Array, Backend

_WORD = 0xFFFFFFFF
_SALT = 0xDEADBEEF
_LEAST = 1e-5  # normal values are made from uniform ones no smaller than this
_PIECE = 2**15  # values that are drawn at once, whose temporary arrays stay in the processor's cache

Key = tuple[int, int]


def _rotate(word: int, by: int) -> int:
    return (word << by | word >> (32 - by)) & _WORD


@dataclass
class Generator:
    """Each method fills one array and moves on.

    A value depends on its position in DL4J's memory. So the methods take an array of `positions`, and return
    values in the same arrangement, whatever that is.
    """

    root: int
    low: int
    high: int

    @classmethod
    def seeded(cls, seed: int) -> Self:
        return cls(seed & _WORD, (seed ^ _SALT) & _WORD, ~(seed >> 32) & _WORD)

    @property
    def state(self) -> tuple[int, int, int]:
        return self.root, self.low, self.high

    def copy(self) -> Self:
        return type(self)(self.root, self.low, self.high)

    def uniform(self, backend: Backend, positions: Array) -> Array:
        return backend.uniform(self.take_key(positions.size), positions)

    def normal(self, backend: Backend, positions: Array) -> Array:
        return _box_muller(backend, self.take_key(positions.size), positions, positions.size)

    def sample(self, backend: Backend, distribution: distributions.Distribution, positions: Array) -> Array:
        return _drawn(backend, distribution, self._take_keys(distribution, positions.size), positions, positions.size)

    def pieces(self, backend: Backend, distribution: distributions.Distribution, param: ParamSpec) -> Iterator[Array]:
        """A parameter's values in the order of memory. It moves on at once, but draws a piece only when asked."""
        keys, count = self._take_keys(distribution, param.size), param.size
        parts: Iterator[Array]
        if isinstance(distribution, distributions.OrthogonalDistribution):  # each value depends on all the others
            parts = map(parameter_positions, [backend], [param])
        else:
            parts = (backend.xp.arange(at, min(at + _PIECE, count), dtype=np.uint32) for at in range(0, count, _PIECE))
        return (_drawn(backend, distribution, keys, part, count).ravel(param.order) for part in parts)

    def _take_keys(self, distribution: distributions.Distribution, count: int) -> list[Key]:
        if isinstance(distribution, distributions.BinomialDistribution):
            return [self.take_key(count) for _ in range(distribution.number_of_trials)]
        return [] if isinstance(distribution, distributions.ConstantDistribution) else [self.take_key(count)]

    def take_key(self, count: int) -> Key:
        """The key for an array of `count` values."""
        key, mixed = (self.root, self.low), self.low ^ self.high
        self.low = (_rotate(self.low, 26) ^ mixed ^ (mixed << 9) ^ count ^ _SALT) & _WORD
        self.high = _rotate(mixed, 13)
        return key


def _drawn(
    backend: Backend, distribution: distributions.Distribution, keys: Sequence[Key], positions: Array, count: int
) -> Array:
    """The values at these positions of an array of `count`."""
    xp = backend.xp
    match distribution:
        case distributions.ConstantDistribution(value=value):
            return backend.asarray(xp.full(positions.shape, value, backend.dtype))
        case distributions.UniformDistribution(lower=lower, upper=upper):
            return backend.asarray(lower + backend.uniform(keys[0], positions) * (upper - lower))
        case distributions.NormalDistribution(mean=mean, std=std):
            return _box_muller(backend, keys[0], positions, count) * std + mean
        case distributions.LogNormalDistribution(mean=mean, std=std):
            return backend.asarray(xp.exp(_box_muller(backend, keys[0], positions, count) * std + mean))
        case distributions.TruncatedNormalDistribution(mean=mean, std=std):
            return _truncated_normal(backend, keys[0], positions, count) * std + mean
        case distributions.BinomialDistribution(probability_of_success=chance):
            successes = backend.zeros(positions.shape)
            for key in keys:
                successes += backend.uniform(key, positions) < chance
            return successes
        case distributions.OrthogonalDistribution(gain=gain):
            rows = _box_muller(backend, keys[0], positions, count).reshape(len(positions), -1)
            left, _, right = xp.linalg.svd(rows, full_matrices=False)
            return backend.asarray(gain * (left @ right)).reshape(positions.shape)
    raise NotImplementedError(f"{type(distribution).__name__} is no distribution")


def _truncated_normal(backend: Backend, key: Key, positions: Array, count: int) -> Array:
    """A value beyond two deviations gets one more try, and then becomes the mean."""
    first, where = _box_muller(backend, key, positions, count), backend.xp.where
    radius, angle = _polar(backend, key, positions, count)
    second = radius * backend.xp.cos(angle)
    return backend.asarray(where(abs(first) <= 2, first, where(abs(second) <= 2, second, 0)))


def _half(count: int) -> int:
    return (count + 1) // 2


def _polar(backend: Backend, key: Key, positions: Array, count: int) -> tuple[Array, Array]:
    near, far = (_LEAST + backend.uniform(key, at) * (1 - _LEAST) for at in (positions, positions + _half(count)))
    return backend.xp.sqrt(-2 * backend.xp.log(near)), 2 * math.pi * far


def _box_muller(backend: Backend, key: Key, positions: Array, count: int) -> Array:
    """The two halves of an array share their draws: the first takes the cosines, and the second the sines."""
    xp, half = backend.xp, _half(count)
    radius, angle = _polar(backend, key, xp.where(positions < half, positions, positions - half), count)
    return backend.asarray(radius * xp.where(positions < half, xp.cos(angle), xp.sin(angle)))


def memory_positions(backend: Backend, shape: tuple[int, ...], axes: Sequence[int]) -> Array:
    """Each element's position in memory that holds `axes` from the outermost to the innermost."""
    xp = backend.xp
    counted = xp.arange(math.prod(shape), dtype=np.uint32).reshape([shape[axis] for axis in axes])
    positions: Array = counted.transpose(sorted(range(len(axes)), key=axes.__getitem__)).copy()
    return positions


def parameter_positions(backend: Backend, param: ParamSpec) -> Array:
    counted: Array = backend.xp.arange(param.size, dtype=np.uint32)
    return counted.reshape(param.shape, order=param.order)
