"""Runs a plan's steps forward and backward. A chain is a graph like any other."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from netconf.plan import Plan
from netconf_runtime.backend import Array, Backend
from netconf_runtime.engine.fusion import fuse
from netconf_runtime.engine.stages import Signal, Stage, stages_of
from netconf_runtime.layers.base import Layer, Pass, Run, State
from netconf_runtime.layers.pieces import added

States = Mapping[str, State]
_Schedule = list[tuple[Stage, set[str]]]
"""Each stage, with its inputs that no later stage needs."""


class Executor:
    def __init__(self, plan: Plan, backend: Backend, values: Array, gradient: Array) -> None:
        self.plan, self.backend = plan, backend
        self.stages = list(stages_of(plan, backend, values, gradient))
        self._learning = {stage.step.name for stage in self.stages if stage.learns}
        self._names = [step.name for step in plan.steps]
        self._unfused = _scheduled(self.stages)
        self._fused = {training: _scheduled(fuse(plan, self.stages, training)) for training in (False, True)}

    def can_replay(self, training: bool) -> bool:
        return all(stage.node.can_replay(training) for stage in self.stages)

    def passes(self, inputs: Sequence[Signal], states: States, run: Run) -> Iterator[tuple[Stage, Pass]]:
        """Each step's forward pass in turn. What the caller does not keep is freed as soon as it has been used."""
        return self._passes(self._unfused, inputs, states, run)

    def outputs(self, inputs: Sequence[Signal], states: States, run: Run) -> tuple[list[Array], States]:
        outputs, following = {}, dict.fromkeys(self._names)
        for stage, result in self._passes(self._fused[run.training], inputs, states, run):
            following[stage.step.name] = result.state
            if stage.step.name in self.plan.outputs:
                outputs[stage.step.name] = result.y
        return [outputs[name] for name in self.plan.outputs], following

    def loss(self, inputs: Sequence[Signal], states: States, run: Run) -> tuple[Array, States]:
        """The summed loss. In training, this also writes its gradient to the parameters' gradient vector."""
        losses, following, tape = [], dict.fromkeys(self._names), []
        run.scoring = True
        for stage, result in self._passes(self._fused[run.training], inputs, states, run):
            following[stage.step.name] = result.state
            if result.loss is not None:
                losses.append(result.loss)
            if run.training and stage.learns:
                tape.append((stage, result.backward))
        self._backward(tape, run)
        return run.backend.total(losses), following

    def _passes(
        self, schedule: _Schedule, inputs: Sequence[Signal], states: States, run: Run
    ) -> Iterator[tuple[Stage, Pass]]:
        given = zip(self.plan.inputs, inputs, strict=True)
        run.inputs = {source.name: Signal(run.backend.contiguous(x), mask) for source, (x, mask) in given}
        signals = dict(run.inputs)
        for stage, last_uses in schedule:
            step = stage.step
            result = stage.forward([signals[name] for name in step.inputs], states.get(step.name), run)
            signals[step.name] = Signal(result.y, result.mask)
            for name in last_uses:
                del signals[name]
            yield stage, result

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


def _scheduled(stages: Iterable[Stage]) -> _Schedule:
    stages = list(stages)
    last_user = {name: stage for stage in stages for name in stage.step.inputs}
    return [(stage, {name for name in stage.step.inputs if last_user[name] is stage}) for stage in stages]
