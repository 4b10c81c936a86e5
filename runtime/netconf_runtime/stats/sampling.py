"""Measuring a network around an update, on few enough iterations that training hardly slows."""

import functools
import itertools
import math
from collections.abc import Callable, Container
from typing import Any, NamedTuple

import numpy as np

from netconf import activations
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.engine.batch import Batch
from netconf_runtime.engine.executor import States
from netconf_runtime.layers.base import Mask
from netconf_runtime.layers.parameters import unfrozen
from netconf_runtime.network import Network
from netconf_runtime.stats.description import activation_of

# These two are stored as they lie in memory, so a change to either needs a new version of the storage.
ARRAY_FIGURES = np.dtype(
    [
        ("magnitude", "<f4"),  # the mean magnitude of the values
        ("change", "<f4"),  # the mean magnitude of the update
        ("gradient", "<f4"),  # its root mean square, after division by the batch and before clipping
        ("update", "<f4"),  # its root mean square
        ("rate", "<f4"),
    ]
)
SIGNAL_FIGURES = np.dtype([("mean", "<f4"), ("deviation", "<f4"), ("dead", "<f4")])

_RECTIFIERS = activations.ReLU | activations.ReLU6 | activations.RectifiedTanh | activations.ThresholdedReLU
_SILENT_ROWS = 100  # a rectifier that has given zero for so many examples in a row counts as dead
_MOST_DRAWN = 2000  # values of one array, for its histogram


class Sample(NamedTuple):
    """The measurements of one update. A figure that does not apply is NaN."""

    iteration: int
    arrays: Array  # ARRAY_FIGURES for each of the plan's parameters
    signals: Array  # SIGNAL_FIGURES for each of its inputs and steps
    drawn: list[Array]  # some of the values, and their updates


def usual_gap(done: int) -> int:
    """The iterations until the next sample. It grows, so that a thousand get 14 samples, and a million about 300."""
    return 1 + (4 if done < 100 else 7) * math.isqrt(max(done, 0))


class LayerSampler:
    """Observes an engine. The schedule counts iterations and not time, so a repeated run gets the same advice."""

    def __init__(
        self, net: Network, deliver: Callable[[Sample], None], every: int | None = None, labelled: Container[str] = ()
    ) -> None:
        """The signals of the outputs named in `labelled` are those of their labels."""
        self._engine, self._deliver, self._every = net.engine, deliver, every
        self._params, self._unfrozen = net.plan.params, unfrozen(net.plan)
        self._spans = np.array([(p.slice.start, p.slice.stop) for p in self._params], np.int64).reshape(-1, 2)
        self._sizes = np.array([max(param.size, 1) for param in self._params])
        self._first = self._due = net.iteration
        self._labelled = labelled
        self._silences: dict[str, Any] = {
            step.name: 0 for step in net.plan.steps if isinstance(activation_of(step), _RECTIFIERS)
        }
        picks = [_spread_over(*span) for span in self._spans.tolist()]
        self._picks = net.backend.xp.asarray(np.concatenate([np.empty(0, np.int64), *picks]))
        self._pick_ends = np.cumsum([len(each) for each in picks[:-1]], dtype=np.int64)

    def attach(self) -> None:
        self._engine.observers.append(self._observe)

    def detach(self) -> None:
        self._engine.observers.remove(self._observe)

    def rewind(self, first: int) -> None:
        """Sample the next update, and then keep the schedule of a run that began at iteration `first`."""
        self._first, self._due = first, self._engine.iteration

    def _observe(self, backend: Backend, batch: Batch, states: States) -> Callable[[], None] | None:
        engine = self._engine
        if engine.iteration < self._due:
            return None
        self._due = engine.iteration + (self._every or usual_gap(engine.iteration - self._first))
        with np.errstate(all="ignore"):
            signals = self._signals(backend, batch, states)
        before = backend.xp.zeros(engine.plan.size, engine.values.dtype)  # where it stays zero, it takes no memory
        before[self._unfrozen] = engine.values[self._unfrozen]
        return functools.partial(self._finish, backend, batch, signals, before)

    def _signals(self, backend: Backend, batch: Batch, states: States) -> Array:
        """A replayed step keeps no activations, so its forward pass is made once more, with the same dropout."""
        engine = self._engine
        figures = [_figures(_unmasked(*signal)) for signal in batch.inputs]
        passes = engine.executor.passes(batch.inputs, states, engine.run(backend, batch, training=True))
        for stage, result in itertools.islice(passes, len(engine.plan.steps) - 1):
            if stage.step.name in engine.plan.outputs:
                figures.append(self._labels(stage.step.name, batch))
            else:
                rows = _unmasked(result.y, result.mask)
                figures.append(_figures(rows, self._dead_share(stage.step.name, rows)))
        return np.array([*figures, self._labels(engine.plan.steps[-1].name, batch)], SIGNAL_FIGURES)

    def _labels(self, name: str, batch: Batch) -> tuple[float, float, float]:
        """The figures of an output's labels, since in training an output gives a loss and no activations."""
        return _figures(_unmasked(*batch.targets[name])) if name in self._labelled else (math.nan,) * 3

    def _dead_share(self, name: str, rows: Array) -> float:
        if name not in self._silences:
            return math.nan
        silence = self._silences[name] if np.size(self._silences[name]) == rows.shape[1] else 0
        self._silences[name] = (silence + len(rows)) * ~rows.any(axis=0)
        return float((self._silences[name] >= _SILENT_ROWS).mean())

    def _finish(self, backend: Backend, batch: Batch, signals: Array, before: Array) -> None:
        engine = self._engine
        iteration = engine.iteration - 1
        examples = batch.size if engine.plan.mini_batch else 1
        arrays = np.empty(len(self._params), ARRAY_FIGURES)
        with np.errstate(all="ignore"):
            change, part = before, self._unfrozen
            backend.xp.subtract(engine.values[part], before[part], out=change[part])
            measures = [backend.norms(vector, self._spans) for vector in (engine.values, change, engine.gradient)]
            values, changes, gradients = (norms.T / self._sizes for norms in backend.fetch(*measures))
            arrays["magnitude"], arrays["change"] = values[0], changes[0]
            arrays["gradient"], arrays["update"] = np.sqrt(gradients[1]) / examples, np.sqrt(changes[1])
        arrays["rate"] = [param.updater.rate_at(iteration, engine.epoch) for param in self._params]
        drawn = [backend.to_numpy(vector.take(self._picks)) for vector in (engine.values, change)]
        self._deliver(Sample(iteration, arrays, signals, drawn))

    def by_parameter(self, drawn: list[Array]) -> list[Array]:
        return np.split(np.stack(drawn), self._pick_ends, axis=1)


def _spread_over(start: int, stop: int) -> Array:
    """Indices spread over a range by the golden ratio, since equal strides could all land in one row of a matrix."""
    if stop - start <= _MOST_DRAWN:
        return np.arange(start, stop)
    fractions = np.sort(np.arange(_MOST_DRAWN) * (math.sqrt(5) - 1) / 2 % 1)
    return np.array(start + fractions * (stop - start), np.int64)


def _unmasked(values: Array, mask: Mask) -> Array:
    rows = as_rows(values)
    return rows if mask is None or mask.size != len(rows) else rows[mask.ravel() != 0]


def _figures(rows: Array, dead: float = math.nan) -> tuple[float, float, float]:
    if not rows.size:
        return math.nan, math.nan, dead
    mean = rows.sum() / rows.size
    centred = rows - mean
    centred *= centred
    return float(mean), math.sqrt(float(centred.sum()) / rows.size), dead
