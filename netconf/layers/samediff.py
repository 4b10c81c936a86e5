"""What DL4J's SameDiff layers share. They name activations and initializers by enum, and store row-major arrays."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator

from netconf.activations import Activation
from netconf.diagnostics.spelling import loose
from netconf.initializers import Constant, Initializer
from netconf.layers.base import NamedLayer, Trainable
from netconf.layers.params import ParamSpec
from netconf.schema import setting
from netconf.schema.tagged import problem

WeightInitName = Literal[
    "ZERO",
    "ONES",
    "SIGMOID_UNIFORM",
    "NORMAL",
    "LECUN_NORMAL",
    "UNIFORM",
    "XAVIER",
    "XAVIER_UNIFORM",
    "XAVIER_FAN_IN",
    "XAVIER_LEGACY",
    "RELU",
    "RELU_UNIFORM",
    "IDENTITY",
    "LECUN_UNIFORM",
    "VAR_SCALING_NORMAL_FAN_IN",
    "VAR_SCALING_NORMAL_FAN_OUT",
    "VAR_SCALING_NORMAL_FAN_AVG",
    "VAR_SCALING_UNIFORM_FAN_IN",
    "VAR_SCALING_UNIFORM_FAN_OUT",
    "VAR_SCALING_UNIFORM_FAN_AVG",
]


def _initializer_name(value: object) -> object:
    if isinstance(value, Constant):
        return {0.0: "ZERO", 1.0: "ONES"}.get(value.value, value)
    if isinstance(value, Initializer) and value.is_default:
        value = value.short_name()
    return value.upper() if isinstance(value, str) else value


def _nameable(activation: Activation) -> Activation:
    if not activation.is_default:
        raise problem("activation_settings", "DL4J stores only the name of this layer's activation, not its settings")
    return activation


NamedActivation = Annotated[Activation, AfterValidator(_nameable)]


class SameDiffParams(Trainable):
    weight_init: Annotated[WeightInitName | None, BeforeValidator(_initializer_name)] = setting(
        "XAVIER", "How weights start."
    )

    def params(self) -> tuple[ParamSpec, ...]:
        """Weights come before biases."""
        return ()

    def weight(self, name: str, shape: tuple[int, ...], fans: tuple[float, float]) -> ParamSpec:
        initial = Initializer.parse(self.weight_init or "XAVIER")
        return self.param(name, shape, "weight", order="C", fans=fans, initial=initial)

    def bias(self, *shape: int, name: str = "b") -> ParamSpec:
        return self.param(name, shape, "bias", order="C")

    def shapes_of(self, role: str) -> dict[str, tuple[int, ...]]:
        return {param.name: param.shape for param in self.params() if param.role == role}


class SameDiffLayer(SameDiffParams, NamedLayer, abstract=True):
    keeps_own = ("weight_init", "activation", "convolution_mode")
    derived_keys: ClassVar[tuple[str, ...]] = ("layerParams",)

    param_weight_init: dict[str, Initializer] | None = setting(None, "Not used by DL4J's own layers.")

    def derived(self) -> Mapping[str, object]:
        derived: dict[str, Any] = {
            "layerParams": {"biasParams": self.shapes_of("bias"), "weightParams": self.shapes_of("weight")}
        }
        if activation := getattr(self, "activation", None):
            derived["activation"] = loose(activation.short_name()).upper()
        return derived
