import errno
import io
import json
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from netconf_runtime import Network
from netconf_runtime.data import read_data
from netconf_runtime.stats import read_run
from netconf_runtime.training import Listener, ScoreIterationListener, StopTraining
from netconf_runtime.training.run import Run
from netconf_runtime.training.session import Training
from support import TESTS
from support.datafiles import network, run, write, write_blobs, write_config

FIT = "fit net.json --epochs 1 --data blobs.csv --label tree --normalize standardize --batch-size 7 --validation 0.2"


@pytest.fixture(autouse=True)
def _files(_in_a_folder_of_its_own):
    write_config(2, 3, dropout=0.8)
    write_blobs()


def same_file(one, other):
    return Path(one).read_bytes() == Path(other).read_bytes()


def statistics(folder):
    with closing(sqlite3.connect(f"{folder}/stats.sqlite")) as db:
        return [db.execute(query).fetchall() for query in ("SELECT scores FROM scores", "SELECT * FROM epochs")]


def before_step(monkeypatch, iteration, action):
    step = Network.step

    def patched(net, *batch):
        if net.iteration == iteration:
            action()
        return step(net, *batch)

    monkeypatch.setattr(Network, "step", patched)


def test_ten_epochs_equal_five_a_save_and_five_more():
    run(f"{FIT} --epochs 10 -o ten.zip")
    run(f"{FIT} --epochs 5 --run r -o five.zip")
    run(f"{FIT} --epochs 10 --run r --resume -o resumed.zip")
    run(FIT.replace("net.json", "five.zip") + " --epochs 5 -o continued.zip")
    assert same_file("ten.zip", "resumed.zip")
    assert same_file("ten.zip", "continued.zip")
    assert [json.loads(line)["number"] for line in Path("r/history.jsonl").read_text().splitlines()] == list(
        range(1, 11)
    )


def test_the_seed_decides_the_order():
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run(f"{FIT} --seed {seed} -o {name}.zip")
    assert same_file("a.zip", "b.zip")
    assert not same_file("a.zip", "c.zip")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_a_checkpoint_even_without_a_run_folder(number, monkeypatch):
    run(f"{FIT} --epochs 3 --run whole -o whole.zip")
    before_step(monkeypatch, 9, lambda: signal.raise_signal(number))
    assert "batch 3 of epoch 2" in run(f"{FIT} --epochs 3 -o m.zip", status=128 + number).stderr
    assert not Path("m.zip").exists()
    assert Network.load("m.run/checkpoint.zip").iteration == 10
    run(f"{FIT} --epochs 3 -o m.zip --resume")
    assert same_file("m.zip", "whole.zip")
    assert statistics("m.run") == statistics("whole")


def test_a_second_hang_up_does_not_cut_the_checkpoint_short(monkeypatch):
    before_step(monkeypatch, 9, lambda: [signal.raise_signal(signal.SIGHUP) for _ in range(2)])
    run(f"{FIT} --epochs 3 -o m.zip", status=129)
    assert Network.load("m.run/checkpoint.zip").iteration == 10


def test_under_nohup_training_goes_on(monkeypatch):
    before_step(monkeypatch, 9, lambda: signal.raise_signal(signal.SIGHUP))
    handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        run(f"{FIT} --epochs 3 -o m.zip")
    finally:
        signal.signal(signal.SIGHUP, handler)
    assert Network.load("m.zip").epoch == 3


@pytest.mark.parametrize("rate", [0.05, 0.9, 3])
@pytest.mark.parametrize("stops", [(6, 8), (16, 18), (11, 12, 13, 24)])
def test_raising_the_epochs_keeps_the_best_of_an_unbroken_run(rate, stops):
    command = f"{FIT.removesuffix('--validation 0.2')} --set lr={rate} --keep best"
    for epochs in stops:
        run(f"{command} --epochs {epochs} --run r --resume -o raised.zip")
        run(f"{command} --epochs {epochs} -o whole.zip")
        assert same_file("raised.zip", "whole.zip")
        assert Network.load("r/best.zip").params.tolist() == Network.load("whole.zip").params.tolist()


def test_a_run_is_not_resumed_from_other_weights():
    for name, seed in (("a", 1), ("b", 2)):
        run(f"{FIT} --seed {seed} -o {name}.zip")
    for folder, first, other in (
        ("weights", f"{FIT} --weights a.zip", f"{FIT} --weights b.zip"),
        ("seed", FIT, f"{FIT} --weights b.zip"),
        ("model", FIT.replace("net.json", "a.zip"), FIT.replace("net.json", "b.zip")),
    ):
        options = f"--run {folder} --resume -o m.zip"
        run(f"{first} {options}")
        assert "other weights" in run(f"{other} {options}", status=1).stderr
        run(f"{first} {options} --epochs 2")


@pytest.mark.parametrize(
    ("change", "told"), [("--epochs 5", "past --epochs 5"), ("--keep best", "without --keep best")]
)
def test_resuming_warns_where_it_cannot_give_the_unbroken_run(change, told):
    command = f"{FIT.removesuffix('--validation 0.2')} --run r --resume -o m.zip --epochs 12"
    for _ in range(2):
        assert "N701" not in run(command).stderr
    assert told in run(f"{command} {change}").stderr


def test_a_run_that_begins_again_forgets_the_statistics_of_its_former_network():
    command = "fit net.json --data blobs.csv --label height --features 1 --epochs 99 --resume -o m.zip"
    write_config(1, 1, "values", updater={"sgd": 50})
    run(command, status=1)
    assert read_run("m.run").status.state == "stopped"
    write_config(1, 1, "values", layers=[{"output": {"n_out": 1, "activation": "identity", "loss": "mse"}}])
    run(f"{command} --normalize standardize")
    run(f"{command} --normalize standardize --run fresh")
    assert read_run("m.run").description == read_run("fresh").description
    assert statistics("m.run") == statistics("fresh")


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.slow
def test_a_run_killed_at_twenty_moments_ends_as_an_unbroken_one():
    script = TESTS / "support" / "killed_runs.py"
    subprocess.run([sys.executable, script, *f"{FIT} --epochs 70 --keep best".split()], check=True)
    assert same_file("killed.zip", "whole.zip")
    for name in ("best.zip", "checkpoint.zip", "history.jsonl"):
        assert same_file(f"killed/{name}", f"whole/{name}")
    assert sorted(path.name for path in Path("killed").iterdir()) == sorted(
        path.name for path in Path("whole").iterdir()
    )


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ("", "holds a run already"),
        ("--resume --batch-size 8", "batch size (7)"),
        ("--resume --set lr=0.5", "another configuration"),
        ("--resume --features width,height", "other data"),
    ],
)
def test_a_run_is_neither_overwritten_nor_resumed_as_another(change, told):
    run(f"{FIT} --run r -o m.zip")
    checkpoint = Path("r/checkpoint.zip").read_bytes()
    assert told in run(f"{FIT} --run r --epochs 2 -o m.zip {change}", status=1).stderr
    assert Path("r/checkpoint.zip").read_bytes() == checkpoint


@pytest.mark.parametrize(("mini_batch", "status"), [("false", 0), ("true", 1)])
def test_a_run_need_not_have_stored_an_order_of_updates_that_changes_nothing(mini_batch, status):
    """0.1.0 did not, for a file of beta2 or beta3."""
    fit = f"{FIT} --set update_order=1.0.0-beta2 --set updater=adam --set mini_batch={mini_batch} --run r -o m.zip"
    run(fit)
    stored = json.loads(Run("r").configuration.read_text())
    del stored["netconfUpdateOrder"]
    Run("r").configuration.write_text(json.dumps(stored))
    run(f"{fit} --epochs 2 --resume", status=status)
    assert Network.load("m.zip").epoch == 2 - status


def test_a_folder_in_use_is_refused():
    with Run("r").claimed():
        assert "another process" in run(f"{FIT} --run r --resume -o m.zip", status=1).stderr
    assert not any(path.exists() for path in Run("r").files)
    run(f"{FIT} --run r --resume -o m.zip")


@pytest.mark.parametrize("slip", ["--run m.zip", "--validation 20%", "--validation-labels blobs.csv"])
def test_slips_in_the_options_are_found_before_training(slip):
    run(f"{FIT} -o m.zip {slip}", status=2)
    assert not Path("m.zip").exists()


def test_a_full_disk_leaves_the_earlier_models_whole():
    resource = pytest.importorskip("resource")
    run(f"{FIT} --run r -o m.zip")
    before = {path: path.read_bytes() for path in Path().rglob("*.zip")}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        results = [run(f"{FIT} --epochs 2 -o m.zip {more}", status=1) for more in ("", "--run r --resume")]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    for result in results:
        assert "has room" in result.stderr
    assert {path: path.read_bytes() for path in Path().rglob("*.zip")} == before
    assert not list(Path().rglob("*.tmp"))


@pytest.mark.skipif(sys.platform != "linux", reason="writes to /proc, which not even root may")
@pytest.mark.parametrize("name", ["/proc/m.zip", "m" * 300 + ".zip"], ids=["forbidden", "too long"])
def test_an_output_that_cannot_be_written_is_found_before_training(name):
    message = run(f"{FIT} -o {name}", status=1).stderr
    assert message.startswith("error[N690]")


def take_away(folder):
    """Stands in for a disk that fills."""
    shutil.rmtree(folder)
    Path(folder).touch()


def test_a_model_whose_place_is_lost_is_saved_elsewhere(monkeypatch):
    run(f"{FIT} --epochs 3 -o whole.zip")
    Path("disk").mkdir()
    before_step(monkeypatch, 9, lambda: take_away("disk"))
    message = run(f"{FIT} --epochs 3 -o disk/m.zip", status=1).stderr
    assert same_file(re.search(r"saved as (\S+)", message)[1], "whole.zip")


@pytest.mark.parametrize("options", ["--run disk/r --checkpoint-every 0", "--run disk/r", "--run disk/r --resume", ""])
def test_a_run_whose_place_is_lost_goes_on_from_elsewhere(options, monkeypatch):
    command = f"{FIT} --keep best --epochs 3"
    run(f"{command} --run whole -o whole.zip")
    Path("disk").mkdir()
    if "--resume" in options:
        run(f"{FIT} --keep best {options} -o disk/m.zip")
    with monkeypatch.context() as patch:
        before_step(patch, 9, lambda: (take_away("disk"), options or signal.raise_signal(signal.SIGINT)))
        message = run(f"{command} {options} -o disk/m.zip", status=1).stderr
    folder = re.search(r"`--run (\S+) --resume`", message)[1]
    run(f"{command} --run {folder} --resume -o m.zip")
    assert same_file("m.zip", "whole.zip")
    for name in ("run.json", "configuration.json", "history.jsonl", "best.zip"):
        assert same_file(f"{folder}/{name}", f"whole/{name}")
    assert statistics(folder) == statistics("whole")


def test_tensorboards_logs_may_end_early(monkeypatch):
    def fill():
        def write(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr("tensorboard.summary.writer.record_writer.RecordWriter.write", write)

    before_step(monkeypatch, 9, fill)
    assert "logs end early: No space" in run(f"{FIT} --epochs 30 --tensorboard logs -o m.zip").stderr
    assert Network.load("m.zip").epoch == 30


def test_early_stopping_keeps_the_best_model():
    write("other.csv", "height,width,tree\n1000,0,birch\n1008,0,birch\n1000,8,cedar\n")
    command = FIT.replace("0.2", "other.csv") + " --epochs 99 --patience 3 --run r -o m.zip"
    run(command)
    scores = [json.loads(line)["validation_score"] for line in Path("r/history.jsonl").read_text().splitlines()]
    best = Network.load("m.zip")
    assert best.epoch == np.argmin(scores) + 1 == len(scores) - 3
    assert best.params.tolist() == Network.load("r/best.zip").params.tolist()
    run(f"{command} --resume")
    assert Network.load("m.zip").params.tolist() == best.params.tolist()


def test_divergence_names_the_batch_and_layer_and_keeps_a_good_model():
    write_config(1, 1, "values", updater={"sgd": 50})
    message = run("fit net.json --data blobs.csv --label height --features 1 --epochs 99 -o m.zip", status=1).stderr
    for part in ("this was batch", "layer 1", "learning rate", "m.run/last_good.zip"):
        assert part in message
    assert not Path("m.zip").exists()
    assert np.isfinite(Network.load("m.run/last_good.zip").score([[0]], [[1000]]))


def test_listeners_hear_of_each_iteration_and_may_stop_training():
    class StopAfterTwo(Listener):
        def epoch_done(self, net, history):
            if history.epoch == 2:
                raise StopTraining

    net, log = network(2, 3), io.StringIO()
    training = Training(net=net, data=read_data(net, "blobs.csv", label="tree"), epochs=9, batch_size=20)
    history = training.fit([ScoreIterationListener(4, log), StopAfterTwo()])
    assert (len(history.scores), net.epoch) == (6, 2)
    assert log.getvalue() == "".join(f"Score at iteration {n} is {history.scores[n]}\n" for n in (0, 4))


def test_arrays_train_in_batches_as_single_steps_do():
    x, y = np.random.default_rng(0).normal(size=(5, 2)), np.eye(3)[[0, 1, 2, 0, 1]]
    batched, stepped = network(2, 3), network(2, 3)
    scores = [score for part in (slice(3), slice(3, 5)) * 2 for score in stepped.fit(x[part], y[part]).scores]
    assert batched.fit(x, y, epochs=2, batch_size=3).scores == scores
    assert (batched.epoch, stepped.epoch) == (2, 0)


def test_a_model_that_the_release_cannot_hold_is_refused_before_training():
    layers = "[{locally_connected2d: {n_out: 2, kernel: 2}}, {output: 2}]"
    write("local.yaml", f"input: {{convolutional: {{height: 3, width: 3, channels: 1}}}}\nlayers: {layers}")
    np.savez("images.npz", features=np.ones((2, 1, 3, 3)), labels=np.eye(2))
    told = run("fit local.yaml --data images.npz --release beta7 -o m.zip", status=1).stderr
    assert "N302" in told
    assert "training on" not in told
