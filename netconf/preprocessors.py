"""Preprocessors, which reshape data between layers for vectors, sequences, images and volumes."""

from typing import Any, ClassVar

from netconf.layers.shape_errors import ShapeError, expect_format, expect_kind, inside
from netconf.schema import setting
from netconf.schema.tagged import Tagged
from netconf.shapes import (
    CnnFormat,
    Convolutional,
    Convolutional3D,
    FeedForward,
    InputType,
    Recurrent,
    RnnFormat,
    product,
    show,
)

_OTHER = "use the preprocessor for this kind of data, or none"


class Preprocessor(Tagged):
    java_prefix = "org.deeplearning4j.nn.conf.preprocessor."

    def required_input(self, wanted: InputType | None) -> InputType | None:
        """What the settings say of the input, given what the next layer asks of the output."""
        return None

    def output_type(self, input: InputType) -> InputType:
        """Raises ShapeError for an input that does not fit."""
        return input

    def inferred(self, input: InputType) -> dict[str, Any]:
        """The fields that follow from the input."""
        return {}

    def is_idle(self, input: InputType) -> bool:
        """Whether it has nothing to do, since the input is already what it makes."""
        return self.output_type(input) == input


Preprocessor.members.modules.append("netconf.keras_preprocessors")
Preprocessor.members.packages = ("org.deeplearning4j.",)


class SequencePreprocessor(Preprocessor, abstract=True):
    rnn_data_format: RnnFormat | None = setting("NCW", "The order of the sequence's axes.")

    def sequence(self, size: int | None) -> Recurrent:
        return Recurrent(size=size, format=self.rnn_data_format or "NCW")

    def expect_sequence(self, input: InputType) -> Recurrent:
        sequence = expect_kind(input, Recurrent, _OTHER)
        expect_format(sequence, self.rnn_data_format, "rnnDataFormat")
        return sequence


class RnnToFeedForwardPreProcessor(SequencePreprocessor, nicknames=("rnn_to_feed_forward",)):
    """Makes each step of each sequence a row."""

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return self.sequence(wanted.features if wanted else None)

    def output_type(self, input: InputType) -> InputType:
        # DL4J's builder puts one of these after global pooling, and it passes the vectors on.
        if isinstance(input, FeedForward):
            return input
        sequence = self.expect_sequence(input)
        return FeedForward(size=sequence.size, time_distributed_format=sequence.format)


class FeedForwardToRnnPreProcessor(SequencePreprocessor, nicknames=("feed_forward_to_rnn",)):
    """Gathers rows into sequences: those they came from, or else sequences of one step."""

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return FeedForward(size=wanted.features if wanted else None)

    def output_type(self, input: InputType) -> InputType:
        return self.sequence(expect_kind(input, FeedForward, _OTHER).size)


class ImagePreprocessor(Preprocessor, abstract=True):
    kind: ClassVar[type[InputType]] = Convolutional

    input_height: int = setting(..., "The rows of the image.")
    input_width: int = setting(..., "The columns of the image.")
    num_channels: int = setting(1, "The channels of the image.")

    @property
    def image(self) -> InputType:
        layout: CnnFormat = getattr(self, "format", None) or "NCHW"
        return Convolutional(
            height=self.input_height, width=self.input_width, channels=self.num_channels, format=layout
        )

    @property
    def size(self) -> int | None:
        return product(self.image.shape)

    @staticmethod
    def lengths_of(image: InputType) -> dict[str, Any]:
        extent = zip(image.extent_fields, image.extent, strict=True)
        return {"num_channels": image.features} | {f"input_{field}": length for field, length in extent}

    def inferred(self, input: InputType) -> dict[str, Any]:
        return self.lengths_of(input) if isinstance(input, self.kind) else {}

    def expect_image(self, input: InputType) -> None:
        for field, received in self.lengths_of(expect_kind(input, self.kind, _OTHER)).items():
            if received is not None and received != getattr(self, field):
                key = self.key_of(field)
                problem = f"expects {self.image.describe()} but receives {input.describe()}"
                raise ShapeError("N201", problem, f"set `{key}` to {received}", (key,))

    def unflatten(self, size: int | None) -> InputType:
        if size is not None and size != self.size:
            problem = f"expects {show(self.image.shape)} = {self.size} values but receives {size}"
            raise ShapeError("N201", problem, f"give the image lengths whose product is {size}")
        return self.image


class Flattening(ImagePreprocessor, abstract=True):
    def required_input(self, wanted: InputType | None) -> InputType | None:
        return self.image

    def output_type(self, input: InputType) -> InputType:
        # DL4J passes on rows that are flat already.
        if isinstance(input, FeedForward):
            return input
        self.expect_image(input)
        return FeedForward(size=self.size)


class Unflattening(ImagePreprocessor, abstract=True):
    def required_input(self, wanted: InputType | None) -> InputType | None:
        return FeedForward(size=self.size)

    def output_type(self, input: InputType) -> InputType:
        if isinstance(input, self.kind):
            self.expect_image(input)
            return input
        return self.unflatten(expect_kind(input, FeedForward, _OTHER).size)


class CnnToFeedForwardPreProcessor(Flattening, nicknames=("cnn_to_feed_forward",)):
    """Flattens an image, in the order of its axes."""

    format: CnnFormat | None = setting("NCHW", "The order of the image's axes.")

    def output_type(self, input: InputType) -> InputType:
        output = super().output_type(input)
        expect_format(input, self.format, "format")
        return output


class FeedForwardToCnnPreProcessor(Unflattening, nicknames=("feed_forward_to_cnn",)):
    """Reads a row as an image, channel by channel."""


class CnnToRnnPreProcessor(ImagePreprocessor, SequencePreprocessor, nicknames=("cnn_to_rnn",)):
    """Flattens images and gathers them into the sequences that they came from."""

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return self.image

    def output_type(self, input: InputType) -> InputType:
        self.expect_image(input)
        return self.sequence(self.size)


class RnnToCnnPreProcessor(ImagePreprocessor, SequencePreprocessor, nicknames=("rnn_to_cnn",)):
    """Reads each step of each sequence as an image."""

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return self.sequence(self.size)

    def output_type(self, input: InputType) -> InputType:
        return self.unflatten(self.expect_sequence(input).size)


class VolumePreprocessor(ImagePreprocessor, abstract=True):
    kind = Convolutional3D
    leading_keys = ("inputDepth", "inputHeight", "inputWidth", "numChannels")

    input_depth: int = setting(..., "The slices of the volume.")
    channels_first: bool = setting(True, "The axes are NCDHW; otherwise NDHWC.", "ncdhw", also=("isNCDHW",))

    @property
    def image(self) -> InputType:
        return Convolutional3D(
            depth=self.input_depth,
            height=self.input_height,
            width=self.input_width,
            channels=self.num_channels,
            format="NCDHW" if self.channels_first else "NDHWC",
        )


class Cnn3DToFeedForwardPreProcessor(VolumePreprocessor, Flattening, nicknames=("cnn_3d_to_feed_forward",)):
    """Flattens a volume, in the order of its axes."""


class FeedForwardToCnn3DPreProcessor(VolumePreprocessor, Unflattening, nicknames=("feed_forward_to_cnn_3d",)):
    """Reads a row as a volume."""


class ComposableInputPreProcessor(Preprocessor, nicknames=("composable",)):
    """Several preprocessors in a row."""

    preprocessors: tuple[Preprocessor, ...] = setting(..., "The preprocessors, in order.", "inputPreProcessors")

    def required_input(self, wanted: InputType | None) -> InputType | None:
        for preprocessor in reversed(self.preprocessors):
            wanted = preprocessor.required_input(wanted)
        return wanted

    def output_type(self, input: InputType) -> InputType:
        for index, preprocessor in enumerate(self.preprocessors):
            with inside("inputPreProcessors", index):
                input = preprocessor.output_type(input)
        return input

    def is_idle(self, input: InputType) -> bool:
        return False
