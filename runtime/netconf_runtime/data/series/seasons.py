"""Guessing the lengths of a series' seasons."""

import numpy as np

from netconf_runtime.data.series.timeline import Timeline
from netconf_runtime.data.storage import Array

FEWEST_SEASONS = 2.5  # that the longest series must cover
LONGEST = 400  # rows, of a season that no calendar gives
MOST_ROWS = 2**14


def guess_seasons(timeline: Timeline, values: Array) -> tuple[tuple[int, ...], str]:
    """In rows, with the reason. They come from the calendar, or else from the longest series' autocorrelation."""
    times, interval, longest = timeline.times, timeline.interval, timeline.lengths.argmax()
    if times and interval and times.are_dates:
        found, reason = interval.seasons(), f"from the calendar, with a row every {interval}"
    elif times and interval and 1500 < np.nanmin(times.values) <= np.nanmax(times.values) < 2200:
        found, reason = [round(1 / interval.count)], "the rows in a year"
    else:
        found, reason = _recurring(values[timeline.owners == longest, 0][-MOST_ROWS:]), "the values recur at this lag"
    kept = tuple(each for each in found if 1 < each <= timeline.lengths[longest] / FEWEST_SEASONS)
    return kept, reason if kept else "the data shows none, or covers too few"


def _recurring(values: Array) -> list[int]:
    steps = np.flatnonzero(~np.isnan(values))
    if len(steps) < 12:
        return []
    values = np.interp(np.arange(len(values)), steps, values[steps])
    every = np.linspace(-1, 1, len(values))
    # Differences show a sharp season on a wandering level, and the values themselves a smooth one under noise.
    for each in np.diff(values), values - np.polyval(np.polyfit(every, values, 2), every):
        power = np.abs(np.fft.rfft(each - each.mean(), 2 * len(each))) ** 2
        sums = np.fft.irfft(power)[: min(len(each) // 3, LONGEST) + 2]
        is_peak = (sums[1:-1] > sums[:-2]) & (sums[1:-1] >= sums[2:])
        peaks = np.where(is_peak, sums[1:-1] - np.maximum(np.minimum.accumulate(sums[1:-1]), 0), 0)
        if peaks.max() > (0.2 + 2 / np.sqrt(len(each))) * sums[0] > 0:
            return [int(np.argmax(peaks >= 0.9 * peaks.max())) + 1]
    return []
