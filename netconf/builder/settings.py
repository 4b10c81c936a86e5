"""The settings that hold for a whole network, and how its layers inherit them."""

from typing import Any, ClassVar, Literal, TypeVar, cast

from netconf.constraints import Constraint
from netconf.layers.base import ConvolutionMode, Layer, NamedLayer, Weighted
from netconf.layers.configuration import Method
from netconf.network.base import NetworkSettings
from netconf.network.hashing import in_hash_order
from netconf.noise import InputNoise
from netconf.regularization import Regularization
from netconf.schema import setting
from netconf.schema.tagged import Unknown
from netconf.vertices.base import Vertex

Part = TypeVar("Part", bound=Layer | Vertex)
_PENALTIES = ("regularization", "regularization_bias")


class LayerDefaults(Weighted):
    dropout: InputNoise | None = setting(None, "Noise on each layer's input in training. A number is the share kept.")
    constraints: tuple[Constraint, ...] | None = setting(None, "Limits put on the parameters after each update.")
    convolution_mode: ConvolutionMode = setting("Truncate", "What convolution and pooling do at the edges.")
    cudnn_algo_mode: Literal["NO_WORKSPACE", "PREFER_FASTEST", "USER_SPECIFIED"] | None = setting(
        "PREFER_FASTEST", "A choice of cuDNN algorithm, for DL4J alone."
    )


class Settings(LayerDefaults, Method, NetworkSettings):
    keywords: ClassVar[tuple[str, ...]] = (*LayerDefaults.keywords, "tbptt")

    seed: int = setting(123, "The seed of initial weights and of noise.")

    @classmethod
    def prepare(cls, data: dict[str, Any]) -> dict[str, Any]:
        data = super().prepare(data)
        if (length := data.pop("tbptt", None)) is None:
            return data
        return {"backprop_type": "TruncatedBPTT", "tbptt_fwd_length": length, "tbptt_back_length": length} | data

    def inherited_by(self, part: Part, name: str) -> Part:
        """The layer or vertex with its name, and with each default that it does not set for itself."""
        if isinstance(part, Unknown):
            return part
        inner = part.inner_layers() if isinstance(part, Layer) else {}
        names = (vars(each).get("name") for each in (part, *inner.values()))
        name = next((each for each in names if each is not None), name)
        own = part.model_fields_set
        offered = {field: getattr(self, field) for field in inheritable(part) & self.model_fields_set} | {"name": name}
        changes: dict[str, Any] = {
            field: offered[field] for field in offered.keys() & part.__pydantic_fields__.keys() - own
        }
        for field in own & offered.keys() & set(_PENALTIES):
            changes[field] = _with_other_kinds(getattr(part, field), getattr(self, field))
        changes |= {field: self.inherited_by(layer, name) for field, layer in inner.items()}
        return cast(Part, part.replace(**changes))


def inheritable(part: Layer | Vertex) -> set[str]:
    return (LayerDefaults.__pydantic_fields__.keys() & part.__pydantic_fields__.keys()) - set(part.keeps_own)


def _with_other_kinds(
    own: tuple[Regularization, ...] | None, defaults: tuple[Regularization, ...] | None
) -> tuple[Regularization, ...] | None:
    """A layer's penalties, plus the default ones of other kinds. An empty list inherits nothing."""
    kinds = {type(penalty) for penalty in own or ()}
    return own and (*own, *(penalty for penalty in defaults or () if type(penalty) not in kinds))


def with_constraint_targets(layer: Layer) -> Layer:
    """A constraint that names no parameters gets the layer's weights, or is dropped if there are none."""
    layer = layer.replace(**{field: with_constraint_targets(inner) for field, inner in layer.inner_layers().items()})
    if not isinstance(layer, NamedLayer) or not layer.constraints:
        return layer
    weights = [
        param.name for param in layer.params() if not param.frozen and (param.role == "weight" or param.name == "g")
    ]
    targeted = [
        constraint if _has_targets(constraint) else constraint.replace(params=in_hash_order(weights))
        for constraint in layer.constraints
        if weights or _has_targets(constraint)
    ]
    return layer.replace(constraints=targeted or None)


def _has_targets(constraint: Constraint) -> bool:
    return isinstance(constraint, Unknown) or "params" in constraint.model_fields_set
