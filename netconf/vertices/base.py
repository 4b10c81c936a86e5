"""What all vertices of a graph share."""

from collections.abc import Sequence
from typing import Any, ClassVar

from netconf.layers.base import NO_CLIPPING, GradientNormalization
from netconf.layers.params import ParamSpec
from netconf.schema.tagged import Tagged
from netconf.shapes import InputType

VERTICES = "org.deeplearning4j.nn.conf.graph."


class Vertex(Tagged):
    java_prefix = VERTICES
    # The least and the greatest number of inputs; None for no limit.
    arity: ClassVar[tuple[int, int | None]] = (1, 1)
    # Whether it cannot work on a sequence one window at a time.
    needs_whole_sequence: ClassVar[bool] = False
    # The fields that do not follow the network's defaults in the builder.
    keeps_own: ClassVar[tuple[str, ...]] = ()

    def required_inputs(self, wanted: InputType | None, count: int) -> Sequence[InputType | None]:
        """What the settings say of each input, given what the next layer asks of the output."""
        return [wanted] * count

    def output_type(self, *inputs: InputType) -> InputType:
        """Raises ShapeError for inputs that do not fit."""
        return inputs[0]

    def inferred(self, *inputs: InputType) -> dict[str, Any]:
        """The fields that follow from the inputs, for the builder to fill in."""
        return {}

    def params(self) -> tuple[ParamSpec, ...]:
        return ()

    @property
    def clipping(self) -> tuple[GradientNormalization, float]:
        return NO_CLIPPING
