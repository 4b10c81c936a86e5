"""The DL4J network while it is being put together."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from netconf import layers
from netconf.builder.assembly import Entry
from netconf.builder.fitting import fitted, preprocessor_for
from netconf.layers.wrappers import Wrapper
from netconf.network.soundness import has_shapes
from netconf.plan.inference import output_of
from netconf.shapes import FeedForward, InputType, Recurrent
from netconf.vertices.base import Vertex
from netconf_runtime.keras.conversion import Conversion
from netconf_runtime.keras.correspondence.weights import Params
from netconf_runtime.keras.model import Call, KerasModel
from netconf_runtime.unsupported import Unsupported

if TYPE_CHECKING:
    from netconf_runtime.keras.reading.hdf5 import Weights

Filling = Callable[[Params], None]


@dataclass(frozen=True)
class KerasMask:
    """Keras's mask: the steps at which the entry `source` holds `value`, or index 0 of a `vocabulary`."""

    source: "DraftTensor"
    value: float = 0.0
    vocabulary: int | None = None
    # What Keras calls the source.
    origin: str = field(default="", compare=False)
    # Set where unlike masks have met, for which the releases of Keras have different rules.
    is_mixed: bool = False


@dataclass(frozen=True)
class DraftTensor:
    """The output of an entry of the draft, and how it differs from the Keras tensor that it stands for."""

    name: str
    kind: InputType
    # Keras has flattened it. That waits until a layer needs it, since Dense can do it by the order of its weights.
    is_flat: bool = False
    padding: KerasMask | None = None
    # The value that all features have at the padded steps, and at no other step.
    marker: float | None = None
    # The calls that have left other values than Keras's at its padded steps.
    spoilt_by: frozenset[str] = frozenset()
    # The layer at which Keras dropped its mask.
    lost_mask: str | None = None


class Draft(Conversion):
    def __init__(self, model: KerasModel, weights: "Weights | None", exact: Collection[str] = ()) -> None:
        super().__init__()
        self.model, self.weights = model, weights
        # Keras's values at padded steps take more layers. The calls whose padded steps a first draft finds to be read
        # must be `exact` in the second.
        self.exact = exact
        self.padding_read: set[str] = set()
        self.inputs: dict[str, InputType] = {}
        self.entries: dict[str, Entry] = {}
        self.fillings: defaultdict[str, list[Filling]] = defaultdict(list)
        self.indicators: dict[KerasMask, DraftTensor] = {}
        self.readers: defaultdict[str, list[Call]] = defaultdict(list)
        for call in model.calls:
            for name in call.inputs:
                self.readers[name].append(call)
        self._keras_names = {call.name for call in (*model.inputs, *model.calls)}
        self.channels_first = any(
            call.config.get("data_format") == "channels_first" and call.kind != "Flatten" for call in model.calls
        )

    def add(
        self, name: str, node: layers.Layer | Vertex, *inputs: DraftTensor, fill: Filling | None = None
    ) -> DraftTensor:
        """Raises ShapeError. The result is padded as the first input is, but no longer marked."""
        name = self._unused(name)
        kinds = [each.kind for each in inputs]
        preprocessor = None
        if inputs[0].is_flat and isinstance(node, layers.Layer) and _takes_vectors(node):
            preprocessor = preprocessor_for(node, kinds[0])
            kinds = [preprocessor.output_type(*kinds)] if preprocessor else kinds
        if not has_shapes(node):
            raise Unsupported("has a size or a setting out of range")
        node = fitted(node, *kinds)
        kind = output_of(node, kinds)
        assert kind is not None
        self.entries[name] = Entry(node, tuple(each.name for each in inputs), preprocessor)
        if fill:
            self.fillings[name].append(fill)
        return replace(
            inputs[0],
            name=name,
            kind=kind,
            is_flat=inputs[0].is_flat and not preprocessor,
            padding=inputs[0].padding if isinstance(kind, Recurrent) else None,
            marker=None,
            spoilt_by=frozenset().union(*(each.spoilt_by for each in inputs)),
        )

    def helper_name(self, owner: str, purpose: str) -> str:
        """A name for an entry that has no layer of its own in Keras."""
        name = f"{owner}_{purpose}"
        return self.helper_name(name, "more") if name in self._keras_names else name

    def _unused(self, name: str) -> str:
        return self._unused(self.helper_name(name, "more")) if name in self.entries or name in self.inputs else name

    def leads_only_to(self, name: str, through: Sequence[str], ends: Sequence[str]) -> bool:
        """Whether the Keras tensor goes only to a layer of the kinds `ends`, perhaps by way of those in `through`."""
        while len(readers := self.readers[name]) == 1 and name not in self.model.outputs:
            if readers[0].kind not in through:
                return readers[0].kind in ends
            name = readers[0].name
        return False

    def axis(self, given: Any, kind: InputType) -> int:
        """Keras's axis as DL4J numbers it, in which the features are axis 1."""
        (axis,) = given if isinstance(given, list | tuple) else [given]
        last = len(kind.shape)
        axis = int(axis % (last + 1))
        if axis == 0:
            raise Unsupported("works along the axis of the batch")
        return axis if self.keeps_order(kind) else axis % last + 1

    def keeps_order(self, kind: InputType) -> bool:
        """Whether Keras's axes for this kind of data are DL4J's."""
        return isinstance(kind, FeedForward) or (self.channels_first and not isinstance(kind, Recurrent))

    def require_features(self, axis: Any, x: DraftTensor) -> None:
        if axis is None or len(axis if isinstance(axis, list) else [axis]) != 1 or self.axis(axis, x.kind) != 1:
            raise Unsupported(f"works along axis {axis}, and DL4J only along that of the features or channels")


def _takes_vectors(layer: layers.Layer) -> bool:
    return _takes_vectors(layer.inner) if isinstance(layer, Wrapper) else layer.takes is FeedForward


def at_each_step(layer: layers.Layer, x: DraftTensor) -> layers.Layer:
    """A layer for vectors, wrapped if `x` is a sequence."""
    return layers.TimeDistributed(underlying=layer) if isinstance(x.kind, Recurrent) else layer


def frozen(layer: layers.Layer) -> layers.Layer:
    return layers.FrozenLayerWithBackprop(underlying=layer)


def setting_to(**values: Any) -> Filling:
    def fill(params: Params) -> None:
        for name, value in values.items():
            params[name][...] = value

    return fill
