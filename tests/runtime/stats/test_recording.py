import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netconf_runtime import DivergenceError, Model
from netconf_runtime.stats import StatsListener, read_run
from netconf_runtime.stats.dashboard import Dashboard
from netconf_runtime.stats.description import RunDescription
from netconf_runtime.stats.record import MOST_POINTS
from netconf_runtime.stats.storage import StatsDatabase, add_scores, rewind
from netconf_runtime.training import Listener
from support import cases
from support.datafiles import network, network_of, refusal, run, short_form, write, write_blobs, write_config
from support.recorded import blobs, lengthen, record
from support.slopes import labels_for


def noisy_dense():
    data = short_form(4, 3, dropout=0.8)
    data["layers"].insert(1, "batch_norm")
    return network_of(data), blobs(8)


def windowed():
    x, y = blobs(4 * 6)
    sequences = [each.reshape(4, 6, -1).transpose(0, 2, 1) for each in (x, y)]
    return network(4, 3, kind="rnn", tbptt=2), (*sequences, np.arange(6) < np.array([[6], [5], [6], [3]]))


@pytest.mark.parametrize("build", [noisy_dense, windowed])
def test_recording_changes_nothing_in_training(build):
    (plain, data), (watched, _), stats = build(), build(), StatsListener(every=1)
    expected = plain.fit(*data, epochs=3)
    assert watched.fit(*data, epochs=3, listeners=[stats]).scores == expected.scores
    assert np.array_equal(watched.params, plain.params)
    assert watched.step(*data) == plain.step(*data)  # so the random stream stands where it would
    found = stats.read()
    assert len(found.sampled) == len(expected.scores)
    assert found.status.examples == 3 * len(data[0])


@pytest.mark.slow
@pytest.mark.parametrize("name", cases.CASES)
def test_every_kind_of_layer_is_recorded_without_a_trace(name):
    plain, watched, stats = cases.network(name), cases.network(name), StatsListener(every=1)
    x = cases.features(plain)
    y = labels_for(plain, x)
    plain.fit(x, y, epochs=2)
    watched.fit(x, y, epochs=2, listeners=[stats])
    assert np.array_equal(watched.params, plain.params)
    assert json.loads(Dashboard([stats]).to_json())["runs"][0]["sampled"] == [0, 1]


def test_a_sample_holds_what_the_update_did():
    net, stats, (x, y) = network(4, 3), StatsListener(), blobs()
    before, gradient = net.params.copy(), net.gradient(x, y)
    net.fit(x, y, listeners=[stats])
    found, change = stats.read(), (net.params - before)[:32]
    layer, hidden = found.description.layers[1], np.tanh(x @ before[:32].reshape(8, 4).T + before[32:40])
    assert found.ratio(layer) == pytest.approx([abs(change).mean() / abs(net.params[:32]).mean()], rel=1e-5)
    assert found.spread(layer, "update") == pytest.approx([np.sqrt((change**2).mean())], rel=1e-5)
    assert found.spread(layer, "gradient") == pytest.approx([np.sqrt((gradient[:32] ** 2).mean()) / 96], rel=1e-5)
    assert found.signals["deviation"][0, :2] == pytest.approx([x.std(), hidden.std()], rel=1e-5)
    assert found.arrays["rate"] == pytest.approx(0.05)
    assert [sum(each["counts"]) for each in found.histograms[0]] == [32, 32]


def test_the_layers_of_a_cnn_are_shown_with_their_image_sizes():
    image = {"convolutional": {"height": 6, "width": 5, "channels": 1}}
    layers = [{"convolution": {"n_out": 2, "kernel_size": [3, 3]}}, {"output": 3}]
    described = RunDescription.of(network_of({"input": image, "layers": layers}))
    assert [layer.shape for layer in described.layers] == ["1 x 6 x 5", "2 x 4 x 3", "24", "3"]


def test_a_loop_of_single_steps_is_one_run():
    net, stats = network(4, 3), StatsListener()
    scores = [net.fit(*blobs(), listeners=[stats]).scores[0] for _ in range(12)]
    assert stats.read().scores.mean == pytest.approx(scores)
    assert stats.read().status.epoch == 0
    assert "another network" in refusal(network(4, 3).fit, *blobs(), listeners=[stats])


@given(st.lists(st.integers(0, 1500), max_size=4), st.integers(0, 3000))
def test_scores_come_back_however_they_were_written_and_rewound(pieces, kept):
    with StatsDatabase().transaction() as db:
        for start, count in zip(np.cumsum([0, *pieces]).tolist(), pieces, strict=False):
            add_scores(db, start, list(range(start, start + count)))
        rewind(db, kept, 0)
        blobs = [blob for (blob,) in db.execute("SELECT scores FROM scores ORDER BY iteration")]
    db.close()
    assert np.frombuffer(b"".join(blobs), "<f4").tolist() == list(range(min(kept, sum(pieces))))
    assert len(blobs) == -(-min(kept, sum(pieces)) // 1000)


def test_a_long_run_is_thinned_and_keeps_its_extremes():
    _, stats, history = record("run")
    added = lengthen(stats, 20_000)
    found = read_run("run")
    assert MOST_POINTS / 2 < len(found.scores.mean) <= MOST_POINTS
    assert (found.scores.low.min(), found.scores.high.max()) == (added.min(), np.float32(max(history.scores)))
    assert found.epochs[-1, 0] == 20_000


def test_a_folder_is_readable_while_it_is_written(monkeypatch):
    monkeypatch.setattr("netconf_runtime.stats.listener.WRITE_SECONDS", 0)
    seen = []

    class Reader(Listener):
        def epoch_done(self, net, history):
            seen.append((len((found := read_run("run")).scores.mean), found.status.state))

    with closing(StatsListener("run")) as stats:
        network(4, 3).fit(*blobs(), epochs=2, batch_size=32, listeners=[stats, Reader()])
    assert seen == [(3, "training"), (6, "training")]
    assert [path.name for path in Path("run").iterdir()] == ["stats.sqlite"]


KILLED_WRITER = """
import os, sqlite3
db = sqlite3.connect("run/stats.sqlite", isolation_level=None)
db.executescript("PRAGMA journal_mode = WAL; PRAGMA cache_size = 1; DELETE FROM epochs WHERE number > 4")
db.executescript("BEGIN; DELETE FROM scores; INSERT INTO facts VALUES ('spills', zeroblob(200000))")
os._exit(9)
"""


def test_a_writer_that_dies_loses_only_its_open_transaction():
    _, _, history = record("run")
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER], check=False).returncode == 9
    assert read_run("run").scores.mean == pytest.approx(history.scores)
    assert len(read_run("run").epochs) == 4


def test_a_resumed_run_has_the_records_of_an_unbroken_one():
    command = f"fit {write_config(2, 3)} --data {write_blobs()} --label tree --normalize standardize -o m.zip --resume"
    run(f"{command} --run whole --epochs 6")
    run(f"{command} --run parts --epochs 2")
    shutil.copy("parts/checkpoint.zip", "early.zip")
    run(f"{command} --run parts --epochs 4")
    shutil.copy("early.zip", "parts/checkpoint.zip")  # as if killed between checkpoints
    run(f"{command} --run parts --epochs 6")
    whole, parts = read_run("whole"), read_run("parts")
    assert np.array_equal(whole.scores, parts.scores)
    assert np.array_equal(whole.epochs, parts.epochs, equal_nan=True)
    assert (np.diff(parts.sampled) > 0).all()


def test_a_recorded_run_is_never_overwritten():
    record("run")
    assert "holds the statistics of a run already" in refusal(record, "run", epochs=1)
    assert read_run("run").status.iteration == 30


def test_a_failed_run_says_why():
    stats, (x, y) = StatsListener(), blobs()
    x[-1] = np.nan
    with pytest.raises(DivergenceError):
        network(4, 3).fit(x, y, batch_size=32, listeners=[stats])
    status = stats.read().status
    assert (status.state, status.iteration) == ("stopped", 2)
    assert "NaN" in status.cause


def test_training_outlives_its_storage():
    net, stats, _ = record(epochs=1)
    with stats.storage.transaction() as db:
        db.execute("PRAGMA query_only = ON")
    assert len(net.fit(*blobs(), epochs=3, listeners=[stats]).scores) == 3
    assert [(each.code, each.severity) for each in stats.advice()] == [("N720", "warning")]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 2", "a later netconf"),
        ("UPDATE samples SET arrays = x'00'", "cannot read"),
        ("UPDATE facts SET json = '{'", "cannot read"),
        ("DROP TABLE epochs", "cannot read"),
    ],
)
def test_a_damaged_run_is_refused(damage, message):
    record("run", epochs=1)
    with closing(sqlite3.connect("run/stats.sqlite")) as db:
        db.executescript(damage)
    assert message in run("report run -o report.html", status=1).stderr


def test_what_is_no_run_is_refused():
    assert "no such folder" in run("ui missing", status=1).stderr
    assert "has no stats.sqlite" in run("ui .", status=1).stderr
    assert "not a database" in run(f"ui {write('model.zip', 'PK' * 100)}", status=1).stderr


def test_tensorboard_reads_the_logs():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    command = f"fit {write_config(2, 3)} --epochs 1 --data {write_blobs()} --label tree --validation 0.2 -o m.zip"
    run(f"{command} --run run --tensorboard logs")
    logs, found = EventAccumulator("logs").Reload(), read_run("run")
    assert logs.Scalars("score/iteration")[0].value == found.opening[0]
    assert logs.Scalars("score/validation")[0].value == pytest.approx(found.epochs[0, 3])
    ratios = [event.value for event in logs.Scalars("update_ratio/layer0/W")]
    assert ratios == pytest.approx(found.ratio(found.description.layers[1]))
    assert logs.Histograms("parameters/layer0/W")[0].histogram_value.num == 16
    assert "cannot write for TensorBoard" in run(f"{command} --tensorboard m.zip", status=1).stderr


def test_a_run_with_no_set_end_is_recorded_as_such_through_its_refit():
    stats, states = StatsListener(), []
    stats.on_write.append(lambda: states.append(stats.read().status))
    Model(network(2, 3)).fit(write_blobs(), label="tree", normalize="standardize", patience=2, listeners=[stats])
    first, last = next(status for status in states if status.refit), states[-1]
    assert (first.state, first.refit, first.progress) == ("training", (0, last.epoch - 2), 0)
    assert (last.state, last.planned_epochs, last.patient_until) == ("finished", None, last.epoch)
    assert last.keeps_best
