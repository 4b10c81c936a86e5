"""Nodes that make a vector of a sequence, a sequence of a vector, or reverse one."""

import operator

from netconf import vertices as schema
from netconf.diagnostics import error
from netconf.layers import RepeatVector
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.wrappers import last_step, refuse_streaming


def _named_mask(name: str | None, x: Array, mask: Mask, run: Run) -> Mask:
    """The mask of the network input of this name if it has one that fits `x`, and else the mask that came with `x`."""
    named = None if name is None else run.inputs[name].mask
    return named if named is not None and named.shape[:-1] == x.shape[:-1] else mask


@implements(schema.LastTimeStepVertex)
class LastStep(Layer[schema.LastTimeStepVertex], replayable=True):
    def __init__(self, config: schema.LastTimeStepVertex, site: Site) -> None:
        super().__init__(config, site)
        self.output_order = site.input_order

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        y, backward = last_step(run.backend, x, _named_mask(self.config.mask_input, x, mask, run))
        return Pass(y, None, backward)


@implements(schema.ReverseTimeSeriesVertex)
class Reverse(Layer[schema.ReverseTimeSeriesVertex], replayable=True):
    """Reverses the steps that are not masked. The padding stays where it is."""

    output_order = "F"

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        refuse_streaming(self.site, run, "reverses its sequence")
        backend, present = run.backend, _named_mask(self.config.mask_input, x, mask, run)
        rows = None if present is None else backend.derive(_mirrored_rows, backend, present)

        def reverse(values: Array) -> Array:
            if rows is None:
                return backend.contiguous(values[::-1])
            return without_padding(backend, backend.derive(operator.getitem, as_rows(values), rows), present)

        return Pass(reverse(x), mask, reverse)


def _mirrored_rows(backend: Backend, mask: Array) -> Array:
    """The rows that take each example's first step that counts to its last, its second to its last but one..."""
    xp, counts = backend.xp, mask[..., 0] != 0
    steps, examples = counts.shape
    ranks, example = counts.cumsum(axis=0), xp.arange(examples)
    by_rank = xp.zeros((steps + 1, examples), int)  # ranks start at 1, which leaves row 0 for the padding
    by_rank[ranks * counts, example] = xp.arange(counts.size).reshape(counts.shape)
    rows: Array = by_rank[ranks[-1] + 1 - ranks, example]
    return rows


def _repeated(backend: Backend, x: Array, steps: int, mask: Mask) -> Pass:
    y = backend.empty((steps, *x.shape))
    backend.assign(y, x)

    def backward(dy: Array) -> Array:
        dx = backend.empty(x.shape)
        backend.sum_rows(dy.reshape(steps, -1), dx.reshape(-1))
        return dx

    return Pass(y, mask, backward)


@implements(schema.DuplicateToTimeSeriesVertex)
class Duplicate(Layer[schema.DuplicateToTimeSeriesVertex], replayable=True):
    output_order = "F"

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        name = self.config.input_name
        sequence, steps_mask = run.inputs[name]
        if sequence.shape[1:-1] != x.shape[:1]:
            message = f"{self.site.label} takes its steps from `{name}`, which is not {len(x)} sequences"
            raise error("N440", message, help="set `inputName` to an input that has a sequence for each vector")
        return _repeated(run.backend, x, len(sequence), steps_mask)


@implements(RepeatVector)
class Repeat(Layer[RepeatVector], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        steps = self.config.n
        return _repeated(run.backend, x, steps, None if mask is None else _repeated(run.backend, mask, steps, None).y)
