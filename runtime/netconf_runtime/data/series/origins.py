"""The examples of a table of series, each of which is a step from which to look ahead."""

from dataclasses import dataclass

import numpy as np

from netconf_runtime.data.series.timeline import Timeline
from netconf_runtime.data.storage import Array


@dataclass(frozen=True, eq=False)
class Origins:
    timeline: Timeline
    steps: Array  # for each example, the last step that it knows, in rising order
    values: Array  # of the columns to forecast, at every step of the timeline; NaN where they are missing
    seasons: tuple[int, ...]

    def owners(self, examples: Array) -> Array:
        return np.asarray(self.timeline.owners[self.steps[examples]])

    def split(self, examples: Array, validation: float) -> tuple[Array, Array]:
        """The start of each series, and that share at its end. A series with one example is kept for training."""
        owners, counts = self.owners(examples := np.sort(examples)), np.bincount(self.timeline.owners[self.steps])
        kept = np.maximum(np.minimum(((1 - validation) * counts).round(), counts - 1), 1)
        is_kept = examples - (np.cumsum(counts) - counts)[owners] < kept[owners]
        return examples[is_kept], examples[~is_kept]

    def last_of_each(self, examples: Array) -> Array:
        return np.asarray(examples[np.diff(self.owners(examples), append=-1) != 0])

    def actual(self, examples: Array, ahead: int) -> Array:
        """The values that follow each example, as [examples, ahead, columns], with NaN beyond the end."""
        later, is_inside = self.timeline.following(self.steps[examples], ahead)
        return np.where(is_inside[..., None], self.values[later], np.nan)

    def last_times(self) -> dict[str, float]:
        """For each series by name, the time of its last value."""
        if not self.timeline.times:
            return {}
        steps = np.flatnonzero(~np.isnan(self.values).all(1))
        steps = steps[np.diff(self.timeline.owners[steps], append=-1) != 0]
        names = [self.timeline.names[owner] for owner in self.timeline.owners[steps]]
        return dict(zip(names, self.timeline.times.values[steps].tolist(), strict=True))
