"""The loop over the steps of a recurrence, and the two ways in which threads share it.

A step has two turns, the program and the product. With enough examples, each thread takes its own through all the
turns without waiting, but reads the whole matrix at every step. Otherwise each turn is a job on a tape, and a thread
has the same panels in each product, so that they stay in its cache. Every sum runs in the same order either way.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.jit import jitted
from netconf_runtime.backend.cpu.jobs import PARTS, invoke, share
from netconf_runtime.backend.cpu.launcher import Launcher
from netconf_runtime.backend.cpu.products import multiply_packed, patch_of
from netconf_runtime.backend.cpu.sweep import sweep
from netconf_runtime.formulas.program import Program

Arrays = tuple[Array, ...]
_CACHED_BYTES = 3 << 18  # of a matrix, which then stays in a core's second-level cache
_NEAR, _FAR = 3, 8  # reading a matrix from there and from further off, in the rows whose product takes as long
_MEETING, _JOINING = 200_000, 15_000  # the work that a job of several parts loses, and that it loses for each


@jitted
def _multiply(product: Arrays, t: int, top: int, bottom: int, left: int, right: int) -> None:
    sources, panels, targets = product
    target = targets[min(t, len(targets) - 1), top:bottom, left:right]
    # The panels go back and forth, so that each step starts with those that are still in the cache.
    multiply_packed(sources[t, top:bottom], panels[left // panels.shape[2] :], target, target, 1 if t % 2 else -1)


def _scan(part: int, parts: int, program: Program, arrays: Arrays, product: Arrays, in_turns: bool, cut: bool) -> None:
    """Takes its examples through all the turns. With `in_turns`, it takes only turn `part // parts`.

    `cut` says that the program treats each unit apart, so that several parts may share an example.
    """
    (steps, examples, units), columns = arrays[0].shape, product[2].shape[2]
    first, part = part // parts, part % parts
    (top, bottom), left, right = share(part, parts, examples, 1), 0, max(units, columns)
    if in_turns and (cut or first % 2):
        top, bottom, left, right = patch_of(part, parts, examples, columns if first % 2 else units, product[1])
    for turn in range(first, first + 1 if in_turns else steps + len(product[0])):
        if turn % 2:
            _multiply(product, turn // 2, top, bottom, left, right)
        else:
            sweep(program, arrays, None, turn // 2, (top, bottom), (left, min(right, units)))


def _take_turn(part: int, parts: int, job: int, turn: int) -> None:
    invoke(job, turn * parts + part, parts)


def scan(backend: Launcher, program: Program, work: int, arrays: Arrays, product: Arrays) -> None:
    """`work` is the program's over all steps, and `product` is `(sources, panels, targets)`."""
    (steps, examples, _), (sources, panels, targets) = arrays[0].shape, product
    parts = (
        _parts_of_turns(backend.threads, examples, work // steps, panels.size, panels.itemsize) if steps > 1 else None
    )
    if parts is None:
        work += sources.size * targets.shape[2]
        backend.launch(_scan, work, program, arrays, product, False, False, variant=program.text, most=examples)
        return
    cut = all(step.op not in ("row_sum", "row_max", "width") for step in program.instructions)
    job = backend.subroutine(_scan, program, arrays, product, True, cut, variant=program.text)
    tape = np.tile(backend.job(_take_turn, None, 1, (job, 0)), (steps + len(sources), 1))
    tape[::2, PARTS], tape[1::2, PARTS] = parts
    tape[:, -1] = np.arange(len(tape))
    backend.run(tape.ravel(), max(parts), (job,))


@functools.lru_cache(maxsize=256)
def _parts_of_turns(threads: int, examples: int, work: int, weights: int, itemsize: int) -> tuple[int, int] | None:
    """The parts of a step's program, which is so much work, and of its product. None if taking examples is quicker."""

    def multiplying(rows: int, parts: int) -> float:
        return weights * max(rows, _NEAR if weights * itemsize <= parts * _CACHED_BYTES else _FAR) / parts

    def quickest(time: Callable[[int], float]) -> tuple[float, int]:
        return min((time(n) + (n > 1) * (_MEETING + n * _JOINING), n) for n in counts)

    counts = threads, *(1 << power for power in range(threads.bit_length()))  # these make good grids
    program, product = quickest(lambda n: work / n), quickest(lambda n: multiplying(examples, n))
    rows = math.ceil(examples / threads)
    pays = program[0] + product[0] < work * rows / examples + multiplying(rows, 1)
    return (program[1], product[1]) if pays else None
