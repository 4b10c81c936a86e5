"""The public face of the runtime."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from netconf.checks import require_runnable
from netconf.diagnostics import Diagnostic, error
from netconf.layers import Layer
from netconf.network import Configuration
from netconf.plan import Plan
from netconf_runtime.archive import Archive, Metadata, read_archive, write_archive
from netconf_runtime.backend import Array, Backend, BackendName, open_device
from netconf_runtime.engine.batch import Batch, Intake, as_array, as_arrays, listed, scored_layer, unlisted
from netconf_runtime.engine.core import Engine
from netconf_runtime.engine.guards import as_count, as_schedule, within_memory
from netconf_runtime.engine.predictor import Predictor
from netconf_runtime.engine.streaming import Stream
from netconf_runtime.engine.unscaling import raw_outputs
from netconf_runtime.layers.layout import outer_axes
from netconf_runtime.layers.parameters import initial_values
from netconf_runtime.layers.random import Generator
from netconf_runtime.normalizers import Normalizer
from netconf_runtime.training import pretraining
from netconf_runtime.training.listeners import History, Listener
from netconf_runtime.training.loop import fit_arrays

Arrays = ArrayLike | Sequence[ArrayLike | None]
"""One array in DL4J's axes, or a list with one for each input or output of a graph."""


class Network:
    """A configuration with its parameters. It computes what DL4J computes."""

    @within_memory
    def __init__(self, config: Configuration, backend: BackendName = "auto", params: ArrayLike | None = None) -> None:
        """Without `params`, the weights are those that DL4J draws from the configuration's seed."""
        if not isinstance(config, Configuration):
            remedy = "read a configuration with `netconf.load(path)`, or a model with `Network.load(path)`"
            raise error("N411", f"a network is made from a configuration, not a {type(config).__name__}", help=remedy)
        require_runnable(config, training=False)
        self.plan = Plan.of(config)
        # Half precision is a way to store a model; arithmetic in it is slow and inexact.
        self.dtype = np.dtype("float64" if self.plan.dtype == "float64" else "float32")
        self.normalizer: Normalizer | None = None
        self.metadata = Metadata()
        self.notes: tuple[Diagnostic, ...] = ()
        self._config = config
        self._device = open_device(backend, self.dtype.name)
        self._engine = Engine(self.plan, self._device, config.iteration_count, config.epoch_count)
        self._intake = Intake(config, self.plan)
        self._predictor = Predictor(self._engine, self._intake)
        self._output_axes = [outer_axes(self.plan.step(name).output_type) for name in self.plan.outputs]
        self._stream = Stream(self.plan)
        self._is_checked_for_training = False
        self._autoencoders: dict[str, pretraining.Autoencoder] = {}
        self.params = initial_values(self.plan, self.dtype, self._engine.random) if params is None else params

    @classmethod
    def load(cls, path: str | PathLike[str], backend: BackendName = "auto", *, written_by: str | None = None) -> Self:
        """Open a DL4J model zip of any release. Some with Conv1D layers must be told which: see N607."""
        return cls._from_archive(read_archive(path, written_by=written_by), backend)

    def save(self, path: str | PathLike[str], release: str | None = None) -> None:
        """Write a DL4J model zip, for 1.0.0-M2.1 unless `release` names another. Training can go on from it exactly."""
        write_archive(path, self._archive(), release)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, or a network sent to another process, gets what `save` keeps, and the stream."""
        return (
            self._from_archive,
            (self._archive(), self.backend.name),
            {"_stream": copy(self._stream), "notes": self.notes},
        )

    @property
    def config(self) -> Configuration:
        """The configuration, with the iterations and epochs trained so far."""
        if (self._config.iteration_count, self._config.epoch_count) != (self.iteration, self.epoch):
            self._config = self._config.replace(iteration_count=self.iteration, epoch_count=self.epoch)
        return self._config

    @property
    def backend(self) -> Backend:
        return self._device.plain

    @property
    def params(self) -> Array:
        """All parameters, in DL4J's order. On the CPU this is the live vector: copy it to keep today's values."""
        return self.backend.to_numpy(self._engine.values)

    @params.setter
    def params(self, values: ArrayLike) -> None:
        self._assign(self._engine.values, values, "parameters")

    @property
    def updater_state(self) -> Array:
        """The updaters' state in DL4J's order, as live as `params`."""
        return self.backend.to_numpy(self._engine.updater_state)

    @updater_state.setter
    def updater_state(self, values: ArrayLike) -> None:
        self._assign(self._engine.updater_state, values, "values of updater state")

    @property
    def iteration(self) -> int:
        """The updates made so far."""
        return self._engine.iteration

    @iteration.setter
    def iteration(self, count: int) -> None:
        self._engine.iteration = as_count(count, "iteration")

    @property
    def epoch(self) -> int:
        """The epochs trained so far."""
        return self._engine.epoch

    @epoch.setter
    def epoch(self, count: int) -> None:
        self._engine.set_epoch(as_count(count, "epoch"))

    @within_memory
    def output(self, x: Arrays, feature_mask: Arrays | None = None) -> Any:
        """The bare network's output, as in DL4J: an array, or a list of them for a graph with several outputs."""
        return self._results(self._predictor.outputs(self._features(x), feature_mask), x)

    @within_memory
    def predict(self, x: Arrays, feature_mask: Arrays | None = None) -> Any:
        """The output for raw values: the model's normalizer scales `x`, and any scaling of labels is undone."""
        x = self._scaled(x)
        if self.normalizer is None or not self.normalizer.labels:
            return self.output(x, feature_mask)
        if feature_mask is None:
            return self.normalizer.revert_labels(self.output(x))
        backend, batch = self._for_inference(x, feature_mask)
        run = self._engine.run(backend, batch)
        return self._results(raw_outputs(self._engine.executor, self.normalizer, batch.inputs, run), x)

    @within_memory
    def output_masks(self, x: Arrays, feature_mask: Arrays) -> list[Array | None]:
        """For each output of sequences, [batch, steps] with 0 at its padding, which layers may have moved."""
        backend, batch = self._for_inference(self._scaled(x), feature_mask)
        passes = self._engine.executor.passes(batch.inputs, {}, self._engine.run(backend, batch))
        masks = {stage.step.name: result.mask for stage, result in passes}
        ends = (masks[name] for name in self.plan.outputs)
        return [None if mask is None or mask.ndim != 3 else backend.to_numpy(mask)[..., 0].T for mask in ends]

    @within_memory
    def score(
        self, x: Arrays, y: Arrays, feature_mask: Arrays | None = None, label_mask: Arrays | None = None
    ) -> float:
        """The loss per example plus the penalties, without dropout."""
        self._require_loss()
        return self._engine.score(*self._for_inference(x, feature_mask, y, label_mask))

    @within_memory
    def gradient(
        self, x: Arrays, y: Arrays, feature_mask: Arrays | None = None, label_mask: Arrays | None = None
    ) -> Array:
        """The gradient of the loss summed over the batch, before penalties, clipping and the updater.

        It is the one that the next update would see, dropout included. The network does not change.
        """
        self._require_loss()
        return self.backend.to_numpy(self._engine.differentiate(*self._for_inference(x, feature_mask, y, label_mask)))

    @within_memory
    def step(
        self, x: Arrays, y: Arrays | None = None, feature_mask: Arrays | None = None, label_mask: Arrays | None = None
    ) -> list[float]:
        """Train on one batch, and give the score before each update: one, or one per window of truncated BPTT."""
        return self._engine.train(self._device.tuned, self._for_training(x, y, feature_mask, label_mask))

    def steps(self, batches: Iterable[Sequence[Any]]) -> Iterator[list[list[float]]]:
        """`step` for each tuple of its arguments. It gives their scores in groups, which spares a GPU most waits.

        With each group, the network is as the group's last batch left it.
        """
        backend = self._device.tuned
        if not backend.is_asynchronous:
            return ([self.step(*batch)] for batch in batches)
        counts = (len(self.plan.inputs), len(self.plan.outputs)) * 2

        def prefetched(arrays: Arrays, count: int) -> Any:
            return unlisted([*map(backend.prefetch, listed(arrays, count))])

        arriving = (self._for_training(*map(prefetched, batch, counts)) for batch in batches)
        return iter(within_memory(partial(next, self._engine.train_ahead(backend, arriving), [])), [])

    def fit(
        self,
        x: Arrays,
        y: Arrays | None = None,
        feature_mask: Arrays | None = None,
        label_mask: Arrays | None = None,
        *,
        epochs: int = 1,
        batch_size: int | None = None,
        listeners: Sequence[Listener] = (),
    ) -> History:
        """Train on the examples in order; by default, one step on the whole batch. No normalizer is applied."""
        return fit_arrays(self, x, y, feature_mask, label_mask, *as_schedule(epochs, batch_size), listeners)

    def pretrain(
        self, x: Arrays, feature_mask: Arrays | None = None, *, epochs: int = 1, batch_size: int | None = None
    ) -> dict[str, History]:
        """Train each autoencoder layer in turn to reconstruct its input. No normalizer is applied."""
        layers = {name: self.autoencoder(name) for name in pretraining.pretrained_names(self.plan)}
        return {name: each.fit(x, feature_mask, epochs=epochs, batch_size=batch_size) for name, each in layers.items()}

    def autoencoder(self, layer: int | str | None = None) -> pretraining.Autoencoder:
        """An autoencoder layer, by index or name; by default the first."""
        step = pretraining.find_autoencoder(self, layer)
        if step.name not in self._autoencoders:
            self._autoencoders[step.name] = pretraining.Autoencoder(self, step)
        return self._autoencoders[step.name]

    def anomaly_scores(self, x: Arrays, feature_mask: Arrays | None = None) -> Array:
        """For raw values, as `predict` takes them: a number for each example, higher the more unusual it is."""
        return pretraining.anomaly_scores(self, self._scaled(x), feature_mask)

    def transfer(
        self,
        config: Configuration | None = None,
        *,
        freeze: int | str | None = None,
        outputs: int | None = None,
        head: Layer | Sequence[Layer] | None = None,
    ) -> "Network":
        """A new network, of `config` if given, with these weights wherever they fit and a fresh updater state.

        `freeze` names the last layer to freeze, `head` replaces the output layer, and `outputs` resizes it.
        """
        from netconf_runtime.training.transfer import transfer

        return transfer(self, config, freeze, outputs, head)

    @within_memory
    def rnn_time_step(self, x: Arrays) -> Any:
        """The output for the next steps of the sequences so far. A matrix is one step, and gives a matrix."""
        features, stream = self._features(x), self._stream
        is_one_step = stream.make_steps(features)
        if not stream.takes(len(features[0])):
            self._intake(self.backend, unlisted(features), None)  # a wrong shape is the better explanation
            raise stream.refusal(len(features[0]))
        outputs, stream.states = self._predictor.go_on(features, stream.states)
        return self._results(outputs, x, is_one_step)

    def rnn_clear_previous_state(self) -> None:
        self._stream.states = None

    def _archive(self) -> Archive:
        metadata = replace(self.metadata, random_state=self._engine.random.state)
        return Archive(self.config, self.params, self.updater_state, self.normalizer, metadata)

    @classmethod
    def _from_archive(cls, archive: Archive, backend: BackendName) -> Self:
        net = cls(archive.config, backend, archive.params)
        net.normalizer, net.metadata, net.notes = archive.normalizer, archive.metadata, tuple(archive.notes)
        if archive.updater_state is not None:
            net.updater_state = archive.updater_state
        if archive.metadata.random_state is not None:
            net._engine.random = Generator(*archive.metadata.random_state)
        return net

    def _scaled(self, x: Arrays) -> Arrays:
        if self.normalizer is None:
            return x
        # Arrays keep their device and their precision: an offset may be large beside the differences that matter.
        exact, given = Backend(np.float64), listed(x, len(self.plan.inputs))
        arrays = [each if self.backend.holds(each) else as_array(exact, each, "features") for each in given]
        return cast(Arrays, self.normalizer.transform(unlisted(arrays)))

    def _features(self, x: Arrays) -> list[Array]:
        return as_arrays(self._device.plain, x, len(self.plan.inputs), "features")

    def _for_training(
        self, x: Arrays, y: Arrays | None = None, feature_mask: Arrays | None = None, label_mask: Arrays | None = None
    ) -> Batch:
        if not self._is_checked_for_training:
            self._require_loss()
            require_runnable(self._config, training=True)
            self._is_checked_for_training = True
        batch = self._intake.unverified(self._device.tuned, x, feature_mask, y, label_mask)
        if not self.metadata.padded and any(mask is not None and mask.ndim == 3 for _, mask in batch.inputs):
            self.metadata = replace(self.metadata, padded=True)
        return batch

    def _for_inference(
        self, x: Arrays, feature_mask: Arrays | None, y: Arrays | None = None, label_mask: Arrays | None = None
    ) -> tuple[Backend, Batch]:
        batch = self._intake(self._device.current, x, feature_mask, y, label_mask)
        return self._engine.for_inference(batch), batch

    def _results(self, outputs: Sequence[Array], x: Arrays, is_one_step: bool = False) -> Any:
        """In DL4J's axes, and on the GPU only if `x` was."""
        results = [
            y[0] if is_one_step and y.ndim == 3 and len(y) == 1 else y.transpose(self._output_axes[index])
            for index, y in enumerate(outputs)
        ]
        if self._device.plain.xp is not np and not self.backend.holds(listed(x, len(self.plan.inputs))[0]):
            results = [self.backend.to_numpy(result) for result in results]
        return unlisted(results)

    def _require_loss(self) -> None:
        for step in map(self.plan.step, self.plan.outputs):
            if scored_layer(step) is None:
                remedy = "end the network with an output layer or a loss layer"
                if pretraining.has_only_autoencoders(self.plan):
                    remedy = f"call `pretrain`, or {remedy}"
                raise error("N408", f"{step.label} is an output, but has no loss", path=step.path, help=remedy)

    def _assign(self, vector: Array, values: ArrayLike, what: str) -> None:
        flat = as_array(self.backend, values, what, "N409").ravel()
        if flat.size != vector.size:
            message = f"the network has {vector.size} {what}, not {flat.size}"
            raise error("N409", message, help="take them from a network of the same configuration")
        vector[...] = flat
