"""Random values within a pass. The host takes their keys from the generator, so a replay draws anew."""

from collections.abc import Sequence
from typing import Any

from netconf import distributions
from netconf_runtime.backend import Array, Scalars
from netconf_runtime.layers.base import Run
from netconf_runtime.layers.random import Generator

NORMAL = distributions.NormalDistribution(mean=0, std=1)


class _Keyed(Generator):
    """A generator whose keys have been taken already."""

    def __init__(self, keys: Sequence[Scalars]) -> None:
        self._keys = iter(keys)

    def take_key(self, count: int) -> Any:
        return next(self._keys)


def _key(run: Run, count: int) -> Scalars:
    return run.numbers(lambda run: run.random.take_key(count))


def uniform(run: Run, positions: Array) -> Array:
    return run.backend.uniform(_key(run, positions.size), positions)


def sample(run: Run, distribution: distributions.Distribution, positions: Array) -> Array:
    count = getattr(distribution, "number_of_trials", not isinstance(distribution, distributions.ConstantDistribution))
    backend, keys = run.backend, [_key(run, positions.size) for _ in range(count)]
    return backend.derive(lambda: _Keyed(keys).sample(backend, distribution, positions))
