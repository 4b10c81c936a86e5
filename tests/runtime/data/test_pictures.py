import struct
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from netconf.pipeline.pictures import Picture
from netconf_runtime import Network
from netconf_runtime.archive import DataLayout
from netconf_runtime.data import read_data
from netconf_runtime.data.scaling import normalizer_for
from netconf_runtime.export import export
from netconf_runtime.keras import import_keras
from netconf_runtime.normalizers import Normalizer, Scaling
from support.datafiles import network, network_of, refusal, rows_of, run, whole, write
from support.pictures import draw, from_dl4j, noise, pixels_for, pooled

pytestmark = pytest.mark.usefixtures("plain_numpy")


def two_classes(first, second):
    draw("pictures/a/1.png", first), draw("pictures/b/2.png", second)
    return "pictures"


def flattened(height, width, channels, kind="convolutional"):
    image = {kind: {"height": height, "width": width, "channels": channels}}
    return network_of({"input": image, "layers": [{"conv2d": {"n_out": 2, "kernel_size": 2}}, {"output": 2}]})


@settings(max_examples=10, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(1, 12), st.integers(1, 12), st.sampled_from([1, 3, 4]), st.booleans()),
        min_size=2,
        max_size=3,
    ),
    st.booleans(),
)
def test_a_picture_depends_on_no_other_file(kinds, stream):
    net = from_dl4j(pooled(4, 5, 3))
    names = [
        draw(f"{number}.png", noise(*shape, dtype=np.uint16 if deep else np.uint8))
        for number, (*shape, deep) in enumerate(kinds)
    ]
    alone = [pixels_for(net, name, picture_size="4x5")[0] for name in names]
    np.testing.assert_equal(pixels_for(net, names, picture_size="4x5", stream=stream), alone)


@pytest.mark.parametrize(
    ("net", "shape"),
    [(lambda: pooled(4, 5, 3), (3, 4, 5)), (lambda: from_dl4j(flattened(4, 5, 1, "convolutional_flat")), (20,))],
)
def test_pictures_get_the_size_that_the_network_states(net, shape):
    assert pixels_for(net(), two_classes(noise(9, 9), noise(3, 7, 3))).shape == (2, *shape)


def test_a_size_that_nothing_states_is_asked_for():
    net, folder = from_dl4j(pooled(4, 5, 3)), two_classes(noise(9, 9), noise(3, 7))
    assert pixels_for(net, "pictures/a").shape == (1, 3, 9, 9)
    assert "picture_size" in refusal(read_data, net, folder)
    assert "picture_size" in refusal(pixels_for, from_dl4j(flattened(4, 5, 3)), "pictures/a")


@pytest.mark.parametrize(
    "options", [{"picture_size": "0x3"}, {"picture_size": 10**6}, {"resizing": "cubic"}, {"channel_order": "grey"}]
)
def test_bad_options_are_refused(options):
    assert "help" in refusal(pixels_for, pooled(4, 5, 3), draw("a.png", noise(4, 5)), **options)


def test_the_model_stores_its_options():
    folder = two_classes(noise(9, 9, 3), noise(3, 7, 3))
    pooled(4, 5, 3).save("new.zip")
    options = "--picture-size 6x7 --channel-order rgb --resizing nearest --pixel-scale -1..1"
    run(f"fit new.zip --data {folder} {options} --epochs 1 -o m.zip")
    net = Network.load("m.zip")
    assert net.metadata.picture == Picture(size=(6, 7), channel_order="rgb", resizing="nearest", bits=8)
    x = np.asarray(Image.open("pictures/b/2.png").resize((7, 6), Image.Resampling.NEAREST)).transpose(2, 0, 1)
    (row,) = rows_of(run("predict m.zip --data pictures/b"))
    assert float(row["p_a"]) == pytest.approx(net.output(x[None] / 127.5 - 1)[0, 0], abs=1e-5)
    assert "no effect" in run("predict m.zip --data pictures/b --pixel-scale none").stderr


def test_a_new_model_gets_all_files_at_one_depth():
    net = pooled(2, 2, 1)
    data = read_data(net, two_classes(np.full((2, 2), 65535, np.uint16), np.full((2, 2), 255, np.uint8)))
    normalizer, _ = normalizer_for(net, data)
    assert (normalizer.transform(whole(data).x) == 1).all()


def test_alpha_is_kept_unless_dl4j_trained_the_model():
    net, folder = pooled(2, 2, 4), two_classes(*[np.full((2, 2, 4), [10, 20, 30, 40], np.uint8)] * 2)
    assert whole(read_data(net, folder)).x[0, :, 0, 0].tolist() == [30, 20, 10, 40]
    assert whole(read_data(from_dl4j(net), folder)).x[0, :, 0, 0].tolist() == [30, 20, 10, 255]


def test_models_that_record_no_picture_are_read_as_they_were_trained():
    net, folder = pooled(4, 5, 1), two_classes(noise(6, 6, dtype=np.uint16), noise(20, 30))
    net.metadata = replace(net.metadata, layout=DataLayout("images"))
    data = read_data(net, folder)
    expected = (
        noise(6, 6, dtype=np.uint16) >> 8,
        Image.fromarray(noise(20, 30)).resize((6, 6), Image.Resampling.BILINEAR),
    )
    np.testing.assert_equal(whole(data).x[:, 0], np.array(expected))
    assert [note.code for note in data.notes] == ["N517"]


def test_a_run_that_records_no_picture_is_resumed():
    two_classes(noise(6, 6), noise(20, 30)), pooled(6, 6, 1).save("new.zip")
    fit = "fit new.zip --data pictures --run m.run"
    run(f"{fit} --resizing antialiased --epochs 1 -o m.zip")
    checkpoint = Network.load("m.run/checkpoint.zip")
    checkpoint.metadata = replace(checkpoint.metadata, picture=None)
    checkpoint.save("m.run/checkpoint.zip")
    run(f"{fit} --resume --epochs 2 -o later.zip")
    assert Network.load("later.zip").metadata.picture.resizing == "antialiased"


def test_one_error_names_all_unreadable_pictures():
    folder = two_classes(noise(40, 40), noise(40, 40))
    for name in ("cut.png", "cut.jpg"):
        write(f"pictures/b/{name}", Path(draw(name, noise(64, 64, 3))).read_bytes()[:2000])
    header = b"IHDR" + struct.pack(">2I5B", 20_000, 20_000, 8, 0, 0, 0, 0)
    png = Path("pictures/a/1.png").read_bytes()
    write("pictures/a/0-bomb.png", png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    write("pictures/a/text.jpg", "no picture")
    told = refusal(read_data, pooled(4, 5, 3), folder)
    assert all(words in told for words in ("4 pictures", "cut.png", "cut.jpg", "text.jpg", "178956970 pixels"))


def test_transfer_keeps_the_picture_but_for_a_size_that_changes():
    net = pooled(4, 5, 3)
    net.metadata = replace(net.metadata, picture=Picture(size=(4, 5), channel_order="rgb"))
    assert net.transfer(outputs=3).metadata.picture == net.metadata.picture
    assert net.transfer(pooled(8, 8, 3).config).metadata.picture == Picture(channel_order="rgb")
    assert net.transfer(pooled(4, 5, 1).config).metadata.picture is None


@pytest.mark.parametrize(("brightest", "divisor"), [(None, 255), (255, 1), (0.5, 255)])
def test_a_keras_model_gets_red_first_and_is_scaled_once(brightest, divisor):
    source = flattened(4, 5, 3)
    source.normalizer = brightest and Normalizer((Scaling.of_pixels(brightest),))  # exported as a Rescaling
    export(source, "m.keras", check=False)
    import_keras("m.keras").save("m.zip")
    red_first = noise(4, 5, 3)
    draw("a.png", red_first[..., ::-1])
    write("row.csv", ",".join(map(str, red_first.ravel() / divisor)))
    expected = source.predict(red_first.transpose(2, 0, 1)[None] / divisor)[0, 0]
    for name in ("a.png", "row.csv"):
        (row,) = rows_of(run(f"predict m.zip --data {name}"))
        assert float(row["p_0"]) == pytest.approx(expected, abs=1e-5)


def test_a_table_with_a_picture_in_each_row():
    pixels, net = noise(2, 3, 4, 5), from_dl4j(flattened(4, 5, 3))
    np.savetxt("rows.csv", pixels.reshape(2, -1), "%d", ",")
    assert "picture_size" in refusal(pixels_for, net, "rows.csv")
    np.testing.assert_equal(pixels_for(net, "rows.csv", picture_size=(4, 5)), pixels)
    np.testing.assert_equal(pixels_for(flattened(4, 5, 3), "rows.csv"), pixels)


def test_options_for_pictures_do_nothing_to_a_table():
    table = write("a.csv", "1,2\n3,4\n")
    assert "no effect" in refusal(read_data, network(2, 2), table, labelled=False, resizing="nearest")
