"""Activation functions, which Keras has both as names and as layers."""

from typing import Any

from netconf import activations as kind
from netconf.activations import Activation
from netconf_runtime.keras.model import Config, named
from netconf_runtime.unsupported import Unsupported

# DL4J's hard sigmoid has slope 1/5, as Keras 2's has. That of Keras 3 has 1/6, and so needs an input this much larger.
HARD_SIGMOID_STRETCH = 6 / 5

_NAMES: dict[str, Activation] = {
    "linear": kind.Identity(),
    "relu": kind.ReLU(),
    "relu6": kind.ReLU6(),
    "leaky_relu": kind.LReLU(alpha=0.2),
    "elu": kind.ELU(),
    "selu": kind.SELU(),
    "sigmoid": kind.Sigmoid(),
    "hard_sigmoid": kind.HardSigmoid(),
    "tanh": kind.TanH(),
    "hard_tanh": kind.HardTanH(),
    "softmax": kind.Softmax(),
    "softplus": kind.SoftPlus(),
    "softsign": kind.SoftSign(),
    "silu": kind.Swish(),
    "swish": kind.Swish(),
    "mish": kind.Mish(),
}
# The first Keras that could write each of the later names. In an older file it stands for the user's own function.
# relu6 is not here: Keras's MobileNet brought it along from 2.0 on.
_SINCE = {
    "swish": (2, 3),
    **dict.fromkeys(["silu", "gelu"], (2, 4)),
    "leaky_relu": (2, 6),
    "mish": (2, 13),
    **dict.fromkeys(["hard_silu", "hard_swish"], (3, 0)),
    "hard_tanh": (3, 7),
}
# For each layer: the class, and the field of each setting. Keras 2 calls a leaky slope `alpha`.
LAYERS: dict[str, tuple[type[Activation], dict[str, str]]] = {
    "ReLU": (kind.ReLU, {"max_value": "max", "threshold": "threshold", "negative_slope": "negative_slope"}),
    "LeakyReLU": (kind.LReLU, {"negative_slope": "alpha"}),
    "ELU": (kind.ELU, {"alpha": "alpha"}),
    "ThresholdedReLU": (kind.ThresholdedReLU, {"theta": "theta"}),
    "Softmax": (kind.Softmax, {}),
}


def name_of(stored: Any, version: tuple[int, ...]) -> tuple[str, Config]:
    name, config = named(stored or "linear")
    if name == "Activation":
        return name_of(config["activation"], version)
    return f"custom {name}" if version < _SINCE.get(name, ())[: len(version)] else name, config


def from_keras(stored: Any, version: tuple[int, ...]) -> Activation:
    name, config = name_of(stored, version)
    if name.startswith("custom "):
        remedy = "if it computes what Keras's does, rebuild the model with that one in today's Keras, and save it again"
        raise Unsupported(f"uses a {name} as its activation, whose code the file does not hold", remedy)
    if name in _NAMES:
        return _NAMES[name]
    if name not in LAYERS:
        raise Unsupported(f"uses the activation `{name}`, which DL4J lacks there", f"use one of {', '.join(_NAMES)}")
    if config.get("axis", -1) != -1:
        raise Unsupported("has a Softmax with an `axis` as its activation", "make that a layer of its own")
    activation, fields = LAYERS[name]
    given = {field: config.get(key, config.get(field)) for key, field in fields.items()}
    if activation is kind.ReLU:  # DL4J takes another path for a setting that is zero than for one left out
        given |= {field: given[field] or None for field in ("threshold", "negative_slope")}
    return activation(**{field: value for field, value in given.items() if value is not None})


def keras_name(activation: Activation) -> str | None:
    return next((name for name, equal in _NAMES.items() if equal == activation), None)


def keras_layer(activation: Activation) -> tuple[str, Config] | None:
    """The Keras 3 layer that applies the function."""
    if isinstance(activation, kind.ThresholdedReLU):
        activation = kind.ReLU(threshold=activation.theta)
    if name := keras_name(activation):
        return "Activation", {"activation": name}
    for name, (candidate, fields) in LAYERS.items():
        if isinstance(activation, candidate):
            given = {key: getattr(activation, field) for key, field in fields.items()}
            return name, {key: value for key, value in given.items() if value is not None}
    return None
