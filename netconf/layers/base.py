"""What all layers share. A layer knows the input that it needs, its output type and its parameters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from netconf.activations import Activation, Sigmoid
from netconf.constraints import Constraint
from netconf.initializers import Initializer, Xavier
from netconf.layers.params import Order, ParamSpec, Role
from netconf.layers.shape_errors import expect_kind, expect_size
from netconf.noise import InputNoise, ParameterNoise
from netconf.regularization import PENALTY_KEYWORDS, Regularization
from netconf.schedules import Schedule
from netconf.schema import Schema, setting
from netconf.schema.tagged import Tagged
from netconf.shapes import DataFormat, FeedForward, InputType
from netconf.updaters import NoOp, Sgd, Updater

LAYERS = "org.deeplearning4j.nn.conf.layers."
GradientNormalization = Literal[
    "None",
    "RenormalizeL2PerLayer",
    "RenormalizeL2PerParamType",
    "ClipElementWiseAbsoluteValue",
    "ClipL2PerLayer",
    "ClipL2PerParamType",
]
ConvolutionMode = Literal["Truncate", "Strict", "Same", "Causal"]
ALL_NOISE = ("dropout", "weight_noise")
NO_CLIPPING: tuple[GradientNormalization, float] = ("None", 0.0)
CLIPPING_KEYS = ("gradientNormalization", "gradientNormalizationThreshold")


def activation_setting(default: type[Activation]) -> Any:
    return setting(default.model_construct(), "The function applied to the layer's output.", "activationFn")


def n_in_setting(description: str = "The number of inputs. The builder infers it.") -> Any:
    return setting(0, description, "nin", also=("nIn",))


def n_out_setting(description: str = "The number of outputs.") -> Any:
    return setting(0, description, "nout", also=("nOut",))


class Layer(Tagged):
    java_prefix = LAYERS
    # The kind of data that the layer works on, or None for any. The builder chooses preprocessors by it.
    takes: ClassVar[type[InputType] | None] = None
    # Whether the layer has a loss, and so can end a network that is trained.
    is_output: ClassVar[bool] = False
    # Whether it can be trained alone, to reconstruct its input.
    is_pretrained: ClassVar[bool] = False
    # Whether it cannot work on a sequence one window at a time.
    needs_whole_sequence: ClassVar[bool] = False
    # Which of `dropout` and `weight_noise` act in training. DL4J stores both on many layers that ignore them.
    applied_noise: ClassVar[tuple[str, ...]] = ()
    # The fields that do not follow the network's defaults in the builder.
    keeps_own: ClassVar[tuple[str, ...]] = ()

    def required_input(self, wanted: InputType | None) -> InputType | None:
        """What the layer's settings say of its input, given what the next layer asks of its output."""
        return wanted

    def output_type(self, input: InputType) -> InputType:
        """Raises ShapeError for an input that the layer cannot take."""
        return input

    def params(self) -> tuple[ParamSpec, ...]:
        """The parameters in DL4J's order."""
        return ()

    def inferred(self, input: InputType) -> dict[str, Any]:
        """The fields that follow from the input, for the builder to fill in."""
        return {}

    def inner_layers(self) -> dict[str, "Layer"]:
        """The layers that this one wraps, by field."""
        return {}

    @property
    def clipping(self) -> tuple[GradientNormalization, float]:
        """The gradient normalization and its threshold."""
        return NO_CLIPPING


class NamedLayer(Layer, abstract=True):
    name: str | None = setting(None, "The layer's name.", "layerName")
    dropout: InputNoise | None = setting(
        None, "Noise on the layer's input in training. A number is the share kept.", "idropout", also=("iDropout",)
    )
    constraints: tuple[Constraint, ...] | None = setting(None, "Limits put on the parameters after each update.")


class NoParamLayer(NamedLayer, abstract=True):
    """A layer with no settings for training, of which DL4J writes two all the same."""

    derived_keys: ClassVar[tuple[str, ...]] = CLIPPING_KEYS

    def derived(self) -> Mapping[str, object]:
        return dict(zip(CLIPPING_KEYS, self.clipping, strict=True))


class Trainable(Schema):
    """How the parameters of a layer or a vertex are trained."""

    keywords: ClassVar[tuple[str, ...]] = tuple(PENALTY_KEYWORDS)

    updater: Updater | None = setting(Sgd.model_construct(), "Turns the gradient into a step.")
    bias_updater: Updater | None = setting(None, "The updater of the biases, if they have their own.")
    regularization: tuple[Regularization, ...] | None = setting((), "Penalties on the weights.")
    regularization_bias: tuple[Regularization, ...] | None = setting((), "Penalties on the biases.")
    gradient_normalization: GradientNormalization | None = setting("None", "How the gradient is clipped or scaled.")
    gradient_normalization_threshold: float = setting(1.0, "The limit for clipping.")

    if TYPE_CHECKING:
        l1: float | Schedule | None = None
        l2: float | Schedule | None = None
        weight_decay: float | Schedule | None = None
        l1_bias: float | Schedule | None = None
        l2_bias: float | Schedule | None = None
        weight_decay_bias: float | Schedule | None = None

    @classmethod
    def prepare(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Each keyword such as `l2` takes the place of the penalties of its kind. DL4J's own form has none."""
        keywords = [] if Layer.tag_key in data else [key for key in data if key in PENALTY_KEYWORDS]
        data = super().prepare(data)
        for keyword in keywords:
            field, kind = PENALTY_KEYWORDS[keyword]
            if isinstance(others := data.get(field) or (), list | tuple):
                strength = data.pop(keyword)
                added = [{kind.short_name(): {"coefficient": strength}}] if strength else []
                data[field] = [*(penalty for penalty in others if not isinstance(penalty, kind)), *added]
        return data

    @property
    def clipping(self) -> tuple[GradientNormalization, float]:
        return self.gradient_normalization or "None", self.gradient_normalization_threshold

    def param(self, name: str, shape: tuple[int, ...], role: Role, **spec: Any) -> ParamSpec:
        """A parameter with the updater, penalties and constraints that its role and name give it."""
        param = ParamSpec(name=name, shape=shape, role=role, **spec)
        if role == "statistic":
            return param
        is_bias = role == "bias"
        constraints: tuple[Constraint, ...] = getattr(self, "constraints", None) or ()
        return replace(
            param,
            updater=(self.bias_updater if is_bias else None) or self.updater or NoOp(),
            regularization=(self.regularization_bias if is_bias else self.regularization) or (),
            constraints=tuple(constraint for constraint in constraints if constraint.applies_to(name)),
        )


class Weighted(Trainable):
    """What a layer with weights may set, and the builder may set for them all."""

    activation: Activation = activation_setting(Sigmoid)
    weight_init: Initializer | None = setting(Xavier.model_construct(), "How weights start.", "weightInitFn")
    bias_init: float = setting(0.0, "The value at which biases start.")
    gain_init: float = setting(1.0, "The value at which the gains of layer normalization start.")
    updater: Updater | None = setting(
        Sgd.model_construct(), "Turns the gradient into a step.", "iupdater", also=("iUpdater",)
    )
    weight_noise: ParameterNoise | None = setting(None, "Noise on the weights in training.")


class BaseLayer(Weighted, NamedLayer, abstract=True):
    def weight(
        self,
        name: str,
        shape: tuple[int, ...],
        fans: tuple[float, float] | None = None,
        order: Order = "F",
        initial: Initializer | None = None,
    ) -> ParamSpec:
        """A weight array. A matrix's fans are by default its two lengths."""
        initial = initial or self.weight_init or Xavier()
        return self.param(name, shape, "weight", order=order, fans=fans or shape[:2], initial=initial)

    def bias(self, size: int, name: str = "b", initial: tuple[float, ...] | None = None) -> ParamSpec:
        return self.param(name, (size,), "bias", initial=initial or (self.bias_init,))

    def gain(self, size: int) -> ParamSpec:
        return self.param("g", (size,), "gain", initial=(self.gain_init,))


class FeedForwardLayer(BaseLayer, abstract=True):
    """A layer with `n_in` and `n_out`. Unless it says otherwise, it maps vectors to vectors by weights and a bias."""

    main_field: ClassVar[str | None] = "n_out"
    takes: ClassVar[type[InputType] | None] = FeedForward

    n_in: int = n_in_setting()
    n_out: int = n_out_setting()
    time_distributed_format: DataFormat | None = setting(None, "Set by the builder where rows are steps of sequences.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return FeedForward(size=self.n_in or None)

    def output_type(self, input: InputType) -> InputType:
        expect_size(expect_kind(input, FeedForward).size, self.n_in)
        return input.with_features(self.n_out)

    def params(self) -> tuple[ParamSpec, ...]:
        weights = self.weight("W", (self.n_in, self.n_out))
        return (weights, self.bias(self.n_out)) if getattr(self, "has_bias", True) else (weights,)

    def inferred(self, input: InputType) -> dict[str, Any]:
        return self.vector_settings(input)

    @staticmethod
    def vector_settings(input: InputType) -> dict[str, Any]:
        return {"n_in": input.features, "time_distributed_format": getattr(input, "time_distributed_format", None)}


class ShapeKeepingLayer(FeedForwardLayer, abstract=True):
    """A layer to which DL4J gives sizes and training settings, though it has no parameters."""

    takes: ClassVar[type[InputType] | None] = None

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return wanted

    def output_type(self, input: InputType) -> InputType:
        return input

    def params(self) -> tuple[ParamSpec, ...]:
        return ()

    def inferred(self, input: InputType) -> dict[str, Any]:
        return {}
