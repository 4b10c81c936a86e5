"""Picture files give the pixels that DL4J's NativeImageLoader gives."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.pictures import draw, from_dl4j, noise, pixels_for, pooled

pytestmark = pytest.mark.java


def turned(name):
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.fromarray(noise(37, 53, 3)).save(name, exif=tags)
    return name


def in_mode(mode, name):
    Image.fromarray(noise(37, 53, 4)).convert(mode).save(name)
    return name


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("size", [(16, 20), (37, 53), (80, 64)])
def test_pixels_are_those_of_native_image_loader(dl4j, size, channels):
    loader, net = dl4j.start().NativeImageLoader(*size, channels), from_dl4j(pooled(*size, channels))
    shallow = [draw(f"colour.{suffix}", noise(37, 53, 3)) for suffix in ("png", "jpg", "bmp", "tif", "webp", "ppm")]
    shallow += [draw("grey.png", noise(37, 53)), draw("alpha.png", noise(37, 53, 4)), turned("turned.jpg")]
    shallow += [in_mode("P", "palette.png"), in_mode("1", "bits.png"), in_mode("CMYK", "print.jpg")]
    deep = [draw("deep.png", noise(37, 53, 3, dtype=np.uint16)), draw("deep.tif", noise(37, 53, dtype=np.uint16))]
    for name in (*shallow, *deep):
        stream = dl4j.jpype.JClass("java.io.ByteArrayInputStream")(Path(name).read_bytes())
        expected = dl4j.to_numpy(loader.asMatrix(stream))
        # Builds of OpenCV round 16-bit values differently as they resize.
        np.testing.assert_allclose(pixels_for(net, name, picture_size=size), expected, 0, name in deep, err_msg=name)
