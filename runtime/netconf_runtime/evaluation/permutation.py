"""Permutation importance: how much worse a model does when one raw column is shuffled among the examples."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from netconf.diagnostics import UsageError, option
from netconf.pipeline.columns import Column
from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.data.series.signals import Outlook
from netconf_runtime.data.series.sources import Horizons
from netconf_runtime.data.sources import DataSource, ExampleBlock
from netconf_runtime.data.storage import Array
from netconf_runtime.evaluation.importance import Importance
from netconf_runtime.evaluation.network import evaluate
from netconf_runtime.network import Network

REPEATS = 5
MOST_EXAMPLES = 5000


def permutation_importance(net: Network, data: DataSet, repeats: int = REPEATS, seed: int = 0) -> dict[str, Importance]:
    """By output. All the inputs that come from one column move together, as do the steps of a sequence."""
    data, ports = replace(data.encoded_by(net.metadata.features), features=None), Ports.of(net.plan).inputs
    if len(data) < 2 or any(len(port.extent) > 1 for port in ports):
        message = f"{option('importance', True)} needs two or more examples of a table or of sequences"
        raise UsageError.of("N704", message, help="leave it out")
    if isinstance(data.inputs[0], Horizons) and not data.inputs[0].source.columns:
        message = f"{option('importance', True)} needs a forecast that takes other columns than those it predicts"
        raise UsageError.of("N704", message, help="leave it out")
    if len(data) > MOST_EXAMPLES:
        data = data.split(MOST_EXAMPLES / len(data), seed)[1]
    errors = {name: each.error() for name, each in evaluate(net, data).items()}
    found = {name: Importance(metric, defaultdict(list)) for name, (metric, _) in errors.items()}
    random, examples = np.random.default_rng(seed), np.sort(data.rows.between(0, len(data)))
    places = [_places(source, port, len(ports)) for source, port in zip(data.inputs, ports, strict=True)]
    for column, _ in itertools.product(dict.fromkeys(itertools.chain(*places)), range(repeats)):
        donors = random.permutation(examples)
        inputs = [
            _shuffled(source, port, own[column], examples, donors) if column in own else source
            for source, port, own in zip(data.inputs, ports, places, strict=True)
        ]
        for name, evaluation in evaluate(net, replace(data, inputs=inputs)).items():
            found[name].rises[column].append(evaluation.error()[1] - errors[name][1])
    return found


def _places(source: DataSource, port: Port, inputs: int) -> dict[str, list[int]]:
    """Where each column's inputs lie on the feature axis. Those of an array are called by their numbers."""
    names = [column.name for column in source.columns for _ in range(column.width)]
    prefix = f"{port.name}." * (inputs > 1)
    places = defaultdict(list)
    for place, name in enumerate(names or (f"{prefix}{index}" for index in range(port.width or 1))):
        places[name].append(place)
    if isinstance(source, Horizons):
        del places[""]  # the averages of the series itself
    return places


def _shuffled(source: DataSource, port: Port, places: list[int], examples: Array, donors: Array) -> DataSource:
    if isinstance(source, Horizons):
        own = {each.name: getattr(source, each.name) for each in fields(source)}
        return _ShuffledHorizons(**own, places=places, examples=examples, donors=donors)
    return _Shuffled(source, port, places, examples, donors)


@dataclass(frozen=True, eq=False)
class _ShuffledHorizons(Horizons):
    places: list[int]
    examples: Array
    donors: Array

    def outlook(self, rows: Array) -> Outlook:
        own, other = super().outlook(rows), super().outlook(self.donors[np.searchsorted(self.examples, rows)])
        own.inputs[..., self.places] = other.inputs[..., self.places]
        return own


@dataclass(frozen=True, eq=False)
class _Shuffled:
    """A source in which each of the `examples` has its donor's values at these places."""

    source: DataSource
    port: Port
    places: list[int]
    examples: Array  # in rising order
    donors: Array

    @property
    def columns(self) -> Sequence[Column]:
        return self.source.columns

    @property
    def example_bytes(self) -> int:
        return self.source.example_bytes

    def take(self, rows: Array) -> ExampleBlock:
        own, other = self.source.take(rows), self.source.take(self.donors[np.searchsorted(self.examples, rows)])
        values = own.values.copy()
        target, given = self._features_last(values), self._features_last(other.values)
        if own.mask is None and other.mask is None and target.shape == given.shape:
            target[..., self.places] = given[..., self.places]
        else:  # a donor's steps are cut or repeated to fill the example's own
            for row, (to, of) in enumerate(zip(_steps(own, target), _steps(other, given), strict=True)):
                target[row, to[:, None], self.places] = given[row, np.resize(of, len(to))[:, None], self.places]
        return own._replace(values=values)

    def _features_last(self, values: Array) -> Array:
        return values[..., None] if self.port.squeezed else np.moveaxis(values, self.port.axis, -1)


def _steps(block: ExampleBlock, values: Array) -> Iterator[Array]:
    return map(np.flatnonzero, np.ones(values.shape[:2]) if block.mask is None else block.mask)
