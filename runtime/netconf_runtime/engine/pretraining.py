"""Training autoencoder layers one at a time, without labels, and scoring examples by their reconstruction."""

from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from numpy.typing import ArrayLike

from netconf.checks import require_runnable
from netconf.diagnostics import error
from netconf.layers import FrozenLayer, Layer, OCNNOutputLayer
from netconf.layers.params import freeze
from netconf.layers.wrappers import innermost
from netconf.network import Configuration
from netconf.plan import Plan, Step
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.engine.batch import as_array
from netconf_runtime.engine.core import Engine
from netconf_runtime.engine.learner import Arrays, Learner
from netconf_runtime.engine.listeners import History
from netconf_runtime.engine.loop import fit_arrays
from netconf_runtime.engine.stages import Signal
from netconf_runtime.layers.autoencoders import Reconstructing
from netconf_runtime.layers.base import Run, Site
from netconf_runtime.layers.parameters import bind
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.random import Generator
from netconf_runtime.layers.registry import IMPLEMENTATIONS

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


def is_one_class(plan: Plan) -> bool:
    return all(isinstance(_layer(plan.step(name)), OCNNOutputLayer) for name in plan.outputs)


def needs_labels(plan: Plan) -> bool:
    return not (is_one_class(plan) or has_only_autoencoders(plan))


def find_autoencoder(config: Configuration, plan: Plan, layer: int | str | None) -> Step:
    """The step of the autoencoder with this index or name, or by default of the first."""
    from netconf.builder.editing import find_layer  # brings the builder with it

    name = None if layer is None else find_layer(config, layer).name
    for step in autoencoder_steps(plan):
        if name in (None, step.name):
            return step
    subject = "the network has no autoencoder" if name is None else f"{plan.step(name).label} is no autoencoder"
    raise error("N443", subject, help="reconstruction needs an AutoEncoder or a VariationalAutoencoder")


def _frozen(step: Step) -> Step:
    node = FrozenLayer(layer=step.node) if isinstance(step.node, Layer) else step.node
    return replace(step, node=node, params=cast(Any, freeze(step.params)))


class Autoencoder(Learner):
    """One autoencoder layer of a network, whose parameters it shares. Its methods take the network's bare input.

    As in DL4J, pretraining has an updater state and counts of its own, which are not saved with the model.
    """

    def __init__(self, config: Configuration, owner: Engine, step: Step) -> None:
        """`owner` is the engine of the whole network."""
        before = map(_frozen, owner.plan.steps[: owner.plan.steps.index(step)])
        whole = replace(step, params=tuple(replace(param, pretrain_only=False) for param in step.params))
        plan = replace(owner.plan.with_steps([*before, whole], [step.name]), tbptt=None)
        super().__init__(Engine(plan, owner.device, owner.intake, owner.weights))
        self._config, self._owner, self._step = config, owner, step
        self._params = bind(step.params, self.engine.values, self.engine.gradient)
        self._is_checked = False

    def step(self, x: Arrays, y: object = None, feature_mask: Any = None, label_mask: object = None) -> list[float]:
        """One update, as `Network.step` makes one. Labels are ignored."""
        if not self._is_checked:
            if self._step.name not in pretrained_names(self._owner.plan):
                raise error("N443", f"{self._step.label} is frozen", help="pretrain it before you freeze it")
            require_runnable(self._config, training=True, needs_loss=False)
            self._is_checked = True
        engine, backend = self.engine, self.engine.device.tuned
        engine.random = self._owner.random
        scores = engine.train(backend, engine.intake(backend, x, feature_mask))
        self._owner.random = engine.random
        return scores

    def fit(self, x: Arrays, feature_mask: Any = None, *, epochs: int = 1, batch_size: int | None = None) -> History:
        return fit_arrays(self, (x, None, feature_mask, None), epochs, batch_size, ())

    def encode(self, x: Arrays) -> Array:
        backend, (received, _), _ = self._received(x, None)
        return backend.to_numpy(self._layer.encode(backend, received, self._params)[0])

    def decode(self, codes: ArrayLike) -> Array:
        """The mean of the layer's input, given rows of latent values."""
        backend, size = self.backend, self._step.output_type.features
        rows = as_array(backend, codes, "codes")
        if rows.shape[1:] != (size,):
            message = f"{self._step.label} decodes arrays of [batch, {size}], not {list(rows.shape)}"
            raise error("N403", message, help="give a row of latent values for each example")
        decoded = self._layer.decode(backend, rows, self._params)[0]
        return backend.to_numpy(self._layer.distribution.mean(backend, decoded))

    def reconstruct(self, x: Arrays) -> Array:
        return self.decode(self.encode(x))

    def scores(self, x: Arrays, feature_mask: Any = None, *, samples: int = SAMPLES) -> Array:
        """How badly each example is reconstructed: the loss, or the negative of `log_probability`."""
        if samples < 1:
            raise error("N443", f"cannot average over {samples} samples", help="take at least one")
        backend, (received, mask), run = self._received(x, feature_mask)
        rows = without_padding(backend, self._layer.reconstruction_error(received, self._params, run, samples), mask)
        # Where the rows are the steps of sequences, an example's score is their mean.
        steps = len(rows) // run.examples if mask is None else mask.reshape(-1, run.examples).sum(axis=0).clip(1)
        return backend.to_numpy(rows.reshape(-1, run.examples).sum(axis=0) / steps)

    def log_probability(self, x: Arrays, feature_mask: Any = None, *, samples: int = SAMPLES) -> Array:
        """DL4J's `reconstructionLogProbability`: the mean of log p(x | z) over latent samples."""
        if not self._layer.distribution.is_probabilistic:
            message = f"{self._step.label} reconstructs by a loss, which gives no probability"
            raise error("N443", message, help="call `scores`, or give a variational autoencoder a distribution")
        return -self.scores(x, feature_mask, samples=samples)

    @cached_property
    def _layer(self) -> Reconstructing[Any]:
        """The implementation of the layer itself, without wrappers or noise."""
        step, config = self._step, _layer(self._step)
        site = Site(step.name, step.label, self.backend, step.input_types, step.output_type, "C", False)
        return cast(Reconstructing[Any], IMPLEMENTATIONS[type(config)](config, site))

    def _received(self, x: Arrays, feature_mask: Any) -> tuple[Backend, Signal, Run]:
        """Run the layers before this one, and give its input as rows."""
        backend, batch = self._owner.prepare(x, feature_mask)
        run = Run(backend, batch.examples, Generator.seeded(self.plan.seed))
        signals = dict(zip((source.name for source in self.plan.inputs), batch.inputs, strict=True))
        (source,) = self._step.inputs
        passes = self.engine.executor.passes(batch.inputs, {}, run)
        found = (Signal(result.y, result.mask) for stage, result in passes if stage.step.name == source)
        values, mask = signals.get(source) or next(found)
        return backend, Signal(as_rows(values), None if mask is None else as_rows(mask)), run
