"""Loads `netconf serve` and a FastAPI service with single rows, and prints a Markdown table.

    uv run --group peers benchmarks/serving.py titanic.csv Survived [REQUESTS]

Each server is a process of its own under the same uvicorn, and this process is the client. They take turns, so that
other work on the machine slows both. Last, netconf alone answers REQUESTS more, by default 100,000.
"""

import asyncio
import itertools
import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil

from netconf_runtime import Model

CONNECTIONS, ROUNDS, EACH_ROUND = 8, 4, 1000
NETCONF = Path(sys.executable).with_name("netconf")
PEER = Path(__file__).resolve().with_name("contenders") / "served_by_fastapi.py"


@contextmanager
def started(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield psutil.Process(process.pid), int(process.stdout.readline().rpartition(":")[2])
        finally:
            process.terminate()


async def send(port, bodies):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    for body in bodies:
        writer.write(head % len(body) + body)
        headers = (await reader.readuntil(b"\r\n\r\n")).lower()
        answer = await reader.readexactly(int(headers.partition(b"content-length:")[2].split()[0]))
        if not headers.startswith(b"http/1.1 200"):
            raise SystemExit(f"{body} gave {headers} {answer}")
    writer.close()


def load(server, bodies, count):
    """The seconds that so many requests take: by the clock, and of the server's CPU."""
    process, port = server

    async def clients():
        shared = itertools.islice(itertools.cycle(bodies), count)
        await asyncio.gather(*(send(port, shared) for _ in range(CONNECTIONS)))

    start, used = time.perf_counter(), sum(process.cpu_times()[:2])
    asyncio.run(clients())
    return time.perf_counter() - start, sum(process.cpu_times()[:2]) - used


def main(table, label, requests="100000"):
    model = Model().fit(table, label=label)
    columns = {column.name: column.short_name() for column in model.network.metadata.features}
    hidden = [step.output_type.features for step in model.network.plan.steps if step.params][:-1]
    rows = json.loads(pd.read_csv(table)[list(columns)].to_json(orient="records"))
    bodies = [json.dumps([row]).encode() for row in rows]
    print(f"Columns {columns}, hidden layers {hidden}\n")
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "m.zip"))
        with (
            started(NETCONF, "serve", path, "--port", "0") as ours,
            started(sys.executable, PEER, table, label, json.dumps(columns), json.dumps(hidden)) as peer,
        ):
            servers = {"netconf serve": ours, "FastAPI and scikit-learn": peer}
            rounds = [[load(each, bodies, EACH_ROUND) for each in servers.values()] for _ in range(ROUNDS + 1)][1:]
            print("| Server | Requests a second | CPU for each |\n|---|--:|--:|")
            for name, timings in zip(servers, zip(*rounds, strict=True), strict=True):
                wall, cpu = (sum(each) / (ROUNDS * EACH_ROUND) for each in zip(*timings, strict=True))
                print(f"| {name} | {1 / wall:,.0f} | {cpu * 1000:.2f} ms |", flush=True)
            memory = [ours[0].memory_info().rss]
            for _ in range(10):
                load(ours, bodies, int(requests) // 10)
                memory.append(ours[0].memory_info().rss)
    print(f"\nMiB over {int(requests):,} requests, none failed:", *(f"{each / 2**20:.1f}" for each in memory))


if __name__ == "__main__":
    main(*sys.argv[1:])
