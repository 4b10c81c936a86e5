"""The listener that writes TensorBoard's logs."""

from pathlib import Path

import numpy as np

from netconf.diagnostics import Location, error
from netconf.files import StrPath
from netconf_runtime.network import Network
from netconf_runtime.stats.extras import needing
from netconf_runtime.stats.sampling import Sample, Sampler
from netconf_runtime.training.listeners import History, Listener

with needing("tensorboard", "writing for TensorBoard"):
    from tensorboardX import SummaryWriter


class TensorBoardListener(Listener):
    """Writes the mean score of each `every` iterations, each epoch's scores, and samples of the layers."""

    def __init__(self, folder: StrPath, every: int = 10) -> None:
        self._folder, self._every = str(Path(folder).resolve()), every  # and so no URL of cloud storage
        self._net: Network | None = None
        self._scores: list[float] = []

    def training_began(self, net: Network, history: History) -> None:
        if self._net is None:
            try:
                # What a killed run wrote after its checkpoint is dropped by TensorBoard.
                self._writer = SummaryWriter(self._folder, purge_step=net.iteration or None, flush_secs=5)
            except OSError as problem:
                message = f"cannot write for TensorBoard: {problem.strerror}"
                remedy = "name a folder that may be written to"
                raise error("N720", message, help=remedy, location=Location(self._folder)) from None
        if self._net is not net:
            self._net, self._sampler = net, Sampler(net, lambda sample: self._write_sample(net, sample))
        self._sampler.attach()

    def iteration_done(self, net: Network, iteration: int, score: float) -> None:
        self._scores.append(score)
        if iteration % self._every == 0:
            self._writer.add_scalar("score/iteration", sum(self._scores) / len(self._scores), iteration)
            self._scores.clear()

    def epoch_done(self, net: Network, history: History) -> None:
        epoch = history.epochs[-1]
        if epoch.validation_score is not None:
            self._writer.add_scalar("score/training", epoch.score, net.iteration - 1)
            self._writer.add_scalar("score/validation", epoch.validation_score, net.iteration - 1)

    def training_ended(self, net: Network, failure: BaseException | None) -> None:
        self._sampler.detach()
        self._writer.flush()

    def close(self) -> None:
        """Waits until all is written."""
        if self._net:
            self._writer.close()

    def _write_sample(self, net: Network, sample: Sample) -> None:
        scalars = {}
        for param, figures, drawn in zip(net.plan.params, sample.arrays, sample.drawn, strict=False):
            name = f"{param.step}/{param.name}"
            if param.trained and np.isfinite(drawn).all():
                scalars |= {f"gradient/{name}": figures["gradient"], f"learning_rate/{name}": figures["rate"]}
                if figures["magnitude"]:
                    scalars[f"update_ratio/{name}"] = figures["change"] / figures["magnitude"]
                for kind, values in zip(("parameters", "updates"), drawn, strict=True):
                    self._writer.add_histogram(f"{kind}/{name}", values, sample.iteration, bins=30)
        for source, figures in zip((*net.plan.inputs, *net.plan.steps), sample.signals, strict=True):
            scalars[f"activation_deviation/{source.name}"] = figures["deviation"]
        for tag, value in scalars.items():
            if np.isfinite(value):
                self._writer.add_scalar(tag, float(value), sample.iteration)
