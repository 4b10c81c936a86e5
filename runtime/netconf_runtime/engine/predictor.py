"""From a caller's arrays to a network's outputs."""

from functools import cached_property
from typing import Any

import numpy as np

from netconf_runtime.backend import Array, Backend
from netconf_runtime.engine.batch.arguments import as_arrays, given_masks, listed, unlisted
from netconf_runtime.engine.core import Engine
from netconf_runtime.engine.executor import States
from netconf_runtime.engine.replay import Arrays, Computation, Replayer
from netconf_runtime.layers.layout import outer_axes


class Predictor:
    """Runs inference. Its replays cover the checks of the arrays too, which outlast a small network's arithmetic."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self._device, plan = engine, engine.device, engine.plan
        self._inputs, self._outputs = len(plan.inputs), len(plan.outputs)
        self._output_axes = [outer_axes(plan.step(name).output_type) for name in plan.outputs]
        self._names = [step.name for step in plan.steps]
        self._replay = Replayer(engine.executor, training=False)

    @cached_property
    def _backend(self) -> Backend:
        return self._device.tuned.for_prediction(self.engine.weights)

    def features(self, x: Any) -> list[Array]:
        return as_arrays(self._device.plain, x, self._inputs, "features")

    def outputs(self, x: Any, feature_mask: Any) -> Arrays:
        """The outputs for whole examples, in the inner layout."""
        arrays = self.features(x) + given_masks(self._device.plain, feature_mask, self._inputs, "feature masks")
        return self._run(self._whole, arrays)

    def advance(self, features: list[Array], states: Arrays | None) -> tuple[Arrays, Arrays]:
        """The outputs for further steps of sequences, and each layer's state after them."""
        results = self._run(self._streamed, [*features, *(states or [None] * len(self._names))])
        return results[: self._outputs], results[self._outputs :]

    def for_caller(self, outputs: Arrays, x: Any, is_one_step: bool = False) -> Any:
        """Move outputs into DL4J's axes, and off the GPU unless the caller's `x` was there."""
        results = [
            y[0] if is_one_step and y.ndim == 3 and len(y) == 1 else y.transpose(self._output_axes[index])
            for index, y in enumerate(outputs)
        ]
        backend = self._device.plain
        if backend.xp is not np and not backend.holds(listed(x, self._inputs)[0]):
            results = [backend.to_numpy(result) for result in results]
        return unlisted(results)

    def _run(self, computation: Computation, arguments: Arrays) -> Arrays:
        if not self._device.is_tuned:
            return computation(self._device.plain, arguments)
        self._backend.refresh()
        return self._replay(self._backend, computation, arguments)

    def _whole(self, backend: Backend, arrays: Arrays) -> Arrays:
        return self._pass(backend, arrays[: self._inputs], arrays[self._inputs :], {})[0]

    def _streamed(self, backend: Backend, arrays: Arrays) -> Arrays:
        states = dict(zip(self._names, arrays[self._inputs :], strict=True))
        outputs, following = self._pass(backend, arrays[: self._inputs], [None], states)
        return [*outputs, *following.values()]

    def _pass(self, backend: Backend, features: Arrays, masks: Arrays, states: States) -> tuple[list[Array], States]:
        batch = self.engine.intake(backend, unlisted(features), unlisted(masks))
        run = self.engine.run(backend if self._device.is_tuned else self.engine.backend_for(batch), batch)
        run.streaming = bool(states)
        return self.engine.executor.outputs(batch.inputs, states, run)
