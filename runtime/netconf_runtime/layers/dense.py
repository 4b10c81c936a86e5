"""Fully connected layers, and those that act on each value alone."""

import functools

from netconf import layers as schema
from netconf_runtime.backend import Array, Backend, Epilogue, as_rows
from netconf_runtime.formulas.activations import activate, standardize
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import Activator, Linear, affine, unchanged
from netconf_runtime.layers.registry import implements

_LAYER_NORM = Formula(lambda z, gain, bias: standardize(z) * gain + bias, *[Level.ELEMENT] * 3, differentiated=2)


@implements(schema.DenseLayer)
class Dense(Layer[schema.DenseLayer], replayable=True):
    def __init__(self, config: schema.DenseLayer, site: Site) -> None:
        super().__init__(config, site)
        self._activate = Activator(config.activation)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        linear = self._normalized if self.config.has_layer_norm else self._plain
        y, backward = self._activate.after(functools.partial(linear, run.backend, x, params), run)
        return Pass(y, mask, backward)

    def _plain(self, backend: Backend, x: Array, params: Params, epilogue: Epilogue) -> Linear:
        return affine(backend, x, params["W"], params.get("b"), self.site.needs_input_gradient, epilogue)

    def _normalized(self, backend: Backend, x: Array, params: Params, epilogue: Epilogue) -> Linear:
        product, to_input = affine(backend, x, params["W"], None, self.site.needs_input_gradient)
        gain, bias = params["g"], params.get("b")
        inputs = product, gain.value, backend.zeros(gain.value.shape) if bias is None else bias.value

        def backward(dz: Array) -> Array | None:
            d_product, d_gain = backend.apply(_LAYER_NORM.backward, *inputs, dz)
            backend.sum_rows(as_rows(d_gain), gain.gradient)
            if bias is not None:
                backend.sum_rows(as_rows(dz), bias.gradient)
            return to_input(d_product)

        return backend.finish(backend.apply(_LAYER_NORM.forward, *inputs)[0], epilogue), backward


@implements(schema.ElementWiseMultiplicationLayer)
class ElementWiseMultiplication(Layer[schema.ElementWiseMultiplicationLayer], replayable=True):
    def __init__(self, config: schema.ElementWiseMultiplicationLayer, site: Site) -> None:
        super().__init__(config, site)
        self._formula = Formula(
            lambda x, weight, bias: activate(config.activation, x * weight + bias),
            *[Level.ELEMENT] * 3,
            differentiated=3,
        )

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, inputs = run.backend, (x, params["W"].value, params["b"].value)

        def backward(dy: Array) -> Array:
            dx, *slopes = backend.apply(self._formula.backward, *inputs, dy)
            for name, slope in zip("Wb", slopes, strict=True):
                backend.sum_rows(slope, params[name].gradient)
            return dx

        return Pass(backend.apply(self._formula.forward, *inputs)[0], mask, backward)


@implements(schema.ActivationLayer)
class ActivationOnly(Layer[schema.ActivationLayer], replayable=True):
    def __init__(self, config: schema.ActivationLayer, site: Site) -> None:
        super().__init__(config, site)
        self._activate = Activator(config.activation)
        self.output_order = site.input_order

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        y, backward = self._activate(run.backend, x)
        return Pass(y, mask, backward)

    @property
    def is_pointwise(self) -> bool:
        return self._activate.is_pointwise

    def as_epilogue(self, backend: Backend, params: Params) -> Epilogue:
        return self._activate.as_epilogue()


@implements(schema.DropoutLayer)
class NoiseOnly(Layer[schema.DropoutLayer], replayable=True):
    """Passes its input on. The dropout is applied around it, as for any layer."""

    def __init__(self, config: schema.DropoutLayer, site: Site) -> None:
        super().__init__(config, site)
        self.output_order = site.input_order

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        return Pass(x, mask, unchanged)

    def as_epilogue(self, backend: Backend, params: Params) -> Epilogue:
        return ()
