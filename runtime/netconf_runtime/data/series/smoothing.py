"""Moving averages of series that lie end to end in one array, with a row for each step and NaN for a missing value.

Each result uses only its own row and earlier rows of the same series.
"""

from dataclasses import dataclass

import numpy as np

from netconf_runtime.data.storage import Array

NEGLIGIBLE = 1e-6  # a weight


@dataclass(frozen=True, eq=False)
class Past:
    ages: Array  # for each row, the number of earlier rows in its series

    def shifted(self, values: Array, steps: int, fill: float = np.nan) -> Array:
        """The values of `steps` rows ago."""
        found = np.roll(values, steps, 0)
        found[self.ages < steps] = fill
        return found

    def latest(self, values: Array) -> Array:
        """Each missing value replaced by the last one before it, if there is one."""
        rows = np.arange(len(values))[:, None]
        sources = np.where(np.isnan(values) & (self.ages > 0)[:, None], 0, rows)
        return np.take_along_axis(values, np.maximum.accumulate(sources), 0)

    def exponential(self, values: Array, decay: float, every: int = 1) -> Array:
        """The mean of every so many rows, each of which weighs `decay` times the one after it."""
        sums, reach = _with_counts(values), every
        while decay > NEGLIGIBLE and reach <= self.ages.max():
            sums += decay * self.shifted(sums, reach, 0)
            decay, reach = decay * decay, 2 * reach
        means = ratio(sums[:, 0], sums[:, 1], np.nan)
        return self.latest(means) if every == 1 else means

    def moving(self, values: Array, length: int, least: float = 0.0) -> Array:
        """The mean of the last `length` rows, where more than the share `least` of them have values."""
        block = _with_counts(values)
        sums = np.zeros_like(block)
        for size in (1 << bit for bit in range(length.bit_length())):
            if length & size:
                sums = block + self.shifted(sums, size, 0)
            block = block + self.shifted(block, size, 0)
        return np.where(sums[:, 1] > least * length, ratio(sums[:, 0], sums[:, 1]), np.nan)


def ratio(above: Array, below: Array, otherwise: float = 0.0) -> Array:
    """`otherwise` where the divisor is not positive."""
    return np.asarray(
        np.divide(above, below, out=np.full(np.broadcast(above, below).shape, otherwise), where=below > 0)
    )


def _with_counts(values: Array) -> Array:
    present = ~np.isnan(values)
    return np.stack([np.where(present, values, 0), present], 1)
