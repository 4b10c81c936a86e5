"""Convolutions in any number of dimensions: plain, depthwise, separable and transposed."""

import math
from collections.abc import Callable
from typing import cast

from netconf import layers as schema
from netconf.layers.convolution import BaseConvolution
from netconf_runtime.backend import Array, Backend
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.padding import Padder, Padding, masked_pass
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.pieces import Activator, added, affine, without_padding
from netconf_runtime.layers.regions import Region, mask_of, output_places, regions_of
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.wrappers import refuse_streaming

Linear = tuple[Array, Callable[[Array], Array | None]]
"""A result before the activation, and its backward pass."""

_SAME = Formula(lambda dz: dz)


def _write_gradients(backend: Backend, kernel: Parameter, slopes: Array, bias: Parameter | None, dz: Array) -> None:
    backend.assign(kernel.gradient, slopes.reshape(kernel.value.shape))  # it only splits axes, so it is a view
    if bias is not None:
        backend.assign(bias.gradient, backend.totals(_SAME.forward, dz)[0])


class _Convolving(Layer[BaseConvolution]):
    def __init__(self, config: BaseConvolution, site: Site) -> None:
        super().__init__(config, site)
        self._padder = Padder(config.window)
        self._activate = Activator(config.activation)
        self._density = site.gradient_density * (0.5 if self._activate.is_relu else 1)

    def _kernel(self, params: Params) -> Parameter:
        return Parameter(*(array.transpose(self.config.kernel_axes) for array in params["W"]))

    def _finish(self, backend: Backend, linear: Linear, mask: Mask) -> Pass:
        z, to_input = linear
        y, to_z = self._activate.consuming(backend, z)
        return masked_pass(backend, y, mask, lambda dy: to_input(to_z(dy)))


@implements(schema.ConvolutionLayer, schema.Convolution2D, schema.Convolution3D)
class Convolution(_Convolving, replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        padding = self._padder(run.backend, x.shape[:-1], mask)
        return self._finish(run.backend, self._linear(run.backend, x, padding, params), padding.mask)

    def _linear(self, backend: Backend, x: Array, padding: Padding, params: Params) -> Linear:
        return self._convolved(backend, x, padding, self._kernel(params), params.get("b"), by_channel=False)

    def _convolved(
        self, backend: Backend, x: Array, padding: Padding, kernel: Parameter, bias: Parameter | None, by_channel: bool
    ) -> Linear:
        sliding, windows = backend.sliding, padding.windows
        channels = (-1,) if by_channel else kernel.value.shape[-2:]
        weights = backend.contiguous(kernel.value).reshape(math.prod(windows.kernel), *channels)

        def backward(dz: Array) -> Array | None:
            # Padding again is cheap, and keeping the padded input would double the memory that the layer holds.
            slopes = sliding.correlate(windows, padding.pad(x, 0), dz, by_channel, self._density)
            _write_gradients(backend, kernel, slopes, bias, dz)
            if not self.site.needs_input_gradient:
                return None
            return padding.unpad(sliding.deconvolve(windows, dz, weights, self._density))

        return sliding.convolve(windows, padding.pad(x, 0), weights, None if bias is None else bias.value), backward


@implements(schema.Convolution1DLayer, schema.Convolution1D)
class Convolution1D(Convolution, replayable=True):
    """In the mode Causal it can stream: its state is the last steps, which take the place of the padding."""

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        if not run.streaming:
            return super().forward(x, mask, params, state, run)
        backend = run.backend
        if not self._padder.window.is_causal:
            refuse_streaming(self.site, run, "is no causal convolution of stride 1")
        padding = self._padder(backend, x.shape[:-1])
        padded = padding.pad(x, 0) if state is None else backend.derive(backend.xp.concatenate, [state, x])
        result = self._finish(backend, self._linear(backend, x, padding._replace(pad=lambda *_: padded), params), None)
        return result._replace(state=backend.derive(backend.xp.copy, padded[len(x) :]))


@implements(schema.DepthwiseConvolution2D)
class Depthwise(Convolution):
    def _linear(self, backend: Backend, x: Array, padding: Padding, params: Params) -> Linear:
        return self._depthwise(backend, x, padding, self._kernel(params), params.get("b"))

    def _depthwise(
        self, backend: Backend, x: Array, padding: Padding, kernel: Parameter, bias: Parameter | None
    ) -> Linear:
        multiplier = kernel.value.shape[-1]
        if multiplier == 1:
            return self._convolved(backend, x, padding, kernel, bias, by_channel=True)
        backend.spoil_recording()
        repeating = padding._replace(
            pad=lambda x, fill: padding.pad(x.repeat(multiplier, axis=-1), fill),
            unpad=lambda dx: padding.unpad(dx).reshape(*x.shape, multiplier).sum(axis=-1),
        )
        return self._convolved(backend, x, repeating, kernel, bias, by_channel=True)


@implements(schema.SeparableConvolution2D)
class Separable(Depthwise):
    def _linear(self, backend: Backend, x: Array, padding: Padding, params: Params) -> Linear:
        middle, to_input = self._depthwise(backend, x, padding, self._kernel(params), None)
        pointwise = Parameter(*(array[:, :, 0, 0].T for array in params["pW"]))
        z, to_middle = affine(backend, middle, pointwise, params.get("b"), needs_input_gradient=True)
        return z, lambda dz: to_input(cast(Array, to_middle(dz)))


@implements(schema.Deconvolution2D, schema.Deconvolution3D)
class Deconvolution(_Convolving, replayable=True):
    """The transpose of the convolution that would map its output to its input."""

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, sliding, kernel, bias = run.backend, run.backend.sliding, self._kernel(params), params.get("b")
        places = output_places(self.config, x)
        padding = self._padder(backend, places)
        x = without_padding(backend, x, mask)
        weights = backend.contiguous(kernel.value).reshape(-1, *kernel.value.shape[-2:])
        z = padding.unpad(sliding.deconvolve(padding.windows, x, weights))
        if bias is not None:
            added(backend, z, bias.value, out=z)

        def backward(dz: Array) -> Array | None:
            padded = padding.pad(dz, 0)
            _write_gradients(backend, kernel, sliding.correlate(padding.windows, padded, x, by_channel=False), bias, dz)
            if not self.site.needs_input_gradient:
                return None
            return without_padding(backend, sliding.convolve(padding.windows, padded, weights), mask)

        return self._finish(backend, (z, backward), None if mask is None else self._spread(backend, mask, places))

    def _spread(self, backend: Backend, mask: Array, places: tuple[int, ...]) -> Array:
        """The output's mask: each masked place of the input shortens the output by one stride."""
        regions = []
        for (axis, first, length), stride in zip(regions_of(backend, mask), self._padder.window.stride, strict=True):
            spread = places[axis] - (mask.shape[axis] - length) * stride
            regions.append(Region(axis, first * stride, spread * (length > 0)))
        return mask_of(backend, regions, places)
