"""The time loop that all recurrent layers share."""

import functools
from collections.abc import Callable, Sequence

from netconf_runtime.backend import Array, as_rows
from netconf_runtime.formulas.cells import Cell, Exprs
from netconf_runtime.layers.base import Mask, Pass, Run
from netconf_runtime.layers.parameters import Parameter
from netconf_runtime.layers.pieces import without_padding


class Recurrence:
    """Runs a cell along a sequence, given the input's share of its pre-activations for all steps at once."""

    def __init__(self, function: Callable[[Exprs, Exprs, Exprs], Exprs], blocks: int, states: int = 1) -> None:
        self._blocks = blocks
        self._states = states
        self._cell = functools.cache(functools.partial(Cell, function, blocks, states))

    def __call__(
        self,
        z: Array,
        mask: Mask,
        weights: Parameter,
        vectors: Sequence[Parameter],
        state: Array | None,
        to_input: Callable[[Array], Array | None],
        run: Run,
    ) -> Pass:
        """`z` is [time, example, blocks * units], and is overwritten. `h @ weights` is added to its first columns.

        The backward pass ends with `to_input(dz)`. The state is [parts, example, units].
        """
        backend = run.backend
        (steps, examples, _), (units, reach) = z.shape, weights.value.shape
        cell = self._cell(len(vectors), mask is not None)
        history = backend.empty((self._states, steps + 1, examples, units))
        backend.assign(history[:, 0], 0 if state is None else state)
        outputs, recurrent_part = history[0], z[..., :reach]
        if state is not None:
            backend.matmul(outputs[0], weights.value, recurrent_part[0], accumulate=True)
        blocks = [z[..., start : start + units] for start in range(0, self._blocks * units, units)]
        inputs = [*blocks, *history[:, :-1], *(vector.value[None, None] for vector in vectors)]
        if mask is not None:
            inputs.append(mask)
        backend.scan(cell.forward, inputs, [*history[:, 1:]], outputs[1:-1], weights.value, recurrent_part[1:])

        def backward(dy: Array) -> Array | None:
            backwards = [x[::-1] for x in (*inputs, without_padding(backend, dy, mask))]
            # The state's gradient and the vectors' sums have one step, which is updated in place; dz replaces z.
            carried = [*backend.zeros((self._states + len(vectors), 1, examples, units))]
            results = [*backwards[: self._blocks], *carried]
            sources = recurrent_part[:0:-1]
            backend.scan(cell.backward, [*backwards, *carried], results, sources, weights.value.T, carried[0])
            first = examples if state is None else 0  # the rows of a zero state add nothing
            backend.matmul(as_rows(outputs[:-1])[first:].T, as_rows(z)[first:, :reach], weights.gradient)
            for vector, total in zip(vectors, carried[self._states :], strict=True):
                backend.sum_rows(total[0], vector.gradient)
            return to_input(z)

        last = backend.empty((self._states, examples, units))  # not a view: the caller may get the outputs to change
        backend.assign(last, history[:, -1])
        return Pass(without_padding(backend, outputs[1:], mask), mask, backward, last)
