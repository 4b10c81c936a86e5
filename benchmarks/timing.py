"""How every benchmark takes a time."""

import statistics
import time
from collections.abc import Callable

ROUNDS = 3
SECONDS_PER_ROUND = 0.4


def milliseconds(call: Callable[[], object], seconds: float = SECONDS_PER_ROUND) -> float:
    """The median time of a call, over one round."""
    # As long again beforehand: the last contender's threads stop spinning, and cores that were idle come up to speed.
    warm = time.perf_counter() + seconds
    while time.perf_counter() < warm:
        call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def in_turns(*calls: Callable[[], object], seconds: float = SECONDS_PER_ROUND) -> list[float]:
    """Each call's median over several rounds. They take turns, so that a slow spell of the machine hits all alike."""
    rounds = [[milliseconds(call, seconds) for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]
