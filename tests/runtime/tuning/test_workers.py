"""Real processes that share a study."""

import functools
import json
import os
import signal
import subprocess
import sysconfig
import time
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from netconf_runtime.data import read_data
from netconf_runtime.tuning import Tuning
from support.datafiles import network, write

pytestmark = pytest.mark.slow

EPOCHS, TRIALS = 6, 4
TUNE = f"""tune net.json --data blobs.csv --label tree --normalize standardize --try lr=1e-3..0.1 --epochs {EPOCHS}
    --trials {TRIALS} --checkpoint-every 0 -o m.zip"""
# A plugin that holds a worker in its trial's third epoch, until a signal comes.
WAITS = """
import os, pathlib, signal
from netconf_runtime import Network

def waiting(net, *batch, step=Network.step):
    if net.iteration == 5:
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        pathlib.Path(f"{os.getpid()}.waits").touch()
        os.read(signals, 1)
    return step(net, *batch)

Network.step = waiting
"""


@pytest.fixture
def study():
    return Path(uuid.uuid4().hex)


@pytest.fixture
def postgres():
    """The URL of a server that lasts as long as the test."""
    tell = "echo postgresql+psycopg://$PGUSER:$PGPASSWORD@localhost:$PGPORT/$PGDATABASE; cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["pg_virtualenv", "-t", "sh", "-c", tell], **pipes) as server:
        yield next(line.strip() for line in server.stdout if "://" in line)
        server.communicate()


@pytest.fixture
def start(study):
    started = []

    def start(*more, plugin="", storage=""):
        program = [Path(sysconfig.get_path("scripts"), "netconf"), "--plugin", write(f"{len(started)}.py", plugin)]
        command = [*program, *TUNE.split(), "--study", study, *more]
        settings = {"NETCONF_STORAGE": storage, "NUMBA_NUM_THREADS": "1"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, env=os.environ | settings, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def wait_for_workers(count):
    wait_until(lambda: len([*Path().glob("*.waits")]) == count)


def ended(process, status=0):
    output, log = process.communicate(timeout=240)
    assert process.returncode == status, log
    assert "Traceback" not in log
    return [line.split() for line in output.partition("\n\n")[0].splitlines()[1:]], log


def require_each_trial_once(study, rows):
    assert sorted(row[:2] for row in rows) == [[str(number), "finished"] for number in range(TRIALS)]
    assert len({row[4] for row in rows}) == TRIALS
    histories = [path.read_text().splitlines() for path in study.glob("trial-*/history.jsonl")]
    assert [[json.loads(line)["number"] for line in each] for each in histories] == [[*range(1, EPOCHS + 1)]] * TRIALS


def require_takeover(study, start):
    """Kills one of two workers, and gives the other's log."""
    victim = start(plugin=WAITS)
    wait_for_workers(1)
    survivor = start()
    wait_until((study / f"trial-{TRIALS - 1:03}/checkpoint.zip").exists)
    began = (study / "trial-000/run.json").stat().st_mtime_ns
    victim.kill()
    rows, log = ended(survivor)
    require_each_trial_once(study, rows)
    assert [line.split()[1] for line in log.splitlines() if " running" in line] == ["1", "2", "3", "0"]
    assert (study / "trial-000/run.json").stat().st_mtime_ns == began
    return log


def test_a_killed_workers_trial_is_taken_over_from_its_checkpoint(study, start):
    require_takeover(study, start)


@pytest.mark.postgres
def test_workers_share_a_server_and_keep_its_password_to_themselves(postgres, study, start):
    log = require_takeover(study, functools.partial(start, storage=postgres))
    assert not (study / "study.sqlite").exists()
    dump = subprocess.check_output(["pg_dump", postgres.replace("+psycopg", "")])
    assert study.name.encode() in dump
    _, refusal = ended(start(storage=f"{postgres}_absent"), 1)
    assert "does not exist" in refusal
    files = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    password = urlsplit(postgres).password.encode()
    assert not any(password in each for each in (log.encode(), refusal.encode(), dump, *files))


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_helpers_stop_with_the_command_and_the_study_resumes(number, status, study, start):
    first = start("--workers", "2", plugin=WAITS)
    wait_for_workers(2)
    os.killpg(first.pid, number)
    ended(first, status)  # its pipes stay open as long as a helper lives
    rows, _ = ended(start("--workers", "2"))
    require_each_trial_once(study, rows)


@pytest.mark.parametrize("stream", [False, True])
def test_python_has_workers_too_and_hears_of_all_their_trials(stream, study):
    net, told = network(2, 3), []
    data = read_data(net, "blobs.csv", label="tree", stream=stream)
    options = {"trials": 2, "epochs": 2, "normalize": "standardize", "workers": 2}
    tuning = Tuning(net=net, data=data, space=["lr=1e-3..0.1"], folder=study, **options)
    run_trial = tuning._run

    def after_the_other_worker(trial):
        wait_until(lambda: any(result.outcome == "finished" for result in told))
        return run_trial(trial)

    tuning._run = after_the_other_worker
    tuning.search(told.append)
    assert sorted(result[:2] for result in told) == [(0, "finished"), (0, "running"), (1, "finished"), (1, "running")]


def test_a_candidate_that_kills_its_workers_is_given_up(start):
    for _ in range(3):
        ended(start(plugin="import os, netconf_runtime\nnetconf_runtime.Network.step = lambda *_: os._exit(9)"), 9)
    rows, _ = ended(start("--trials", "2"))
    assert [row[:2] for row in rows] == [["1", "finished"], ["0", "failed"]]
