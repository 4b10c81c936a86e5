"""An output layer that also draws its inputs towards a center for each class."""

from netconf import layers as schema
from netconf_runtime.backend import Array
from netconf_runtime.formulas.expression import Level, row_sum
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Mask, Pass, Run, State
from netconf_runtime.layers.output import DenseOutput
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.targets import aligned

_SPREAD = Formula(lambda offset, weight: weight / 2 * row_sum(offset * offset), Level.ELEMENT, Level.SCALAR)


@implements(schema.CenterLossOutputLayer)
class CenterLoss(DenseOutput):
    """The centers' place in the gradient holds their update, a step towards the mean input of each class."""

    config: schema.CenterLossOutputLayer

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        scored = super().forward(x, mask, params, state, run)
        if scored.loss is None:
            return scored
        backend, config, centers = run.backend, self.config, params["cL"]
        labels, counted = aligned(run.targets[self.site.name], scored.y, mask, config.loss, self.site)
        if labels.shape[1] < config.n_out:  # class numbers
            labels = backend.asarray(labels == backend.xp.arange(config.n_out))
        counted = None if counted is None else backend.asarray(counted.any(axis=1, keepdims=True))
        labels = without_padding(backend, labels, counted)
        offsets = without_padding(backend, x - backend.matmul(labels, centers.value), counted)

        def backward(dy: Array) -> Array | None:
            pace = config.lambda_ if config.gradient_check else 1 / (labels.sum(axis=0)[:, None] + 1)
            centers.gradient[...] = backend.matmul(labels.T, offsets) * (-config.alpha * pace)
            dx = scored.backward(dy)
            return None if dx is None else dx + config.lambda_ * offsets

        (spread,) = backend.apply(_SPREAD.forward, offsets, scalars=[config.lambda_])
        return scored._replace(backward=backward, loss=scored.loss.sum() + spread.sum())
