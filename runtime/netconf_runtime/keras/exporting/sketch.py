"""The Keras model while it is being put together. Its arrays always have their channels last."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from netconf.network import Configuration
from netconf.plan import Plan
from netconf_runtime.backend import Array
from netconf_runtime.draft.conversion import Conversion
from netconf_runtime.keras.model import Config, serialized

NO_COUNTERPART = "has no counterpart among Keras's standard layers"


@dataclass(frozen=True, eq=False)
class KerasLayer:
    """A layer, which also stands for its output."""

    kind: str
    config: Config
    inputs: tuple["KerasLayer", ...] = field(repr=False)
    # In Keras's order. What comes before a slash is the group that holds the array.
    weights: Mapping[str, Array] = field(repr=False)
    # Whether it has an axis of steps, after the batch, where DL4J has made each step an example.
    in_steps: bool = False

    @property
    def name(self) -> str:
        return str(self.config["name"])


def layer_data(kind: str, config: Config) -> dict[str, Any]:
    return serialized("keras.layers", kind, config)


class Sketch(Conversion):
    def __init__(self, config: Configuration, plan: Plan) -> None:
        super().__init__()
        self.plan = plan
        # Schedules are read at this iteration and epoch.
        self.time = config.iteration_count, config.epoch_count
        self.results: dict[str, KerasLayer] = {}
        # The step that is being converted, after which its layers are named.
        self.owner = ""
        self._names: set[str] = set()
        self._object_ids = itertools.count(1)

    def add(
        self,
        kind: str,
        inputs: KerasLayer | Sequence[KerasLayer],
        weights: Mapping[str, Array] | None = None,
        **config: Any,
    ) -> KerasLayer:
        inputs = (inputs,) if isinstance(inputs, KerasLayer) else tuple(inputs)
        config = {"name": self._name(kind, bool(weights) or not inputs), **config}
        return KerasLayer(kind, config, inputs, weights or {}, in_steps=any(x.in_steps for x in inputs))

    def add_for_examples(
        self, kind: str, x: KerasLayer, weights: Mapping[str, Array] | None = None, **config: Any
    ) -> KerasLayer:
        """For a layer that counts the axes of its input, and so must be applied to one step at a time."""
        if not x.in_steps:
            return self.add(kind, x, weights, **config)
        inner = {f"layer/{name}": array for name, array in (weights or {}).items()}
        return self.add("TimeDistributed", x, inner, layer=layer_data(kind, config))

    def kept_alive(self, layer: dict[str, Any]) -> dict[str, Any]:
        """Have Keras hold this layer while it loads the model.

        Bidirectional copies its layer and drops it. Keras tells objects apart by address, so it would take a later one
        in the same place for a part of that layer.
        """
        return layer | {"shared_object_id": next(self._object_ids)}

    def _name(self, kind: str, is_main: bool) -> str:
        """Names that every back end takes. The layer with a step's weights has the step's own."""
        base = re.sub(r"[^A-Za-z0-9_.-]", "_", self.owner).lstrip("_-") or "layer"
        name = stem = base if is_main and base not in self._names else f"{base}_{kind.lower()}"
        count = 1
        while name in self._names:
            name, count = f"{stem}_{count}", count + 1
        self._names.add(name)
        return name
