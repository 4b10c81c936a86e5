"""What a series' past says about each step ahead: a first forecast, and the inputs from which a network corrects it.

Both are moving averages of the rows up to the origin, so nothing here is fitted. The inputs and the correction are in
units of the series' own recent errors, which lets one network serve series of any level and size.

Stored networks were trained on these very inputs. To change one, or a constant here, is to change their forecasts.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from netconf_runtime.data.series.smoothing import Past, ratio
from netconf_runtime.data.storage import Array

# How fast each average forgets, and its weight in the first forecast.
LEVELS = {0.0: 0.05, 0.3: 0.15, 0.6: 0.3, 0.85: 0.3, 0.96: 0.2}  # the decay at each step
PROFILES = {0.5: 0.3, 0.8: 0.4, 0.95: 0.3}  # the decay in each season
SLOPES = {1.5: 0.3, 10: 0.7}  # the seasons that it reaches back
SHARPNESS = 25  # the power of its recent error by which a level's weight is divided
FULL_TRUST = 0.77  # the share of a seasonal profile that must have come true for it to count whole
TREND_REACH = 10  # seasons, over which a trend dies away
SPAN = 12  # steps that stand for a season where there is none
LIMIT = 8.0  # of an input


class Outlook(NamedTuple):
    """The axes are the origins, the steps ahead and the columns."""

    first: Array  # the forecast that the network corrects
    unit: Array  # in which it does so; 0 for a series that has not varied
    inputs: Array  # each column has several
    floor: Array  # 0 for a series that has never been negative

    def corrected(self, outputs: Array) -> Array:
        return np.asarray(np.maximum(self.first + self.unit * outputs, self.floor))


class Signals:
    """Each season gives a forecast of its own, and the first forecast is their mean."""

    def __init__(self, past: Past, values: Array, seasons: Sequence[int]) -> None:
        self._parts = [_Decomposition(past, values, season) for season in seasons or (1,)]
        adjusted, span = self._parts[0].adjusted, self._parts[0].span
        errors = np.abs(adjusted - past.shifted(past.exponential(adjusted, 0.6), 1))
        self._unit = np.nan_to_num(past.exponential(errors, 1 - 1 / (3 * span)))
        self._floor = np.where(np.isnan(past.latest(np.where(values < 0, 1, np.nan))), 0, -np.inf)

    def at(self, origins: Array, ahead: int) -> Outlook:
        forecasts, terms = zip(*(part.at(origins, np.arange(1, ahead + 1)) for part in self._parts), strict=True)
        first, unit = np.mean(forecasts, 0), self._unit[origins, None]
        found = [*(term for own in terms for term in own), *(each - first for each in forecasts[1:])]
        inputs, scale = np.empty((len(found), *first.shape), np.float32), ratio(np.ones(()), unit)
        for place, term in enumerate(found):
            inputs[place] = np.clip(term * scale, -LIMIT, LIMIT)
        return Outlook(
            first, unit, np.moveaxis(inputs, 0, -1).reshape(len(origins), ahead, -1), self._floor[origins, None]
        )


class _Season:
    """Each step's share above or below the mean of the season around it, averaged over the seasons so far."""

    def __init__(self, past: Past, values: Array, length: int) -> None:
        self.length, self._ages = length, past.ages
        self._delay = length // 2  # the mean around a step is known only so much later
        self.size = past.latest(past.moving(np.abs(values), length))  # of which they are shares

        def centred(series: Array) -> Array:
            mean = past.moving(series, length, 0.7)
            return mean if length % 2 else (mean + past.shifted(mean, 1)) / 2

        shares = ratio(past.shifted(values, self._delay) - centred(values), centred(np.abs(values)), np.nan)
        if length in (365, 366):  # a year of days is smooth, and seen too seldom to average each day alone
            shares, self._delay = past.moving(shares, 21), self._delay + 10
        self.profiles = [np.nan_to_num(past.exponential(shares, decay, length)) for decay in PROFILES]
        self.blend = _weighted(PROFILES.values(), self.profiles)
        # The profile counts as far as it has foretold the shares so far, so that noise is not taken for a season.
        foretold = np.where(np.isnan(shares), np.nan, past.shifted(self.blend, length, 0))
        hits, total = (past.exponential(foretold * each, 1 - 1 / (10 * length)) for each in (shares, foretold))
        self._trust = np.clip(ratio(hits, total, 1.0) / FULL_TRUST, 0, 1)

    def shares(self, profile: Array, origins: Array, steps: Array) -> Array:
        """For those steps after each origin, as the profile stood at the origin."""
        back = (-steps - self._delay) % self.length
        is_known = back <= self._ages[origins, None]
        found = profile[np.where(is_known, origins[:, None] - back, 0)]
        return np.where(is_known[..., None], found * self._trust[origins, None], 0)


class _Decomposition:
    """A series as a level, a slope and a season that grows with the level, each averaged at several speeds."""

    def __init__(self, past: Past, values: Array, length: int) -> None:
        season = self._season = _Season(past, values, length) if length > 1 else None
        self.span, self.adjusted = length if season else SPAN, values
        if season:
            shares = season.shares(season.blend, np.arange(len(values)), np.zeros(1, np.intp))
            self.adjusted = values - season.size * shares[:, 0]
        self._mean = past.exponential(self.adjusted, 1 - 1 / max(8 * self.span, 100))

        smooth = past.moving(values, length, 0.7)
        rise = smooth - past.shifted(smooth, 1)
        self._slopes = [np.nan_to_num(past.exponential(rise, 1 - 1 / (n * max(self.span, 8)))) for n in SLOPES]
        slope = self._slope = _weighted(SLOPES.values(), self._slopes)

        # An average lags behind a trend by its mean age, which is added back.
        self._levels = [past.exponential(self.adjusted, decay) + slope * decay / (1 - decay) for decay in LEVELS]
        misses = (np.abs(self.adjusted - past.shifted(level + slope, 1)) for level in self._levels)
        errors = np.array([past.exponential(each, 1 - 1 / (5 * self.span)) for each in misses])
        weights = ratio(errors.min(0), errors, 1.0) ** SHARPNESS * np.reshape([*LEVELS.values()], (-1, 1, 1))
        self._level = _weighted(weights / weights.sum(0), self._levels)

    def at(self, origins: Array, steps: Array) -> tuple[Array, list[Array]]:
        """The forecast, and the terms by which it might be changed."""
        ahead, reach = steps[:, None].astype(np.float64), TREND_REACH * max(self.span, 8)
        near, far = 0.5 ** ((ahead - 1) / 2), 1 - 0.5 ** (ahead / self.span)
        damped = reach * (1 - np.exp(-ahead / reach))
        level, slope = self._level[origins, None], self._slope[origins, None]
        forecast, mean = level + slope * damped, self._mean[origins, None] - level
        others = [each[origins, None] - level for each in self._levels]
        terms = [*others[1:], *(each * near for each in others), *(each * far for each in others[3:])]
        terms += [mean * (1 - near) / 4, mean * far / 4, *(each[origins, None] * damped for each in self._slopes)]
        if season := self._season:
            size, shares = season.size[origins, None], season.shares(season.blend, origins, steps)
            growth = np.clip(np.sign(level) * slope * (damped + season.length / 2), -size, size)
            terms += [size * (season.shares(each, origins, steps) - shares) for each in season.profiles[::2]]
            terms += [size * shares / 4, growth * shares]
            forecast = forecast + size * shares
        return forecast, terms


def _weighted(weights: Iterable[float | Array], averages: Sequence[Array]) -> Array:
    return np.asarray(sum(weight * each for weight, each in zip(weights, averages, strict=True)))
