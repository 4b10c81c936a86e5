"""The all-reduce between a pass and its update."""

import math
from typing import TYPE_CHECKING

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.engine.batch import Batch
from netconf_runtime.engine.core import Engine

if TYPE_CHECKING:
    from mpi4py.MPI import Comm


class PeerFailed(Exception):
    """Another rank has failed in this step, and will say why."""


class Exchange:
    """Gives an engine the loss and the gradient of the whole batch, in place of those of its share."""

    def __init__(self, ranks: "Comm", engine: Engine) -> None:
        self._ranks, self._engine = ranks, engine
        trained = [param for param in engine.plan.params if param.trained]
        start = min((param.slice.start for param in trained), default=0)
        self._gradient = engine.gradient[start : max((param.slice.stop for param in trained), default=0)]
        self._statistics = [engine.gradient[param.slice] for param in trained if param.role == "statistic"]
        self._own = self._total = self._awaited = 0

    def begin(self, own: int, total: int) -> None:
        """A step on `own` of a batch's `total` examples. With none, a stand-in is run, and counts for nothing."""
        self._own, self._total, self._awaited = own, total, 1

    def as_whole(self, share: Batch) -> Batch:
        self._awaited = len(share.windows(self._engine.plan.tbptt))
        return share._replace(size=share.size // share.examples * self._total)

    def all_reduce(self, share: Batch, loss: Array) -> Array:
        share.verify()
        if not math.isfinite(loss):  # only this rank can find out why
            return loss
        (x, mask), backend = share.inputs[0], self._engine.device.plain
        places = x.size // x.shape[-1] if mask is None else float(mask.sum())
        total_loss, all_places, failures = self._sum(np.array([float(loss), places, 0]) * bool(self._own))
        self._awaited = 0 if failures else self._awaited - 1
        if failures:
            raise PeerFailed
        if not self._own:
            self._gradient[...] = 0
        for values in self._statistics:  # these are means, over the places that are not masked
            values *= places / max(all_places, 1)
        self._gradient[...] = backend.asarray(self._sum(backend.to_numpy(self._gradient)))
        return backend.asarray([total_loss]).reshape(())

    def give_up(self) -> None:
        """Tells the ranks that wait for this one's gradient that it will not come."""
        if self._awaited:
            self._sum(np.array([0.0, 0.0, 1.0]))

    def _sum(self, values: Array) -> Array:
        """Sum over all ranks, in place."""
        from mpi4py import MPI

        self._ranks.Allreduce(MPI.IN_PLACE, values)
        return values
