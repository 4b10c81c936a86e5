"""From a caller's arrays to a network's outputs."""

from typing import Any

from netconf_runtime.backend import Array, Backend
from netconf_runtime.engine.batch import Intake, given_masks, unlisted
from netconf_runtime.engine.core import Engine
from netconf_runtime.engine.executor import States
from netconf_runtime.engine.replay import Arrays, Computation, Replayer


class Predictor:
    """A replay covers the whole way, since checking the arrays takes longer than a small network's arithmetic."""

    def __init__(self, engine: Engine, intake: Intake) -> None:
        self._engine, self._device, self._intake = engine, engine.device, intake
        self._inputs, self._outputs = len(engine.plan.inputs), len(engine.plan.outputs)
        self._names = [step.name for step in engine.plan.steps]
        self._replay = Replayer(engine.executor, training=False)

    def outputs(self, features: list[Array], feature_mask: Any) -> Arrays:
        """In the inner layout."""
        masks = given_masks(self._device.plain, feature_mask, self._inputs, "feature masks")
        return self._run(self._whole, [*features, *masks])

    def go_on(self, features: list[Array], states: Arrays | None) -> tuple[Arrays, Arrays]:
        """The outputs for further steps of sequences, and each layer's state after them."""
        results = self._run(self._streamed, [*features, *(states or [None] * len(self._names))])
        return results[: self._outputs], results[self._outputs :]

    def _run(self, computation: Computation, arguments: Arrays) -> Arrays:
        if self._device.is_tuned:
            return self._replay(self._device.tuned, computation, arguments)
        return computation(self._device.plain, arguments)

    def _whole(self, backend: Backend, arrays: Arrays) -> Arrays:
        return self._pass(backend, arrays[: self._inputs], arrays[self._inputs :], {})[0]

    def _streamed(self, backend: Backend, arrays: Arrays) -> Arrays:
        states = dict(zip(self._names, arrays[self._inputs :], strict=True))
        outputs, following = self._pass(backend, arrays[: self._inputs], [None], states)
        return [*outputs, *following.values()]

    def _pass(self, backend: Backend, features: Arrays, masks: Arrays, states: States) -> tuple[list[Array], States]:
        batch = self._intake(backend, unlisted(features), unlisted(masks))
        run = self._engine.run(backend if self._device.is_tuned else self._engine.for_inference(batch), batch)
        run.streaming = bool(states)
        return self._engine.executor.outputs(batch.inputs, states, run)
