"""The check of a conversion between releases: the model that is read back must predict as the original does."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from netconf.checks import require_runnable
from netconf.diagnostics import NetconfError, error
from netconf.formats import Release
from netconf.network import Configuration
from netconf.plan import Plan
from netconf.plan.probing import BATCHES, vocabulary_size, with_lengths_near
from netconf_runtime.backend import Array, Backend
from netconf_runtime.engine.batch import Intake
from netconf_runtime.engine.executor import Executor
from netconf_runtime.engine.unscaling import raw_outputs
from netconf_runtime.layers.base import Run
from netconf_runtime.layers.random import Generator
from netconf_runtime.normalizers import Normalizer

TOLERANCE = 1e-4  # of the largest output, or of 1 if that is more


class Stored(Protocol):
    @property
    def config(self) -> Configuration: ...
    @property
    def params(self) -> Array: ...
    @property
    def normalizer(self) -> Normalizer | None: ...


def compare(original: Stored, copy: Stored, release: Release) -> float | None:
    """The largest difference between their predictions for a probe; None if netconf cannot run the original."""
    with np.errstate(all="ignore"):
        if (found := _probe(original)) is None:
            return None
        inputs, wanted = found
        pairs = list(zip(_predict(copy, inputs), wanted, strict=True))
        gaps = [np.where(np.isfinite(y), np.abs(x - y), 0).max() if x.shape == y.shape else np.inf for x, y in pairs]
    if not all(
        gap <= TOLERANCE * np.abs(y[np.isfinite(y)]).max(initial=1) for gap, y in zip(gaps, wanted, strict=True)
    ):
        raise error(
            "N306",
            f"written for DL4J {release.label}, the model would predict otherwise",
            notes=[f"read back, its outputs are off by up to {np.max(gaps):.2g}"],
            help="nothing was written; name another release, and please report this with the configuration",
        )
    return float(max(gaps))


def _probe(model: Stored) -> tuple[list[Array], list[Array]] | None:
    """Raw inputs that the model takes, and its outputs for them."""
    plan, random = Plan.of(model.config), np.random.default_rng(0)
    types = with_lengths_near(plan, [source.type for source in plan.inputs], 7)
    for examples in BATCHES if types else ():
        inputs: list[Array] = []
        for source, kind in zip(plan.inputs, types or (), strict=True):
            shape, words = (examples, *(length or 1 for length in kind.shape)), vocabulary_size(plan, source)
            inputs.append(random.integers(0, words, shape).astype(float) if words else random.standard_normal(shape))
        try:
            inputs = model.normalizer.revert_features(inputs) if model.normalizer else inputs
            return inputs, _predict(model, inputs)
        except NetconfError:
            continue
    return None


def _predict(model: Stored, inputs: Sequence[Array]) -> list[Array]:
    """In float64, so that rounding in the network hides nothing and fails nothing."""
    backend, plan, normalizer = Backend("float64"), Plan.of(model.config), model.normalizer or Normalizer(())
    require_runnable(model.config, training=False)
    values = backend.asarray(model.params)
    batch = Intake(model.config, plan)(backend, normalizer.transform(list(inputs)), None)
    run = Run(backend, batch.examples, Generator.seeded(0))
    return raw_outputs(
        Executor(plan, backend, values, np.zeros(plan.size, values.dtype)), normalizer, batch.inputs, run
    )
