"""The part of `netconf fit` that trains without labels."""

import functools
import itertools
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import typer

from netconf.diagnostics import error
from netconf_cli.console import remark, report

if TYPE_CHECKING:
    from netconf_runtime import Network
    from netconf_runtime.training.session import Training


def refuse_for_pretraining(**options: object) -> None:
    """These options watch the epochs that follow pretraining, so they need some."""
    for name, value in options.items():
        if value:
            raise typer.BadParameter("it has no effect on a run that only pretrains", param_hint=f"--{name}")


def pretrain_layers(training: "Training", epochs: int, output: Path) -> None:
    """If it is interrupted, the weights so far are saved beside `output`, which stays as it was."""
    try:
        with _terminating_like_ctrl_c():
            _pretrain(training, epochs)
    except KeyboardInterrupt as stop:
        numbers = itertools.chain([""], itertools.count(2))
        kept = next(itertools.filterfalse(Path.exists, (output.with_suffix(f".stopped{n}.zip") for n in numbers)))
        training.net.save(kept)
        number = signal.Signals(stop.args[0]) if stop.args else signal.SIGINT
        remedy = f"the weights so far are in {kept}; give that file to `netconf fit` to go on from them"
        report(error("N702", f"pretraining was stopped by {number.name}", help=remedy).diagnostics)
        raise typer.Exit(128 + number) from None


@contextmanager
def _terminating_like_ctrl_c() -> Iterator[None]:
    def interrupt(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            handlers.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, interrupt))
        yield


def _pretrain(training: "Training", epochs: int) -> None:
    import numpy as np

    from netconf_cli.progress import showing_progress
    from netconf_runtime.pretraining import Autoencoder, pretrained_names
    from netconf_runtime.training.loop import run_epochs

    def batches(layer: Autoencoder, skip: int) -> Iterable[Sequence[Any]]:
        return training.batches(skip, layer.epoch)

    net, held_out = training.net, training.held_out
    for name in pretrained_names(net.plan):
        layer = net.autoencoder(name)
        with showing_progress(epochs, training.batches_per_epoch) as display:
            own_batches, step = functools.partial(batches, layer), training.shared_step(name)
            history = run_epochs(cast("Network", layer), own_batches, epochs, [display], step=step or layer.step)
        figures = f"score {history.epochs[-1].score:.5g}"
        if held_out:
            parts = held_out.batches(held_out.comfortable_batch_size(), normalizer=net.normalizer)
            scores = np.concatenate([layer.scores(x, mask) for x, _, mask, _ in parts])
            figures += f", mean anomaly score in validation {scores.mean():.5g}"
        remark(f"pretrained {net.plan.step(name).label} for {epochs} epoch{'s' * (epochs != 1)}: {figures}")
