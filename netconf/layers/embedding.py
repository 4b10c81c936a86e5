"""Layers that look up a vector for each index. `n_in` is the size of the vocabulary."""

from typing import Any

from netconf.activations import Activation, Identity
from netconf.layers.base import FeedForwardLayer, activation_setting
from netconf.layers.params import ParamSpec
from netconf.layers.shape_errors import ShapeError, expect_kind
from netconf.schema import setting
from netconf.shapes import FeedForward, InputType, Length, Recurrent, RnnFormat


class BaseEmbedding(FeedForwardLayer, abstract=True):
    keeps_own = ("activation",)

    activation: Activation = activation_setting(Identity)
    has_bias: bool = setting(False, "Add a bias.")

    def params(self) -> tuple[ParamSpec, ...]:
        return self.weight("W", (self.n_in, self.n_out), fans=(1, self.n_out)), *super().params()[1:]

    def expect_indices(self, size: Length) -> None:
        if size not in (None, 1, self.n_in):
            problem = f"expects one index, or a one-hot vector of {self.n_in}, but receives {size} values"
            raise ShapeError("N201", problem, "give it indices; EmbeddingSequenceLayer takes several", ("nin",))

    def inferred(self, input: InputType) -> dict[str, Any]:
        return super().inferred(input) | {"n_in": self.n_in or input.features}


class EmbeddingLayer(BaseEmbedding, nicknames=("embedding",)):
    """One index gives one vector."""

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return FeedForward(size=1)

    def output_type(self, input: InputType) -> InputType:
        self.expect_indices(expect_kind(input, FeedForward).size)
        return input.with_features(self.n_out)


class EmbeddingSequenceLayer(BaseEmbedding, nicknames=("embedding_sequence",)):
    """Indices, as [batch, steps] or [batch, 1, steps], give a sequence of vectors."""

    takes = None

    input_length: int = setting(1, "The number of steps, unless that is inferred.")
    infer_input_length: bool = setting(True, "Take the number of steps from the data.")
    output_format: RnnFormat | None = setting("NCW", "The order of the output's axes.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return FeedForward()

    def output_type(self, input: InputType) -> InputType:
        if isinstance(input, Recurrent):
            self.expect_indices(input.size)
        length = input.length if isinstance(input, Recurrent) else expect_kind(input, FeedForward).size
        return Recurrent(size=self.n_out, length=length, format=self.output_format or "NCW")
