"""What a draft must know of a Keras model: its order of axes and its masks."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from netconf import layers
from netconf.shapes import Recurrent
from netconf.vertices.base import Vertex
from netconf_runtime.draft.graph import Draft, Filling
from netconf_runtime.draft.tensors import Tensor
from netconf_runtime.keras.model import Call, KerasModel
from netconf_runtime.unsupported import Unsupported

if TYPE_CHECKING:
    from netconf_runtime.keras.reading.hdf5 import Weights


@dataclass(frozen=True)
class KerasMask:
    """Keras's mask: the steps at which the entry `source` holds `value`, or index 0 of a `vocabulary`."""

    source: "KerasTensor"
    value: float = 0.0
    vocabulary: int | None = None
    # What Keras calls the source.
    origin: str = field(default="", compare=False)
    # Set where unlike masks have met, for which the releases of Keras have different rules.
    is_mixed: bool = False


@dataclass(frozen=True)
class KerasTensor(Tensor):
    """Its view shows the Keras tensor with the features moved to axis 1."""

    padding: KerasMask | None = None
    # The value that all features have at the padded steps, and at no other step.
    marker: float | None = None
    # The calls that have left other values than Keras's at its padded steps.
    spoilt_by: frozenset[str] = frozenset()
    # The layer at which Keras dropped its mask.
    lost_mask: str | None = None


class KerasDraft(Draft[KerasTensor]):
    def __init__(self, model: KerasModel, weights: "Weights | None", exact: Collection[str] = ()) -> None:
        super().__init__(reserved={call.name for call in (*model.inputs, *model.calls)})
        self.model, self.weights = model, weights
        # Keras's values at padded steps take more layers. The calls whose padded steps a first draft finds to be read
        # must be `exact` in the second.
        self.exact = exact
        self.padding_read: set[str] = set()
        self.indicators: dict[KerasMask, KerasTensor] = {}
        self.readers: defaultdict[str, list[Call]] = defaultdict(list)
        for call in model.calls:
            for name in call.inputs:
                self.readers[name].append(call)
        self.channels_first = any(
            call.config.get("data_format") == "channels_first" and call.kind != "Flatten" for call in model.calls
        )

    def add(
        self, name: str, node: layers.Layer | Vertex, *inputs: KerasTensor, fill: Filling | None = None
    ) -> KerasTensor:
        """The result is padded as the first input is, but no longer marked."""
        y = super().add(name, node, *inputs, fill=fill)
        spoilt_by = frozenset[str]().union(*(each.spoilt_by for each in inputs))
        return replace(
            y, padding=y.padding if isinstance(y.kind, Recurrent) else None, marker=None, spoilt_by=spoilt_by
        )

    def leads_only_to(self, name: str, through: Sequence[str], ends: Sequence[str]) -> bool:
        """Whether the Keras tensor goes only to a layer of the kinds `ends`, perhaps by way of those in `through`."""
        while len(readers := self.readers[name]) == 1 and name not in self.model.outputs:
            if readers[0].kind not in through:
                return readers[0].kind in ends
            name = readers[0].name
        return False

    def is_last(self, call: Call) -> bool:
        return not self.readers[call.name]

    def keeps_order(self, rank: int) -> bool:
        """Whether Keras's axes are DL4J's, for tensors with so many axes, the batch included."""
        return rank < 3 or (self.channels_first and rank > 3)

    def in_keras_order(self, x: KerasTensor) -> KerasTensor:
        return x if self.keeps_order(len(x.axes)) else x.moved(1, -1)

    def in_dl4j_order(self, x: KerasTensor) -> KerasTensor:
        return x if self.keeps_order(len(x.axes)) else x.moved(-1, 1)

    def axis(self, given: Any, x: KerasTensor) -> int:
        """Keras's axis as DL4J numbers it, in which the features are axis 1."""
        axes = given if isinstance(given, list | tuple) else [given]
        if len(axes) != 1 or axes[0] is None:
            raise Unsupported(f"works along the axes {given}, and DL4J only along one")
        last = len(x.axes) - 1
        axis = after_batch(axes[0], last + 1)
        return axis if self.keeps_order(last + 1) else axis % last + 1


def after_batch(axis: int, rank: int) -> int:
    if axis % rank == 0:
        raise Unsupported("works along the axis of the batch")
    return int(axis % rank)
