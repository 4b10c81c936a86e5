"""Training on data sets: listeners, and in `session` runs that can be stopped and resumed."""

import sys
from typing import TextIO

from netconf_runtime.engine.listeners import BaseListener, Epoch, History, StopTraining
from netconf_runtime.network import Network

__all__ = ["Epoch", "History", "Listener", "ScoreIterationListener", "StopTraining"]


class Listener(BaseListener[Network]):
    """Is told how a network's training goes. Override the events that you need."""


class ScoreIterationListener(Listener):
    """Prints DL4J's line `Score at iteration N is S` every so many iterations."""

    may_lag = True

    def __init__(self, every: int = 10, file: TextIO | None = None) -> None:
        self.every, self.file = max(every, 1), file

    def iteration_done(self, net: Network, iteration: int, score: float) -> None:
        if iteration % self.every == 0:
            print(f"Score at iteration {iteration} is {score}", file=self.file or sys.stderr)
