"""Sequences that clients send a few steps at a time, each with its own state in a recurrent model."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from netconf.diagnostics import NetconfError, option
from netconf.pipeline.columns import Measured
from netconf_runtime.archive.metadata import DataLayout
from netconf_runtime.data import DataSet
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.reading import Request, read_for
from netconf_runtime.data.sources import Records
from netconf_runtime.data.storage import Array
from netconf_runtime.data.text import character_input, encode_text
from netconf_runtime.inference.options import refuse_idle
from netconf_runtime.inference.outputs import meanings_of
from netconf_runtime.inference.predictions import Columns, Decoder
from netconf_runtime.network import Network
from netconf_runtime.serving.limits import REQUEST, Limits, refusal

_KINDS = "files", "rows", "groups", "windows", "text", "arrays"  # of data whose steps the network takes as they are
_OF_CELLS = "header", "decimal_comma", "encoding", "day_first", "features", "ignore"


class Stepper:
    """What all streams of a model share: how rows become steps, and outputs columns."""

    def __init__(self, net: Network, options: Mapping[str, Any]) -> None:
        self.net = net
        ports, _, known, _ = Request.of(net, None, {})
        (self.source,), (self.target,) = ports.inputs, ports.outputs
        self.vocabulary = tuple(options.get("characters") or known.vocabulary)
        self.window: int | None = options.get("window") or (known.layout.window if known.layout else None)
        self.meaning = meanings_of(net, replace(known, vocabulary=self.vocabulary))[0]
        if classes := options.get("classes"):
            self.meaning = self.meaning._replace(names=classes)
        layout, names = known.layout, tuple(column.name for column in known.features)
        if layout:
            is_by_step = layout.kind != "rows"
            layout = DataLayout("table", layout.columns if is_by_step else names, layout.header and is_by_step)
        one_step = replace(ports, inputs=(replace(self.source, extent=(), squeezed=False, stated=()),))
        given = DataOptions.given({name: options.get(name) for name in _OF_CELLS})
        self._request = Request(one_step, given, replace(known, layout=layout))

    def read(self, data: Any) -> DataSet:
        """Rows of a table, with a step in each."""
        return read_for(self._request, data, None, labelled=False)

    def from_rows(self, rows: DataSet) -> Array:
        (block,), _ = rows.blocks(np.arange(len(rows)))
        return self.as_sequence(block.values)

    def gaps(self, rows: DataSet) -> Array | None:
        """As [steps, features], the inputs that come from a missing number, if they are taken from the row before."""
        if not (self.slides and isinstance(records := rows.inputs[0], Records)):
            return None
        is_gap = np.isnan(records.values(np.arange(len(rows))))
        is_gap &= [isinstance(column, Measured) for column in records.columns]
        return is_gap.repeat([column.width for column in records.columns], 1)

    def from_text(self, text: str) -> Array:
        return character_input(encode_text(text, self.vocabulary, REQUEST), self.source, self.net.dtype)

    def as_sequence(self, steps: Array) -> Array:
        """[steps, features] in the network's axes."""
        return steps.T if self.source.squeezed else steps[None] if self.source.channels_last else steps.T[None]

    def by_step(self, y: Array) -> Array:
        """The reverse, for an output. One that is no sequence has a single row."""
        return y if y.ndim == 2 else np.moveaxis(y, self.target.axis, -1)[0]

    @classmethod
    def of(cls, net: Network, options: Mapping[str, Any]) -> "Stepper | None":
        """None unless the model's answer so far can be had from the state that a stream keeps."""
        ports = Ports.of(net.plan)
        if len(ports.inputs) > 1 or len(ports.outputs) > 1 or len(ports.outputs[0].extent) > 1:
            return None
        kind = net.metadata.layout.kind if net.metadata.layout else "arrays"
        if not ports.inputs[0].is_sequence or kind not in _KINDS or net.metadata.picture:
            return None
        stepper = cls(net, options)
        return stepper if stepper.slides or stepper._carries_state() else None

    @property
    def slides(self) -> bool:
        """A model that learnt from windows of a series is always given the latest window, as by `predict`."""
        return bool(self.window and not self.vocabulary)

    def _carries_state(self) -> bool:
        """Tried and not read off the layers, since any layer that looks across steps may keep nothing of them."""
        random, shape = np.random.default_rng(0), (6, self.source.width or 1)
        steps = random.integers(self.source.size or 1, size=shape) if self.source.indices else random.normal(size=shape)
        whole, first, second = (self.as_sequence(part.astype(float)) for part in (steps, steps[:4], steps[4:]))
        try:
            expected, stream = self.by_step(self.net.output(whole)), self.net.stream()
            found = np.vstack([self.by_step(stream.step(part)) for part in (first, second)])[-len(expected) :]
        except NetconfError:
            return False
        return found.shape == expected.shape and np.allclose(found, expected, 1e-4, 1e-6)


class ClientStream:
    def __init__(self, stepper: Stepper, now: float) -> None:
        self.used = now
        self._stepper, self._state, self._lock = stepper, stepper.net.stream(), threading.Lock()
        self._count = 0
        self._held: Array | None = None

    def advance(self, x: Array, threshold: float | None = None, gaps: Array | None = None) -> Columns:
        """A row for each new step that has a prediction, with the step's number from 0."""
        stepper = self._stepper
        refuse_idle([stepper.meaning], threshold=threshold)
        with self._lock:
            y = self._slid(x, gaps, stepper.window or 0) if stepper.slides else self._stepped(x)
            self._count += x.shape[stepper.source.time_axis]
            steps = np.arange(self._count - len(y), self._count)
        return {"step": steps} | Decoder(stepper.meaning, threshold)(y)

    def _stepped(self, x: Array) -> Array:
        scaler = self._stepper.net.normalizer
        y = self._state.step(scaler.transform(x) if scaler else x)
        return self._stepper.by_step(scaler.revert_labels(y) if scaler and scaler.labels else y)

    def _slid(self, x: Array, gaps: Array | None, window: int) -> Array:
        stepper, axis = self._stepper, self._stepper.source.time_axis
        count = x.shape[axis]
        x = x if self._held is None else np.concatenate([self._held, x], axis)
        steps = np.arange(x.shape[axis])
        if gaps is not None:
            gaps = np.pad(gaps, [(len(steps) - len(gaps), 0), (0, 0)])
            latest = np.maximum.accumulate(np.where(gaps, 0, steps[:, None]))
            x = np.take_along_axis(x, stepper.as_sequence(latest), axis)
        ends = range(max(window, len(steps) - count + 1), len(steps) + 1)
        windows = (x.take(steps[end - window : end], axis) for end in ends)
        found = [stepper.by_step(stepper.net.predict(each))[-1] for each in windows]
        self._held = x.take(steps[-window:], axis)
        return np.array(found).reshape(len(found), stepper.target.size or -1)


class Streams:
    """The open streams, oldest first. Only the server's event loop uses it, so it needs no lock."""

    def __init__(self, stepper: Stepper, limits: Limits, clock: Callable[[], float] = time.monotonic) -> None:
        self._stepper, self._limits, self._clock = stepper, limits, clock
        self._open = OrderedDict[str, ClientStream]()

    def open(self) -> str:
        """A new stream's ID, which no other client can guess. No live stream is dropped to make room."""
        self._expire()
        if len(self._open) >= self._limits.max_streams:
            remedy = f"close those that are done, or try later; the server's {option('max_streams')} sets the limit"
            raise refusal(429, "N763", f"{self._limits.max_streams:,} streams are open already", help=remedy)
        name = secrets.token_urlsafe(16)
        self._open[name] = ClientStream(self._stepper, self._clock())
        return name

    def find(self, name: str) -> ClientStream:
        self._expire()
        if name not in self._open:
            message = f"there is no such stream; one is closed after {self._limits.stream_seconds:g} idle seconds"
            raise refusal(404, "N763", message, help="open another with POST /streams, and send its steps again")
        self._open.move_to_end(name)
        self._open[name].used = self._clock()
        return self._open[name]

    def close(self, name: str) -> None:
        self.find(name)
        del self._open[name]

    def _expire(self) -> None:
        oldest = self._clock() - self._limits.stream_seconds
        while self._open and next(iter(self._open.values())).used < oldest:
            self._open.popitem(last=False)
