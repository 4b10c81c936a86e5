import pytest

from netconf_runtime.data import read_data
from support.datafiles import network, refusal, rows_of, run, whole, write, write_config

TABLE = "a,b,kind\n1,2,x\n3,4,y\n5,6,x\n"


def stating(steps):
    return {"input": {"recurrent": {"size": 2, "length": steps}}}


@pytest.mark.parametrize("kind", ["last", "rnn"])
def test_with_one_step_each_row_is_an_example(kind, plain_numpy):
    data = read_data(network(2, 2, kind=kind, **stating(1)), write("t.csv", TABLE), label="kind")
    assert whole(data).x.tolist() == [[[1], [2]], [[3], [4]], [[5], [6]]]
    write_config(2, 2, kind=kind, **stating(1))
    run("fit net.json --data t.csv --label kind --normalize standardize --epochs 1 -o m.zip")
    assert len(rows_of(run("predict m.zip --data t.csv"))) == 3


def test_a_longer_table_is_not_taken_for_one_sequence():
    table = write("t.csv", TABLE)
    assert "window=2" in refusal(read_data, network(2, 2, kind="last", **stating(2)), table, label="kind")
    assert not read_data(network(2, 2, kind="last", **stating(3)), table, label="kind").notes
    (warning,) = read_data(network(2, 2, kind="last", **stating(4)), table, label="kind").notes
    assert "4 steps" in warning.message


def test_a_row_may_hold_the_stated_steps():
    data = read_data(network(2, 2, kind="last", **stating(2)), write("t.csv", "1,2,3,4\n5,6,7,8\n"), labelled=False)
    assert whole(data).x.shape == (2, 2, 2)
