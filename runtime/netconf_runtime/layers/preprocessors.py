"""Preprocessors, which only move data. DL4J orders a flattened sequence by time, as the inner layout does."""

from netconf import preprocessors as schema
from netconf_runtime.backend import Array, as_rows
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, State
from netconf_runtime.layers.registry import implements
from netconf_runtime.parameters import Params


@implements(schema.RnnToFeedForwardPreProcessor)
class StepsToRows(Layer[schema.RnnToFeedForwardPreProcessor]):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        return Pass(as_rows(x), None if mask is None else as_rows(mask), lambda dy: dy.reshape(x.shape))


@implements(schema.FeedForwardToRnnPreProcessor)
class RowsToSteps(Layer[schema.FeedForwardToRnnPreProcessor]):
    output_order = "F"

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        steps = len(x) // run.examples, run.examples, -1
        return Pass(x.reshape(steps), None if mask is None else mask.reshape(steps), as_rows)
