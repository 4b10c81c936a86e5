"""The layers that both libraries have, and their settings."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from netconf import layers, noise, vertices
from netconf.layers.window import Window
from netconf.schema import Schema
from netconf.shapes import InputType
from netconf_runtime.keras.model import Config
from netconf_runtime.unsupported import Unsupported


def _same(value: Any) -> Any:
    return value


class Setting(NamedTuple):
    key: str
    field: str
    to_field: Callable[[Any], Any] = _same
    to_key: Callable[[Any], Any] = _same


class Pair(NamedTuple):
    kind: type[Schema]
    settings: tuple[Setting, ...] = ()
    # The fields that tell apart Keras's layers for one class of DL4J's.
    fixed: Mapping[str, Any] = {}


def _choice(key: str, field: str, names: Mapping[Any, str]) -> Setting:
    return Setting(key, field, names.__getitem__, {ours: theirs for theirs, ours in names.items()}.get)


def _lengths(key: str, field: str, rank: int) -> Setting:
    """DL4J's layers for sequences store two numbers and use the first."""
    spare = [1] if rank == 1 else []
    return Setting(key, field, lambda given: (*np.broadcast_to(given, rank).tolist(), *spare), lambda own: own[:rank])


def _margins(key: str, rank: int) -> Setting:
    shape = (2,) if rank == 1 else (rank, 2)
    return Setting(key, key, lambda given: np.ravel(given).tolist(), lambda own: np.reshape(own, shape).tolist())


def _window(size: str, rank: int) -> tuple[Setting, ...]:
    padding = _choice("padding", "convolution_mode", {"valid": "Truncate", "same": "Same", "causal": "Causal"})
    return _lengths(size, "kernel_size", rank), _lengths("strides", "stride", rank), padding


def _convolution(rank: int) -> tuple[Setting, ...]:
    return *_window("kernel_size", rank), _lengths("dilation_rate", "dilation", rank), _BIAS


def _complement(share: float) -> float:
    return round(1 - share, 12)


_BIAS = Setting("use_bias", "has_bias")
_UNITS = Setting("units", "n_out")
_FILTERS = Setting("filters", "n_out")
_DEPTH = Setting("depth_multiplier", "depth_multiplier")
# Keras states the share that is dropped, and DL4J the share that is kept.
_DROPPED = Setting("rate", "p", _complement, _complement)
_POOLING = {"Max": "MAX", "Average": "AVG"}
_ELEMENTWISE = {"Add": "Add", "Subtract": "Subtract", "Multiply": "Product", "Average": "Average", "Maximum": "Max"}
MERGE_MODE = _choice("merge_mode", "mode", {"concat": "CONCAT", "sum": "ADD", "mul": "MUL", "ave": "AVERAGE"})


def _by_rank(name: str, kinds: list[type[Schema]], settings: Callable[[int], Any], **fixed: Any) -> dict[str, Pair]:
    return {name.format(rank): Pair(kind, tuple(settings(rank)), fixed) for rank, kind in enumerate(kinds, 1)}


CONVOLUTIONS = {
    **_by_rank(
        "Conv{}D",
        [layers.Convolution1DLayer, layers.ConvolutionLayer, layers.Convolution3D],
        lambda rank: (*_convolution(rank), _FILTERS),
    ),
    "Conv2DTranspose": Pair(layers.Deconvolution2D, (*_convolution(2), _FILTERS)),
    "Conv3DTranspose": Pair(layers.Deconvolution3D, (*_convolution(3), _FILTERS)),
    "DepthwiseConv2D": Pair(layers.DepthwiseConvolution2D, (*_convolution(2), _DEPTH)),
    "SeparableConv2D": Pair(layers.SeparableConvolution2D, (*_convolution(2), _DEPTH, _FILTERS)),
}
POOLS = {
    name: pair
    for theirs, ours in _POOLING.items()
    for name, pair in _by_rank(
        theirs + "Pooling{}D",
        [layers.Subsampling1DLayer, layers.SubsamplingLayer, layers.Subsampling3DLayer],
        lambda rank: _window("pool_size", rank),
        pooling_type=ours,
    ).items()
}
GLOBAL_POOLS = {
    f"Global{theirs}Pooling{rank}D": Pair(
        layers.GlobalPoolingLayer,
        (Setting("keepdims", "collapse_dimensions", lambda keeps: not keeps, lambda drops: not drops),),
        {"pooling_type": ours},
    )
    for theirs, ours in _POOLING.items()
    for rank in (1, 2, 3)
}
RESIZINGS = {
    **_by_rank(
        "ZeroPadding{}D",
        [layers.ZeroPadding1DLayer, layers.ZeroPaddingLayer, layers.ZeroPadding3DLayer],
        lambda rank: [_margins("padding", rank)],
    ),
    **_by_rank(
        "Cropping{}D",
        [layers.Cropping1D, layers.Cropping2D, layers.Cropping3D],
        lambda rank: [_margins("cropping", rank)],
    ),
    "UpSampling1D": Pair(layers.Upsampling1D, (Setting("size", "size", to_key=lambda size: size[0]),)),
    "UpSampling2D": Pair(layers.Upsampling2D, (Setting("size", "size"),)),
    "UpSampling3D": Pair(layers.Upsampling3D, (Setting("size", "size"),)),
    "RepeatVector": Pair(layers.RepeatVector, (Setting("n", "n"),)),
}
CELLS = {
    "LSTM": Pair(layers.LSTM, (_UNITS,)),
    "GRU": Pair(layers.GRU, (_UNITS, Setting("reset_after", "reset_after"))),
    "SimpleRNN": Pair(layers.SimpleRnn, (_UNITS,)),
}
NOISES = {
    "Dropout": Pair(noise.Dropout, (_DROPPED,)),
    "AlphaDropout": Pair(noise.AlphaDropout, (_DROPPED,)),
    "GaussianDropout": Pair(noise.GaussianDropout, (Setting("rate", "rate"),)),
    "GaussianNoise": Pair(noise.GaussianNoise, (Setting("stddev", "stddev"),)),
    **{f"SpatialDropout{rank}D": Pair(noise.SpatialDropout, (_DROPPED,)) for rank in (1, 2, 3)},
}
MERGES = {theirs: Pair(vertices.ElementWiseVertex, (), {"op": ours}) for theirs, ours in _ELEMENTWISE.items()}
PAIRS = {
    "Dense": Pair(layers.DenseLayer, (_UNITS, _BIAS)),
    "Embedding": Pair(layers.EmbeddingSequenceLayer, (Setting("input_dim", "n_in"), Setting("output_dim", "n_out"))),
    "BatchNormalization": Pair(layers.BatchNormalization, (Setting("momentum", "decay"), Setting("epsilon", "eps"))),
    **CONVOLUTIONS,
    **POOLS,
    **GLOBAL_POOLS,
    **RESIZINGS,
    **CELLS,
    **NOISES,
    **MERGES,
}


def fields_of(name: str, config: Config) -> dict[str, Any]:
    """The fields of DL4J's class for the settings of the Keras layer of this name."""
    _, settings, fixed = PAIRS[name]
    return {each.field: each.to_field(config[each.key]) for each in settings if each.key in config} | dict(fixed)


def from_keras(name: str, config: Config, **others: Any) -> Any:
    return PAIRS[name].kind(**fields_of(name, config) | others)


def keras_name(part: Schema, rank: int) -> str | None:
    """The Keras layer for `part`, which works on data with `rank` axes of time or space."""
    for name, (kind, _, fixed) in PAIRS.items():
        fits = isinstance(part, kind) and all(getattr(part, field) == value for field, value in fixed.items())
        if fits and not name.endswith(tuple(f"{other}D" for other in (1, 2, 3) if other != rank)):
            return name
    return None


def keras_settings(name: str, part: Schema) -> dict[str, Any]:
    return {each.key: each.to_key(getattr(part, each.field)) for each in PAIRS[name].settings}


def skipped_places(window: Window, kind: InputType, remedy: str) -> list[int]:
    """What DL4J skips at the start of each axis, in the mode Same under a long stride. Keras never skips any."""
    if window.can_skip and None in kind.extent:
        raise Unsupported("has a stride so long that DL4J and Keras place its windows differently", remedy)
    return [max(-before, 0) for before, _ in window.pads([length or 1 for length in kind.extent])]
