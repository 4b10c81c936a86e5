from pathlib import Path

import numpy as np
import pytest

from netconf_runtime.data import read_data
from netconf_runtime.normalizers import Normalizer, Scaling
from support.datafiles import network, network_of, refusal, whole, write

# Two sequences, of 5 and 3 steps, labelled `up` and `down`.
X = [[[1, 2, 3, 4, 5]], [[9, 8, 7, 0, 0]]]
MASK = [[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]]
LONG = "id,t,v,y\nb,2,2,up\na,1,9,down\nb,1,1,up\na,2,8,down\nb,3,3,up\nb,10,5,up\nb,4,4,up\na,3,7,down\n"


def files(labels="labels/{}.csv"):
    for name, values, label in (("s2", "1\n2\n3\n4\n5\n", "up"), ("s10", "9\n8\n7\n", "down")):
        write(f"features/{name}.csv", values)
        write(labels.format(name), label)
    return "features/*.csv"


LAYOUTS = {
    "files": lambda: {"data": files(), "labels": "labels"},
    "files paired by number": lambda: {"data": files("y/label_{}.txt"), "labels": "y/*"},
    "files and one table": lambda: {"data": files(), "labels": write("y.csv", "file,y\ns10,down\nx,up\ns2.csv,up\n")},
    "rows": lambda: {"data": write("t.csv", "1,2,3,4,5,up\n9,8,7,down\n"), "label": -1},
    "padded rows": lambda: {"data": write("t.csv", "y,a,b,c,d,e\nup,1,2,3,4,5\ndown,9,8,7,,\n"), "label": "y"},
    "rows and labels": lambda: {"data": write("t.txt", "1 2 3 4 5\n9 8 7\n"), "labels": write("y.txt", "up\ndown\n")},
    "long": lambda: {
        "data": write("t.csv", LONG),
        "label": "y",
        "sequence_id": "id",
        "order_by": "t",
        "per_sequence": True,
    },
    "long and labels": lambda: {
        "data": write("t.csv", LONG),
        "labels": write("y.csv", "id,y\na,down\nb,up\n"),
        "sequence_id": "id",
        "order_by": "t",
        "features": "v",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_label_for_each_sequence_is_shaped_for_the_output(layout):
    x, y, feature_mask, label_mask = whole(read_data(network(1, 2, kind="rnn"), **LAYOUTS[layout]()))
    assert (x.tolist(), feature_mask.tolist()) == (X, MASK)
    assert label_mask.tolist() == [[0, 0, 0, 0, 1], [0, 0, 1, 0, 0]]
    assert (y[0, :, 4].tolist(), y[1, :, 2].tolist(), y.sum()) == ([0, 1], [1, 0], 2)

    x, y, _, label_mask = whole(read_data(network(1, 2, kind="last"), **LAYOUTS[layout](), stream="long" in layout))
    assert (x.tolist(), y.tolist(), label_mask) == (X, [[0, 1], [1, 0]], None)


def test_a_batch_is_padded_only_to_its_own_longest():
    _, second = read_data(network(1, 2, kind="rnn"), files(), "labels").batches(1)
    assert (second.x.shape, second.feature_mask, second.label_mask.tolist()) == ((1, 1, 3), None, [[0, 0, 1]])


def test_small_data_that_is_gathered_once_gives_the_same_batches():
    rows = "".join(f"{'1,' * (5 - row % 3)}{row},{row % 2}\n" for row in range(11))
    data, _ = read_data(network(1, 2, kind="rnn"), write("t.csv", rows), label=-1).split(0.2)
    normalizer = Normalizer((Scaling.of_pixels(),))
    held = data.scaled_if_small(normalizer).batches(2, shuffle=(5,))
    np.testing.assert_equal(list(held), list(data.batches(2, normalizer=normalizer, shuffle=(5,))))


def test_each_file_has_its_own_title_and_column_order():
    write("s/0.csv", "Sensor 1\na,b,y\n1,2,0\n3,4,1\n")
    write("s/1.csv", "B;Y;A\r\n6;1;5\r\n8;0;7\r\n")
    assert whole(read_data(network(2, 2, kind="rnn"), "s", label="y")).x.tolist() == [
        [[1, 3], [2, 4]],
        [[5, 7], [6, 8]],
    ]


@pytest.mark.parametrize(("text", "told"), [("9\nx\n7\n", "s10.csv:2:1"), ("", "s10.csv"), ("9,1\n8,1\n", "s10.csv")])
def test_a_fault_names_its_file(text, told):
    pattern = files()
    write("features/s10.csv", text)
    assert told in refusal(read_data, network(1, 2, kind="rnn"), pattern, "labels")


@pytest.mark.parametrize(("separator", "stream"), [(",", False), (" ", True)])
def test_many_small_files_keep_their_own_steps(separator, stream):
    for number in range(40):
        rows = "".join(f"\r\n{number}{separator}{step}" for step in range(1 + number % 3))
        write(f"s/{number}.csv", f"\ufeffa{separator}b{rows}" + "\n" * (number % 3))
    net = network(2, 2, kind="rnn")
    x, _, mask, _ = whole(read_data(net, "s", labelled=False, stream=stream))
    assert (x[:, 0, 0].tolist(), mask.sum(1).tolist()) == (list(range(40)), [1 + number % 3 for number in range(40)])
    write("s/7.csv", Path("s/7.csv").read_text() + f"7{separator}x")
    assert "7.csv:4:2" in refusal(read_data, net, "s", labelled=False)


def test_a_gap_inside_a_row_is_no_zero():
    assert "t.csv:2:2" in refusal(
        read_data, network(1, 2, kind="rnn"), write("t.csv", "1,2,3,4,0\n1,,3,4,1\n"), label=-1
    )


def test_windows_predict_the_next_row():
    path = write("t.csv", "day,v\n" + "".join(f"2024-01-0{day},{day}\n" for day in range(6, 0, -1)))
    data = read_data(network(1, 1, "values", "rnn"), path, window=3, order_by="day")
    assert whole(data).x[:, 0].tolist() == [[1, 2, 3], [2, 3, 4], [3, 4, 5]]
    assert whole(data).y[:, 0].tolist() == [[2, 3, 4], [3, 4, 5], [4, 5, 6]]
    training, validation = data.split(0.34)
    scored = whole(validation.for_scoring())
    assert scored.y[:, 0][scored.label_mask == 1].tolist() == [6]
    assert whole(training).y.max() == 5
    flat = whole(read_data(network(3, 1, "values"), path, window=3, order_by="day"))
    assert (flat.x[0].tolist(), flat.y.ravel().tolist()) == ([1, 2, 3], [4, 5, 6])
    assert "no window of 6" in refusal(read_data, network(1, 1, "values", "rnn"), path, window=6, order_by="day")


@pytest.mark.parametrize("saved", ["ab\nca", "ab\nca\n", "\ufeffab\r\nca\r\n\r\n"])
@pytest.mark.parametrize("stream", [False, True])
def test_each_character_is_labelled_with_the_next(saved, stream):
    data = read_data(network(4, 4, kind="rnn"), write("t.txt", saved), text=True, window=3, stream=stream)
    x, y, mask, _ = whole(data)
    letters = np.array(data.metadata.vocabulary)
    assert ["".join(letters[each.argmax(1)][mask == 1]) for each in (x, y)] == ["ab\nca", "b\ncaa"]


def test_text_that_does_not_fit():
    path = write("t.txt", "ab\ncd")
    assert "`input`), and the last layer's `nout` to 5" in refusal(
        read_data, network(4, 4, kind="rnn"), path, text=True
    )
    assert "t.txt:2:2" in refusal(read_data, network(4, 4, kind="rnn"), path, text=True, characters="abc\n")
    assert "one sequence to one sequence" in refusal(read_data, network(5, 5), path, text=True)


def test_an_embedding_and_a_sparse_loss_get_numbers():
    layers = [
        {"embedding_sequence": {"n_in": 3, "n_out": 2}},
        {"rnn_output": {"n_in": 2, "n_out": 3, "loss": "sparse_mcxent"}},
    ]
    net = network_of({"layers": layers})
    batch = whole(read_data(net, write("t.txt", "acb"), text=True))
    assert (batch.x.ravel().tolist(), batch.y.ravel().tolist()) == ([0, 2, 1], [2, 1, 0])
    assert np.isfinite(net.score(*batch))
