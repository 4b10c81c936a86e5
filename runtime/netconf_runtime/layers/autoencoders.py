"""Layers that can be pretrained to reconstruct their input. Otherwise each runs its encoder alone."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from netconf import layers as schema
from netconf import losses
from netconf.activations import HardSigmoid, Identity, Sigmoid, Softmax
from netconf.diagnostics import error
from netconf.layers.autoencoders import PretrainLayer
from netconf.layers.reconstruction import LossFunctionWrapper
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.formulas.expression import Level, exp, row_sum, where
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.draws import NORMAL, sample, uniform
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.pieces import Activator, added, affine, without_padding
from netconf_runtime.layers.random import memory_positions
from netconf_runtime.layers.reconstruction import ReconstructionLoss, distribution
from netconf_runtime.layers.registry import implements

Config = TypeVar("Config", bound=PretrainLayer)
Backward = Callable[[Array], Any]

_SAMPLE = Formula(
    lambda mean, log_variance, noise: mean + exp(log_variance / 2) * noise, *[Level.ELEMENT] * 3, differentiated=2
)
# The Kullback-Leibler divergence of the latent distribution from the standard normal one.
_DIVERGENCE = Formula(
    lambda mean, log_variance: row_sum(mean * mean + exp(log_variance) - log_variance - 1) / 2,
    *[Level.ELEMENT] * 2,
    differentiated=2,
)
_SPARSITY = Formula(lambda code, weight: weight * row_sum(abs(code)), Level.ELEMENT, Level.SCALAR)
_CORRUPTED = Formula(lambda x, draw, level: where(draw < level, 0, x), Level.ELEMENT, Level.ELEMENT, Level.SCALAR)
_SHARE = Formula(operator.truediv, Level.ELEMENT, Level.SCALAR)
_LINEAR = Activator(Identity())


def _dense(
    backend: Backend, x: Array, params: Params, layers: Sequence[tuple[str, Activator]], needs_input_gradient: bool
) -> tuple[Array, Backward]:
    """Dense layers in a row, each given by the prefix of its parameters' names and its activation."""
    tape: list[Backward] = []
    for prefix, activate in layers:
        z, to_input = affine(backend, x, params[prefix + "W"], params[prefix + "b"], needs_input_gradient or bool(tape))
        x, to_z = activate(backend, z)
        tape += to_input, to_z

    def backward(gradient: Array) -> Array:
        for step in reversed(tape):
            gradient = step(gradient)
        return gradient

    return x, backward


class Reconstructing(Layer[Config], replayable=True):
    """An autoencoder. In pretraining it is the plan's output, and gives the loss of its reconstruction."""

    distribution: ReconstructionLoss

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        if self.site.is_output and run.training:
            return self.reconstruct(x, run.backend.xp.ones_like(x[:, :1]) if mask is None else mask, params, run)
        y, backward = self.encode(run.backend, x, params)
        return Pass(y, mask, backward)

    @abstractmethod
    def encode(self, backend: Backend, x: Array, params: Params) -> tuple[Array, Backward]: ...

    @abstractmethod
    def decode(self, backend: Backend, code: Array, params: Params) -> tuple[Array, Backward]:
        """The parameters of the distribution, before its activation."""

    @abstractmethod
    def reconstruct(self, x: Array, counted: Array, params: Params, run: Run) -> Pass:
        """The pass of pretraining. `counted` is a column with each row's weight."""

    def reconstruction_error(self, x: Array, params: Params, run: Run, samples: int) -> Array:
        """A column with the loss of each row's reconstruction. No row's depends on the others."""
        z, _ = self.decode(run.backend, self.encode(run.backend, x, params)[0], params)
        return self.distribution(run.backend, z, x, None)[0]


@implements(schema.AutoEncoder)
class AutoEncoder(Reconstructing[schema.AutoEncoder]):
    def __init__(self, config: schema.AutoEncoder, site: Site) -> None:
        super().__init__(config, site)
        self._encoder = [("", Activator(config.activation))]
        scoring = LossFunctionWrapper(activation=config.activation, loss=self._loss())
        self.distribution = distribution(scoring, site.backend)

    def _loss(self) -> losses.Loss:
        """DL4J's default names a cross-entropy, which means something only for outputs that are probabilities."""
        name = self.config.loss_function or "RECONSTRUCTION_CROSSENTROPY"
        named = losses.Loss.find(name)
        if named is None or any(field.is_required() for field in named.__pydantic_fields__.values()):
            message = f"{self.site.label} cannot reconstruct by the loss `{name}`"
            raise error("N442", message, help="set `lossFunction` to MSE or XENT")
        if named is not losses.KLD or isinstance(self.config.activation, Softmax):
            return named()
        return losses.BinaryXENT() if isinstance(self.config.activation, Sigmoid | HardSigmoid) else losses.L2()

    def encode(self, backend: Backend, x: Array, params: Params) -> tuple[Array, Backward]:
        return _dense(backend, x, params, self._encoder, self.site.needs_input_gradient)

    def decode(self, backend: Backend, code: Array, params: Params) -> tuple[Array, Backward]:
        transposed = Parameter(*(array.T for array in params["W"]))
        return affine(backend, code, transposed, params["vb"], needs_input_gradient=True)

    def reconstruct(self, x: Array, counted: Array, params: Params, run: Run) -> Pass:
        backend, seen = run.backend, x
        if self.config.corruption_level > 0:
            draws = uniform(run, memory_positions(backend, x.shape, (0, 1)))
            (seen,) = backend.apply(_CORRUPTED.forward, x, draws, scalars=[self.config.corruption_level])
        code, to_input = self.encode(backend, seen, params)
        z, to_code = self.decode(backend, code, params)
        loss, dz = self.distribution(backend, z, x, counted)
        weight, gradient = [self.config.sparsity], params["W"].gradient.T
        sparsity = without_padding(backend, backend.apply(_SPARSITY.forward, code, scalars=weight)[0], counted)

        def backward(_: Array | None) -> None:
            d_code = added(backend, to_code(dz), *backend.apply(_SPARSITY.backward, code, counted, scalars=weight))
            from_decoder = backend.empty(gradient.shape)
            backend.assign(from_decoder, gradient)
            to_input(d_code)
            added(backend, gradient, from_decoder, out=gradient)

        return Pass(code, None, backward, loss=backend.total([loss, sparsity]))


@implements(schema.VariationalAutoencoder)
class Variational(Reconstructing[schema.VariationalAutoencoder]):
    output_order = "F"

    def __init__(self, config: schema.VariationalAutoencoder, site: Site) -> None:
        super().__init__(config, site)
        hidden, self._latent = Activator(config.activation), Activator(config.pzx_activation)
        self._encoder = [(prefix, Activator(activation)) for prefix, activation in config.encoder.items()]
        self._decoder = [*((f"d{index}", hidden) for index in range(len(config.decoder_layer_sizes))), ("pXZ", _LINEAR)]
        self.distribution = distribution(config.output_distribution, site.backend)

    def encode(self, backend: Backend, x: Array, params: Params) -> tuple[Array, Backward]:
        return _dense(backend, x, params, self._encoder, self.site.needs_input_gradient)

    def decode(self, backend: Backend, code: Array, params: Params) -> tuple[Array, Backward]:
        return _dense(backend, code, params, self._decoder, needs_input_gradient=True)

    def _posterior(self, backend: Backend, x: Array, params: Params) -> tuple[Array, Array, Callable[..., None]]:
        """The mean and the log variance of the latent distribution."""
        hidden, to_input = _dense(backend, x, params, self._encoder[:-1], needs_input_gradient=False)
        (mean, from_mean), (log_variance, from_variance) = (
            _dense(backend, hidden, params, [(prefix, self._latent)], needs_input_gradient=True)
            for prefix in ("pZXMean", "pZXLogStd2")
        )

        def backward(d_mean: Array, d_variance: Array) -> None:
            to_input(added(backend, from_mean(d_mean), from_variance(d_variance)))

        return mean, log_variance, backward

    def reconstruct(self, x: Array, counted: Array, params: Params, run: Run) -> Pass:
        """The negative evidence lower bound. The samples go through the decoder as one larger batch."""
        backend, xp, count = run.backend, run.backend.xp, self.config.num_samples

        def tiled(array: Array) -> Array:
            return as_rows(backend.contiguous(xp.broadcast_to(array, (count, *array.shape))))

        mean, log_variance, to_input = self._posterior(backend, x, params)
        positions = memory_positions(backend, mean.shape, (0, 1))
        noise = backend.empty((count, *mean.shape))
        for each in noise:
            backend.assign(each, sample(run, NORMAL, positions))
        sampled = tiled(mean), tiled(log_variance), as_rows(noise)
        z, to_code = self.decode(backend, backend.apply(_SAMPLE.forward, *sampled)[0], params)
        loss, dz = self.distribution(
            backend, z, tiled(x), tiled(*backend.apply(_SHARE.forward, counted, scalars=[count]))
        )
        divergence = without_padding(backend, backend.apply(_DIVERGENCE.forward, mean, log_variance)[0], counted)

        def backward(_: Array | None) -> None:
            slopes = backend.apply(_DIVERGENCE.backward, mean, log_variance, counted)
            for slope, by_sample in zip(slopes, backend.apply(_SAMPLE.backward, *sampled, to_code(dz)), strict=True):
                for each in by_sample.reshape(count, *mean.shape):
                    added(backend, slope, each, out=slope)
            to_input(*slopes)

        return Pass(mean, None, backward, loss=backend.total([loss, divergence]))

    def reconstruction_error(self, x: Array, params: Params, run: Run, samples: int) -> Array:
        """The mean over latent samples, for which every row gets the same noise. A plain loss needs none."""
        if not self.distribution.is_probabilistic:
            return super().reconstruction_error(x, params, run, samples)
        backend = run.backend
        mean, log_variance, _ = self._posterior(backend, x, params)
        total = backend.zeros((len(x), 1))
        for noise in run.random.normal(backend, memory_positions(backend, (samples, mean.shape[1]), (0, 1))):
            z, _ = self.decode(backend, backend.apply(_SAMPLE.forward, mean, log_variance, noise)[0], params)
            total += self.distribution(backend, z, x, None)[0]
        return total / samples
