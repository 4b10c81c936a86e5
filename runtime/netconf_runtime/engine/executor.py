"""Runs a plan's steps forward and backward. A chain is a graph like any other."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from netconf.diagnostics import error
from netconf.layers.params import Order
from netconf.layers.shape_errors import ShapeError
from netconf.plan import Plan, Step
from netconf_runtime.backend import Array, Backend
from netconf_runtime.layers.base import Layer, Mask, Node, Pass, Run, Site, State, Vertex
from netconf_runtime.layers.parameters import Params, bind
from netconf_runtime.layers.pieces import added
from netconf_runtime.layers.pooling import gradient_densities
from netconf_runtime.layers.registry import build

States = Mapping[str, State]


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
    last_uses: tuple[str, ...]
    """Its inputs that no later step needs."""

    def forward(self, inputs: Sequence[Signal], state: State, run: Run) -> Pass:
        if isinstance(self.node, Layer):
            try:
                return self.node.forward(*inputs[0], self.params, state, run)
            except ShapeError as mismatch:  # a length that only the data shows
                message = f"{self.step.label} {mismatch.problem}"
                raise error(mismatch.code, message, path=self.step.path, help=mismatch.help) from None
        assert isinstance(self.node, Vertex)
        return self.node.join([x for x, _ in inputs], [mask for _, mask in inputs], self.params, state, run)


class Executor:
    def __init__(self, plan: Plan, backend: Backend, values: Array, gradient: Array) -> None:
        self.plan, self.backend = plan, backend
        self.stages = list(_stages(plan, backend, values, gradient))
        self._learning = {stage.step.name for stage in self.stages if stage.learns}

    def can_replay(self, training: bool) -> bool:
        return all(stage.node.can_replay(training) for stage in self.stages)

    def passes(self, inputs: Sequence[Signal], states: States, run: Run) -> Iterator[tuple[Stage, Pass]]:
        """Each step's forward pass in turn. What the caller does not keep is freed as soon as it has been used."""
        given = zip(self.plan.inputs, inputs, strict=True)
        run.inputs = {source.name: Signal(run.backend.contiguous(x), mask) for source, (x, mask) in given}
        signals = dict(run.inputs)
        for stage in self.stages:
            step = stage.step
            result = stage.forward([signals[name] for name in step.inputs], states.get(step.name), run)
            signals[step.name] = Signal(result.y, result.mask)
            for name in stage.last_uses:
                del signals[name]
            yield stage, result

    def outputs(self, inputs: Sequence[Signal], states: States, run: Run) -> tuple[list[Array], States]:
        outputs, following = {}, {}
        for stage, result in self.passes(inputs, states, run):
            following[stage.step.name] = result.state
            if stage.step.name in self.plan.outputs:
                outputs[stage.step.name] = result.y
        return [outputs[name] for name in self.plan.outputs], following

    def loss(self, inputs: Sequence[Signal], states: States, run: Run) -> tuple[Array, States]:
        """The summed loss. In training, this also writes its gradient to the parameters' gradient vector."""
        losses, following, tape = [], {}, []
        run.scoring = True
        for stage, result in self.passes(inputs, states, run):
            following[stage.step.name] = result.state
            if result.loss is not None:
                losses.append(result.loss)
            if run.training and stage.learns:
                tape.append((stage, result.backward))
        self._backward(tape, run)
        return run.backend.total(losses), following

    def _backward(self, tape: list[tuple[Stage, Callable[[Any], Any]]], run: Run) -> None:
        gradients: dict[str, Array] = {}
        while tape:  # popping frees each step's buffers for the next
            (step, node, params, *_), backward = tape.pop()
            if step.name not in gradients and step.name not in self.plan.outputs:  # no loss depends on it
                for parameter in params.values():
                    parameter.gradient[...] = 0
                continue
            found = backward(gradients.pop(step.name, None))
            for name, gradient in zip(step.inputs, [found] if isinstance(node, Layer) else found, strict=True):
                if gradient is not None and name in self._learning:
                    if name in gradients:
                        gradient = added(run.backend, gradients[name], gradient)
                    gradients[name] = gradient


def _stages(plan: Plan, backend: Backend, values: Array, gradient: Array) -> Iterator[Stage]:
    learning: set[str] = set()
    orders: dict[str, Order] = {}
    last_user = {name: step.name for step in plan.steps for name in step.inputs}
    densities = gradient_densities(plan)
    for step in plan.steps:
        passes_gradient = not learning.isdisjoint(step.inputs)
        order = orders.get(step.inputs[0], "C")
        roles = passes_gradient, step.name in plan.outputs, step.name in last_user, densities[step.name]
        site = Site(step.name, step.label, backend, step.input_types, step.output_type, order, *roles)
        node = build(step.node, site)
        orders[step.name] = node.output_order
        if passes_gradient or any(param.trained for param in step.params):
            learning.add(step.name)
        last_uses = tuple({name for name in step.inputs if last_user[name] == step.name})
        yield Stage(step, node, bind(step.params, values, gradient), step.name in learning, last_uses)
