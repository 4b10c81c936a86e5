"""Training autoencoder layers one at a time, without labels, and scoring examples by their reconstruction."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from numpy.typing import ArrayLike

from netconf.checks import require_runnable
from netconf.diagnostics import error
from netconf.layers import FrozenLayer, Layer, OCNNOutputLayer
from netconf.layers.params import freeze
from netconf.layers.wrappers import innermost
from netconf.plan import Plan, Step
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.engine.batch import as_array
from netconf_runtime.engine.core import Engine
from netconf_runtime.engine.executor import Signal
from netconf_runtime.engine.guards import as_schedule
from netconf_runtime.layers.autoencoders import Reconstructing
from netconf_runtime.layers.base import Run, Site
from netconf_runtime.layers.parameters import bind
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.random import Generator
from netconf_runtime.layers.registry import IMPLEMENTATIONS
from netconf_runtime.training.listeners import History
from netconf_runtime.training.loop import fit_arrays

if TYPE_CHECKING:
    from netconf_runtime.network import Arrays, Network

SAMPLES = 32


def _layer(step: Step) -> Any:
    return innermost(step.node) if isinstance(step.node, Layer) else step.node


def autoencoder_steps(plan: Plan) -> list[Step]:
    return [step for step in plan.steps if getattr(_layer(step), "is_pretrained", False)]


def pretrained_names(plan: Plan) -> list[str]:
    """The layers that pretraining takes, in its order. There must be one."""
    names = [step.name for step in autoencoder_steps(plan) if not step.params[0].frozen]
    if not names:
        remedy = "add an AutoEncoder or a VariationalAutoencoder that is not frozen, or train with labels"
        raise error("N443", "the network has no layer to pretrain", help=remedy)
    return names


def has_only_autoencoders(plan: Plan) -> bool:
    """Whether its outputs are the codes of autoencoders, so that pretraining is all the training there is."""
    return set(plan.outputs) <= {step.name for step in autoencoder_steps(plan)}


def needs_labels(plan: Plan) -> bool:
    is_one_class = all(isinstance(_layer(plan.step(name)), OCNNOutputLayer) for name in plan.outputs)
    return not (is_one_class or has_only_autoencoders(plan))


def find_autoencoder(net: "Network", layer: int | str | None) -> Step:
    """By default, the first."""
    from netconf.builder.editing import find_layer  # brings the builder with it

    name = None if layer is None else find_layer(net.config, layer).name
    for step in autoencoder_steps(net.plan):
        if name in (None, step.name):
            return step
    subject = "the network has no autoencoder" if name is None else f"{net.plan.step(name).label} is no autoencoder"
    raise error("N443", subject, help="reconstruction needs an AutoEncoder or a VariationalAutoencoder")


def _held_still(step: Step) -> Step:
    node = FrozenLayer(layer=step.node) if isinstance(step.node, Layer) else step.node
    return replace(step, node=node, params=cast(Any, freeze(step.params)))


class Autoencoder:
    """One autoencoder layer of a network, whose parameters it shares. Its methods take the network's bare input.

    As in DL4J, pretraining has an updater state and counts of its own, which are not saved with the model.
    """

    def __init__(self, net: "Network", step: Step) -> None:
        self._net, self._step = net, step
        before = [*map(_held_still, net.plan.steps[: net.plan.steps.index(step)])]
        whole = replace(step, params=tuple(replace(param, pretrain_only=False) for param in step.params))
        self.plan = replace(net.plan.with_steps([*before, whole], [step.name]), tbptt=None)
        self._engine = Engine(self.plan, net._device, 0, 0, net._engine.values)
        self._params = bind(step.params, self._engine.values, self._engine.gradient)
        self._is_checked = False

    @property
    def iteration(self) -> int:
        return self._engine.iteration

    @property
    def epoch(self) -> int:
        return self._engine.epoch

    @epoch.setter
    def epoch(self, count: int) -> None:
        self._engine.epoch = count

    def step(self, x: "Arrays", y: object = None, feature_mask: Any = None, label_mask: object = None) -> list[float]:
        """One update, as `Network.step` makes one. Labels are ignored."""
        if not self._is_checked:
            if self._step.name not in pretrained_names(self._net.plan):
                raise error("N443", f"{self._step.label} is frozen", help="pretrain it before you freeze it")
            require_runnable(self._net.config, training=True, needs_loss=False)
            self._is_checked = True
        owner, backend = self._net._engine, self._net._device.tuned
        self._engine.random = owner.random
        scores = self._engine.train(backend, self._net._intake(backend, x, feature_mask))
        owner.random = self._engine.random
        return scores

    def fit(self, x: "Arrays", feature_mask: Any = None, *, epochs: int = 1, batch_size: int | None = None) -> History:
        schedule = as_schedule(epochs, batch_size)
        return fit_arrays(cast("Network", self), x, None, feature_mask, None, *schedule, step=self.step)

    def encode(self, x: "Arrays") -> Array:
        backend, (received, _), _ = self._received(x, None)
        return backend.to_numpy(self._layer.encode(backend, received, self._params)[0])

    def decode(self, codes: ArrayLike) -> Array:
        """The mean of the layer's input, given rows of latent values."""
        backend, size = self._net.backend, self._step.output_type.features
        rows = as_array(backend, codes, "codes")
        if rows.shape[1:] != (size,):
            message = f"{self._step.label} decodes arrays of [batch, {size}], not {list(rows.shape)}"
            raise error("N403", message, help="give a row of latent values for each example")
        return backend.to_numpy(
            self._layer.distribution.mean(backend, self._layer.decode(backend, rows, self._params)[0])
        )

    def reconstruct(self, x: "Arrays") -> Array:
        return self.decode(self.encode(x))

    def scores(self, x: "Arrays", feature_mask: Any = None, *, samples: int = SAMPLES) -> Array:
        """How badly each example is reconstructed: the loss, or the negative of `log_probability`."""
        if samples < 1:
            raise error("N443", f"cannot average over {samples} samples", help="take at least one")
        backend, (received, mask), run = self._received(x, feature_mask)
        rows = without_padding(backend, self._layer.reconstruction_error(received, self._params, run, samples), mask)
        # Where the rows are the steps of sequences, an example's score is their mean.
        steps = len(rows) // run.examples if mask is None else mask.reshape(-1, run.examples).sum(axis=0).clip(1)
        return backend.to_numpy(rows.reshape(-1, run.examples).sum(axis=0) / steps)

    def log_probability(self, x: "Arrays", feature_mask: Any = None, *, samples: int = SAMPLES) -> Array:
        """DL4J's `reconstructionLogProbability`: the mean of log p(x | z) over latent samples."""
        if not self._layer.distribution.is_probabilistic:
            message = f"{self._step.label} reconstructs by a loss, which gives no probability"
            raise error("N443", message, help="call `scores`, or give a variational autoencoder a distribution")
        return -self.scores(x, feature_mask, samples=samples)

    @cached_property
    def _layer(self) -> Reconstructing[Any]:
        """Bare of wrappers and noise."""
        step, config = self._step, _layer(self._step)
        site = Site(step.name, step.label, self._net.backend, step.input_types, step.output_type, "C", False)
        return cast(Reconstructing[Any], IMPLEMENTATIONS[type(config)](config, site))

    def _received(self, x: "Arrays", feature_mask: Any) -> tuple[Backend, Signal, Run]:
        backend, batch = self._net._for_inference(x, feature_mask)
        run = Run(backend, batch.examples, Generator.seeded(self.plan.seed))
        signals = dict(zip((source.name for source in self.plan.inputs), batch.inputs, strict=True))
        (source,) = self._step.inputs
        passes = self._engine.executor.passes(batch.inputs, {}, run)
        found = (Signal(result.y, result.mask) for stage, result in passes if stage.step.name == source)
        values, mask = signals.get(source) or next(found)
        return backend, Signal(as_rows(values), None if mask is None else as_rows(mask)), run


def anomaly_scores(net: "Network", x: "Arrays", feature_mask: Any = None) -> Array:
    """For the network's bare input. A one-class output's threshold is at zero."""
    step = net.plan.step(net.plan.outputs[0])
    if len(net.plan.outputs) == 1 and isinstance(_layer(step), OCNNOutputLayer):
        backend, threshold = net.backend, net._engine.values[step.params[-1].slice]
        return backend.to_numpy(threshold - backend.asarray(net.output(x, feature_mask))[:, 0])
    return net.autoencoder().scores(x, feature_mask)
