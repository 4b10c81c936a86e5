"""How a picture file becomes a network's input."""

from typing import Literal

from pydantic import PositiveInt

from netconf.schema import Schema, setting

ChannelOrder = Literal["grey", "bgr", "rgb", "rgba", "rgbx"]
Resizing = Literal["bilinear", "antialiased", "nearest"]
PixelScale = Literal["0..1", "-1..1", "none"]


class Picture(Schema):
    """The pixels that a model takes. The defaults are those of DL4J's NativeImageLoader."""

    size: tuple[PositiveInt, PositiveInt] | None = setting(None, "The height and width. None resizes nothing.")
    channel_order: ChannelOrder | None = setting(None, "The channels. In `rgbx` the fourth is always opaque.")
    resizing: Resizing = setting("bilinear", "`bilinear` is OpenCV's; `antialiased` and `nearest` are Pillow's.")
    bits: Literal[8, 16] | None = setting(None, "The depth to which pixels are converted. None keeps their values.")
    scale: PixelScale | None = setting(None, "The range to which pixels are scaled, if the model has no normalizer.")
    channels_last: bool = setting(False, "Whether a picture in one row runs pixel by pixel, not channel by channel.")

    @property
    def channels(self) -> int | None:
        return {None: None, "grey": 1, "bgr": 3, "rgb": 3, "rgba": 4, "rgbx": 4}[self.channel_order]

    @property
    def brightest(self) -> int:
        """The value of white. DL4J's scaler assumes 8 bits unless it is told otherwise."""
        return 65535 if self.bits == 16 else 255
