"""What sharing a batch rests on, without MPI."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from netconf_runtime.data import read_data
from netconf_runtime.data.storage import DiskArray
from support.datafiles import network, run, whole, write, write_blobs, write_config

FIT = "fit net.json --epochs 1 --data blobs.csv --label tree -o m.zip"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def sequences():
    owners = np.repeat(np.arange(9), [2, 3, 7, 1, 7, 2, 2, 4, 3])
    frame = {"id": owners, "a": np.arange(len(owners)) + 1.0, "kind": owners % 2}
    return read_data(network(1, 2, kind="rnn"), frame, sequence_id="id", label="kind", per_sequence=True)


@given(st.integers(1, 10), st.integers(1, 4), st.integers(0, 99), st.integers(0, 2))
def test_shares_make_up_the_batch(sequences, size, ranks, seed, skip):
    order = {"shuffle": (seed,), "skip": skip}
    for batch, rows in zip(sequences.batches(size, **order), sequences.numbers(size, **order), strict=True):
        for places in filter(len, np.array_split(np.arange(len(rows)), ranks)):
            for own, all_ranks in zip(sequences.batch(rows[places], among=rows), batch, strict=True):
                assert own is None or own.shape[-1] == batch.x.shape[-1]
                np.testing.assert_array_equal(1 if own is None else own, 1 if all_ranks is None else all_ranks[places])


def test_deferred_arrays_stay_in_their_file():
    x = np.random.default_rng(0).normal(size=(9, 2))
    np.savez("data.npz", labels=np.asfortranarray(x), features=x)
    usual, deferred = (read_data(network(2, 2, "values"), "data.npz", deferred=each) for each in (False, True))
    assert isinstance(deferred.inputs[0].values, DiskArray)
    np.testing.assert_equal(whole(deferred), whole(usual))


def test_deferred_images_are_decoded_once_and_only_when_wanted():
    for number in range(4):
        Image.new("L", (2, 2), 10 * number).save(write(f"images/{number // 2}/{number}.png", ""))
    write("images/0/1.png", "another rank's")
    data = read_data(network(4, 2), "images", deferred=True)
    assert data.batch(np.array([3, 2])).x.tolist() == [[30] * 4, [20] * 4]
    write("images/1/3.png", "gone")
    assert data.batch(np.array([0, 3])).x.tolist() == [[0] * 4, [30] * 4]


def test_a_launched_process_trains_alone_only_when_told_to(monkeypatch, plain_numpy):
    write_blobs(), write_config(2, 3)
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "4")
    assert "pass --mpi" in run(FIT, status=1).stderr
    run(FIT, "--no-mpi")


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    assert 'pip install ".[mpi]"' in run(FIT, "--mpi", status=1).stderr
