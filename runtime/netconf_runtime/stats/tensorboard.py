"""The listener that writes TensorBoard's logs."""

import math
import time
from pathlib import Path
from typing import Any

from netconf.diagnostics import Location, error
from netconf.files import StrPath
from netconf_runtime.backend import Array
from netconf_runtime.extras import needing
from netconf_runtime.network import Network
from netconf_runtime.stats.sampling import Sample, Sampler
from netconf_runtime.stats.summaries import histogram
from netconf_runtime.training.listeners import History, Listener

with needing("tensorboard", "writing for TensorBoard"):
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog
    from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary
    from tensorboard.summary.writer.event_file_writer import EventFileWriter


class TensorBoardListener(Listener):
    """Writes the mean score of each `every` iterations, the scores of validated epochs, and samples of the layers."""

    may_lag = True

    def __init__(self, folder: StrPath, every: int = 10) -> None:
        self._folder, self._every = str(Path(folder).resolve()), every  # resolved, it is no URL of cloud storage
        self._net: Network | None = None
        self._scores: list[float] = []

    def training_began(self, net: Network, history: History) -> None:
        if self._net is None:
            self._open(net.iteration)
        if self._net is not net:
            self._net, self._sampler = net, Sampler(net, lambda sample: self._write_sample(net, sample))
        self._sampler.attach()

    def _open(self, iteration: int) -> None:
        try:
            self._writer = EventFileWriter(self._folder, flush_secs=5)
        except OSError as problem:
            message, remedy = (
                f"cannot write for TensorBoard: {problem.strerror}",
                "name a folder that may be written to",
            )
            raise error("N720", message, help=remedy, location=Location(self._folder)) from None
        # This makes TensorBoard drop what a killed run wrote after its checkpoint.
        restart = SessionLog(status=SessionLog.START)
        self._writer.add_event(Event(wall_time=time.time(), step=iteration, session_log=restart))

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
        self._writer.flush()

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
        self._writer.add_event(Event(wall_time=time.time(), step=step, summary=Summary(value=values)))


def _histogram(values: Array) -> Any:
    if not (found := histogram(values)):
        return None
    first, width, counts = found["first"], found["width"], found["counts"]
    limits = [first + (index + 0.5) * width for index in range(len(counts))]
    return HistogramProto(
        min=first, max=first + (len(counts) - 1) * width, num=sum(counts), bucket_limit=limits, bucket=counts
    )
