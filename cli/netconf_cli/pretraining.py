"""The part of `netconf fit` that trains without labels."""

import functools
import itertools
import signal
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from netconf_cli.console import remark

if TYPE_CHECKING:
    from netconf_runtime.training.session import Training
    from netconf_runtime.training.signals import StopRequest


def refuse_for_pretraining(**options: object) -> None:
    """These options watch the epochs that follow pretraining, so they need some."""
    for name, value in options.items():
        if value:
            raise typer.BadParameter("it has no effect on a run that only pretrains", param_hint=f"--{name}")


def pretrain_layers(training: "Training", output: Path) -> None:
    """If it is interrupted, the weights so far are saved beside `output`, which stays as it was."""
    from netconf_runtime.training.saving import save_or_rescue
    from netconf_runtime.training.signals import Interrupted

    stop = training.stop_request()
    with stop.catching_signals():
        _pretrain(training, training.pretrain_epochs, stop)
        if number := stop.signal_number:
            numbers = itertools.chain([""], itertools.count(2))
            kept = next(itertools.filterfalse(Path.exists, (output.with_suffix(f".stopped{n}.zip") for n in numbers)))
            save_or_rescue(training.net, kept)
            remedy = "the weights so far are in this file; give it to `netconf fit` to go on from them"
            raise Interrupted.by(number, f"pretraining was stopped by {signal.Signals(number).name}", remedy, kept)


def _pretrain(training: "Training", epochs: int, stop: "StopRequest") -> None:
    import numpy as np

    from netconf_cli.progress import showing_progress
    from netconf_runtime.engine.loop import run_epochs
    from netconf_runtime.engine.pretraining import Autoencoder, pretrained_names

    def batches(layer: Autoencoder, skip: int) -> Iterable[Sequence[Any]]:
        return training.batches(skip, layer.epoch)

    net, held_out = training.net, training.held_out
    for name in pretrained_names(net.plan):
        layer = net.autoencoder(name)
        with showing_progress(epochs, training.batches_per_epoch) as display:
            own_batches, step = functools.partial(batches, layer), training.shared_step(name)
            history = run_epochs(layer, own_batches, epochs, [display, stop], step=step or layer.step)
        if stop.signal_number:
            return
        figures = f"score {history.epochs[-1].score:.5g}"
        if held_out:
            parts = held_out.batches(held_out.comfortable_batch_size(), normalizer=net.normalizer)
            scores = np.concatenate([layer.scores(x, mask) for x, _, mask, _ in parts])
            figures += f", mean anomaly score in validation {scores.mean():.5g}"
        remark(f"pretrained {net.plan.step(name).label} for {epochs} epoch{'s' * (epochs != 1)}: {figures}")
