import gzip
import struct
from pathlib import Path

import numpy as np
import pytest

from netconf_runtime.data import read_data
from support.datafiles import network, network_of, refusal, whole, write

PIXELS = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)


def convolutional(height, width, channels):
    image = {"convolutional": {"height": height, "width": width, "channels": channels}}
    return network_of(
        {"input": image, "layers": [{"conv2d": {"n_out": 2, "kernel_size": [2, 2]}}, {"output": {"n_out": 2}}]}
    )


@pytest.mark.parametrize("stream", [False, True])
def test_an_npz_with_masks_and_class_numbers(stream):
    x, mask = np.ones((2, 1, 3)), np.array([[1, 1, 1], [1, 1, 0]])
    x[1, 0, 2] = np.nan
    np.savez_compressed("d.npz", features=x, labels=[1, 0], feature_mask=mask)
    batch = whole(read_data(network(1, 2, kind="rnn"), "d.npz", stream=stream))
    assert batch.label_mask.tolist() == [[0, 0, 1], [0, 1, 0]]
    assert batch.y.sum(2).tolist() == [[0, 1], [1, 0]]


def test_swapped_axes_are_pointed_out_and_an_option_states_them():
    x = np.arange(60.0).reshape(1, 10, 6)
    np.save("x.npy", x)
    net = network(6, 2, kind="rnn")
    assert "`channels_last=True`" in refusal(read_data, net, "x.npy", labelled=False)
    np.testing.assert_array_equal(whole(read_data(net, "x.npy", labelled=False, channels_last=True)).x, x.mT)


@pytest.mark.parametrize(
    ("arrays", "told"),
    [
        ({"x": [[1, 2]]}, "no `features`"),
        ({"features": [[1, 2]]}, "no array `labels`"),
        ({"features": [[1, 2]], "labels": [0, 1]}, "different numbers of examples"),
        ({"features": [[1, 2, 3]], "labels": [0]}, "needs [examples, 2]"),
        ({"features": [[1, 2], [1, np.nan]], "labels": [0, 1]}, "example 1"),
        ({"features": [[1, 1e300]], "labels": [0]}, "too large"),
        ({"features": [[1, 2]], "labels": [[0, 1]], "label_mask": [[1, 1, 1]]}, "a mask of the shape [1, 3]"),
        ({"features": [[1, 2]], "labels": [2]}, "class number from 0 to 1"),
        ({"features": np.array([[1, None]]), "labels": [0]}, "type object"),
    ],
)
def test_faulty_arrays(arrays, told):
    np.savez("d.npz", **arrays)
    assert told in refusal(read_data, network(2, 2), "d.npz")


def test_files_that_are_cut_short():
    np.save("x.npy", np.ones((50, 2)))
    np.savez("d.npz", features=np.ones((50, 2)))
    for name in ("x.npy", "d.npz"):
        assert "N508" in refusal(read_data, network(2, 2), write(name, Path(name).read_bytes()[:300]), labelled=False)


@pytest.mark.parametrize(
    ("net", "shape"),
    [
        (lambda: network(12, 2), (2, 12)),
        (lambda: convolutional(3, 4, 1), (2, 1, 3, 4)),
        (lambda: network(1, 2, kind="rnn"), (2, 1, 12)),
        (lambda: network(4, 2, kind="last"), (2, 4, 3)),
    ],
)
def test_idx_files_as_rows_images_or_steps(net, shape):
    images = write("images-idx3-ubyte.gz", gzip.compress(struct.pack(">4I", 2051, 2, 3, 4) + PIXELS.tobytes()))
    labels = write("labels-idx1-ubyte", struct.pack(">2I2B", 2049, 2, 1, 0))
    batch = whole(read_data(net(), images, labels))
    assert batch.x.shape == shape
    assert (batch.x.mT if len(shape) == 3 else batch.x).ravel().tolist() == list(range(24))
    assert batch.y.reshape(2, 2, -1)[..., -1].tolist() == [[0, 1], [1, 0]]
    assert "N513" in refusal(read_data, net(), write("cut-ubyte", struct.pack(">4I", 2051, 2, 3, 4)), labels)


def test_a_folder_for_each_class():
    image = pytest.importorskip("PIL.Image")
    for name, colour, size in (("red/a.png", "red", (4, 3)), ("blue/b.BMP", "blue", (9, 9))):
        image.new("RGB", size, colour).save(write(f"pictures/{name}", ""))
    data = read_data(convolutional(3, 4, 3), "pictures")
    assert (data.metadata.class_names, data.names) == (("blue", "red"), ["blue/b.BMP", "red/a.png"])
    assert whole(data).x.mean((2, 3)).tolist() == [[255, 0, 0], [0, 0, 255]]  # blue first, as DL4J has it
    write("pictures/red/c.jpg", "no image")
    assert "c.jpg" in refusal(read_data, convolutional(3, 4, 3), "pictures")


def test_four_channels_start_with_red_as_in_dl4j():
    pytest.importorskip("PIL.Image").new("RGB", (2, 2), (10, 20, 30)).save("a.png")
    data = read_data(convolutional(2, 2, 4), "a.png", labelled=False)
    assert whole(data).x[0, :, 0, 0].tolist() == [10, 20, 30, 255]


def test_folders_are_numbered_as_dl4j_numbers_them():
    for name in ("2", "10"):
        pytest.importorskip("PIL.Image").new("L", (2, 2)).save(write(f"pictures/{name}/a.png", ""))
    assert read_data(convolutional(2, 2, 1), "pictures").metadata.class_names == ("10", "2")
