"""Decoding and resizing picture files, on all cores."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from netconf.diagnostics import error
from netconf.pipeline.pictures import Picture
from netconf_runtime.backend.cores import core_count
from netconf_runtime.data.storage import Array
from netconf_runtime.extras import needing

if TYPE_CHECKING:
    from PIL.Image import Image

# The type that holds any pixel of such a file.
_PIXEL_TYPES = {
    **dict.fromkeys((".jpg", ".jpeg", ".bmp", ".gif", ".webp"), np.uint8),
    **dict.fromkeys((".png", ".pgm", ".ppm"), np.uint16),
    **dict.fromkeys((".tif", ".tiff"), np.float32),
}
PICTURE_SUFFIXES = tuple(_PIXEL_TYPES)
PICTURE_FORMATS = "JPEG", "PNG", "BMP", "GIF", "WEBP", "PPM", "TIFF"
_WAITING_PER_THREAD = 4


def pixel_type(files: Sequence[Path], picture: Picture) -> np.dtype[Any]:
    """A type that holds the pixels of all these files, known without opening them."""
    if picture.bits:
        return np.dtype(f"uint{picture.bits}")
    return np.result_type(*{_PIXEL_TYPES.get(path.suffix.lower(), np.float32) for path in files})


def read_pictures(files: Sequence[Path], picture: Picture) -> Iterator[Array]:
    """Yield each file's pixels as [channels, height, width]. One error names all the files that cannot be read."""
    with needing("images", "reading pictures"):
        import cv2
        from PIL.Image import DecompressionBombError

    faults = []
    for path, decoded in zip(files, _in_threads(files, picture), strict=True):
        try:
            pixels = decoded.result()
        except (OSError, ValueError, SyntaxError, DecompressionBombError, cv2.error) as problem:
            faults.append(f"{path}: {getattr(problem, 'strerror', None) or problem}")
        else:
            if not faults:
                yield pixels
    if faults:
        message = f"cannot read {len(faults):,} pictures" if len(faults) > 1 else "cannot read a picture"
        raise error("N513", message, notes=faults, help="remove each such file, or save it again")


def _in_threads(files: Sequence[Path], picture: Picture) -> Iterator[Future[Array]]:
    """Decode only a few files ahead of the caller, so that memory does not grow with their number."""
    threads, waiting = core_count(), deque[Future[Array]]()
    with ThreadPoolExecutor(threads, "netconf-pictures") as pool:
        for path in files:
            waiting.append(pool.submit(_read, path, picture))
            if len(waiting) > threads * _WAITING_PER_THREAD:
                yield waiting.popleft()
        yield from waiting


def _read(path: Path, picture: Picture) -> Array:
    import cv2
    from PIL import Image, UnidentifiedImageError

    try:
        # This reads only the header, and refuses a decompression bomb before either library unpacks it.
        opened = Image.open(path, formats=PICTURE_FORMATS)
    except UnidentifiedImageError:
        raise ValueError("it is in no known format") from None
    with opened:
        # OpenCV gives either the alpha channel or the upright picture, but not both.
        is_dl4js = picture.resizing == "bilinear" and picture.channel_order != "rgba"
        pixels = _with_opencv(path, picture) if is_dl4js else _with_pillow(opened, picture)
    pixels = _at_depth(pixels, picture.bits)
    if not np.can_cast(pixels.dtype, pixel_type([path], picture)):
        raise ValueError(f"it holds {pixels.dtype} values, where {pixel_type([path], picture)} values are expected")
    if picture.size and pixels.shape[:2] != picture.size:
        pixels = cv2.resize(pixels, picture.size[::-1], interpolation=cv2.INTER_LINEAR)
    return np.ascontiguousarray(np.atleast_3d(pixels).transpose(2, 0, 1))


def _with_opencv(path: Path, picture: Picture) -> Array:
    """Decode as NativeImageLoader does: upright, in the file's depth, and without alpha."""
    import cv2

    pixels: Array | None = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if pixels is None:
        raise ValueError("it is damaged or cut short")
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = pixels.astype(np.float32)
    from_grey = {"bgr": cv2.COLOR_GRAY2BGR, "rgb": cv2.COLOR_GRAY2RGB, "rgbx": cv2.COLOR_GRAY2RGBA}
    from_colour = {"grey": cv2.COLOR_BGR2GRAY, "rgb": cv2.COLOR_BGR2RGB, "rgbx": cv2.COLOR_BGR2RGBA}
    conversion = (from_grey if pixels.ndim == 2 else from_colour).get(picture.channel_order or "")
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _with_pillow(opened: "Image", picture: Picture) -> Array:
    """Decode to 8 bits, and resize if the resizing is one of Pillow's."""
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I"):  # 16 bits, which Pillow would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    order = picture.channel_order or ("grey" if image.mode in ("1", "L") else "bgr")
    image = image.convert({"grey": "L", "rgba": "RGBA"}.get(order, "RGB"))
    if picture.size and picture.resizing != "bilinear":
        method = Image.Resampling.NEAREST if picture.resizing == "nearest" else Image.Resampling.BILINEAR
        image = image.resize(picture.size[::-1], method)
    pixels = np.asarray(image.convert("RGBA") if order == "rgbx" else image)
    return pixels[..., ::-1] if order == "bgr" else pixels


def _at_depth(pixels: Array, bits: int | None) -> Array:
    if bits == 8 and pixels.dtype == np.uint16:
        return (pixels >> 8).astype(np.uint8)
    return pixels * np.uint16(257) if bits == 16 and pixels.dtype == np.uint8 else pixels
