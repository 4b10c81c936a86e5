"""The steps of a plan, each with its implementation and its parameters."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from netconf.diagnostics import error
from netconf.layers.params import Order
from netconf.layers.shape_errors import ShapeError
from netconf.plan import Plan, Step
from netconf_runtime.backend import Array, Backend
from netconf_runtime.layers.base import Layer, Mask, Node, Pass, Run, Site, State, Vertex
from netconf_runtime.layers.parameters import Params, bind
from netconf_runtime.layers.pooling import gradient_densities
from netconf_runtime.layers.registry import build


class Signal(NamedTuple):
    values: Array
    mask: Mask


class Stage(NamedTuple):
    """A step of the plan, ready to run."""

    step: Step
    node: Node[Any]
    params: Params
    learns: bool
    """Whether it, or anything before it, has parameters to train."""

    def forward(self, inputs: Sequence[Signal], state: State, run: Run) -> Pass:
        if isinstance(self.node, Layer):
            try:
                return self.node.forward(*inputs[0], self.params, state, run)
            except ShapeError as mismatch:  # a length that only the data shows
                message = f"{self.step.label} {mismatch.problem}"
                raise error(mismatch.code, message, path=self.step.path, help=mismatch.help) from None
        assert isinstance(self.node, Vertex)
        return self.node.join([x for x, _ in inputs], [mask for _, mask in inputs], self.params, state, run)


def stages_of(plan: Plan, backend: Backend, values: Array, gradient: Array) -> Iterator[Stage]:
    learning: set[str] = set()
    orders: dict[str, Order] = {}
    read = {name for step in plan.steps for name in step.inputs}
    densities = gradient_densities(plan)
    for step in plan.steps:
        passes_gradient = not learning.isdisjoint(step.inputs)
        order = orders.get(step.inputs[0], "C")
        roles = passes_gradient, step.name in plan.outputs, step.name in read, densities[step.name]
        site = Site(step.name, step.label, backend, step.input_types, step.output_type, order, *roles)
        node = build(step.node, site)
        orders[step.name] = node.output_order
        if passes_gradient or any(param.trained for param in step.params):
            learning.add(step.name)
        yield Stage(step, node, bind(step.params, values, gradient), step.name in learning)
