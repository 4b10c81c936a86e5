"""The layers and vertices so far, with what fills their parameters."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, Generic

from netconf import activations, layers
from netconf.builder.assembly import Entry
from netconf.builder.fitting import fitted, preprocessor_for
from netconf.layers.wrappers import innermost
from netconf.network.soundness import has_shapes
from netconf.plan.inference import output_of
from netconf.shapes import InputType, Recurrent
from netconf.vertices.base import Vertex
from netconf_runtime.backend import Array
from netconf_runtime.draft.conversion import Conversion
from netconf_runtime.draft.tensors import T, Tensor
from netconf_runtime.unsupported import Unsupported

Params = Mapping[str, Array]
Filling = Callable[[Params], None]

IDENTITY: activations.Activation = activations.Identity()
MOST_ENTRIES = 20_000


class Draft(Conversion, Generic[T]):
    def __init__(self, examples: int = 1, reserved: Collection[str] = ()) -> None:
        """`examples` is the batch that the tensors' shapes are for. Helpers do not take the `reserved` names."""
        super().__init__()
        self.examples = examples
        self.inputs: dict[str, InputType] = {}
        self.entries: dict[str, Entry] = {}
        self.fillings: defaultdict[str, list[Filling]] = defaultdict(list)
        # The input of each dense layer that flattens it by the order of its weights.
        self.flattened: dict[str, Tensor] = {}
        self._reserved = reserved

    def add(self, name: str, node: layers.Layer | Vertex, *inputs: T, fill: Filling | None = None) -> T:
        """Applies the node to the stored arrays. If it keeps the shape, the result is viewed as the first input is.

        Raises ShapeError.
        """
        if not has_shapes(node):
            raise Unsupported("has a size or a setting out of range")
        if len(self.entries) >= MOST_ENTRIES:
            raise Unsupported(f"takes the network past {MOST_ENTRIES:,} layers", "import a part of the model")
        name, first = self.unused(name), inputs[0]
        kinds, preprocessor = [each.kind for each in inputs], None
        if first.is_flat and isinstance(node, layers.Layer) and isinstance(innermost(node), layers.DenseLayer):
            self.flattened[name], preprocessor = first, preprocessor_for(node, first.kind)
            kinds = [preprocessor.output_type(*kinds)] if preprocessor else kinds
        node = fitted(node, *kinds)
        kind = output_of(node, kinds)
        assert kind is not None
        self.entries[name] = Entry(node, tuple(each.name for each in inputs), preprocessor)
        if fill:
            self.fillings[name].append(fill)
        return replace(first, name=name, kind=kind, view=first.view if kind.shape == first.kind.shape else None)

    def lacks_gru(self, resets_after: bool) -> None:
        message = "DL4J has no GRU, so this model runs in netconf but not in DL4J"
        remedy = "run `netconf export` to a .java file, or train an LSTM" if resets_after else "train an LSTM"
        self.remark("N812", "warning", message, f"for the JVM, {remedy}")

    def helper_name(self, owner: str, purpose: str) -> str:
        """A name for an entry that has no layer of its own in the source model."""
        name = f"{owner}_{purpose}"
        return self.helper_name(name, "more") if name in self._reserved else name

    def unused(self, name: str) -> str:
        while name in self.entries or name in self.inputs:
            name = self.helper_name(name, str(len(self.entries)))
        return name

    def rewire(self, renamed: Mapping[str, str]) -> None:
        """Makes each entry read other entries in place of some."""
        for name, entry in self.entries.items():
            self.entries[name] = replace(entry, inputs=tuple(renamed.get(each, each) for each in entry.inputs or ()))


def at_each_step(layer: layers.Layer, x: Tensor) -> layers.Layer:
    """A layer for vectors, wrapped if `x` is a sequence."""
    return layers.TimeDistributed(underlying=layer) if isinstance(x.kind, Recurrent) else layer


def frozen(layer: layers.Layer) -> layers.Layer:
    return layers.FrozenLayerWithBackprop(underlying=layer)


def setting_to(**values: Any) -> Filling:
    def fill(params: Params) -> None:
        for name, value in values.items():
            params[name][...] = value

    return fill
