"""Preprocessors, which only move data. DL4J orders a flattened sequence by time, as the inner layout does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from netconf import keras_preprocessors as keras
from netconf import preprocessors as schema
from netconf.diagnostics import error
from netconf.shapes import product, show
from netconf_runtime.backend import Array, as_rows
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.layout import to_inner, to_outer
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.registry import build_layer, implements


@implements(schema.RnnToFeedForwardPreProcessor)
class StepsToRows(Layer[schema.RnnToFeedForwardPreProcessor], replayable=True):
    output_order = "F"

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        return Pass(as_rows(x), None if mask is None else as_rows(mask), lambda dy: dy.reshape(x.shape))


@implements(schema.FeedForwardToRnnPreProcessor)
class RowsToSteps(Layer[schema.FeedForwardToRnnPreProcessor], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        steps = len(x) // run.examples, run.examples, -1
        return Pass(x.reshape(steps), None if mask is None else mask.reshape(steps), as_rows)


class _Reshaping(Layer[schema.ImagePreprocessor]):
    def __init__(self, config: schema.ImagePreprocessor, site: Site) -> None:
        super().__init__(config, site)
        self._image = config.image


@implements(schema.CnnToFeedForwardPreProcessor, schema.Cnn3DToFeedForwardPreProcessor)
class Flatten(_Reshaping, replayable=True):
    """A row is masked if the whole image is."""

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, image = run.backend, self._image
        ordered = backend.contiguous(to_outer(without_padding(backend, x, mask), image))

        def backward(dy: Array) -> Array:
            return without_padding(backend, backend.contiguous(to_inner(dy.reshape(ordered.shape), image)), mask)

        row_mask = None if mask is None else backend.derive(lambda: mask.reshape(len(x), -1).max(axis=1)[:, None])
        return Pass(ordered.reshape(len(x), -1), row_mask, backward)


@implements(schema.FeedForwardToCnnPreProcessor, schema.FeedForwardToCnn3DPreProcessor)
class Unflatten(_Reshaping, replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, image = run.backend, self._image
        y = backend.contiguous(to_inner(x.reshape(len(x), *image.shape), image))
        if mask is not None:
            mask = backend.derive(mask.repeat, y[0, ..., 0].size, 1).reshape(*y.shape[:-1], 1)
        return Pass(y, mask, lambda dy: backend.contiguous(to_outer(dy, image)).reshape(x.shape))


@implements(*keras.REARRANGING)
class Rearrange(Layer[keras.Rearranging], replayable=True):
    """Permutes and reshapes. No mask fits the result, so masked places are set to zero first."""

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, (source,), target = run.backend, self.site.input_types, self.site.output_type
        axes = self.config.order(source)
        moved = to_outer(without_padding(backend, x, mask), source).transpose(axes)
        shape = moved.shape[1:] if isinstance(self.config, keras.PermutePreprocessor) else target.shape
        if product(shape) != product(moved.shape[1:]):
            message = f"{self.site.label} cannot give an example of {show(moved.shape[1:])} the shape {show(shape)}"
            raise error("N440", message, help="give the network data of the size that it was built for")

        def backward(dy: Array) -> Array:
            d_moved = backend.contiguous(to_outer(dy, target)).reshape(moved.shape)
            dx = d_moved.transpose([axes.index(axis) for axis in range(x.ndim)])
            return without_padding(backend, backend.contiguous(to_inner(dx, source)), mask)

        y = moved if shape == moved.shape[1:] else backend.contiguous(moved).reshape(len(moved), *shape)
        return Pass(backend.contiguous(to_inner(y, target)), None, backward)


class _Chain(Layer[Any]):
    def __init__(self, config: Any, site: Site, links: Sequence[Layer[Any]]) -> None:
        super().__init__(config, site)
        self._links = links
        self.output_order = links[-1].output_order if links else site.input_order

    def can_replay(self, training: bool) -> bool:
        return all(link.can_replay(training) for link in self._links)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        tape = []
        for link in self._links:
            x, mask, to_input, *_ = link.forward(x, mask, params, state, run)
            tape.append(to_input)

        def backward(dy: Array) -> Array:
            for to_input in reversed(tape):
                dy = to_input(dy)
            return dy

        return Pass(x, mask, backward)


@implements(schema.CnnToRnnPreProcessor)
class ImagesToSteps(_Chain):
    def __init__(self, config: Any, site: Site) -> None:
        super().__init__(config, site, [Flatten(config, site), RowsToSteps(config, site)])


@implements(schema.RnnToCnnPreProcessor)
class StepsToImages(_Chain):
    def __init__(self, config: Any, site: Site) -> None:
        super().__init__(config, site, [StepsToRows(config, site), Unflatten(config, site)])


@implements(schema.ComposableInputPreProcessor)
class Composed(_Chain):
    def __init__(self, config: schema.ComposableInputPreProcessor, site: Site) -> None:
        links, (kind,) = [], site.input_types
        for preprocessor in config.preprocessors:
            received, kind = kind, preprocessor.output_type(kind)
            if not preprocessor.is_idle(received):
                links.append(build_layer(preprocessor, replace(site, input_types=(received,), output_type=kind)))
        super().__init__(config, site, links)
