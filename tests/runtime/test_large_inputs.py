"""Large models and tables are neither copied nor read more often than they must be."""

import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from netconf.layers import DenseLayer, OutputLayer
from netconf.updaters import Adam
from netconf_runtime import Model, Network
from netconf_runtime.archive import entries
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.pipeline import parsing
from netconf_runtime.data.readers import table
from netconf_runtime.training.run import Run, take_average
from netconf_runtime.training.snapshots import Snapshot
from support import small
from support.datafiles import refusal, write_blobs, write_config


def dense(width):
    return small.network(DenseLayer(n_out=width), OutputLayer(n_out=2), input=small.vectors(width), updater=Adam())


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_saving_copies_no_vector_and_loading_gives_both_back():
    net = dense(1000)
    net.updater_state = np.arange(net.plan.state_size)
    assert peak_bytes(lambda: net.save("m.zip")) < net.params.nbytes
    whole, light = Network.load("m.zip"), Network.load("m.zip", updater_state=False)
    assert np.array_equal(whole.updater_state, net.updater_state)
    assert np.array_equal(light.params, net.params)
    assert not light.updater_state.any()


def test_one_changed_weight_fails_the_checksum():
    dense(100).save("m.zip")
    data = bytearray(Path("m.zip").read_bytes())
    data[data.index(entries.COEFFICIENTS.encode()) + 9000] ^= 1
    Path("m.zip").write_bytes(data)
    assert "CRC" in str(refusal(Network.load, "m.zip"))


def test_a_checkpoint_may_have_a_mean_as_large_as_its_weights(monkeypatch):
    net, mean = dense(100), {entries.AVERAGE: bytes(10**5)}
    net.metadata = replace(net.metadata, other_entries=mean)
    net.save("m.zip")
    monkeypatch.setattr(entries, "LARGEST_REST", 10**5)
    assert Network.load("m.zip").metadata.other_entries == mean


@pytest.mark.parametrize("size", [3, 16])
def test_a_mean_of_another_size_stops_only_a_resumed_run(size):
    def taken(resumed):
        net = dense(2)
        net.metadata = replace(net.metadata, other_entries={entries.AVERAGE: bytes(size)})
        return take_average(net, resumed)

    assert taken(None) is None
    assert f"cannot use average.bin: it has {size} bytes" in str(refusal(taken, Run("run")))


def test_a_snapshot_leaves_out_a_frozen_base_but_saves_it():
    net = dense(20).transfer(freeze=0)
    before, snapshot = net.params.copy(), Snapshot.of(net)
    assert snapshot.params.size == 42
    net.step(np.ones((2, 20)), np.eye(2))
    snapshot.save(net, Path("m.zip"))
    assert not np.array_equal(net.params, before)
    snapshot.restore(net)
    assert np.array_equal(net.params, before)
    assert np.array_equal(Network.load("m.zip").params, before)


@pytest.mark.slow
def test_a_run_with_a_frozen_base_resumes_from_its_whole_mean():
    write_config(2, 3)
    write_blobs()
    start = Model("net.json", "reference").network.transfer(freeze=0)
    options = {"label": "tree", "normalize": "standardize", "patience": 2, "validation": 0.2}

    def trained(**more):
        return Model(start.with_config(start.config), "reference").fit("blobs.csv", **options, **more).network

    signals = iter([0] * 4)
    refusal(trained, run="run", stop_signal=lambda: next(signals, 2))
    with zipfile.ZipFile(Run("run").checkpoint) as file:
        assert file.getinfo(entries.AVERAGE).file_size == 8 * start.plan.size
    assert np.array_equal(trained(run="run", resume=True).params, trained().params)


def test_a_table_without_a_configuration_is_parsed_once():
    rows = (f"{row},{'ab'[row % 2]},{row * 7 % 11},{'xyz'[row % 3]}" for row in range(30))
    Path("t.csv").write_text("\n".join(["id,kind,size,tree", *rows]))
    with mock.patch.object(parsing, "_parse", wraps=parsing._parse) as parsed:
        once = Model(backend="reference").training("t.csv", label="tree", epochs=1)
    assert parsed.call_count == 1
    assert [column.name for column in once.data.metadata.features] == ["kind", "size"]
    again = Model(once.net.config, "reference").training("t.csv")
    for one, other in zip(once.data.batch(np.arange(30))[:2], again.data.batch(np.arange(30))[:2], strict=True):
        np.testing.assert_array_equal(one, other)


def test_the_numbers_of_a_wide_table_are_those_of_a_narrow_one(monkeypatch):
    Path("t.csv").write_text("a;b;c;d\n1,5;x;;-2\nNA;y;-inf;3e2\n7;x;12 kg; 0,25 \n")
    opened = table.Table.open([Path("t.csv")], DataOptions())
    requests = [parsing.Request(index, "name" if index == 1 else "number") for index in (3, 1, 0, 2)]
    wanted = [[-2, 0, 1.5, np.nan], [300, 1, np.nan, np.inf], [0.25, 0, 7, np.inf]]
    for many in (table.MANY_NUMBERS, 2):
        monkeypatch.setattr(table, "MANY_NUMBERS", many)
        np.testing.assert_array_equal(parsing.parse(opened, requests).matrix, wanted)
