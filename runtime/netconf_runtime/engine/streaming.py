"""Feeding sequences to a network piece by piece."""

from typing import Any

import numpy as np

from netconf.diagnostics import NetconfError, error
from netconf.plan import Plan
from netconf.shapes import InputType, Recurrent
from netconf_runtime.backend import Array
from netconf_runtime.engine.replay import Arrays


class Stream:
    """Where the sequences so far have left the layers."""

    def __init__(self, plan: Plan) -> None:
        self.states: Arrays | None = None
        self._examples = 0
        self._as_steps = [_as_step(source.type) for source in plan.inputs]

    def takes(self, examples: int) -> bool:
        """The first batch decides how many sequences there are."""
        if self.states is None:
            self._examples = examples
        return examples == self._examples

    def refusal(self, examples: int) -> NetconfError:
        message = f"the stream holds the state of {self._examples} sequences, but this batch has {examples}"
        return error("N406", message, help="call `rnn_clear_previous_state()` before starting on other sequences")

    def make_steps(self, features: list[Array]) -> bool:
        """Makes each matrix for a sequence into one step, and says whether all were matrices."""
        is_one_step = True
        for index, array in enumerate(features):
            if array.ndim == 2:
                features[index] = array[self._as_steps[index]]
            else:
                is_one_step = False
        return is_one_step


def _as_step(kind: InputType) -> Any:
    """The index that gives a matrix an axis of time, if the input has one."""
    if not isinstance(kind, Recurrent):
        return ...
    return np.s_[:, None] if kind.channels_last else np.s_[..., None]
