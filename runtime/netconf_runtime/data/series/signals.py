"""What a series' past says about each step ahead: a first forecast, and the inputs from which a network corrects it.

Both are made of moving averages with fixed weights, so nothing here is fitted. The inputs and the correction are in
units of the series' own recent change, which lets one network serve series of any level and size.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from netconf_runtime.data.series.smoothing import Past, ratio
from netconf_runtime.data.storage import Array

# The decays of the averages, each with its weight in the first forecast.
LEVELS = {0.3: 0.2, 0.6: 0.3, 0.85: 0.3, 0.96: 0.2}  # by step
PROFILES = {0.5: 0.3, 0.8: 0.4, 0.95: 0.3}  # by season
SLOPES = {1.5: 0.3, 10: 0.7}  # by the seasons that they reach back
TREND_REACH = 10  # seasons, over which a trend dies away
SPAN = 12  # steps that stand for a season where there is none
LIMIT = 8.0  # of an input


class Outlook(NamedTuple):
    """The axes are the origins, the steps ahead and the columns."""

    first: Array  # the forecast that the network corrects
    unit: Array  # in which it does so; 0 for a series that has not varied
    inputs: Array  # each column has several


class Signals:
    def __init__(self, past: Past, values: Array, seasons: Sequence[int]) -> None:
        self._views = [_Decomposition(past, values, season) for season in seasons or (1,)]
        known = past.latest(self._views[0].adjusted)
        change = np.abs(self._views[0].adjusted - past.shifted(past.exponential(known, 0.6), 1))
        self._unit = np.nan_to_num(past.exponential(change, 1 - 1 / (3 * self._views[0].span)))

    def at(self, origins: Array, ahead: int) -> Outlook:
        steps = np.arange(1, ahead + 1)
        forecasts, terms = zip(*(view.at(origins, steps) for view in self._views), strict=True)
        first, unit = np.mean(forecasts, 0), self._unit[origins, None]
        found = [*(term for own in terms for term in own), *(each - first for each in forecasts[1:])]
        inputs, scale = np.empty((len(found), *first.shape), np.float32), ratio(np.ones(()), unit)
        for place, term in enumerate(found):
            inputs[place] = np.clip(term * scale, -LIMIT, LIMIT)
        return Outlook(first, unit, np.moveaxis(inputs, 0, -1).reshape(len(origins), ahead, -1))


class _Decomposition:
    """A series as a level, a slope and a season that grows with the level, each averaged at several speeds."""

    def __init__(self, past: Past, values: Array, season: int) -> None:
        self._ages, self._season, self.span = past.ages, season, season if season > 1 else SPAN
        self._size = past.latest(past.moving(np.abs(values), self.span))
        self._delay, self._profiles, self.adjusted = 0, list[Array](), values
        if season > 1:
            self._find_profiles(past, values)
            self.adjusted = values - self._size * self._profile_at(self._profile, np.arange(len(values)), 0)[:, 0]
        self._last = past.latest(self.adjusted)
        self._levels = [past.exponential(self.adjusted, decay) for decay in LEVELS]
        self._mean = past.exponential(self.adjusted, 1 - 1 / max(8 * self.span, 100))
        smooth = past.moving(values, season, 0.7)
        rise = smooth - past.shifted(smooth, 1)
        self._slopes = [np.nan_to_num(past.exponential(rise, 1 - 1 / (n * max(self.span, 8)))) for n in SLOPES]

    def _find_profiles(self, past: Past, values: Array) -> None:
        """Each step's share above the mean of the season around it. That is known only half a season later."""
        season, self._delay = self._season, self._season // 2

        def centred(series: Array) -> Array:
            mean = past.moving(series, season, 0.7)
            return mean if season % 2 else (mean + past.shifted(mean, 1)) / 2

        shares = ratio(past.shifted(values, self._delay) - centred(values), centred(np.abs(values)), np.nan)
        if season in (365, 366):  # a year of days is smooth, and seen too seldom to average each day alone
            shares, self._delay = past.moving(shares, 21), self._delay + 10
        for decay in PROFILES:
            profile = np.nan_to_num(past.exponential(shares, decay, season))
            self._profiles.append(profile)
        blend = _blend(PROFILES, self._profiles)
        # The profile counts as far as it has foretold the shares so far, so that noise is not taken for a season.
        before, decay = past.shifted(blend, season, 0), 1 - 1 / (10 * season)
        hits, total = (past.exponential(each, decay) for each in (shares * before, before * before + 0 * shares))
        self._trust = np.clip(1.3 * ratio(hits, total, 1.0), 0, 1)
        self._profile = blend

    def _profile_at(self, profile: Array, origins: Array, steps: Array | int) -> Array:
        back = np.atleast_1d((-steps - self._delay) % self._season)
        is_known = back <= self._ages[origins, None]
        found = profile[np.where(is_known, origins[:, None] - back, 0)]
        return np.where(is_known[..., None], found * self._trust[origins, None], 0)

    def at(self, origins: Array, steps: Array) -> tuple[Array, list[Array]]:
        """The forecast, and the terms by which it might be changed."""
        ahead = steps[:, None].astype(np.float64)
        near, far = 0.5 ** ((ahead - 1) / 2), 1 - 0.5 ** (ahead / self.span)
        reach = TREND_REACH * max(self.span, 8)
        damped = reach * (1 - np.exp(-ahead / reach))
        recent, lasting = (each[origins, None] for each in self._slopes)
        slope = _blend(SLOPES, [recent, lasting])
        levels = [
            each[origins, None] + slope * decay / (1 - decay) for each, decay in zip(self._levels, LEVELS, strict=True)
        ]
        level = _blend(LEVELS, levels)
        forecast = level + slope * damped
        last, mean = self._last[origins, None] - level, self._mean[origins, None] - level
        others = [each - level for each in levels]
        terms = [last * near, *others, *(each * near for each in others[1:]), *(each * far for each in others[2:])]
        terms += [mean * (1 - near) / 4, mean * far / 4, recent * damped, lasting * damped]
        if self._season > 1:
            size = self._size[origins, None]
            shares = self._profile_at(self._profile, origins, steps)
            growth = np.clip(np.sign(level) * slope * (damped + self._season / 2), -size, size) * shares
            forecast = forecast + size * shares
            terms += [size * (self._profile_at(each, origins, steps) - shares) for each in self._profiles[::2]]
            terms += [size * shares / 4, growth]
        return forecast, terms


def _blend(weights: Mapping[float, float], averages: Sequence[Array]) -> Array:
    return np.asarray(sum(weight * each for weight, each in zip(weights.values(), averages, strict=True)))
