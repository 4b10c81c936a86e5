"""Feeding sequences to a network piece by piece."""

from typing import NamedTuple

from netconf.diagnostics import error
from netconf.plan import Plan
from netconf.shapes import Recurrent
from netconf_runtime.backend import Array
from netconf_runtime.replay import Arrays


class Stream(NamedTuple):
    """Where the sequences so far have left the layers."""

    examples: int
    states: Arrays

    def states_for(self, examples: int) -> Arrays:
        if examples != self.examples:
            raise error(
                "N406",
                f"the stream holds the state of {self.examples} sequences, but this batch has {examples}",
                help="call `rnn_clear_previous_state()` before starting on other sequences",
            )
        return self.states


def as_sequences(plan: Plan, arrays: list[Array]) -> tuple[list[Array], bool]:
    """The inputs, with each matrix for a sequence made into one step, and whether all were matrices."""
    is_one_step = True
    for index, source in enumerate(plan.inputs):
        if (array := arrays[index]).ndim != 2:
            is_one_step = False
        elif isinstance(source.type, Recurrent):
            arrays[index] = array[:, None] if source.type.channels_last else array[..., None]
    return arrays, is_one_step
