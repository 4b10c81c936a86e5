"""The update: divide by the batch, clip, add L1 and L2, apply the updater, add weight decay, and constrain."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netconf.layers.base import GradientNormalization
from netconf.plan import Block, Param, Plan
from netconf.regularization import L1Regularization, L2Regularization, Regularization, WeightDecay
from netconf_runtime.backend import Array, Backend
from netconf_runtime.engine.constraints import constrain
from netconf_runtime.formulas import updaters
from netconf_runtime.formulas.expression import Expr, clip, is_zero, sign, where
from netconf_runtime.formulas.program import Recorder
from netconf_runtime.layers.parameters import view

Span = tuple[int, int]


def initial_state(plan: Plan, backend: Backend) -> Array:
    state: Array = backend.xp.zeros(plan.state_size, backend.dtype)  # which takes no memory until it is written
    for block in plan.blocks:
        if value := updaters.initial_state(block.updater):
            state[block.state] = value
    return state


class _UpdateRule(NamedTuple):
    """All that the update does to a parameter, its updater apart."""

    per_example: bool
    l1_last: bool
    divide_last: bool
    normalization: GradientNormalization
    threshold: float
    norm_span: Span | None
    """The part of the gradient whose norm decides its scale."""
    regularization: tuple[Regularization, ...]


def _rule(plan: Plan, param: Param) -> _UpdateRule:
    step = plan.step(param.step)
    normalization = step.gradient_normalization
    span = step.slice if normalization.endswith("PerLayer") else param.slice
    return _UpdateRule(
        per_example=plan.mini_batch and param.role != "statistic",
        l1_last=plan.l1_last,
        divide_last=plan.divide_last,
        normalization=normalization,
        threshold=0.0 if normalization == "None" else step.gradient_normalization_threshold,
        norm_span=(span.start, span.stop) if "L2" in normalization else None,
        regularization=param.regularization,
    )


class _Segment:
    """Adjacent parameters that are treated alike, and so updated in one pass over memory."""

    def __init__(self, block: Block, span: Span, rule: _UpdateRule, vectors: tuple[Array, Array, Array]) -> None:
        values, gradient, state = vectors
        self.rule = rule
        self.norm_span = rule.norm_span or span
        slots = state[block.state].reshape(block.updater.slots, block.slice.stop - block.slice.start)
        self._written = [values[slice(*span)], *slots[:, span[0] - block.slice.start : span[1] - block.slice.start]]
        self._read = [gradient[slice(*span)], *self._written]
        self._schedules: list[Callable[[int, int], float]] = []
        self._recorder = Recorder()
        self._program = self._recorder.program(self._record(block))
        self.setting_count = 2 + len(self._schedules) + rule.divide_last

    def _scheduled(self, schedule: Callable[[int, int], float]) -> Expr:
        self._schedules.append(schedule)
        return self._recorder.scalar()

    def _record(self, block: Block) -> list[Expr]:
        rule, updater = self.rule, block.updater
        g, weight, *old_state = self._recorder.arrays(len(self._read))
        halted = self._recorder.scalar()
        g = g * self._recorder.scalar()
        if rule.normalization == "ClipElementWiseAbsoluteValue":
            limit = self._scheduled(lambda iteration, epoch: rule.threshold)
            g = clip(g, -limit, limit)
        for penalty in rule.regularization:
            if isinstance(penalty, L1Regularization) and not rule.l1_last:
                g = g + self._scheduled(penalty.value_at) * sign(weight)
            elif isinstance(penalty, L2Regularization):
                g = g + self._scheduled(penalty.value_at) * weight
        change, state = updaters.step(updater, g, old_state, self._scheduled)
        for penalty in rule.regularization:
            if isinstance(penalty, WeightDecay):
                decay = self._scheduled(penalty.value_at)
                change = change + (decay * self._scheduled(updater.rate_at) if penalty.apply_lr else decay) * weight
            elif isinstance(penalty, L1Regularization) and rule.l1_last:
                change = change + self._scheduled(penalty.value_at) * sign(weight)
        if rule.divide_last:
            change = change * self._recorder.scalar()
        pairs = zip([weight - change, *state], [weight, *old_state], strict=True)
        return [where(is_zero(halted), new, old) for new, old in pairs]

    def settings(self, examples: int, iteration: int, epoch: int) -> list[float]:
        """The program's scalars: whether training is halted, the scale of the gradient, and then the schedules."""
        share = 1 / examples if self.rule.per_example else 1.0
        scale, last = (1.0, [share]) if self.rule.divide_last else (share, [])
        return [0.0, scale, *[schedule(iteration, epoch) for schedule in self._schedules], *last]

    @property
    def norm_rule(self) -> tuple[float, float]:
        """A gradient whose norm is above the first number is scaled to have the second as its norm."""
        if self.rule.normalization.startswith("Renormalize"):
            return 0.0, 1.0
        return (self.rule.threshold,) * 2 if self.rule.norm_span else (math.inf, 1.0)

    def apply(self, backend: Backend, settings: Array) -> None:
        backend.map(self._program, self._read, self._written, settings)


class Optimizer:
    """Updates `values` and `state` in place from `gradient`, for the parameters that are trained."""

    def __init__(self, plan: Plan, backend: Backend, values: Array, gradient: Array, state: Array) -> None:
        self._gradient, self._xp = gradient, backend.xp
        self._segments = list(_segments(plan, (values, gradient, state)))
        self.setting_count = max((segment.setting_count for segment in self._segments), default=2)
        rows = {span: row for row, span in enumerate(dict.fromkeys(each.norm_span for each in self._segments))}
        self._norm_spans = np.array([*rows], np.int64).reshape(-1, 2)
        self._norm_rows = self._xp.asarray(np.array([rows[each.norm_span] for each in self._segments], np.int64))
        self._norm_rules = self._xp.asarray(np.array([each.norm_rule for each in self._segments]))
        self._constrained = [(view(values, p), p.constraints) for p in plan.params if p.constraints and p.trained]

    def measure(self, backend: Backend) -> Array:
        """The gradient's norms, for `update`."""
        return backend.norms(self._gradient, self._norm_spans)

    def settings(self, examples: int, iteration: int, epoch: int) -> list[float]:
        """A row of `setting_count` numbers for each pass of `update`. Where the first is set, it changes nothing."""
        table: list[float] = []
        for segment in self._segments:
            table += segment.settings(examples, iteration, epoch) + [0.0] * (self.setting_count - segment.setting_count)
        return table

    def update(self, backend: Backend, settings: Array, norms: Array) -> None:
        if any(segment.rule.norm_span for segment in self._segments):
            backend.perform(self._rescale, settings[:, 1], norms[:, 1])
        for segment, row in zip(self._segments, settings, strict=True):
            segment.apply(backend, row)
        for weights, constraints in self._constrained:
            for constraint in constraints:
                backend.perform(constrain, self._xp, weights, constraint, settings[0, :1])

    def _rescale(self, scales: Array, squares: Array) -> None:
        xp, limits, targets = self._xp, self._norm_rules[:, 0], self._norm_rules[:, 1]
        norms = xp.sqrt(squares.take(self._norm_rows))
        with np.errstate(all="ignore"):
            xp.copyto(scales, targets / norms, where=norms * scales > limits)


def _segments(plan: Plan, vectors: tuple[Array, Array, Array]) -> Iterator[_Segment]:
    for block in plan.blocks:
        for rule, group in itertools.groupby(block.params, lambda p: _rule(plan, p) if p.trained else None):
            if rule is not None:
                members = list(group)
                yield _Segment(block, (members[0].slice.start, members[-1].slice.stop), rule, vectors)


class Penalties:
    """What regularization adds to the score."""

    def __init__(self, params: Sequence[Param], values: Array) -> None:
        self._values = values
        self._params = [param for param in params if param.regularization]
        self._spans = np.array([(p.slice.start, p.slice.stop) for p in self._params], np.int64).reshape(-1, 2)

    def __len__(self) -> int:
        return len(self._params)

    def measure(self, backend: Backend) -> Array:
        """The parameters' norms, which `total` takes once they are on the host."""
        return backend.norms(self._values, self._spans)

    def total(self, norms: Array, iteration: int, epoch: int) -> float:
        if not self._params:
            return 0.0
        return math.fsum(
            penalty.value_at(iteration, epoch) * (magnitudes if isinstance(penalty, L1Regularization) else squares / 2)
            for param, (magnitudes, squares) in zip(self._params, norms.reshape(-1, 2).tolist(), strict=True)
            for penalty in param.regularization
        )
