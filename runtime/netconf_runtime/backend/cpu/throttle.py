"""How many of the pool's threads are worth using, on a machine that other work may share."""

_FEW_MISSED, _MANY_MISSED = 0.1, 0.3  # shares of the parts that were posted
_TRIAL_SECONDS = 0.01  # a few of the scheduler's time slices
_LONGEST_HOLD = 0.64  # seconds


class Throttle:
    """Cuts the limit while workers miss their parts, and raises it again while they do not.

    Each vain try of more threads stalls the caller, so a cut holds for longer the more cuts came before it.
    """

    def __init__(self, size: int) -> None:
        self.limit = self._size = size
        self.next_review = 0.0
        self._hold = _TRIAL_SECONDS

    def review(self, now: float, taken: int, missed: int) -> None:
        """`taken` and `missed` count the workers' parts since the last review."""
        posted = taken + missed
        if missed > _MANY_MISSED * posted:
            self.limit = 1 + (self.limit - 1) * taken // posted
            self.next_review = now + self._hold
            self._hold = min(2 * self._hold, _LONGEST_HOLD)
            return
        self.next_review = now + _TRIAL_SECONDS
        if missed <= _FEW_MISSED * posted:
            self.limit = min(self.limit + (self.limit + 1) // 2, self._size)
            if taken:
                self._hold = max(self._hold / 2, _TRIAL_SECONDS)
