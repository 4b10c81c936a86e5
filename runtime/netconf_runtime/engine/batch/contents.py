"""A batch in the inner layout, and its windows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from netconf.diagnostics import NetconfError, error
from netconf_runtime.backend import Array
from netconf_runtime.engine.stages import Signal
from netconf_runtime.layers.base import Mask, Target

SEQUENCE_RANK = 3


class Check(NamedTuple):
    """A condition on a batch's values. Reading `holds` makes the host wait, so an update reads it only on failing."""

    holds: Array
    failure: Callable[[], NetconfError]


class Batch(NamedTuple):
    inputs: list[Signal]
    targets: dict[str, Target]
    examples: int
    size: int
    """The examples that DL4J averages over: those of the first labels, if any. Space-to-batch multiplies them."""
    checks: Sequence[Check] = ()

    def verify(self) -> None:
        for check in self.checks:
            if not check.holds:
                raise check.failure()

    def windows(self, length: int | None) -> list["Batch"]:
        """The pieces of truncated BPTT, if it has a `length`. What is not a sequence goes whole into each."""
        if not length:
            return [self]
        lengths = {len(x) for x, _ in (*self.inputs, *self.targets.values()) if x.ndim == SEQUENCE_RANK}
        if len(lengths) > 1:
            raise error(
                "N404",
                f"truncated BPTT needs sequences of one length, not of {' and '.join(map(str, sorted(lengths)))} steps",
                help="pad features and labels to the same length, or set `backpropType` to Standard",
            )
        return [self._cut(slice(start, start + length)) for start in range(0, max(lengths, default=1), length)]

    def _cut(self, steps: slice) -> "Batch":
        def cut(x: Array, mask: Mask) -> tuple[Array, Mask]:
            return (x[steps], None if mask is None else mask[steps]) if x.ndim == SEQUENCE_RANK else (x, mask)

        targets = {name: Target(*cut(*target)) for name, target in self.targets.items()}
        return self._replace(inputs=[Signal(*cut(*signal)) for signal in self.inputs], targets=targets)
