"""A Keras model as plain data, whichever file it is in."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

Config = Mapping[str, Any]

CONFIG_ENTRY = "config.json"
METADATA_ENTRY = "metadata.json"
WEIGHTS_ENTRY = "model.weights.h5"
MODELS = "Sequential", "Functional", "Model"
_OWN_PACKAGES = "keras", "tf_keras", "tensorflow"


class Place(NamedTuple):
    """One level of the way to a layer's weights. An .h5 file goes by names, and a .keras file by groups."""

    name: str
    group: str
    # Which direction of a bidirectional layer, if only one is meant.
    half: int | None = None


@dataclass(frozen=True)
class Operand:
    """Among the arguments of a call, one of its inputs."""

    index: int


@dataclass(frozen=True)
class Call:
    """One use of a layer. Its result goes by `name`."""

    name: str
    kind: str
    config: Config
    inputs: tuple[str, ...] = ()
    # The models around the layer, and then the layer.
    places: tuple[Place, ...] = ()
    # Why this use cannot be converted, whatever the layer is.
    fault: str | None = None
    # The result from which a `mask` argument was made.
    mask_source: str | None = None
    # What an operation or an attention layer is called with.
    arguments: tuple[Any, ...] = ()
    keywords: Config = field(default_factory=dict)
    is_operation: bool = False

    @property
    def label(self) -> str:
        return f"layer `{self.name}` ({self.kind})"

    def within(self, group: str, half: int | None = None) -> "Call":
        """With the weights of a layer that this one wraps."""
        *around, place = self.places
        return replace(self, places=(*around, Place(place.name, f"{place.group}/{group}", half)))


@dataclass(frozen=True)
class KerasModel:
    """Nested models are unfolded, and each call comes after those that it reads."""

    version: tuple[int, ...]
    inputs: tuple[Call, ...]
    calls: tuple[Call, ...]
    outputs: tuple[str, ...]
    # What `compile` calls each output.
    output_keys: tuple[str, ...]
    # The arguments of `compile`.
    training: Config = field(default_factory=dict)
    # What computed for Keras, if the file says.
    backend: str | None = None
    # For each outermost layer that has weights, the owner of each of its arrays in an .h5 file.
    owners: Mapping[str, tuple[tuple[str, ...], ...]] = field(default_factory=dict)


def layer_name(layer: Config) -> str:
    return str(layer.get("name") or layer["config"]["name"])


def layers_of(model: Config) -> list[Any]:
    return list(model["config"] if isinstance(model["config"], list) else model["config"]["layers"])


def is_standard(serialized: Config) -> bool:
    """Whether nothing says that the class or function is the user's own. A script's has a module of None."""
    return (serialized.get("module", "keras") or "").partition(".")[0] in _OWN_PACKAGES


def named(serialized: Any) -> tuple[str, Config]:
    """The name and settings of an activation, loss or the like, which Keras stores in several forms.

    The user's own is called `custom NAME`, so that it is never taken for Keras's.
    """
    if isinstance(serialized, str):
        return serialized, {}
    prefix = "" if is_standard(serialized) else "custom "
    if serialized["class_name"] == "function":
        return f"{prefix}{serialized['config']}", {}
    return f"{prefix}{serialized['class_name']}", dict(serialized.get("config") or {})


def serialized(module: str, name: str, config: Config) -> dict[str, Any]:
    return {"module": module, "class_name": name, "config": config, "registered_name": None}


def weight_groups(kinds: Iterable[str]) -> Iterator[str]:
    """Where a .keras file keeps the weights of a model's layers: by class, numbered in order."""
    seen: Counter[str] = Counter()
    for kind in kinds:
        name = re.sub("(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", re.sub(r"\W", "", kind)).lower()
        yield f"layers/{name}_{seen[name]}" if seen[name] else f"layers/{name}"
        seen[name] += 1
