"""Losses on arrays: each takes rows of pre-activations and labels, and gives the loss's terms and its gradient."""

import functools
import math
from abc import ABC, abstractmethod

from netconf import losses as kind
from netconf.activations import Activation
from netconf_runtime.backend import Array, Backend
from netconf_runtime.formulas import losses
from netconf_runtime.formulas.derivatives import gradients
from netconf_runtime.formulas.expression import Level, is_zero, masked, row_sum, where
from netconf_runtime.formulas.program import Program, Recorder
from netconf_runtime.layers.base import Mask
from netconf_runtime.layers.pieces import Activator, without_padding


class Objective(ABC):
    @abstractmethod
    def __call__(self, backend: Backend, z: Array, labels: Array, mask: Mask) -> tuple[Array, Array]:
        """The mask has one column, or one for each output."""


def objective(loss: kind.Loss, activation: Activation, backend: Backend) -> Objective:
    match loss:
        case kind.FMeasure():
            return _FMeasure(loss, activation)
        case kind.MixtureDensity():
            return _MixtureDensity(loss, activation)
    return _Summed(loss, activation, backend)


def label_width(loss: kind.Loss, outputs: int) -> int:
    if isinstance(loss, kind.MixtureDensity):
        return loss.label_width
    return 1 if isinstance(loss, kind.SparseMCXENT) else outputs


class _Summed(Objective):
    """A sum over the outputs. Activation, loss and gradient are one program."""

    def __init__(self, loss: kind.Loss, activation: Activation, backend: Backend) -> None:
        self._loss = loss
        self._activation = activation
        self._is_sparse = isinstance(loss, kind.SparseMCXENT)
        weights = loss.weights if isinstance(loss, kind.WeightedLoss) else None
        self._weights = [] if weights is None else [backend.asarray(weights.data)]
        self._program = functools.cache(self._record)

    def __call__(self, backend: Backend, z: Array, labels: Array, mask: Mask) -> tuple[Array, Array]:
        classes = [backend.xp.arange(z.shape[1], dtype=backend.dtype)] if self._is_sparse else []
        arrays = z, labels, *classes, *self._weights
        if mask is None:
            terms, dz = backend.apply(self._program(None), *arrays)
        else:
            terms, dz = backend.apply(self._program(Level.ROW if mask.shape[1] == 1 else Level.ELEMENT), *arrays, mask)
        return terms, dz

    def _record(self, mask_level: Level | None) -> Program:
        recorder = Recorder()
        z, label = recorder.array(), recorder.array(Level.ROW if self._is_sparse else Level.ELEMENT)
        if self._is_sparse:  # one-hot rows are never written out, since there may be a class for each word
            label = where(is_zero(label - recorder.array()), 1, 0)
        weight = recorder.array() if self._weights else None
        mask = None if mask_level is None else recorder.array(mask_level)
        if mask is not None:  # what stands under the mask may be anything, NaN included
            label = where(is_zero(mask), 1 if isinstance(self._loss, kind.MAPE) else 0, label)
        terms = losses.terms(self._loss, self._activation, z, label)
        if weight is not None:
            terms = terms * weight
        total = row_sum(terms if mask is None else masked(terms, mask))
        (dz,) = gradients([total], [1], [z])
        if mask is not None and mask_level is Level.ROW:
            dz = where(is_zero(mask), 0, dz)
        return recorder.program([total, dz], [Level.ROW, Level.ELEMENT])


class _Coupled(Objective):
    """A loss that no program can state, since it couples rows, or columns of different kinds."""

    def __init__(self, activation: Activation) -> None:
        self._activate = Activator(activation)

    def __call__(self, backend: Backend, z: Array, labels: Array, mask: Mask) -> tuple[Array, Array]:
        y, to_z = self._activate(backend, z)
        dy = backend.zeros(y.shape)
        return backend.derive(self.terms, backend, y, labels, mask, dy), to_z(dy)

    @abstractmethod
    def terms(self, backend: Backend, y: Array, labels: Array, mask: Mask, dy: Array) -> Array:
        """The loss's terms. It also writes their gradient to `dy`, which holds zeros."""


class _FMeasure(_Coupled):
    """One minus the F-score of the whole batch, with probabilities in place of decisions."""

    def __init__(self, loss: kind.FMeasure, activation: Activation) -> None:
        super().__init__(activation)
        self._recall_weight = loss.beta**2

    def terms(self, backend: Backend, y: Array, labels: Array, mask: Mask, dy: Array) -> Array:
        xp = backend.xp
        counted = without_padding(backend, xp.ones_like(y[:, :1]), None if mask is None else mask[:, -1:])
        positive = without_padding(backend, labels[:, -1:], counted)
        hits = (1 + self._recall_weight) * (positive * y[:, -1:]).sum()
        chances = self._recall_weight * positive.sum() + (counted * y[:, -1:]).sum()
        inverse = (chances > 0) / xp.where(chances > 0, chances, 1)
        dy[:, -1:] = (counted * hits * inverse - (1 + self._recall_weight) * positive) * inverse
        return backend.asarray((chances - hits) * inverse)


class _MixtureDensity(_Coupled):
    """The negative log likelihood under Gaussians. Outputs are their logits, log deviations and means."""

    def __init__(self, loss: kind.MixtureDensity, activation: Activation) -> None:
        super().__init__(activation)
        self._count, self._width = loss.mixtures, loss.label_width

    def __call__(self, backend: Backend, z: Array, labels: Array, mask: Mask) -> tuple[Array, Array]:
        mask = None if mask is None else mask[:, :1]
        loss, dz = super().__call__(backend, z, without_padding(backend, labels, mask), mask)
        return without_padding(backend, loss, mask), without_padding(backend, dz, mask)

    def terms(self, backend: Backend, y: Array, labels: Array, mask: Mask, dy: Array) -> Array:
        xp, count, width = backend.xp, self._count, self._width
        logits, log_deviations, means = y[:, :count], y[:, count : 2 * count], y[:, 2 * count :]
        precisions = xp.exp(-2 * log_deviations)
        errors = means.reshape(-1, count, width) - labels[:, None]
        distances = (errors * errors).sum(axis=2) * precisions
        log_priors = logits - _log_sum_exp(backend, logits)
        log_joint = log_priors - distances / 2 - width * (log_deviations + math.log(2 * math.pi) / 2)
        log_likelihood = _log_sum_exp(backend, log_joint)
        posteriors = xp.exp(log_joint - log_likelihood)
        d_means = (errors * (posteriors * precisions)[..., None]).reshape(means.shape)
        xp.concatenate([xp.exp(log_priors) - posteriors, posteriors * (width - distances), d_means], axis=1, out=dy)
        return -log_likelihood


def _log_sum_exp(backend: Backend, x: Array) -> Array:
    peak = x.max(axis=1, keepdims=True)
    return backend.asarray(peak + backend.xp.log(backend.xp.exp(x - peak).sum(axis=1, keepdims=True)))
