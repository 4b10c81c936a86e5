"""An .h5 file lists the arrays of a layer or a nested model by order alone: first those that train, then the others."""

import re

from netconf_runtime.keras.model import MODELS, Config, layer_name, layers_of
from netconf_runtime.keras.reading.recognition import canonical

# An array, as the names of the nested layers that lead to it.
Owner = tuple[str, ...]

# The arrays of each family of layers, the bias aside.
_KERNELS = {
    **dict.fromkeys(["Dense", "EinsumDense", "Conv", "ConvTranspose", "DepthwiseConv"], 1),
    **dict.fromkeys(["SeparableConv", "LSTM", "GRU", "SimpleRNN"], 2),
}


def owners(layer: Config, version: tuple[int, ...]) -> tuple[Owner, ...]:
    trained, others = _arrays(layer, version)
    return (*trained, *others)


def _arrays(layer: Config, version: tuple[int, ...]) -> tuple[list[Owner], list[Owner]]:
    kind, config = canonical(layer)
    is_frozen = not config.get("trainable", True)
    parts: list[tuple[Owner, tuple[list[Owner], list[Owner]]]]
    if kind in MODELS:
        parts = [((layer_name(each),), _arrays(each, version)) for each in layers_of(layer)]
    elif kind in ("Bidirectional", "TimeDistributed"):
        parts = [((), _arrays(config["layer"], version))] * (2 if kind == "Bidirectional" else 1)
    else:
        trained, others = _counts(kind, config)
        parts = [((), ([()] * trained, [()] * others))]
    first, second = ([(*name, *owner) for name, lists in parts for owner in lists[side]] for side in (0, 1))
    if is_frozen and version >= (3,):
        return [], [(*name, *owner) for name, lists in parts for side in lists for owner in side]
    return ([], [*first, *second]) if is_frozen else (first, second)


def _counts(kind: str, config: Config) -> tuple[int, int]:
    """How many arrays can be trained, and how many cannot."""
    family, bias = re.sub("[123]D", "", kind), bool(config.get("use_bias", True))
    gains = bool(config.get("scale", True)) + bool(config.get("center", True))
    if family in _KERNELS:
        return _KERNELS[family] + bias, 0
    return {
        "Embedding": (1, 0),
        "PReLU": (1, 0),
        "MultiHeadAttention": (4 + 4 * bias, 0),
        "BatchNormalization": (gains, 2),
        "LayerNormalization": (gains, 0),
        "Normalization": (0, 3 * (config.get("mean") is None)),
    }.get(family, (0, 0))
