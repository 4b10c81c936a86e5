"""The reconstruction distributions, as objectives whose labels are the data."""

import functools
import itertools
import math
from abc import abstractmethod

from netconf import losses
from netconf.activations import Activation, Identity, Sigmoid
from netconf.layers import reconstruction as kind
from netconf_runtime.backend import Array, Backend
from netconf_runtime.formulas.activations import softplus
from netconf_runtime.formulas.expression import Expr, Level, exp, row_sum
from netconf_runtime.formulas.losses import terms
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Mask
from netconf_runtime.layers.objectives import Objective, objective
from netconf_runtime.layers.pieces import Activator, added, without_padding


class ReconstructionLoss(Objective):
    """Its loss is the negative logarithm of each row's probability, unless it is a plain loss."""

    is_probabilistic = True

    @abstractmethod
    def mean(self, backend: Backend, z: Array) -> Array:
        """The data that the decoder's output `z` stands for."""


def distribution(config: kind.Reconstruction, backend: Backend) -> ReconstructionLoss:
    match config:
        case kind.LossFunctionWrapper():
            return _PlainLoss(config, backend)
        case kind.CompositeReconstructionDistribution():
            return _Composite(config, backend)
        case kind.GaussianReconstructionDistribution():
            return _Gaussian(config.activation)
        case kind.ExponentialReconstructionDistribution():
            return _Exponential(config.activation)
        case kind.BernoulliReconstructionDistribution():
            return _Bernoulli(config.activation)
    raise NotImplementedError(f"{type(config).__name__} is no reconstruction distribution")


class _Likelihood(ReconstructionLoss):
    """A distribution of each column alone. The decoder gives all values of its first parameter, then of the next."""

    parameters = 1

    def __init__(self, activation: Activation) -> None:
        self._activate = Activator(activation)
        levels = [Level.ELEMENT] * (self.parameters + 1)
        self._formula = Formula(
            lambda *a: row_sum(self.negative_log_likelihood(*a)), *levels, differentiated=self.parameters
        )

    @abstractmethod
    def negative_log_likelihood(self, *parameters_and_data: Expr) -> Expr: ...

    def __call__(self, backend: Backend, z: Array, labels: Array, mask: Mask) -> tuple[Array, Array]:
        y, to_z = self._activate(backend, z)
        inputs = *backend.xp.split(y, self.parameters, axis=1), labels
        (loss,) = backend.apply(self._formula.forward, *inputs)
        dy, weights = backend.empty(y.shape), backend.xp.ones_like(loss) if mask is None else mask
        backend.map(self._formula.backward, [*inputs, weights], backend.xp.split(dy, self.parameters, axis=1))
        return without_padding(backend, loss, mask), to_z(dy)

    def mean(self, backend: Backend, z: Array) -> Array:
        return self._activate(backend, z[:, : z.shape[1] // self.parameters])[0]


class _Gaussian(_Likelihood):
    parameters = 2

    def negative_log_likelihood(self, *parameters_and_data: Expr) -> Expr:
        mean, log_variance, x = parameters_and_data
        return (math.log(2 * math.pi) + log_variance + (x - mean) * (x - mean) * exp(-log_variance)) / 2


class _Exponential(_Likelihood):
    def negative_log_likelihood(self, *parameters_and_data: Expr) -> Expr:
        log_rate, x = parameters_and_data
        return exp(log_rate) * x - log_rate

    def mean(self, backend: Backend, z: Array) -> Array:
        return backend.asarray(backend.xp.exp(-super().mean(backend, z)))


class _Bernoulli(_Likelihood):
    """Works on the value before the activation, so that a sigmoid's logarithm is exact however sure it is."""

    def __init__(self, activation: Activation) -> None:
        super().__init__(Identity())
        self._activation = activation
        self._probability = Activator(activation)

    def negative_log_likelihood(self, *parameters_and_data: Expr) -> Expr:
        z, x = parameters_and_data
        if isinstance(self._activation, Sigmoid):
            return softplus(z) - x * z
        return terms(losses.BinaryXENT(clip_eps=1e-7), self._activation, z, x)

    def mean(self, backend: Backend, z: Array) -> Array:
        return self._probability(backend, z)[0]


class _PlainLoss(ReconstructionLoss):
    is_probabilistic = False

    def __init__(self, config: kind.LossFunctionWrapper, backend: Backend) -> None:
        self._objective = objective(config.loss, config.activation, backend)
        self._activate = Activator(config.activation)

    def __call__(self, backend: Backend, z: Array, labels: Array, mask: Mask) -> tuple[Array, Array]:
        return self._objective(backend, z, labels, mask)

    def mean(self, backend: Backend, z: Array) -> Array:
        return self._activate(backend, z)[0]


class _Composite(ReconstructionLoss):
    def __init__(self, config: kind.CompositeReconstructionDistribution, backend: Backend) -> None:
        self._parts = [distribution(part, backend) for part in config.distributions]
        counts = [part.parameter_count(size) for part, size in zip(config.distributions, config.sizes, strict=True)]
        self._data_cuts, self._cuts = (list(itertools.accumulate(sizes[:-1])) for sizes in (config.sizes, counts))
        self.is_probabilistic = any(part.is_probabilistic for part in self._parts)

    def __call__(self, backend: Backend, z: Array, labels: Array, mask: Mask) -> tuple[Array, Array]:
        split = functools.partial(backend.xp.split, axis=1)
        columns = zip(self._parts, split(z, self._cuts), split(labels, self._data_cuts), strict=True)
        parts, slopes = zip(*(part(backend, given, x, mask) for part, given, x in columns), strict=True)
        dz = backend.empty(z.shape)
        for target, slope in zip(split(dz, self._cuts), slopes, strict=True):
            backend.assign(target, slope)
        return functools.reduce(functools.partial(added, backend), parts), dz

    def mean(self, backend: Backend, z: Array) -> Array:
        columns = zip(self._parts, backend.xp.split(z, self._cuts, axis=1), strict=True)
        return backend.asarray(backend.xp.hstack([part.mean(backend, values) for part, values in columns]))
