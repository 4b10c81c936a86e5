"""Convolutions in any number of dimensions: plain, depthwise, separable and transposed."""

import functools
import math
from dataclasses import replace
from typing import cast

from netconf import layers as schema
from netconf.layers.convolution import BaseConvolution
from netconf_runtime.backend import Array, Backend, Epilogue
from netconf_runtime.backend.epilogue import adding
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.padding import Padder, Padding, masked_pass
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.pieces import Activator, Linear, affine, without_padding
from netconf_runtime.layers.regions import Region, mask_of, output_places, regions_of
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.wrappers import refuse_streaming

_SAME = Formula(lambda dz: dz)


def _write_gradients(backend: Backend, kernel: Parameter, slopes: Array, bias: Parameter | None, dz: Array) -> None:
    backend.assign(kernel.gradient, slopes.reshape(kernel.value.shape))  # it only splits axes, so it is a view
    if bias is not None:
        backend.assign(bias.gradient, backend.totals(_SAME.forward, dz)[0])


def _by_tap(backend: Backend, kernel: Array, *channels: int) -> Array:
    """The kernel with the window's axes as one. If it can be a view, the back end knows it for weights."""
    view = kernel.reshape(-1, *channels)
    return view if backend.xp.may_share_memory(view, kernel) else backend.kept(kernel).reshape(view.shape)


class _Convolving(Layer[BaseConvolution]):
    def __init__(self, config: BaseConvolution, site: Site) -> None:
        super().__init__(config, site)
        self._padder = Padder(config.window)
        self._activate = Activator(config.activation)
        self._density = site.gradient_density * (0.5 if self._activate.is_relu else 1)

    def _kernel(self, params: Params) -> Parameter:
        return Parameter(*(array.transpose(self.config.kernel_axes) for array in params["W"]))


@implements(schema.ConvolutionLayer, schema.Convolution2D, schema.Convolution3D)
class Convolution(_Convolving, replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        return self._activated(run, x, self._padder(run.backend, x.shape[:-1], mask), params)

    def _activated(self, run: Run, x: Array, padding: Padding, params: Params) -> Pass:
        y, to_input = self._activate.after(functools.partial(self._linear, run, x, padding, params), run)
        return masked_pass(run.backend, y, padding.mask, to_input)

    def _linear(self, run: Run, x: Array, padding: Padding, params: Params, epilogue: Epilogue) -> Linear:
        return self._convolved(run, x, padding, self._kernel(params), params.get("b"), epilogue, by_channel=False)

    def _convolved(
        self,
        run: Run,
        x: Array,
        padding: Padding,
        kernel: Parameter,
        bias: Parameter | None,
        epilogue: Epilogue,
        by_channel: bool,
    ) -> Linear:
        backend, sliding, windows = run.backend, run.backend.sliding, padding.windows
        channels = kernel.value.shape[-2:]
        weights = _by_tap(backend, kernel.value, *([math.prod(channels)] if by_channel else channels))

        def backward(dz: Array) -> Array | None:
            # Placing it again is cheap, and keeping the result would double the memory that the layer holds.
            slopes = sliding.correlate(windows, padding.place(x, 0), dz, by_channel, self._density)
            _write_gradients(backend, kernel, slopes, bias, dz)
            if not self.site.needs_input_gradient:
                return None
            return padding.unplace(sliding.deconvolve(windows, dz, weights, self._density))

        shift, keeps_zeros = None if bias is None else bias.value, run.epilogue is None
        return sliding.convolve(windows, padding.place(x, 0), weights, shift, epilogue, keeps_zeros), backward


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
        if state is None:
            padded = backend.sliding.padded(padding.windows, x)
        else:
            padded = backend.derive(backend.xp.concatenate, [state, x])
        result = self._activated(run, padded, padding._replace(windows=replace(padding.windows, margins=())), params)
        return result._replace(state=backend.derive(backend.xp.copy, padded[len(x) :]))


@implements(schema.DepthwiseConvolution2D)
class Depthwise(Convolution):
    def _linear(self, run: Run, x: Array, padding: Padding, params: Params, epilogue: Epilogue) -> Linear:
        return self._depthwise(run, x, padding, self._kernel(params), params.get("b"), epilogue)

    def _depthwise(
        self, run: Run, x: Array, padding: Padding, kernel: Parameter, bias: Parameter | None, epilogue: Epilogue
    ) -> Linear:
        backend, multiplier = run.backend, kernel.value.shape[-1]
        if multiplier == 1:
            return self._convolved(run, x, padding, kernel, bias, epilogue, by_channel=True)
        repeated = backend.contiguous(backend.xp.broadcast_to(x[..., None], (*x.shape, multiplier)))
        z, to_repeated = self._convolved(
            run, repeated.reshape(*x.shape[:-1], -1), padding, kernel, bias, epilogue, by_channel=True
        )

        def backward(dz: Array) -> Array | None:
            dx = to_repeated(dz)
            return None if dx is None else backend.derive(dx.reshape(*x.shape, multiplier).sum, -1)

        return z, backward


@implements(schema.SeparableConvolution2D)
class Separable(Depthwise):
    def _linear(self, run: Run, x: Array, padding: Padding, params: Params, epilogue: Epilogue) -> Linear:
        middle, to_input = self._depthwise(run, x, padding, self._kernel(params), None, ())
        pointwise = Parameter(*(array[:, :, 0, 0].T for array in params["pW"]))
        z, to_middle = affine(run.backend, middle, pointwise, params.get("b"), True, epilogue)
        return z, lambda dz: to_input(cast(Array, to_middle(dz)))


@implements(schema.Deconvolution2D, schema.Deconvolution3D)
class Deconvolution(_Convolving, replayable=True):
    """The transpose of the convolution that would map its output to its input."""

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, sliding, kernel, bias = run.backend, run.backend.sliding, self._kernel(params), params.get("b")
        places = output_places(self.config, x)
        windows = self._padder(backend, places).windows
        x = without_padding(backend, x, mask)
        weights = _by_tap(backend, kernel.value, *kernel.value.shape[-2:])

        def backward(dz: Array) -> Array | None:
            _write_gradients(backend, kernel, sliding.correlate(windows, dz, x, by_channel=False), bias, dz)
            if not self.site.needs_input_gradient:
                return None
            return without_padding(backend, sliding.convolve(windows, dz, weights, keeps_zeros=False), mask)

        def linear(epilogue: Epilogue) -> Linear:
            shifted = adding(None if bias is None else bias.value) + epilogue
            return sliding.deconvolve(windows, x, weights, 1, shifted, keeps_zeros=run.epilogue is None), backward

        y, to_input = self._activate.after(linear, run)
        spread = None if mask is None else backend.derive(self._spread, backend, mask, places)
        return masked_pass(backend, y, spread, to_input)

    def _spread(self, backend: Backend, mask: Array, places: tuple[int, ...]) -> Array:
        """The output's mask: each masked place of the input shortens the output by one stride."""
        regions = []
        for (axis, first, length), stride in zip(regions_of(backend, mask), self._padder.window.stride, strict=True):
            spread = places[axis] - (mask.shape[axis] - length) * stride
            regions.append(Region(axis, first * stride, spread * (length > 0)))
        return mask_of(backend, regions, places)
