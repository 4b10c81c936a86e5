"""Listeners: code that is told how training goes, and may stop it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from netconf_runtime.engine.learner import Learner

Trained = TypeVar("Trained", bound=Learner, contravariant=True)


class StopTraining(Exception):
    """Raised by a listener to end training in good order."""


@dataclass
class Epoch:
    """A finished epoch, numbered from 1 within its run."""

    number: int
    score: float  # the mean over its iterations
    validation_score: float | None = None


@dataclass
class History:
    """The score of every iteration of one call, and where the run stands."""

    scores: list[float] = field(default_factory=list)
    epochs: list[Epoch] = field(default_factory=list)
    epoch: int = 0  # epochs finished, those before a resumption included
    batch: int = 0  # batches done since then
    score_sum: float = 0.0  # over those batches
    score_count: int = 0
    planned_epochs: int = 0  # the `epoch` at which training ends, unless a listener stops it
    patient_until: int | None = None  # the `epoch` at which early stopping ends it, unless validation gains
    batches: int | None = None  # in each epoch, where that is known
    settings: dict[str, object] = field(default_factory=dict, repr=False)  # the options, by which runs are compared


class BaseListener(Generic[Trained]):
    """The events of the training loop, for a network or for a layer in pretraining. Override those that you need."""

    may_lag = False
    """Whether it can hear of several batches at once, with one `batch_done`. A GPU then need not wait for each."""

    def training_began(self, net: Trained, history: History) -> None:
        """Before the first batch of each call of `fit`."""

    def iteration_done(self, net: Trained, iteration: int, score: float) -> None:
        """After each update, of which truncated BPTT makes several for a batch. The first iteration is 0."""

    def batch_done(self, net: Trained, history: History) -> None:
        """After each batch."""

    def epoch_done(self, net: Trained, history: History) -> None:
        """After each epoch, which is `history.epochs[-1]`."""

    def training_ended(self, net: Trained, failure: BaseException | None) -> None:
        """However the call ends."""

    def for_refit(self) -> "Sequence[BaseListener[Trained]]":
        """Who hears of the second run, on all examples, that may follow one with no set number of epochs."""
        return ()
