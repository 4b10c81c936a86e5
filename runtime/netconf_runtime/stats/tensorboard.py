"""The listener that writes TensorBoard's logs."""

import math
import os
import time
from pathlib import Path
from typing import Any

from netconf.diagnostics import Diagnostic, Location, NetconfError, Severity
from netconf.files import StrPath
from netconf_runtime.backend import Array
from netconf_runtime.extras import needing
from netconf_runtime.network import Network
from netconf_runtime.stats.sampling import LayerSampler, Sample
from netconf_runtime.stats.summaries import histogram
from netconf_runtime.training import History, Listener

with needing("tensorboard", "writing for TensorBoard"):
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog
    from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary
    from tensorboard.summary.writer.record_writer import RecordWriter


class TensorBoardListener(Listener):
    """Writes the mean score of each `every` iterations, the scores of validated epochs, and samples of the layers."""

    may_lag = True

    def __init__(self, folder: StrPath, every: int = 10) -> None:
        self._folder, self._every = Path(folder), every
        self._net: Network | None = None
        self._scores: list[float] = []
        self.notes: list[Diagnostic] = []  # why the logs end early, if they do

    def training_began(self, net: Network, history: History) -> None:
        if self._net is None:
            self._open(net.iteration)
        if self._net is not net:
            self._net, self._sampler = net, LayerSampler(net, lambda sample: self._write_sample(net, sample))
        self._sampler.attach()

    def _open(self, iteration: int) -> None:
        """Open the log directly: TensorBoard's own writer has a thread that dies on a full disk, and may hang."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            path = self._folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
            self._writer = RecordWriter(path.open("ab", buffering=0))
        except OSError as problem:
            raise NetconfError(self._failure("error", "cannot write for TensorBoard", problem)) from None
        self._add(file_version="brain.Event:2")
        # This makes TensorBoard drop what a killed run wrote after its checkpoint.
        self._add(step=iteration, session_log=SessionLog(status=SessionLog.START))

    def iteration_done(self, net: Network, iteration: int, score: float) -> None:
        self._scores.append(score)
        if iteration % self._every == 0:
            self._write(iteration, {"score/iteration": sum(self._scores) / len(self._scores)})
            self._scores.clear()

    def epoch_done(self, net: Network, history: History) -> None:
        epoch = history.epochs[-1]
        if epoch.validation_score is not None:
            self._write(net.iteration - 1, {"score/training": epoch.score, "score/validation": epoch.validation_score})

    def training_ended(self, net: Network, failure: BaseException | None) -> None:
        self._sampler.detach()

    def close(self) -> None:
        if self._net:
            self._writer.close()
            self._net = None

    def _write_sample(self, net: Network, sample: Sample) -> None:
        names = [source.name for source in net.plan.inputs] + [step.name for step in net.plan.steps]
        deviations = zip(names, sample.signals["deviation"], strict=True)
        scalars = {f"activation_deviation/{name}": deviation for name, deviation in deviations}
        histograms: dict[str, Any] = {}
        drawn = self._sampler.by_parameter(sample.drawn)
        for param, figures, (values, updates) in zip(net.plan.params, sample.arrays, drawn, strict=False):
            name = f"{param.step}/{param.name}"
            if param.trained:
                scalars[f"gradient/{name}"], scalars[f"learning_rate/{name}"] = figures["gradient"], figures["rate"]
                scalars[f"update_ratio/{name}"] = float(figures["change"]) / (float(figures["magnitude"]) or math.nan)
                histograms |= {f"parameters/{name}": _histogram(values), f"updates/{name}": _histogram(updates)}
        self._write(sample.iteration, scalars, histograms)

    def _write(self, step: int, scalars: dict[str, float], histograms: dict[str, Any] | None = None) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items() if math.isfinite(value)]
        values += [Summary.Value(tag=tag, histo=each) for tag, each in (histograms or {}).items() if each]
        self._add(step=step, summary=Summary(value=values))

    def _add(self, **event: Any) -> None:
        """Write an event. If that fails, as on a full disk, the logs end and training goes on."""
        try:
            if not self.notes:
                self._writer.write(Event(wall_time=time.time(), **event).SerializeToString())
        except OSError as problem:
            self.notes.append(self._failure("warning", "TensorBoard's logs end early", problem))

    def _failure(self, severity: Severity, message: str, problem: OSError) -> Diagnostic:
        remedy, location = "name a folder that has room and may be written to", Location(str(self._folder))
        return Diagnostic("N720", severity, f"{message}: {problem.strerror}", help=remedy, location=location)


def _histogram(values: Array) -> Any:
    if not (found := histogram(values)):
        return None
    first, width, counts = found["first"], found["width"], found["counts"]
    limits = [first + (index + 0.5) * width for index in range(len(counts))]
    return HistogramProto(
        min=first, max=first + (len(counts) - 1) * width, num=sum(counts), bucket_limit=limits, bucket=counts
    )
