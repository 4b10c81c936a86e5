"""Further processes that do a command's work beside it."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from netconf.diagnostics import NetconfError
from netconf_cli import plugins
from netconf_cli.console import report
from netconf_cli.streams import guard_streams


@contextmanager
def helped_by(count: int, work: Callable[[], None]) -> Iterator[None]:
    """The helpers stop when their input closes, as it does when the block ends or this process dies.

    The work travels through that pipe, so it shows in no list of processes. Ctrl-C does not reach the helpers, since a
    second signal would cut their checkpoints short.
    """
    with ExitStack() as helpers:
        for _ in range(count):
            helper = subprocess.Popen(
                [sys.executable, "-Pm", __name__],
                stdin=subprocess.PIPE,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same, on Windows
            )
            helpers.enter_context(helper)
            assert helper.stdin
            pickle.dump((plugins.loaded, work), helper.stdin)
            helper.stdin.flush()
        yield


def _stop_when_dismissed() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)  # on Windows, `os.kill` would end the process without calling its handler


def _help() -> None:
    names, work = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_stop_when_dismissed, daemon=True).start()
    try:
        for name in names:
            plugins.load_plugin(name)
        work()
    except NetconfError as problem:
        report(each for each in problem.diagnostics if each.code != "N702")  # the command itself says that it stopped


if __name__ == "__main__":
    guard_streams()
    with suppress(EOFError):
        _help()
