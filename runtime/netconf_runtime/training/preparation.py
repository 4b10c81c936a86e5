"""Fitting the pipeline to the training rows, and the network's input to the pipeline."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from netconf.builder.editing import with_input_size
from netconf.diagnostics import Diagnostic, error, option
from netconf.pipeline.columns import Column, Ignore, Number
from netconf.pipeline.recipe import ClassWeight
from netconf_runtime.data import DataSet
from netconf_runtime.data.pipeline.features import Features
from netconf_runtime.data.pipeline.fitting import is_fitted
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.storage import Array
from netconf_runtime.data.weights import Weights
from netconf_runtime.inference.outputs import meanings
from netconf_runtime.network import Network
from netconf_runtime.training.holdout import split
from netconf_runtime.training.saving import is_untrained

REPEATED_SHARE = 0.2  # of the validation examples, beyond the share that training repeats of its own


def with_statistics(training: DataSet) -> DataSet:
    """With whatever its columns still lack, such as what stands for a missing value, fitted to its own rows."""
    columns = training.metadata.features
    if not training.features or all(map(is_fitted, columns)):
        return training
    places = training.features.places_of(columns) or ()
    return training.encoded_by(tuple(map(training.fitting().measured, places, columns)))


def fitted_to(
    net: Network, data: DataSet, validation: DataSet | float | None, seed: int, *, open_ended: bool = False
) -> tuple[Network, DataSet]:
    """All the data, with columns fitted to its training part, and a network whose input suits them.

    Only a recipe leaves the size of the input open. Any other network comes back as it is.
    """
    training, features = split(net, data, validation, seed, open_ended=open_ended)[0], data.features
    if features and features.resizes:
        stated = _restated(
            features, net.config.recipe.data.columns if net.config.recipe and net.config.recipe.data else {}
        )
        fitting = training.fitting()
        training = training.encoded_by([fitting.shaped(place, column) for place, column in stated.items()])
        if not (size := sum(column.width for column in training.inputs[0].columns)):
            raise error("N506", "the training rows give no inputs", help="lower `min_count`, or give more rows")
        if (config := with_input_size(net.config, size)) is not net.config:
            net = Network(config, net.backend.name) if is_untrained(net) else net.transfer(config)
    return net, data.encoded_by(with_statistics(training).metadata.features)


def _restated(features: Features, recipe: dict[str, Column]) -> dict[int, Column]:
    """The columns by their places, as a recipe says that may have changed since they were read, as in a search."""
    stated = dict(zip(features.places, features.stated, strict=True))
    for name, column in recipe.items():
        if column == features.recipe.get(name):
            continue
        column = column.model_copy(update={"name": name})
        places = [place for place, old in stated.items() if old.name == name]
        if isinstance(column, Ignore):
            stated = {place: old for place, old in stated.items() if place not in places}
        elif features.places_of([column]):
            stated |= dict.fromkeys(places, column)
        else:
            remedy = "give the column that kind in the file; a search may then change its settings, or ignore it"
            raise error("N506", f"`{name}` was not read as {column.short_name()}", help=remedy)
    return stated


def weights_for(net: Network, training: DataSet, class_weight: ClassWeight | None) -> Weights | None:
    """The weights of examples and classes together, or None if all count alike."""
    if not (class_weight or training.weights):
        return None
    (port, *others), (meaning, *_) = Ports.of(net.plan).outputs, meanings(net, training)
    if others or not training.outputs or len(port.extent) > 1 or (class_weight and meaning.task != "classes"):
        name, needs = ("class_weight", "classes") if class_weight else ("sample_weight", "vectors or sequences")
        raise error("N512", f"{option(name)} is for a network with one output of {needs}", help="leave it out")
    weights = replace(training.weights or Weights(), axis=port.axis)
    labels = (block for _, (block,) in replace(training, weights=weights).pieces())
    return weights.fitted(labels, meaning.names, class_weight)


def hidden_scaling(columns: Sequence[Column]) -> Iterator[Diagnostic]:
    """A warning if raw numbers would fit the network's input, though the pipeline scales them."""
    scaled = [column.name for column in columns if isinstance(column, Number) and not column.is_raw]
    if scaled and all(column.width == 1 for column in columns):
        message = f"the pipeline scales {listed(scaled)}, which DL4J and `Network.predict` will not do"
        remedy = "give raw rows only to `Model` and the commands, or leave the scaling to DL4J's normalizer"
        yield Diagnostic("N706", "warning", message, help=remedy)


def repeats(training: DataSet, validation: DataSet) -> Iterator[Diagnostic]:
    """A warning if validation data repeats the training data more often than that repeats itself."""
    own, held_out = _fingerprints(training), _fingerprints(validation)
    count, usual = int(np.isin(held_out, own).sum()), 1 - len(np.unique(own)) / len(own)
    if count / len(held_out) > usual + REPEATED_SHARE or (count == len(held_out) == len(own)):
        message = f"{count:,} of the {len(held_out):,} validation examples are training examples too"
        remedy = f"their scores flatter the model: give other data, or hold some out with {option('validation', 0.2)}"
        yield Diagnostic("N511", "warning", message, help=remedy)


def _fingerprints(data: DataSet) -> Array:
    """A number for each example, which padding does not change."""

    def summed(values: Array) -> Array:
        while values.ndim > 1:
            values = np.nan_to_num(values) @ np.cos(np.arange(values.shape[-1]) + values.ndim)
        return values

    def of(blocks: Sequence[Array]) -> Array:
        fractions, powers = np.frexp(sum(summed(values) * (1 + place / 7) for place, values in enumerate(blocks)))
        return np.asarray(np.ldexp(fractions.round(11), powers))  # the last bits depend on the size of the piece

    return np.concatenate([of([block.values for block in (*x, *y)]) for x, y in data.pieces()])
