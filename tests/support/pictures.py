"""Picture files that the tests draw, and networks that take them."""

import cv2
import numpy as np

from netconf_runtime import Network
from netconf_runtime.data import read_data
from support.datafiles import network_of, whole, write


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def draw(name, pixels):
    """Writes pixels that are [height, width] or [height, width, channels], blue first."""
    assert cv2.imwrite(str(write(name, "")), pixels)
    return name


def pooled(height, width, channels):
    """A network whose layers take any size."""
    image = {"convolutional": {"height": height, "width": width, "channels": channels}}
    convolution = {"conv2d": {"n_out": 2, "kernel_size": [2, 2]}}
    return network_of({"input": image, "layers": [convolution, {"GlobalPoolingLayer": {}}, {"output": 2}]})


def from_dl4j(net):
    """The network as DL4J would have stored it after training: without the type of its input."""
    return Network(net.config.replace(iteration_count=1).with_input_types(None), "numpy", net.params)


def pixels_for(net, path, **options):
    return whole(read_data(net, path, labelled=False, **options)).x
