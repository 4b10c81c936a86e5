"""Runs generated code on probes. A small program, generated too, reads them from a file and writes the outputs."""

import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.export.checking import failure
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.probes import Unchecked, reference
from netconf_runtime.export.source.description import Description
from netconf_runtime.export.streams import joined, pieces, steps_of

WHOLE, RESET, STEP = range(3)
"""A request is one of these, the number of steps and the inputs, all as float32. The answer is the outputs."""


class Request(NamedTuple):
    kind: int
    steps: int = 1
    inputs: Sequence[Array] = ()


def tool(*names: str, missing: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise Unchecked(missing)


def execute(command: Sequence[str | Path], folder: Path) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        raise failure(Path(command[0]).name, result.stderr or result.stdout or f"exit status {result.returncode}")


def outputs_of(
    description: Description, probes: Sequence[Probe], folder: Path, program: Callable[[], None]
) -> list[list[Array]]:
    """`program` turns the folder's file `requests` into `answers`.

    Where the code can also stream, each value is whichever of its two results lies farther from the network's.
    """
    job = description.job
    examples = [[_example(probe, index) for index in range(len(probe.inputs[0]))] for probe in probes]
    requests = [request for batch in examples for one in batch for request in _requests(description, one)]
    numbers = [part.ravel() for kind, steps, inputs in requests for part in (np.array([kind, steps]), *inputs)]
    np.concatenate(numbers).astype("=f4").tofile(folder / "requests")
    program()
    answers = np.fromfile(folder / "answers", "=f4")
    results = []
    for probe, batch in zip(probes, examples, strict=True):
        wanted, found = reference(job, probe), []
        for one in batch:
            outputs, answers = _taken(answers, [y.shape for y in reference(job, one)])
            found.append([outputs])
            if description.step:
                shapes = [y.shape for y in reference(job, next(pieces(job, one, [1])))]
                streamed = []
                for _ in range(steps_of(job, one)):
                    outputs, answers = _taken(answers, shapes)
                    streamed.append(outputs)
                found[-1].append(joined(job, streamed))
        ways = [_batched(job, way) for way in zip(*found, strict=True)]
        results.append([_farthest(y, *each) for y, *each in zip(wanted, *ways, strict=True)])
    return results


def _example(probe: Probe, index: int) -> Probe:
    return Probe([x[index : index + 1] for x in probe.inputs], probe.masks)


def _requests(description: Description, example: Probe) -> Iterator[Request]:
    steps = steps_of(description.job, example)
    yield Request(WHOLE, steps, example.inputs)
    if description.step:
        yield Request(RESET)
        yield from (Request(STEP, 1, piece.inputs) for piece in pieces(description.job, example, range(steps)))


def _taken(answers: Array, shapes: Sequence[tuple[int, ...]]) -> tuple[list[Array], Array]:
    *parts, rest = np.split(answers, np.cumsum([np.prod(shape) for shape in shapes]))
    return [np.resize(part, shape) for part, shape in zip(parts, shapes, strict=True)], rest


def _batched(job: Job, examples: Sequence[Sequence[Array]]) -> list[Array]:
    """Rows that are steps lie by time first, and then by example."""
    stacked = (np.stack(parts, axis=1) for parts in zip(*examples, strict=True))
    return [y.reshape(-1, *y.shape[2:]) for y in stacked]


def _farthest(wanted: Array, whole: Array, streamed: Array | None = None) -> Array:
    if streamed is None:
        return whole
    return np.where(np.isnan(streamed) | (np.abs(streamed - wanted) > np.abs(whole - wanted)), streamed, whole)
