"""The one loop over epochs and batches, for arrays and data sets alike."""

import functools
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from netconf.diagnostics import error
from netconf_runtime.engine.batch import as_array, listed, unlisted
from netconf_runtime.engine.guards import as_count
from netconf_runtime.engine.learner import Learner
from netconf_runtime.engine.listeners import BaseListener, Epoch, History, StopTraining, Trained

# One epoch's batches (x, y, feature mask, label mask), given how many of them are done already.
Batches = Callable[[int], Iterable[Sequence[Any]]]
Step = Callable[..., list[float]]


def run_epochs(
    net: Trained,
    batches: Batches,
    epochs: int,
    listeners: Sequence[BaseListener[Trained]] = (),
    *,
    history: History | None = None,
    step: Step | None = None,
    counts_epochs: bool = True,
) -> History:
    """Trains until `history` has reached `epochs`, or a listener raises StopTraining."""
    history = history or History()
    history.planned_epochs = epochs * counts_epochs
    per_iteration = _listening(listeners, "iteration_done")
    per_batch = _listening(listeners, "batch_done")
    if step is None and not all(listener.may_lag for listener in (*per_iteration, *per_batch)):
        step = net.step
    with ExitStack() as endings, suppress(StopTraining):
        for listener in listeners:
            listener.training_began(net, history)
            endings.push(functools.partial(_end, listener, net))
        while history.epoch < epochs:
            remaining, iteration = batches(history.batch), net.iteration
            groups = ([step(*batch)] for batch in remaining) if step else net.steps(remaining)
            for group in groups:
                # A failure in truncated BPTT leaves the next batch half trained, and no run can resume from there.
                is_half_trained = net.iteration > iteration + sum(map(len, group))
                for scores in group:
                    history.scores += scores
                    history.batch += 1
                    history.score_sum += sum(scores)
                    history.score_count += len(scores)
                    for listener in per_iteration:
                        for number, score in enumerate(scores, iteration):
                            listener.iteration_done(net, number, score)
                    iteration += len(scores)
                if not is_half_trained:
                    for listener in per_batch:
                        listener.batch_done(net, history)
                iteration = net.iteration
            net.epoch += counts_epochs
            history.epoch += 1
            history.epochs.append(Epoch(history.epoch, history.score_sum / max(history.score_count, 1)))
            history.batch, history.score_sum, history.score_count = 0, 0.0, 0
            for listener in listeners:
                listener.epoch_done(net, history)
    return history


def _end(listener: BaseListener[Trained], net: Trained, _: object, failure: BaseException | None, __: object) -> None:
    listener.training_ended(net, failure)


def _listening(listeners: Sequence[BaseListener[Trained]], event: str) -> list[BaseListener[Trained]]:
    """The listeners that override an event."""
    return [each for each in listeners if getattr(type(each), event) is not getattr(BaseListener, event)]


def fit_arrays(
    net: Trained, whole: Sequence[Any], epochs: int, batch_size: int | None, listeners: Sequence[BaseListener[Trained]]
) -> History:
    """Trains on the examples in order. `whole` holds the arguments of `step` for all of them."""
    epochs = as_count(epochs, "epochs")
    batches = [whole] if batch_size is None else _sliced(net, whole, as_count(batch_size, "batch_size", least=1))
    step = net.step if len(batches) == 1 else None
    # One step on the whole batch is DL4J's `fit(x, y)`, which counts no epoch.
    counts_epochs = epochs > 1 or batch_size is not None
    history = History(batches=len(batches))
    return run_epochs(
        net, lambda _: batches, epochs, listeners, history=history, step=step, counts_epochs=counts_epochs
    )


def _sliced(net: Learner, whole: Sequence[Any], size: int) -> list[Any]:
    counts = (len(net.plan.inputs), len(net.plan.outputs)) * 2
    groups = [[_sliceable(net, x) for x in listed(part, count)] for part, count in zip(whole, counts, strict=True)]
    lengths = {len(array) for group in groups for array in group if array is not None}
    if len(lengths) != 1 or 0 in lengths:
        raise error(
            "N506",
            f"cannot cut batches of {size} from arrays with {' and '.join(map(str, sorted(lengths)))} examples",
            help="give features, labels and masks for the same examples",
        )

    def part(group: list[Any], start: int) -> Any:
        return unlisted([None if array is None else array[start : start + size] for array in group])

    return [[part(group, start) for group in groups] for start in range(0, lengths.pop(), size)]


def _sliceable(net: Learner, values: Any) -> Any:
    """An array stays as it is, so that a large one is converted a batch at a time."""
    rank: int = getattr(values, "ndim", 0)
    return values if values is None or rank else as_array(net.backend, values, "examples")
