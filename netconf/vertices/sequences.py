"""Vertices for sequences."""

from collections.abc import Mapping, Sequence
from typing import Any

from netconf.layers.attention import Heads
from netconf.layers.configuration import DataType
from netconf.layers.params import ParamSpec
from netconf.layers.shape_errors import ShapeError, expect_kind
from netconf.schema import setting
from netconf.shapes import FeedForward, InputType, Recurrent
from netconf.vertices.base import VERTICES, Vertex

_MASK = "The network input whose mask applies."


class LastTimeStepVertex(Vertex, java_class=VERTICES + "rnn.LastTimeStepVertex", nicknames=("last_time_step_vertex",)):
    """The last step of a sequence that is not masked."""

    needs_whole_sequence = True

    mask_input: str | None = setting(None, _MASK, "maskArrayInputName")

    def required_inputs(self, wanted: InputType | None, count: int) -> Sequence[InputType | None]:
        return [Recurrent(size=wanted.features if wanted else None)] * count

    def output_type(self, *inputs: InputType) -> InputType:
        return FeedForward(size=expect_kind(inputs[0], Recurrent).size)


class ReverseTimeSeriesVertex(
    Vertex, java_class=VERTICES + "rnn.ReverseTimeSeriesVertex", nicknames=("reverse_time_series",)
):
    """Reverses the steps of a sequence that are not masked."""

    mask_input: str | None = setting(None, _MASK, "maskArrayInputName")

    def required_inputs(self, wanted: InputType | None, count: int) -> Sequence[InputType | None]:
        return [wanted or Recurrent()] * count

    def output_type(self, *inputs: InputType) -> InputType:
        return expect_kind(inputs[0], Recurrent)


class DuplicateToTimeSeriesVertex(
    Vertex, java_class=VERTICES + "rnn.DuplicateToTimeSeriesVertex", nicknames=("duplicate_to_time_series",)
):
    """Repeats a vector for as many steps as a network input has."""

    input_name: str = setting(..., "The network input that gives the number of steps.")

    def required_inputs(self, wanted: InputType | None, count: int) -> Sequence[InputType | None]:
        return [FeedForward(size=wanted.features if wanted else None)] * count

    def output_type(self, *inputs: InputType) -> InputType:
        return Recurrent(size=expect_kind(inputs[0], FeedForward).size)


class AttentionVertex(Heads, Vertex, nicknames=("attention",)):
    """Scaled dot-product attention over three inputs: queries, keys and values."""

    keeps_own = ("weight_init",)
    main_field = "n_out"
    arity = (3, 3)
    derived_keys = ("layerName", "vertexParams")

    name: str | None = setting(None, "The vertex's name.")
    n_in_queries: int = setting(0, "The size of a query.", "ninQueries", also=("nInQueries",))
    n_in_keys: int = setting(0, "The size of a key.", "ninKeys", also=("nInKeys",))
    n_in_values: int = setting(0, "The size of a value.", "ninValues", also=("nInValues",))
    data_type: DataType | None = setting(None, "The type of the parameters, which DL4J fills in.")

    @property
    def sizes(self) -> dict[str, int]:
        return {"ninQueries": self.n_in_queries, "ninKeys": self.n_in_keys, "ninValues": self.n_in_values}

    def derived(self) -> Mapping[str, object]:
        params = {"biasParams": {}, "inputs": ("queries", "keys", "values"), "weightParams": self.shapes_of("weight")}
        return {"layerName": self.name, "vertexParams": params}

    def required_inputs(self, wanted: InputType | None, count: int) -> Sequence[InputType | None]:
        return [Recurrent(size=size or None) for size in self.sizes.values()]

    def output_type(self, *inputs: InputType) -> InputType:
        sizes = zip(inputs, self.sizes.items(), strict=True)
        queries, keys, values = (self.expect_sequence(input, size, key) for input, (key, size) in sizes)
        if keys.length and values.length and keys.length != values.length:
            problem = f"receives {keys.length} keys but {values.length} values"
            raise ShapeError("N201", problem, "give it keys and values with the same number of steps")
        if not self.project_input and self.n_in_queries != self.n_in_keys:
            problem = "has queries and keys of different sizes, but no projections"
            raise ShapeError("N205", problem, "set `projectInput` to true", ("projectInput",))
        return queries.with_features(self.n_out if self.project_input else self.n_in_values)

    def inferred(self, *inputs: InputType) -> dict[str, Any]:
        sizes = zip(("n_in_queries", "n_in_keys", "n_in_values"), inputs, strict=False)
        return {field: input.features for field, input in sizes} | self.default_head_size()

    def params(self) -> tuple[ParamSpec, ...]:
        if not self.project_input:
            return ()
        sizes = zip(("Wq", "Wk", "Wv"), self.sizes.values(), strict=True)
        inward = (
            self.weight(name, (self.n_heads, self.head_size, size), (size, self.head_size)) for name, size in sizes
        )
        outward = (self.n_heads * self.head_size, self.n_out)
        return *inward, self.weight("Wo", outward, outward)
