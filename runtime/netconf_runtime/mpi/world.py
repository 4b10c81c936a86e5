"""Rank 0 hands out tasks, and hears how each went. So a failure on any rank is raised there, and there only."""

import pickle
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec

from netconf.diagnostics import NetconfError, error
from netconf_runtime.engine.interrupts import stop_signals
from netconf_runtime.mpi.exchange import PeerFailed
from netconf_runtime.mpi.worker import Worker

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

Arguments = ParamSpec("Arguments")
Task = Callable[Concatenate[Worker, Arguments], Any]


class Outcome(NamedTuple):
    result: Any = None
    failure: NetconfError | None = None
    signal: int = 0


class World:
    def __init__(self, ranks: "Comm", worker: Worker) -> None:
        self.size, self.worker = ranks.size, worker
        self.signal = 0  # one that has told a serving rank to stop
        self._ranks, self._is_amid_task = ranks, False

    @contextmanager
    def meanwhile(self, task: Task[Arguments], *args: Arguments.args, **named: Arguments.kwargs) -> Iterator[list[Any]]:
        """The other ranks do `task` while rank 0 runs the block. Their results are then added to the list."""
        results: list[Any] = []
        order = pickle.dumps((task, args, named))
        self._is_amid_task = True
        self._ranks.bcast(order)
        try:
            yield results
        except PeerFailed:
            pass
        except Exception:
            self._outcomes()
            raise
        for outcome in self._outcomes():
            if outcome.failure:
                raise outcome.failure
            results.append(outcome.result)

    def everywhere(self, task: Task[Arguments], *args: Arguments.args, **named: Arguments.kwargs) -> list[Any]:
        """Runs a task on every rank, and gives the results in the order of the ranks."""
        with self.meanwhile(task, *args, **named) as results:
            results.append(task(self.worker, *args, **named))
        return results

    def _outcomes(self) -> list[Outcome]:
        outcomes: list[Outcome] = (self._ranks.gather(Outcome()) or [])[1:]
        self._is_amid_task = False
        self.signal = max(self.signal, 0, *(outcome.signal for outcome in outcomes))
        return outcomes

    def dismiss(self) -> None:
        if self._is_amid_task:  # Ctrl-C has broken it off, and the others would wait for ever
            sys.stdout.flush()
            self._ranks.Abort(128 + signal.SIGINT)
        self._ranks.bcast(None)

    def serve(self) -> None:
        for number in stop_signals():
            signal.signal(number, lambda number, _: setattr(self, "signal", number))
        while order := self._ranks.bcast(None):
            self._ranks.gather(self._perform(order)._replace(signal=self.signal))

    def _perform(self, order: bytes) -> Outcome:
        place = f"this was on rank {self._ranks.rank}"
        try:
            task, args, named = pickle.loads(order)
            return Outcome(task(self.worker, *args, **named))
        except PeerFailed:
            return Outcome()
        except NetconfError as problem:
            located = (replace(each, notes=(*each.notes, place)) for each in problem.diagnostics)
            return Outcome(failure=type(problem)(*located))
        except Exception as problem:
            remedy = "check that every machine has the same packages; a single process may show more"
            notes = place, traceback.format_exc().rstrip()
            return Outcome(failure=error("N742", f"a rank failed with {problem!r}", notes=notes, help=remedy))
