"""Drawing the next candidate."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import optuna
from optuna.samplers import RandomSampler, TPESampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState, create_trial

from netconf.diagnostics import NetconfError
from netconf_runtime.tuning.space import Space
from netconf_runtime.tuning.study import Result

MOST_INVALID = 100  # in a row
MOST_DRAWS = 1000
GUIDED_DRAWS = 5  # then at random, since TPE keeps coming back to the best of a few choices


class TrialSampler:
    """Proposes trials. `fingerprint` is equal for settings that give one candidate, and raises for an invalid one."""

    def __init__(
        self, space: Space, seed: int, direction: StudyDirection, fingerprint: Callable[[Sequence[str]], str]
    ) -> None:
        self._space, self._seed, self._direction, self._fingerprint = space, seed, direction, fingerprint
        self._distributions: dict[str, Any] = {path: dimension.values for path, dimension in space.dimensions.items()}
        self._examined = functools.cache(self._examine)

    def propose(self, trials: list[FrozenTrial]) -> FrozenTrial | None:
        """A new trial with a candidate that these have not tried, if any. An invalid one is marked as ended."""
        if sum(Result.of(trial).outcome == "invalid" for trial in trials[-MOST_INVALID:]) == MOST_INVALID:
            return None
        tried = {trial.user_attrs.get("fingerprint") for trial in trials}
        for params in self._draws(trials):
            if (notes := self._examined(**params))["fingerprint"] not in tried:
                state = TrialState.PRUNED if "ending" in notes else TrialState.RUNNING
                return create_trial(state=state, params=params, distributions=self._distributions, user_attrs=notes)
        return None

    def _draws(self, trials: list[FrozenTrial]) -> Iterator[dict[str, Any]]:
        """Draws settings from a copy of the study, so that a repeated candidate uses up no trial."""
        if not trials and (start := self._space.place_of_start()):
            yield start
        seed = (self._seed * MOST_DRAWS + len(trials)) % 2**31
        copy = optuna.create_study(direction=self._direction, sampler=TPESampler(seed=seed))
        copy.add_trials(trials)
        for draws in range(MOST_DRAWS):
            if draws == GUIDED_DRAWS:
                copy.sampler = RandomSampler(seed + 1)
            drawn = copy.ask(self._distributions).params
            yield {path: self._space.dimensions[path].rounded(value) for path, value in drawn.items()}

    def _examine(self, /, **params: Any) -> dict[str, Any]:
        settings = self._space.settings(params)
        try:
            return {"settings": settings, "fingerprint": self._fingerprint(settings)}
        except NetconfError as problem:
            reason = f"{problem.diagnostics[0].code}: {problem.diagnostics[0].message}"
            return {"settings": settings, "fingerprint": " ".join(settings), "ending": ["invalid", None, None, reason]}
