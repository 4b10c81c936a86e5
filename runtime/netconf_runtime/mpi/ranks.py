"""The job as rank 0 sees it."""

import functools
from collections.abc import Callable
from typing import Any

from netconf.diagnostics import Location, error, option, wording
from netconf.layers import CenterLossOutputLayer, OCNNOutputLayer
from netconf.losses import FMeasure
from netconf_runtime.data import DataSet, read_data
from netconf_runtime.data.reading import Request
from netconf_runtime.data.storage import Array
from netconf_runtime.engine.loop import Step
from netconf_runtime.mpi.worker import Worker, outline
from netconf_runtime.mpi.world import World
from netconf_runtime.network import Network

_NO_SUMS = FMeasure | OCNNOutputLayer | CenterLossOutputLayer


class Ranks:
    """Read data with `read_data`, and give both it and this object to a `Training`."""

    def __init__(self, world: World) -> None:
        self._world, self._worker = world, world.worker
        self.size = world.size

    @property
    def signal(self) -> int:
        """The signal, if any, that has told another rank to stop."""
        return self._world.signal

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        """Calls a function on every rank, for example to register custom layers."""
        self._world.everywhere(Worker.call, functools.partial(function, *arguments))

    def read_data(
        self,
        net: Network,
        data: Any,
        labels: Any = None,
        *,
        labelled: bool = True,
        like: DataSet | None = None,
        **options: Any,
    ) -> DataSet:
        """Rank 0 reads and checks it all. The others put off what reading they can, until examples fall to them."""
        key = len(self._worker.data)
        request = Request.of(net, like, options | {"deferred": options.get("stream") is not False})
        with self._world.meanwhile(Worker.read, key, request, data, labels, labelled=labelled) as outlines:
            found = self._worker.data[key] = read_data(net, data, labels, labelled=labelled, like=like, **options)
        own = outline(found)
        if others := [rank for rank, each in enumerate(outlines, 1) if each != own]:
            remedy = "give every machine the same files, whole: netconf shares the examples out"
            location = Location(str(found.files[0])) if found.files else None
            raise error("N743", f"rank {others[0]} finds other data than rank 0", help=remedy, location=location)
        return found

    def require_divisible(self, net: Network, batch_size: int) -> None:
        """Refuses training that shares of a batch would not add up to."""
        if self.size == 1:
            return
        for step in net.plan.steps:
            if any(isinstance(part, _NO_SUMS) for _, part in step.node.walk()):
                message = f"{step.label} learns from the batch as a whole, so ranks cannot share it"
                remedy = wording(python="train it without `ranks=`", command="train it without --mpi")
                raise error("N741", message, path=step.path, help=remedy)
            has_statistics = any(param.trained and param.role == "statistic" for param in step.params)
            if has_statistics and batch_size < 2 * self.size:
                message = f"{step.label} needs two examples on each rank, but {self.size} ranks share {batch_size}"
                raise error("N741", message, path=step.path, help=f"raise {option('batch_size')}, or take fewer ranks")

    def steps(self, net: Network, data: DataSet, layer: str | None = None) -> Step:
        """Gives all ranks the network. The result trains it, or pretrains `layer`, on the examples of given numbers."""
        with self._world.meanwhile(Worker.adopt, net.to_archive(), net.backend.name):
            self._worker.net = net
        key, learner = self._key(data), net if layer is None else net.autoencoder(layer)
        self._world.everywhere(Worker.prepare, layer, key, data.weights, data.held_out)

        def step(rows: Array) -> list[float]:
            scores: list[float] = self._world.everywhere(Worker.step, rows, learner.epoch, net.engine.random)[0]
            return scores

        return step

    def mean_score(self, net: Network, data: DataSet) -> float:
        """The score of the network in training, to which each rank adds its share of the batches."""
        return float(sum(self._world.everywhere(Worker.score, self._key(data), data.rows, data.weights, net.epoch)))

    def _key(self, data: DataSet) -> int:
        """The number under which the ranks hold this data, or the data that it was split from."""
        for key, whole in self._worker.data.items():
            if whole.reading is data.reading:
                return key
        raise error("N743", "only rank 0 has this data", help="read it with `ranks.read_data`")
