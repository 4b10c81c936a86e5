"""The signals that stop training, and keeping them out of code that must not stop halfway."""

import _signal  # what `signal` wraps; its conversions to enums would add a fifth to a small training step
import signal
import threading
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

_SIGNALS = [int(each) for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGALRM")]
HANG_UP = getattr(signal, "SIGHUP", None)  # a closed terminal; Windows has none


def stop_signals() -> list[int]:
    """The signals that ask training to stop. Under `nohup`, a closed terminal does not."""
    hang_up = [HANG_UP] if HANG_UP and signal.getsignal(HANG_UP) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


def uninterrupted(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function, and only then the Python handler of a signal that came meanwhile. A second one cannot wait."""
    if threading.current_thread() is not threading.main_thread():  # which alone runs handlers
        return function(*arguments)
    deferral = _Deferral()
    try:
        deferral.begin()
        return function(*arguments)
    finally:
        deferral.is_over = True
        deferral.end()


class _Deferral:
    def __init__(self) -> None:
        self.is_over = False
        self._handlers: dict[int, Callable[..., object]] = {}
        self._pending: list[tuple[int, object]] = []

    def begin(self) -> None:
        for number in _SIGNALS:
            if callable(handler := _signal.getsignal(number)):
                self._handlers[number] = handler
                _signal.signal(number, self._note)

    def end(self) -> None:
        for number, handler in self._handlers.items():
            if _signal.getsignal(number) == self._note:
                _signal.signal(number, handler)
        pending, self._pending = self._pending, []
        for number, frame in pending:
            if callable(handler := _signal.getsignal(number)):  # the first may have put another in its place
                handler(number, frame)
            else:
                signal.raise_signal(number)

    def _note(self, number: int, frame: object) -> None:
        self._pending.append((number, frame))
        if self.is_over or len(self._pending) > 1:
            self.is_over = True
            self.end()
