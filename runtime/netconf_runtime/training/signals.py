"""Signals that ask training to stop, and wait until it can do so without loss."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from netconf.diagnostics import Diagnostic, Location, NetconfError
from netconf.files import StrPath
from netconf_runtime.engine.interrupts import HANG_UP, stop_signals
from netconf_runtime.engine.learner import Learner
from netconf_runtime.engine.listeners import BaseListener, History, StopTraining


class Interrupted(NetconfError):
    """A signal ended training, after its state was saved."""

    signal_number = 0

    @classmethod
    def by(cls, signal_number: int, message: str, remedy: str, path: StrPath) -> Self:
        stop = cls(Diagnostic("N702", "error", message, help=remedy, location=Location(str(path))))
        stop.signal_number = signal_number
        return stop


class StopRequest(BaseListener[Learner]):
    """Holds the signal that asks to stop. `elsewhere` gives one that reached the job in another way, or 0.

    Among the listeners, it ends training after the batch or epoch in which the signal came.
    """

    def __init__(self, elsewhere: Callable[[], int] = lambda: 0) -> None:
        self._own, self._elsewhere = 0, elsewhere

    @property
    def signal_number(self) -> int:
        return self._own or self._elsewhere()

    def batch_done(self, net: Learner, history: History) -> None:
        if self.signal_number:
            raise StopTraining

    epoch_done = batch_done

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """The first Ctrl-C or SIGTERM is only noted, and a second does what it would have done.

        A hang-up is always only noted, since the terminal and the shell each send one.
        """

        def note(number: int, _: object) -> None:
            self._own = number
            if number != HANG_UP:
                impatient.close()

        with ExitStack() as patient, ExitStack() as impatient:
            if threading.current_thread() is threading.main_thread():  # no other may set handlers
                for number in stop_signals():
                    handlers = patient if number == HANG_UP else impatient
                    handlers.callback(signal.signal, number, signal.signal(number, note))
            yield
