"""The public face of the runtime."""

from collections.abc import Iterable, Iterator, Sequence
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
from netconf_runtime.archive.normalizer_files import NormalizerFiles
from netconf_runtime.archive.word_vectors import WORDS
from netconf_runtime.backend import Array, Backend, BackendName, open_device
from netconf_runtime.engine import pretraining
from netconf_runtime.engine.batch import Batch, Intake, as_array, listed, scored_layer, unlisted
from netconf_runtime.engine.core import Engine
from netconf_runtime.engine.guards import within_memory
from netconf_runtime.engine.learner import Arrays, Learner
from netconf_runtime.engine.listeners import BaseListener, History
from netconf_runtime.engine.loop import fit_arrays
from netconf_runtime.engine.predictor import Predictor
from netconf_runtime.engine.streaming import Stream
from netconf_runtime.engine.unscaling import raw_outputs
from netconf_runtime.layers.parameters import arithmetic_type, draw_into
from netconf_runtime.layers.random import Generator
from netconf_runtime.normalizers import Normalizer


class Network(Learner):
    """A configuration with its parameters. It computes what DL4J computes."""

    @within_memory
    def __init__(self, config: Configuration, backend: BackendName = "auto", params: ArrayLike | None = None) -> None:
        """Without `params`, the weights are those that DL4J draws from the configuration's seed."""
        if not isinstance(config, Configuration):
            remedy = "read a configuration with `netconf.load(path)`, or a model with `Network.load(path)`"
            raise error("N411", f"a network is made from a configuration, not a {type(config).__name__}", help=remedy)
        require_runnable(config, training=False)
        plan = Plan.of(config)
        self.dtype = arithmetic_type(plan)
        super().__init__(Engine(plan, open_device(backend, self.dtype.name), Intake(config, plan)))
        self.engine.iteration, self.engine.epoch = config.iteration_count, config.epoch_count
        self.normalizer: Normalizer | None = None
        self.metadata = Metadata()
        self.notes: tuple[Diagnostic, ...] = ()
        self._config = config
        self._predictor = Predictor(self.engine)
        self._stream = self.stream()
        self._is_checked_for_training = False
        self._autoencoders: dict[str, pretraining.Autoencoder] = {}
        if params is None:
            draw_into(self.engine.values, plan, self.engine.random)
        else:
            self.params = params

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        backend: BackendName = "auto",
        *,
        written_by: str | None = None,
        normalizer: NormalizerFiles | None = None,
        updater_state: bool = True,
    ) -> Self:
        """Open a DL4J model zip of any release. Some with Conv1D layers must be told which: see N607.

        `normalizer` names the file, or the files, of a normalizer that was saved apart from the model.
        Without its `updater_state`, a model loads faster and predicts alike, but further training starts that afresh.
        """
        archive = read_archive(path, written_by=written_by, normalizer=normalizer, updater_state=updater_state)
        net = cls.from_archive(replace(archive, updater_state=None), backend)
        if archive.updater_state is not None:  # nothing else holds it, so it needs no copy
            net.engine.updater_state = net.backend.asarray(archive.updater_state)
        return net

    def save(self, path: str | PathLike[str], release: str | None = None) -> None:
        """Write a DL4J model zip: for `release`, or else the release that saved this model, or else 1.0.0-M2.1."""
        write_archive(path, self.to_archive(), release)

    @classmethod
    def from_archive(cls, archive: Archive, backend: BackendName = "auto") -> Self:
        """The network that an archive in memory holds."""
        net = cls(archive.config, backend, archive.params)
        net.normalizer, net.metadata, net.notes = archive.normalizer, archive.metadata, tuple(archive.notes)
        if archive.updater_state is not None:
            net.updater_state = archive.updater_state
        if archive.metadata.random_state is not None:
            net.engine.random = Generator(*archive.metadata.random_state)
        return net

    def to_archive(self) -> Archive:
        """All that `save` writes, in memory. Its vectors are as live as `params`."""
        metadata = replace(self.metadata, random_state=self.engine.random.state)
        return Archive(self.config, self.params, self.updater_state, self.normalizer, metadata)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, or a network sent to another process, gets what `save` keeps, and the state of `rnn_time_step`."""
        return self.from_archive, (self.to_archive(), self.backend.name), (self.notes, self._stream.state)

    def __setstate__(self, state: tuple[Any, Any]) -> None:
        self.notes, self._stream.state = state

    @property
    def config(self) -> Configuration:
        """The configuration, with the iterations and epochs trained so far."""
        if (self._config.iteration_count, self._config.epoch_count) != (self.iteration, self.epoch):
            self._config = self._config.replace(iteration_count=self.iteration, epoch_count=self.epoch)
        return self._config

    @property
    def words(self) -> list[str]:
        """The word of each index, if the embedding layer began with word vectors."""
        return self.metadata.other_entries.get(WORDS, b"").decode(errors="replace").split("\n")[:-1]

    @property
    def params(self) -> Array:
        """All parameters, in DL4J's order. On the CPU this is the live vector: copy it to keep today's values."""
        return self.engine.weights.lend() if self.backend.xp is np else self.backend.to_numpy(self.engine.values)

    @params.setter
    def params(self, values: ArrayLike) -> None:
        self._assign(self.engine.values, values, "parameters")
        self.engine.weights.mark_changed()

    @property
    def updater_state(self) -> Array:
        """The updaters' state in DL4J's order, as live as `params`."""
        return self.backend.to_numpy(self.engine.updater_state)

    @updater_state.setter
    def updater_state(self, values: ArrayLike) -> None:
        self._assign(self.engine.updater_state, values, "values of updater state")

    @within_memory
    def output(self, x: Arrays, feature_mask: Arrays | None = None) -> Any:
        """The bare network's output, as in DL4J: an array, or a list of them for a graph with several outputs."""
        return self._predictor.for_caller(self._predictor.outputs(x, feature_mask), x)

    @within_memory
    def predict(self, x: Arrays, feature_mask: Arrays | None = None) -> Any:
        """The output for raw values: the model's normalizer scales `x`, and any scaling of labels is undone."""
        x = self._scaled(x)
        if self.normalizer is None or not self.normalizer.labels:
            return self.output(x, feature_mask)
        if feature_mask is None:
            return self.normalizer.revert_labels(self.output(x))
        backend, batch = self.engine.prepare(x, feature_mask)
        outputs = raw_outputs(self.engine.executor, self.normalizer, batch.inputs, self.engine.run(backend, batch))
        return self._predictor.for_caller(outputs, x)

    @within_memory
    def output_masks(self, x: Arrays, feature_mask: Arrays) -> list[Array | None]:
        """For each output of sequences, [batch, steps] with 0 at its padding, which layers may have moved."""
        backend, batch = self.engine.prepare(self._scaled(x), feature_mask)
        passes = self.engine.executor.passes(batch.inputs, {}, self.engine.run(backend, batch))
        masks = {stage.step.name: result.mask for stage, result in passes}
        ends = (masks[name] for name in self.plan.outputs)
        return [None if mask is None or mask.ndim != 3 else backend.to_numpy(mask)[..., 0].T for mask in ends]

    @within_memory
    def score(
        self, x: Arrays, y: Arrays, feature_mask: Arrays | None = None, label_mask: Arrays | None = None
    ) -> float:
        """The loss per example plus the penalties, without dropout."""
        self._require_loss()
        return self.engine.score(*self.engine.prepare(x, feature_mask, y, label_mask))

    @within_memory
    def gradient(
        self, x: Arrays, y: Arrays, feature_mask: Arrays | None = None, label_mask: Arrays | None = None
    ) -> Array:
        """The gradient of the loss summed over the batch, before penalties, clipping and the updater.

        It is the one that the next update would see, dropout included. The network does not change.
        """
        self._require_loss()
        return self.backend.to_numpy(self.engine.differentiate(*self.engine.prepare(x, feature_mask, y, label_mask)))

    @within_memory
    def step(
        self, x: Arrays, y: Arrays | None = None, feature_mask: Arrays | None = None, label_mask: Arrays | None = None
    ) -> list[float]:
        """Train on one batch, and give the score before each update: one, or one per window of truncated BPTT."""
        return self.engine.train(self.engine.device.tuned, self._for_training(x, y, feature_mask, label_mask))

    def steps(self, batches: Iterable[Sequence[Any]]) -> Iterator[list[list[float]]]:
        """`step` for each tuple of its arguments. It gives their scores in groups, which spares a GPU most waits.

        With each group, the network is as the group's last batch left it. Only if the next batch is about to fail
        within truncated BPTT, its earlier windows have been trained too.
        """
        backend = self.engine.device.tuned
        if not backend.is_asynchronous:
            return super().steps(batches)
        counts = (len(self.plan.inputs), len(self.plan.outputs)) * 2

        def prefetched(arrays: Arrays, count: int) -> Any:
            return unlisted([*map(backend.prefetch, listed(arrays, count))])

        arriving = (self._for_training(*map(prefetched, batch, counts)) for batch in batches)
        return iter(within_memory(partial(next, self.engine.train_ahead(backend, arriving), [])), [])

    def fit(
        self,
        x: Arrays,
        y: Arrays | None = None,
        feature_mask: Arrays | None = None,
        label_mask: Arrays | None = None,
        *,
        epochs: int = 1,
        batch_size: int | None = None,
        listeners: Sequence[BaseListener[Self]] = (),
    ) -> History:
        """Train on the examples in order; by default, one step on the whole batch. No normalizer is applied."""
        return fit_arrays(self, (x, y, feature_mask, label_mask), epochs, batch_size, listeners)

    def pretrain(
        self, x: Arrays, feature_mask: Arrays | None = None, *, epochs: int = 1, batch_size: int | None = None
    ) -> dict[str, History]:
        """Train each autoencoder layer in turn to reconstruct its input. No normalizer is applied."""
        layers = {name: self.autoencoder(name) for name in pretraining.pretrained_names(self.plan)}
        return {name: each.fit(x, feature_mask, epochs=epochs, batch_size=batch_size) for name, each in layers.items()}

    def autoencoder(self, layer: int | str | None = None) -> pretraining.Autoencoder:
        """An autoencoder layer, by index or name; by default the first."""
        step = pretraining.find_autoencoder(self.config, self.plan, layer)
        if step.name not in self._autoencoders:
            self._autoencoders[step.name] = pretraining.Autoencoder(self._config, self.engine, step)
        return self._autoencoders[step.name]

    def anomaly_scores(self, x: Arrays, feature_mask: Arrays | None = None, *, scale: bool = True) -> Array:
        """A number for each example, higher the more unusual it is. With `scale`, `x` is raw, as for `predict`."""
        x = self._scaled(x) if scale else x
        if len(self.plan.outputs) > 1 or not pretraining.is_one_class(self.plan):
            return self.autoencoder().scores(x, feature_mask)
        threshold = self.engine.values[self.plan.step(self.plan.outputs[0]).params[-1].slice]
        return self.backend.to_numpy(threshold - self.backend.asarray(self.output(x, feature_mask))[:, 0])

    def with_config(self, config: Configuration) -> Self:
        """A copy under changed settings, which trains on from here. See `Archive.with_config`."""
        return self.from_archive(self.to_archive().with_config(config), self.backend.name)

    @within_memory
    def transfer(
        self,
        config: Configuration | None = None,
        *,
        freeze: int | str | None = None,
        outputs: int | None = None,
        head: Layer | Sequence[Layer] | None = None,
        vectors: str | PathLike[str] | None = None,
    ) -> Self:
        """A new network, of `config` if given, with these weights wherever they fit and a fresh updater state.

        `freeze` names the last layer to freeze, `head` replaces the output layer, and `outputs` resizes it.
        `vectors` is a text file of word vectors, whose size and values the embedding layer takes: see `words`.
        """
        from netconf_runtime.archive.transfer import transfer  # brings the builder with it

        source = Archive(self.config, self.params, None, self.normalizer, self.metadata)
        return self.from_archive(transfer(source, config, freeze, outputs, head, vectors), self.backend.name)

    def stream(self) -> Stream:
        """A new stream, which takes sequences a few steps at a time. One network can serve any number of them."""
        return Stream(self._predictor)

    def rnn_time_step(self, x: Arrays) -> Any:
        """The next steps of the network's own stream. A matrix is one step, and gives a matrix."""
        return self._stream.step(x)

    def rnn_clear_previous_state(self) -> None:
        self._stream.reset()

    def _scaled(self, x: Arrays) -> Arrays:
        if self.normalizer is None:
            return x
        # Arrays keep their device and their precision: an offset may be large beside the differences that matter.
        exact, given = Backend(np.float64), listed(x, len(self.plan.inputs))
        arrays = [each if self.backend.holds(each) else as_array(exact, each, "features") for each in given]
        return cast(Arrays, self.normalizer.transform(unlisted(arrays)))

    def _for_training(
        self, x: Arrays, y: Arrays | None = None, feature_mask: Arrays | None = None, label_mask: Arrays | None = None
    ) -> Batch:
        if not self._is_checked_for_training:
            self._require_loss()
            require_runnable(self._config, training=True)
            self._is_checked_for_training = True
        batch = self.engine.intake.unverified(self.engine.device.tuned, x, feature_mask, y, label_mask)
        if not self.metadata.padded and any(mask is not None and mask.ndim == 3 for _, mask in batch.inputs):
            self.metadata = replace(self.metadata, padded=True)
        return batch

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
