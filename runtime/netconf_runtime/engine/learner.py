"""What the training loop trains: a whole network, or one layer of it in pretraining."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import ArrayLike

from netconf_runtime.backend import Backend
from netconf_runtime.engine.core import Engine
from netconf_runtime.engine.guards import as_count

Arrays = ArrayLike | Sequence[ArrayLike | None]
"""One array in DL4J's axes, or a list with one for each input or output of a graph."""


class Learner(ABC):
    def __init__(self, engine: Engine) -> None:
        self.engine, self.plan = engine, engine.plan

    @property
    def backend(self) -> Backend:
        return self.engine.device.plain

    @property
    def iteration(self) -> int:
        """The updates made so far."""
        return self.engine.iteration

    @iteration.setter
    def iteration(self, count: int) -> None:
        self.engine.iteration = as_count(count, "iteration")

    @property
    def epoch(self) -> int:
        """The epochs trained so far."""
        return self.engine.epoch

    @epoch.setter
    def epoch(self, count: int) -> None:
        self.engine.set_epoch(as_count(count, "epoch"))

    @abstractmethod
    def step(self, x: Arrays, y: Any = None, feature_mask: Any = None, label_mask: Any = None) -> list[float]:
        """Train on one batch, and give the score before each update."""

    def steps(self, batches: Iterable[Sequence[Any]]) -> Iterator[list[list[float]]]:
        """Call `step` with each tuple of arguments, and give the scores in groups of one or more batches."""
        return ([self.step(*batch)] for batch in batches)
