"""Runs a `netconf fit` command whole, and again with SIGKILL at 20 moments. Forking spares the start-up each time."""

import os
import random
import signal
import sys
import time
from pathlib import Path

from netconf_cli.main import app

KILLS = 20


def fit(name, seconds=60):
    more = f"--run {name} --resume --checkpoint-every {seconds} -o {name}.zip"
    assert not app([*sys.argv[1:], *more.split()], standalone_mode=False)


def last_write(path):
    return path.stat().st_mtime_ns if path.exists() else None


fit("whole")
moments = random.Random(0)
for number in range(KILLS):
    # The first kills come before there is a checkpoint.
    watched = Path("killed", "run.json" if number < 2 else "checkpoint.zip")
    before = last_write(watched)
    if not (child := os.fork()):
        fit("killed", seconds=0)
        os._exit(0)
    deadline = time.monotonic() + 30
    while last_write(watched) == before and time.monotonic() < deadline:
        time.sleep(0.001)
    time.sleep(moments.uniform(0, 0.02) * (number >= 2))
    os.kill(child, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
fit("killed")
