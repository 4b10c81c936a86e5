"""Standard output and error, made safe against closed terminals, closed pipes, full disks and narrow encodings."""

import io
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, TextIO

from netconf.files import writing

_reader_has_gone = threading.Event()


def guard_streams() -> None:
    """Results that cannot be written are an error. Messages that cannot be written are dropped, and cost no work."""
    if sys.stdout:
        sys.stdout = _guarded(sys.stdout, _refuse)
    if sys.stderr:
        sys.stderr = _guarded(sys.stderr, _note)


def pipe_signal() -> int:
    """The signal for a closed pipe if the reader of the messages has gone, as `head` does, and else 0."""
    return int(getattr(signal, "SIGPIPE", signal.SIGTERM)) if _reader_has_gone.is_set() else 0


def _refuse(problem: OSError) -> None:
    with writing("standard output"):
        raise problem


def _note(problem: OSError) -> None:
    if isinstance(problem, BrokenPipeError):
        _reader_has_gone.set()


def _guarded(stream: TextIO, on_failure: Callable[[OSError], None]) -> TextIO:
    """Files and pipes get UTF-8, as netconf's own files do, where Windows would give them its code page."""
    encoding = stream.encoding if stream.isatty() else "utf-8"
    raw: Any = _Unbuffered(getattr(stream.buffer, "raw", stream.buffer), on_failure)
    return io.TextIOWrapper(raw, encoding, "backslashreplace", write_through=True)


class _Unbuffered(io.RawIOBase):
    """Nothing waits in a buffer, so a failure shows where it can be handled, and not as Python exits."""

    def __init__(self, file: Any, on_failure: Callable[[OSError], None]) -> None:
        self._file, self._on_failure = file, on_failure

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[self._file.write(rest) or 0 :]
        except OSError as problem:
            self._on_failure(problem)
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._file.fileno())

    def isatty(self) -> bool:
        return bool(self._file.isatty())
