"""The part of `netconf fit` that trains without labels."""

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

import typer

from netconf_cli.console import remark

if TYPE_CHECKING:
    from netconf_runtime import Network
    from netconf_runtime.data import Batch
    from netconf_runtime.training.session import Training


def refuse_for_pretraining(**options: object) -> None:
    """These options watch the epochs that follow pretraining, so they need some."""
    for name, value in options.items():
        if value:
            raise typer.BadParameter("it has no effect on a run that only pretrains", param_hint=f"--{name}")


def pretrain_layers(training: "Training", epochs: int) -> None:
    import numpy as np

    from netconf_cli.progress import showing_progress
    from netconf_runtime.pretraining import Autoencoder, pretrained_names
    from netconf_runtime.training.loop import run_epochs

    def batches(layer: Autoencoder, skip: int) -> "Iterable[Batch]":
        return training.batches(skip, layer.epoch)

    net, held_out = training.net, training.held_out
    for name in pretrained_names(net.plan):
        layer = net.autoencoder(name)
        with showing_progress(epochs, training.batches_per_epoch) as display:
            history = run_epochs(cast("Network", layer), functools.partial(batches, layer), epochs, [display])
        figures = f"score {history.epochs[-1].score:.5g}"
        if held_out:
            parts = held_out.batches(held_out.comfortable_batch_size(), normalizer=net.normalizer)
            scores = np.concatenate([layer.scores(x, mask) for x, _, mask, _ in parts])
            figures += f", mean anomaly score in validation {scores.mean():.5g}"
        remark(f"pretrained {net.plan.step(name).label} for {epochs} epoch{'s' * (epochs != 1)}: {figures}")
