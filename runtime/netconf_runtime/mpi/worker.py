"""What each rank holds and does."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from netconf_runtime.archive import Archive
from netconf_runtime.backend import BackendName
from netconf_runtime.backend.gpu import require_gpu
from netconf_runtime.data import DataSet
from netconf_runtime.data.dataset import Rows
from netconf_runtime.data.reading import read_for
from netconf_runtime.data.storage import Array
from netconf_runtime.data.weights import Weights
from netconf_runtime.evaluation.score import mean_score
from netconf_runtime.layers.random import Generator
from netconf_runtime.mpi.exchange import Exchange
from netconf_runtime.network import Network

if TYPE_CHECKING:
    from mpi4py.MPI import Comm


def outline(data: DataSet) -> tuple[object, ...]:
    """A fingerprint that tells copies of the data apart without reading them whole."""
    return data.digest(with_files=False), data.metadata, [path.stat().st_size for path in data.files]


class Worker:
    """A rank's copy of the network and the data. All make the same updates, so only gradients travel."""

    net: Network

    def __init__(self, ranks: "Comm", rank_on_machine: int) -> None:
        self._ranks, self._rank_on_machine = ranks, rank_on_machine
        self.data: dict[int, DataSet] = {}

    def call(self, function: Callable[[], object]) -> None:
        function()

    def read(self, key: int, *request: Any, labelled: bool) -> tuple[object, ...]:
        self.data[key] = read_for(*request, labelled=labelled)
        return outline(self.data[key])

    def adopt(self, archive: Archive, backend: BackendName) -> None:
        if backend == "cupy":  # rank 0 has the first GPU
            cuda = require_gpu().cuda
            cuda.runtime.setDevice(self._rank_on_machine % cuda.runtime.getDeviceCount())
        self.net = Network.from_archive(archive, backend)

    def prepare(self, layer: str | None, key: int, weights: Weights | None, held_out: Rows | None) -> None:
        """Get ready to train the network, or to pretrain one layer."""
        self._learner = self.net if layer is None else self.net.autoencoder(layer)
        self._exchange = Exchange(self._ranks, self._learner.engine)
        data = self.data[key].encoded_by(self.net.metadata.features)
        self._training = replace(data, weights=weights).apart_from(held_out)

    def step(self, rows: Array, epoch: int, random: Generator) -> list[float]:
        rank, engine = self._ranks.rank, self._learner.engine
        own = np.array_split(rows, self._ranks.size)[rank]
        self._exchange.begin(len(own), len(rows))
        engine.peers, self._learner.epoch = self._exchange, epoch
        if rank:  # dropout of its own, which follows from what a checkpoint holds
            seeds = np.random.SeedSequence([*random.state, rank]).generate_state(3)
            self.net.engine.random = Generator(*seeds.tolist())
        try:
            share = self._training.batch(own if len(own) else rows[:1], self.net.normalizer, among=rows)
            return self._learner.step(*share)
        except Exception:
            self._exchange.give_up()
            raise
        finally:
            engine.peers = None

    def score(self, key: int, rows: Rows, weights: Weights | None, epoch: int) -> float:
        self.net.epoch = epoch
        return mean_score(
            self.net, replace(self.data[key], rows=rows, weights=weights), self._ranks.rank, self._ranks.size
        )
