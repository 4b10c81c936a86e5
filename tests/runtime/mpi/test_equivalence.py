"""Two and three ranks against one process, on every kind of data."""

import contextlib
import json
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from netconf_runtime import Network
from netconf_runtime.layers.parameters import view
from netconf_runtime.stats import read_run
from support import TESTS
from support.datafiles import TASKS, run, short_form, write, write_blobs

pytestmark = pytest.mark.mpi

BLOBS = "--data blobs.csv --label tree --normalize standardize"
STEPS = "--data steps.csv --sequence-id id --label kind --normalize standardize"
PENALTIES = {
    "l1": 0.01,
    "l2": 0.05,
    "gradient_normalization": "ClipL2PerLayer",
    "gradient_normalization_threshold": 0.3,
}
OUTPUT = {"output": {"n_out": 3, **TASKS["classes"]}}
IMAGE = {"input": {"convolutional": {"height": 4, "width": 5, "channels": 3}}}
IMAGE["layers"] = [{"conv2d": {"n_out": 2, "kernel_size": 2, "activation": "tanh"}}, OUTPUT]
AUTOENCODER = {"autoencoder": {"n_out": 4, "activation": "tanh", "corruption_level": 0}}


def behind(*layers, **settings):
    return short_form(2, 3, layers=[{"dense": {"n_out": 4, "activation": "tanh"}}, *layers], **settings)


# Shares are unequal, and most last batches hold one example, which leaves some ranks without any.
EXACT = {
    "table": (short_form(2, 3, **PENALTIES), f"{BLOBS} --validation 0.2 --batch-size 7 --run NAME"),
    "streamed": (short_form(2, 3), f"{BLOBS} --stream --batch-size 5 --validation others.csv"),
    "stopping": (short_form(2, 3, updater={"adam": 1}), f"{BLOBS} --validation 0.3 --patience 1 --epochs 30"),
    "summed": (short_form(2, 3, mini_batch=False), f"{BLOBS} --batch-size 100 --validation 0.2"),
    "frozen": (behind(OUTPUT), f"{BLOBS} --freeze 0 --batch-size 2"),
    "pretrained": (behind(AUTOENCODER, OUTPUT), f"{BLOBS} --pretrain --batch-size 10"),
    "masks": (short_form(2, 3, kind="rnn"), f"{STEPS} --batch-size 4"),
    "truncated": (short_form(2, 3, kind="rnn", tbptt=3, **PENALTIES), f"{STEPS} --batch-size 4"),
    "last_label": (short_form(2, 3, kind="rnn", tbptt=3), f"{STEPS} --per-sequence --batch-size 5 --validation 0.2"),
    "last_step": (short_form(2, 3, kind="last"), f"{STEPS} --batch-size 4 --no-shuffle"),
    "windows": (short_form(1, 1, "values", "rnn"), "--data blobs.csv --features width --window 4 --validation 0.2"),
    "forecast": (None, "--data series.csv --label v --ahead 4 --validation 0.2"),
    "weighted": (short_form(2, 3), f"{BLOBS} --class-weight ash=3 --validation 0.2"),
    "text": (short_form(4, 4, kind="rnn", tbptt=2), "--text text.txt --window 5 --batch-size 4"),
    "by_heart": (short_form(4, 4, kind="rnn"), "--text text.txt"),
    "npz": (short_form(2, 3, kind="rnn", tbptt=4), "--data arrays.npz --batch-size 4"),
    "packed": (short_form(2, 3, kind="rnn"), "--data packed.npz --batch-size 4"),
    "npy": (short_form(2, 3, kind="last"), "--data x.npy --labels y.npy --batch-size 4"),
    "idx": (short_form(6, 3), "--data x-ubyte --labels y.npy --batch-size 4"),
    "images": (short_form(2, 3, **IMAGE), "--data images --batch-size 4"),
}
SPECIAL = {
    "normalized": (behind({"batch_norm": {"decay": 0}}, OUTPUT), f"{BLOBS} --batch-size 100 --epochs 1"),
    "narrow": (behind({"batch_norm": {}}, OUTPUT), f"{BLOBS} --batch-size 3"),
    "centers": (behind({"center_loss_output": OUTPUT["output"]}), BLOBS),
    "dropout": (
        short_form(
            400, 1, "values", updater={"sgd": 0.001}, dropout=0.5, layers=[{"output": {"n_out": 1, **TASKS["values"]}}]
        ),
        "--data ones.npz --batch-size RANKS --epochs 1",
    ),
    "bad_mask": (short_form(2, 3, kind="rnn", tbptt=4), "--data bad_mask.npz --batch-size 13 --no-shuffle"),
    "diverging": (
        short_form(1, 1, "values", layers=[{"output": {"n_out": 1, **TASKS["values"]}}]),
        "--data huge.npz --no-shuffle",
    ),
}


def write_data():
    random = np.random.default_rng(0)
    write_blobs(rows=61)
    write_blobs("others.csv", rows=2500, seed=1)
    write("series.csv", "t,v\n" + "".join(f"{t},{t % 6 + t / 9 + t * t % 7 / 9:.3f}\n" for t in range(90)))
    write("text.txt", "".join(random.choice([*"abcd"], 43)))
    owners = np.repeat(np.arange(13), [2, 3, 11, 1, 9, 2, 2, 4, 3, 3, 3, 3, 7])
    lines = [f"{owner},{random.normal()},{random.normal()},{random.choice([*'xyz'])}" for owner in owners]
    write("steps.csv", "\n".join(["id,a,b,kind", *lines]))
    x, y, mask = random.normal(size=(13, 2, 9)), np.arange(13) % 3, np.arange(9) < random.integers(1, 10, (13, 1))
    np.savez("arrays.npz", features=x, labels=y, feature_mask=mask)
    np.savez_compressed("packed.npz", features=x, labels=y, feature_mask=mask)
    np.savez("bad_mask.npz", features=x, labels=y, feature_mask=mask * np.r_[[1] * 12, 2][:, None])
    np.savez("ones.npz", features=np.ones((2, 400)), labels=np.full((2, 1), 50.0))
    np.savez("huge.npz", features=np.ones((6, 1)), labels=np.r_[[0] * 5, 1e200][:, None])
    np.save("x.npy", x)
    np.save("y.npy", y)
    write("x-ubyte", struct.pack(">4I", 0x803, 13, 2, 3) + random.bytes(13 * 6))
    for number, kind in enumerate(y):
        Image.fromarray(random.integers(0, 256, (4, 5 + number, 3), np.uint8)).save(
            write(f"images/{kind}/{number}.png", "")
        )


def command(name, ranks):
    config, options = (EXACT | SPECIAL)[name]
    file = write(f"{name}.yaml", json.dumps(config)) if config else ""
    options = options.replace("NAME", f"{name}{ranks}").replace("RANKS", str(ranks))
    return f"fit {file} --set dtype=double --epochs 3 {options} -o {name}{ranks}.zip"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, mpiexec):
    with contextlib.chdir(tmp_path_factory.mktemp("ranks")):
        write_data()
        for ranks in (2, 3):
            write("commands", "\n".join(command(name, ranks) for name in EXACT | SPECIAL))
            job = mpiexec("-n", ranks, "python", TESTS / "support/over_mpi.py", "commands")
            assert (job.returncode, job.stdout, job.stderr) == (0, "", "")
        return Path.cwd()


@pytest.fixture(autouse=True)
def _in_the_folder(folder, monkeypatch, plain_numpy):
    monkeypatch.chdir(folder)


def outcome(name, ranks):
    return json.loads(Path(f"{name}{ranks}.json").read_text())


@pytest.mark.parametrize("name", EXACT)
def test_ranks_give_the_model_of_one_process(name):
    printed, alone = run(command(name, 1)).stdout, Network.load(f"{name}1.zip")
    assert alone.dtype == np.float64
    for ranks in (2, 3):
        assert outcome(name, ranks)[:2] == [0, printed]
        shared = Network.load(f"{name}{ranks}.zip")
        assert (shared.config, shared.metadata) == (alone.config, alone.metadata)
        np.testing.assert_allclose(shared.params, alone.params, rtol=1e-9, atol=1e-11)
        np.testing.assert_allclose(shared.updater_state, alone.updater_state, rtol=1e-9, atol=1e-11)
    if name == "table":
        one, three = read_run("table1"), read_run("table3")
        assert three.status.examples == one.status.examples
        np.testing.assert_allclose(three.epochs, one.epochs, rtol=1e-9)
        np.testing.assert_allclose(three.arrays["gradient"], one.arrays["gradient"], rtol=1e-5)


def test_running_means_are_those_of_the_whole_batch():
    run(command("normalized", 1))
    nets = [Network.load(f"normalized{ranks}.zip") for ranks in (1, 2, 3)]
    one, *others = (view(net.params, next(p for p in net.plan.params if p.name == "mean")) for net in nets)
    assert one.all()
    np.testing.assert_allclose(others, [one, one], rtol=1e-9)


def test_each_rank_drops_other_inputs():
    """With one example on each of two ranks, a quarter of the weights see neither. With the same draws, half would."""
    trained = Network.load("dropout2.zip")
    assert 0.17 < (trained.params == Network(trained.config).params).mean() < 0.33


@pytest.mark.parametrize(("name", "words"), [("narrow", "two examples on each rank"), ("centers", "batch as a whole")])
def test_what_shares_cannot_add_up_to_is_refused(name, words):
    status, _, told = outcome(name, 2)
    assert status == 1
    assert "N741" in told
    assert words in told


@pytest.mark.parametrize(("name", "words"), [("bad_mask", "the feature mask holds 2"), ("diverging", "the loss of")])
@pytest.mark.parametrize("ranks", [2, 3])
def test_a_fault_in_the_last_share_is_told_by_rank_0(name, words, ranks):
    status, _, told = outcome(name, ranks)
    assert status == 1
    assert words in told
    assert f"this was on rank {ranks - 1}" in told
    assert not Path(f"{name}{ranks}.zip").exists()
