"""The preprocessors that DL4J's Keras import leaves in a model. They work on an array's axes as DL4J holds them."""

from typing import Annotated

from pydantic import Field

from netconf.layers.shape_errors import ShapeError, expect_kind
from netconf.preprocessors import Preprocessor
from netconf.schema import setting
from netconf.shapes import KINDS, CnnFormat, Convolutional, DataFormat, FeedForward, InputType, Recurrent, product, show

PACKAGE = "org.deeplearning4j.preprocessors."
# Up to 1.0.0-M1.1 all of them are here.
FORMER_PACKAGE = "org.deeplearning4j.nn.modelimport.keras.preprocessors."
# By the number of axes in one example: channels first, and channels last.
FORMATS: dict[int, tuple[DataFormat, DataFormat]] = {2: ("NCW", "NWC"), 3: ("NCHW", "NHWC"), 4: ("NCDHW", "NDHWC")}

Lengths = Annotated[tuple[int, ...], Field(min_length=1, max_length=5)]


class Rearranging(Preprocessor, abstract=True):
    """Permutes the axes, and then reads the values row by row in the output's shape."""

    java_prefix = PACKAGE

    def order(self, input: InputType) -> tuple[int, ...]:
        """The permutation, with the batch as axis 0."""
        return tuple(range(len(input.shape) + 1))


def _expect_values(input: InputType, count: int | None, key: str) -> None:
    received = product(input.shape)
    if None not in (received, count) and received != count:
        problem = f"expects {count} values but receives {show(input.shape)}"
        raise ShapeError("N201", problem, f"give it lengths whose product is {received}", (key,))


class ReshapePreprocessor(Rearranging, nicknames=("keras_reshape",)):
    """Gives each example a new shape, as Keras's Reshape and Flatten do."""

    leading_keys = ("hasMiniBatchDimension", "inputShape", "targetShape")
    derived_keys = ("miniBatchSize", "staticTargetShape")

    source_shape: Lengths = setting(..., "The shape that it receives.", "inputShape")
    target_shape: Lengths = setting(..., "The shape that it gives.")
    has_mini_batch_dimension: bool = setting(False, "Both shapes start with the batch.")
    format: DataFormat | None = setting(None, "The order of the output's axes.", "format", also=("dataFormat",))

    def _of_example(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[1:] if self.has_mini_batch_dimension else shape

    def required_input(self, wanted: InputType | None) -> InputType | None:
        # The import does not always state the lengths in the order in which they arrive.
        shape = self._of_example(self.source_shape)
        if len(shape) == 1:
            return FeedForward(size=product(self._of_example(self.target_shape)))
        return KINDS[len(shape)]() if len(shape) in KINDS else None

    def output_type(self, input: InputType) -> InputType:
        shape = self._of_example(self.target_shape)
        if len(shape) not in KINDS or min(shape) < 1:
            raise ShapeError("N205", "has an impossible shape", "give one to four positive lengths", ("targetShape",))
        _expect_values(input, product(shape), "targetShape")
        if len(shape) == 1:
            return FeedForward(size=shape[0])
        first, last = FORMATS[len(shape)]
        usual = first if len(shape) > 2 and len(input.extent) > 1 else last
        layout = self.format if self.format in (first, last) else usual
        return KINDS[len(shape)].model_validate({"format": layout}).with_shape(shape)


class PermutePreprocessor(Rearranging, nicknames=("keras_permute",)):
    """Reorders the axes of each example, as Keras's Permute does."""

    derived_keys = ("hasLeadingDimension",)

    permutation_indices: Lengths = setting(..., "For each new axis the old one, counted from 1.")

    @property
    def axes(self) -> tuple[int, ...]:
        # DL4J puts the batch's 0 in front once the network has run.
        given = self.permutation_indices
        return given if given[0] == 0 else (0, *given)

    def order(self, input: InputType) -> tuple[int, ...]:
        return self.axes

    def required_input(self, wanted: InputType | None) -> InputType | None:
        rank = len(self.axes) - 1
        if wanted and len(wanted.shape) == rank and sorted(self.axes) == list(range(rank + 1)):
            return wanted.with_shape([wanted.shape[self.axes.index(axis + 1) - 1] for axis in range(rank)])
        return KINDS[rank]() if rank in KINDS else None

    def output_type(self, input: InputType) -> InputType:
        rank = len(input.shape)
        if sorted(self.axes) != list(range(rank + 1)):
            problem = f"has no order for the axes of {input.noun}"
            raise ShapeError("N205", problem, f"list each number from 1 to {rank} once", ("permutationIndices",))
        return input.with_shape([input.shape[axis - 1] for axis in self.axes[1:]])

    def is_idle(self, input: InputType) -> bool:
        return False  # it moves values even where it keeps the shape


class KerasFlattenRnnPreprocessor(Rearranging, nicknames=("keras_flatten_rnn",)):
    """Flattens a sequence of fixed length, in the order of its axes."""

    depth: int = setting(..., "The values at each step.")
    ts_length: int = setting(..., "The number of steps.")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return Recurrent()

    def output_type(self, input: InputType) -> InputType:
        size = self.depth * abs(self.ts_length)
        _expect_values(expect_kind(input, Recurrent, "remove it"), size, "tsLength")
        return FeedForward(size=size)


class TensorFlowCnnToFeedForwardPreProcessor(Rearranging, nicknames=("tensorflow_cnn_to_feed_forward",)):
    """Flattens an image whose channels come first in the order of one whose channels come last."""

    java_prefix = FORMER_PACKAGE
    leading_keys = ("inputHeight", "inputWidth", "numChannels")

    input_height: int = setting(..., "The rows of the image.")
    input_width: int = setting(..., "The columns of the image.")
    num_channels: int = setting(1, "The channels of the image.")
    format: CnnFormat | None = setting("NCHW", "Has no effect.")

    def order(self, input: InputType) -> tuple[int, ...]:
        return (0, 2, 3, 1) if input.extent else (0, 1)

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return Convolutional(height=self.input_height, width=self.input_width, channels=self.num_channels)

    def output_type(self, input: InputType) -> InputType:
        if isinstance(input, FeedForward):  # DL4J passes on rows that are flat already
            return input
        size = self.input_height * self.input_width * self.num_channels
        _expect_values(expect_kind(input, Convolutional, "remove it"), size, "inputHeight")
        return FeedForward(size=size)


REARRANGING = (
    ReshapePreprocessor,
    PermutePreprocessor,
    KerasFlattenRnnPreprocessor,
    TensorFlowCnnToFeedForwardPreProcessor,
)
