"""Layers that carry a state along a sequence."""

from collections.abc import Mapping
from typing import Any, ClassVar

from netconf.activations import Activation, Sigmoid, TanH
from netconf.initializers import Initializer
from netconf.layers.base import ALL_NOISE, LAYERS, FeedForwardLayer, activation_setting
from netconf.layers.params import ParamSpec
from netconf.layers.shape_errors import expect_format, expect_kind, expect_size
from netconf.layers.wrappers import Bidirectional
from netconf.schema import setting
from netconf.shapes import InputType, Recurrent, RnnFormat


class StepwiseLayer(FeedForwardLayer, abstract=True):
    """Gives `n_out` values for each step of a sequence."""

    takes: ClassVar[type[InputType] | None] = Recurrent

    rnn_data_format: RnnFormat | None = setting("NCW", "The order of the axes. Null takes that of the layer before.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return Recurrent(size=self.n_in or None, format=self.rnn_data_format or "NCW")

    def output_type(self, input: InputType) -> InputType:
        expect_size(expect_kind(input, Recurrent).size, self.n_in)
        expect_format(input, self.rnn_data_format, "rnnDataFormat")
        return input.with_features(self.n_out)

    def inferred(self, input: InputType) -> dict[str, Any]:
        return {"n_in": input.features, "rnn_data_format": expect_kind(input, Recurrent).format}


class BaseRecurrentLayer(StepwiseLayer, abstract=True):
    applied_noise: ClassVar[tuple[str, ...]] = ALL_NOISE

    weight_init_recurrent: Initializer | None = setting(
        None, "How the recurrent weights start, if not as the others do.", "weightInitFnRecurrent"
    )

    def matrices(self, gates: int) -> tuple[ParamSpec, ...]:
        """The input and recurrent weights of a cell with this many blocks of `n_out` columns."""
        width = gates * self.n_out
        recurrent = self.weight("RW", (self.n_out, width), initial=self.weight_init_recurrent)
        return self.weight("W", (self.n_in, width)), recurrent


class SimpleRnn(BaseRecurrentLayer, java_class=LAYERS + "recurrent.SimpleRnn", nicknames=("simple_rnn",)):
    """h = activation(x W + h RW + b)."""

    has_layer_norm: bool = setting(False, "Standardize both products, and scale each by a gain.")

    def params(self) -> tuple[ParamSpec, ...]:
        params = (*self.matrices(1), self.bias(self.n_out))
        return (*params, self.gain(2 * self.n_out)) if self.has_layer_norm else params


class GatedLayer(BaseRecurrentLayer, abstract=True):
    gate_activation: Activation = setting(Sigmoid.model_construct(), "The function of the gates.", "gateActivationFn")


class BaseLSTM(GatedLayer, abstract=True):
    """Columns are in the order candidate, forget, output, input. Peepholes are three more columns of RW."""

    peepholes: ClassVar[bool] = False

    forget_gate_bias_init: float = setting(1.0, "The value at which the forget gate's bias starts.")
    helper_allow_fallback: bool = setting(True, "Let DL4J go on without cuDNN if that fails.")

    def params(self) -> tuple[ParamSpec, ...]:
        return self.direction("")

    def direction(self, suffix: str) -> tuple[ParamSpec, ...]:
        size = self.n_out
        fans = (size, self.n_in + size)
        columns = 4 * size + (3 if self.peepholes else 0)
        return (
            self.weight("W" + suffix, (self.n_in, 4 * size), fans),
            self.weight("RW" + suffix, (size, columns), fans, initial=self.weight_init_recurrent),
            self.bias(4 * size, "b" + suffix, (0.0, self.forget_gate_bias_init, 0.0, 0.0)),
        )


class LSTM(BaseLSTM):
    """Long short-term memory."""


class GravesLSTM(BaseLSTM, nicknames=("graves_lstm",)):
    """An LSTM whose gates also see the cell, through peepholes."""

    peepholes = True


class GravesBidirectionalLSTM(BaseLSTM, nicknames=("graves_bidirectional_lstm",)):
    """The sum of a forward and a backward GravesLSTM."""

    applied_noise = ()
    needs_whole_sequence = True
    peepholes = True

    def params(self) -> tuple[ParamSpec, ...]:
        return *self.direction("F"), *self.direction("B")

    def as_bidirectional(self) -> Bidirectional:
        """The equivalent Bidirectional. It takes the parameters that `prefixed` gives."""
        cell = GravesLSTM.model_validate(dict(self) | dict.fromkeys(ALL_NOISE))
        return Bidirectional(fwd=cell, mode="ADD")

    @staticmethod
    def prefixed(params: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters under Bidirectional's names: `WF` becomes `fW`."""
        return {name[-1].lower() + name[:-1]: array for name, array in params.items()}


class GRU(GatedLayer, java_class="netconf.layers.GRU"):
    """A gated recurrent unit, which DL4J lacks. Columns are in the order update, reset, candidate.

    The reset gate scales h RW + rb, as in PyTorch and in Keras with reset_after=True.
    """

    activation: Activation = activation_setting(TanH)
    reset_after: bool = setting(True, "If false, the reset gate scales h itself, and there is no rb.")

    def params(self) -> tuple[ParamSpec, ...]:
        params = *self.matrices(3), self.bias(3 * self.n_out)
        return (*params, self.bias(3 * self.n_out, "rb", (0.0,))) if self.reset_after else params
