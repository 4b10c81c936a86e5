"""One time step of each recurrent layer.

A cell maps blocks of pre-activations, the previous state and vectors of parameters to the next state, whose
first part is the layer's output.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

from netconf.layers.recurrent import GRU, BaseLSTM, SimpleRnn
from netconf_runtime.formulas.activations import activate, standardize
from netconf_runtime.formulas.derivatives import gradients
from netconf_runtime.formulas.expression import Expr, Level, is_zero, where
from netconf_runtime.formulas.program import Program, Recorder

Exprs = Sequence[Expr]


def simple(layer: SimpleRnn, z: Exprs, state: Exprs, vectors: Exprs) -> Exprs:
    if not layer.has_layer_norm:
        return [activate(layer.activation, z[0])]
    (recurrent, from_input), (gain, recurrent_gain, bias) = z, vectors
    return [activate(layer.activation, standardize(from_input) * gain + standardize(recurrent) * recurrent_gain + bias)]


def lstm(layer: BaseLSTM, z: Exprs, state: Exprs, peepholes: Exprs) -> Exprs:
    candidate, forget_gate, output_gate, input_gate = z
    _, memory = state
    if peepholes:
        forget_gate, input_gate = forget_gate + peepholes[0] * memory, input_gate + peepholes[2] * memory
    kept = activate(layer.gate_activation, forget_gate) * memory
    memory = kept + activate(layer.gate_activation, input_gate) * activate(layer.activation, candidate)
    if peepholes:
        output_gate = output_gate + peepholes[1] * memory
    return [activate(layer.gate_activation, output_gate) * activate(layer.activation, memory), memory]


def gru(layer: GRU, z: Exprs, state: Exprs, vectors: Exprs) -> Exprs:
    update, reset, recurrent, from_input = z
    candidate = activate(layer.activation, from_input + activate(layer.gate_activation, reset) * recurrent)
    return [candidate + activate(layer.gate_activation, update) * (state[0] - candidate)]


def gru_half_step(layer: GRU, z: Exprs, state: Exprs, vectors: Exprs) -> Exprs:
    """With `reset_after` off, a step has two products. The first half gives r h, and the second the output."""
    (update, reset, candidate), (h, previous, share, is_second) = z, state
    candidate = activate(layer.activation, candidate)
    y = where(is_second > 0, candidate + share * (previous - candidate), activate(layer.gate_activation, reset) * h)
    return [y, h * 1, activate(layer.gate_activation, update), 1 - is_second]


class Cell:
    """A cell's programs. Both read the blocks, the previous state, the vectors and, if there is one, the mask."""

    def __init__(
        self, function: Callable[[Exprs, Exprs, Exprs], Exprs], blocks: int, states: int, vectors: int, masked: bool
    ) -> None:
        self._function = function
        self._counts = blocks, states, vectors
        self._masked = masked

    def _record(self) -> tuple[Recorder, list[Expr], Exprs]:
        recorder = Recorder()
        z, state, vectors = map(recorder.arrays, self._counts)
        following = self._function(z, state, vectors)
        if self._masked:  # the state passes a padded step unchanged
            padded = is_zero(recorder.array(Level.ROW))
            following = [where(padded, old, new) for old, new in zip(state, following, strict=True)]
        return recorder, [*z, *state, *vectors], following

    @cached_property
    def forward(self) -> Program:
        """Writes the next state."""
        recorder, _, following = self._record()
        return recorder.program(following)

    @cached_property
    def backward(self) -> Program:
        """Also reads the gradients of the output and of the next state, and running sums of those of the vectors.

        Writes the gradients of the blocks and of the previous state, and the new sums. The step is computed again,
        which is quicker than keeping its intermediate values in memory.
        """
        recorder, inputs, following = self._record()
        _, states, vectors = self._counts
        from_output, carried, sums = recorder.array(), recorder.arrays(states), recorder.arrays(vectors)
        slopes = gradients(following, [carried[0] + from_output, *carried[1:]], inputs)
        first_vector = len(slopes) - vectors
        sums = [total + slope for total, slope in zip(sums, slopes[first_vector:], strict=True)]
        return recorder.program([*slopes[:first_vector], *sums])
