"""An ONNX file in the place of a model's network."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from netconf.diagnostics import Location, NetconfError, error
from netconf.pipeline.columns import Column
from netconf_runtime.backend import Array
from netconf_runtime.data.ports import Ports
from netconf_runtime.engine.batch import listed, unlisted
from netconf_runtime.engine.learner import Arrays
from netconf_runtime.extras import needing
from netconf_runtime.network import Network

_TYPES: dict[str, type] = {
    "tensor(string)": object,
    "tensor(double)": np.float64,
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
}


class Exported(Network):
    """It has the model's pipeline, and so reads data and names outputs as the model does. ONNX Runtime predicts."""

    path: Path
    columns: Sequence[Column]  # the raw columns that the file takes; none if it takes arrays
    _session: Any

    def running(self, path: Path) -> Self:
        with needing("onnx", "comparing with ONNX"):
            import onnxruntime  # noqa: F401

            from netconf_runtime.export.onnx.running import open_session, raw_columns
        self.path = path
        with self._reporting():
            self._session = open_session(path)
            self.columns = raw_columns(self._session)
        return self

    @property
    def shapes(self) -> list[list[int | None]]:
        """Of one example of each input."""
        ports = self._session.get_inputs()[: len(self.plan.inputs)]
        return [[length if isinstance(length, int) else None for length in port.shape[1:]] for port in ports]

    def predict_columns(self, columns: Mapping[str, Any]) -> list[Array]:
        """Each column has a cell for each example, or a row of steps."""
        from netconf_runtime.export.onnx.running import column_arrays

        with self._reporting():
            inputs = list(column_arrays(self._session, columns))
            return self._run(inputs, [inputs[0].shape])

    def expect(self, cells: Mapping[str, Array], starts: Array, ends: Array) -> None:
        """For a file with raw columns: the rows of the examples that `predict` will be asked for, in that order."""
        self._cells, self._spans = cells, zip(starts, ends, strict=True)

    def predict(self, x: Arrays, feature_mask: Arrays | None = None) -> Any:
        ports = Ports.of(self.plan)
        inputs, masks = listed(x, len(ports.inputs)), listed(feature_mask, len(ports.inputs))
        is_even = all(mask is None for mask in masks) and self._session.get_inputs()[0].shape[0] != 1
        with self._reporting():
            if is_even:
                return unlisted(self._together(inputs))
            each = (self._alone(inputs, masks, example) for example in range(len(inputs[0])))
            return unlisted([np.concatenate(outputs) for outputs in zip(*each, strict=True)])

    def _together(self, inputs: Sequence[Array]) -> list[Array]:
        """Examples of one length. A file with raw columns gets their cells in place of the `inputs`."""
        if self.columns:
            rows = np.array([range(*span) for span in itertools.islice(self._spans, len(inputs[0]))])
            return self.predict_columns({name: cells[rows] for name, cells in self._cells.items()})
        own = zip(inputs, Ports.of(self.plan).inputs, strict=True)
        return self._run(inputs, [(len(x), x.shape[port.time_axis]) for x, port in own if port.is_sequence])

    def _alone(self, inputs: Sequence[Array], masks: Sequence[Any], example: int) -> list[Array]:
        """One example without its padding, which an export need not be able to skip. Outputs get it back."""
        ports, present = Ports.of(self.plan), [None if mask is None else mask[example] != 0 for mask in masks]
        parts = zip((x[example : example + 1] for x in inputs), present, ports.inputs, strict=True)
        outputs = self._together([x if own is None else x.compress(own, port.time_axis) for x, own, port in parts])
        steps = next((each for each in present if each is not None), None)
        for place, (y, port) in enumerate(zip(outputs, ports.outputs, strict=True)):
            if steps is not None and port.is_sequence:
                outputs[place] = y.take(np.maximum(steps.cumsum() - 1, 0), port.time_axis)
        return outputs

    def _run(self, inputs: Sequence[Array], mask_shapes: Sequence[tuple[int, ...]]) -> list[Array]:
        """Further inputs are masks, which mark every step, and then the states of a stream at its start."""
        ports = self._session.get_inputs()
        arrays = [*inputs, *map(np.ones, mask_shapes[: sum("mask" in port.name for port in ports[len(inputs) :])])]
        arrays += [np.zeros((len(inputs[0]), *port.shape[1:])) for port in ports[len(arrays) :]]
        typed: Iterator[Array] = (
            np.asarray(x, _TYPES.get(port.type, np.float32)) for port, x in zip(ports, arrays, strict=True)
        )
        feed = dict(zip((port.name for port in ports), typed, strict=True))
        return list(self._session.run(None, feed)[: len(self.plan.outputs)])

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except NetconfError:
            raise
        except Exception as problem:  # ONNX Runtime's errors have no other base class
            message, notes = "ONNX Runtime cannot run the file on the model's inputs", [str(problem).strip()[:1000]]
            remedy = "name an export of this model, or of one with the same inputs"
            raise error("N766", message, notes=notes, help=remedy, location=Location(str(self.path))) from None
