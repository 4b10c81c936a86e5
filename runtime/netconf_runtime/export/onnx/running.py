"""Runs an exported model in ONNX Runtime."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from netconf.diagnostics import Location, error, option
from netconf.files import StrPath
from netconf.pipeline.columns import Column
from netconf_runtime.backend import Array
from netconf_runtime.data.readers.cells import as_text, listed
from netconf_runtime.export.encoding import takes_text
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.probes import Unchecked, failure
from netconf_runtime.export.row_probes import values_of
from netconf_runtime.export.streams import joined, pieces
from netconf_runtime.extras import installation

COLUMNS = "columns"
"""The key of the raw columns in the model's metadata."""


def run_columns(path: StrPath, columns: Mapping[str, Iterable[Any]]) -> list[Array]:
    """The outputs of an exported model for raw columns, such as a frame.

    Cells are text or Python's values. For sequences, each column has a list of steps for each example.
    """
    session, location = open_session(path), Location(str(path))
    if not (wanted := [each.name for each in raw_columns(session)]):
        remedy = f"export a table's model without {option('encoded', True)}"
        raise error("N332", "the model takes arrays, and not raw columns", help=remedy, location=location)
    if absent := [name for name in wanted if name not in columns]:
        raise error("N332", f"the data lacks {listed(absent)}", help="give every column", location=location)
    return list(session.run(None, dict(zip(wanted, column_arrays(session, columns), strict=True))))


def run(job: Job, path: Path, probes: Sequence[Probe]) -> list[list[Array]]:
    try:
        session = open_session(path)
        return [(_streamed if job.streaming else _whole)(job, session, probe) for probe in probes]
    except ModuleNotFoundError:
        raise Unchecked(f"ONNX Runtime is not installed; {installation('onnx')}") from None
    except Exception as problem:  # its errors have no other base class
        raise failure("ONNX Runtime", problem) from problem


def open_session(path: StrPath) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # what fails is raised as well
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def raw_columns(session: Any) -> list[Column]:
    return list(map(Column.parse, json.loads(session.get_modelmeta().custom_metadata_map.get(COLUMNS, "[]"))))


def column_arrays(session: Any, columns: Mapping[str, Iterable[Any]]) -> Iterator[Array]:
    for column in raw_columns(session):
        given = np.array(list(columns[column.name]), object)
        cells = list(map(as_text, given.flat))
        values = np.array(cells, object) if takes_text(column) else np.array(values_of(column, cells))
        yield values.reshape(given.shape if given.ndim > 1 else (-1, 1))


def _whole(job: Job, session: Any, probe: Probe, states: Sequence[Array] = ()) -> list[Array]:
    inputs = column_arrays(session, probe.rows) if probe.rows else probe.inputs
    arrays = *inputs, *(mask for mask in probe.masks if mask is not None), *states
    return list(session.run(None, {port.name: x for port, x in zip(session.get_inputs(), arrays, strict=True)}))


def _streamed(job: Job, session: Any, probe: Probe) -> list[Array]:
    count, examples = len(job.plan.outputs), len(probe.inputs[0])
    states = [np.zeros((examples, *port.shape[1:]), np.float32) for port in session.get_outputs()[count:]]
    results = []
    for piece in pieces(job, probe, cuts=(1, 4)):
        outputs = _whole(job, session, piece, states)
        results.append(outputs[:count])
        states = outputs[count:]
    return joined(job, results)
