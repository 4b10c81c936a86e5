"""Runs generated code on probes. A small program, generated too, reads them from a file and writes the outputs."""

import math
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from netconf.shapes import InputType, Recurrent
from netconf_runtime.backend import Array
from netconf_runtime.export.job import Probe
from netconf_runtime.export.probes import Unchecked, failure, reference
from netconf_runtime.export.source.java_data import packed
from netconf_runtime.export.source.translation import Translation
from netconf_runtime.export.streams import joined, pieces, steps_of, time_axis

WHOLE, RESET, STEP = range(3)
"""A request is one of these, each input's length, and the inputs, all as float32. The answer is the outputs."""


def tool(*names: str, missing: str) -> Path:
    for name in names:
        if path := shutil.which(name):
            return Path(path).absolute()
    raise Unchecked(missing)


def outputs_of(
    translation: Translation, probes: Sequence[Probe], files: Mapping[str, bytes], *commands: Sequence[str | Path]
) -> list[list[Array]]:
    """In a folder that holds the `files`, the commands turn the files `requests` and `rows` into `answers`.

    A raw example is one byte, its number of rows, and their cells as `packed` writes them. Those come last.
    Where the code can also stream, each value is whichever of its two results lies farther from the network's.
    """
    examples = [_example(probe, index) for probe in probes if not probe.rows for index in range(len(probe.inputs[0]))]
    raw = (np.stack(list(probe.rows.values()), -1) for probe in probes if probe.rows)
    rows = (b"r" + len(example).to_bytes(4, "big") + packed(example.flat) for batch in raw for example in batch)
    numbers = [part.ravel() for example in examples for part in _requests(translation, example)]
    requests = b"".join(part.astype("=f4").tobytes() for part in numbers)
    with tempfile.TemporaryDirectory(prefix="netconf-check-") as folder:
        for name, content in {**files, "requests": requests, "rows": b"".join(rows)}.items():
            Path(folder, name).write_bytes(content)
        for command in commands:
            _execute(command, folder)
        with Path(folder, "answers").open("rb") as answers:
            return [_results(translation, probe, answers) for probe in probes]


def _execute(command: Sequence[str | Path], folder: str) -> None:
    program = Path(folder, command[0])  # one that was compiled there, unless its path is absolute
    result = subprocess.run([program, *command[1:]], cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise failure(program.name, result.stderr or result.stdout or f"exit status {result.returncode}")


def _results(translation: Translation, probe: Probe, answers: BinaryIO) -> list[Array]:
    def read(shapes: Sequence[Sequence[int]]) -> list[Array]:
        return [np.resize(np.frombuffer(answers.read(4 * math.prod(shape)), "=f4"), shape) for shape in shapes]

    job, examples = translation.job, len(probe.inputs[0])
    wanted = reference(job, probe)
    shapes = [(len(y) // examples, *y.shape[1:]) for y in wanted]
    step_shapes = list(map(_one_step, shapes, (job.plan.step(name).output_type for name in job.plan.outputs)))
    whole, streamed = [], []
    for _ in range(examples):
        whole.append(read(shapes))
        if translation.step and not probe.rows:
            streamed.append(joined(job, [read(step_shapes) for _ in range(steps_of(job, probe))]))
    return list(map(_farther, wanted, _batched(whole), _batched(streamed or whole)))


def _one_step(shape: Sequence[int], kind: InputType) -> list[int]:
    lengths = list(shape)
    lengths[time_axis(kind) if isinstance(kind, Recurrent) else 0] = 1
    return lengths


def _example(probe: Probe, index: int) -> Probe:
    return Probe([x[index : index + 1] for x in probe.inputs], probe.masks)


def _requests(translation: Translation, example: Probe) -> Iterator[Array]:
    job = translation.job
    lengths = [x.shape[time_axis(source.type)] for source, x in zip(job.plan.inputs, example.inputs, strict=True)]
    yield from (np.array([WHOLE, *lengths]), *example.inputs)
    if translation.step:
        yield np.array([RESET, *lengths])
        for piece in pieces(job, example, range(steps_of(job, example))):
            yield from (np.array([STEP, *[1] * len(lengths)]), *piece.inputs)


def _batched(examples: Sequence[Sequence[Array]]) -> list[Array]:
    """Rows that are steps lie by time first, and then by example."""
    stacked = (np.stack(parts, axis=1) for parts in zip(*examples, strict=True))
    return [y.reshape(-1, *y.shape[2:]) for y in stacked]


def _farther(wanted: Array, whole: Array, streamed: Array) -> Array:
    return np.where(np.isnan(streamed) | (np.abs(streamed - wanted) > np.abs(whole - wanted)), streamed, whole)
