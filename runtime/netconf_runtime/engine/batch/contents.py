"""A batch in the inner layout, and its windows."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from netconf.diagnostics import NetconfError, error
from netconf_runtime.backend import Array
from netconf_runtime.engine.executor import Signal
from netconf_runtime.layers.base import Mask, Target

SEQUENCE_RANK = 3


class Check(NamedTuple):
    """A condition on a batch's values. Reading `holds` makes the host wait, so an update only does if it fails."""

    holds: Array
    failure: Callable[[], NetconfError]


class Batch(NamedTuple):
    inputs: list[Signal]
    targets: dict[str, Target]
    examples: int
    labelled: int = 0
    """The examples of the first labels, which DL4J averages over. Space-to-batch makes them more than the input's."""
    checks: Sequence[Check] = ()

    def verify(self) -> None:
        for check in self.checks:
            if not check.holds:
                raise check.failure()

    def windows(self, length: int) -> Iterator["Batch"]:
        """The pieces of truncated BPTT. What is not a sequence goes whole into each."""
        lengths = {len(x) for x, _ in (*self.inputs, *self.targets.values()) if x.ndim == SEQUENCE_RANK}
        if len(lengths) > 1:
            raise error(
                "N404",
                f"truncated BPTT needs sequences of one length, not of {' and '.join(map(str, sorted(lengths)))} steps",
                help="pad features and labels to the same length, or set `backpropType` to Standard",
            )
        for start in range(0, max(lengths, default=1), length):
            cut = functools.partial(_window, slice(start, start + length))
            targets = {name: Target(*cut(*target)) for name, target in self.targets.items()}
            yield self._replace(inputs=[Signal(*cut(*signal)) for signal in self.inputs], targets=targets)


def _window(steps: slice, x: Array, mask: Mask) -> tuple[Array, Mask]:
    return (x[steps], None if mask is None else mask[steps]) if x.ndim == SEQUENCE_RANK else (x, mask)
