"""The command under `mpiexec`: starting, failing, stopping and resuming."""

import json
from pathlib import Path

import numpy as np
import pytest

from netconf_runtime import Network
from netconf_runtime.backend.cores import THREADS, core_count
from support import ROOT, TESTS
from support.datafiles import run, write, write_blobs, write_config

pytestmark = pytest.mark.mpi

FIT = "fit net.json --set dtype=double --data blobs.csv --label tree --normalize minmax --batch-size 7 --epochs 4"
MISHAP = """
import os, signal
from mpi4py.MPI import COMM_WORLD as world
from netconf_runtime.engine.core import Engine

def train(engine, *arguments, usual=Engine.train):
    if engine.iteration == 12 and world.rank in {ranks}:
        {action}
    return usual(engine, *arguments)

Engine.train = train
"""
TWO_GPUS = """
from support.cupy_double import install, module

install()
module.cuda.runtime.getDeviceCount = lambda: 2
module.cuda.runtime.setDevice = lambda number: print("GPU", number)
"""


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_blobs()
    write_config(2, 3)


@pytest.fixture
def fit(mpiexec):
    def launch(count, options, action="pass", ranks=()):
        write("mishap.py", MISHAP.format(action=action, ranks=ranks))
        return mpiexec(
            "-n", count, "netconf", "--plugin", "mishap.py", *f"{FIT} --mpi --backend reference {options}".split()
        )

    return launch


def assert_as_unbroken(model):
    run(f"{FIT} -o whole.zip")
    np.testing.assert_allclose(Network.load(model).params, Network.load("whole.zip").params, rtol=1e-9)


def test_the_compiled_kernels_give_the_model_of_one_process_and_one_rank_speaks(mpiexec):
    job = mpiexec("-n", 2, "netconf", *FIT.split(), "--mpi", "-o", "m.zip")
    assert job.returncode == 0, job.stderr
    assert job.stderr.count("wrote m.zip") == job.stderr.count("2 ranks") == 1
    assert_as_unbroken("m.zip")


@pytest.mark.parametrize(
    ("options", "status", "words"), [("--label height,nothing", 1, "error[N5"), ("--epoch 2", 2, "No such option")]
)
def test_an_error_that_all_ranks_meet_is_told_once(fit, options, status, words):
    job = fit(2, f"{options} -o m.zip")
    assert (job.returncode, job.stderr.count(words)) == (status, 1), job.stderr


@pytest.mark.parametrize(("other", "code"), [(None, "N501"), (59, "N743")])
def test_a_machine_that_lacks_the_data_or_has_other_data_is_named(mpiexec, other, code):
    Path("elsewhere").mkdir()
    if other:
        write_blobs("elsewhere/blobs.csv", rows=other)
    words = ["netconf", *FIT.split(), "--mpi", "-o", "m.zip"]
    job = mpiexec("-n", 1, *words, ":", "-n", 1, "-wdir", "elsewhere", *words)
    assert job.returncode == 1
    assert code in job.stderr
    assert "rank 1" in job.stderr


@pytest.mark.parametrize("ranks", [(0, 1), (1,)])
def test_sigterm_leaves_a_checkpoint_for_any_number_of_ranks(fit, plain_numpy, ranks):
    stopped = fit(2, "-o m.zip", "os.kill(os.getpid(), signal.SIGTERM)", ranks)
    assert (stopped.returncode, stopped.stderr.count("stopped by SIGTERM after batch 4 of epoch 2")) == (143, 1)
    if len(ranks) == 1:
        run(f"{FIT} --resume -o m.zip")
    else:
        assert fit(3, "--resume -o m.zip").returncode == 0
    assert_as_unbroken("m.zip")


@pytest.mark.parametrize(
    ("action", "words"),
    [("1 / 0", "a rank failed with ZeroDivisionError"), ("os.kill(os.getpid(), signal.SIGKILL)", "Killed")],
)
def test_a_rank_that_fails_ends_the_job_and_the_run_can_be_resumed(fit, plain_numpy, action, words):
    failed = fit(2, "--run run --checkpoint-every 0 -o m.zip", action, (1,))
    assert failed.returncode
    assert words in failed.stdout + failed.stderr
    assert Network.load("run/checkpoint.zip").iteration == 12
    run(f"{FIT} --run run --resume -o m.zip")
    assert_as_unbroken("m.zip")


def test_dropout_resumes_exactly_on_the_same_number_of_ranks(fit):
    write_config(2, 3, dropout=0.8)
    assert fit(2, "-o whole.zip").returncode == 0
    assert fit(2, "-o m.zip", "os.kill(os.getpid(), signal.SIGINT)", (0, 1)).returncode == 130
    assert fit(2, "--resume -o m.zip").returncode == 0
    np.testing.assert_array_equal(Network.load("m.zip").params, Network.load("whole.zip").params)


def test_the_ranks_of_a_machine_share_its_cores(fit, monkeypatch):
    monkeypatch.delenv(THREADS, raising=False)
    action = "import numba; open(f'{world.rank}.json', 'w').write(str(numba.config.NUMBA_NUM_THREADS))"
    assert fit(2, "-o m.zip", action, (0, 1)).returncode == 0
    assert [json.loads(Path(f"{rank}.json").read_text()) for rank in (0, 1)] == [max(core_count() // 2, 1)] * 2


@pytest.mark.cuda
def test_each_rank_takes_its_own_gpu(mpiexec, monkeypatch, plain_numpy):
    monkeypatch.setenv("PYTHONPATH", str(TESTS))
    write("two_gpus.py", TWO_GPUS)
    job = mpiexec("-n", 2, "netconf", "--plugin", "two_gpus.py", *f"{FIT} --mpi --backend cupy -o m.zip".split())
    assert (job.returncode, job.stdout) == (0, "GPU 1\n"), job.stderr
    assert_as_unbroken("m.zip")


def test_the_documented_program_runs(mpiexec):
    Path("examples").symlink_to(ROOT / "examples")
    write("train.py", (ROOT / "docs/mpi.md").read_text().split("```py\n")[1].split("```")[0])
    job = mpiexec("-n", 2, "python", "train.py")
    assert job.returncode == 0, job.stderr
    assert Network.load("pumps.zip").epoch == 50


def test_processes_that_would_each_train_alone_are_refused(mpiexec):
    job = mpiexec("-n", 2, "netconf", *FIT.split(), "-o", "m.zip")
    assert job.returncode
    assert "pass --mpi" in job.stderr
    assert not Path("m.zip").exists()
