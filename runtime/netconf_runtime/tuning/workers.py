"""Further processes that search beside this one.

A worker stops when its input closes, as it does when the search ends or this process dies. Its job travels through that
pipe, so a password shows in no list of processes. Ctrl-C does not reach it, since a second signal would cut its
checkpoint short.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from netconf.diagnostics import NetconfError, error
from netconf_runtime.backend.cores import share_cores
from netconf_runtime.training.signals import Interrupted
from netconf_runtime.tuning.study import Result

Tell = Callable[[Result], None]


@contextmanager
def more_workers(
    total: int, initializer: Callable[[], None] | None, job: Callable[[Tell], None], tell: Tell
) -> Iterator[None]:
    """Runs `job` in `total - 1` processes while the block lasts. A thread for each passes its results to `tell`."""
    # The job is unpickled only after the initializer, which may define its classes.
    orders = pickle.dumps((total, initializer, pickle.dumps(job))) if total > 1 else b""
    with ExitStack() as stack:
        for pipe in [_start(stack, tell) for _ in range(total - 1)]:
            with suppress(BrokenPipeError):  # it has died, and the others take its trials
                pipe.write(orders)
                pipe.flush()
        del orders
        yield


def _start(stack: ExitStack, tell: Tell) -> IO[bytes]:
    worker = subprocess.Popen(
        [sys.executable, "-Pc", f"import {__name__} as worker; worker.serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same, on Windows
    )
    assert worker.stdin
    stack.enter_context(suppress(BrokenPipeError))
    stack.enter_context(worker)
    relay = threading.Thread(target=_relay, args=(worker.stdout, tell), daemon=True)
    relay.start()
    stack.callback(relay.join)
    stack.callback(worker.stdin.close)
    return worker.stdin


def _relay(results: IO[bytes], tell: Tell) -> None:
    with suppress(EOFError):
        while True:
            tell(pickle.load(results))


def serve() -> None:
    """The whole life of a worker."""
    results = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # what a user's layer prints must not mix with the results
    try:
        with suppress(EOFError, BrokenPipeError, Interrupted):  # the first process is gone, or says why it stops
            total, initializer, job = pickle.load(sys.stdin.buffer)
            threading.Thread(target=_stop_when_dismissed, daemon=True).start()
            share_cores(total)
            if initializer:
                initializer()
            try:
                search = pickle.loads(job)
            except (AttributeError, ImportError) as missing:
                remedy = "define custom layers in a module that can be imported, and not in the script itself"
                raise error("N750", f"a worker cannot load the network: {missing}", help=remedy) from None
            search(lambda result: pickle.dump(result, results))
    except NetconfError as problem:
        print(problem, file=sys.stderr)


def _stop_when_dismissed() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)  # on Windows, `os.kill` would end the process without calling its handler
