"""The one loop over epochs and batches, for arrays and data sets alike."""

import functools
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from netconf.diagnostics import error
from netconf_runtime.engine.batch import listed
from netconf_runtime.engine.batch.arguments import as_array
from netconf_runtime.training.listeners import Epoch, History, Listener, StopTraining

if TYPE_CHECKING:
    from netconf_runtime.network import Network

# One epoch's batches (x, y, feature mask, label mask), given how many of them are done already.
Batches = Callable[[int], Iterable[Sequence[Any]]]
Step = Callable[..., list[float]]


def run_epochs(
    net: "Network",
    batches: Batches,
    epochs: int,
    listeners: Sequence[Listener] = (),
    *,
    history: History | None = None,
    step: Step | None = None,
    counts_epochs: bool = True,
) -> History:
    """Trains until `history` has reached `epochs`, or a listener raises StopTraining."""
    history = history or History()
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
            for group in ([step(*batch)] for batch in remaining) if step else net.steps(remaining):
                for scores in group:
                    history.scores += scores
                    history.batch += 1
                    history.score_sum += sum(scores)
                    history.score_count += len(scores)
                    for listener in per_iteration:
                        for number, score in enumerate(scores, iteration):
                            listener.iteration_done(net, number, score)
                    iteration += len(scores)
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


def _end(listener: Listener, net: "Network", kind: object, failure: BaseException | None, traceback: object) -> None:
    listener.training_ended(net, failure)


def _listening(listeners: Sequence[Listener], event: str) -> list[Listener]:
    return [each for each in listeners if getattr(type(each), event) is not getattr(Listener, event)]


def fit_arrays(
    net: "Network",
    x: Any,
    y: Any,
    feature_mask: Any = None,
    label_mask: Any = None,
    epochs: int = 1,
    batch_size: int | None = None,
    listeners: Sequence[Listener] = (),
    step: Step | None = None,
) -> History:
    """Trains on the examples in order. One step on the whole batch is DL4J's `fit(x, y)`, which counts no epoch."""
    whole = (x, y, feature_mask, label_mask)
    batches = [whole] if batch_size is None else _sliced(net, whole, batch_size)
    step = step or (net.step if len(batches) == 1 else None)
    counts_epochs = epochs > 1 or batch_size is not None
    return run_epochs(net, lambda _: batches, epochs, listeners, step=step, counts_epochs=counts_epochs)


def _sliced(net: "Network", whole: Sequence[Any], size: int) -> list[Any]:
    counts = (len(net.plan.inputs), len(net.plan.outputs)) * 2
    groups = [[_sliceable(net, x) for x in listed(part, count)] for part, count in zip(whole, counts, strict=True)]
    lengths = {len(array) for group in groups for array in group if array is not None}
    if size < 1 or len(lengths) != 1 or 0 in lengths:
        raise error(
            "N506",
            f"cannot cut batches of {size} from arrays with {' and '.join(map(str, sorted(lengths)))} examples",
            help="give a batch size of at least 1, and features, labels and masks for the same examples",
        )

    def part(group: list[Any], start: int) -> Any:
        cut = [None if array is None else array[start : start + size] for array in group]
        return cut if len(cut) > 1 else cut[0]

    return [[part(group, start) for group in groups] for start in range(0, lengths.pop(), size)]


def _sliceable(net: "Network", values: Any) -> Any:
    """An array stays as it is, so that a large one is converted a batch at a time."""
    rank: int = getattr(values, "ndim", 0)
    return values if values is None or rank else as_array(net.backend, values, "examples")
