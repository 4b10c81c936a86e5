"""An output layer that also draws its inputs towards a center for each class."""

from netconf import layers as schema
from netconf_runtime.backend import Array
from netconf_runtime.formulas.expression import Level, is_zero, row_sum, where
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Mask, Pass, Run, State
from netconf_runtime.layers.output import DenseOutput
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.targets import aligned

_SPREAD = Formula(lambda offset, weight: weight / 2 * row_sum(offset * offset), Level.ELEMENT, Level.SCALAR)
_IS_SCORED = Formula(lambda mask: where(is_zero(row_sum(abs(mask))), 0, 1))
_PLUS_MULTIPLE = Formula(lambda a, b, factor: a + factor * b, Level.ELEMENT, Level.ELEMENT, Level.SCALAR)
_STEP = Formula(lambda total, count, pace: pace * total / (count + 1), Level.ELEMENT, Level.ELEMENT, Level.SCALAR)


@implements(schema.CenterLossOutputLayer)
class CenterLoss(DenseOutput, replayable=True):
    """The centers' place in the gradient holds their update, a step towards the mean input of each class."""

    config: schema.CenterLossOutputLayer

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        scored = super().forward(x, mask, params, state, run)
        if scored.loss is None:
            return scored
        backend, config, centers = run.backend, self.config, params["cL"]
        labels, counted = aligned(run.targets[self.site.name], scored.y, mask, config.loss, self.site)
        if labels.shape[1] < config.n_out:  # class numbers
            labels = backend.derive(lambda numbers: backend.asarray(numbers == backend.xp.arange(config.n_out)), labels)
        counted = None if counted is None else backend.apply(_IS_SCORED.forward, counted)[0]
        labels = without_padding(backend, labels, counted)
        (offsets,) = backend.apply(_PLUS_MULTIPLE.forward, x, backend.matmul(labels, centers.value), scalars=[-1])
        offsets = without_padding(backend, offsets, counted)

        def backward(dy: Array) -> Array | None:
            counts, pace = backend.zeros((config.n_out,)), -config.alpha
            if config.gradient_check:
                pace *= config.lambda_
            else:
                backend.sum_rows(labels, counts)
            (steps,) = backend.apply(_STEP.forward, backend.matmul(offsets.T, labels), counts, scalars=[pace])
            backend.assign(centers.gradient, steps.T)
            dx = scored.backward(dy)
            return dx if dx is None else backend.apply(_PLUS_MULTIPLE.forward, dx, offsets, scalars=[config.lambda_])[0]

        (spread,) = backend.apply(_SPREAD.forward, offsets, scalars=[config.lambda_])
        return scored._replace(backward=backward, loss=backend.total([scored.loss, spread]))
