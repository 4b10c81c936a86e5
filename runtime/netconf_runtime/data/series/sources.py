"""The inputs and labels of a network that corrects a first forecast at each step ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netconf.pipeline.columns import Column, Number
from netconf_runtime.data.series.origins import Origins
from netconf_runtime.data.series.signals import Outlook, Signals
from netconf_runtime.data.series.smoothing import ratio
from netconf_runtime.data.sources import Counting, ExampleBlock, Records
from netconf_runtime.data.storage import Array

_SCALED = Number(scale="standard", flag=False)  # a column that a normalizer leaves alone
KNOWN_AHEAD_GAIN = 4  # such columns often have large effects, which the penalty on weights would cut short


@dataclass(frozen=True, eq=False)
class Horizons:
    """At each step ahead: the signals, the other columns at the origin, and those that are known at that step."""

    origins: Origins
    signals: Signals
    ahead: int
    source: Records  # the other columns, at the origins
    known_ahead: tuple[str, ...]

    @cached_property
    def columns(self) -> Sequence[Column]:
        width = self.signals.at(self.origins.steps[:1], 1).inputs.shape[2]
        return [*[_SCALED] * width, *self.source.columns, *self._future.columns]

    @property
    def example_bytes(self) -> int:
        return 4 * self.ahead * sum(column.width for column in self.columns)

    def take(self, rows: Array) -> ExampleBlock:
        return ExampleBlock(self.outlook(rows).inputs.transpose(0, 2, 1))

    def outlook(self, rows: Array) -> Outlook:
        steps = self.origins.steps[rows]
        found = self.signals.at(steps, self.ahead)
        parts = [found.inputs]
        if self.source.columns:
            parts.append(np.repeat(self.source.take(rows).values[:, None], self.ahead, 1))
        if self._future.columns:
            later, _ = self.origins.timeline.following(steps, self.ahead)
            parts.append(KNOWN_AHEAD_GAIN * self._future.take(later.ravel()).values.reshape(*later.shape, -1))
        return found._replace(inputs=np.concatenate(parts, 2))

    @cached_property
    def _future(self) -> Records:
        kept = [at for at, column in enumerate(self.source.columns) if column.name in self.known_ahead]
        places, columns = [self.source.places[at] for at in kept], [self.source.columns[at] for at in kept]
        return replace(self.source, places=places, columns=columns, positions=Counting())


@dataclass(frozen=True, eq=False)
class Corrections:
    """What the first forecast lacks of the true values. Steps without a value are masked."""

    horizons: Horizons
    stops: Array | None = None  # for each series, the first step that is held out

    @property
    def columns(self) -> Sequence[Column]:
        return [_SCALED] * self.horizons.origins.values.shape[1]

    @property
    def example_bytes(self) -> int:
        return 4 * self.horizons.ahead * (len(self.columns) + 1)

    def take(self, rows: Array) -> ExampleBlock:
        origins, ahead = self.horizons.origins, self.horizons.ahead
        first, unit, *_ = self.horizons.signals.at(origins.steps[rows], ahead)
        errors = origins.actual(rows, ahead) - first
        counts = ~np.isnan(errors).any(2)
        if self.stops is not None:
            counts &= origins.timeline.following(origins.steps[rows], ahead)[0] < self.stops[origins.owners(rows), None]
        values = np.where(counts[..., None], np.clip(ratio(errors, unit), -100, 100), 0)
        return ExampleBlock(values.transpose(0, 2, 1), counts.astype(values.dtype))

    def before(self, held_out: Array) -> "Corrections":
        """Without the values that those examples are to forecast."""
        origins = self.horizons.origins
        stops = origins.timeline.ends.copy() if self.stops is None else self.stops.copy()
        np.minimum.at(stops, origins.owners(held_out), origins.steps[held_out] + 1)
        return replace(self, stops=stops)
