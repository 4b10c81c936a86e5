"""Layers of scaled dot-product attention."""

from typing import Any

from netconf.activations import TanH
from netconf.layers.base import n_in_setting, n_out_setting
from netconf.layers.params import ParamSpec
from netconf.layers.samediff import NamedActivation, SameDiffLayer, SameDiffParams
from netconf.layers.shape_errors import ShapeError, expect_kind, expect_size
from netconf.schema import setting
from netconf.shapes import InputType, Recurrent


class Heads(SameDiffParams):
    n_out: int = n_out_setting()
    n_heads: int = setting(1, "The number of heads.", "nheads", also=("nHeads",))
    head_size: int = setting(0, "The size of each head. The builder's default is n_out / n_heads.")
    project_input: bool = setting(True, "Project queries, keys and values by weights. Several heads need this.")

    def expect_sequence(self, input: InputType, size: int, key: str) -> Recurrent:
        sequence = expect_kind(input, Recurrent)
        expect_size(sequence.size, size, key)
        if sequence.channels_last:
            raise ShapeError(
                "N203", "takes only sequences in the order NCW", "give the layers before it the format NCW"
            )
        if self.n_heads != 1 and not self.project_input:
            raise ShapeError(
                "N205", "has several heads but no projections", "set `projectInput` to true", ("projectInput",)
            )
        return sequence

    def default_head_size(self) -> dict[str, Any]:
        return {"head_size": self.head_size or self.n_out // (self.n_heads or 1)}


class AttentionLayer(Heads, SameDiffLayer, abstract=True):
    main_field = "n_out"
    takes = Recurrent

    n_in: int = n_in_setting()

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return Recurrent(size=self.n_in or None)

    def output_type(self, input: InputType) -> InputType:
        sequence = self.expect_sequence(input, self.n_in, "nin")
        return sequence.with_features(self.n_out if self.project_input else self.n_in)

    def inferred(self, input: InputType) -> dict[str, Any]:
        return {"n_in": input.features, **self.default_head_size()}

    def projections(self, query_size: int) -> tuple[ParamSpec, ...]:
        if not self.project_input:
            return ()
        width = self.n_heads * self.head_size
        sizes = {"Wq": query_size, "Wk": self.n_in, "Wv": self.n_in}
        # The fans are DL4J's, which gives each kind of projection those of the other.
        inward = (
            self.weight(name, (self.n_heads, self.head_size, size), (width, self.n_out)) for name, size in sizes.items()
        )
        return *inward, self.weight("Wo", (width, self.n_out), (self.n_in, self.head_size))


class SelfAttentionLayer(AttentionLayer, nicknames=("self_attention",)):
    """Each step attends to all the steps of its sequence."""

    def params(self) -> tuple[ParamSpec, ...]:
        return self.projections(self.n_in)


class LearnedSelfAttentionLayer(AttentionLayer, nicknames=("learned_self_attention",)):
    """Trained queries, Q, attend to the sequence, so the output has one step for each."""

    n_queries: int = setting(..., "The number of queries.", "nqueries", also=("nQueries",))

    def output_type(self, input: InputType) -> InputType:
        return super().output_type(input).with_extent([self.n_queries])

    def params(self) -> tuple[ParamSpec, ...]:
        queries = self.weight("Q", (1, self.n_in, self.n_queries), (self.n_in, self.n_queries))
        return queries, *self.projections(self.n_in)


class RecurrentAttentionLayer(AttentionLayer, nicknames=("recurrent_attention",)):
    """A simple recurrent layer whose last output attends to the whole input."""

    activation: NamedActivation = setting(TanH.model_construct(), "The function applied to the layer's output.")
    has_bias: bool = setting(True, "Add a bias.")
    time_steps: int = setting(0, "The number of steps, which DL4J fills in.")

    def output_type(self, input: InputType) -> InputType:
        output = super().output_type(input)
        if not self.project_input and self.n_in != self.n_out:
            problem = f"has {self.n_in} inputs and {self.n_out} outputs, but no projections between them"
            raise ShapeError("N205", problem, "set `projectInput` to true", ("projectInput",))
        return output

    def params(self) -> tuple[ParamSpec, ...]:
        shapes = {"W": (self.n_in, self.n_out), "RW": (self.n_out, self.n_out)}
        weights = (*(self.weight(name, shape, shape) for name, shape in shapes.items()), *self.projections(self.n_out))
        return (*weights, self.bias(self.n_out)) if self.has_bias else weights
