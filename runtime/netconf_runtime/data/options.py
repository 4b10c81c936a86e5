"""What a user may say about how data is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from netconf.pipeline.pictures import ChannelOrder, PixelScale, Resizing
from netconf_runtime.archive.metadata import DataLayout

Columns = str | int | Sequence[str | int]


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """A column is a name, a number from 0, a negative number from the end, a range `a..b`, or a list with commas."""

    label: Columns = ()
    features: Columns = ()  # by default, all that have no other use
    ignore: Columns = ()
    categorical: Columns = ()  # columns whose values are names, though they look like numbers
    classes: Sequence[str] = ()  # the class names, in the order of the outputs
    header: bool | None = None
    decimal_comma: bool = False
    encoding: str | None = None  # of text files, by default UTF-8
    sequence_id: str | None = None
    order_by: str | None = None
    window: int | None = None  # steps in an example of a series or a text
    per_sequence: bool = False
    align: Literal["start", "end"] | None = None  # of features and labels with different numbers of steps
    channels_last: bool = False  # of arrays, and of pictures in one row
    picture_size: str | int | Sequence[int] | None = None  # the height and width: "48x64", (48, 64), or 48 for a square
    channel_order: ChannelOrder | None = None
    resizing: Resizing | None = None
    pixel_scale: PixelScale | None = None  # for a model that has no normalizer
    text: bool = False  # the files are plain text, to be read character by character
    characters: str | None = None  # the vocabulary of a text, in the order of the inputs
    stream: bool | None = None
    deferred: bool = False  # another process checks the data, so arrays and images are read only when they are used

    def completed_by(self, layout: DataLayout | None) -> Self:
        """With what a model remembers of its training data, where these options say nothing."""
        if layout is None:
            return self
        return replace(
            self,
            sequence_id=self.sequence_id or layout.sequence_id,
            order_by=self.order_by or layout.order_by,
            window=self.window or layout.window,
            per_sequence=self.per_sequence or layout.per_sequence,
            channels_last=self.channels_last or layout.channels_last,
        )
