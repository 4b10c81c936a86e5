"""Joining steps of a plan, so that they make fewer passes over memory. The results keep their bits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from netconf.activations import ReLU
from netconf.layers.convolution import BaseConvolution
from netconf.layers.shape_errors import ShapeError
from netconf.layers.wrappers import innermost
from netconf.plan import Plan
from netconf_runtime.backend import Array
from netconf_runtime.engine.stages import Signal, Stage
from netconf_runtime.layers import convolution, dense
from netconf_runtime.layers.base import Mask, Node, Pass, Run, State, Vertex
from netconf_runtime.layers.frozen import Frozen
from netconf_runtime.layers.noise import Noisy
from netconf_runtime.layers.normalization import BatchNormalization, RectifiedBatchNormalization
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.regions import output_places
from netconf_runtime.layers.vertices.joining import ElementWise

# Classes that apply `Run.epilogue`, and classes with `as_epilogue`. A user's subclass may do neither.
_HEADS = {
    dense.Dense,
    BatchNormalization,
    convolution.Convolution,
    convolution.Convolution1D,
    convolution.Depthwise,
    convolution.Separable,
    convolution.Deconvolution,
}
_LINKS = {dense.ActivationOnly, dense.NoiseOnly, BatchNormalization, ElementWise}


class _Link(NamedTuple):
    stage: Stage
    node: Any
    """Without its wrappers."""
    position: int
    """Which of its inputs is the result of the stage before."""


class _Fused(Vertex[None]):
    """Takes the input of the head, and then the other inputs of each link."""

    def __init__(self, head: Stage, links: Sequence[_Link]) -> None:
        super().__init__(None, head.node.site)
        self._head, self._links = head, links

    def join(self, xs: Sequence[Array], masks: Sequence[Mask], params: Params, state: State, run: Run) -> Pass:
        first, *rest = map(Signal, xs, masks)
        remaining = iter(rest)
        others = [[next(remaining) for _ in link.stage.step.inputs[1:]] for link in self._links]
        if any(mask is not None for mask in masks) or any(x.shape != self._shape(xs[0]) for x in xs[1:]):
            return self._in_turn(first, others, state, run)
        epilogue = tuple(
            step
            for link, signals in zip(self._links, others, strict=True)
            for step in link.node.as_epilogue(run.backend, link.stage.params, *(x for x, _ in signals))
        )
        return self._head.forward([first], state, replace(run, epilogue=epilogue))

    def _shape(self, x: Array) -> tuple[int | None, ...] | None:
        """Of the head's result, if it can take this input."""
        layer = innermost(self._head.node.config)
        try:
            places = output_places(layer, x) if isinstance(layer, BaseConvolution) else x.shape[:-1]
        except ShapeError:
            return None
        return *places, self.site.output_type.features

    def _in_turn(self, first: Signal, others: list[list[Signal]], state: State, run: Run) -> Pass:
        result = self._head.forward([first], state, run)
        state = result.state
        for (stage, _, position), signals in zip(self._links, others, strict=True):
            signals.insert(position, Signal(result.y, result.mask))
            result = stage.forward(signals, None, run)
        return result._replace(state=state)


def fuse(plan: Plan, stages: Sequence[Stage], training: bool) -> Iterator[Stage]:
    """Stages that are joined take the name and the place of the last of them."""
    uses = Counter([*plan.outputs, *(name for step in plan.steps for name in step.inputs)])
    return _with_epilogues(_with_rectifiers(stages, uses) if training else stages, uses, training)


def _with_rectifiers(stages: Sequence[Stage], uses: Counter[str]) -> list[Stage]:
    """Joins each batch normalization that is being trained with a ReLU that follows it."""
    joined: dict[str, Stage] = {}
    for stage in stages:
        name, source = stage.step.name, stage.step.inputs[0]
        before = joined.get(source) if uses[source] == 1 else None
        is_relu = type(stage.node) is dense.ActivationOnly and stage.node.config.activation == ReLU()
        if is_relu and before and before.learns and type(before.node) is BatchNormalization:
            node = RectifiedBatchNormalization(before.node.config, before.node.site)
            joined[name] = joined.pop(source)._replace(step=replace(before.step, name=name), node=node)
        else:
            joined[name] = stage
    return list(joined.values())


def _with_epilogues(stages: Sequence[Stage], uses: Counter[str], training: bool) -> Iterator[Stage]:
    """Where no backward pass is needed, the elementwise steps that follow a product become its epilogue."""
    chains: dict[str, tuple[Stage, list[_Link]]] = {}
    absorbed = set()
    for stage in stages:
        node, inputs = _bare(stage, training), stage.step.inputs
        ends = [name for name in inputs if name in chains and uses[name] == 1]
        if type(node) in _LINKS and ends and getattr(node, "is_pointwise", True):
            head, links = chains.pop(ends[0])
            chains[stage.step.name] = head, [*links, _Link(stage, node, inputs.index(ends[0]))]
            absorbed.add(ends[0])
        elif type(node) in _HEADS:
            chains[stage.step.name] = stage, []
    for stage in stages:
        if chain := chains.get(stage.step.name):
            yield _as_one(stage, *chain)
        elif stage.step.name not in absorbed:
            yield stage


def _as_one(last: Stage, head: Stage, links: list[_Link]) -> Stage:
    others = (name for link in links for index, name in enumerate(link.stage.step.inputs) if index != link.position)
    return last._replace(step=replace(last.step, inputs=(*head.step.inputs, *others)), node=_Fused(head, links))


def _bare(stage: Stage, training: bool) -> Node[Any] | None:
    """Its node without wrappers, if it runs as in inference and needs no backward pass."""
    if training and stage.learns:
        return None
    node = stage.node
    while isinstance(node, Frozen) or (isinstance(node, Noisy) and not training):
        node, training = node.inner, False
    return None if training and isinstance(node, BatchNormalization) else node
