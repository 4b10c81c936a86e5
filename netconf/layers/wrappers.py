"""Layers that wrap another layer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from netconf.layers.base import CLIPPING_KEYS, LAYERS, GradientNormalization, Layer, NoParamLayer
from netconf.layers.params import ParamSpec, freeze
from netconf.layers.shape_errors import ShapeError, expect_format, expect_kind, inside
from netconf.schema import setting
from netconf.schema.tagged import problem
from netconf.shapes import FeedForward, InputType, Recurrent, RnnFormat


class Wrapper(NoParamLayer, abstract=True):
    """Unless it says otherwise, a wrapper has the shapes and the parameters of its inner layer."""

    inner_field: ClassVar[str] = "underlying"

    @property
    def inner(self) -> Layer:
        layer: Layer = getattr(self, self.inner_field)
        return layer

    def inner_layers(self) -> dict[str, Layer]:
        return {self.inner_field: self.inner}

    @property
    def clipping(self) -> tuple[GradientNormalization, float]:
        return self.inner.clipping

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return self.inner.required_input(wanted)

    def output_type(self, input: InputType) -> InputType:
        with inside(self.key_of(self.inner_field)):
            return self.inner.output_type(input)

    def params(self) -> tuple[ParamSpec, ...]:
        return self.inner.params()

    def inner_input(self, input: InputType) -> InputType:
        return input


def innermost(layer: Layer) -> Layer:
    return innermost(layer.inner) if isinstance(layer, Wrapper) else layer


class BaseWrapperLayer(Wrapper, abstract=True):
    underlying: Layer = setting(..., "The wrapped layer.")


class Bidirectional(Wrapper, java_class=LAYERS + "recurrent.Bidirectional"):
    """Runs a recurrent layer forward and a copy of it backward, and joins their outputs."""

    inner_field = "fwd"
    needs_whole_sequence = True
    derived_keys = (*CLIPPING_KEYS, "nin", "nout", "rnndataFormat")

    fwd: Layer = setting(..., "The layer that runs forward.")
    bwd: Layer = Field(
        default_factory=lambda fields: fields.get("fwd"),
        description="The layer that runs backward: by default, a copy of the forward one.",
    )
    mode: Literal["CONCAT", "ADD", "MUL", "AVERAGE"] = setting("CONCAT", "How the two outputs are joined.")

    @field_validator("fwd", "bwd")
    @classmethod
    def _not_nested(cls, layer: Layer) -> Layer:
        """Refuse a Bidirectional inside another, since each level would double the network."""
        if any(isinstance(part, Bidirectional) for _, part in layer.walk()):
            raise problem("nested_bidirectional", "it must not hold another Bidirectional")
        return layer

    def replace(self, /, **changes: Any) -> "Bidirectional":
        """A new `fwd` brings a new `bwd` with it, unless that is given too."""
        return super().replace(**{"bwd": changes.get("fwd", self.bwd)} | changes)

    def inner_layers(self) -> dict[str, Layer]:
        return {"fwd": self.fwd, "bwd": self.bwd}

    @staticmethod
    def direction(params: Mapping[str, Any], prefix: str) -> dict[str, Any]:
        """The parameters of the direction `f` or `b`, under the inner layer's names."""
        return {name[1:]: array for name, array in params.items() if name[0] == prefix}

    def derived(self) -> Mapping[str, object]:
        cell = innermost(self)
        doubled = self.mode == "CONCAT" and not isinstance(self.fwd, LastTimeStep)
        return {
            **super().derived(),
            "nin": getattr(cell, "n_in", 0),
            "nout": getattr(cell, "n_out", 0) * (2 if doubled else 1),
            "rnndataFormat": getattr(cell, "rnn_data_format", "NCW"),
        }

    def output_type(self, input: InputType) -> InputType:
        output = super().output_type(expect_kind(input, Recurrent))
        with inside("bwd"):
            self.bwd.output_type(input)
        if [param.shape for param in self.bwd.params()] != [param.shape for param in self.fwd.params()]:
            raise ShapeError("N205", "has directions of different sizes", "make `bwd` a copy of `fwd`", ("bwd",))
        return output.with_features(2 * output.features) if self.mode == "CONCAT" and output.features else output

    def params(self) -> tuple[ParamSpec, ...]:
        # DL4J trains both directions by the settings of the forward one.
        return tuple(replace(param, name=prefix + param.name) for prefix in "fb" for param in self.fwd.params())


class LastTimeStep(BaseWrapperLayer, java_class=LAYERS + "recurrent.LastTimeStep", nicknames=("last_time_step",)):
    """The output of a recurrent layer at the last step that is not masked."""

    needs_whole_sequence = True

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return super().required_input(Recurrent(size=wanted.features if wanted else None))

    def output_type(self, input: InputType) -> InputType:
        output = super().output_type(input)
        return FeedForward(size=expect_kind(output, Recurrent, "wrap a layer that gives sequences").size)


class TimeDistributed(
    BaseWrapperLayer, java_class=LAYERS + "recurrent.TimeDistributed", nicknames=("time_distributed",)
):
    """Applies a layer for vectors at every step of a sequence."""

    leading_keys = ("rnnDataFormat", "underlying")

    rnn_data_format: RnnFormat | None = setting("NCW", "The order of the axes.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        step = super().required_input(FeedForward(size=wanted.features if wanted else None))
        return Recurrent(size=step.features if step else None, format=self.rnn_data_format or "NCW")

    def inner_input(self, input: InputType) -> InputType:
        return FeedForward(size=expect_kind(input, Recurrent).size)

    def output_type(self, input: InputType) -> InputType:
        output = super().output_type(self.inner_input(input))
        expect_format(input, self.rnn_data_format, "rnnDataFormat")
        return input.with_features(expect_kind(output, FeedForward, "wrap a layer that gives vectors").size)

    def inferred(self, input: InputType) -> dict[str, Any]:
        return {"rnn_data_format": expect_kind(input, Recurrent).format}


class MaskZeroLayer(BaseWrapperLayer, java_class=LAYERS + "util.MaskZeroLayer", nicknames=("mask_zero",)):
    """Masks the steps at which every input equals one value, for the layer that it wraps."""

    leading_keys = ("maskingValue", "underlying")

    masking_value: float = setting(0.0, "The value that marks padding.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        inner = super().required_input(wanted)
        return Recurrent(size=1) if isinstance(inner, FeedForward) else inner  # an embedding's indices

    def output_type(self, input: InputType) -> InputType:
        return super().output_type(expect_kind(input, Recurrent))


class FrozenLayer(Wrapper, java_class=LAYERS + "misc.FrozenLayer", nicknames=("frozen",)):
    """A layer that is not trained and runs as in inference. No gradient passes it."""

    inner_field = "layer"
    leading_keys = ("layer",)

    layer: Layer = setting(..., "The wrapped layer.")

    def params(self) -> tuple[ParamSpec, ...]:
        return freeze(super().params())


class FrozenLayerWithBackprop(
    BaseWrapperLayer, java_class=LAYERS + "misc.FrozenLayerWithBackprop", nicknames=("frozen_with_backprop",)
):
    """A layer that is not trained, but passes the gradient on to the layers before it."""

    def params(self) -> tuple[ParamSpec, ...]:
        # DL4J still sets aside updater state for it.
        return freeze(super().params(), keep_state=True)
