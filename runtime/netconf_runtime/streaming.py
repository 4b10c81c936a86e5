"""Feeding sequences to a network piece by piece."""

from typing import Any, NamedTuple

from netconf.diagnostics import error
from netconf.plan import Plan
from netconf.shapes import Recurrent
from netconf_runtime.backend import Array, Backend
from netconf_runtime.batch import as_array, listed
from netconf_runtime.executor import States


class Stream(NamedTuple):
    """Where the sequences so far have left the layers."""

    examples: int
    states: States

    def states_for(self, examples: int) -> States:
        if examples != self.examples:
            raise error(
                "N406",
                f"the stream holds the state of {self.examples} sequences, but this batch has {examples}",
                help="call `rnn_clear_previous_state()` before starting on other sequences",
            )
        return self.states


def as_sequences(backend: Backend, plan: Plan, x: Any) -> tuple[list[Array], bool]:
    """The inputs, with each matrix for a sequence made into one step, and whether all were matrices."""
    arrays = [as_array(backend, array, "features") for array in listed(x, len(plan.inputs))]
    is_one_step = all(array.ndim == 2 for array in arrays)
    for index, (array, source) in enumerate(zip(arrays, plan.inputs, strict=False)):
        if array.ndim == 2 and isinstance(source.type, Recurrent):
            arrays[index] = array[:, None] if source.type.channels_last else array[..., None]
    return arrays, is_one_step
