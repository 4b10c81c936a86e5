"""Choosing the size and channels of pictures: by the options, then the model, the network, and last the first file."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from netconf.diagnostics import Diagnostic, Location, error, option
from netconf.pipeline.pictures import ChannelOrder, Picture
from netconf_runtime.archive.metadata import Metadata
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.data.readers.pictures import read_pictures

PICTURE_OPTIONS = "picture_size", "channel_order", "resizing", "pixel_scale"
LONGEST_SIDE = 8192
DL4J_ORDERS: dict[int | None, ChannelOrder] = {1: "grey", 3: "bgr", 4: "rgbx"}


class Choice(NamedTuple):
    picture: Picture  # with its size and channels
    decoding: Picture  # without what all the files must have in common, since only they tell it
    notes: tuple[Diagnostic, ...] = ()


def stated_picture(port: Port, options: DataOptions, known: Metadata) -> Picture:
    """All that the options, the model and the network say, before any file is opened."""
    picture = known.picture or Picture()
    given: dict[str, Any] = {
        "size": _parsed_size(options.picture_size) or picture.size or port.picture_size,
        "channel_order": options.channel_order,
        "resizing": options.resizing,
        "scale": options.pixel_scale,
        "channels_last": options.channels_last,
    }
    try:
        return picture.replace(**{name: value for name, value in given.items() if value})
    except ValidationError as problem:
        first = problem.errors()[0]
        remedy = first["msg"].replace("Input should be", "give")
        raise error("N512", f"`{first['input']}` is no setting for pictures", help=remedy) from None


def choose_picture(
    files: Sequence[Path], ports: Ports, options: DataOptions, known: Metadata, labelled: bool
) -> Choice:
    """The first file fills in what is not stated, but only for a model that has yet to learn from pictures."""
    port, location = ports.inputs[0], Location(str(files[0]))
    picture = stated_picture(port, options, known)
    first = next(read_pictures(files, Picture()))
    is_untrained = not (known.picture or known.layout)
    is_new = is_untrained and labelled
    is_old = known.has_unrecorded_pictures
    notes: tuple[Diagnostic, ...] = ()
    if is_old:
        picture = picture.replace(resizing=options.resizing or "antialiased", bits=8)
        if not options.picture_size and picture.size != first.shape[1:] and ports.take_pictures(first.shape[1:]):
            picture, notes = picture.replace(size=first.shape[1:]), (_sized_by_first(first.shape[1:], location),)
    elif (is_new and first.dtype == np.uint8) or (is_untrained and first.dtype == np.uint16):
        picture = picture.replace(bits=np.iinfo(first.dtype).bits)
    size = picture.size or first.shape[1:]
    if not ports.take_pictures(size):
        message = f"the network's layers do not fit pictures of {size[0]} x {size[1]}"
        raise error("N517", message, help=how_to_state_size(), location=location)
    channels = _channels(port, size)
    if picture.channels and channels not in (None, picture.channels):
        message = f"the network takes {port.describe()}, which pictures in `{picture.channel_order}` do not fit"
        raise error("N506", message, help=f"leave out {option('channel_order')}", location=location)
    orders = DL4J_ORDERS | {4: "rgba"} if is_new or is_old else DL4J_ORDERS
    picture = picture.replace(channel_order=picture.channel_order or orders.get(channels))
    whole = picture.replace(size=size, channel_order=picture.channel_order or orders[len(first)])
    return Choice(whole, whole if is_new or is_old else picture, notes)


def how_to_state_size() -> str:
    return f"give the size at which the model was trained, as in {option('picture_size', '224x224')}"


def _parsed_size(given: str | int | Sequence[int] | None) -> tuple[int, int] | None:
    if given is None:
        return None
    text = str(given) if isinstance(given, str | int) else "x".join(map(str, given))
    found = re.fullmatch(r"(\d{1,9})(?: *[x,] *(\d{1,9}))?", text.strip().lower())
    height, width = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not (0 < height <= LONGEST_SIDE and 0 < width <= LONGEST_SIDE):
        remedy = f"give the height and width, each from 1 to {LONGEST_SIDE:,}, as in {option('picture_size', '48x64')}"
        raise error("N517", f"`{text}` is no size for pictures", help=remedy)
    return height, width


def _channels(port: Port, size: Sequence[int]) -> int | None:
    """The number of channels that the network takes, unless any will do."""
    if len(port.extent) == 2 or port.size is None:
        return port.size
    count, rest = divmod(port.size, math.prod(size))
    return None if port.extent or rest else count


def _sized_by_first(size: Sequence[int], location: Location) -> Diagnostic:
    message = f"the model does not record its pictures' size, so all get this one's, {size[0]} x {size[1]}"
    return Diagnostic("N517", "warning", message, help=how_to_state_size(), location=location)
