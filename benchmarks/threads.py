"""A training step on various numbers of threads, on an idle machine and with a busy process on each core."""

import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack

from netconf_runtime.backend.cores import THREADS, core_count
from timing import ROUNDS, SECONDS_PER_ROUND

WORKLOADS = ("uci", "mlp", "lenet", "text")
SECONDS = 1.0


def measure(name: str) -> tuple[float, float]:
    """Milliseconds of wall and CPU time for a step. These are means, since a median would hide the stalls."""
    import workloads

    work = workloads.load(name)
    work.net.step(work.x, work.y)
    for seconds in (SECONDS_PER_ROUND, SECONDS):
        steps, wall, cpu = 0, time.perf_counter(), time.process_time()
        while time.perf_counter() < wall + seconds:
            work.net.step(work.x, work.y)
            steps += 1
    return 1000 * (time.perf_counter() - wall) / steps, 1000 * (time.process_time() - cpu) / steps


def in_a_process(threads: int) -> list[list[float]]:
    environment = os.environ | {THREADS: str(threads), "OPENBLAS_NUM_THREADS": "1"}
    times: list[list[float]] = json.loads(subprocess.check_output([sys.executable, __file__, "-"], env=environment))
    return times


def compare(title: str, counts: list[int]) -> None:
    rounds = [{count: in_a_process(count) for count in counts} for _ in range(ROUNDS)]
    print(f"{title}: wall time and CPU time, against those of one thread")
    for count in counts[1:]:
        ratios = [
            [statistics.median(each[count][index][kind] / each[1][index][kind] for each in rounds) for kind in (0, 1)]
            for index in range(len(WORKLOADS))
        ]
        cells = (f"{name} {wall:.2f} {cpu:.2f}" for name, (wall, cpu) in zip(WORKLOADS, ratios, strict=True))
        print(f"{count:3} threads", *cells, sep="    ")


def main() -> None:
    counts = sorted({1, 2, 8, 64, core_count()})
    compare("Idle", counts)
    with ExitStack() as stack:
        for _ in range(core_count()):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        compare("Busy", counts)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps([measure(name) for name in WORKLOADS]))
    else:
        main()
