"""Layers that look up a vector for each index."""

import math

from netconf import layers as schema
from netconf.diagnostics import error
from netconf.layers.embedding import BaseEmbedding
from netconf_runtime.backend import Array, as_rows
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import Activator, added, without_padding
from netconf_runtime.layers.registry import implements


@implements(schema.EmbeddingLayer, schema.EmbeddingSequenceLayer)
class Lookup(Layer[BaseEmbedding], replayable=True):
    def __init__(self, config: BaseEmbedding, site: Site) -> None:
        super().__init__(config, site)
        self._activate = Activator(config.activation)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, xp = run.backend, run.backend.xp
        if x.ndim == 2 and isinstance(self.config, schema.EmbeddingSequenceLayer):  # a row of indices is a sequence
            x = backend.contiguous(x.T[..., None])
            mask = None if mask is None else backend.contiguous(xp.broadcast_to(mask, x.shape))
        indices, fault = self._indices(without_padding(backend, x, mask), run)
        weights, bias = params["W"], params.get("b")
        z = backend.take_rows(weights.value, indices.ravel()).reshape(*indices.shape, -1)
        if bias is not None:
            added(backend, z, bias.value, out=z)
        y, to_z = self._activate(backend, z)

        def backward(dy: Array) -> None:
            dz = as_rows(to_z(without_padding(backend, dy, mask)))
            backend.sum_by_index(dz, indices.ravel(), weights.gradient)
            if bias is not None:
                backend.sum_rows(dz, bias.gradient)

        return Pass(without_padding(backend, y, mask), mask, backward, loss=fault)

    def _indices(self, x: Array, run: Run) -> tuple[Array, Array | None]:
        """The indices and, in an update, a loss that is NaN if one is out of range: a check would stall a GPU."""
        backend, xp, size = run.backend, run.backend.xp, self.config.n_in
        if x.shape[-1] > 1:  # one-hot
            return backend.derive(x.argmax, -1), None
        numbers = x[..., 0]
        is_index = backend.derive(lambda: (numbers >= 0) & (numbers < size) & (numbers == xp.floor(numbers)))
        indices = backend.derive(lambda: xp.where(is_index, numbers, 0).astype("int64"))
        if run.updating:
            return indices, backend.derive(lambda: xp.where(is_index.all(), 0.0, math.nan))
        backend.verify(self._require_indices, numbers, is_index)
        return indices, None

    def _require_indices(self, numbers: Array, is_index: Array) -> None:
        if not is_index.all():
            size = self.config.n_in
            raise error(
                "N441",
                f"{self.site.label} has a vocabulary of {size}, but an index is {float(numbers[~is_index][0]):g}",
                help=f"use whole numbers from 0 to {size - 1} and do not normalize them, or raise `nin`",
            )
