"""Feeding sequences to a network piece by piece."""

from typing import Any

import numpy as np

from netconf.diagnostics import error
from netconf.shapes import InputType, Recurrent
from netconf_runtime.engine.batch import unlisted
from netconf_runtime.engine.guards import within_memory
from netconf_runtime.engine.predictor import Predictor
from netconf_runtime.engine.replay import Arrays


class Stream:
    """A batch of sequences under way. It holds the layers' states, and uses the network's current parameters."""

    def __init__(self, predictor: Predictor) -> None:
        self.state: tuple[int, Arrays] | None = None  # the number of sequences, and each layer's state
        self._predictor = predictor
        self._as_steps = [_as_step(source.type) for source in predictor.engine.plan.inputs]

    @within_memory
    def step(self, x: Any) -> Any:
        """The output for the next steps of the sequences. A matrix is one step, and gives a matrix."""
        features, is_one_step = self._predictor.features(x), True
        for index, array in enumerate(features):
            if array.ndim == 2:
                features[index] = array[self._as_steps[index]]
            else:
                is_one_step = False
        examples, states = self.state or (len(features[0]), None)
        if examples != len(features[0]):
            self._predictor.engine.prepare(unlisted(features), None)  # a wrong shape is the better explanation
            message = f"the stream holds the state of {examples} sequences, but this batch has {len(features[0])}"
            remedy = "call `rnn_clear_previous_state()`, or a stream's `reset()`, before starting on other sequences"
            raise error("N406", message, help=remedy)
        outputs, states = self._predictor.advance(features, states)
        self.state = examples, states
        return self._predictor.for_caller(outputs, x, is_one_step)

    def reset(self) -> None:
        """Forget the steps so far."""
        self.state = None


def _as_step(kind: InputType) -> Any:
    """The index that gives a matrix an axis of time, if the input has one."""
    if not isinstance(kind, Recurrent):
        return ...
    return np.s_[:, None] if kind.channels_last else np.s_[..., None]
